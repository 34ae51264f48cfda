/* Writes the profile. docs/profiling.md gives the format. */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/profile/profiler.h"

static const char* const kModeNames[] = {"", "time", "time-field", "alloc", "count"};

static void write_quoted(FILE* file, const char* text) {
  fputs(" \"", file);
  for (const unsigned char* next = (const unsigned char*)text; *next != '\0'; ++next) {
    if (*next <= ' ' || *next == '"' || *next == '\\' || *next >= 0x7F) {
      fprintf(file, "\\%03o", *next);
    } else {
      fputc(*next, file);
    }
  }
  fputc('"', file);
}

/* Ends a line. */
static void write_costs(FILE* file, const IngotCosts* costs) {
  const uint32_t mode = ingot_profiler.tables->mode;
  const uint64_t own = mode == INGOT_PROFILE_COUNT   ? costs->entries
                       : mode == INGOT_PROFILE_ALLOC ? costs->bytes
                                                     : costs->time;
  fprintf(file, " %" PRIu64 " %" PRIu64 "\n", own, costs->collector_time);
}

static void write_functions(FILE* file) {
  for (size_t index = 0; index < ingot_profiler.function_count; ++index) {
    fputs("function", file);
    write_quoted(file, ingot_profiler.functions[index].name);
    write_quoted(file, ingot_profiler.functions[index].file);
    fprintf(file, " %" PRIu32 "\n", ingot_profiler.functions[index].line);
  }
  for (const IngotProfileTable* table = ingot_profiler.tables; table != NULL; table = table->next) {
    const uint32_t* call = (const uint32_t*)((const char*)table + table->calls_offset);
    const uint64_t first = table->first_function + 1;
    for (uint32_t index = 0; index < table->call_count; ++index, call += 2) {
      fprintf(file, "call %" PRIu64 " %" PRIu64 "\n",
              call[0] == INGOT_PROFILE_MAIN ? 0 : first + call[0], first + call[1]);
    }
  }
}

static void write_stacks(FILE* file) {
  const Profiler* profiler = &ingot_profiler;
  const bool has_addresses = profiler->tables->mode == INGOT_PROFILE_TIME;
  fputs("root", file);
  write_costs(file, &ingot_profile_hooks.root.costs);
  for (size_t index = 0; index < profiler->node_count; ++index) {
    const ProfileNode* node = &profiler->nodes[index];
    fprintf(file, "frame %td %" PRIuPTR, node->depth == 1 ? 0 : node->parent - profiler->nodes + 1,
            node->key + !has_addresses);
    write_costs(file, &node->costs);
  }
  if (has_addresses || profiler->tables->charges_stacks) return;
  for (const IngotProfileTable* table = profiler->tables; table != NULL; table = table->next) {
    for (uint32_t index = 0; index < table->function_count; ++index) {
      fprintf(file, "frame 0 %" PRIu64, table->first_function + index + 1);
      write_costs(file, (const IngotCosts*)(table + 1) + index);
    }
  }
}

void ingot_profile_write(FILE* file) {
  fputs("ingot-profile 1\nexecutable ", file);
  for (size_t index = 0; index < ingot_profiler.build_id_bytes; ++index) {
    fprintf(file, "%02x", ingot_profiler.build_id[index]);
  }
  fprintf(file, "%s\nmode %s %s\n", ingot_profiler.build_id_bytes == 0 ? "none" : "",
          kModeNames[ingot_profiler.tables->mode],
          ingot_profiler.tables->charges_stacks ? "stack" : "flat");
  write_functions(file);
  write_stacks(file);
}
