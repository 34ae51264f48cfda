// A module's globals, tables and segments. What is known before the module runs becomes static
// data, which costs nothing at the start, and which the passes can look into.
#pragma once

#include "pipeline/formats/wasm/declarations.h"

namespace ingot::formats::wasm {

// Validates the constant expressions, sets the state of `declarations`, and adds a function that
// does the rest and then calls the start function. It comes before any code is translated.
ir::FunctionId AddInitializer(Declarations& declarations);

}  // namespace ingot::formats::wasm
