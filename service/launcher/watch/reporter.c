// Loaded into every watched program. It needs nothing new of the C library, which may be any.
#include "service/launcher/watch/reporter.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// To read a variable takes no system call, so this makes one for the launcher to see.
static void report(const char* name) {
  const int error = errno;
  syscall(SYS_faccessat, kIngotReporterFolder, name, F_OK);
  errno = error;
}

__attribute__((constructor)) static void report_start(void) { report(""); }

static char* find(const char* name) {
  const size_t length = strlen(name);
  if (length == 0 || environ == NULL) return NULL;
  report(name);
  for (char** each = environ; *each != NULL; ++each) {
    if (strncmp(*each, name, length) == 0 && (*each)[length] == '=') return *each + length + 1;
  }
  return NULL;
}

char* getenv(const char* name) { return find(name); }

// A privileged program does not load this library, so the two are alike.
char* secure_getenv(const char* name) { return find(name); }

// The C library's version makes no system call either.
int clock_gettime(clockid_t clock, struct timespec* now) {
  if (clock == CLOCK_REALTIME) report(INGOT_CLOCK_REPORT);
  return (int)syscall(SYS_clock_gettime, clock, now);
}

// GCC asks this for every place where a system header might be. The C library's version makes a
// call for each name in the path, and the launcher would have to see them all.
char* realpath(const char* path, char* result) {
  if (path == NULL) {
    errno = EINVAL;
    return NULL;
  }
  const long file = syscall(SYS_openat, AT_FDCWD, path, (long)kIngotRealPathFlags);
  if (file < 0) return NULL;
  char link[64], real[PATH_MAX];
  snprintf(link, sizeof link, "/proc/thread-self/fd/%ld", file);
  const long length =
      syscall(SYS_readlinkat, (long)kIngotReporterFolder, link, real, sizeof real - 1);
  syscall(SYS_close, file);
  if (length < 0) return NULL;
  real[length] = '\0';
  return result == NULL ? strdup(real) : strcpy(result, real);
}

// What a program calls instead under _FORTIFY_SOURCE.
char* checked_realpath(const char* path, char* result) __asm__("__realpath_chk");
char* checked_realpath(const char* path, char* result) { return realpath(path, result); }

char* canonicalize_file_name(const char* path) { return realpath(path, NULL); }
