#include <ingot/runtime.h>

void yield_to(IngotRef home);

/* Only this frame holds `value` while its coroutine is suspended. */
IngotRef hold_and_call(IngotRef value, IngotRef home) {
  ingot_push_root(&value);
  yield_to(home);
  ingot_pop_roots(1);
  return value;
}
