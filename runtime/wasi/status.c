/* The calls that read a file's status and set its times, by descriptor or by path. */
#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/clocks.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"
#include "runtime/wasi/walk.h"

/* The order in which the host takes a file's times. */
enum { kAccessedIndex, kModifiedIndex, kTimeCount };

static WasiError store_status(IngotMemory* memory, uint32_t status_at, const struct stat* host,
                              uint8_t type) {
  const WasiFileStatus status = {.device = host->st_dev,
                                 .inode = host->st_ino,
                                 .type = type,
                                 .links = host->st_nlink,
                                 .size = host->st_size,
                                 .accessed = ingot_nanoseconds_of(host->st_atim),
                                 .modified = ingot_nanoseconds_of(host->st_mtim),
                                 .changed = ingot_nanoseconds_of(host->st_ctim)};
  return copy_to_guest(memory, status_at, &status, sizeof(status));
}

uint32_t ingot_wasi_fd_filestat_get(IngotMemory* memory, uint32_t fd, uint32_t status_at) {
  Descriptor* file;
  TRY(ingot_find_descriptor(fd, kRightStatus, &file));
  struct stat status;
  TRY(RETRIED(fstat(file->host, &status)));
  return store_status(memory, status_at, &status, file->type);
}

uint32_t ingot_wasi_path_filestat_get(IngotMemory* memory, uint32_t fd, uint32_t lookup_flags,
                                      uint32_t path_at, uint32_t path_length, uint32_t status_at) {
  TRY(check_range(memory, status_at, sizeof(WasiFileStatus)));
  const GuestPath path = {fd, path_at, path_length};
  SCOPED_PLACE(place);
  TRY(ingot_look_up_place(memory, path, kRightPathStatus, lookup_flags, &place));
  struct stat status;
  TRY(RETRIED(fstatat(place.folder, place.name, &status, AT_SYMLINK_NOFOLLOW)));
  return store_status(memory, status_at, &status, ingot_guest_type_of_mode(status.st_mode));
}

static WasiError choose_time(uint64_t given, bool is_given, bool is_now, struct timespec* time) {
  if (is_given && is_now) return WASI_EINVAL;
  const struct timespec implicit = {.tv_nsec = is_now ? UTIME_NOW : UTIME_OMIT};
  *time = is_given ? timespec_of(given) : implicit;
  return WASI_OK;
}

static WasiError choose_times(uint64_t accessed, uint64_t modified, uint32_t flags,
                              struct timespec times[kTimeCount]) {
  if (flags & ~kAllTimeFlags) return WASI_EINVAL;
  TRY(choose_time(accessed, flags & kTimeAccessed, flags & kTimeAccessedNow,
                  &times[kAccessedIndex]));
  return choose_time(modified, flags & kTimeModified, flags & kTimeModifiedNow,
                     &times[kModifiedIndex]);
}

uint32_t ingot_wasi_fd_filestat_set_times(IngotMemory* memory, uint32_t fd, uint64_t accessed,
                                          uint64_t modified, uint32_t time_flags) {
  (void)memory;
  Descriptor* file;
  TRY(ingot_find_descriptor(fd, kRightSetTimes, &file));
  struct timespec times[kTimeCount];
  TRY(choose_times(accessed, modified, time_flags, times));
  return RETRIED(futimens(file->host, times));
}

uint32_t ingot_wasi_path_filestat_set_times(IngotMemory* memory, uint32_t fd, uint32_t lookup_flags,
                                            uint32_t path_at, uint32_t path_length,
                                            uint64_t accessed, uint64_t modified,
                                            uint32_t time_flags) {
  const GuestPath path = {fd, path_at, path_length};
  SCOPED_PLACE(place);
  TRY(ingot_look_up_place(memory, path, kRightPathSetTimes, lookup_flags, &place));
  struct timespec times[kTimeCount];
  TRY(choose_times(accessed, modified, time_flags, times));
  return RETRIED(utimensat(place.folder, place.name, times, AT_SYMLINK_NOFOLLOW));
}
