// MLton lists a datatype's constructors, and the arms of a case, in an order that edits elsewhere
// change. These give both an order that follows from the constructors alone, so that a function's
// code stays in the cache.
#pragma once

#include "pipeline/formats/ssa2/syntax.h"

namespace ingot::ssa2 {

// It also fills in the `numbers` of the exceptions, so that none depends on which others exist.
void OrderConstructors(Program& program);

}  // namespace ingot::ssa2
