/* The calls that accept and shut down connections. A module cannot make a socket of its own. */
#include <sys/socket.h>

#include "runtime/wasi/blocking.h"
#include "runtime/wasi/calls.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"

uint32_t ingot_wasi_sock_accept(IngotMemory* memory, uint32_t fd, uint32_t flags,
                                uint32_t accepted_at) {
  Descriptor* listener;
  TRY(ingot_find_descriptor(fd, kRightAccept, &listener));
  TRY(check_range(memory, accepted_at, sizeof(uint32_t)));
  if (flags & ~kFlagNonblocking) return WASI_EINVAL;
  if (imitates_nonblocking(listener) && !is_ready(listener, POLLIN)) return WASI_EAGAIN;

  const int host_flags = SOCK_CLOEXEC | (flags & kFlagNonblocking ? SOCK_NONBLOCK : 0);
  int host;
  do {
    host = accept4(listener->host, NULL, NULL, host_flags);
  } while (host < 0 && wait_to_retry(listener, POLLIN));
  TRY(outcome_of(host));

  const Descriptor wanted = {.host = host, .flags = flags, .rights = listener->inheriting};
  uint32_t accepted;
  TRY(ingot_add_descriptor(wanted, 0, &accepted));
  store_u32(memory, accepted_at, accepted);
  return WASI_OK;
}

uint32_t ingot_wasi_sock_shutdown(IngotMemory* memory, uint32_t fd, uint32_t directions) {
  (void)memory;
  Descriptor* connection;
  TRY(ingot_find_descriptor(fd, kRightShutdown, &connection));
  switch (directions) {
    case kShutRead:
      return outcome_of(shutdown(connection->host, SHUT_RD));
    case kShutWrite:
      return outcome_of(shutdown(connection->host, SHUT_WR));
    case kShutRead | kShutWrite:
      return outcome_of(shutdown(connection->host, SHUT_RDWR));
    default:
      return WASI_EINVAL;
  }
}
