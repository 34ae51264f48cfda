/* Makes a descriptor block or not as the module asked, whatever the host's flags for it are. */
#ifndef INGOT_RUNTIME_WASI_BLOCKING_H_
#define INGOT_RUNTIME_WASI_BLOCKING_H_

#include <poll.h>
#include <unistd.h>

#include "runtime/wasi/descriptors.h"

static inline bool blocks(const Descriptor* descriptor) {
  return (descriptor->flags & kFlagNonblocking) == 0;
}

/* Whether a system call on the descriptor could block although the module forbids that. */
static inline bool imitates_nonblocking(const Descriptor* descriptor) {
  return descriptor->is_standard && !descriptor->is_seekable && !blocks(descriptor);
}

/* An error or a hangup counts as ready, since the next system call reports it at once. */
static inline bool becomes_ready(const Descriptor* descriptor, short events, int milliseconds) {
  struct pollfd polled = {.fd = descriptor->host, .events = events};
  return TEMP_FAILURE_RETRY(poll(&polled, 1, milliseconds)) > 0;
}

static inline bool is_ready(const Descriptor* descriptor, short events) {
  return becomes_ready(descriptor, events, 0);
}

/* After a system call has failed, this waits until it is worth repeating, or gives false. */
static inline bool wait_to_retry(const Descriptor* descriptor, short events) {
  enum { kForever = -1 };
  if (errno == EINTR) return true;
  return errno == EAGAIN && blocks(descriptor) && becomes_ready(descriptor, events, kForever);
}

#endif /* INGOT_RUNTIME_WASI_BLOCKING_H_ */
