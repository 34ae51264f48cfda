/* Decides which phase of the collector runs when. */
#include "runtime/gc/heap.h"

#include "runtime/gc/barrier.h"
#include "runtime/gc/finalization.h"
#include "runtime/gc/policy.h"
#include "runtime/profile_hooks.h"

enum {
  /* What is allocated between two steps of marking. */
  kStepBytes = 256 << 10,
  kStepNanoseconds = 8000000,
  kNanosecondsBetweenStackTrims = 1000000000,
  /* Under stress, work on all of the heap comes after every few collections, and after one more for
     each so many live bytes. */
  kStressBytesPerCollection = 512,
  kStressedMajorPeriod = 17,
  kStressedVerifyingPeriod = 4,
};

/* What a collection does beside the minor collection that is part of each. */
typedef enum Request {
  kWhatIsDue,
  kBeginMajor,
  kPromoteAll,
  kWholeMajor, /* From start to end in one pause, so that it finds exactly what is live. */
} Request;

IngotContext ingot_context;
Heap ingot_heap;

static struct {
  char* next_stop; /* The heap pointer at which the collector has work again. */
  void (*volatile poll_handler)(void);
  size_t tries;    /* To end the current marking. */
  bool may_finish; /* The marker has nothing queued. */
  /* Times, in nanoseconds. */
  uint64_t last_lap, last_stack_trim, pause_start, longest_pause;
  Cost minor, major; /* Since the last of each kind ended. */
} state;

