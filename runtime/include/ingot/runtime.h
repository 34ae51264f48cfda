/* The runtime's interface for C code that works with a compiled program. One OS thread runs in the
   heap at a time.

   A function marked "collects" may move every object. Call it only from C's own main program or
   from a foreign function that is declared `collects`, and afterwards trust only the references
   that are rooted. */
#ifndef INGOT_RUNTIME_H_
#define INGOT_RUNTIME_H_

#include <stddef.h>
#include <stdint.h>

#include "ingot/abi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Sets up the heap and the shadow stack from the environment. Call it once, before any compiled
   code. Ingot's own `main` does. */
void ingot_start(int argc, char** argv);
int ingot_argument_count(void);
char** ingot_arguments(void);

/* Calls `body` on a stack that is large enough for very deep recursion, and gives its result. */
int ingot_run(int (*body)(void));

/* Prints "ingot: " and the message on standard error, and exits with status 1. */
__attribute__((noreturn, format(printf, 1, 2))) void ingot_fail(const char* format, ...);

/* Collects the whole heap. Collects. */
void ingot_collect(void);

/* Roots the variable at `slot`, which the collector then updates, until the matching pop. */
void ingot_push_root(IngotRef* slot);
void ingot_pop_roots(size_t count);

/* A root that lasts until it is freed, in any order. Read it as `*root`, and write it with
   ingot_store(). Neither function collects. */
IngotRef* ingot_new_root(IngotRef value);
void ingot_free_root(IngotRef* root);

/* Makes a record or a sequence stay in one place for the rest of its life, and gives a root that
   holds it: `*pin` is its address. Pinning a young object costs a minor collection. Collects. */
IngotRef* ingot_pin(IngotRef object);
/* Lets the object die once nothing else refers to it. */
void ingot_unpin(IngotRef* pin);

/* Calls `function(data)` once, at the end of the collection that finds the object dead, and not at
   exit. The function may free roots and pins, but must not otherwise touch the heap or call
   compiled code. Collects. */
void ingot_add_finalizer(IngotRef object, void (*function)(void* data), void* data);

/* A sequence of uninitialized elements that hold no references. Collects. */
IngotRef ingot_new_sequence(uint32_t tag, size_t element_bytes, size_t length);
/* The same, but it gives 0 where it would have to collect, so the caller needs no roots. */
IngotRef ingot_try_new_sequence(uint32_t tag, size_t element_bytes, size_t length);
/* A sequence of references, each 0. Collects. */
IngotRef ingot_new_references(uint32_t tag, size_t length);
/* Shortens a sequence whose elements hold no references. */
void ingot_shorten_sequence(IngotRef sequence, size_t length);

static inline size_t ingot_length(IngotRef sequence) { return *(const uint64_t*)sequence; }
static inline void* ingot_elements(IngotRef sequence) {
  return (char*)sequence + INGOT_ELEMENTS_OFFSET;
}
/* A foreign function receives a sequence as the address of its elements: this is the sequence. */
static inline IngotRef ingot_sequence_of(const void* elements) {
  return (IngotRef)elements - INGOT_ELEMENTS_OFFSET;
}

/* Writes a reference into a field of an object, with the write barrier. */
void ingot_store(IngotRef* field, IngotRef value);

/* Makes compiled code call `handler` at its next heap check, as a function that may collect. Safe
   in a signal handler. */
void ingot_request_poll(void (*handler)(void));

/* Calls `observer` after each collection from now on. It must not touch the heap. */
void ingot_observe_collections(void (*observer)(void));

/* Sets how many bytes may be live, as INGOT_MAX_HEAP does. The heap has addresses for twice its
   limit at the start, and 1 GiB more. */
void ingot_limit_heap(size_t bytes);

typedef struct IngotStatistics {
  uint64_t bytes_allocated;
  uint64_t bytes_copied;
  uint64_t bytes_live; /* After the last major collection. */
  uint64_t max_bytes_live;
  uint64_t minor_collections;
  uint64_t major_collections;
  uint64_t collector_nanoseconds;
} IngotStatistics;

IngotStatistics ingot_statistics(void);

/* Output and rounding for programs with no library of their own. The interpreter knows these. */
void ingot_print_i64(int64_t value);
/* With 17 significant digits; every NaN as "nan". */
void ingot_print_f64(double value);
void ingot_print_char(int32_t byte);
/* The elements of a sequence of i8. */
void ingot_print_bytes(const char* elements);
/* 0 is to nearest, 1 downward, 2 upward and 3 toward zero. The module needs dynamic rounding. */
void ingot_set_rounding(int32_t mode);
int32_t ingot_get_rounding(void);

#ifdef __cplusplus
}
#endif

#endif /* INGOT_RUNTIME_H_ */
