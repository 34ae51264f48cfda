/* What the files of this folder share. */
#ifndef INGOT_RUNTIME_TRAPS_TRAPS_H_
#define INGOT_RUNTIME_TRAPS_TRAPS_H_

#include "ingot/traps.h"
#include "runtime/internal.h"

#pragma GCC visibility push(hidden)

/* memories.c: whether the address lies in the range that a guarded memory has reserved. */
bool ingot_is_near_a_memory(uintptr_t address);

/* traces.c */
bool ingot_has_traces(void);
bool ingot_is_traced_code(uintptr_t code);
/* The message, and then a line for each function on the stack. It lasts until the next call.
   `faulted` is the instruction that a signal interrupted, or 0. */
const char* ingot_describe_trap(const char* message, size_t length, uintptr_t faulted);

#pragma GCC visibility pop

#endif /* INGOT_RUNTIME_TRAPS_TRAPS_H_ */
