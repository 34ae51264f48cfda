// The IngotWasmDescription by which the runtime links a module.
#pragma once

#include <string>
#include <vector>

#include "pipeline/formats/wasm/declarations.h"

namespace ingot::formats::wasm {

struct OfferedExport {
  Link link;
  uint32_t request = 0;  // That calls or reads it.
};

// The exports that the description lists, in its order, with no requests yet.
std::vector<OfferedExport> OfferedExports(const Declarations& declarations);

std::string Describe(Declarations& declarations, const std::vector<OfferedExport>& exports);

}  // namespace ingot::formats::wasm
