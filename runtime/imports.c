/* Completes the globals that are made of imported ones. */
#include <string.h>

#include "runtime/internal.h"

static IngotFixupTable* tables;

/* Gives whether the place has changed. */
static bool apply(const IngotFixup* fixup) {
  uint64_t words[2] = {0};
  memcpy(words, fixup->source, fixup->bytes);
  words[0] <<= fixup->shift;
  const unsigned char* bytes = (const unsigned char*)words;
  unsigned char* place = fixup->base + fixup->offset;
  bool changes = false;
  for (size_t index = 0; index < sizeof(words); ++index) {
    if (bytes[index] == 0 || (place[index] & bytes[index]) == bytes[index]) continue;
    place[index] |= bytes[index];
    changes = true;
  }
  return changes;
}

/* A source may be the place of another module's fixup. Bits are only ever set, so any order comes
   to the same end. */
void ingot_apply_fixups(void) {
  for (bool changes = true; changes;) {
    changes = false;
    for (const IngotFixupTable* table = tables; table != NULL; table = table->next) {
      const IngotFixup* fixups = (const IngotFixup*)(table + 1);
      for (size_t index = 0; index < table->count; ++index) changes |= apply(&fixups[index]);
    }
  }
}

void ingot_register_fixups_v2(IngotFixupTable* table) {
  table->next = tables;
  tables = table;
}
