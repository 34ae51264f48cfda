/* The program's own use of C: objects in raw memory, calls through pointers, and callbacks. */
#undef _FORTIFY_SOURCE /* Its longjmp refuses to change stacks. */
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "runtime/sml/sml.h"

IngotRef ingot_sml_sequence_of(const void* elements) {
  return elements != NULL ? ingot_sequence_of(elements) : 0;
}
IngotRef ingot_sml_load_sequence(void* const* address) { return ingot_sml_sequence_of(*address); }
void* ingot_sml_load_object(void* const* address) { return *address; }
void ingot_sml_store_object(void** address, void* object) { *address = object; }

/* Compiled code calls the forwarding functions below with the target's own prototype. On every
   target, a function that takes 32 words and 8 doubles receives all the registers and stack slots
   that up to 32 scalar arguments of any types can fill, and so can pass them on unchanged. */
#define EIGHT(item, group)                                                                        \
  item(group, 0), item(group, 1), item(group, 2), item(group, 3), item(group, 4), item(group, 5), \
      item(group, 6), item(group, 7)
#define WORDS(item) EIGHT(item, 0), EIGHT(item, 1), EIGHT(item, 2), EIGHT(item, 3)
#define WORD_PARAM(group, index) uint64_t word##group##index
#define REAL_PARAM(group, index) double real##index
#define WORD_NAME(group, index) word##group##index
#define REAL_NAME(group, index) real##index
#define STORED_WORD(group, index) arguments->words[8 * (group) + (index)]
#define STORED_REAL(group, index) arguments->reals[index]
#define PARAMS WORDS(WORD_PARAM), EIGHT(REAL_PARAM, 0)
#define ARGUMENTS (&(Arguments){target, {WORDS(WORD_NAME)}, {EIGHT(REAL_NAME, 0)}})

typedef struct Arguments {
  void (*target)(void);
  uint64_t words[32];
  double reals[8];
} Arguments;

typedef union Result {
  uint64_t word;
  double real;
} Result;

static void (*target)(void);
void ingot_sml_set_c_target(void (*function)(void)) { target = function; }

static Result apply(const Arguments* arguments, bool gives_real) {
  if (gives_real) {
    return (Result){
        .real = ((double (*)(PARAMS))arguments->target)(WORDS(STORED_WORD), EIGHT(STORED_REAL, 0))};
  }
  return (Result){
      .word = ((uint64_t (*)(PARAMS))arguments->target)(WORDS(STORED_WORD), EIGHT(STORED_REAL, 0))};
}

uint64_t ingot_sml_call_indirect_word(PARAMS) { return apply(ARGUMENTS, false).word; }
double ingot_sml_call_indirect_real(PARAMS) { return apply(ARGUMENTS, true).real; }

/* The Basis Library serves a callback in another thread, which takes the place of the caller's
   stack. C's frames must stay where they are, so a reentrant call runs on a stack of its own. */
enum { kStackBytes = 64 << 20, kGuardBytes = 1 << 20 };

typedef struct CStack {
  jmp_buf in_c;
  jmp_buf in_ml;
  const Arguments* arguments;
  bool gives_real;
  Result result;
  void** request; /* The callback that C waits for, or null once it has returned. */
  struct CStack* next_idle;
} CStack;

static CStack* idle;
static _Thread_local CStack* running;

__attribute__((noinline)) void ingot_sml_switch_stacks(jmp_buf from, jmp_buf to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

static void serve_calls(void) {
  CStack* stack = running;
  for (;;) {
    stack->request = NULL;
    ingot_sml_switch_stacks(stack->in_c, stack->in_ml);
    stack->result = apply(stack->arguments, stack->gives_real);
  }
}

static void add_idle_stack(void) {
  char* memory = mmap(NULL, kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory, kGuardBytes, PROT_NONE) != 0) {
    ingot_fail("out of memory for the stack of a reentrant C call");
  }
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = memory, .ss_size = kStackBytes};
  context.uc_link = NULL;
  makecontext(&context, serve_calls, 0);
  running = idle = ingot_sml_allocate(1, sizeof(CStack));
  if (_setjmp(idle->in_ml) == 0) setcontext(&context);
}

static Result apply_reentrant(const Arguments* arguments, bool gives_real) {
  if (idle == NULL) add_idle_stack();
  CStack* stack = idle;
  idle = stack->next_idle;
  stack->arguments = arguments;
  stack->gives_real = gives_real;
  for (;;) {
    running = stack;
    ingot_sml_switch_stacks(stack->in_ml, stack->in_c);
    running = NULL;
    if (stack->request == NULL) break;
    ingot_sml_serve_callback(stack->request);
  }
  stack->next_idle = idle;
  idle = stack;
  return stack->result;
}

uint64_t ingot_sml_call_reentrant_word(PARAMS) { return apply_reentrant(ARGUMENTS, false).word; }
double ingot_sml_call_reentrant_real(PARAMS) { return apply_reentrant(ARGUMENTS, true).real; }

/* What the C side of an `_export` calls, with the addresses of its 32-bit number, of each argument
   and of the result. */
void ingot_sml_call_from_c(void** request) {
  if (ingot_sml_host.call != NULL) {
    ingot_sml_host.call(request);
    return;
  }
  if (running == NULL) {
    ingot_fail("C called an exported function, but not from an import that is marked `reentrant`");
  }
  running->request = request;
  ingot_sml_switch_stacks(running->in_c, running->in_ml);
}
