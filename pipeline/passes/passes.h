// The entry point of every pass. Each one's file opens with what it does.
#pragma once

#include "pipeline/passes/pass.h"

namespace ingot::passes {

// Lowering.
ModulePass ConvertClosures;

}  // namespace ingot::passes
