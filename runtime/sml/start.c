/* The start and the end of a program, and its command line. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/locale/c_locale.h"
#include "runtime/sml/sml.h"

int32_t CommandLine_argc;
char** CommandLine_argv;
char* CommandLine_commandName;
char** Posix_ProcEnv_environ;
uint32_t ingot_sml_atomic_state;

/* The settings of MLton's own collector, which mean nothing to ours. */
static const char* const kIgnoredFlags[] = {"gc-messages", "gc-summary", "no-load-world", NULL};
static const char* const kIgnoredSettings[] = {"copy-generational-ratio",
                                               "copy-ratio",
                                               "gc-summary-file",
                                               "grow-ratio",
                                               "hash-cons",
                                               "live-ratio",
                                               "mark-compact-generational-ratio",
                                               "mark-compact-ratio",
                                               "may-page-heap",
                                               "nursery-ratio",
                                               "ram-slop",
                                               "stack-current-grow-ratio",
                                               "stack-current-max-reserved-ratio",
                                               "stack-current-permit-reserved-ratio",
                                               "stack-current-shrink-ratio",
                                               "stack-max-reserved-ratio",
                                               "stack-shrink-ratio",
                                               "use-mmap",
                                               NULL};

static bool is_among(const char* word, const char* const* words) {
  while (*words != NULL && strcmp(word, *words) != 0) ++words;
  return *words != NULL;
}

static void limit_heap(const char* size) {
  static const char kUnits[] = "kmg";
  char* end = NULL;
  const locale_t outer = enter_c_locale();
  double bytes = strtod(size, &end);
  const char* unit = *end != '\0' ? strchr(kUnits, tolower((unsigned char)*end)) : NULL;
  leave_c_locale(outer);
  if (unit != NULL) bytes *= 1 << 10 * (unit - kUnits + 1);
  if (end == size || end[unit != NULL] != '\0' || !(bytes >= 0 && bytes < 0x1p60)) {
    ingot_fail("@MLton: \"%s\" is not a size such as 64k, 512m or 2g", size);
  }
  if (bytes > 0) ingot_limit_heap((size_t)bytes);
}

/* What -runtime gave, as one group of arguments. */
extern char* ingot_sml_built_in_settings[] __attribute__((weak));

/* Gives the arguments after any groups of the form "@MLton ... --". */
static char** skip_settings(char** next) {
  static bool stopped;
  while (!stopped && *next != NULL && strcmp(*next, "@MLton") == 0) {
    for (++next; *next != NULL && strcmp(*next, "--") != 0; ++next) {
      const bool limits = strcmp(*next, "max-heap") == 0 || strcmp(*next, "fixed-heap") == 0;
      if (limits || is_among(*next, kIgnoredSettings)) {
        if (next[1] == NULL) ingot_fail("@MLton: %s needs a value", *next);
        ++next;
        if (limits) limit_heap(*next);
      } else if (strcmp(*next, "stop") == 0) {
        stopped = true;
      } else if (!is_among(*next, kIgnoredFlags)) {
        ingot_fail("@MLton: the setting \"%s\" is not supported", *next);
      }
    }
    if (*next++ == NULL) ingot_fail("@MLton: the settings must end with --");
  }
  return next;
}

void ingot_sml_start(void) {
  Posix_ProcEnv_environ = environ;
  CommandLine_commandName = "";
  if (ingot_sml_built_in_settings != NULL) skip_settings(ingot_sml_built_in_settings);
  if (ingot_argument_count() == 0) return;
  char** arguments = ingot_arguments();
  CommandLine_commandName = arguments[0];
  CommandLine_argv = skip_settings(arguments + 1);
  CommandLine_argc = ingot_argument_count() - (int32_t)(CommandLine_argv - arguments);
}

void ingot_sml_halt(int32_t status) { exit(status); }

void* ingot_sml_allocate(size_t count, size_t bytes) {
  void* memory = calloc(count > 0 ? count : 1, bytes);
  if (memory == NULL) ingot_fail("out of memory");
  return memory;
}

void Stdio_printStdout(const char* text) { fwrite(text, 1, length_of(text), stdout); }
void Stdio_printStderr(const char* text) { fwrite(text, 1, length_of(text), stderr); }
void Stdio_print(const char* text) { Stdio_printStderr(text); }

void MLton_bug(const char* message) {
  fprintf(stderr, "ingot: the Basis Library failed: %.*s\n", (int)length_of(message), message);
  exit(2);
}

/* No program is ever resumed from a saved heap. */
static int32_t is_original = 1;
int32_t GC_getAmOriginal(UNUSED_STATE) { return is_original; }
void GC_setAmOriginal(UNUSED_STATE, int32_t value) { is_original = value; }

/* For `--profile count` the Basis Library is compiled as for MLton's own profiler, which it starts
   and stops through these. Ingot's profiler keeps and writes the counts, so they have no work. */
void* GC_getProfileCurrent(UNUSED_STATE) { return NULL; }
void GC_setProfileCurrent(UNUSED_STATE, void* data) { (void)data; }
void GC_profileDone(UNUSED_STATE) {}
void GC_profileFree(UNUSED_STATE, void* data) { (void)data; }
void GC_profileWrite(UNUSED_STATE, void* data, const char* path) { (void)data, (void)path; }
