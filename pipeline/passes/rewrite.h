// Small rewrites that several passes share.
#pragma once

#include <algorithm>
#include <utility>

#include "pipeline/ir/edit.h"
#include "pipeline/passes/pass.h"

namespace ingot::passes {

template <typename List, typename Items = List>
void Append(List& list, const Items& items) {
  list.insert(list.end(), items.begin(), items.end());
}
template <typename List, typename Items = List>
void Prepend(List& list, const Items& items) {
  list.insert(list.begin(), items.begin(), items.end());
}

inline ValueList NewVariables(Function& function, absl::Span<const TypeId> types) {
  ValueList variables;
  for (const TypeId type : types) variables.push_back(function.NewVariable(type));
  return variables;
}

inline Terminator JumpTo(BlockId target, ValueList args, ir::Position position) {
  return {{.op = Op::kJump, .position = position}, {{target, std::move(args)}}};
}

// The jump that does what a terminator does when it takes this edge, producing `produced` if that
// is valid.
inline Terminator JumpAlong(const Terminator& terminator, size_t index, ValueId produced = {}) {
  ValueList args = terminator.edges[index].args;
  if (produced.valid()) args.insert(args.begin(), produced);
  return JumpTo(terminator.edges[index].target, std::move(args), terminator.position);
}

// Removes the unreachable blocks, counts them, and invalidates the analyses if there were any.
inline void RemoveDeadBlocks(Function& function, FunctionContext& context) {
  const size_t removed = ir::RemoveUnreachableBlocks(function);
  context.changes.Add("dead-blocks", removed);
  if (removed > 0) context.analyses.Invalidate();
}

}  // namespace ingot::passes
