/* Marks the live objects, at once or in steps.

   Between steps the program runs, and this holds: whatever a marked object points to is marked, is
   queued, or is in a remembered slot. New objects start unmarked. The roots and the young objects
   have no barrier, so the marking ends only when one pause gets through them and all that they
   lead to. */
#include "runtime/gc/barrier.h"
#include "runtime/gc/collector.h"

const char ingot_mixed_records_v2 = 0;

enum {
  /* An object is prefetched this many objects before it is looked at. */
  kLookahead = 16,
  /* A large sequence is scanned in parts of about this many words. */
  kPartWords = 4096,
  kWordsBetweenClocks = 8192,
};

static struct {
  SlotList queued; /* Objects that may be marked already. */
  SlotList parts;  /* Pairs of a large sequence and how many of its elements are left to scan. */
  SlotList weaks;
  size_t words;       /* Marked. */
  size_t young_words; /* Of those. */
} marker;

/* The addresses that the marker follows: the old generation, perhaps with the young region. */
typedef struct Tracer {
  uintptr_t start;
  size_t bytes;
  bool is_compacting;
  SlotList queued; /* Stands in for the marker's own, in registers. */
} Tracer;

static Tracer open_tracer(bool with_young) {
  const size_t young_bytes = with_young ? INGOT_YOUNG_REGION_BYTES : 0;
  return (Tracer){ingot_space.old_start - young_bytes, ingot_space.old_bytes + young_bytes,
                  ingot_compactor.is_on, marker.queued};
}

static void close_tracer(const Tracer* tracer) { marker.queued = tracer->queued; }

static __attribute__((noinline)) SlotList grown(SlotList list) {
  ingot_grow_slots(&list);
  return list;
}

SPECIALIZED bool is_followed(const Tracer* tracer, IngotRef word) {
  /* Rotating turns an odd word into a huge one. */
  return __builtin_rotateright64(word - tracer->start, 1) < tracer->bytes / 2;
}

SPECIALIZED void queue(Tracer* tracer, IngotRef object) {
  if (__builtin_expect(tracer->queued.count == tracer->queued.capacity, 0)) {
    tracer->queued = grown(tracer->queued);
  }
  tracer->queued.slots[tracer->queued.count++] = (IngotRef*)object;
}

SPECIALIZED void queue_field(void* state, IngotRef* slot) {
  Tracer* tracer = state;
  const IngotRef word = *slot;
  if (!is_followed(tracer, word)) return;
  if (tracer->is_compacting && will_move(word)) add_slot(&ingot_compactor.slots, slot);
  queue(tracer, word);
}

static void queue_root(void* state, IngotRef* slot) {
  if (is_followed(state, *slot) && !is_marked(*slot)) queue(state, *slot);
}

static void queue_changed_field(void* state, IngotRef* slot) {
  Tracer* tracer = state;
  if (!is_followed(tracer, *slot)) return;
  if (tracer->is_compacting && will_move(*slot)) add_slot(&ingot_compactor.slots, slot);
  queue_root(tracer, slot);
}

/* Gives the words scanned. */
static __attribute__((noinline)) size_t scan_next_part(Tracer* tracer) {
  IngotRef** pair = marker.parts.slots + marker.parts.count - 2;
  uint64_t* sequence = pair[0];
  const size_t end = (size_t)pair[1];
  const size_t element_words = header_size(sequence[-1]) / kWordBytes;
  const size_t first = end - smaller(end, kPartWords / element_words + 1);
  pair[1] = (IngotRef*)first;
  if (first == 0) marker.parts.count -= 2;
  visit_elements(sequence, first, end, queue_field, tracer);
  return (end - first) * element_words;
}

/* Anything but a record. Gives the words scanned. */
static __attribute__((noinline)) size_t scan_other(Tracer* tracer, uint64_t* object, size_t words) {
  const bool is_sequence = (object[-1] & INGOT_KIND_MASK) == INGOT_KIND_SEQUENCE;
  if (is_weak(object)) {
    push_slot(&marker.weaks, object);
  } else if (is_sequence && words > kPartWords && is_old((uintptr_t)object)) {
    push_slot(&marker.parts, object);
    push_slot(&marker.parts, (IngotRef*)object[0]);
    return 1;
  }
  visit_object(object, kAllFrames, queue_field, tracer);
  return words;
}

