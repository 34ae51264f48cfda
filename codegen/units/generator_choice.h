// Which generator compiles a unit. docs/generators.md gives the reasons.
#pragma once

#include "codegen/units/unit.h"
#include "pipeline/ir/module.h"

namespace ingot::codegen {

// These give kDirect or kLlvm. The first looks at nothing of the module but the function.
Generator GeneratorOfFunction(const ir::Function& function, const Options& options);
Generator GeneratorOfData(const Options& options);

}  // namespace ingot::codegen
