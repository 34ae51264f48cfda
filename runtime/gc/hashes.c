/* Identity hashes. A header has no room for one, so two tables hold them by address, and follow
   the objects as they move. A minor collection looks only at the table of young objects. */
#include <stdlib.h>

#include "runtime/gc/collector.h"

enum { kLeastCapacity = 64 };

typedef struct Entry {
  IngotRef object; /* 0 in a free one. */
  uint64_t hash;
} Entry;

typedef struct Table {
  Entry* entries;
  size_t count;
  size_t capacity; /* A power of two, at least twice the count. */
} Table;

static Table young, old;
static uint64_t hashes_given;

static uint64_t scramble(uint64_t word) {
  const __uint128_t product = (__uint128_t)word * UINT64_C(0x9E3779B97F4A7C15);
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static Entry* find(const Table* table, IngotRef object) {
  for (size_t index = scramble(object);; ++index) {
    Entry* entry = &table->entries[index & (table->capacity - 1)];
    if (entry->object == object || entry->object == 0) return entry;
  }
}

static void grow(Table* table) {
  const Table before = *table;
  table->capacity = larger(2 * before.capacity, kLeastCapacity);
  table->entries = or_out_of_memory(calloc(table->capacity, sizeof(Entry)));
  for (size_t index = 0; index < before.capacity; ++index) {
    const Entry entry = before.entries[index];
    if (entry.object != 0) *find(table, entry.object) = entry;
  }
  free(before.entries);
}

/* Gives the object's hash, which is `hash` unless it has one. */
static uint64_t add(IngotRef object, uint64_t hash) {
  Table* table = is_young(object) ? &young : &old;
  if (2 * table->count >= table->capacity) grow(table);
  Entry* entry = find(table, object);
  if (entry->object == 0) {
    *entry = (Entry){object, hash};
    ++table->count;
  }
  return entry->hash;
}

uint64_t ingot_identity_hash_v2(IngotRef value) {
  if (value == 0 || value % 2 != 0) return scramble(value);
  return add(value, scramble(++hashes_given));
}

static void follow(Table* table, bool (*stays)(IngotRef object)) {
  const Table before = *table;
  *table = (Table){0};
  for (size_t index = 0; index < before.capacity; ++index) {
    const Entry entry = before.entries[index];
    if (entry.object == 0) continue;
    const uint64_t header = *header_of(entry.object);
    if (header % 2 == 0) {
      add(header, entry.hash);
    } else if (stays(entry.object)) {
      add(entry.object, entry.hash);
    }
  }
  free(before.entries);
}

static bool never(IngotRef object) { return (void)object, false; }
static bool is_static_or_marked(IngotRef object) { return !is_old(object) || is_marked(object); }

void ingot_follow_young_hashes(void) { follow(&young, never); }
void ingot_follow_old_hashes(void) { follow(&old, is_static_or_marked); }
