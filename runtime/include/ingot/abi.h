/* What compiled code and the runtime agree on. docs/runtime.md explains it. C and C++. */
#ifndef INGOT_ABI_H_
#define INGOT_ABI_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each version adds to the one before. Code that needs a later version than 1 names a symbol that
   ends in its number, so that it cannot link with an older runtime. */
enum { INGOT_ABI_VERSION = 2 };

/* A word that the collector scans. Odd or zero is no pointer; anything else points just past an
   object's header. */
typedef uintptr_t IngotRef;

/* An object is a header, then its scalars by falling width, then its references. A sequence is a
   header, a 64-bit length, then elements laid out the same way. The header describes the object:

     bit 0        1; the collector puts a forwarding address here
     bits 1-2     the kind
     bit 3        set if the object never moves: it is large, or has been pinned
     bits 4-17    a record's size in words, at least 1, or an element's size in bytes
     bits 18-30   the references at the end of the record or of each element
     bit 31       set in a mixed record
     bits 32-63   the tag

   A mixed record has its fields in any order, and a bitmap of the words that are references. If
   it has at most 13 words, that is in bits 18-30. Otherwise it is the record's last words. */
enum {
  INGOT_KIND_RECORD = 0 << 1,
  INGOT_KIND_SEQUENCE = 1 << 1,
  INGOT_KIND_WEAK = 2 << 1,   /* The target, which is 0 once it is dead, and a spare word. */
  INGOT_KIND_FRAMES = 3 << 1, /* A sequence of words that holds a suspended stack. */
  INGOT_KIND_MASK = 3 << 1,
  INGOT_HEADER_LARGE = 1 << 3,
  INGOT_HEADER_SIZE_SHIFT = 4,
  INGOT_HEADER_REFS_SHIFT = 18,
  INGOT_HEADER_MIXED_SHIFT = 31,
  INGOT_HEADER_TAG_SHIFT = 32,
  INGOT_HEADER_BITMAP_WORDS = 13,
  INGOT_HEADER_FIELD_MASK = (1 << 14) - 1,
  INGOT_ELEMENTS_OFFSET = 8,
};

static inline uint64_t ingot_header(uint64_t kind, uint64_t size, uint64_t refs, uint64_t tag) {
  return 1 | kind | size << INGOT_HEADER_SIZE_SHIFT | refs << INGOT_HEADER_REFS_SHIFT |
         tag << INGOT_HEADER_TAG_SHIFT;
}

/* The shadow stack grows upward. A frame is its slots, then a word that describes them:

     bit 0        set by the collector: all that this frame and older ones point to is old
     bit 1        set in a long frame
     short frame  bits 2-7 are the number of slots, and bits 8-63 say which of them are live
     long frame   bits 2-63 are the number of slots, and a bitmap of whole words follows them */
enum {
  INGOT_FRAME_SCANNED = 1,
  INGOT_FRAME_LONG = 2,
  INGOT_FRAME_SIZE_SHIFT = 2,
  INGOT_FRAME_BITMAP_SHIFT = 8,
  INGOT_FRAME_SHORT_SLOTS = 56,
};

enum {
  /* A heap check only compares the heap pointer with the limit. The nursery goes on past its limit,
     so that this many words can then be allocated. */
  INGOT_HEAP_SLACK_WORDS = 1 << 20,
  /* A sequence of this many bytes or more is a large object. */
  INGOT_LARGE_BYTES = 256 << 10,
  /* The nursery lies in an aligned region of this size. A word points to a young object if
     ((word ^ young_start) & INGOT_YOUNG_MASK) is 0. */
  INGOT_YOUNG_REGION_BYTES = 256 << 20,
  INGOT_YOUNG_MASK = -INGOT_YOUNG_REGION_BYTES | 1,
  /* Arguments, results and raised values that are not in registers. */
  INGOT_TRANSFER_WORDS = 4096,
};

