// A function as the interpreter runs it.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "pipeline/ir/module.h"

namespace ingot::ir::interpreter {

// Every value is one word: a scalar zero-extended, an integer in an `any` as 2n + 1, `bogus` as 0,
// code as its function's index plus 1, and all else, vectors too, as the address of an object's
// fields.
using Word = uint64_t;

inline Word Wrap(Word value, TypeId type) { return type == kI64 ? value << 1 | 1 : value; }
inline bool IsWrappedInteger(Word any) { return any % 2 == 1; }
inline Word CodeOf(FunctionId function) { return function.index + 1; }
inline FunctionId FunctionAt(Word code) { return FunctionId(code - 1); }

// Whether a word of this type may be an object's address.
inline bool IsTraced(const TypeTable& types, TypeId type) {
  return !IsScalar(type) && types.kind(type) != TypeKind::kCode;
}

class Procedure;

// A place where a function can be suspended. Its frame holds only what is live there, so deep
// recursion is cheap and dead objects are not kept.
struct SavePoint {
  Procedure* procedure = nullptr;
  const Block* block = nullptr;
  uint32_t instruction = 0;
  uint32_t traced = 0;  // How many of `registers`, from the first, may hold addresses.
  std::vector<uint32_t> registers;
};

// A stack. Each frame is the contents of a save point's registers, then the save point's address.
// A null address stands where the interpreter was entered.
using Frames = std::vector<Word>;

// The module must outlive it. Thread-compatible.
class Procedure {
 public:
  // `globals` has the value of each.
  Procedure(const Module& module, FunctionId id, const std::vector<Word>& globals);

  FunctionId id() const { return id_; }
  const Function& function() const { return function_; }
  // One for each value, then one for each local. All activations share them: those that are
  // suspended keep theirs in frames.
  Word* registers() { return registers_.data(); }
  Word* locals() { return registers() + function_.values.size(); }

  // What is live before the instruction of that index. One past the terminator, what its edges
  // need.
  const SavePoint& SavePointAt(const Block& block, uint32_t instruction);

 private:
  void FindLiveVariables();

  const Module& module_;
  const FunctionId id_;
  const Function& function_;
  std::vector<Word> registers_;
  IdVector<BlockId, std::vector<ValueId>> live_in_;  // Without the parameters.
  absl::flat_hash_map<std::pair<const Block*, uint32_t>, std::unique_ptr<SavePoint>> save_points_;
};

}  // namespace ingot::ir::interpreter
