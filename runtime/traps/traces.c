/* Names the functions on the stack, from the unwind tables and the IngotTrace of each function. */
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

#include "runtime/traps/traps.h"

enum { kMostFrames = 256, kMostLines = 32, kMostMessageBytes = 2000, kMostNameBytes = 400 };

/* The linker defines these two if any object has the section. */
extern const char kTraces[] __asm__("__start_" INGOT_TRACE_SECTION) __attribute__((weak));
extern const char kTracesEnd[] __asm__("__stop_" INGOT_TRACE_SECTION) __attribute__((weak));

typedef struct Report {
  char text[kMostMessageBytes + (kMostLines + 1) * (kMostNameBytes + 32)];
  size_t length;
  size_t lines;
  const char* last_name; /* Its line is left out if it comes again at once. */
  size_t last_bytes;
  bool is_repeating;
} Report;

static uintptr_t code_at(const int32_t* distance) { return (uintptr_t)distance + *distance; }
static const char* names_of(const IngotTrace* trace) {
  return (const char*)&trace->function + trace->place_bytes;
}

static const IngotTrace* find_trace(uintptr_t code) {
  for (const char* next = kTraces; next != kTracesEnd;) {
    const IngotTrace* trace = (const IngotTrace*)next;
    if (code - code_at(&trace->function) < trace->function_bytes) return trace;
    next = names_of(trace) + trace->name_bytes;
  }
  return NULL;
}

bool ingot_has_traces(void) { return kTraces != NULL; }
bool ingot_is_traced_code(uintptr_t code) { return find_trace(code) != NULL; }

/* The names of what was inlined at the last noted place up to `code`. */
static const char* inlined_at(const IngotTrace* trace, uintptr_t code) {
  uintptr_t last = 0;
  uint32_t index = 0, run_index = 0;
  const int32_t* first = (const int32_t*)(trace + 1);
  for (const int32_t* word = (const int32_t*)names_of(trace); word-- > first;) {
    if ((uint32_t)*word < trace->name_bytes) {
      run_index = *word;
    } else if (code_at(word) <= code && code_at(word) > last) {
      last = code_at(word);
      index = run_index;
    }
  }
  if (index == 0) return "";
  const char* list = names_of(trace);
  for (; index > 0; --index) list += strlen(list) + 1;
  return list;
}

static void append(Report* report, const char* start, const char* text, size_t bytes) {
  report->length += sprintf(report->text + report->length, "%s%.*s", start, (int)bytes, text);
}

static void add_name(Report* report, const char* name, size_t bytes) {
  if (bytes == report->last_bytes && memcmp(name, report->last_name, bytes) == 0) {
    if (!report->is_repeating) append(report, " (repeated)", "", 0);
    report->is_repeating = true;
    return;
  }
  report->last_name = name;
  report->last_bytes = bytes;
  report->is_repeating = false;
  ++report->lines;
  append(report, "\n  in ", name, smaller(bytes, kMostNameBytes));
}

static void add_names(Report* report, const char* list) {
  for (const char* end; report->lines < kMostLines && (end = strchr(list, '\n')) != NULL;
       list = end + 1) {
    add_name(report, list, end - list);
  }
}

const char* ingot_describe_trap(const char* message, size_t length, uintptr_t faulted) {
  static Report report;
  report.length = report.lines = 0;
  report.last_bytes = SIZE_MAX;
  append(&report, "", message, smaller(length, kMostMessageBytes));
  void* frames[kMostFrames];
  const int count = ingot_has_traces() ? backtrace(frames, kMostFrames) : 0;
  for (int index = 0; index < count && report.lines < kMostLines; ++index) {
    /* A return address lies just past its call. */
    const uintptr_t code = (uintptr_t)frames[index] - ((uintptr_t)frames[index] != faulted);
    const IngotTrace* trace = find_trace(code);
    if (trace == NULL) continue;
    add_names(&report, inlined_at(trace, code));
    add_names(&report, names_of(trace));
  }
  if (count == kMostFrames || report.lines == kMostLines) append(&report, "\n  ...", "", 0);
  return report.text;
}
