/* The heap's addresses, and the allocation of old objects. One reservation holds it all:

     | survivors | survivors | nursery ... | a minor collection's stack | old objects ...
     |<--------------------- the young region ------------------------>|

   Old objects are put in the holes that a bitmap shows between those that are still live. */
#ifndef INGOT_RUNTIME_GC_SPACE_H_
#define INGOT_RUNTIME_GC_SPACE_H_

#include <assert.h>

#include "runtime/gc/bitmap.h"

#pragma GCC visibility push(hidden)

enum {
  kSurvivorBytes = 16 << 20,
  kGreatestNurseryBytes = 64 << 20,
  /* What a nursery can hold past its limit. */
  kOvershootBytes = INGOT_HEAP_SLACK_WORDS * sizeof(IngotRef) + 2 * INGOT_LARGE_BYTES,
  kNurseryOffset = 2 * kSurvivorBytes,
  kCopyStackOffset = kNurseryOffset + kGreatestNurseryBytes + kOvershootBytes,
  /* The first old word's index in a bitmap. */
  kFirstOldWord = INGOT_YOUNG_REGION_BYTES / sizeof(IngotRef),
  /* Under stress, freed memory is filled with it. */
  kPoisonByte = 0xDE,
};

static_assert((size_t)2 * kCopyStackOffset <= INGOT_YOUNG_REGION_BYTES,
              "a minor collection's stack has room for every young word");

/* A hole that is being filled. */
typedef struct Run {
  uint64_t* free;
  uint64_t* limit;
} Run;

typedef struct Space {
  uintptr_t old_start;
  size_t old_bytes; /* Reserved. */
  char* nursery;
  Region survivors; /* The objects that have lived through one minor collection. */
  /* Every word of the objects that were live at the last major collection, and of the holes that
     have been taken since. */
  uint64_t* used;
  uint64_t* marks; /* Every word of the objects that the current one has found. */
  size_t end_word; /* No old object has ever been past it. */
  size_t occupied_bytes;
  size_t resident_bytes;
  size_t least_hole_words; /* Smaller ones are passed over. */
  Run smallest;            /* For the smallest objects, and others that happen to fit. */
} Space;
extern Space ingot_space;

static inline size_t word_index(const void* address) {
  return ((uintptr_t)address - ingot_context.young_start) / kWordBytes;
}
static inline uint64_t* word_at(size_t index) {
  return (uint64_t*)ingot_context.young_start + index;
}
/* Whether a reference, or the address of a slot, is in the old generation. */
static inline bool is_old(uintptr_t word) {
  return word % 2 == 0 && word - ingot_space.old_start < ingot_space.old_bytes;
}
static inline bool is_marked(uintptr_t address) {
  return test_bit(ingot_space.marks, word_index((void*)address));
}
static inline size_t nursery_used_bytes(void) {
  return ingot_context.heap_pointer - ingot_space.nursery;
}

void ingot_start_space(void);
/* A bitmap for all of the heap, clear. */
uint64_t* ingot_new_bitmap(void);
/* Room for a number for each word of such a bitmap. */
size_t* ingot_new_list_of_words(void);

/* Room for an old object, its header included. It never collects. */
uint64_t* ingot_allocate_old(size_t words);
/* The same for a large one, but it gives null if there is no room. */
uint64_t* ingot_allocate_large(size_t words, bool zeroed);

/* Gives back what is left of the holes that are being filled. */
void ingot_retire_runs(void);
/* Frees every old object that is not marked. */
void ingot_free_unmarked(size_t live_bytes);
/* Gives empty pages back to the system while more than `bytes` are resident, up to a few at a time.
 */
void ingot_trim_space(size_t bytes);

#pragma GCC visibility pop

#endif /* INGOT_RUNTIME_GC_SPACE_H_ */
