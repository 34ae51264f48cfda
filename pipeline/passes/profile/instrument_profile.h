// The pass that turns markers into measurements. docs/profiling.md describes it.
#pragma once

#include "pipeline/passes/pass.h"

namespace ingot::passes {

ModulePass InstrumentProfile;

}  // namespace ingot::passes
