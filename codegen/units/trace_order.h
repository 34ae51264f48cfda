// LLVM writes the runs of an IngotTrace in the order of a table that is hashed by addresses, which
// differs from one worker to the next.
#pragma once

#include <string>

#include "codegen/units/elf_object.h"

namespace ingot::codegen {

// Sorts the runs of the object's trace, if it has one, by their lists. The section then points into
// `storage`.
void OrderTrace(ElfObject& object, std::string& storage);

}  // namespace ingot::codegen
