// Cuts a lowered module into units: the pieces that are compiled on their own.
//
// A function's unit holds its body and the signatures of what it names, with every name and id
// replaced by its order of first use. So equal bytes mean equal machine code, wherever the function
// stands and whatever things are called, and a hash of the bytes is a cache key.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/target/target.h"
#include "codegen/units/fingerprint.h"
#include "pipeline/ir/module.h"
#include "pipeline/support/executor.h"

namespace ingot::codegen {

enum class Emit : uint8_t { kObject, kAssembly, kLlvm };

enum class Generator : uint8_t { kAuto, kDirect, kLlvm };

// INGOT_ABI_VERSION.
inline constexpr uint32_t kLatestRuntimeAbi = 2;

struct Options {
  Target target;
  uint32_t level = 2;  // 0 to 3. In a unit it is LLVM's effort: 0, 1 or 2.
  Emit emit = Emit::kObject;
  bool verify = false;      // Run LLVM's verifier, or check the register allocation.
  bool debug_info = false;  // DWARF from the positions and markers, and unwind tables.
  uint32_t runtime_abi = kLatestRuntimeAbi;
  Generator generator = Generator::kLlvm;  // In a unit it is never kAuto.
};

// Whether a trap may find a function at an instruction of this operation.
inline bool MayBeInTrace(ir::Op op) {
  return (ir::IsCall(op) && !ir::IsTailCall(op)) || op == ir::Op::kForeignCall ||
         op == ir::Op::kTrap || ir::FamilyOf(op) == ir::Family::kMemory;
}

// A symbol of the final object.
struct Symbol {
  std::string name;
  bool is_local = true;
};

struct Unit {
  // All that a generator needs, the options included.
  std::string bytes;
  // The unit's code calls its n-th symbol kUnitSymbolPrefix + n. These index Units::symbols.
  std::vector<uint32_t> symbols;
  // False for the units of static data and of the entry points for C.
  bool is_function = false;
  // Whether it is for the direct generator.
  bool is_direct = false;
  // Of a function.
  uint32_t instructions = 0;
  Fingerprint fingerprint;
  // Of a function that keeps its frames: the names of an IngotTrace, which are no part of `bytes`.
  std::string frame_names;
};

// No C symbol starts like this.
inline constexpr absl::string_view kUnitSymbolPrefix = "ingot-";

struct Units {
  std::vector<Unit> units;
  std::vector<Symbol> symbols;
};

// The module's stage must be `rooted`. For assembly and LLVM text there is one unit, with the real
// names, whose output is the result.
Units MakeUnits(const ir::Module& module, const Options& options, Executor& executor);

}  // namespace ingot::codegen
