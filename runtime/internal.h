/* What the parts of the runtime share. */
#ifndef INGOT_RUNTIME_INTERNAL_H_
#define INGOT_RUNTIME_INTERNAL_H_

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "ingot/runtime.h"

/* NOLINTBEGIN(modernize-use-nullptr): this is C, though tests in C++ include it. */

#pragma GCC visibility push(hidden)

enum { kWordBytes = sizeof(IngotRef), kLargestPageBytes = 64 << 10, kHugePageBytes = 2 << 20 };

static inline size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }
static inline size_t larger(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Takes what malloc or its like gave. */
static inline void* or_out_of_memory(void* memory) {
  if (memory == NULL) ingot_fail("out of memory");
  return memory;
}

static inline uint64_t nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static inline uint64_t* header_of(IngotRef object) { return (uint64_t*)object - 1; }
static inline size_t header_size(uint64_t header) {
  return header >> INGOT_HEADER_SIZE_SHIFT & INGOT_HEADER_FIELD_MASK;
}
static inline size_t header_refs(uint64_t header) {
  return header >> INGOT_HEADER_REFS_SHIFT & INGOT_HEADER_FIELD_MASK;
}
/* The words after the header. */
static inline size_t object_words(uint64_t header, const uint64_t* object) {
  if ((header & INGOT_KIND_SEQUENCE) == 0) return header_size(header);
  return 1 + (object[0] * header_size(header) + kWordBytes - 1) / kWordBytes;
}
static inline bool is_young(uintptr_t word) {
  return ((word ^ ingot_context.young_start) & (uintptr_t)(intptr_t)INGOT_YOUNG_MASK) == 0;
}

/* start.c */
typedef struct Settings {
  size_t nursery_bytes; /* 0 lets the collector choose. */
  size_t max_heap_bytes;
  size_t max_stack_bytes;
  size_t stress;     /* Collect at every check if it is 1, or else after so many bytes. */
  size_t statistics; /* Print them at exit. */
} Settings;
extern Settings ingot_settings;
/* wasm/instances.c, if the program links it: a lower default for the stack, and the settings `dir`
   and `env`. The function says whether the name is one of those. */
extern const size_t ingot_usual_stack_bytes __attribute__((weak));
__attribute__((weak)) bool ingot_take_grant(const char* name, const char* value);

/* imports.c, if the program links it. */
__attribute__((weak)) void ingot_apply_fixups(void);

/* machine.c: what the process may take. */
typedef struct Machine {
  size_t memory_bytes;  /* The physical memory, or the limit of a control group. */
  size_t address_bytes; /* What the old generation and the stacks may reserve together. */
} Machine;
extern Machine ingot_machine;
void ingot_measure_machine(void);
/* The least memory limit of the control groups that the file `membership` lists, and of their
   ancestors, or SIZE_MAX. `root` is where their file systems are mounted. */
size_t ingot_group_memory_limit(const char* membership, const char* root);

/* memory.c: address space that is given pages when it is first touched. */
typedef struct Region {
  char* start;
  size_t bytes;
} Region;
Region ingot_map(size_t bytes, size_t alignment);
void ingot_unmap(Region region);
/* Gives back the pages that lie wholly in the region. They read as zero again. */
void ingot_release(Region region);

/* A stack of addresses that grows. */
typedef struct SlotList {
  IngotRef** slots;
  size_t count;
  size_t capacity;
} SlotList;
void ingot_grow_slots(SlotList* list);
static inline void push_slot(SlotList* list, IngotRef* slot) {
  if (__builtin_expect(list->count == list->capacity, 0)) ingot_grow_slots(list);
  list->slots[list->count++] = slot;
}

/* A native stack and a shadow stack. Frames hold addresses in both, so frames that were copied
   away can only come back to the same home. */
typedef struct Home {
  char* native_pointer; /* While another home runs. */
  IngotRef* shadow_top; /* While another home runs, and during a collection. */
  SlotList pushed;      /* The roots that C has pushed in these frames. */
  /* The object that stands for the frames while they are suspended, or 0. The frames are live only
     if it is. */
  IngotRef resident;
  bool was_entered; /* Since it was last passed over in a search for a home to take. */
  bool is_traced;   /* The marker's. */
  IngotRef* shadow_base;
  char* native_top; /* For the first home, null outside ingot_run(). */
  Region native, shadow;
} Home;

enum { kMostHomes = 64 };

/* homes.c. The first home is the program's own. */
typedef struct Homes {
  Home* running;
  size_t count;
  bool may_have_vacancy;
  Home all[kMostHomes];
} Homes;
extern Homes ingot_homes;
void ingot_start_stacks(void);
static inline void vacate(Home* home) {
  home->resident = 0;
  home->shadow_top = home->shadow_base;
  home->pushed.count = 0;
  ingot_homes.may_have_vacancy = true;
}
/* Gives back the pages that suspended and ended stacks once reached, and need no longer. */
void ingot_trim_stacks(void);
/* Calls `body` on the first home's native stack, unless a home runs already. It starts the runtime
   if need be. Unlike ingot_run() it keeps the stack and the handler of faults, and so is quick. */
void ingot_call_at_home(void (*body)(void* data), void* data);
bool ingot_is_in_a_guard(uintptr_t address);
/* Lets a native stack grow as far as this address in its guard, unless that is too far. */
bool ingot_open_guard(uintptr_t address);
void ingot_close_guards(void);

#define INGOT_STACK_OVERFLOW "stack overflow; INGOT_MAX_STACK sets the limit"

/* stacks/faults.c: turns a fault in a guard into a message. These give what was set before. */
stack_t ingot_use_signal_stack(Region stack);
struct sigaction ingot_handle_faults(void);
/* traps/traps.c: traps again with what ingot_catch_trap() gave. */
__attribute__((noreturn)) void ingot_pass_trap_on(const char* report);
/* The same file, if the program links it: traps if the fault was one of compiled code. Otherwise it
   says whether the instruction can be tried again. */
__attribute__((weak)) bool ingot_trap_on_fault(uintptr_t address, const void* context);

/* The elements of an object of the kind INGOT_KIND_FRAMES start with this. */
typedef struct CapturedStack {
  size_t shadow_words;
  size_t root_count;
  size_t native_bytes;
  Home* home;
  /* The shadow stack; the values of C's roots; their addresses; the native stack. */
  IngotRef words[];
} CapturedStack;

/* gc/heap.c */
void ingot_start_heap(void);
/* Makes the heap usable again after compiled code was left with its pointer in a register. */
void ingot_recover_heap(void);
uint64_t ingot_longest_pause(void); /* In nanoseconds of CPU time. */
/* gc/barrier.c: the write barrier for all of a captured stack that has just been filled in. */
void ingot_remember_frames(IngotRef frames);

#pragma GCC visibility pop

/* NOLINTEND(modernize-use-nullptr) */

#endif /* INGOT_RUNTIME_INTERNAL_H_ */
