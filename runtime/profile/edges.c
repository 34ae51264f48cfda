/* Writes the counts of `--profile edges`. docs/profile-guided.md gives the format. */
#include <inttypes.h>
#include <stdbool.h>

#include "ingot/profile_abi.h"
#include "runtime/profile/output.h"

static IngotEdgeTable* tables;

static void write_table(FILE* file, const IngotEdgeTable* table) {
  const char* const end = (const char*)table + table->bytes;
  bool has_run = false;
  for (const IngotEdgeRow* row = (const IngotEdgeRow*)(table + 1); (const char*)row < end;) {
    const uint64_t* counts = (const uint64_t*)(row + 1);
    if (row->is_function) has_run = counts[0] > 0;
    if (row->is_function || has_run) {
      fprintf(file, "%s %" PRIx64, row->is_function ? "function" : "branch", row->hash);
      for (uint32_t edge = 0; edge < row->counts; ++edge) fprintf(file, " %" PRIu64, counts[edge]);
      fputc('\n', file);
    }
    row = (const IngotEdgeRow*)(counts + row->counts);
  }
}

static void write_tables(FILE* file) {
  fputs("ingot-edges 1\n", file);
  for (const IngotEdgeTable* table = tables; table != NULL; table = table->next) {
    write_table(file, table);
  }
}

void ingot_profile_register_edges_v2(IngotEdgeTable* table) {
  if (tables == NULL) ingot_write_profile_at_exit(write_tables);
  table->next = tables;
  tables = table;
}
