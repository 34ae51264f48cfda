/* Traps, and the guarded memories whose accesses may cause them. docs/runtime.md explains both. */
#ifndef INGOT_TRAPS_H_
#define INGOT_TRAPS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Goes to the innermost ingot_catch_trap(). If there is none, it prints the message and the names
   of the functions on the stack, and ends the program with status 1. */
__attribute__((noreturn)) void ingot_trap(const char* message);

/* Calls `body(data)` on Ingot's own stack, and gives null. If that traps, it gives the message
   instead, followed by one line for each function on the stack. The text lasts until the next trap.
   The frames in between are dropped as by longjmp(). Collects. */
const char* ingot_catch_trap(void (*body)(void* data), void* data);

/* A range of bytes that can grow but never moves. Its address is that of its first byte. */
typedef struct IngotMemory IngotMemory;

#define INGOT_OUT_OF_BOUNDS "out of bounds memory access"

enum {
  /* A memory's size is a multiple of this. */
  INGOT_MEMORY_PAGE_BYTES = 64 << 10,
  /* Where a memory keeps its size in bytes, as a uint64_t. */
  INGOT_MEMORY_SIZE_OFFSET = -8,
};

/* A zeroed memory that can grow to `most_pages`, or null if there is no room for it. It lasts as
   long as the program. */
IngotMemory* ingot_new_memory(uint64_t pages, uint64_t most_pages);
/* Adds zeroed pages. It gives how many there were before, or -1 if it cannot. */
int64_t ingot_grow_memory(IngotMemory* memory, uint64_t pages);
uint64_t ingot_most_pages(const IngotMemory* memory);

static inline uint64_t ingot_memory_bytes(const IngotMemory* memory) {
  return *(const uint64_t*)((const char*)memory + INGOT_MEMORY_SIZE_OFFSET);
}

static inline bool ingot_memory_has(const IngotMemory* memory, uint64_t address, uint64_t bytes) {
  const uint64_t size = ingot_memory_bytes(memory);
  return address <= size && bytes <= size - address;
}

/* The place of so many bytes. It traps unless all are in the memory. */
static inline void* ingot_memory_at(IngotMemory* memory, uint64_t address, uint64_t bytes) {
  if (!ingot_memory_has(memory, address, bytes)) ingot_trap(INGOT_OUT_OF_BOUNDS);
  return (char*)memory + address;
}

#ifdef __cplusplus
}
#endif

#endif /* INGOT_TRAPS_H_ */