/* Gives the work done, in words. */
SPECIALIZED size_t mark(Tracer* tracer, uint64_t* marks, uint64_t* object) {
  const size_t index = word_index(object);
  if (test_bit(marks, index)) return 1;
  const uint64_t header = object[-1];
  const size_t words = 1 + object_words(header, object);
  set_bits(marks, index - 1, index - 1 + words);
  marker.words += words;
  if (index < kFirstOldWord) marker.young_words += words;
  if (__builtin_expect((header & INGOT_KIND_MASK) == INGOT_KIND_RECORD, 1)) {
    visit_record(object, header, queue_field, tracer);
    return words;
  }
  if ((header & INGOT_KIND_MASK) == INGOT_KIND_SEQUENCE && header_refs(header) == 0) {
    return 2 + words / kBitsInWord;
  }
  /* A copy, so that the tracer itself can stay in registers. */
  Tracer copy = *tracer;
  const size_t work = scan_other(&copy, object, words);
  *tracer = copy;
  return work;
}

/* Works until about `most` words are scanned or nothing is queued, and gives how many were. */
static __attribute__((noinline)) size_t mark_batch(Tracer* outer, size_t most) {
  Tracer tracer = *outer;
  uint64_t* const marks = ingot_space.marks;
  uint64_t* ahead[kLookahead];
  size_t taken = 0, done = 0, work = 0;
  while (work < most) {
    while (taken - done < kLookahead && tracer.queued.count > 0) {
      uint64_t* object = tracer.queued.slots[--tracer.queued.count];
      __builtin_prefetch(object - 1);
      __builtin_prefetch(&marks[word_index(object) / kBitsInWord], 1);
      ahead[taken++ % kLookahead] = object;
    }
    if (taken == done) break;
    work += mark(&tracer, marks, ahead[done++ % kLookahead]);
  }
  while (taken > done) queue(&tracer, (IngotRef)ahead[--taken % kLookahead]);
  *outer = tracer;
  return work;
}

/* Says whether it got through all that is queued, and takes what it spent from the budget. */
static bool drain(Tracer* tracer, Budget* budget) {
  const uint64_t start = nanoseconds(CLOCK_MONOTONIC);
  size_t since_clock = 0;
  while (tracer->queued.count > 0 || marker.parts.count > 0) {
    if (budget->words == 0) return false;
    const size_t work = tracer->queued.count > 0
                            ? mark_batch(tracer, smaller(budget->words, kWordsBetweenClocks))
                            : scan_next_part(tracer);
    budget->words -= smaller(budget->words, work);
    since_clock += work;
    if (since_clock < kWordsBetweenClocks) continue;
    since_clock = 0;
    if (nanoseconds(CLOCK_MONOTONIC) - start > budget->nanoseconds) budget->words = 0;
  }
  budget->nanoseconds -= smaller(budget->nanoseconds, nanoseconds(CLOCK_MONOTONIC) - start);
  return true;
}

void ingot_start_marking(Compaction compaction) {
  if (is_marking()) ingot_fill_bits(ingot_space.marks, kFirstOldWord, ingot_space.end_word, false);
  marker.queued.count = marker.parts.count = marker.weaks.count = 0;
  marker.words = 0;
  ingot_context.barrier_mask = 1;
  ingot_choose_blocks(compaction);
}

/* Suspended stacks are left for the end, when it is known which are live. */
static void queue_running_roots(Tracer* tracer) {
  visit_fixed_roots(queue_root, tracer);
  visit_home(ingot_homes.running, queue_root, tracer);
}

void ingot_queue_roots(void) {
  Tracer tracer = open_tracer(false);
  queue_running_roots(&tracer);
  for (size_t index = 0; index < ingot_homes.count; ++index) {
    Home* home = &ingot_homes.all[index];
    if (home->is_traced && home != ingot_homes.running) visit_home(home, queue_root, &tracer);
  }
  close_tracer(&tracer);
}

void ingot_queue_slot(IngotRef* slot) {
  if (!is_marked((uintptr_t)slot)) return;
  Tracer tracer = open_tracer(false);
  queue_changed_field(&tracer, slot);
  close_tracer(&tracer);
}

