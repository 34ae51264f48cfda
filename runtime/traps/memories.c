/* Guarded memories. Each reserves so much that no access of compiled code can reach past its range,
   and all of the range beyond its size faults. The interpreter's libraries share this file. */
#include <stddef.h>
#include <sys/mman.h>

#include "runtime/traps/traps.h"

enum { kPageBytes = INGOT_MEMORY_PAGE_BYTES };
/* What a 32-bit address, or offset, can reach. */
static const uint64_t kReachBytes = UINT64_C(1) << 32;
static const uint64_t kMostPages = (UINT64_C(64) << 30) / kPageBytes;

/* It lies just below the first byte. */
typedef struct Head {
  struct Head* next;
  uint64_t reserved_bytes;
  uint64_t most_pages;
  uint64_t bytes;
} Head;
_Static_assert(sizeof(Head) + INGOT_MEMORY_SIZE_OFFSET == offsetof(Head, bytes),
               "the size is last");

static Head* memories;

static Head* head_of(const IngotMemory* memory) { return (Head*)memory - 1; }

bool ingot_is_near_a_memory(uintptr_t address) {
  for (const Head* head = memories; head != NULL; head = head->next) {
    if (address - (uintptr_t)(head + 1) < head->reserved_bytes) return true;
  }
  return false;
}

uint64_t ingot_most_pages(const IngotMemory* memory) { return head_of(memory)->most_pages; }

int64_t ingot_grow_memory(IngotMemory* memory, uint64_t pages) {
  Head* head = head_of(memory);
  const uint64_t before = head->bytes / kPageBytes;
  if (pages > smaller(head->most_pages, kMostPages) - before) return -1;
  char* end = (char*)memory + head->bytes;
  if (pages > 0 && mprotect(end, pages * kPageBytes, PROT_READ | PROT_WRITE) != 0) return -1;
  head->bytes += pages * kPageBytes;
  return (int64_t)before;
}

IngotMemory* ingot_new_memory(uint64_t pages, uint64_t most_pages) {
  const uint64_t greatest_address =
      larger(smaller(most_pages, kMostPages) * kPageBytes, kReachBytes);
  const uint64_t reserved_bytes = greatest_address + kReachBytes + kPageBytes;
  const uint64_t mapped_bytes = kPageBytes + kHugePageBytes + reserved_bytes;
  char* mapped =
      mmap(NULL, mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return NULL;
  char* start = (char*)round_up((uintptr_t)mapped + kPageBytes, kHugePageBytes);
  IngotMemory* memory = (IngotMemory*)start;
  if (mprotect(start - kPageBytes, kPageBytes, PROT_READ | PROT_WRITE) == 0) {
    *head_of(memory) = (Head){memories, reserved_bytes, most_pages, 0};
    /* A small program never leaves the first of them, and should not have to clear it. */
    madvise(start + kHugePageBytes, reserved_bytes - kHugePageBytes, MADV_HUGEPAGE);
    if (ingot_grow_memory(memory, pages) == 0) {
      memories = head_of(memory);
      return memory;
    }
  }
  munmap(mapped, mapped_bytes);
  return NULL;
}
