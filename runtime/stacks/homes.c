/* The homes of stacks: large, given pages lazily, and guarded at their ends. */
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "runtime/stacks/switch.h"

enum {
  /* More than any one frame. */
  kGuardBytes = 32 << 20,
  kSignalStackBytes = 256 << 10,
  kServiceStackBytes = 8 << 20,
  /* Each home starts this much further in, so that their first frames share no line of the cache.
   */
  kStaggerBytes = 832,
  /* A stack that is deeper is costly to move out. */
  kShallowBytes = 4 << 10,
};

Homes ingot_homes = {.running = ingot_homes.all};

static size_t guard_bytes(void) {
  return smaller(kGuardBytes, round_up(ingot_machine.address_bytes / 256, kLargestPageBytes));
}

static size_t stack_bytes(void) {
  return round_up(ingot_settings.max_stack_bytes, kLargestPageBytes) + guard_bytes();
}

static char* shadow_guard(const Home* home) {
  return home->shadow.start + home->shadow.bytes - guard_bytes();
}

bool ingot_is_in_a_guard(uintptr_t address) {
  for (const Home* home = ingot_homes.all; home < ingot_homes.all + ingot_homes.count; ++home) {
    const bool has_native = home->native.start != NULL;
    if (has_native && address - (uintptr_t)home->native.start < guard_bytes()) return true;
    if (address - (uintptr_t)shadow_guard(home) < guard_bytes()) return true;
  }
  return false;
}

static bool is_guard_open;

bool ingot_open_guard(uintptr_t address) {
  const Region stack = ingot_homes.running->native;
  const size_t offset = (address - (uintptr_t)stack.start) & -(size_t)kLargestPageBytes;
  if (offset < guard_bytes() / 2 || offset >= guard_bytes()) return false;
  is_guard_open = true;
  return mprotect(stack.start + offset, guard_bytes() - offset, PROT_READ | PROT_WRITE) == 0;
}

void ingot_close_guards(void) {
  for (size_t index = 0; is_guard_open && index < ingot_homes.count; ++index) {
    char* start = ingot_homes.all[index].native.start;
    if (start != NULL) mprotect(start, guard_bytes(), PROT_NONE);
  }
  is_guard_open = false;
}

static size_t stagger(const Home* home) { return (home - ingot_homes.all) * kStaggerBytes; }

static void map_shadow_stack(Home* home) {
  home->shadow = ingot_map(stack_bytes(), kHugePageBytes);
  mprotect(shadow_guard(home), guard_bytes(), PROT_NONE);
  /* Most programs never leave the first pages. */
  madvise(home->shadow.start, kHugePageBytes, MADV_NOHUGEPAGE);
  home->shadow_top = home->shadow_base = (IngotRef*)(home->shadow.start + stagger(home));
}

static void map_native_stack(Home* home) {
  home->native = ingot_map(stack_bytes(), kHugePageBytes);
  char* end = home->native.start + home->native.bytes;
  mprotect(home->native.start, guard_bytes(), PROT_NONE);
  madvise(end - kHugePageBytes, kHugePageBytes, MADV_NOHUGEPAGE);
  home->native_top = end - stagger(home);
}

void ingot_start_stacks(void) {
  map_shadow_stack(ingot_homes.all);
  ingot_homes.count = 1;
  ingot_context.shadow_pointer = ingot_homes.all[0].shadow_base;
}

char* ingot_service_stack(void) {
  static Region stack;
  if (stack.start == NULL) {
    stack = ingot_map(kServiceStackBytes, 0);
    mprotect(stack.start, kLargestPageBytes, PROT_NONE);
  }
  return stack.start + stack.bytes;
}

static size_t suspended_bytes(const Home* home) {
  if (home->resident == 0) return 0;
  return home->native_top - home->native_pointer +
         (home->shadow_top - home->shadow_base) * kWordBytes;
}

static void trim(const Home* home) {
  if (home == ingot_homes.running || home->native_top == NULL) return;
  const char* in_use = home->resident != 0 ? home->native_pointer : home->native_top;
  ingot_release((Region){home->native.start, in_use - home->native.start});
  ingot_release((Region){(char*)home->shadow_top, shadow_guard(home) - (char*)home->shadow_top});
}

