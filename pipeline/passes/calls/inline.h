// The parts of `inline` that other passes use.
#pragma once

#include <cstddef>

#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

// Roughly the machine instructions.
size_t SizeOf(const Function& function);

// The weight that copies may add to code of this weight. Even the least code has room for many.
inline size_t RoomToGrow(size_t weight, size_t growth) {
  constexpr size_t kLeastWeight = 2000;
  return growth * (weight + kLeastWeight);
}

// Appends the callee's blocks to the caller, and makes the call that ends `site` a jump to them.
void Splice(Module& module, Function& caller, BlockId site, const Function& callee);

}  // namespace ingot::passes
