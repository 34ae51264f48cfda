// Names a function and its branches by their content, so that an edge profile finds them again
// after an edit has renamed and renumbered everything.
#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

struct EdgeSites {
  struct Branch {
    BlockId block;
    uint64_t hash;  // Of the block and its neighbours.
  };

  // The function must have a body. Stored profiles hold these hashes, so they must never change.
  explicit EdgeSites(const Function& function);

  uint64_t hash = 0;
  // In reverse postorder. Checks for overflow are not among them, since they seldom fail.
  std::vector<Branch> branches;
};

}  // namespace ingot::passes
