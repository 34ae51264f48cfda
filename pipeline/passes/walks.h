// Questions about a function, a module or a graph that several passes ask.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <vector>

#include "pipeline/analysis/loops.h"
#include "pipeline/ir/graph.h"
#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

inline bool IsIndirectCall(Op op) { return ir::IsCall(op) && !ir::IsDirectCall(op); }

// The instructions of a function, const or not, without its terminators.
auto InstructionsOf(auto& function) {
  return function.blocks | std::views::transform(&Block::instructions) | std::views::join;
}

// By value: the instruction that gives it, or null. Good until the function changes.
IdVector<ValueId, const Instruction*> DefinitionsOf(const Function& function);

// The measure of budgets, which leaves nothing out: instructions, operands, edges, parameters and
// locals count 1 each.
size_t WeightOf(const Block& block);
size_t WeightOf(const Function& function);

inline bool Holds(const Block& block, Op op) {
  return std::ranges::count(block.instructions, op, &Instruction::op) > 0;
}
bool HasScopeMarkers(const Block& block);
bool HasScopeMarkers(const Function& function);

// The parameters of an edge's target that receive the edge's arguments.
inline absl::Span<const ValueId> Receivers(const Function& function, const Edge& edge) {
  return absl::MakeConstSpan(function.blocks[edge.target].params).last(edge.args.size());
}
// Those before them, which receive what the terminator produces.
inline absl::Span<const ValueId> Produced(const Function& function, const Edge& edge) {
  const absl::Span<const ValueId> params = function.blocks[edge.target].params;
  return params.first(params.size() - edge.args.size());
}

// By type: whether the module's own code or globals can make a `bogus` value of it.
IdVector<TypeId, bool> TypesMadeBogus(const Module& module);

bool HasSafepoints(const Module& module, const Function& function);

// The variables that may point to an object that moves: all references but those made of bits.
IdVector<ValueId, bool> MovableValues(const Function& function);

// Marks every node that a marked one reaches, along the arcs or against them.
enum class Direction { kForward, kBackward };
void Spread(const ir::Graph& graph, Direction direction, std::vector<bool>& marked);

// The nodes of each component, by rising component.
std::vector<absl::Span<const uint32_t>> MembersOf(const ir::Components& components);

// Makes each loop's item cover the loops inside it, with `outer = combine(outer, inner)`.
void FoldIntoOuterLoops(const analysis::LoopForest& forest, auto& by_loop, auto combine) {
  for (size_t loop = by_loop.size(); loop-- > 0;) {
    const uint32_t parent = forest.loops()[loop].parent;
    if (parent != analysis::kNoLoop) by_loop[parent] = combine(by_loop[parent], by_loop[loop]);
  }
}

}  // namespace ingot::passes
