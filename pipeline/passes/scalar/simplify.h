// The algebra that `shrink`, `sccp` and `gvn` share: what an instruction amounts to, given what is
// known of its operands.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

// The edge that a terminator is sure to take, and the value that it produces there, if any.
struct Decision {
  size_t edge = 0;
  ValueId produced;
};

// It makes no instruction, so it only ever answers with a value that is already available. It may
// add constants and globals to the function's values. Thread-compatible.
class Simplifier {
 public:
  Simplifier(const Module& module, Function& function, bool fold_globals)
      : module_(module), function_(function), fold_globals_(fold_globals) {}
  virtual ~Simplifier() = default;

  // A value that equals the instruction's result, or an invalid one. The operands are canonical.
  ValueId Simplify(const Instruction& instruction);
  // For checked arithmetic and `any.cast`. The operands are canonical.
  std::optional<Decision> Decide(const Instruction& terminator);
  // The constant that a value is, or the variant that it holds.
  std::optional<uint64_t> KnownCase(ValueId value);
  // The function that a `code` is the address of, or an invalid id.
  FunctionId KnownCode(ValueId value);
  // The function and the captures that a closure is made of, or invalid ids.
  std::pair<FunctionId, ValueId> KnownClosure(ValueId value);
  // What a global is another name for; any other value stays as it is.
  ValueId SeeThroughGlobal(ValueId value);

 protected:
  // The instruction that gives a variable, or null.
  virtual const Instruction* Definition(ValueId value) = 0;
  // The representative of all that is known to equal a value.
  virtual ValueId Canonical(ValueId value) = 0;

  const Module& module_;
  Function& function_;

 private:
  const Instruction* DefinedBy(ValueId value, Op op);
  ValueId OperandOf(ValueId value, Op op);
  const Global* GlobalOf(ValueId value, Global::Kind kind) const;
  std::optional<uint64_t> Bits(ValueId value) const;
  ValueId Import(const Value& value) { return SeeThroughGlobal(function_.Intern(value)); }
  ValueId Wrapped(ValueId any);
  ValueId Unwrap(ValueId any, TypeId type);
  // What an object was before its last way into an `any` and out again, or an invalid id.
  ValueId Earlier(ValueId object);
  // What it was at first, as far as is known. That may be of another type.
  ValueId Earliest(ValueId object);
  // Whether an `any` is sure to be `bogus`, or sure not to be.
  std::optional<bool> IsBogus(ValueId any);

  ValueId Binary(Op op, ValueId left, ValueId right);
  ValueId Same(ValueId left, ValueId right);
  ValueId Field(const Instruction& get);
  ValueId Rebuilt(const Instruction& made);
  ValueId Length(ValueId sequence);
  ValueId Element(const Instruction& get);

  const bool fold_globals_;
};

}  // namespace ingot::passes
