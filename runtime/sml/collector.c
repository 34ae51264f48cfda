/* MLton.GC and MLton.size. */
#include <search.h>
#include <stdlib.h>

#include "runtime/sml/sml.h"

void ingot_sml_collect(void) {
  ingot_collect();
  ingot_sml_serve_signals();
}

/* The heap shrinks and grows by itself, never merges equal objects, and always measures its time.
   INGOT_GC_STATS prints its summary. */
void GC_pack(UNUSED_STATE) { ingot_collect(); }
void GC_unpack(UNUSED_STATE) {}
#define IGNORED_SETTING(name) \
  void name(UNUSED_STATE, int32_t enabled) { (void)enabled; }
IGNORED_SETTING(GC_setControlsMessages)
IGNORED_SETTING(GC_setControlsRusageMeasureGC)
IGNORED_SETTING(GC_setControlsSummary)
IGNORED_SETTING(GC_setHashConsDuringGC)

#define STATISTIC(name, field) \
  uint64_t name(UNUSED_STATE) { return ingot_statistics().field; }
STATISTIC(GC_getCumulativeStatisticsBytesAllocated, bytes_allocated)
STATISTIC(GC_getCumulativeStatisticsMaxBytesLive, max_bytes_live)
STATISTIC(GC_getCumulativeStatisticsNumCopyingGCs, major_collections)
STATISTIC(GC_getCumulativeStatisticsNumMinorGCs, minor_collections)
STATISTIC(GC_getLastMajorStatisticsBytesLive, bytes_live)
uint64_t GC_getCumulativeStatisticsNumMarkCompactGCs(UNUSED_STATE) { return 0; }

size_t GC_sizeAll(UNUSED_STATE) {
  ingot_collect();
  return ingot_statistics().bytes_live;
}

typedef struct Walk {
  void* seen; /* A tree of tsearch. */
  IngotRef* objects;
  size_t count;
  size_t capacity;
} Walk;

static int compare_addresses(const void* left, const void* right) {
  return (left > right) - (left < right);
}
static void keep(void* object) { (void)object; }

static void reach(Walk* walk, IngotRef object) {
  if (object == 0 || (object & 1) != 0 || tfind((void*)object, &walk->seen, compare_addresses)) {
    return;
  }
  if (walk->count == walk->capacity) {
    walk->capacity = 2 * walk->capacity + 64;
    walk->objects = reallocarray(walk->objects, walk->capacity, sizeof(IngotRef));
  }
  if (walk->objects == NULL || !tsearch((void*)object, &walk->seen, compare_addresses)) {
    ingot_fail("out of memory");
  }
  walk->objects[walk->count++] = object;
}

/* Reaches what the object refers to, and gives its own size. */
static size_t visit(Walk* walk, IngotRef object) {
  const uint64_t header = ((const uint64_t*)object)[-1];
  const uint64_t kind = header & INGOT_KIND_MASK;
  const bool is_sequence = kind == INGOT_KIND_SEQUENCE || kind == INGOT_KIND_FRAMES;
  const size_t size = header >> INGOT_HEADER_SIZE_SHIFT & INGOT_HEADER_FIELD_MASK;
  const size_t refs = header >> INGOT_HEADER_REFS_SHIFT & INGOT_HEADER_FIELD_MASK;
  const size_t part_bytes = is_sequence ? size : size * sizeof(IngotRef);
  const size_t parts = is_sequence ? ingot_length(object) : 1;
  const char* start = is_sequence ? ingot_elements(object) : (char*)object;
  for (size_t part = 1; part <= parts && refs > 0; ++part) {
    const IngotRef* end = (const IngotRef*)(start + part * part_bytes);
    for (const IngotRef* slot = end - refs; slot < end; ++slot) reach(walk, *slot);
  }
  return (is_sequence ? 16 : 8) + (parts * part_bytes + 7) / 8 * 8;
}

/* The bytes of the objects that the cell's contents reach, not through weak references or the
   frames of threads. */
size_t ingot_sml_size(IngotRef cell) {
  Walk walk = {0};
  size_t bytes = 0;
  visit(&walk, cell);
  while (walk.count > 0) bytes += visit(&walk, walk.objects[--walk.count]);
  tdestroy(walk.seen, keep);
  free(walk.objects);
  return bytes;
}
