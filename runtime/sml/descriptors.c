/* Posix.IO, Posix.Error and polling. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/sml/sml.h"

void Posix_Error_clearErrno(void) { errno = 0; }
int32_t Posix_Error_getErrno(void) { return errno; }
const char* Posix_Error_strError(int32_t number) { return strerror(number); }

static struct flock lock;
int32_t Posix_IO_FLock_fcntl(int32_t file, int32_t command) { return fcntl(file, command, &lock); }
GETTER(int64_t, Posix_IO_FLock_getLen, lock.l_len)
SETTER(int64_t, Posix_IO_FLock_setLen, lock.l_len)
GETTER(int32_t, Posix_IO_FLock_getPId, lock.l_pid)
SETTER(int32_t, Posix_IO_FLock_setPId, lock.l_pid)
GETTER(int64_t, Posix_IO_FLock_getStart, lock.l_start)
SETTER(int64_t, Posix_IO_FLock_setStart, lock.l_start)
GETTER(int16_t, Posix_IO_FLock_getType, lock.l_type)
SETTER(int16_t, Posix_IO_FLock_setType, lock.l_type)
GETTER(int16_t, Posix_IO_FLock_getWhence, lock.l_whence)
SETTER(int16_t, Posix_IO_FLock_setWhence, lock.l_whence)

int32_t Posix_IO_close(int32_t file) { return close(file); }
int32_t Posix_IO_dup(int32_t file) { return dup(file); }
int32_t Posix_IO_dup2(int32_t file, int32_t copy) { return dup2(file, copy); }
int32_t Posix_IO_fcntl2(int32_t file, int32_t command) { return fcntl(file, command, 0); }
int32_t Posix_IO_fcntl3(int32_t file, int32_t command, int32_t argument) {
  return fcntl(file, command, argument);
}
int32_t Posix_IO_fsync(int32_t file) { return fsync(file); }
int64_t Posix_IO_lseek(int32_t file, int64_t offset, int32_t whence) {
  return lseek(file, offset, whence);
}
int32_t Posix_IO_pipe(int32_t* ends) { return pipe(ends); }

/* Linux makes no difference between text and binary files. */
void Posix_IO_setbin(int32_t file) { (void)file; }
void Posix_IO_settext(int32_t file) { (void)file; }

#define TRANSFER(name, call)                                              \
  int64_t name(int32_t file, char* buffer, int32_t start, size_t count) { \
    return call(file, buffer + start, count);                             \
  }
TRANSFER(Posix_IO_readChar8, read)
TRANSFER(Posix_IO_readWord8, read)
TRANSFER(Posix_IO_writeChar8Arr, write)
TRANSFER(Posix_IO_writeChar8Vec, write)
TRANSFER(Posix_IO_writeWord8Arr, write)
TRANSFER(Posix_IO_writeWord8Vec, write)

int32_t OS_IO_poll(const int32_t* files, const int16_t* wanted, size_t count, int32_t milliseconds,
                   int16_t* found) {
  struct pollfd* entries = ingot_sml_allocate(count, sizeof(*entries));
  for (size_t index = 0; index < count; ++index) {
    entries[index] = (struct pollfd){.fd = files[index], .events = wanted[index]};
  }
  const int ready = poll(entries, count, milliseconds);
  for (size_t index = 0; index < count; ++index) found[index] = entries[index].revents;
  free(entries);
  return ready;
}
