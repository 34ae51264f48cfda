#include "pipeline/analysis/call_graph.h"

#include <vector>

namespace ingot::analysis {

ir::Graph CallGraph(const ir::Module& module) {
  std::vector<ir::Graph::Arc> arcs;
  for (const ir::FunctionId caller : module.functions.ids()) {
    for (const ir::Block& block : module.functions[caller].blocks) {
      const ir::Terminator& call = block.terminator;
      if (call.op == ir::Op::kCall || call.op == ir::Op::kTailCall) {
        arcs.emplace_back(caller.index, call.function().index);
      }
    }
  }
  return ir::Graph(module.functions.size(), arcs);
}

}  // namespace ingot::analysis
