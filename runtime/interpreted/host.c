/* The runtime's interface, served by the interpreter. See host.h. */
#include "runtime/interpreted/host.h"

#include <alloca.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ingot/profile.h"
#include "ingot/stacks.h"

static const IngotHost* host;

void ingot_set_host(const IngotHost* new_host) { host = new_host; }

int ingot_argument_count(void) { return host->argument_count; }
char** ingot_arguments(void) { return host->arguments; }
void ingot_collect(void) { host->collect(host->self); }
void ingot_push_root(IngotRef* slot) { host->push_root(host->self, slot); }
void ingot_pop_roots(size_t count) { host->pop_roots(host->self, count); }
void ingot_add_global_root(IngotRef* slot) { host->add_global_root(host->self, slot); }
void ingot_shorten_sequence(IngotRef sequence, size_t length) { *(uint64_t*)sequence = length; }
void ingot_store(IngotRef* field, IngotRef value) { *field = value; }
void ingot_request_poll(void (*handler)(void)) { host->request_poll(host->self, handler); }
void ingot_limit_heap(size_t bytes) { host->limit_heap(host->self, bytes); }
void ingot_observe_collections(void (*observer)(void)) {
  host->observe_collections(host->self, observer);
}
IngotStatistics ingot_statistics(void) { return host->statistics(host->self); }

static IngotRef new_sequence(uint32_t tag, size_t bytes, size_t refs, size_t length) {
  const IngotRef sequence = host->new_sequence(host->self, tag, bytes, refs, length);
  if (sequence == 0) ingot_fail("out of memory");
  return sequence;
}

IngotRef ingot_new_sequence(uint32_t tag, size_t element_bytes, size_t length) {
  return new_sequence(tag, element_bytes, 0, length);
}

/* The interpreter may collect at any allocation. */
IngotRef ingot_try_new_sequence(uint32_t tag, size_t element_bytes, size_t length) {
  (void)tag, (void)element_bytes, (void)length;
  return 0;
}

IngotRef ingot_new_references(uint32_t tag, size_t length) {
  return new_sequence(tag, sizeof(IngotRef), 1, length);
}

/* The saved bytes start with the jump buffer, below the frame that filled it. */
static __attribute__((noinline)) IngotRef save_from_here(jmp_buf registers) {
  jmp_buf copy;
  memcpy(copy, registers, sizeof(copy));
  return host->save_stack(host->self, (char*)copy, host->stack_base - (char*)copy);
}

IngotRef ingot_capture_stack(void) {
  jmp_buf registers;
  if (_setjmp(registers) != 0) return 0;
  return save_from_here(registers);
}

static __attribute__((noinline, noreturn)) void jump_into(const char* saved, size_t bytes,
                                                          volatile char* below) {
  *below = 0;
  char* start = memcpy(host->stack_base - bytes, saved, bytes);
  _longjmp(*(jmp_buf*)start, 1);
}

void ingot_reinstate_stack(IngotRef captured) {
  size_t bytes = 0;
  const char* saved = host->restore_stack(host->self, captured, &bytes);
  /* The copying must run below all that it overwrites. */
  jump_into(saved, bytes, alloca(bytes));
}

/* The interpreter has one stack, so a suspended one is a captured one. */
void ingot_switch_stack(IngotRef cell, IngotRef target) {
  if (cell != 0) {
    ingot_push_root(&cell);
    ingot_push_root(&target);
    const IngotRef stack = ingot_capture_stack();
    ingot_pop_roots(2);
    if (stack == 0) return;
    *(IngotRef*)ingot_elements(cell) = stack;
  }
  if ((((const uint64_t*)target)[-1] & INGOT_KIND_MASK) != INGOT_KIND_FRAMES) {
    IngotRef* suspended = ingot_elements(target);
    target = *suspended;
    *suspended = 0;
  }
  ingot_reinstate_stack(target);
}

IngotRef ingot_new_stack(void (*body)(IngotRef argument), IngotRef argument) {
  (void)body, (void)argument;
  ingot_fail("the interpreter does not have ingot_new_stack");
}

/* The interpreter keeps no source stack. */
IngotSourceStack ingot_current_source_stack(void) { return 0; }
IngotSourceStack ingot_source_stack_below(IngotSourceStack stack) { return stack; }
const IngotSourceFunction* ingot_source_stack_top(IngotSourceStack stack) {
  (void)stack;
  return NULL;
}
