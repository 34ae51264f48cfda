// Writes the IR of one function: the steps that many instructions share, with no validation.
#pragma once

#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "pipeline/formats/wasm/declarations.h"
#include "pipeline/ir/builder.h"

namespace ingot::formats::wasm {

using ir::BlockId;
using ir::Op;
using ir::TypeId;
using ir::ValueId;
using ir::ValueList;

inline constexpr absl::string_view kOutsideTable = "out of bounds table access";

// A table's present size, and its elements, of which there may be more.
struct TableView {
  ValueId size, elements;
};

class Writer : public ir::Builder {
 public:
  // It makes the entry block, which only loads memories, and goes on in a second one.
  Writer(Declarations& declarations, ir::Function& function);

  TypeId TypeOf(ValueId value) const { return function_.TypeOf(value); }
  ValueId Static(const ir::Value& value) { return function_.Intern(value); }
  ValueId I32(uint64_t bits) { return Constant(ir::kI32, bits); }
  ValueId I64(uint64_t bits) { return Constant(ir::kI64, bits); }
  ValueId Zero(TypeId type) { return Static(declarations_.Zero(type)); }
  std::optional<uint64_t> BitsOf(ValueId value) const;
  const ValueList& ParamsOf(BlockId block) const { return function_.blocks[block].params; }

  // Emits an operation, unless its operands are constants that it can fold.
  ValueId Compute(Op op, TypeId type, ValueList args);
  // The same with the type of the left operand, and with a bool.
  ValueId Binary(Op op, ValueId left, ValueId right) {
    return Compute(op, TypeOf(left), {left, right});
  }
  ValueId Compare(Op op, ValueId left, ValueId right) {
    return Compute(op, ir::kBool, {left, right});
  }
  // From one integer type, or bool, to another.
  ValueId Resize(ValueId value, TypeId type, bool is_signed = false);
  ValueId Wide(ValueId value) { return Resize(value, ir::kI64); }

  ValueId Wrap(ValueId object) { return Emit(Op::kAnyFrom, ir::kAny, {object}); }
  ValueId Assume(ValueId any, TypeId type) { return Emit(Op::kAnyAssume, type, {any}); }
  ValueId IsNull(ValueId any) { return Compare(Op::kSame, any, Zero(ir::kAny)); }
  ValueId Get(ValueId record, uint32_t field);
  void Set(ValueId record, uint32_t field, ValueId value);
  ValueId Length(ValueId sequence) { return Emit(Op::kSeqLength, ir::kI64, {sequence}); }
  ValueId GetElement(ValueId sequence, ValueId index);
  void SetElement(ValueId sequence, ValueId index, ValueId value);
  // Calls C by a prototype that has the types of these values.
  ValueId CallC(ir::Foreign foreign, ValueList args, TypeId result = {});

  // Goes to `target` if the condition is `when`, and otherwise on in a new block.
  void LeaveIf(ValueId condition, bool when, ir::Edge target);
  // A new block, since build-ssa would have to join every local in a shared one.
  BlockId TrapBlock(absl::string_view message);
  void TrapIf(ValueId condition, absl::string_view message) {
    LeaveIf(condition, true, {TrapBlock(message)});
  }
  void TrapUnless(ValueId condition, absl::string_view message) {
    LeaveIf(condition, false, {TrapBlock(message)});
  }
  // Ends the block with checked arithmetic or a cast, and gives the value on its success edge.
  ValueId Checked(Op op, TypeId type, ValueList args, BlockId failure,
                  ir::Immediates immediates = {});
  // Traps unless so many elements from `start` lie within `size`. All three are i64.
  void CheckRange(ValueId start, ValueId count, ValueId size, absl::string_view message);
  // Emits a loop over the i64 from 0 up to `count`.
  void Repeat(ValueId count, absl::FunctionRef<void(ValueId index)> body);
  void Fill(ValueId sequence, ValueId start, ValueId count, ValueId value);

  // A function, or a reference to one that is known to have a defined type.
  struct Callee {
    ir::FunctionId function;
    ValueId object;
  };
  // With no handler, an exception goes to this function's caller.
  ValueList Call(Callee callee, ValueList args, BlockId handler = {});
  void TailCall(Callee callee, ValueList args);

  // The items of the instance, by their indexes.
  ValueId MemoryAt(uint32_t index);
  ValueId FunctionAt(uint32_t index);
  ValueId TagAt(uint32_t index);
  ValueId CellAt(uint32_t global);
  ValueId GlobalAt(uint32_t index);
  ValueId RecordOfTable(uint32_t index);
  TableView TableAt(uint32_t index);
  // Gives the size before, or -1.
  ValueId GrowTable(uint32_t index, ValueId count, ValueId value);
  void CopyToTable(uint32_t index, ValueId start, TableView from, ValueId from_start,
                   ValueId count);

 protected:
  Declarations& declarations_;
  const Syntax& syntax_;
  ir::Function& function_;

 private:
  ValueId Imported(uint32_t slot);
  // Puts the code of an indirect call before its arguments, and gives the callee's signature.
  ir::Signature Prepare(Callee callee, ValueList& args);

  absl::flat_hash_map<uint32_t, ValueId> memories_;
};

}  // namespace ingot::formats::wasm
