/* What WebAssembly's library needs of the runtime beyond host.c. */
#include "ingot/traps.h"
#include "runtime/internal.h"

void ingot_trap(const char* message) { ingot_fail("trap: %s", message); }

void ingot_call_at_home(void (*body)(void* data), void* data) { body(data); }

void ingot_pass_trap_on(const char* report) { ingot_trap(report); }

/* A trap ends the interpreted program, so there is never one to give. */
const char* ingot_catch_trap(void (*body)(void* data), void* data) {
  body(data);
  return NULL;
}

/* `ingot interp` calls this for each of its flags --dir and --env. */
void ingot_interpreted_grant(const char* name, const char* value) { ingot_take_grant(name, value); }