void ingot_trim_stacks(void) {
  for (size_t index = 0; index < ingot_homes.count; ++index) trim(&ingot_homes.all[index]);
}

static Home* find_vacant_home(void) {
  for (size_t index = 1; index < ingot_homes.count && ingot_homes.may_have_vacancy; ++index) {
    if (ingot_homes.all[index].resident == 0) return &ingot_homes.all[index];
  }
  ingot_homes.may_have_vacancy = false;
  return NULL;
}

/* Stacks in their homes do not count as allocation, so dead ones must not be able to pile up. */
static bool can_add_home(void) {
  const size_t count = ingot_homes.count;
  if (count == 1) return true;
  const size_t address_bytes = (count + 1) * 2 * stack_bytes();
  if (count == kMostHomes || address_bytes > ingot_machine.address_bytes / 4) return false;
  size_t suspended = 0;
  for (size_t index = 1; index < count; ++index) {
    suspended += suspended_bytes(&ingot_homes.all[index]);
  }
  return suspended < ingot_settings.max_heap_bytes / 16;
}

static Home* add_home(void) {
  Home* home = &ingot_homes.all[ingot_homes.count];
  if (ingot_homes.count > 1) trim(home - 1);
  map_shadow_stack(home);
  map_native_stack(home);
  ++ingot_homes.count;
  return home;
}

/* Goes round them, and prefers one whose stack is shallow and has not run since the last round. */
static Home* find_idle_home(void) {
  static size_t hand;
  for (size_t steps = 1;; ++steps) {
    hand = hand + 1 < ingot_homes.count ? hand + 1 : 1;
    Home* home = &ingot_homes.all[hand];
    const bool is_idle = !home->was_entered && suspended_bytes(home) <= kShallowBytes;
    home->was_entered = false;
    if (is_idle || steps == 2 * ingot_homes.count - 1) return home;
  }
}

Home* ingot_choose_home(void) {
  Home* vacant = find_vacant_home();
  if (vacant != NULL) return vacant;
  return can_add_home() ? add_home() : find_idle_home();
}

static int (*running_body)(void);
static int running_result;
static void run_body(void) { running_result = running_body(); }

int ingot_run(int (*body)(void)) {
  Home* home = ingot_homes.all;
  if (home->native_top != NULL) return body();
  map_native_stack(home);

  const Region signal_stack = ingot_map(kSignalStackBytes, 0);
  const stack_t outer_signal_stack = ingot_use_signal_stack(signal_stack);
  const struct sigaction outer_action = ingot_handle_faults();

  ucontext_t outer;
  ucontext_t inner;
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = home->native.start, .ss_size = home->native.bytes};
  inner.uc_link = &outer;
  running_body = body;
  makecontext(&inner, run_body, 0);
  swapcontext(&outer, &inner);

  sigaction(SIGSEGV, &outer_action, NULL);
  sigaltstack(&outer_signal_stack, NULL);
  ingot_unmap(signal_stack);
  ingot_unmap(home->native);
  home->native = (Region){0};
  home->native_top = NULL;
  return running_result;
}

static struct {
  Region native; /* Kept from one visit to the next. */
  char* outer_pointer;
  void (*body)(void* data);
  void* data;
} visit;

static void run_visit(void) {
  visit.body(visit.data);
  char* ended = NULL;
  ingot_switch_native_stack(&ended, visit.outer_pointer, NULL, 0);
}

void ingot_call_at_home(void (*body)(void* data), void* data) {
  static _Thread_local bool has_signal_stack;
  static char* no_arguments[] = {NULL};
  if (ingot_homes.count == 0) ingot_start(0, no_arguments);
  Home* home = ingot_homes.all;
  if (home->native_top != NULL) {
    body(data);
    return;
  }
  if (visit.native.start == NULL) {
    map_native_stack(home);
    visit.native = home->native;
    ingot_handle_faults();
  }
  if (!has_signal_stack) ingot_use_signal_stack(ingot_map(kSignalStackBytes, 0));
  has_signal_stack = true;
  home->native = visit.native;
  home->native_top = visit.native.start + visit.native.bytes;
  visit.body = body;
  visit.data = data;
  ingot_switch_native_stack(&visit.outer_pointer, home->native_top, run_visit, 0);
  home->native = (Region){0};
  home->native_top = NULL;
}