typedef struct IngotContext {
  char* volatile heap_limit; /* Null asks compiled code to enter the runtime at its next check. */
  /* Compiled code keeps these two in registers, and stores them here when it enters the runtime.
     The heap pointer is also here while an exception is on its way. */
  char* heap_pointer;
  IngotRef* shadow_pointer;
  uintptr_t young_start;
  uint64_t transfer[INGOT_TRANSFER_WORDS];
  /* The write barrier heeds a value if ((value ^ young_start) & barrier_mask) is 0. The mask is
     INGOT_YOUNG_MASK, or 1 while the collector marks. */
  uintptr_t barrier_mask;
} IngotContext;

extern IngotContext ingot_context;

/* The static objects of one module that have mutable references. Its constructor registers it. */
typedef struct IngotStaticRoots {
  struct IngotStaticRoots* next;
  uint64_t count;
  const IngotRef* objects;
} IngotStaticRoots;

/* What the globals of one module hold of imported ones. `count` IngotFixups follow. Its constructor
   registers it. */
typedef struct IngotFixupTable {
  struct IngotFixupTable* next;
  uint64_t count;
} IngotFixupTable;

/* The `bytes` at `source`, shifted left, are set in what lies at `offset` from `base`. */
typedef struct IngotFixup {
  unsigned char* base;
  const void* source;
  uint64_t offset, bytes, shift;
} IngotFixup;

/* Each function of a module that keeps its frames has one of these in this section. */
#define INGOT_TRACE_SECTION "ingot_traces"
typedef struct IngotTrace {
  uint32_t place_bytes, name_bytes;
  int32_t function; /* How far its start lies from this field. */
  uint32_t function_bytes;
  /* `place_bytes` covers those two, and the runs of words that follow. A run has the distances to
     some instructions, and then the index of the list of what was inlined there, which unlike them
     is below `name_bytes`. Then come the lists, each ending in a zero byte, with a line for each
     name. The first has the function's own name, and stands for no inlining. */
} IngotTrace;

/* A slow path leaves the caller's integer registers alone, where the target has such a convention.
   Elsewhere Clang ignores the attribute, and the slow path is a plain C function. */
#if defined(__riscv) || !defined(__clang__)
#define INGOT_SLOW_PATH
#else
#define INGOT_SLOW_PATH __attribute__((preserve_most))
#endif

/* Called by compiled code alone. */
void ingot_register_static_roots(IngotStaticRoots* roots);
void ingot_register_fixups_v2(IngotFixupTable* table);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"
/* A heap check failed. */
INGOT_SLOW_PATH void ingot_heap_collect(void);
/* A value that the barrier heeds is stored in `slot`, which is not in a young object. */
INGOT_SLOW_PATH void ingot_remember_v2(IngotRef* slot);
/* The same for a barrier that heeds young values alone. In a program that links it, the collector
   marks in one step. */
INGOT_SLOW_PATH void ingot_remember(IngotRef* slot);
#pragma GCC diagnostic pop
/* Copies elements that hold references, with the write barrier. */
void ingot_copy_elements(char* to, const char* from, uint64_t count, uint64_t element_bytes,
                         uint64_t element_refs);
/* The slow path of allocating a sequence. Elements with references are zeroed in any case. */
IngotRef ingot_allocate_sequence(uint64_t header, uint64_t length, int zeroed);
IngotRef ingot_weak_new(IngotRef target);
/* A number that stays the same for an object, wherever it moves. */
uint64_t ingot_identity_hash_v2(IngotRef value);
/* The same as ingot_trap(), with a sequence of bytes. */
__attribute__((noreturn)) void ingot_trap_v2(IngotRef message);
/* Code that makes mixed records names this, and code that uses guarded memories the next. */
extern const char ingot_mixed_records_v2, ingot_guarded_memories_v2;
/* An exception left the entry function, or one that C called. */
__attribute__((noreturn)) void ingot_uncaught_exception(void);

#ifdef __cplusplus
}
#endif

#endif /* INGOT_ABI_H_ */
