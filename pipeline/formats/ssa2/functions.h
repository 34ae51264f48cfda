// Translates the bodies of an SSA2 program's functions.
#pragma once

#include <vector>

#include "pipeline/formats/ssa2/declarations.h"
#include "pipeline/formats/ssa2/writer.h"

namespace ingot::ssa2 {

// Gives every function its blocks, or reports an error. The result holds each one's origins.
ir::IdVector<ir::FunctionId, std::vector<Origin>> TranslateFunctions(Declarations& declarations);

// SSA2 computes a sum and tests it for overflow separately. In a verified function, this makes the
// code after a successful test use the test's own result, and drops the first computation if
// nothing else needs it.
void FuseOverflowChecks(ir::Function& function);

}  // namespace ingot::ssa2
