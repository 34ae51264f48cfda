/* The phases of the collector. heap.c decides when each runs, and docs/runtime.md explains them. */
#ifndef INGOT_RUNTIME_GC_COLLECTOR_H_
#define INGOT_RUNTIME_GC_COLLECTOR_H_

#include "runtime/gc/slot_set.h"

#pragma GCC visibility push(hidden)

/* minor.c */
typedef struct MinorResult {
  size_t copied_bytes;
  size_t promoted_bytes;
  size_t weaks_promoted; /* With a live target. */
} MinorResult;
/* Empties the nursery. Its live objects stay young up to `survivor_bytes`, and the rest become old,
   as do the last collection's survivors. */
MinorResult ingot_collect_young(size_t survivor_bytes);

/* Whether compaction may take as long as it needs, or should keep the pause short. */
typedef enum Compaction { kBriefCompaction, kFullCompaction } Compaction;

/* marker.c */
typedef struct Budget {
  size_t words; /* To scan. */
  uint64_t nanoseconds;
} Budget;
static const Budget kNoBudget = {SIZE_MAX, UINT64_MAX};

typedef struct MarkResult {
  size_t old_bytes;
  size_t young_bytes;
  size_t stack_bytes;
  size_t copied_bytes;
  size_t weaks; /* With a live target. */
} MarkResult;

static inline bool is_marking(void) { return ingot_context.barrier_mask == 1; }
/* Forgets any marking that is under way, and begins anew. */
void ingot_start_marking(Compaction compaction);
/* Queues the old objects that the roots point to. */
void ingot_queue_roots(void);
/* Tells the marker what a slot of an old object now holds. */
void ingot_queue_slot(IngotRef* slot);
/* Marks queued old objects, and says whether none is left. */
bool ingot_mark_some(Budget budget);
/* Marks from the roots, through young objects too. If that ends within the budget, it frees all
   else and fills in `result`. Either way a minor collection must follow at once. */
bool ingot_finish_marking(Budget budget, MarkResult* result);

/* compactor.c */
enum { kBlockWords = 4096 };
typedef struct Compactor {
  bool is_on;
  bool* is_chosen; /* For each block of the heap: its objects will move. */
  SlotSet slots;   /* Those of marked objects that point into a chosen block. */
} Compactor;
extern Compactor ingot_compactor;

static inline bool will_move(IngotRef object) {
  return ingot_compactor.is_chosen[word_index((void*)object) / kBlockWords];
}
/* Chooses the blocks to empty, if the heap is fragmented. */
void ingot_choose_blocks(Compaction compaction);
/* Moves the marked objects out of them, and gives their bytes. */
size_t ingot_compact(void);

/* hashes.c, which only a program that asks for identity hashes links. These come while objects
   that have just moved still hold their new addresses. */
__attribute__((weak)) void ingot_follow_young_hashes(void);
__attribute__((weak)) void ingot_follow_old_hashes(void);

/* verifier.c: these end the program if the collector has broken an invariant. */
void ingot_verify_heap(void);
void ingot_verify_marks(void);

#pragma GCC visibility pop

#endif /* INGOT_RUNTIME_GC_COLLECTOR_H_ */
