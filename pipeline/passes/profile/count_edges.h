// The step `count-edges` of `--profile edges`. It runs before the passes, so that the counts are of
// the input's own branches, and suit any pipeline.
#pragma once

#include "absl/status/status.h"
#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

// Makes a verified module count the entries of its functions and the edges of their branches, in a
// table that ingot/profile_abi.h lays out. Refuses a module that has been laid out.
absl::Status CountEdges(Module& module);

}  // namespace ingot::passes
