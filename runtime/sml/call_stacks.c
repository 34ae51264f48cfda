/* MLton.CallStack, and with it the history of an exception. The Basis Library asks for a stack's
   frames, and later for the source functions of each. Here a whole stack is one frame. */
#include <stdlib.h>

#include "ingot/profile.h"
#include "runtime/sml/sml.h"

uint32_t GC_numStackFrames(UNUSED_STATE) { return 1; }
void GC_callStack(UNUSED_STATE, uint32_t* frames) { *frames = ingot_current_source_stack(); }

/* A count, and then the stacks up to this one, from the empty one on. */
static uint32_t* list_stacks(IngotSourceStack stack) {
  uint32_t count = 1;
  for (IngotSourceStack each = stack; each != 0; each = ingot_source_stack_below(each)) ++count;
  uint32_t* list = ingot_sml_allocate(count + 1, sizeof(uint32_t));
  list[0] = count;
  for (; stack != 0; stack = ingot_source_stack_below(stack)) list[count--] = stack;
  return list;
}

/* The lists are kept, since another ML thread may ask while one is being read. */
const uint32_t* GC_frameIndexSourceSeq(UNUSED_STATE, IngotSourceStack stack) {
  static uint32_t** lists;
  static size_t capacity;
  if (stack >= capacity) {
    uint32_t** const old = lists;
    lists = (uint32_t**)ingot_sml_allocate(2 * (size_t)stack + 1, sizeof(*lists));
    for (size_t index = 0; index < capacity; ++index) lists[index] = old[index];
    capacity = 2 * (size_t)stack + 1;
    free((void*)old);
  }
  if (lists[stack] == NULL) lists[stack] = list_stacks(stack);
  return lists[stack];
}

const char* GC_sourceName(UNUSED_STATE, IngotSourceStack stack) {
  return stack == 0 ? "<main>" : ingot_source_stack_top(stack)->name;
}
