// Small rewrites that several optimizations share.
#pragma once

#include <utility>

#include "pipeline/ir/module.h"

namespace ingot::passes {

// The jump that does what a terminator does when it takes this edge, producing `produced` if that
// is valid.
inline ir::Terminator JumpAlong(const ir::Terminator& terminator, size_t index,
                                ir::ValueId produced = {}) {
  ir::Edge edge{terminator.edges[index].target, terminator.edges[index].args};
  if (produced.valid()) edge.args.insert(edge.args.begin(), produced);
  return {{.op = ir::Op::kJump, .position = terminator.position}, {std::move(edge)}};
}

}  // namespace ingot::passes
