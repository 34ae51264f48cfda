/* The instructions that compiled modules leave to C, and what else they call. */
#include <string.h>

#include "runtime/wasm/wasm.h"

void ingot_wasm_copy_v2(IngotMemory* to, uint64_t to_address, IngotMemory* from,
                        uint64_t from_address, uint64_t bytes) {
  memmove(ingot_memory_at(to, to_address, bytes), ingot_memory_at(from, from_address, bytes),
          bytes);
}

void ingot_wasm_fill_v2(IngotMemory* memory, uint64_t address, int32_t byte, uint64_t bytes) {
  memset(ingot_memory_at(memory, address, bytes), byte, bytes);
}

/* The caller has checked the range of the segment. */
void ingot_wasm_init_v2(IngotMemory* memory, uint64_t address, const char* segment, uint64_t offset,
                        uint64_t bytes) {
  memcpy(ingot_memory_at(memory, address, bytes), segment + offset, bytes);
}

void ingot_wasm_init_all_v2(IngotMemory* memory, const char* segments) {
  const char* end = segments + ingot_length(ingot_sequence_of(segments));
  for (const char* next = segments; next < end;) {
    IngotWasmSegment segment;
    memcpy(&segment, next, sizeof(segment));
    ingot_wasm_init_v2(memory, segment.address, next, sizeof(segment), segment.bytes);
    next += sizeof(segment) + segment.bytes;
  }
}

IngotRef ingot_wasm_read_ref_v2(const IngotWasmValue* value) { return value->ref; }
void ingot_wasm_write_ref_v2(IngotWasmValue* value, IngotRef reference) { value->ref = reference; }

IngotRef ingot_wasm_wrap(void* pointer) {
  const IngotRef reference = ingot_new_sequence(INGOT_WASM_HOST_TAG, sizeof(pointer), 1);
  *(void**)ingot_elements(reference) = pointer;
  return reference;
}

void* ingot_wasm_unwrap(IngotRef reference) {
  const bool is_wrapped = reference != 0 && reference % 2 == 0 &&
                          *header_of(reference) >> INGOT_HEADER_TAG_SHIFT == INGOT_WASM_HOST_TAG;
  return is_wrapped ? *(void**)ingot_elements(reference) : NULL;
}