bool ingot_mark_some(Budget budget) {
  Tracer tracer = open_tracer(false);
  const bool is_done = drain(&tracer, &budget);
  close_tracer(&tracer);
  return is_done;
}

/* Queues the suspended stacks that have turned out to be live, and says whether there were any. */
static bool queue_live_homes(Tracer* tracer) {
  bool found = false;
  for (size_t index = 0; index < ingot_homes.count; ++index) {
    Home* home = &ingot_homes.all[index];
    if (home->is_traced || home->resident == 0 || !is_marked(home->resident)) continue;
    visit_home(home, queue_root, tracer);
    home->is_traced = found = true;
  }
  return found;
}

static bool mark_from_roots(Budget budget) {
  Tracer tracer = open_tracer(true);
  for (size_t index = 0; index < ingot_homes.count; ++index) {
    ingot_homes.all[index].is_traced = &ingot_homes.all[index] == ingot_homes.running;
  }
  queue_running_roots(&tracer);
  visit_slot_set(&ingot_remembered.old, ingot_space.marks, queue_changed_field, &tracer);
  bool is_done = drain(&tracer, &budget);
  while (is_done && queue_live_homes(&tracer)) is_done = drain(&tracer, &budget);
  close_tracer(&tracer);
  return is_done;
}

static void clear_young_marks(void) {
  const size_t survivors = word_index(ingot_space.survivors.start);
  ingot_fill_bits(ingot_space.marks, survivors,
                  survivors + ingot_space.survivors.bytes / kWordBytes, false);
  ingot_fill_bits(ingot_space.marks, word_index(ingot_space.nursery),
                  word_index(ingot_context.heap_pointer), false);
  marker.words -= marker.young_words;
  marker.young_words = 0;
}

static void drop_young(SlotList* list) {
  size_t kept = 0;
  for (size_t index = 0; index < list->count; ++index) {
    if (!is_young((uintptr_t)list->slots[index])) list->slots[kept++] = list->slots[index];
  }
  list->count = kept;
}

/* Young objects are about to move, so all that was learned of them is forgotten. */
static void forget_young(void) {
  clear_young_marks();
  drop_young(&marker.queued);
  drop_young(&marker.weaks);
  if (ingot_compactor.is_on) filter_slot_set(&ingot_compactor.slots, ingot_space.marks);
}

/* Gives how many have a live target. */
static size_t clear_dead_weaks(void) {
  const Tracer tracer = open_tracer(true);
  size_t live = 0;
  for (size_t index = 0; index < marker.weaks.count; ++index) {
    IngotRef* target = marker.weaks.slots[index];
    if (!is_followed(&tracer, *target)) continue;
    if (!is_marked(*target)) {
      *target = 0;
      continue;
    }
    ++live;
    if (tracer.is_compacting && will_move(*target)) add_slot(&ingot_compactor.slots, target);
  }
  return live;
}

/* Gives the bytes of the live ones. */
static size_t vacate_dead_homes(void) {
  size_t bytes = 0;
  for (Home* home = ingot_homes.all; home < ingot_homes.all + ingot_homes.count; ++home) {
    if (!home->is_traced) vacate(home);
    home->is_traced = false;
    bytes += (home->shadow_top - home->shadow_base) * kWordBytes;
  }
  return bytes;
}

bool ingot_finish_marking(Budget budget, MarkResult* result) {
  if (!mark_from_roots(budget)) {
    forget_young();
    return false;
  }
  ingot_context.barrier_mask = (uintptr_t)(intptr_t)INGOT_YOUNG_MASK;
  result->weaks = clear_dead_weaks();
  result->stack_bytes = vacate_dead_homes();
  result->copied_bytes = ingot_compact();
  if (ingot_follow_old_hashes != NULL) ingot_follow_old_hashes();
  if (ingot_settings.stress) ingot_verify_marks();
  /* A dead old object must not keep young ones alive: in a stream, each would keep the next. */
  filter_slot_set(&ingot_remembered.old, ingot_space.marks);
  result->young_bytes = marker.young_words * kWordBytes;
  clear_young_marks();
  result->old_bytes = marker.words * kWordBytes;
  ingot_free_unmarked(result->old_bytes);
  return true;
}
