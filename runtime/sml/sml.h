/* What the parts of the Standard ML system library share. docs/sml.md describes it.

   Functions with names such as Posix_IO_close are those that MLton's Basis Library imports. They
   receive a string, a vector or an array as the address of its elements, and a ref as the address
   of its contents. Their first parameter is often MLton's own runtime state, which is null here.
   Unless a comment says otherwise, each does what the C function of its name does. */
#ifndef INGOT_RUNTIME_SML_SML_H_
#define INGOT_RUNTIME_SML_SML_H_

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ingot/runtime.h"

#define UNUSED_STATE void* state __attribute__((unused))

/* The Basis Library reads and writes a C structure one field at a time. */
#define GETTER(type, name, field) \
  type name(void) { return (field); }
#define SETTER(type, name, field) \
  void name(type value) { (field) = value; }

static inline size_t length_of(const void* elements) {
  return ingot_length(ingot_sequence_of(elements));
}

/* As calloc, but it ends the program when memory runs out. */
void* ingot_sml_allocate(size_t count, size_t bytes);

/* How many critical sections are open. Signals wait until it is 0. Compiled code counts it. */
extern uint32_t ingot_sml_atomic_state;

/* Asks for the ML signal handler to run soon. Safe in a C signal handler. */
void ingot_sml_request_handler(void);
/* Whether the ML signal handler's thread is running. */
bool ingot_sml_in_handler(void);
/* Runs the ML signal handler, if it is asked for and no critical section is open. Collects. */
void ingot_sml_serve_signals(void);
/* Runs the exported ML function that `request` describes. Collects. */
void ingot_sml_serve_callback(void** request);

/* Saves the running C stack in `from`, and goes on where `to` was saved. */
void ingot_sml_switch_stacks(jmp_buf from, jmp_buf to);

/* In a library, the C program that has opened it. */
typedef struct SmlHost {
  /* Lets the host run, and serves its calls until it closes the library. Collects. */
  void (*serve)(void);
  /* Runs an exported function for it. Null unless the host is running. */
  void (*call)(void** request);
} SmlHost;
extern SmlHost ingot_sml_host;

#endif /* INGOT_RUNTIME_SML_SML_H_ */
