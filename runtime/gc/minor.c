/* The minor collection. It copies the live young objects strictly depth first, so that an object is
   followed by what it points to. Copying several at a time would hide more of its own misses in the
   cache, but a large program then loses more than that on its way through the mingled copies. */
#include <string.h>

#include "runtime/gc/barrier.h"
#include "runtime/gc/collector.h"

enum {
  kSmallObjectWords = 6, /* With the header. */
  kLineWords = 8,        /* Of the processor's cache. */
  kAheadWords = 4 * kLineWords,
};

typedef struct Copier {
  uintptr_t young_start;
  uintptr_t promote_below; /* Young objects at lower addresses become old. */
  uint64_t* to_start;      /* The new survivors. */
  Run to;
  Run old;
  /* Fields of copies that point to young objects still. The young region has room for all. */
  IngotRef** stack;
  size_t promoted_words;
} Copier;

static SlotList weaks;

static inline bool is_young_for(const Copier* copier, uintptr_t word) {
  return ((word ^ copier->young_start) & (uintptr_t)(intptr_t)INGOT_YOUNG_MASK) == 0;
}

/* Most objects are small. Copying a fixed size spares a branch that is hard to predict. */
SPECIALIZED bool copy_if_small(Run* run, const uint64_t* from, size_t words, uint64_t** to) {
  if (words > kSmallObjectWords || run->limit - run->free < kSmallObjectWords) return false;
  *to = memcpy(run->free, from, kSmallObjectWords * kWordBytes);
  run->free += words;
  return true;
}

static inline void copy_words(uint64_t* to, const uint64_t* from, size_t words) {
  if (words <= 4) {
    memcpy(to, from, 2 * kWordBytes);
    memcpy(to + words - 2, from + words - 2, 2 * kWordBytes);
  } else {
    memcpy(to, from, words * kWordBytes);
  }
}

/* `from` is the header, and so is the result. */
SPECIALIZED uint64_t* copy_object(Copier* copier, const uint64_t* from, size_t words) {
  uint64_t* to = NULL;
  if ((uintptr_t)from >= copier->promote_below) {
    if (copy_if_small(&copier->to, from, words, &to)) return to;
    if ((size_t)(copier->to.limit - copier->to.free) >= words) {
      to = copier->to.free;
      copier->to.free += words;
      copy_words(to, from, words);
      return to;
    }
    copier->promote_below = UINTPTR_MAX;
  }
  copier->promoted_words += words;
  if (copy_if_small(&copier->old, from, words, &to)) return to;
  ingot_space.smallest = copier->old;
  to = ingot_allocate_old(words);
  copier->old = ingot_space.smallest;
  copy_words(to, from, words);
  return to;
}

SPECIALIZED void push_field(void* state, IngotRef* slot) {
  Copier* copier = state;
  const bool is_young = is_young_for(copier, *slot);
  __builtin_prefetch(is_young ? header_of(*slot) : slot, 1);
  *copier->stack = slot;
  copier->stack += is_young;
}

/* Anything but a record. Gives the new top of the stack. */
static __attribute__((noinline)) IngotRef** push_other_fields(Copier copier, uint64_t* copy) {
  if (is_weak(copy)) push_slot(&weaks, copy);
  visit_object(copy, kNewFrames, push_field, &copier);
  return copier.stack;
}

/* What an object points to was mostly made just before it, or was copied just after it. */
static inline void prefetch_neighbours(const uint64_t* from, const uint64_t* copy) {
  __builtin_prefetch(from - kLineWords, 1);
  __builtin_prefetch(from - kAheadWords, 1);
  __builtin_prefetch(from + kAheadWords, 1);
  __builtin_prefetch(copy + kAheadWords, 1);
}

/* Gives the new address of a young object, and pushes the fields of a new copy. */
SPECIALIZED IngotRef forward(Copier* copier, IngotRef object) {
  uint64_t* from = header_of(object);
  const uint64_t header = *from;
  if (header % 2 == 0) return header;
  uint64_t* copy = copy_object(copier, from, 1 + object_words(header, from + 1)) + 1;
  *from = (uint64_t)copy;
  prefetch_neighbours(from, copy);
  if (__builtin_expect((header & INGOT_KIND_MASK) == INGOT_KIND_RECORD, 1)) {
    visit_record(copy, header, push_field, copier);
  } else if ((uint32_t)header == ingot_header(INGOT_KIND_SEQUENCE, kWordBytes, 1, 0)) {
    /* Some languages make all their records as sequences of references. */
    for (IngotRef *slot = copy + 1, *end = slot + copy[0]; slot < end; ++slot)
      push_field(copier, slot);
  } else if ((header & INGOT_KIND_MASK) != INGOT_KIND_SEQUENCE || header_refs(header) > 0) {
    copier->stack = push_other_fields(*copier, copy);
  }
  return (IngotRef)copy;
}

static inline IngotRef** bottom_of_stack(const Copier* copier) {
  return (IngotRef**)(copier->young_start + kCopyStackOffset);
}

/* Takes the copier by value, so that it stays in registers. */
static __attribute__((noinline)) Copier forward_fields(Copier copier) {
  while (copier.stack != bottom_of_stack(&copier)) {
    IngotRef* slot = *--copier.stack;
    const IngotRef moved = forward(&copier, *slot);
    *slot = moved;
    const int points_from_old_to_young =
        (int)is_young_for(&copier, moved) & (int)!is_young_for(&copier, (uintptr_t)slot);
    if (__builtin_expect(points_from_old_to_young, 0)) add_slot(&ingot_remembered.old, slot);
  }
  return copier;
}

