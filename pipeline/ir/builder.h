// Appends instructions to the blocks of a function.
#pragma once

#include <string>

#include "absl/types/span.h"
#include "pipeline/ir/module.h"

namespace ingot::ir {

// Holds no reference into the function's tables, so others may add to them meanwhile. It checks
// nothing: an ill-typed instruction is left for the verifier to report.
class Builder {
 public:
  Builder(const Module& module, Function& function) : module_(module), function_(function) {}

  // A new block that ends in `unreachable`, with fresh parameters. The current block stays.
  BlockId AddBlock(absl::Span<const TypeId> param_types = {}, std::string name = "");
  void SetBlock(BlockId block) { block_ = block; }
  BlockId block() const { return block_; }
  ValueId Param(BlockId block, size_t index) const { return function_.blocks[block].params[index]; }
  // For the instructions that follow.
  void SetPosition(Position position) { position_ = position; }

  ValueId Constant(TypeId type, uint64_t bits) { return function_.Constant(type, bits); }
  ValueId GlobalValue(GlobalId global);

  // Gives the result, which is invalid if there is none. Its type follows from the operands.
  ValueId Emit(Op op, ValueList args, Immediates immediates = {});
  // The same with the result's type given, as operations with OpInfo::states_type need.
  ValueId Emit(Op op, TypeId result_type, ValueList args, Immediates immediates = {});

  // These end the current block.
  Terminator& Terminate(Op op, ValueList args = {}, absl::InlinedVector<Edge, 2> edges = {},
                        Immediates immediates = {});
  void Jump(BlockId target, ValueList args = {});
  // A switch on a bool, with the case 1 and a default.
  void Branch(ValueId condition, Edge if_true, Edge if_false);

 private:
  const Module& module_;
  Function& function_;
  BlockId block_;
  Position position_;
};

}  // namespace ingot::ir
