/* The calls on an open file's position and storage. */
#include <fcntl.h>
#include <unistd.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"

static const int kHostWhence[kWhenceCount] = {
    [kFromStart] = SEEK_SET,
    [kFromCurrent] = SEEK_CUR,
    [kFromEnd] = SEEK_END,
};

static const int kHostAdvice[kAdviceCount] = {
    [kAdviceNormal] = POSIX_FADV_NORMAL,     [kAdviceSequential] = POSIX_FADV_SEQUENTIAL,
    [kAdviceRandom] = POSIX_FADV_RANDOM,     [kAdviceWillNeed] = POSIX_FADV_WILLNEED,
    [kAdviceDontNeed] = POSIX_FADV_DONTNEED, [kAdviceNoReuse] = POSIX_FADV_NOREUSE,
};

uint32_t ingot_wasi_fd_seek(IngotMemory* memory, uint32_t fd, uint64_t offset, uint32_t whence,
                            uint32_t position_at) {
  const bool stays = whence == kFromCurrent && offset == 0;
  Descriptor* file;
  TRY(ingot_find_descriptor(fd, stays ? kRightTell : kRightSeek, &file));
  TRY(check_range(memory, position_at, sizeof(uint64_t)));
  if (whence >= kWhenceCount) return WASI_EINVAL;
  const off_t position = lseek(file->host, (off_t)offset, kHostWhence[whence]);
  TRY(outcome_of(position));
  store_u64(memory, position_at, position);
  return WASI_OK;
}

uint32_t ingot_wasi_fd_tell(IngotMemory* memory, uint32_t fd, uint32_t position_at) {
  return ingot_wasi_fd_seek(memory, fd, 0, kFromCurrent, position_at);
}

uint32_t ingot_wasi_fd_sync(IngotMemory* memory, uint32_t fd) {
  (void)memory;
  Descriptor* file;
  TRY(ingot_find_descriptor(fd, kRightSync, &file));
  return RETRIED(fsync(file->host));
}

uint32_t ingot_wasi_fd_datasync(IngotMemory* memory, uint32_t fd) {
  (void)memory;
  Descriptor* file;
  TRY(ingot_find_descriptor(fd, kRightDatasync, &file));
  return RETRIED(fdatasync(file->host));
}

uint32_t ingot_wasi_fd_advise(IngotMemory* memory, uint32_t fd, uint64_t offset, uint64_t length,
                              uint32_t advice) {
  (void)memory;
  Descriptor* file;
  TRY(ingot_find_descriptor(fd, kRightAdvise, &file));
  if (advice >= kAdviceCount || offset > INT64_MAX || length > INT64_MAX) return WASI_EINVAL;
  return ingot_translate_errno(posix_fadvise(file->host, offset, length, kHostAdvice[advice]));
}

uint32_t ingot_wasi_fd_allocate(IngotMemory* memory, uint32_t fd, uint64_t offset,
                                uint64_t length) {
  (void)memory;
  Descriptor* file;
  TRY(ingot_find_descriptor(fd, kRightAllocate, &file));
  if (offset > INT64_MAX || length > INT64_MAX) return WASI_EINVAL;
  int error;
  do {
    error = posix_fallocate(file->host, offset, length);
  } while (error == EINTR);
  return ingot_translate_errno(error);
}

uint32_t ingot_wasi_fd_filestat_set_size(IngotMemory* memory, uint32_t fd, uint64_t size) {
  (void)memory;
  Descriptor* file;
  TRY(ingot_find_descriptor(fd, kRightSetSize, &file));
  if (size > INT64_MAX) return WASI_EINVAL;
  return RETRIED(ftruncate(file->host, size));
}
