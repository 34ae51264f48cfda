// Static estimates of how often edges are taken and blocks run.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "pipeline/analysis/loops.h"
#include "pipeline/ir/graph.h"
#include "pipeline/ir/module.h"

namespace ingot::analysis {

// Weights that the function states are believed. Otherwise a loop goes round 10 times; and
// handlers, overflow, the collector, and paths that can only raise or never return are cold.
//
// Immutable, and keeps no reference to its arguments.
class Frequencies {
 public:
  using Weights = absl::InlinedVector<uint32_t, 2>;

  Frequencies(const ir::Module& module, const ir::Function& function, const ir::Graph& graph,
              const LoopForest& loops);

  // One for each edge of the block, none of them 0; none at all if the block is unreachable.
  const Weights& weights(ir::BlockId block) const { return weights_[block]; }
  // For each run of the function. 0 if the block is unreachable.
  double Of(ir::BlockId block) const { return frequencies_[block]; }

 private:
  void Weigh(const ir::Module& module, const ir::Function& function, const LoopForest& loops);
  void Propagate(const ir::Graph& graph, const LoopForest& loops);

  ir::IdVector<ir::BlockId, Weights> weights_;
  ir::IdVector<ir::BlockId, double> frequencies_;
};

}  // namespace ingot::analysis
