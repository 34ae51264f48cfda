// The code through which a module meets the runtime, C and other modules.
#pragma once

#include "pipeline/formats/wasm/declarations.h"

namespace ingot::formats::wasm {

// Gives bodies to the imported functions, and adds the module's IngotWasmModule. A module with no
// library name also gets an entry.
void AddInterface(Declarations& declarations, ir::FunctionId initializer,
                  absl::string_view library_name);

}  // namespace ingot::formats::wasm
