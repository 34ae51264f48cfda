// The reference interpreter: what a module means, at the stages before layout. docs/interpreter.md
// says what it checks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pipeline/ir/module.h"
#include "pipeline/ir/verifier/verifier.h"

namespace ingot::ir {

struct InterpreterOptions {
  // The program's argv.
  std::vector<std::string> arguments;
  // Shared libraries that foreigns are looked up in, before the C and math libraries.
  std::vector<std::string> libraries;
  // If set, the ingot_print functions append to it instead of writing to standard output.
  std::string* output = nullptr;
  // A step is the start of a block.
  uint64_t max_steps = UINT64_MAX;
  size_t max_stack_bytes = size_t{4} << 30;
  size_t max_heap_bytes = size_t{4} << 30;
};

// Why a program ended before its entry function returned.
struct Trap {
  enum class Kind : uint8_t {
    kUndefined,    // It did what the IR gives no meaning, so that compiled code may do anything.
    kUncaught,     // An exception left the entry function, or one that C called.
    kTrapped,      // It ran a `trap`, or went outside a guarded memory.
    kLimit,        // It ran out of steps, stack or heap.
    kUnavailable,  // It needs a C symbol that was not found, or another module.
  };
  Kind kind = Kind::kUndefined;
  std::string message;
  Place place;
  Position position;
};

struct InterpreterResult {
  int exit_status = 0;  // 1 after a trap.
  std::optional<Trap> trap;
  uint64_t steps = 0;
};

// Runs the entry function of a verified module. The error is for a module that cannot start. The
// program's C calls happen in this process, so never give it a stranger's module. Runs may overlap
// if those calls allow it.
absl::StatusOr<InterpreterResult> Interpret(const Module& module,
                                            const InterpreterOptions& options = {});

}  // namespace ingot::ir
