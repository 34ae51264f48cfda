/* Start-up, and the settings. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/internal.h"
#include "runtime/locale/c_locale.h"
#include "runtime/profile_hooks.h"

Settings ingot_settings;
static int argument_count;
static char** arguments;

static const struct {
  const char* flag;
  const char* variable;
  size_t* value;
} kSettings[] = {
    {"nursery", "INGOT_NURSERY", &ingot_settings.nursery_bytes},
    {"max-heap", "INGOT_MAX_HEAP", &ingot_settings.max_heap_bytes},
    {"max-stack", "INGOT_MAX_STACK", &ingot_settings.max_stack_bytes},
    {"gc-stress", "INGOT_GC_STRESS", &ingot_settings.stress},
    {"gc-stats", "INGOT_GC_STATS", &ingot_settings.statistics},
};
enum { kSettingCount = sizeof(kSettings) / sizeof(*kSettings) };

void ingot_uncaught_exception(void) {
  /* So that the stack follows the message. */
  if (ingot_profile_hooks.print_raise != NULL) atexit(ingot_profile_hooks.print_raise);
  ingot_fail("uncaught exception");
}

static size_t parse_size(const char* name, const char* text) {
  static const char kUnits[] = "KMGT";
  char* end = NULL;
  const locale_t outer = enter_c_locale();
  errno = 0;
  const size_t number = strtoull(text, &end, 10);
  const char* unit = *end != '\0' ? strchr(kUnits, toupper((unsigned char)*end)) : NULL;
  leave_c_locale(outer);
  const int shift = unit != NULL ? 10 * (int)(unit - kUnits + 1) : 0;
  if (!isdigit((unsigned char)*text) || errno != 0 || end[unit != NULL] != '\0' ||
      number > (SIZE_MAX / 4) >> shift) {
    ingot_fail("%s: \"%s\" is not a number such as 1, 64K, 512M or 2G", name, text);
  }
  return number << shift;
}

/* Takes "@ingot NAME VALUE ... --" off the front of the arguments. */
static void read_flags(void) {
  if (argument_count < 2 || strcmp(arguments[1], "@ingot") != 0) return;
  int next = 2;
  for (; next + 1 < argument_count && strcmp(arguments[next], "--") != 0; next += 2) {
    size_t index = 0;
    while (index < kSettingCount && strcmp(arguments[next], kSettings[index].flag) != 0) ++index;
    if (index == kSettingCount && ingot_take_grant != NULL &&
        ingot_take_grant(arguments[next], arguments[next + 1])) {
      continue;
    }
    if (index == kSettingCount) {
      ingot_fail(
          "unknown setting \"%s\"; the settings are nursery, max-heap, max-stack, "
          "gc-stress and gc-stats%s",
          arguments[next], ingot_take_grant != NULL ? ", and the grants dir and env" : "");
    }
    *kSettings[index].value = parse_size(arguments[next], arguments[next + 1]);
  }
  if (next == argument_count || strcmp(arguments[next], "--") != 0) {
    ingot_fail("@ingot takes pairs of a setting and a value, and then --");
  }
  arguments[next] = arguments[0];
  arguments += next;
  argument_count -= next;
}

static void print_statistics(void) {
  const IngotStatistics statistics = ingot_statistics();
  fprintf(stderr,
          "bytes allocated: %" PRIu64 "\nbytes copied: %" PRIu64 "\nmost bytes live: %" PRIu64
          "\nminor collections: %" PRIu64 "\nmajor collections: %" PRIu64
          "\ncollector seconds: %.3f\nlongest pause seconds: %.3f\n",
          statistics.bytes_allocated, statistics.bytes_copied, statistics.max_bytes_live,
          statistics.minor_collections, statistics.major_collections,
          (double)statistics.collector_nanoseconds / 1e9, (double)ingot_longest_pause() / 1e9);
}

void ingot_start(int argc, char** argv) {
  argument_count = argc;
  arguments = argv;
  ingot_measure_machine();
  ingot_settings.max_heap_bytes =
      smaller(ingot_machine.memory_bytes / 4 * 3, ingot_machine.address_bytes / 8 * 3);
  ingot_settings.max_stack_bytes =
      smaller(smaller(ingot_machine.memory_bytes / 3, ingot_machine.address_bytes / 10),
              &ingot_usual_stack_bytes != NULL ? ingot_usual_stack_bytes : (size_t)8 << 30);
  for (size_t index = 0; index < kSettingCount; ++index) {
    const char* text = getenv(kSettings[index].variable);
    if (text != NULL && *text != '\0') {
      *kSettings[index].value = parse_size(kSettings[index].variable, text);
    }
  }
  read_flags();
  if (ingot_apply_fixups != NULL) ingot_apply_fixups();
  ingot_start_heap();
  ingot_start_stacks();
  if (ingot_settings.statistics) atexit(print_statistics);
}

int ingot_argument_count(void) { return argument_count; }
char** ingot_arguments(void) { return arguments; }
