/* Opening files and folders. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"
#include "runtime/wasi/walk.h"

/* What path_open asks for. */
typedef struct Request {
  uint32_t open_flags;
  uint32_t flags;
  WasiRights rights;
  WasiRights inheriting;
} Request;

static bool is_valid(const Request* request) {
  if (request->open_flags & ~kAllOpenFlags || request->flags & ~kAllFlags) return false;
  const bool changes_a_file = request->open_flags & (kOpenCreate | kOpenTruncate);
  return !(request->open_flags & kOpenFolder && changes_a_file);
}

/* A folder that passes on the right to resize files can truncate them in two steps anyway, and Go
   opens its folders with only that right. */
static bool may_truncate(const Descriptor* folder) {
  return folder->rights & kRightPathSetSize || folder->inheriting & kRightSetSize;
}

static bool is_permitted(const Descriptor* folder, const Request* request) {
  if ((request->rights | request->inheriting) & ~folder->inheriting) return false;
  if (request->open_flags & kOpenCreate && !(folder->rights & kRightCreateFile)) return false;
  if (request->open_flags & kOpenTruncate && !may_truncate(folder)) return false;
  const WasiRights held = folder->rights | folder->inheriting;
  if (request->flags & (kFlagSync | kFlagReadSync) && !(held & kRightSync)) return false;
  return !(request->flags & kFlagDataSync) || held & (kRightSync | kRightDatasync);
}

/* Go asks for the right to resize a file even when it only reads it, so that right does not make a
   reader a writer. */
static int access_mode(WasiRights rights) {
  if (rights & kRightRead) return rights & (kRightWrite | kRightAllocate) ? O_RDWR : O_RDONLY;
  if (rights & (kRightWrite | kRightAllocate)) return O_WRONLY;
  return rights & kRightSetSize && !(rights & kRightList) ? O_WRONLY : O_RDONLY;
}

static int host_flags(const Request* request, const Place* place) {
  int flags = O_NOFOLLOW | O_CLOEXEC | O_NOCTTY | ingot_host_open_flags(request->flags);
  if (request->open_flags & kOpenFolder || place->has_slash) {
    /* The host refuses to open a folder for writing, with the error that modules expect. */
    flags |= O_DIRECTORY | (request->rights & kRightWrite ? O_RDWR : O_RDONLY);
  } else {
    flags |= access_mode(request->rights);
  }
  if (request->open_flags & kOpenCreate) {
    flags |= O_CREAT | (request->open_flags & kOpenExclusive ? O_EXCL : 0);
  }
  if (request->open_flags & kOpenTruncate) flags |= O_TRUNC;
  return flags;
}

/* As in POSIX, exclusive creation fails on a symbolic link, even one that leads nowhere. */
static LastLink last_link(const Request* request, uint32_t lookup_flags) {
  if (request->open_flags & kOpenCreate && request->open_flags & kOpenExclusive) return kKeepLink;
  return lookup_flags & kLookupFollow ? kFollowLink : kFollowLinkIfSlash;
}

static WasiError open_place(const Place* place, const Request* request, uint32_t* fd) {
  if (place->has_slash && request->open_flags & kOpenCreate) return WASI_EISDIR;
  const int flags = host_flags(request, place);
  const int host = TEMP_FAILURE_RETRY(openat(place->folder, place->name, flags, DEFFILEMODE));
  TRY(outcome_of(host));
  const Descriptor wanted = {.host = host,
                             .flags = request->flags,
                             .rights = request->rights,
                             .inheriting = request->inheriting};
  return ingot_add_descriptor(wanted, 0, fd);
}

uint32_t ingot_wasi_path_open(IngotMemory* memory, uint32_t fd, uint32_t lookup_flags,
                              uint32_t path_at, uint32_t path_length, uint32_t open_flags,
                              uint64_t rights, uint64_t inheriting, uint32_t flags,
                              uint32_t opened_at) {
  Descriptor* folder;
  TRY(ingot_find_descriptor(fd, kRightOpen, &folder));
  TRY(check_range(memory, opened_at, sizeof(uint32_t)));
  /* Some modules set every bit to ask for every right. */
  const Request request = {.open_flags = open_flags,
                           .flags = flags,
                           .rights = rights & kAllRights,
                           .inheriting = inheriting & kAllRights};
  if (lookup_flags & ~kLookupFollow || !is_valid(&request)) return WASI_EINVAL;
  if (!is_permitted(folder, &request)) return WASI_ENOTCAPABLE;

  const GuestPath path = {fd, path_at, path_length};
  SCOPED_PLACE(place);
  TRY(ingot_find_place(memory, path, kRightOpen, last_link(&request, lookup_flags), &place));
  uint32_t opened;
  TRY(open_place(&place, &request, &opened));
  store_u32(memory, opened_at, opened);
  return WASI_OK;
}
