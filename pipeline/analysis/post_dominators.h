// Post-dominators, and the control dependence that follows from them.
#pragma once

#include <cstdint>

#include "pipeline/analysis/loops.h"
#include "pipeline/ir/graph.h"

namespace ingot::analysis {

// The tree's root is one more node, numbered `graph.size()`, that stands for leaving the function.
// Nodes without successors lead to it, and so does the header of each loop that has no way out.
ir::DominatorTree PostDominators(const ir::Graph& graph, const LoopForest& loops);

// Has an arc from each branch to the nodes whose running it decides. A nest of loops that all end
// in their tests makes this graph quadratic, so it is for people rather than for passes.
ir::Graph ControlDependence(const ir::Graph& graph, const ir::DominatorTree& post_dominators);

}  // namespace ingot::analysis