/* The same as forward(), with all that the object leads to. */
SPECIALIZED IngotRef forward_deeply(Copier* copier, IngotRef object) {
  const IngotRef moved = forward(copier, object);
  if (copier->stack != bottom_of_stack(copier)) *copier = forward_fields(*copier);
  return moved;
}

/* Whether a word points to a young object that is not a copy. */
static inline bool is_from_before(const Copier* copier, IngotRef word) {
  return is_young_for(copier, word) && word - (uintptr_t)copier->to_start >= kSurvivorBytes;
}

/* A slot that may be visited twice. */
SPECIALIZED void forward_root(void* state, IngotRef* slot) {
  if (is_from_before(state, *slot)) *slot = forward_deeply(state, *slot);
}

SPECIALIZED void forward_remembered(void* state, IngotRef* slot) {
  forward_root(state, slot);
  if (is_young(*slot)) {
    add_slot(&ingot_remembered.old, slot);
  } else if (is_marking()) {
    ingot_queue_slot(slot);
  }
}

static void forward_outside(Copier* copier, SlotList* list) {
  size_t kept = 0;
  for (size_t index = 0; index < list->count; ++index) {
    IngotRef* slot = list->slots[index];
    forward_root(copier, slot);
    if (is_young(*slot)) list->slots[kept++] = slot;
  }
  list->count = kept;
}

typedef struct FrameScan {
  Copier copier;
  bool holds_young;
} FrameScan;

SPECIALIZED void forward_in_frame(void* state, IngotRef* slot) {
  FrameScan* scan = state;
  if (!is_young_for(&scan->copier, *slot)) return;
  *slot = forward_deeply(&scan->copier, *slot);
  scan->holds_young |= is_young_for(&scan->copier, *slot);
}

/* A frame that holds nothing young stays so until its function makes another call, which writes the
   frame's word anew. No object stays young through two collections, so no frame is scanned by more.
 */
static void forward_frames(Copier* copier, const Home* home) {
  FrameScan scan = {*copier};
  IngotRef* below_young = home->shadow_top;
  for (IngotRef* top = home->shadow_top; is_new_frame(home->shadow_base, top);) {
    scan.holds_young = false;
    top[-1] |= INGOT_FRAME_SCANNED;
    top = visit_frame(top, forward_in_frame, &scan);
    if (scan.holds_young) below_young = top;
  }
  *copier = scan.copier;
  for (IngotRef* top = home->shadow_top; top > below_young;) {
    top[-1] &= ~(uint64_t)INGOT_FRAME_SCANNED;
    top = start_of_frame(top);
  }
}

/* A weak reference is younger than its target, so only those just copied can need this. */
static size_t update_weaks(const Copier* copier) {
  size_t promoted = 0;
  for (size_t index = 0; index < weaks.count; ++index) {
    IngotRef* target = weaks.slots[index];
    if (is_from_before(copier, *target)) {
      const uint64_t header = *header_of(*target);
      *target = header % 2 == 0 ? header : 0;
    }
    if (is_young((uintptr_t)target)) continue;
    promoted += *target != 0;
    /* The survivors' room ran out between the two. The target lives until it is old too. */
    if (is_young(*target)) add_slot(&ingot_remembered.old, target);
  }
  weaks.count = 0;
  return promoted;
}

MinorResult ingot_collect_young(size_t survivor_bytes) {
  const Region before = ingot_space.survivors;
  uint64_t* const to = (uint64_t*)((uintptr_t)before.start ^ kSurvivorBytes);
  Copier copier = {.young_start = ingot_context.young_start,
                   .promote_below = (uintptr_t)ingot_space.nursery,
                   .to_start = to,
                   .to = {to, to + smaller(survivor_bytes, kSurvivorBytes) / kWordBytes},
                   .old = ingot_space.smallest,
                   .stack = (IngotRef**)(ingot_context.young_start + kCopyStackOffset)};
  drain_slot_set(&ingot_remembered.old, forward_remembered, &copier);
  forward_outside(&copier, &ingot_remembered.outside);
  visit_list(&ingot_roots.global, forward_root, &copier);
  for (Home* home = ingot_homes.all; home < ingot_homes.all + ingot_homes.count; ++home) {
    forward_root(&copier, &home->resident);
    visit_list(&home->pushed, forward_root, &copier);
    forward_frames(&copier, home);
  }
  ingot_space.smallest = copier.old;
  const size_t weaks_promoted = update_weaks(&copier);
  if (ingot_follow_young_hashes != NULL) ingot_follow_young_hashes();

  /* So that a reference that the collector was not told of fails at once. */
  if (ingot_settings.stress) {
    memset(before.start, kPoisonByte, before.bytes);
    memset(ingot_space.nursery, kPoisonByte, nursery_used_bytes());
  }
  ingot_space.survivors = (Region){(char*)to, (copier.to.free - to) * kWordBytes};
  ingot_context.heap_pointer = ingot_space.nursery;
  const size_t promoted_bytes = copier.promoted_words * kWordBytes;
  return (MinorResult){promoted_bytes + ingot_space.survivors.bytes, promoted_bytes,
                       weaks_promoted};
}
