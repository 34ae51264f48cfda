/* A set of slots in the heap: a bitmap, and a list of its words that are not zero. Adding a slot
   costs the same however often it was added before, and the set never takes more than a 32nd of
   the heap's size. */
#ifndef INGOT_RUNTIME_GC_SLOT_SET_H_
#define INGOT_RUNTIME_GC_SLOT_SET_H_

#include <string.h>

#include "runtime/gc/scan.h"
#include "runtime/gc/space.h"

/* NOLINTBEGIN(modernize-use-nullptr): this is C, though tests in C++ include it. */

typedef struct SlotSet {
  uint64_t* bits;
  size_t* words; /* Indexes into `bits`. It has room for all of them twice. */
  size_t count;
} SlotSet;

static inline SlotSet new_slot_set(void) {
  return (SlotSet){.bits = ingot_new_bitmap(), .words = ingot_new_list_of_words()};
}

static inline void add_slot(SlotSet* set, const IngotRef* slot) {
  const size_t index = word_index(slot);
  const uint64_t word = set->bits[index / kBitsInWord];
  if (word == 0) set->words[set->count++] = index / kBitsInWord;
  set->bits[index / kBitsInWord] = word | UINT64_C(1) << index % kBitsInWord;
}

/* Visits the slots that are set in `mask` too, or all if it is null. */
SPECIALIZED void visit_slot_set(const SlotSet* set, const uint64_t* mask, Visitor* visit,
                                void* state) {
  for (size_t index = 0; index < set->count; ++index) {
    const size_t word = set->words[index];
    const uint64_t bits = set->bits[word] & (mask != NULL ? mask[word] : ~UINT64_C(0));
    visit_bitmap(word_at(word * kBitsInWord), bits, visit, state);
  }
}

/* The first slot in a word of the list. */
static inline IngotRef* first_slot(const SlotSet* set, size_t index) {
  const size_t word = set->words[index];
  return word_at(word * kBitsInWord + __builtin_ctzll(set->bits[word]));
}

/* Empties the set as it visits. What the visitor adds stays in the set, and may be visited too. */
SPECIALIZED void drain_slot_set(SlotSet* set, Visitor* visit, void* state) {
  enum { kStep = 4 };
  const size_t count = set->count;
  for (size_t index = 0; index < count; ++index) {
    /* Slots lie anywhere, so the bits, the slot and its object are each a miss in the cache. */
    if (index + 3 * kStep < count) {
      __builtin_prefetch(&set->bits[set->words[index + 3 * kStep]], 1);
      __builtin_prefetch(first_slot(set, index + 2 * kStep), 1);
      __builtin_prefetch(header_of(*first_slot(set, index + kStep)), 1);
    }
    const size_t word = set->words[index];
    const uint64_t bits = set->bits[word];
    set->bits[word] = 0;
    visit_bitmap(word_at(word * kBitsInWord), bits, visit, state);
  }
  set->count -= count;
  memmove(set->words, set->words + count, set->count * sizeof(size_t));
}

/* Keeps the slots that are set in `mask`, or none if it is null. */
static inline void filter_slot_set(SlotSet* set, const uint64_t* mask) {
  size_t kept = 0;
  for (size_t index = 0; index < set->count; ++index) {
    const size_t word = set->words[index];
    set->bits[word] &= mask != NULL ? mask[word] : 0;
    if (set->bits[word] != 0) set->words[kept++] = word;
  }
  set->count = kept;
}

/* NOLINTEND(modernize-use-nullptr) */

#endif /* INGOT_RUNTIME_GC_SLOT_SET_H_ */
