/* The objects that the runtime allocates: sequences and weak references. */
#include <string.h>

#include "runtime/gc/heap.h"
#include "runtime/profile_hooks.h"

static IngotRef place_in_nursery(uint64_t header, size_t bytes) {
  uint64_t* start = (uint64_t*)ingot_context.heap_pointer;
  ingot_context.heap_pointer += bytes;
  ingot_profile_current->bytes += bytes;
  *start = header;
  return (IngotRef)(start + 1);
}

IngotRef ingot_allocate_sequence(uint64_t header, uint64_t length, int zeroed) {
  const uint64_t most_bytes = UINT64_C(1) << 62;
  if ((__uint128_t)length * larger(header_size(header), 1) > most_bytes) {
    ingot_fail("out of memory: no sequence can have %lld elements", (long long)length);
  }
  const size_t element_bytes = round_up(length * header_size(header), kWordBytes);
  const size_t bytes = 2 * kWordBytes + element_bytes;
  zeroed |= header_refs(header) > 0;
  IngotRef sequence;
  if (element_bytes >= INGOT_LARGE_BYTES) {
    sequence = (IngotRef)(ingot_make_room_for_large(bytes, zeroed) + 1);
    *header_of(sequence) = header | INGOT_HEADER_LARGE;
    ingot_profile_current->bytes += bytes;
  } else {
    ingot_make_room();
    sequence = place_in_nursery(header, bytes);
    if (zeroed) memset(ingot_elements(sequence), 0, element_bytes);
  }
  *(uint64_t*)sequence = length;
  return sequence;
}

IngotRef ingot_new_sequence(uint32_t tag, size_t element_bytes, size_t length) {
  return ingot_allocate_sequence(ingot_header(INGOT_KIND_SEQUENCE, element_bytes, 0, tag), length,
                                 0);
}

IngotRef ingot_try_new_sequence(uint32_t tag, size_t element_bytes, size_t length) {
  const bool is_small = (__uint128_t)length * element_bytes <= INGOT_LARGE_BYTES - kWordBytes;
  if (!is_small || (uintptr_t)ingot_context.heap_pointer >= (uintptr_t)ingot_context.heap_limit) {
    return 0;
  }
  const IngotRef sequence =
      place_in_nursery(ingot_header(INGOT_KIND_SEQUENCE, element_bytes, 0, tag),
                       2 * kWordBytes + round_up(length * element_bytes, kWordBytes));
  *(uint64_t*)sequence = length;
  return sequence;
}

IngotRef ingot_new_references(uint32_t tag, size_t length) {
  return ingot_allocate_sequence(ingot_header(INGOT_KIND_SEQUENCE, kWordBytes, 1, tag), length, 1);
}

void ingot_shorten_sequence(IngotRef sequence, size_t length) {
  const size_t size = header_size(*header_of(sequence));
  char* elements = ingot_elements(sequence);
  /* Nothing walks the heap, so the next collection finds the rest to be free. The newest object
     can give its room back at once. */
  if (elements + round_up(ingot_length(sequence) * size, kWordBytes) ==
      ingot_context.heap_pointer) {
    char* end = elements + round_up(length * size, kWordBytes);
    ingot_profile_current->bytes -= ingot_context.heap_pointer - end;
    ingot_context.heap_pointer = end;
  }
  *(uint64_t*)sequence = length;
}

IngotRef ingot_weak_new(IngotRef target) {
  ingot_push_root(&target);
  ingot_make_room_for_weak();
  const IngotRef weak = place_in_nursery(ingot_header(INGOT_KIND_WEAK, 2, 0, 0), 3 * kWordBytes);
  ingot_pop_roots(1);
  *(IngotRef*)weak = target;
  return weak;
}
