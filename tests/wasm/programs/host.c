/* Calls library.wat through its header. */
#include <inttypes.h>
#include <stdio.h>

#include "library.h"

const int32_t wasm_host_base = 100;

void wasm_host_report(int64_t whole, float part) { printf("%" PRId64 " %g\n", whole, part); }

static void read_outside(void* address) { library_byte_at(*(int32_t*)address); }

int main(int argc, char** argv) {
  ingot_start(argc, argv);
  int32_t quotient = 0, remainder = 0, address = 1 << 16;
  library_div_mod(17, 5, &quotient, &remainder);
  printf("%d %d\n", quotient, remainder);
  puts(ingot_catch_trap(read_outside, &address));
  *(char*)ingot_memory_at(library_memory(), 9, 1) = 11;
  printf("%d\n", library_byte_at(9));
  library_swap(ingot_wasm_wrap("kept"));
  ingot_collect();
  puts(ingot_wasm_unwrap(library_swap(0)));
  return 0;
}
