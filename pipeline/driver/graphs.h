// Draws the graphs of `ingot view`, as Graphviz source.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "pipeline/ir/module.h"

namespace ingot::driver {

// The one kind of graph that shows the whole module.
inline constexpr absl::string_view kCallGraph = "calls";

std::string DrawCalls(const ir::Module& module);

// `kind` is any other of GraphKinds().
std::string DrawFunction(absl::string_view kind, const ir::Module& module,
                         const ir::Function& function);

}  // namespace ingot::driver
