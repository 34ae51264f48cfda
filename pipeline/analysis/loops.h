// The loop nesting forest of any graph, reducible or not.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "pipeline/ir/graph.h"

namespace ingot::analysis {

inline constexpr uint32_t kNoLoop = UINT32_MAX;

// A loop is a strongly connected set of nodes, and its header the first of them that a depth-first
// walk meets. The loops inside it are those that remain without the header. So every cycle passes
// through the header of a loop that holds the whole cycle: the headers are a feedback vertex set.
// Nodes that the root does not reach are in no loop.
//
// Built in near-linear time, however deep the nest. Immutable, and keeps no reference to the graph.
class LoopForest {
 public:
  struct Loop {
    uint32_t header = ir::kNoNode;
    uint32_t parent = kNoLoop;
    uint32_t depth = 1;
    uint32_t end = 0;  // The loops inside this one are those after it and before `end`.
    // Some arc from outside enters at another node than the header.
    bool irreducible = false;
  };

  LoopForest(const ir::Graph& graph, uint32_t root);

  // Each loop comes before those inside it.
  const std::vector<Loop>& loops() const { return loops_; }
  // The innermost loop that holds a node, or kNoLoop.
  uint32_t LoopOf(uint32_t node) const { return loop_of_[node]; }
  // How many loops hold a node.
  uint32_t Depth(uint32_t node) const {
    return loop_of_[node] == kNoLoop ? 0 : loops_[loop_of_[node]].depth;
  }
  bool IsHeader(uint32_t node) const {
    return loop_of_[node] != kNoLoop && loops_[loop_of_[node]].header == node;
  }
  // In constant time. kNoLoop stands for the whole graph.
  bool Contains(uint32_t loop, uint32_t node) const {
    return loop == kNoLoop || (loop <= loop_of_[node] && loop_of_[node] < loops_[loop].end);
  }
  // Whether an arc leads to the header of a loop from inside it. Without these there is no cycle.
  bool IsBackArc(uint32_t from, uint32_t to) const {
    return IsHeader(to) && Contains(loop_of_[to], from);
  }
  // The nodes of a loop, those of inner loops included, with the header first.
  absl::Span<const uint32_t> Nodes(uint32_t loop) const {
    return {nodes_.data() + starts_[loop], starts_[loops_[loop].end] - starts_[loop]};
  }

 private:
  std::vector<Loop> loops_;
  std::vector<uint32_t> loop_of_;
  std::vector<uint32_t> nodes_;   // Ordered by innermost loop.
  std::vector<uint32_t> starts_;  // By loop, and one more: where its own nodes start.
};

}  // namespace ingot::analysis
