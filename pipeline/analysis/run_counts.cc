#include "pipeline/analysis/run_counts.h"

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "pipeline/ir/graph.h"

namespace ingot::analysis {
namespace {

using ir::BlockId;

constexpr double kShareOfHotWork = 0.995;
// Fewer runs than this say nothing of where a longer run would spend its time.
constexpr uint64_t kLeastHotRuns = 100;

// How often an edge is taken, if its block runs `runs` times.
uint64_t FlowAlong(const ir::Terminator& terminator, size_t edge, uint64_t runs) {
  const uint32_t weight = terminator.edges[edge].weight;
  if (weight != 0 && terminator.edges.size() > 1) return CountOfWeight(weight);
  if (terminator.op != ir::Op::kSwitch) return edge == 0 ? runs : 0;
  const size_t edges = terminator.edges.size();
  return (runs + edges - 1) / edges;
}

}  // namespace

uint32_t WeightOfCount(uint64_t count) { return std::min<uint64_t>(count, UINT32_MAX - 1) + 1; }

RunCounts::RunCounts(const ir::Function& function) {
  if (!function.runs || function.blocks.empty()) return;
  const std::vector<BlockId> order = ir::ReversePostorder(function);
  // What flows along back edges is only known after a first sweep.
  ir::IdVector<BlockId, uint64_t> arriving(function.blocks.size(), 0);
  counts_.resize(function.blocks.size());
  for (int sweep = 0; sweep < 2; ++sweep) {
    arriving[ir::kEntryBlock] = *function.runs;
    for (const BlockId id : order) {
      counts_[id] = std::min<uint64_t>(std::exchange(arriving[id], 0), UINT32_MAX);
      const ir::Terminator& terminator = function.blocks[id].terminator;
      for (size_t edge = 0; edge < terminator.edges.size(); ++edge) {
        arriving[terminator.edges[edge].target] += FlowAlong(terminator, edge, counts_[id]);
      }
    }
  }
  for (const BlockId id : order) work_ += 1.0 * counts_[id] * function.blocks[id].length();
}

uint64_t RunCounts::Along(BlockId from, const ir::Terminator& terminator, size_t edge) const {
  return is_known() ? FlowAlong(terminator, edge, Of(from)) : 0;
}

uint64_t LeastHotCount(const ir::Module& module) {
  std::map<uint64_t, uint64_t, std::greater<>> instructions_by_count;
  for (const ir::Function& function : module.functions) {
    const RunCounts counts(function);
    if (!counts.is_known()) continue;
    for (const BlockId id : function.blocks.ids()) {
      instructions_by_count[counts.Of(id)] += function.blocks[id].length();
    }
  }
  double wanted = 0;
  for (const auto& [count, instructions] : instructions_by_count) {
    wanted += kShareOfHotWork * count * instructions;
  }
  for (const auto& [count, instructions] : instructions_by_count) {
    wanted -= 1.0 * count * instructions;
    if (wanted <= 0) return std::max(count, kLeastHotRuns);
  }
  return UINT64_MAX;
}

}  // namespace ingot::analysis
