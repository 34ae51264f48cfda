#include "pipeline/passes/profile/edge_sites.h"

#include <bit>

#include "pipeline/ir/graph.h"

namespace ingot::passes {
namespace {

void Mix(uint64_t& hash, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  hash = (std::rotl(hash, 29) + word + 1) * kGoldenRatio;
}

// It leaves out names, types, markers and all that is numbered across the module.
uint64_t HashOf(const Function& function, const Block& block) {
  uint64_t hash = 0;
  Mix(hash, block.params.size());
  ir::ForEachInstruction(block, [&](const Instruction& instruction) {
    if (ir::IsProfileMarker(instruction.op)) return;
    for (const char letter : ir::InfoOf(instruction.op).name) Mix(hash, letter);
    if (instruction.Names(ir::Immediate::kField)) Mix(hash, instruction.field());
    for (const ValueId arg : instruction.args) {
      const ir::Value& value = function.values[arg];
      Mix(hash, value.is_constant() ? value.bits + 1 : 0);
    }
  });
  Mix(hash, block.terminator.edges.size());
  return hash;
}

}  // namespace

EdgeSites::EdgeSites(const Function& function) {
  const std::vector<BlockId> order = ir::ReversePostorder(function);
  BlockTable<uint64_t> own(function), place(function);
  for (size_t index = 0; index < order.size(); ++index) {
    own[order[index]] = HashOf(function, function.blocks[order[index]]);
    place[order[index]] = index;
  }
  BlockTable<uint64_t> ways_in(function);
  for (const BlockId id : order) {
    const Terminator& terminator = function.blocks[id].terminator;
    uint64_t nearby = ways_in[id];
    Mix(nearby, own[id]);
    Mix(hash, own[id]);
    for (const Edge& edge : terminator.edges) {
      Mix(hash, place[edge.target]);
      Mix(nearby, own[edge.target]);
      Mix(ways_in[edge.target], own[id]);
    }
    const bool is_counted = terminator.edges.size() > 1 && !ir::IsChecked(terminator.op);
    if (is_counted) branches.push_back({id, nearby});
  }
}

}  // namespace ingot::passes
