// Loaded into every watched program. It needs nothing new of the C library, which may be any.
#include "service/launcher/watch/reporter.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { kMostRanges = 256 };

// The code that the program started with. Any other is a plug-in's.
static struct {
  uintptr_t start, size;
} ranges[kMostRanges];
static size_t range_count;

static int note_code(struct dl_phdr_info* object, size_t size, void* unused) {
  (void)size, (void)unused;
  for (size_t index = 0; index < object->dlpi_phnum && range_count < kMostRanges; ++index) {
    const ElfW(Phdr)* const segment = &object->dlpi_phdr[index];
    if (segment->p_type != PT_LOAD || (segment->p_flags & PF_X) == 0) continue;
    ranges[range_count].start = object->dlpi_addr + segment->p_vaddr;
    ranges[range_count++].size = segment->p_memsz;
  }
  return 0;
}

static bool is_in_plug_in(const void* code) {
  for (size_t index = 0; index < range_count; ++index) {
    if ((uintptr_t)code - ranges[index].start < ranges[index].size) return false;
  }
  // Other libraries may run before this one has started.
  return range_count > 0;
}

#define CALLER_IS_PLUG_IN is_in_plug_in(__builtin_return_address(0))

// To read a variable or the clock takes no system call, so this makes one for the launcher to see.
static void report(enum IngotReport kind, const char* name) {
  const int error = errno;
  syscall(SYS_faccessat, kIngotReporterFolder, name, (long)kind);
  errno = error;
}

__attribute__((constructor)) static void start(void) {
  dl_iterate_phdr(note_code, NULL);
  report(kIngotReportsStart, "");
}

static char* find(const char* name, bool for_plug_in) {
  const size_t length = strlen(name);
  if (length == 0 || environ == NULL) return NULL;
  report(for_plug_in ? kIngotReportsVariableOfPlugIn : kIngotReportsVariable, name);
  for (char** each = environ; *each != NULL; ++each) {
    if (strncmp(*each, name, length) == 0 && (*each)[length] == '=') return *each + length + 1;
  }
  return NULL;
}

char* getenv(const char* name) { return find(name, CALLER_IS_PLUG_IN); }

// A privileged program does not load this library, so the two are alike.
char* secure_getenv(const char* name) { return find(name, CALLER_IS_PLUG_IN); }

int clock_gettime(clockid_t clock, struct timespec* now) {
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) report(kIngotReportsClock, "");
  return (int)syscall(SYS_clock_gettime, clock, now);
}

// Drivers and linkers call these two for the names of temporary files.
int gettimeofday(struct timeval* now, void* zone) {
  if (CALLER_IS_PLUG_IN) report(kIngotReportsClock, "");
  return (int)syscall(SYS_gettimeofday, now, zone);
}

time_t time(time_t* result) {
  if (CALLER_IS_PLUG_IN) report(kIngotReportsClock, "");
  struct timespec now;
  syscall(SYS_clock_gettime, CLOCK_REALTIME_COARSE, &now);
  if (result != NULL) *result = now.tv_sec;
  return now.tv_sec;
}

// Rust's fs::metadata calls this, and gives the file's times.
int statx(int folder, const char* path, int flags, unsigned mask, struct statx* result) {
  const long mark = CALLER_IS_PLUG_IN ? kIngotReporterFolder : 0;
  return (int)syscall(SYS_statx, folder, path, flags, mask, result, mark);
}

char* getcwd(char* result, size_t size) {
  if (CALLER_IS_PLUG_IN) report(kIngotReportsPlace, "");
  char* const room = result != NULL ? result : malloc(size = size > 0 ? size : PATH_MAX);
  if (room != NULL && syscall(SYS_getcwd, room, size) >= 0) return room;
  if (result == NULL) free(room);
  return NULL;
}

// GCC asks this for every place where a system header might be. The C library's version makes a
// call for each name in the path, and the launcher would have to see them all.
char* realpath(const char* path, char* result) {
  if (CALLER_IS_PLUG_IN) report(kIngotReportsPlace, "");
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
