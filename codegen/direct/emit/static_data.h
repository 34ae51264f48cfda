#pragma once

#include <optional>

#include "codegen/direct/emit/unit_symbols.h"

namespace ingot::codegen::direct {

// Writes the globals that a unit defines. Gives the address of their IngotStaticRoots, if any of
// them has mutable references.
std::optional<Operand> WriteGlobals(const ir::Module& module, const UnitSymbols& symbols,
                                    ObjectWriter& object);

}  // namespace ingot::codegen::direct
