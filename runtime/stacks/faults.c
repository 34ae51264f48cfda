/* The handler of SIGSEGV. */
#include <stdio.h>
#include <unistd.h>

#include "runtime/internal.h"

static struct sigaction host_action;

static void on_fault(int number, siginfo_t* info, void* context) {
  const bool is_access = info->si_code > 0;
  const uintptr_t address = (uintptr_t)info->si_addr;
  if (is_access && ingot_trap_on_fault != NULL && ingot_trap_on_fault(address, context)) return;
  if (is_access && ingot_is_in_a_guard(address)) {
    static const char kMessage[] = "ingot: " INGOT_STACK_OVERFLOW "\n";
    fflush(stdout);
    _exit(write(STDERR_FILENO, kMessage, sizeof(kMessage) - 1) < 0 ? 2 : 1);
  }
  if ((host_action.sa_flags & SA_SIGINFO) != 0) {
    host_action.sa_sigaction(number, info, context);
  } else if (host_action.sa_handler != SIG_DFL && host_action.sa_handler != SIG_IGN) {
    host_action.sa_handler(number);
  } else {
    signal(number, SIG_DFL);
    raise(number);
  }
}

stack_t ingot_use_signal_stack(Region stack) {
  stack_t before;
  sigaltstack(&(stack_t){.ss_sp = stack.start, .ss_size = stack.bytes}, &before);
  return before;
}

struct sigaction ingot_handle_faults(void) {
  /* A trap leaves the handler by a jump, so the signal must not be blocked in it. */
  const struct sigaction own = {.sa_sigaction = on_fault,
                                .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  struct sigaction before;
  sigaction(SIGSEGV, &own, &before);
  if (before.sa_sigaction != on_fault) host_action = before;
  return before;
}
