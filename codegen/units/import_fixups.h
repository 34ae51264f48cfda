// What a global holds of an imported one is known only once the program is linked, and no
// relocation can read a value. So such a place starts as zero, and the runtime fills it in.
#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/ir/module.h"

namespace ingot::codegen {

// As IngotFixup.
struct Fixup {
  ir::GlobalId place, source;
  uint64_t offset, bytes, shift;
};

// Takes the values of cells out of `global`, and appends what puts them back. Its `args` name no
// cell whose value is known.
void TakeFixups(const ir::Module& module, ir::GlobalId id, ir::Global& global,
                std::vector<Fixup>& fixups);

// A sequence whose elements are an IngotFixupTable and its rows. Its `args` name globals of the
// same module as the fixups do, and stand for their addresses.
ir::Global MakeFixupTable(const std::vector<Fixup>& fixups);

}  // namespace ingot::codegen
