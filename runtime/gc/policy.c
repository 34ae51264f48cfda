#include "runtime/gc/policy.h"

enum {
  kLeastNursery = 4 << 20,
  kGreatestChosenNursery = 32 << 20,
  /* A heap this large tends to keep all of a nursery at times, so that gets half the size. */
  kLargeHeap = 48 << 20,
  /* With this much live data, even the greatest nursery would not outlast it. */
  kHeapBeyondNursery = kGreatestChosenNursery,
  /* The nursery doubles if the program ran for less than this many times the minor collections'
     time, and halves if for more than that many. */
  kGrowBelow = 10,
  kShrinkAbove = 50,
  kLongMinorNanoseconds = 24000000,
  /* How many minor collections promote at once, after aging has been found to be of no use. */
  kMinorsWithoutAging = 15,

  /* The old generation gets the room that lets the program run this many times as long as the
     major collections do, within bounds. */
  kWantedRunPerMajor = 20,
  kLeastHeadroom = 4 << 20,
  kAmpleHeadroom = 32 << 20,
  /* Each major collection forgets this part of an earlier peak of live data. */
  kPeakDecay = 32,
  /* In a small heap it is faster to pass over small holes, and wastes little. */
  kSmallHeap = 16 << 20,
  kSmallHeapLeastHoleWords = 32,
};

Policy ingot_policy;
static Cost recent_minors; /* Each earlier one counts half as much as the next. */
static size_t minors_without_aging;
static size_t live_old_bytes; /* After the last major collection. */
static size_t recent_peak_bytes;

static size_t clamp(size_t value, size_t least, size_t most) {
  return larger(least, smaller(value, most));
}

static size_t greatest_nursery(void) {
  const size_t affordable =
      smaller(ingot_settings.max_heap_bytes / 8, ingot_machine.memory_bytes / 16);
  const size_t most = kGreatestChosenNursery / (live_old_bytes < kLargeHeap ? 1 : 2);
  return clamp(affordable, kLeastNursery, most);
}

/* What is left for old objects beside the young ones, the bitmaps and the rest of the process. */
static size_t room_for_old(void) {
  const size_t young = 2 * greatest_nursery();
  const size_t room = smaller(ingot_machine.memory_bytes / 8 * 7, ingot_space.old_bytes / 16 * 15);
  return room - smaller(young, room / 2);
}

static void plan_aging(void) {
  ingot_policy.survivor_bytes = minors_without_aging > 0 ? 0 : ingot_policy.nursery_bytes / 4;
}

static void plan_major(size_t headroom) {
  const size_t room = room_for_old();
  /* The heap goes on growing while it is marked. */
  const size_t latest = larger(room - room / (kMarkingPace + 1), live_old_bytes / 32 * 33);
  const size_t at = smaller(live_old_bytes + headroom, latest);
  ingot_policy.major_at = smaller(at, ingot_settings.max_heap_bytes);
  ingot_policy.overdue_at = smaller(at + at / 4 + 2 * greatest_nursery(), room);
  ingot_space.least_hole_words = live_old_bytes < kSmallHeap ? kSmallHeapLeastHoleWords : 0;
}

void ingot_start_policy(void) {
  const size_t fixed = smaller(ingot_settings.nursery_bytes, kGreatestNurseryBytes);
  ingot_policy.nursery_bytes = fixed != 0 ? fixed : kLeastNursery;
  ingot_policy.kept_bytes = SIZE_MAX;
  plan_aging();
  plan_major(kLeastHeadroom);
}

/* A larger nursery gives objects longer to die, but falls out of the processor's cache. */
static void resize_nursery(Cost cost, bool most_survived) {
  recent_minors.collector = recent_minors.collector / 2 + cost.collector;
  recent_minors.program = recent_minors.program / 2 + cost.program;
  const bool is_costly = recent_minors.program < kGrowBelow * recent_minors.collector;
  const bool is_cheap = recent_minors.program > kShrinkAbove * recent_minors.collector;
  size_t bytes = ingot_policy.nursery_bytes;
  /* While a large heap is being built, nothing dies by waiting, and size only adds to the pause. */
  const bool is_in_vain = most_survived && live_old_bytes >= kHeapBeyondNursery;
  if (is_cheap || is_in_vain || cost.collector > kLongMinorNanoseconds) {
    bytes /= 2;
  } else if (is_costly && cost.collector < kLongMinorNanoseconds / 2) {
    bytes *= 2;
  }
  ingot_policy.nursery_bytes = clamp(bytes, kLeastNursery, greatest_nursery());
}

void ingot_plan_after_minor(MinorResult result, size_t nursery_before, size_t survivors_before,
                            Cost cost) {
  const bool was_full = nursery_before >= ingot_policy.nursery_bytes;
  if (was_full && ingot_settings.nursery_bytes == 0) {
    resize_nursery(cost, result.copied_bytes > nursery_before / 4 * 3);
  }
  /* Aging costs a second copy, which pays only if a good part of the survivors die. */
  const bool many_aged = survivors_before > ingot_policy.nursery_bytes / 64;
  if (minors_without_aging > 0) {
    --minors_without_aging;
  } else if (many_aged && result.promoted_bytes > survivors_before / 4 * 3) {
    minors_without_aging = kMinorsWithoutAging;
  }
  plan_aging();
}

void ingot_plan_after_major(MarkResult result, size_t occupied_before, Cost cost) {
  const double grown = (double)(occupied_before - smaller(live_old_bytes, occupied_before));
  const double wanted = grown * kWantedRunPerMajor * (double)cost.collector / (cost.program + 1.0);
  /* The upper bound keeps the whole process within two and a half times the most data that
     was live lately. */
  const size_t live = result.old_bytes + result.stack_bytes;
  recent_peak_bytes = larger(live, recent_peak_bytes - recent_peak_bytes / kPeakDecay);
  const size_t most = larger(2 * recent_peak_bytes - live, 2 * kAmpleHeadroom) - kAmpleHeadroom;
  const size_t headroom =
      clamp(wanted < (double)most ? (size_t)wanted : most, larger(kLeastHeadroom, live / 4), most);
  live_old_bytes = result.old_bytes;
  plan_major(headroom);
  /* Pages that the last round needed are likely to be needed in the next. */
  const size_t needed = larger(ingot_policy.major_at, occupied_before);
  ingot_policy.kept_bytes = smaller(needed + needed / 8 + kLeastHeadroom, room_for_old());
  /* Dead old objects may have kept young ones alive. Aging keeps that from starting again. */
  minors_without_aging = 0;
  plan_aging();
}

bool ingot_memory_is_short(void) {
  return ingot_space.resident_bytes > room_for_old() &&
         ingot_space.occupied_bytes > live_old_bytes + larger(live_old_bytes / 32, kLeastHeadroom);
}
