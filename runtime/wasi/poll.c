/* Waiting for clocks and descriptors. */
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/clocks.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"

/* The realtime clock can be set during a wait for one of its times, so such a wait is in steps. */
enum { kRealtimeStepNanoseconds = kNanosecondsPerSecond };

static const uint64_t kNever = UINT64_MAX;

/* One subscription. An error in it is an event that has already happened. */
typedef struct Wait {
  uint64_t user_data;
  uint8_t type;
  WasiError error;
  uint32_t clock;
  uint64_t deadline;
  const Descriptor* descriptor;
} Wait;

typedef struct Poll {
  Wait* waits;
  uint32_t count;
  /* It has each descriptor once, because the kernel limits its length. */
  struct pollfd* polled;
  uint32_t polled_count;
  uint64_t start; /* On the monotonic clock. */
} Poll;

static short host_events(uint8_t type) { return type == kEventRead ? POLLIN : POLLOUT; }

static WasiError watch_clock(const Poll* poll, const WasiSubscription* subscription, Wait* wait) {
  const uint32_t clock = subscription->subject;
  if (clock >= kClockCount || subscription->clock_flags & ~kClockIsAbsolute) return WASI_EINVAL;
  /* The clocks of processor time stand still during a wait. */
  if (clock == kClockProcess || clock == kClockThread) return WASI_ENOTSUP;
  if (subscription->clock_flags & kClockIsAbsolute) {
    wait->clock = clock;
    wait->deadline = subscription->timeout;
  } else {
    wait->clock = kClockMonotonic;
    wait->deadline = poll->start + lesser(subscription->timeout, kNever - poll->start);
  }
  return WASI_OK;
}

static WasiError watch_descriptor(Poll* poll, uint32_t fd, Wait* wait) {
  const WasiRights needed = kRightPoll | (wait->type == kEventRead ? kRightRead : kRightWrite);
  Descriptor* descriptor;
  TRY(ingot_find_descriptor(fd, needed, &descriptor));
  const bool is_polled = descriptor->poll_index < poll->polled_count &&
                         poll->polled[descriptor->poll_index].fd == descriptor->host;
  if (!is_polled) {
    descriptor->poll_index = poll->polled_count++;
    poll->polled[descriptor->poll_index].fd = descriptor->host;
  }
  poll->polled[descriptor->poll_index].events |= host_events(wait->type);
  wait->descriptor = descriptor;
  return WASI_OK;
}

/* It reads them all before any event is stored, since the two arrays may overlap. */
static WasiError subscribe(Poll* poll, const char* subscriptions) {
  for (size_t index = 0; index < poll->count; ++index) {
    WasiSubscription subscription;
    memcpy(&subscription, subscriptions + index * sizeof(subscription), sizeof(subscription));
    if (subscription.type >= kEventTypeCount) return WASI_EINVAL;
    Wait* wait = &poll->waits[index];
    wait->user_data = subscription.user_data;
    wait->type = subscription.type;
    wait->error = wait->type == kEventClock ? watch_clock(poll, &subscription, wait)
                                            : watch_descriptor(poll, subscription.subject, wait);
  }
  return WASI_OK;
}

static uint64_t time_left(const Wait* wait) {
  const uint64_t now = ingot_read_guest_clock(wait->clock);
  return wait->deadline > now ? wait->deadline - now : 0;
}

static uint64_t longest_sleep(const Wait* wait) {
  if (wait->error != WASI_OK) return 0;
  if (wait->type != kEventClock) return kNever;
  const uint64_t left = time_left(wait);
  return wait->clock == kClockRealtime ? lesser(left, kRealtimeStepNanoseconds) : left;
}

/* A signal may end the sleep before any event. */
static WasiError sleep_once(Poll* poll) {
  uint64_t nanoseconds = kNever;
  for (size_t index = 0; index < poll->count; ++index) {
    nanoseconds = lesser(nanoseconds, longest_sleep(&poll->waits[index]));
  }
  const struct timespec timeout = timespec_of(nanoseconds);
  const int ready =
      ppoll(poll->polled, poll->polled_count, nanoseconds == kNever ? NULL : &timeout, NULL);
  return ready >= 0 || errno == EINTR ? WASI_OK : last_error();
}

/* It gives 0 where the host cannot tell. */
static uint64_t readable_bytes(const Descriptor* descriptor) {
  if (descriptor->type != kTypeRegular) {
    int bytes = 0;
    return ioctl(descriptor->host, FIONREAD, &bytes) == 0 ? bytes : 0;
  }
  struct stat status;
  const off_t position = lseek(descriptor->host, 0, SEEK_CUR);
  if (position < 0 || fstat(descriptor->host, &status) != 0) return 0;
  return status.st_size > position ? status.st_size - position : 0;
}

/* A failed connection or pipe counts as hung up, and the next transfer tells the reason. */
static bool has_happened(const Poll* poll, const Wait* wait, WasiEvent* event) {
  *event = (WasiEvent){.user_data = wait->user_data, .error = wait->error, .type = wait->type};
  if (wait->error != WASI_OK) return true;
  if (wait->type == kEventClock) return time_left(wait) == 0;
  const short seen = poll->polled[wait->descriptor->poll_index].revents;
  if ((seen & (host_events(wait->type) | POLLHUP | POLLERR | POLLNVAL)) == 0) return false;
  if (seen & POLLNVAL) event->error = WASI_EBADF;
  if (seen & (POLLHUP | POLLERR)) event->flags = kEventHangup;
  if (wait->type == kEventRead) event->bytes = readable_bytes(wait->descriptor);
  return true;
}

static uint32_t store_events(const Poll* poll, char* events) {
  size_t stored = 0;
  for (size_t index = 0; index < poll->count; ++index) {
    WasiEvent event;
    if (!has_happened(poll, &poll->waits[index], &event)) continue;
    memcpy(events + stored * sizeof(event), &event, sizeof(event));
    ++stored;
  }
  return stored;
}

static void release_poll(Poll* poll) {
  free(poll->waits);
  free(poll->polled);
}

uint32_t ingot_wasi_poll_oneoff(IngotMemory* memory, uint32_t subscriptions_at, uint32_t events_at,
                                uint32_t count, uint32_t event_count_at) {
  TRY(check_range(memory, subscriptions_at, (uint64_t)count * sizeof(WasiSubscription)));
  TRY(check_range(memory, events_at, (uint64_t)count * sizeof(WasiEvent)));
  TRY(check_range(memory, event_count_at, sizeof(uint32_t)));
  if (count == 0) return WASI_EINVAL;
  __attribute__((cleanup(release_poll))) Poll poll = {
      .waits = calloc(count, sizeof(Wait)),
      .count = count,
      .polled = calloc(count, sizeof(struct pollfd)),
      .start = ingot_read_guest_clock(kClockMonotonic),
  };
  if (poll.waits == NULL || poll.polled == NULL) return WASI_ENOMEM;
  TRY(subscribe(&poll, guest_bytes(memory, subscriptions_at)));
  uint32_t event_count = 0;
  while (event_count == 0) {
    TRY(sleep_once(&poll));
    event_count = store_events(&poll, guest_bytes(memory, events_at));
  }
  store_u32(memory, event_count_at, event_count);
  return WASI_OK;
}
