#pragma once

#include "codegen/direct/machine_ir.h"

namespace ingot::codegen::direct {

// Removes the instructions whose results nothing uses. It also makes a load an operand of the next
// instruction, if only that one uses it and can take it.
void CleanUp(Function& function);

}  // namespace ingot::codegen::direct
