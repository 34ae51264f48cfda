// Register allocation, in time linear in the code and its live sets.
//
// One walk over the blocks keeps track of which variable each register holds. When it needs a
// register, it takes the one whose variable is needed last. A block starts with the registers of
// its likeliest predecessor, and a loop with what it uses most; other edges get moves. Rare blocks
// come last, so they adapt to the rest and bear its spills. Afterwards a variable is stored where
// it is defined, if that is cheaper than storing it wherever it lost its register.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "codegen/direct/allocate/layout.h"
#include "codegen/direct/allocate/moves.h"

namespace ingot::codegen::direct {

struct Allocation {
  std::vector<Move> moves;
  std::vector<Range> before;           // By instruction: the moves to make first, in order.
  std::vector<Range> along;            // By edge.
  std::vector<uint32_t> slot_offsets;  // From the first slot.
  uint32_t slot_bytes = 0;
  RegSet written = 0;  // By the function, or by what it calls.
  bool makes_calls = false;
};

// Gives every variable among the operands of instructions its register.
Allocation Allocate(Function& function, const Layout& layout, const RegisterFile& registers);

// Follows every variable through the registers and slots on all paths, and fails if an instruction
// may read another value than it names. It shares no code or analysis with Allocate().
absl::Status CheckAllocation(const Function& function, const Allocation& allocation,
                             const RegisterFile& registers);

}  // namespace ingot::codegen::direct
