/* A program of `-format library` or `archive`. It runs on a stack of its own, and takes turns with
   the C program that has opened it, its host. */
#undef _FORTIFY_SOURCE /* Its longjmp refuses to change stacks. */
#include <signal.h>
#include <ucontext.h>

#include "runtime/sml/sml.h"

enum { kStartingStackBytes = 256 << 10 };

static enum { kNew, kOpen, kClosed } state;
static int (*program)(void);
static struct sigaction hosts_fault_action;
static stack_t hosts_signal_stack;
static jmp_buf in_host, in_ml;
static void** request; /* What the host calls, or null when it closes the library. */

static void call_ml(void** new_request) {
  request = new_request;
  ingot_sml_host.call = NULL;
  ingot_sml_switch_stacks(in_host, in_ml);
}

static void serve_host(void) {
  for (;;) {
    ingot_sml_host.call = call_ml;
    ingot_sml_switch_stacks(in_ml, in_host);
    if (request == NULL) return;
    ingot_sml_serve_callback(request);
  }
}

static void run_program(void) {
  ingot_run(program);
  ingot_fail("a Standard ML library ended without returning to C");
}

void ingot_sml_open_library(int argc, const char** argv, int (*main_function)(void)) {
  if (state != kNew) ingot_fail("a Standard ML library can be opened only once");
  state = kOpen;
  program = main_function;
  sigaction(SIGSEGV, NULL, &hosts_fault_action);
  sigaltstack(NULL, &hosts_signal_stack);
  ingot_start(argc, (char**)argv);
  ingot_sml_host.serve = serve_host;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = ingot_sml_allocate(kStartingStackBytes, 1),
                               .ss_size = kStartingStackBytes};
  context.uc_link = NULL;
  makecontext(&context, run_program, 0);
  if (_setjmp(in_host) == 0) setcontext(&context);
}

void ingot_sml_close_library(void) {
  if (state != kOpen || ingot_sml_host.call == NULL) {
    ingot_fail("C closed a Standard ML library that is not open, or that is running");
  }
  state = kClosed;
  call_ml(NULL);
  ingot_sml_host.call = NULL;
  sigaction(SIGSEGV, &hosts_fault_action, NULL);
  sigaltstack(&hosts_signal_stack, NULL);
}
