/* Finds the references in objects, frames and roots. Each function is inlined with its visitor. */
#ifndef INGOT_RUNTIME_GC_SCAN_H_
#define INGOT_RUNTIME_GC_SCAN_H_

#include "runtime/internal.h"

/* NOLINTBEGIN(modernize-use-nullptr): this is C, though tests in C++ include it. */

#pragma GCC visibility push(hidden)

#define SPECIALIZED static inline __attribute__((always_inline))

typedef void Visitor(void* state, IngotRef* slot);

/* Whether a scan of frames ends at the first that holds nothing young, as do all below it. */
typedef enum Depth { kNewFrames, kAllFrames } Depth;

/* handles.c */
typedef struct Roots {
  SlotList global; /* Added by C, for good. */
  IngotStaticRoots* statics;
} Roots;
extern Roots ingot_roots;

SPECIALIZED void visit_bitmap(IngotRef* slots, uint64_t bitmap, Visitor* visit, void* state) {
  for (; bitmap != 0; bitmap &= bitmap - 1) visit(state, slots + __builtin_ctzll(bitmap));
}

/* Visits the live slots of the frame that ends at `top`, and gives its start. */
SPECIALIZED IngotRef* visit_frame(IngotRef* top, Visitor* visit, void* state) {
  const uint64_t frame = *--top;
  if ((frame & INGOT_FRAME_LONG) == 0) {
    top -= (uint8_t)frame >> INGOT_FRAME_SIZE_SHIFT;
    visit_bitmap(top, frame >> INGOT_FRAME_BITMAP_SHIFT, visit, state);
    return top;
  }
  const size_t slots = frame >> INGOT_FRAME_SIZE_SHIFT;
  const size_t bitmap_words = (slots + 63) / 64;
  top -= bitmap_words + slots;
  for (size_t index = 0; index < bitmap_words; ++index) {
    visit_bitmap(top + 64 * index, top[slots + index], visit, state);
  }
  return top;
}

static inline void ignore_slot(void* state, IngotRef* slot) { (void)state, (void)slot; }
static inline IngotRef* start_of_frame(IngotRef* top) {
  return visit_frame(top, ignore_slot, NULL);
}

static inline bool is_new_frame(const IngotRef* base, const IngotRef* top) {
  return top > base && (top[-1] & INGOT_FRAME_SCANNED) == 0;
}

SPECIALIZED void visit_frames(const IngotRef* base, IngotRef* top, Depth depth, Visitor* visit,
                              void* state) {
  while (depth == kAllFrames ? top > base : is_new_frame(base, top)) {
    top = visit_frame(top, visit, state);
  }
}

SPECIALIZED void visit_list(const SlotList* list, Visitor* visit, void* state) {
  for (size_t index = 0; index < list->count; ++index) visit(state, list->slots[index]);
}

/* The elements from `first` up to `end`. */
SPECIALIZED void visit_elements(uint64_t* sequence, size_t first, size_t end, Visitor* visit,
                                void* state) {
  const size_t refs = header_refs(sequence[-1]);
  if (refs == 0) return;
  const size_t words = header_size(sequence[-1]) / kWordBytes;
  IngotRef* const last = sequence + 1 + end * words;
  for (IngotRef* slot = sequence + 1 + first * words; slot < last;) {
    slot += words - refs;
    for (IngotRef* element_end = slot + refs; slot < element_end; ++slot) visit(state, slot);
  }
}

SPECIALIZED void visit_mixed_record(uint64_t* record, uint64_t header, Visitor* visit,
                                    void* state) {
  const size_t words = header_size(header);
  const uint64_t in_header = header_refs(header) & ((1 << INGOT_HEADER_BITMAP_WORDS) - 1);
  const size_t bitmap_words = (words + 63) / 64;
  for (size_t index = 0; index < bitmap_words; ++index) {
    const bool is_small = words <= INGOT_HEADER_BITMAP_WORDS;
    const uint64_t bitmap = is_small ? in_header : record[words - bitmap_words + index];
    visit_bitmap(record + 64 * index, bitmap, visit, state);
  }
}

SPECIALIZED void visit_record(uint64_t* record, uint64_t header, Visitor* visit, void* state) {
  if (__builtin_expect(header >> INGOT_HEADER_MIXED_SHIFT & 1, 0)) {
    visit_mixed_record(record, header, visit, state);
    return;
  }
  IngotRef* const end = record + header_size(header);
  for (IngotRef* slot = end - header_refs(header); slot < end; ++slot) visit(state, slot);
}

/* The target of a weak reference is not visited. */
SPECIALIZED void visit_object(uint64_t* object, Depth depth, Visitor* visit, void* state) {
  const uint64_t header = object[-1];
  const uint64_t kind = header & INGOT_KIND_MASK;
  if (kind == INGOT_KIND_RECORD) {
    visit_record(object, header, visit, state);
  } else if (kind == INGOT_KIND_SEQUENCE) {
    visit_elements(object, 0, object[0], visit, state);
  } else if (kind == INGOT_KIND_FRAMES) {
    CapturedStack* stack = (CapturedStack*)ingot_elements((IngotRef)object);
    IngotRef* roots = stack->words + stack->shadow_words;
    visit_frames(stack->words, roots, depth, visit, state);
    for (size_t index = 0; index < stack->root_count; ++index) visit(state, roots + index);
  }
}

static inline bool is_weak(const uint64_t* object) {
  return (object[-1] & INGOT_KIND_MASK) == INGOT_KIND_WEAK;
}

SPECIALIZED void visit_home(Home* home, Visitor* visit, void* state) {
  visit(state, &home->resident);
  visit_frames(home->shadow_base, home->shadow_top, kAllFrames, visit, state);
  visit_list(&home->pushed, visit, state);
}

/* The roots that are in no stack. */
SPECIALIZED void visit_fixed_roots(Visitor* visit, void* state) {
  visit_list(&ingot_roots.global, visit, state);
  for (IngotStaticRoots* roots = ingot_roots.statics; roots != NULL; roots = roots->next) {
    for (size_t index = 0; index < roots->count; ++index) {
      visit_object((uint64_t*)roots->objects[index], kAllFrames, visit, state);
    }
  }
}

/* It takes every suspended stack for live. */
SPECIALIZED void visit_all_roots(Visitor* visit, void* state) {
  visit_fixed_roots(visit, state);
  for (size_t index = 0; index < ingot_homes.count; ++index) {
    visit_home(&ingot_homes.all[index], visit, state);
  }
}

#pragma GCC visibility pop

/* NOLINTEND(modernize-use-nullptr) */

#endif /* INGOT_RUNTIME_GC_SCAN_H_ */
