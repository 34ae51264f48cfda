/* The native stack and the shadow stack: large, given pages lazily, and guarded at their ends. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "runtime/internal.h"

/* More than any one frame. */
enum { kGuardBytes = 32 << 20, kSignalStackBytes = 256 << 10 };

Stacks ingot_stacks;
static char* shadow_guard;
static char* native_guard;

static void on_fault(int number, siginfo_t* info, void* context) {
  (void)context;
  const uintptr_t address = (uintptr_t)info->si_addr;
  if (info->si_code > 0 && (address - (uintptr_t)shadow_guard < kGuardBytes ||
                            address - (uintptr_t)native_guard < kGuardBytes)) {
    static const char kMessage[] = "ingot: stack overflow; INGOT_MAX_STACK sets the limit\n";
    fflush(stdout);
    _exit(write(STDERR_FILENO, kMessage, sizeof(kMessage) - 1) < 0 ? 2 : 1);
  }
  signal(number, SIG_DFL);
  raise(number);
}

static Region map_stack(void) {
  return ingot_map(round_up(ingot_settings.max_stack_bytes, 64 << 10) + kGuardBytes,
                   kHugePageBytes);
}

void ingot_start_stacks(void) {
  const Region shadow = map_stack();
  shadow_guard = shadow.start + shadow.bytes - kGuardBytes;
  mprotect(shadow_guard, kGuardBytes, PROT_NONE);
  /* Most programs never leave the first pages. */
  madvise(shadow.start, kHugePageBytes, MADV_NOHUGEPAGE);
  ingot_stacks.shadow_base = ingot_context.shadow_pointer = (IngotRef*)shadow.start;
}

static int (*running_body)(void);
static int running_result;
static void run_body(void) { running_result = running_body(); }

int ingot_run(int (*body)(void)) {
  if (ingot_stacks.native_top != NULL) return body();
  const Region native = map_stack();
  native_guard = native.start;
  mprotect(native_guard, kGuardBytes, PROT_NONE);
  ingot_stacks.native_top = native.start + native.bytes;
  madvise(ingot_stacks.native_top - kHugePageBytes, kHugePageBytes, MADV_NOHUGEPAGE);

  const Region signal_stack = ingot_map(kSignalStackBytes, 0);
  stack_t outer_signal_stack;
  sigaltstack(&(stack_t){.ss_sp = signal_stack.start, .ss_size = signal_stack.bytes},
              &outer_signal_stack);
  struct sigaction outer_action;
  sigaction(SIGSEGV,
            &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            &outer_action);

  ucontext_t outer;
  ucontext_t inner;
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = native.start, .ss_size = native.bytes};
  inner.uc_link = &outer;
  running_body = body;
  makecontext(&inner, run_body, 0);
  swapcontext(&outer, &inner);

  sigaction(SIGSEGV, &outer_action, NULL);
  sigaltstack(&outer_signal_stack, NULL);
  ingot_unmap(signal_stack);
  ingot_unmap(native);
  ingot_stacks.native_top = NULL;
  return running_result;
}
