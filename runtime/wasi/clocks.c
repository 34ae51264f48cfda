/* The calls that read clocks. */
#include "runtime/wasi/clocks.h"

#include "runtime/wasi/calls.h"
#include "runtime/wasi/guest.h"
#include "runtime/wasi/types.h"

static const clockid_t kHostClocks[kClockCount] = {
    [kClockRealtime] = CLOCK_REALTIME,
    [kClockMonotonic] = CLOCK_MONOTONIC,
    [kClockProcess] = CLOCK_PROCESS_CPUTIME_ID,
    [kClockThread] = CLOCK_THREAD_CPUTIME_ID,
};

uint64_t ingot_nanoseconds_of(struct timespec time) {
  if (time.tv_sec < 0) return 0;
  uint64_t nanoseconds = 0;
  const bool overflows = __builtin_mul_overflow(time.tv_sec, kNanosecondsPerSecond, &nanoseconds) ||
                         __builtin_add_overflow(nanoseconds, time.tv_nsec, &nanoseconds);
  return overflows ? UINT64_MAX : nanoseconds;
}

uint64_t ingot_read_guest_clock(uint32_t clock) {
  struct timespec now = {0};
  clock_gettime(kHostClocks[clock], &now);
  return ingot_nanoseconds_of(now);
}

uint32_t ingot_wasi_clock_res_get(IngotMemory* memory, uint32_t clock, uint32_t resolution_at) {
  if (clock >= kClockCount) return WASI_EINVAL;
  struct timespec tick;
  TRY(outcome_of(clock_getres(kHostClocks[clock], &tick)));
  const uint64_t resolution = ingot_nanoseconds_of(tick);
  return copy_to_guest(memory, resolution_at, &resolution, sizeof(resolution));
}

uint32_t ingot_wasi_clock_time_get(IngotMemory* memory, uint32_t clock, uint64_t precision,
                                   uint32_t time_at) {
  (void)precision;
  if (clock >= kClockCount) return WASI_EINVAL;
  const uint64_t now = ingot_read_guest_clock(clock);
  return copy_to_guest(memory, time_at, &now, sizeof(now));
}
