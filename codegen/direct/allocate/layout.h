// The order in which blocks get their registers, and stand in the code.
#pragma once

#include <vector>

#include "codegen/direct/allocate/lists.h"
#include "codegen/direct/machine_ir.h"

namespace ingot::codegen::direct {

// A block follows its likeliest predecessor where it can, a loop's blocks stand together, and what
// only rare edges lead to comes last. Every block comes after one of its predecessors, and so after
// its dominators.
struct Layout {
  explicit Layout(const Function& function);

  std::vector<BlockId> order;    // Of the reachable blocks.
  std::vector<uint32_t> rank;    // By block: its index in `order`, or kNone.
  std::vector<uint32_t> rarity;  // By block: the fewest rare edges on a way to it.
  Lists<uint32_t> arrivals;      // By block: the edges to it from reachable blocks.
};

}  // namespace ingot::codegen::direct
