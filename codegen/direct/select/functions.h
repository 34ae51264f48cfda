#pragma once

#include "codegen/direct/builder.h"
#include "codegen/direct/emit/unit_symbols.h"
#include "codegen/units/source_scopes.h"

namespace ingot::codegen::direct {

// Selects the instructions of one rooted function, whose blocks are in reverse postorder. `scopes`
// is null without debug information.
void BuildFunction(Builder& builder, const UnitContents& unit, const UnitSymbols& symbols,
                   ir::FunctionId id, SourceScopes* scopes);

}  // namespace ingot::codegen::direct
