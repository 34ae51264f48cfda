// Loaded into every watched program. To read an environment variable takes no system call, so this
// makes one for the launcher to see. It needs nothing new of the C library, which may be any.
#include "service/launcher/watch/variables.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void report(const char* name) {
  const int error = errno;
  syscall(SYS_faccessat, kIngotVariableFolder, name, F_OK);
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
