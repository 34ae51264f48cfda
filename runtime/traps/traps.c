/* Raises and catches traps. */
#include "runtime/traps/traps.h"

#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "runtime/profile_hooks.h"

const char ingot_guarded_memories_v2 = 0;

/* One call of ingot_catch_trap(), with what a trap must put back. */
typedef struct Catcher {
  struct Catcher* outer;
  void (*body)(void* data);
  void* data;
  const char* report;
  Home* home;
  IngotRef* shadow_pointer;
  size_t pushed_roots;
  jmp_buf registers;
} Catcher;

static Catcher* innermost;

void ingot_pass_trap_on(const char* report) {
  if (innermost == NULL || innermost->home != ingot_homes.running) ingot_fail("trap: %s", report);
  innermost->report = report;
  _longjmp(innermost->registers, 1);
}

void ingot_trap(const char* message) {
  ingot_pass_trap_on(ingot_describe_trap(message, strlen(message), 0));
}

void ingot_trap_v2(IngotRef message) {
  ingot_pass_trap_on(ingot_describe_trap(ingot_elements(message), ingot_length(message), 0));
}

static uintptr_t interrupted_code(const ucontext_t* context) {
#if defined(__x86_64__)
  return context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
  return context->uc_mcontext.pc;
#else
  return context->uc_mcontext.__gregs[REG_PC];
#endif
}

bool ingot_trap_on_fault(uintptr_t address, const void* context) {
  const uintptr_t code = interrupted_code(context);
  const char* message = INGOT_OUT_OF_BOUNDS;
  if (!ingot_is_near_a_memory(address)) {
    if (!ingot_has_traces() || !ingot_is_in_a_guard(address)) return false;
    /* C may be halfway through something, so it gets some more stack in which to finish. */
    if (!ingot_is_traced_code(code) && ingot_open_guard(address)) return true;
    if (ingot_profile_hooks.is_collecting) return false;
    message = INGOT_STACK_OVERFLOW;
  }
  ingot_pass_trap_on(ingot_describe_trap(message, strlen(message), code));
}

static void run_catching(void* data) {
  Catcher* catcher = data;
  catcher->home = ingot_homes.running;
  catcher->shadow_pointer = ingot_context.shadow_pointer;
  catcher->pushed_roots = catcher->home->pushed.count;
  innermost = catcher;
  if (_setjmp(catcher->registers) == 0) {
    catcher->body(catcher->data);
    innermost = catcher->outer;
    return;
  }
  innermost = catcher->outer;
  ingot_context.shadow_pointer = catcher->shadow_pointer;
  catcher->home->pushed.count = catcher->pushed_roots;
  ingot_recover_heap();
}

const char* ingot_catch_trap(void (*body)(void* data), void* data) {
  Catcher catcher;
  catcher.outer = innermost;
  catcher.body = body;
  catcher.data = data;
  catcher.report = NULL;
  IngotCosts* const costs = ingot_profile_current;
  ingot_call_at_home(run_catching, &catcher);
  ingot_profile_current = costs;
  /* An outer call may still be running in what was opened. */
  if (innermost == NULL) ingot_close_guards();
  return catcher.report;
}
