/* Access to the calling module's memory, in which any address may be misaligned. */
#ifndef INGOT_RUNTIME_WASI_GUEST_H_
#define INGOT_RUNTIME_WASI_GUEST_H_

#include <string.h>

#include "ingot/traps.h"
#include "runtime/wasi/errors.h"

static inline WasiError check_range(const IngotMemory* memory, uint32_t address, uint64_t bytes) {
  return ingot_memory_has(memory, address, bytes) ? WASI_OK : WASI_EFAULT;
}

/* This and the stores below are for ranges that check_range() has accepted. */
static inline char* guest_bytes(IngotMemory* memory, uint64_t address) {
  return (char*)memory + address;
}

static inline void store_u32(IngotMemory* memory, uint64_t address, uint32_t value) {
  memcpy(guest_bytes(memory, address), &value, sizeof(value));
}

static inline void store_u64(IngotMemory* memory, uint64_t address, uint64_t value) {
  memcpy(guest_bytes(memory, address), &value, sizeof(value));
}

/* Checks the range and fills it, for a call that has no other effect. */
static inline WasiError copy_to_guest(IngotMemory* memory, uint32_t address, const void* source,
                                      size_t bytes) {
  TRY(check_range(memory, address, bytes));
  memcpy(guest_bytes(memory, address), source, bytes);
  return WASI_OK;
}

static inline uint64_t lesser(uint64_t one, uint64_t other) { return one < other ? one : other; }

#endif /* INGOT_RUNTIME_WASI_GUEST_H_ */
