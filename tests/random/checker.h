// Compares what the interpreter makes of programs with what the compiler does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "pipeline/ir/module.h"
#include "tests/random/toolchain.h"

namespace ingot::random {

struct Case {
  ir::Module module;
  std::vector<std::string> passes;
  uint32_t min_blocks = 0;
  uint32_t llvm_level = 0;
  // Unit n goes to the direct generator if bit n modulo 64 is set, and the target has it.
  uint64_t direct_units = 0;
  bool checks_round_trips = false;
};

struct Verdict {
  enum class Kind : char {
    kAgrees,
    kTooLong,       // The interpreter ran out of steps: no fault, but no evidence either.
    kBadCase,       // It does not verify, is undefined, or has a pipeline that is refused.
    kRoundTrip,     // A stored form does not give the module back.
    kPassFailed,    // With an error, or by leaving IR that does not verify.
    kPassesDiffer,  // The interpreter gives another result after the passes before layout.
    kCodegenFailed,
    kCompilerCrashed,  // Or hung.
    kNativeDiffers,
  };
  Kind kind = Kind::kAgrees;
  std::string detail;

  bool is_fault() const { return kind > Kind::kTooLong; }
};

struct CheckerOptions {
  // It must have built the library that the cases call.
  const Toolchain& toolchain;
  // Without it the passes all run, but only the interpreter judges them.
  bool native = true;
};

// The cases are made and compiled in a child process, so that a crash costs only its own case, and
// they share one executable. The error is for a failure of the tools. Not thread-safe.
absl::StatusOr<std::vector<Verdict>> Check(const CheckerOptions& options, size_t count,
                                           absl::FunctionRef<Case(size_t)> make_case);

}  // namespace ingot::random
