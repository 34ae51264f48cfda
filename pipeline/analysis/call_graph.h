// Which functions call which.
#pragma once

#include "pipeline/ir/graph.h"
#include "pipeline/ir/module.h"

namespace ingot::analysis {

// Nodes are the indexes of functions, with one arc for each direct call or tail call.
ir::Graph CallGraph(const ir::Module& module);

}  // namespace ingot::analysis
