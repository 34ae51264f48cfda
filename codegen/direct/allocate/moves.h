// The moves that register allocation adds.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/direct/machine.h"

namespace ingot::codegen::direct {

struct Place {
  enum Form : uint8_t {
    kRegister,
    kSlot,      // Of the frame. In a draft, the index is that of the slot's variable.
    kConstant,  // A number or a symbol in Function::operands.
  };
  Form form;
  uint32_t index;
  friend auto operator<=>(const Place&, const Place&) = default;
};

struct Move {
  Place to, from;
  Kind kind;
  friend bool operator==(const Move&, const Move&) = default;
};

// Orders moves that are meant to happen at once, so that none overwrites what another still reads.
// A cycle is broken with a scratch register. Linear in time.
class MoveSequencer {
 public:
  // Only slots below `slots` are ever written.
  MoveSequencer(const RegisterFile& registers, size_t slots)
      : registers_(registers), places_(kRegisters + slots) {}

  // No two write the same place.
  void Sequence(absl::Span<const Move> parallel, std::vector<Move>& sequence);

 private:
  struct Traffic {
    uint32_t readers = 0;
    uint32_t writer = kNone;  // Among the moves that are still to be made.
  };

  // Null for a place that is never written.
  Traffic* TrafficAt(Place place);

  const RegisterFile& registers_;
  std::vector<Traffic> places_;
};

}  // namespace ingot::codegen::direct
