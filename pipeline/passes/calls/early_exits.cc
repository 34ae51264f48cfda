#include "pipeline/passes/calls/early_exits.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/calls/inline.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

// Whether a block may run, and then run again in the call that follows.
bool CanBeRepeated(const Module& module, const Function& function, const Block& block) {
  const auto has_effect = [&](const Instruction& instruction) {
    return (ir::EffectsOf(module, function, instruction) & (ir::kWrites | ir::kSafepoint)) != 0;
  };
  return (block.terminator.op == Op::kReturn || !has_effect(block.terminator)) &&
         std::ranges::none_of(block.instructions, has_effect);
}

// The blocks on short paths from the entry to a return, in reverse postorder.
std::vector<BlockId> ShortPaths(const Module& module, const Function& function, size_t most) {
  absl::flat_hash_map<BlockId, size_t> distance = {{ir::kEntryBlock, 0}};
  std::vector<BlockId> near;
  for (const BlockId id : ir::ReversePostorder(function)) {
    const Block& block = function.blocks[id];
    if (!distance.contains(id)) continue;
    const size_t end = distance[id] + block.instructions.size() + block.terminator.edges.size() / 2;
    if (end > most || !CanBeRepeated(module, function, block)) continue;
    near.push_back(id);
    for (const Edge& edge : block.terminator.edges) {
      size_t& known = distance.try_emplace(edge.target, end).first->second;
      known = std::min(known, end);
    }
  }
  BlockTable<bool> returns(function);
  for (const BlockId id : std::views::reverse(near)) {
    const Terminator& exit = function.blocks[id].terminator;
    returns[id] = exit.op == Op::kReturn ||
                  std::ranges::any_of(
                      exit.edges, [&](const Edge& edge) -> bool { return returns[edge.target]; });
  }
  std::erase_if(near, [&](BlockId id) { return !returns[id]; });
  return near;
}

}  // namespace

std::optional<Function> EarlyExitsOf(const Module& module, FunctionId id, size_t max_size) {
  const Function& whole = module.functions[id];
  if (whole.blocks.empty() || !whole.locals.empty()) return std::nullopt;
  const std::vector<BlockId> kept = ShortPaths(module, whole, max_size / 2);
  if (kept.empty()) return std::nullopt;

  Function part;
  part.is_stub = module.keeps_frames;  // What is left of the call still has a frame of its own.
  part.signature = whole.signature;
  part.runs = whole.runs;
  ir::CloneBlocks(whole, kept, part);
  const BlockId other = part.blocks.Add({});
  part.blocks[other].terminator = {{.op = Op::kTailCall,
                                    .args = part.blocks[ir::kEntryBlock].params,
                                    .immediates = {id.index},
                                    .position = whole.position}};
  absl::flat_hash_map<BlockId, size_t> place;
  for (const BlockId block : kept) place.emplace(block, place.size());
  for (size_t index = 0; index < kept.size(); ++index) {
    const auto& edges = whole.blocks[kept[index]].terminator.edges;
    for (size_t edge = 0; edge < edges.size(); ++edge) {
      const auto target = place.find(edges[edge].target);
      if (target != place.end() && target->second > index) continue;
      Block leaving{.terminator = JumpTo(other, {}, whole.position)};
      for (const ValueId value : Produced(whole, edges[edge])) {
        leaving.params.push_back(part.NewVariable(whole.TypeOf(value)));
      }
      const BlockId added = part.blocks.Add(std::move(leaving));
      part.blocks[BlockId(index)].terminator.edges[edge] = {added, {}, edges[edge].weight};
    }
  }
  ir::Compact(part);
  if (SizeOf(part) > max_size) return std::nullopt;
  return part;
}

}  // namespace ingot::passes