/* CPU time, so that a busy machine changes no size. Reading it is too slow for every heap check. */
static uint64_t now(void) {
  return nanoseconds(ingot_settings.stress ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
}

static void set_limit(void) {
  ingot_context.heap_limit = state.next_stop;
  /* In this order, so that a signal between the two lines is not lost. */
  if (ingot_settings.stress == 1 || state.poll_handler != NULL) ingot_context.heap_limit = NULL;
}

static void plan_next_stop(void) {
  size_t step = smaller(is_marking() ? kStepBytes : SIZE_MAX, ingot_bytes_until_clock());
  if (ingot_settings.stress > 1) step = smaller(step, ingot_settings.stress);
  const size_t left =
      ingot_policy.nursery_bytes - smaller(nursery_used_bytes(), ingot_policy.nursery_bytes);
  state.next_stop = ingot_context.heap_pointer + smaller(step, left);
  set_limit();
}

void ingot_start_heap(void) {
  ingot_start_space();
  ingot_start_policy();
  ingot_remembered.old = new_slot_set();
  ingot_context.barrier_mask = (uintptr_t)(intptr_t)INGOT_YOUNG_MASK;
  ingot_context.heap_pointer = ingot_space.nursery;
  state.last_lap = state.last_stack_trim = now();
  plan_next_stop();
}

/* The time since the last call. The clock goes back if another thread has taken over the heap. */
static uint64_t lap(void) {
  const uint64_t before = state.last_lap;
  state.last_lap = now();
  return state.last_lap - smaller(before, state.last_lap);
}

static void begin_pause(void) {
  const uint64_t elapsed = lap();
  state.minor.program += elapsed;
  state.major.program += elapsed;
  state.pause_start = state.last_lap;
  ingot_homes.running->shadow_top = ingot_context.shadow_pointer;
  ingot_profile_hooks.is_collecting = true;
}

/* Charges the time since the pause began, or since the last charge. */
static void charge(Cost* cost) {
  const uint64_t elapsed = lap();
  cost->collector += elapsed;
  ingot_heap.statistics.collector_nanoseconds += elapsed;
}

static void end_pause(void) {
  const uint64_t pause = state.last_lap - smaller(state.pause_start, state.last_lap);
  state.longest_pause = larger(state.longest_pause, pause);
  ingot_profile_hooks.is_collecting = false;
  plan_next_stop();
}

static uint64_t collection_count(void) {
  return ingot_heap.statistics.minor_collections + ingot_heap.statistics.major_collections;
}

static bool is_turn_of_stress(size_t least_period) {
  const size_t period = least_period + ingot_heap.statistics.bytes_live / kStressBytesPerCollection;
  return collection_count() % period == 3;
}

static bool major_is_due(void) {
  if (ingot_settings.stress && is_turn_of_stress(kStressedMajorPeriod)) return true;
  return ingot_space.occupied_bytes >= ingot_policy.major_at || ingot_memory_is_short() ||
         ingot_finalizers_want_major();
}

static bool is_overdue(void) { return ingot_space.occupied_bytes >= ingot_policy.overdue_at; }

static Budget budget_to_finish(void) {
  if (!ingot_can_mark_in_steps() || is_overdue()) return kNoBudget;
  /* Under stress every other marking takes several tries. */
  const bool is_drawn_out = ingot_settings.stress && ingot_heap.statistics.major_collections % 2;
  return (Budget){is_drawn_out ? state.tries * state.tries * 16 : SIZE_MAX, kStepNanoseconds};
}

static void begin_major(Compaction compaction) {
  state.tries = 0;
  ingot_start_marking(compaction);
}

static void account_for_major(MarkResult result, size_t occupied_before) {
  IngotStatistics* statistics = &ingot_heap.statistics;
  statistics->bytes_copied += result.copied_bytes;
  statistics->bytes_live = result.old_bytes + result.young_bytes;
  statistics->max_bytes_live = larger(statistics->max_bytes_live, statistics->bytes_live);
  if (state.last_lap - state.last_stack_trim > kNanosecondsBetweenStackTrims) {
    state.last_stack_trim = state.last_lap;
    ingot_trim_stacks();
  }
  charge(&state.major);
  ingot_plan_after_major(result, occupied_before, state.major);
  ingot_count_weaks_after_major(result.weaks, state.major.collector);
  state.major = (Cost){0};
}

static bool try_to_finish_major(Budget budget) {
  const size_t occupied_before = ingot_space.occupied_bytes;
  MarkResult result;
  ++state.tries;
  state.may_finish = false;
  if (!ingot_finish_marking(budget, &result)) {
    charge(&state.major);
    return false;
  }
  account_for_major(result, occupied_before);
  if (ingot_heap.statistics.bytes_live <= ingot_settings.max_heap_bytes) return true;
  if (state.tries == 1) {
    ingot_fail("out of memory: %zu bytes are live, and the heap's limit is %zu",
               (size_t)ingot_heap.statistics.bytes_live, ingot_settings.max_heap_bytes);
  }
  /* Marking in steps also counts what died meanwhile. */
  begin_major(kFullCompaction);
  return try_to_finish_major(kNoBudget);
}

static size_t survivor_bytes(Request request) {
  if (request == kPromoteAll || request == kWholeMajor) return 0;
  if (!ingot_settings.stress) return ingot_policy.survivor_bytes;
  /* In turn none, some and all of the survivors stay young. */
  static const size_t kStressedBytes[] = {0, 64, kSurvivorBytes, kSurvivorBytes, kSurvivorBytes};
  return kStressedBytes[collection_count() % (sizeof(kStressedBytes) / sizeof(size_t))];
}

static void collect_young(Request request) {
  const size_t nursery_before = nursery_used_bytes();
  const size_t survivors_before = ingot_space.survivors.bytes;
  const MinorResult result = ingot_collect_young(survivor_bytes(request));
  ingot_heap.statistics.bytes_allocated += nursery_before;
  ingot_heap.statistics.bytes_copied += result.copied_bytes;
  charge(&state.minor);
  ingot_plan_after_minor(result, nursery_before, survivors_before, state.minor);
  ingot_count_weaks_after_minor(result.weaks_promoted);
  state.minor = (Cost){0};
}

static void collect(Request request) {
  begin_pause();
  const bool is_whole = request == kWholeMajor;
  const bool begins = is_whole || (!is_marking() && (request == kBeginMajor || major_is_due()));
  if (begins) begin_major(is_whole || ingot_memory_is_short() ? kFullCompaction : kBriefCompaction);
  const bool tries = begins || (is_marking() && (state.may_finish || is_overdue()));
  const bool was_major = tries && try_to_finish_major(is_whole ? kNoBudget : budget_to_finish());
  collect_young(request);
  if (tries && !was_major) ingot_queue_roots();
  ingot_trim_space(ingot_policy.kept_bytes);
  if (ingot_settings.stress && is_turn_of_stress(kStressedVerifyingPeriod)) ingot_verify_heap();
  ++*(was_major ? &ingot_heap.statistics.major_collections
                : &ingot_heap.statistics.minor_collections);
  charge(&state.major);
  end_pause();
  if (ingot_heap.run_finalizers != NULL) ingot_heap.run_finalizers(was_major);
  if (ingot_heap.observer != NULL) ingot_heap.observer();
}

/* Marks in return for so many allocated bytes. */
static void mark_a_step(size_t bytes) {
  begin_pause();
  const size_t words = ingot_settings.stress ? 8 + ingot_heap.statistics.bytes_live / 128
                                             : bytes / kWordBytes * kMarkingPace;
  state.may_finish = ingot_mark_some((Budget){words, kStepNanoseconds});
  charge(&state.major);
  end_pause();
}

void ingot_collect(void) { collect(kWholeMajor); }
void ingot_promote_all(void) { collect(kPromoteAll); }

void ingot_recover_heap(void) {
  /* Nothing walks the nursery, so any bound on what was allocated will do. */
  ingot_context.heap_pointer = state.next_stop + kOvershootBytes;
  collect(kWhatIsDue);
}

void ingot_make_room(void) {
  const bool must_collect = ingot_settings.stress || ingot_remembered.old.count >= kManyRemembered;
  if (ingot_context.heap_pointer < state.next_stop && !must_collect) return;
  if (is_marking()) mark_a_step(kStepBytes);
  /* The end of a marking is tried at once, while there are few young objects to go through. */
  if (must_collect || state.may_finish || nursery_used_bytes() >= ingot_policy.nursery_bytes) {
    collect(kWhatIsDue);
  } else if (!is_marking() && ingot_finalizers_want_major()) {
    collect(kBeginMajor);
  } else {
    plan_next_stop();
  }
}

void ingot_make_room_for_weak(void) {
  ingot_make_room();
  if (ingot_count_new_weak()) collect(kWhatIsDue);
  /* From the first one on, the clock may have to be watched. */
  if (!is_marking()) plan_next_stop();
}

static bool passes_limit(size_t more_bytes) {
  return ingot_space.occupied_bytes + more_bytes > ingot_settings.max_heap_bytes;
}

uint64_t* ingot_make_room_for_large(size_t bytes, bool zeroed) {
  if (is_marking()) {
    mark_a_step(bytes);
    if (state.may_finish || is_overdue()) collect(kWhatIsDue);
  } else if (ingot_space.occupied_bytes + bytes > ingot_policy.major_at) {
    collect(kBeginMajor);
  }
  uint64_t* room = passes_limit(bytes) ? NULL : ingot_allocate_large(bytes / kWordBytes, zeroed);
  if (room == NULL) {
    collect(kWholeMajor);
    ingot_retire_runs();
    if (!passes_limit(bytes)) room = ingot_allocate_large(bytes / kWordBytes, zeroed);
  }
  if (room == NULL) {
    ingot_fail("out of memory: %zu more bytes would pass the heap's limit of %zu", bytes,
               ingot_settings.max_heap_bytes);
  }
  /* So that holes of the wrong size never add to the peak. */
  ingot_trim_space(ingot_policy.kept_bytes);
  ingot_heap.statistics.bytes_allocated += bytes;
  return room;
}

void ingot_heap_collect(void) {
  void (*handler)(void) = __atomic_exchange_n(&state.poll_handler, NULL, __ATOMIC_SEQ_CST);
  set_limit();
  if (handler != NULL) handler();
  ingot_make_room();
}

void ingot_request_poll(void (*handler)(void)) {
  state.poll_handler = handler;
  ingot_context.heap_limit = NULL;
}

void ingot_observe_collections(void (*observer)(void)) { ingot_heap.observer = observer; }

void ingot_limit_heap(size_t bytes) {
  ingot_settings.max_heap_bytes = bytes;
  ingot_policy.major_at = smaller(ingot_policy.major_at, bytes);
}

uint64_t ingot_longest_pause(void) { return state.longest_pause; }

IngotStatistics ingot_statistics(void) {
  IngotStatistics statistics = ingot_heap.statistics;
  statistics.bytes_allocated += nursery_used_bytes();
  return statistics;
}
