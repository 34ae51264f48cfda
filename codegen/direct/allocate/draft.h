// What the walk over the blocks hands on, before variables have their slots.
#pragma once

#include <vector>

#include "codegen/direct/allocate/allocation.h"
#include "codegen/direct/allocate/liveness.h"

namespace ingot::codegen::direct {

struct DraftMove {
  Move move;
  // The variable in the source register, and whether its slot is known to hold it too.
  Var source = kNone;
  bool is_source_stored = false;
};

struct Spilling {
  bool is_stored_when_defined() const { return has_slot && defined <= stored; }

  bool has_slot = false;
  // How often it gets a value in a register, and how often the draft stores it.
  float defined = 0, stored = 0;
};

struct Draft {
  std::vector<DraftMove> moves;
  std::vector<Range> before;       // By instruction, in order.
  std::vector<Range> along;        // By edge, all at once.
  std::vector<Spilling> spilling;  // By variable.
  std::vector<Var> partner;        // By variable: a parameter that it is passed to, or kNone.
  RegSet written = 0;
};

// Also sets the registers of parameters, or kNoReg for those that arrive in their slots.
Draft AssignRegisters(Function& function, const Layout& layout, const Liveness& liveness,
                      const RegisterFile& registers);

// Gives variables their slots, and puts the moves in their last form.
Allocation AssignSlots(const Function& function, const Layout& layout, const Liveness& liveness,
                       const RegisterFile& registers, const Draft& draft);

}  // namespace ingot::codegen::direct
