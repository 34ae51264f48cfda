// Declares the parts of the runtime that instrumented code uses.
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "pipeline/ir/module.h"

namespace ingot::passes {

// Gives the index of `foreign`, which gets a name that no other has.
inline uint32_t AddRuntimeForeign(ir::Module& module, ir::Foreign foreign) {
  foreign.name = foreign.symbol;
  while (std::ranges::count(module.foreigns, foreign.name, &ir::Foreign::name) > 0) {
    foreign.name += "_";
  }
  return module.foreigns.Add(std::move(foreign)).index;
}

}  // namespace ingot::passes
