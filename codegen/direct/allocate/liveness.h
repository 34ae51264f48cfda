// Where variables are live and used. Live sets can be as large as the square of a function, so
// they have a budget, and the variables that come after it is spent are homed.
#pragma once

#include <array>
#include <vector>

#include "codegen/direct/allocate/layout.h"

namespace ingot::codegen::direct {

// A position counts instructions in the order of the layout.
struct Use {
  uint32_t position;
  BlockId block;
};

// A number for the integer bank, and one for the other.
using ByBank = std::array<int, 2>;
constexpr size_t BankIndex(Kind kind) { return kind == Kind::kInteger ? 0 : 1; }

struct Liveness {
  // Also sets Operand::is_last in all instructions and parameters.
  Liveness(Function& function, const Layout& layout);

  Lists<Var> live_in;            // By block, without its parameters.
  Lists<Use> uses;               // By variable, in order. An edge's are at its terminator.
  std::vector<uint32_t> start;   // By block: the position of its first instruction.
  std::vector<ByBank> pressure;  // By block: the most that are live at once.
};

}  // namespace ingot::codegen::direct
