// Ingot's own code generator. docs/generators.md describes it.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "codegen/units/unit_format.h"

namespace ingot::codegen::direct {

// Compiles a unit to an ELF object, for a target whose row says that it has this generator. It
// fails only if the unit asks to be verified, and its register allocation is wrong. Thread-safe.
absl::StatusOr<std::string> Generate(const UnitContents& unit);

}  // namespace ingot::codegen::direct
