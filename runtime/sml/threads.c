/* The primitives under MLton.Thread and MLton.Cont, and the two threads that the Basis Library
   registers: one runs signal handlers, the other serves calls from C.

   A thread that nobody can name again once it runs, such as a continuation, is just a captured
   stack. Any other is a cell that stands for its stack while it is suspended. */
#include <signal.h>

#include "ingot/stacks.h"
#include "runtime/sml/sml.h"

static IngotRef current; /* The running thread's cell, or 0 if it has none. */
static IngotRef saved;   /* What the Basis Library asks for after a primitive. */
static IngotRef signal_thread;
static IngotRef callback_thread;
static void** callback_request;
static volatile sig_atomic_t handler_is_wanted;
static enum { kOutside, kInHandler, kLeavingHandler } handler_state;

static void add_roots(void) {
  static bool added;
  if (added) return;
  added = true;
  ingot_add_global_root(&current);
  ingot_add_global_root(&saved);
  ingot_add_global_root(&signal_thread);
  ingot_add_global_root(&callback_thread);
}

static bool is_cell(IngotRef thread) {
  return ((const uint64_t*)thread)[-1] == ingot_header(INGOT_KIND_SEQUENCE, sizeof(IngotRef), 1, 0);
}

static IngotRef take(IngotRef* variable) {
  const IngotRef value = *variable;
  *variable = 0;
  return value;
}

IngotRef GC_getCurrentThread(UNUSED_STATE) {
  add_roots();
  if (current == 0) current = ingot_new_references(0, 1);
  return current;
}

IngotRef GC_getSavedThread(UNUSED_STATE) { return take(&saved); }
void GC_setSavedThread(UNUSED_STATE, IngotRef thread) { saved = thread; }
void GC_setSignalHandlerThread(UNUSED_STATE, IngotRef thread) { signal_thread = thread; }
void GC_setCallFromCHandlerThread(UNUSED_STATE, IngotRef thread) { callback_thread = thread; }

void ingot_sml_thread_copy_current(void) {
  add_roots();
  const IngotRef stack = ingot_capture_stack();
  if (stack != 0) saved = stack;
}

/* The same, where the rest of the thread is the call `start(live)`. */
void ingot_sml_thread_copy_as_call_v2(void (*start)(IngotRef), IngotRef live) {
  add_roots();
  saved = ingot_new_stack(start, live);
}

static bool handler_is_due(void) {
  return handler_is_wanted && ingot_sml_atomic_state == 0 && signal_thread != 0;
}

/* The handler runs inside one critical section, and the switch to it closes another. */
static void start_handler(IngotRef interrupted) {
  handler_is_wanted = false;
  handler_state = kInHandler;
  saved = interrupted;
  ingot_sml_atomic_state = 2;
}

/* It closes one critical section. */
void ingot_sml_thread_switch(IngotRef target) {
  if (handler_state == kLeavingHandler) handler_state = kOutside;
  --ingot_sml_atomic_state;
  if (handler_is_due()) {
    start_handler(target);
    --ingot_sml_atomic_state;
    target = signal_thread;
  }
  const IngotRef cell = current;
  current = is_cell(target) ? target : 0;
  ingot_switch_stack(cell, target);
}

void GC_startSignalHandler(UNUSED_STATE) { start_handler(GC_getCurrentThread(NULL)); }
void GC_finishSignalHandler(UNUSED_STATE) { handler_state = kLeavingHandler; }
bool ingot_sml_in_handler(void) { return handler_state != kOutside; }

void ingot_sml_serve_signals(void) {
  if (!handler_is_due()) return;
  GC_startSignalHandler(NULL);
  ingot_sml_thread_switch(signal_thread);
}

void ingot_sml_request_handler(void) {
  handler_is_wanted = true;
  ingot_request_poll(ingot_sml_serve_signals);
}

void ingot_sml_atomic_end(void) {
  --ingot_sml_atomic_state;
  ingot_sml_serve_signals();
}

void** GC_getCallFromCOpArgsResPtr(UNUSED_STATE) { return callback_request; }

/* On the way to the exported function the Basis Library switches twice and ends one critical
   section. */
void ingot_sml_serve_callback(void** request) {
  if (callback_thread == 0) ingot_fail("C called Standard ML before any function was exported");
  callback_request = request;
  ingot_sml_atomic_state += 3;
  saved = GC_getCurrentThread(NULL);
  ingot_sml_thread_switch(callback_thread);
}

SmlHost ingot_sml_host;

/* With no thread to go back to, it is a library that has run its top level, or has been closed. */
void ingot_sml_thread_return_to_c(void) {
  if (saved != 0) {
    ingot_sml_thread_switch(take(&saved));
  } else if (ingot_sml_host.serve != NULL) {
    ingot_sml_host.serve();
  } else {
    ingot_fail("a Standard ML library was started as a program");
  }
}
