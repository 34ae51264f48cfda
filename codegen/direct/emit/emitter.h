// Writes a function whose registers are allocated: its frame, its blocks in order, and the moves
// between them.
#pragma once

#include <vector>

#include "codegen/direct/allocate/allocation.h"
#include "codegen/direct/emit/object_writer.h"

namespace ingot::codegen::direct {

// From the stack pointer up, a frame has outgoing arguments, local memory, slots and saved
// registers. It is made at the start, and its size never changes.
struct Frame {
  Frame(const Function& function, const Allocation& allocation, const RegisterFile& registers);

  uint32_t locals = 0, slots = 0, saved = 0;  // Where they start.
  uint32_t bytes = 0;
  uint32_t pushed_by_call = 0;
  RegSet saved_registers = 0;  // In rising order, a word each.
};

// What the tables about a function need to know. Offsets are in the object's text.
struct Emitted {
  enum Change : uint32_t { kFrameMade, kRegistersSaved, kFrameGone, kFrameBack };
  // From this offset on, something holds.
  struct Mark {
    uint32_t offset, what;
  };

  Frame frame;
  uint32_t start = 0, end = 0;
  uint32_t body = 0;            // After the frame is made.
  std::vector<Mark> changes;    // Of the frame.
  std::vector<Mark> locations;  // Indexes of Function::locations.
  std::vector<Mark> inlinings;  // Position::inlined, of the instructions that may trap.
};

Emitted Emit(const Function& function, const Layout& layout, const Allocation& allocation,
             const Machine& machine, ObjectWriter& object);

}  // namespace ingot::codegen::direct
