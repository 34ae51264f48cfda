/* The calls that read and change a descriptor's flags and rights. */
#include <fcntl.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"

enum { kSyncFlags = kFlagDataSync | kFlagReadSync | kFlagSync };

int ingot_host_open_flags(uint32_t flags) {
  int host_flags = 0;
  if (flags & kFlagAppend) host_flags |= O_APPEND;
  if (flags & kFlagDataSync) host_flags |= O_DSYNC;
  if (flags & kFlagNonblocking) host_flags |= O_NONBLOCK;
  if (flags & kFlagReadSync) host_flags |= O_RSYNC;
  if (flags & kFlagSync) host_flags |= O_SYNC;
  return host_flags;
}

uint32_t ingot_wasi_fd_fdstat_get(IngotMemory* memory, uint32_t fd, uint32_t status_at) {
  Descriptor* descriptor;
  TRY(ingot_find_descriptor(fd, 0, &descriptor));
  const WasiDescriptorStatus status = {.type = descriptor->type,
                                       .flags = descriptor->flags,
                                       .rights = descriptor->rights,
                                       .inheriting = descriptor->inheriting};
  return copy_to_guest(memory, status_at, &status, sizeof(status));
}

uint32_t ingot_wasi_fd_fdstat_set_flags(IngotMemory* memory, uint32_t fd, uint32_t flags) {
  (void)memory;
  Descriptor* descriptor;
  TRY(ingot_find_descriptor(fd, kRightSetFlags, &descriptor));
  if (flags & ~kAllFlags) return WASI_EINVAL;
  /* Linux fixes how a file is synchronized when it opens the file. */
  if (flags & kSyncFlags & ~descriptor->flags) return WASI_ENOTSUP;
  flags |= descriptor->flags & kSyncFlags;
  if (descriptor->is_standard) {
    /* Other processes share the host's flags, so transfers only imitate a nonblocking stream. */
    if (flags & kFlagAppend & ~descriptor->flags) return WASI_ENOTSUP;
    flags |= descriptor->flags & kFlagAppend;
  } else {
    TRY(outcome_of(fcntl(descriptor->host, F_SETFL, ingot_host_open_flags(flags))));
  }
  descriptor->flags = flags;
  return WASI_OK;
}

uint32_t ingot_wasi_fd_fdstat_set_rights(IngotMemory* memory, uint32_t fd, uint64_t rights,
                                         uint64_t inheriting) {
  (void)memory;
  Descriptor* descriptor;
  TRY(ingot_find_descriptor(fd, 0, &descriptor));
  const WasiRights gained = (rights & ~descriptor->rights) | (inheriting & ~descriptor->inheriting);
  if (gained != 0) return WASI_ENOTCAPABLE;
  descriptor->rights = rights;
  descriptor->inheriting = inheriting;
  return WASI_OK;
}
