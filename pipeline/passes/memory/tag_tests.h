// How `layout` tests, in constant time, whether an object's tag is that of a type or of one that
// extends it. A front end may give its types any tags, so they are looked up in a hash table.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

struct TagTest {
  // If they are few, the tags that pass.
  std::vector<uint64_t> tags;
  // Otherwise a sequence of i32. Each tag that passes is at Slot() of one of the multipliers, and
  // most are at the first. The code of the test changes only when the table doubles.
  GlobalId table;
  std::array<uint32_t, 2> multipliers = {};
  uint32_t shift = 0;

  uint32_t Slot(uint32_t tag, uint32_t multiplier) const { return tag * multiplier >> shift; }
};

// For each type other than i64 that the module casts to. It adds the tables to `lowered_globals`.
absl::flat_hash_map<TypeId, TagTest> PlanTagTests(const Module& module,
                                                  IdVector<GlobalId, Global>& lowered_globals);

}  // namespace ingot::passes
