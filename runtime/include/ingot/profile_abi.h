/* What `instrument-profile` and the runtime agree on. docs/profiling.md explains it. C and C++. */
#ifndef INGOT_PROFILE_ABI_H_
#define INGOT_PROFILE_ABI_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers of ingot.v1.ProfileMode. */
enum {
  INGOT_PROFILE_OFF,
  INGOT_PROFILE_TIME,
  INGOT_PROFILE_TIME_FIELD,
  INGOT_PROFILE_ALLOC,
  INGOT_PROFILE_COUNT,
  INGOT_PROFILE_CALL_STACK,
  INGOT_PROFILE_EDGES,
};

/* The global that holds a module's table. The code generator registers it. */
#define INGOT_PROFILE_TABLE_NAME "ingot-profile-table"
/* Stands for <main> as a caller. */
#define INGOT_PROFILE_MAIN UINT32_MAX

/* What is charged to one source function, or to one stack of them. Times are in nanoseconds. */
typedef struct IngotCosts {
  uint64_t entries, bytes, time, collector_time;
} IngotCosts;

/* The start of a module's table. An IngotCosts for each function follows; sites come last. The
   offsets count from here. In the mode `call-stack`, further functions without costs stand for the
   lines of calls. */
typedef struct IngotProfileTable {
  uint32_t mode, charges_stacks;
  uint32_t function_count, call_count;
  uint32_t calls_offset; /* Pairs of 32-bit indexes: the caller, the callee. */
  uint32_t names_offset; /* For each function three C strings: its name, file and line. */
  /* The runtime's. */
  uint64_t first_function;
  struct IngotProfileTable* next;
} IngotProfileTable;

/* The markers that are open at a place in a function. `depth` 32-bit indexes follow, outermost
   first. */
typedef struct IngotProfileSite {
  const IngotCosts* last_base;
  IngotCosts* last_result;
  uint32_t offset, depth;
} IngotProfileSite;

/* The global that holds a module's counts of edges. The code generator registers it. */
#define INGOT_EDGE_TABLE_NAME "ingot-edge-table"

/* The start of that table. For each function an IngotEdgeRow follows, and then its branches' rows.
 */
typedef struct IngotEdgeTable {
  uint64_t bytes; /* With this head. */
  struct IngotEdgeTable* next;
} IngotEdgeTable;

/* The 64-bit counts follow it: a function's entries, or one for each edge of a branch. */
typedef struct IngotEdgeRow {
  uint64_t hash;
  uint32_t is_function, counts;
} IngotEdgeRow;

/* What is being charged now. */
extern IngotCosts* volatile ingot_profile_current;
/* Is never reported. It takes what the runtime allocates for code that has charged it already. */
extern IngotCosts ingot_profile_ignored;

/* Called by compiled code alone. */
void ingot_profile_register(IngotProfileTable* table);
void ingot_profile_register_edges_v2(IngotEdgeTable* table);
/* The stack `base`, with a site's markers on top. */
IngotCosts* ingot_profile_step(IngotCosts* base, IngotProfileSite* site);
/* Remembers the current stack as the origin of an exception. */
void ingot_profile_raise(void);

#ifdef __cplusplus
}
#endif

#endif /* INGOT_PROFILE_ABI_H_ */
