/* What the parts of the profiler share. */
#ifndef INGOT_RUNTIME_PROFILE_PROFILER_H_
#define INGOT_RUNTIME_PROFILE_PROFILER_H_

#include <stdbool.h>
#include <stdio.h>

#include "ingot/profile.h"
#include "runtime/profile_hooks.h"

typedef struct Profiler {
  IngotProfileTable* tables;      /* In the order of their functions. All have one mode. */
  IngotSourceFunction* functions; /* Those of all tables. */
  size_t function_count;
  ProfileNode* nodes; /* All but the root; each comes after its parent. */
  size_t node_count;
  /* The executable or shared library that holds the tables. */
  uintptr_t load_bias, code_start, code_end;
  const unsigned char* build_id;
  size_t build_id_bytes;
} Profiler;

extern Profiler ingot_profiler;

/* In the mode `time`, the key for frames that were not seen. */
enum { kUnknownAddress = 0 };

void ingot_profile_start_tree(void);
/* Finds or adds a node. Once there is no room for more it gives `parent`. A signal handler may call
   it, if nothing else does. */
ProfileNode* ingot_profile_child(ProfileNode* parent, uintptr_t key);

void ingot_profile_start_sampling(void);
void ingot_profile_stop_sampling(void);

void ingot_profile_print_raise(void);

void ingot_profile_write(FILE* file);

#endif /* INGOT_RUNTIME_PROFILE_PROFILER_H_ */
