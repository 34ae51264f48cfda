/* The calls that concern the process as a whole: ending, yielding and random bytes. */
#include <sched.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/guest.h"

void ingot_wasi_proc_exit(IngotMemory* memory, uint32_t status) {
  (void)memory;
  exit((int)status);
}

uint32_t ingot_wasi_proc_raise(IngotMemory* memory, uint32_t signal) {
  (void)memory;
  (void)signal;
  return WASI_ENOTSUP;
}

uint32_t ingot_wasi_sched_yield(IngotMemory* memory) {
  (void)memory;
  return outcome_of(sched_yield());
}

uint32_t ingot_wasi_random_get(IngotMemory* memory, uint32_t buffer_at, uint32_t length) {
  TRY(check_range(memory, buffer_at, length));
  char* buffer = guest_bytes(memory, buffer_at);
  for (size_t filled = 0; filled < length;) {
    const ssize_t bytes = TEMP_FAILURE_RETRY(getrandom(buffer + filled, length - filled, 0));
    TRY(outcome_of(bytes));
    filled += bytes;
  }
  return WASI_OK;
}
