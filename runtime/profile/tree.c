/* The tree of the stacks that the program has had. */
#include <stdio.h>

#include "runtime/internal.h"
#include "runtime/profile/profiler.h"

enum {
  kMostNodes = 1 << 24,
  kBucketBits = 18,
  /* Up to these, `call-stack` keeps every frame of a recursion. */
  kExactDepth = 256,
  kExactNodes = 1 << 20,
};

static ProfileNode** buckets;
static const ProfileNode* raised_in;

void ingot_profile_start_tree(void) {
  ingot_profiler.nodes = (ProfileNode*)ingot_map(kMostNodes * sizeof(ProfileNode), 0).start;
  buckets = (ProfileNode**)ingot_map(sizeof(ProfileNode*) << kBucketBits, 0).start;
}

ProfileNode* ingot_profile_child(ProfileNode* parent, uintptr_t key) {
  const uint64_t golden = UINT64_C(0x9E3779B97F4A7C15);
  ProfileNode** bucket =
      &buckets[((uintptr_t)parent + key * golden) * golden >> (64 - kBucketBits)];
  for (ProfileNode* node = *bucket; node != NULL; node = node->next_in_bucket) {
    if (node->parent == parent && node->key == key) return node;
  }
  if (ingot_profiler.node_count == kMostNodes) return parent;
  ProfileNode* node = &ingot_profiler.nodes[ingot_profiler.node_count++];
  *node = (ProfileNode){
      .parent = parent, .next_in_bucket = *bucket, .key = key, .depth = parent->depth + 1};
  return *bucket = node;
}

static bool is_on_top(const ProfileNode* stack, uintptr_t function) {
  return stack->parent != NULL && stack->key == function;
}

/* Recursion is folded: a function that is on the stack already stays on top only until the next
   such function replaces it. So no function is lost, and the depth is bounded. */
static ProfileNode* push(ProfileNode* stack, uintptr_t function) {
  if (ingot_profiler.tables->mode == INGOT_PROFILE_CALL_STACK && stack->depth < kExactDepth &&
      ingot_profiler.node_count < kExactNodes) {
    return ingot_profile_child(stack, function);
  }
  if (is_on_top(stack, function)) return stack;
  const ProfileNode* earlier = stack;
  while (earlier != NULL && !is_on_top(earlier, function)) earlier = earlier->parent;
  if (earlier != NULL && stack->is_repeat) stack = stack->parent;
  if (is_on_top(stack, function)) return stack;
  ProfileNode* node = ingot_profile_child(stack, function);
  if (node != stack) node->is_repeat = earlier != NULL;
  return node;
}

IngotCosts* ingot_profile_step(IngotCosts* base, IngotProfileSite* site) {
  if (__builtin_expect(site->last_base == base, 1)) return site->last_result;
  const IngotProfileTable* table = (const IngotProfileTable*)((const char*)site - site->offset);
  const uint32_t* functions = (const uint32_t*)(site + 1);
  ProfileNode* stack = (ProfileNode*)base;
  for (uint32_t index = 0; index < site->depth; ++index) {
    stack = push(stack, table->first_function + functions[index]);
  }
  site->last_base = base;
  return site->last_result = &stack->costs;
}

static const ProfileNode* current_stack(void) {
  const IngotProfileTable* table = ingot_profiler.tables;
  const bool is_kept = table != NULL && table->mode == INGOT_PROFILE_CALL_STACK;
  return is_kept ? (const ProfileNode*)ingot_profile_current : &ingot_profile_hooks.root;
}

size_t ingot_source_stack(IngotSourceFunction* functions, size_t capacity) {
  const ProfileNode* node = current_stack();
  const size_t depth = node->depth;
  for (size_t index = 0; index < smaller(depth, capacity); ++index, node = node->parent) {
    functions[index] = ingot_profiler.functions[node->key];
  }
  return depth;
}

static IngotSourceStack number_of(const ProfileNode* node) {
  return node == NULL || node->parent == NULL ? 0
                                              : (IngotSourceStack)(node - ingot_profiler.nodes) + 1;
}

IngotSourceStack ingot_current_source_stack(void) { return number_of(current_stack()); }
IngotSourceStack ingot_raised_source_stack(void) { return number_of(raised_in); }

const IngotSourceFunction* ingot_source_stack_top(IngotSourceStack stack) {
  return stack == 0 ? NULL : &ingot_profiler.functions[ingot_profiler.nodes[stack - 1].key];
}

IngotSourceStack ingot_source_stack_below(IngotSourceStack stack) {
  return stack == 0 ? 0 : number_of(ingot_profiler.nodes[stack - 1].parent);
}

static void print_stack(const ProfileNode* node) {
  fflush(stdout);
  for (; node != NULL && node->parent != NULL; node = node->parent) {
    const IngotSourceFunction* function = &ingot_profiler.functions[node->key];
    if (function->line == 0) {
      fprintf(stderr, "  in %s\n", function->name);
    } else {
      fprintf(stderr, "  in %s (%s:%u)\n", function->name, function->file, function->line);
    }
  }
}

void ingot_print_source_stack(void) { print_stack(current_stack()); }
void ingot_profile_raise(void) { raised_in = current_stack(); }
void ingot_profile_print_raise(void) { print_stack(raised_in); }
