#include "pipeline/formats/wasm/writer.h"

#include <algorithm>

#include "pipeline/ir/semantics.h"

namespace ingot::formats::wasm {
namespace {

constexpr uint64_t kLargestTable = 10'000'000;

}  // namespace

Writer::Writer(Declarations& declarations, ir::Function& function)
    : Builder(declarations.module(), function),
      declarations_(declarations),
      syntax_(declarations.syntax()),
      function_(function) {
  SetBlock(AddBlock(function.signature.params));
  const BlockId second = AddBlock();
  Jump(second);
  SetBlock(second);
}

std::optional<uint64_t> Writer::BitsOf(ValueId value) const {
  const ir::Value& known = function_.values[value];
  return known.is_constant() ? std::optional(known.bits) : std::nullopt;
}

ValueId Writer::Compute(Op op, TypeId type, ValueList args) {
  absl::InlinedVector<ir::Value, 2> operands;
  for (const ValueId arg : args) operands.push_back(function_.values[arg]);
  if (std::ranges::all_of(operands, &ir::Value::is_constant)) {
    if (const auto bits = ir::Fold(declarations_.module(), op, type, operands))
      return Constant(type, *bits);
  }
  return Emit(op, type, std::move(args));
}

ValueId Writer::Resize(ValueId value, TypeId type, bool is_signed) {
  if (TypeOf(value) == type) return value;
  const Op widen = is_signed ? Op::kSExt : Op::kZExt;
  return Compute(ir::BitWidth(type) < ir::BitWidth(TypeOf(value)) ? Op::kTrunc : widen, type,
                 {value});
}

ValueId Writer::Get(ValueId record, uint32_t field) {
  const TypeId type = declarations_.module().types[TypeOf(record)].fields[field].type;
  return Emit(Op::kGet, type, {record}, ir::Member{.field = field});
}

void Writer::Set(ValueId record, uint32_t field, ValueId value) {
  Emit(Op::kSet, TypeId(), {record, value}, ir::Member{.field = field});
}

ValueId Writer::GetElement(ValueId sequence, ValueId index) {
  const TypeId type = declarations_.module().types[TypeOf(sequence)].fields[0].type;
  return Emit(Op::kSeqGet, type, {sequence, index});
}

void Writer::SetElement(ValueId sequence, ValueId index, ValueId value) {
  Emit(Op::kSeqSet, TypeId(), {sequence, index, value});
}

ValueId Writer::CallC(ir::Foreign foreign, ValueList args, TypeId result) {
  for (const ValueId arg : args) foreign.params.push_back({TypeOf(arg)});
  if (result.valid()) foreign.result = {result};
  return Emit(Op::kForeignCall, result, std::move(args), {declarations_.Foreign(foreign).index});
}

void Writer::LeaveIf(ValueId condition, bool when, ir::Edge target) {
  const BlockId next = AddBlock();
  if (when) {
    Branch(condition, std::move(target), {next});
  } else {
    Branch(condition, {next}, std::move(target));
  }
  SetBlock(next);
}

BlockId Writer::TrapBlock(absl::string_view message) {
  const BlockId before = block();
  const BlockId trap = AddBlock();
  SetBlock(trap);
  Terminate(Op::kTrap, {Static(declarations_.Bytes(message))});
  SetBlock(before);
  return trap;
}

ValueId Writer::Checked(Op op, TypeId type, ValueList args, BlockId failure,
                        ir::Immediates immediates) {
  const BlockId next = AddBlock({type});
  Terminate(op, std::move(args), {{next}, {failure}}, immediates);
  SetBlock(next);
  return Param(next, 0);
}

void Writer::CheckRange(ValueId start, ValueId count, ValueId size, absl::string_view message) {
  const ValueId end = Checked(Op::kUAddChecked, ir::kI64, {start, count}, TrapBlock(message));
  TrapIf(Compare(Op::kULt, size, end), message);
}

void Writer::Repeat(ValueId count, absl::FunctionRef<void(ValueId index)> body) {
  const BlockId loop = AddBlock({ir::kI64});
  const BlockId done = AddBlock();
  const ValueId index = Param(loop, 0);
  Jump(loop, {I64(0)});
  SetBlock(loop);
  LeaveIf(Compare(Op::kULt, index, count), false, {done});
  body(index);
  Jump(loop, {Binary(Op::kAdd, index, I64(1))});
  SetBlock(done);
}

void Writer::Fill(ValueId sequence, ValueId start, ValueId count, ValueId value) {
  Repeat(count,
         [&](ValueId index) { SetElement(sequence, Binary(Op::kAdd, start, index), value); });
}

ir::Signature Writer::Prepare(Callee callee, ValueList& args) {
  const ir::Module& module = declarations_.module();
  if (callee.function.valid()) return module.functions[callee.function].signature;
  args.insert(args.begin(), Get(callee.object, 0));
  return module.types[TypeOf(args[0])].signature;
}

ValueList Writer::Call(Callee callee, ValueList args, BlockId handler) {
  const ir::Signature signature = Prepare(callee, args);
  const BlockId next = AddBlock(signature.results);
  ir::Terminator& call = Terminate(Op::kCallIndirect, std::move(args), {{next}});
  if (handler.valid() && signature.raises) call.edges.push_back({handler});
  if (callee.function.valid()) {
    call.op = Op::kCall;
    call.set_function(callee.function);
  }
  SetBlock(next);
  return ParamsOf(next);
}

void Writer::TailCall(Callee callee, ValueList args) {
  Prepare(callee, args);
  if (!callee.function.valid()) return void(Terminate(Op::kTailCallIndirect, std::move(args)));
  Terminate(Op::kTailCall, std::move(args), {}, {callee.function.index});
}

// A memory never moves, so each function reads its address once.
ValueId Writer::MemoryAt(uint32_t index) {
  ValueId& memory = memories_[index];
  if (memory.valid()) return memory;
  const BlockId before = block();
  SetBlock(ir::kEntryBlock);
  memory = GetElement(Static(declarations_.memories()), I64(index));
  SetBlock(before);
  return memory;
}

ValueId Writer::Imported(uint32_t slot) {
  return GetElement(Static(declarations_.imported_objects()), I64(slot));
}

ValueId Writer::FunctionAt(uint32_t index) {
  const std::optional<ir::Value> own = declarations_.ReferenceToFunction(index);
  return own ? Static(*own) : Imported(*declarations_.SlotOf(syntax_.functions[index]));
}

ValueId Writer::TagAt(uint32_t index) {
  const std::optional<uint32_t> slot = declarations_.SlotOf(syntax_.tags[index]);
  return slot ? Imported(*slot) : Static(declarations_.IdentityOfTag(index));
}

ValueId Writer::CellAt(uint32_t global) {
  const std::optional<uint32_t> slot = declarations_.SlotOf(syntax_.globals[global]);
  if (!slot) return Static(declarations_.CellOfGlobal(global));
  return Assume(Imported(*slot), declarations_.SharedCellOf(Lower(syntax_.globals[global].type)));
}

ValueId Writer::GlobalAt(uint32_t index) {
  const std::optional<ir::Value> initial = declarations_.initial_globals[index];
  return initial && !syntax_.globals[index].is_mutable ? Static(*initial) : Get(CellAt(index), 0);
}

ValueId Writer::RecordOfTable(uint32_t index) {
  const std::optional<uint32_t> slot = declarations_.SlotOf(syntax_.tables[index]);
  return slot ? Assume(Imported(*slot), declarations_.TableType())
              : Static(declarations_.RecordOfTable(index));
}

TableView Writer::TableAt(uint32_t index) {
  if (const std::optional<ir::Value> fixed = declarations_.fixed_tables[index]) {
    return {I64(syntax_.tables[index].least), Static(*fixed)};
  }
  const ValueId table = RecordOfTable(index);
  return {Get(table, kTableSizeField), Get(table, kTableElementsField)};
}

ValueId Writer::GrowTable(uint32_t index, ValueId count, ValueId value) {
  const ValueId table = RecordOfTable(index);
  const auto [size, elements] = TableAt(index);
  const BlockId done = AddBlock({ir::kI64});
  const BlockId has_room = AddBlock({TypeOf(elements)});
  const ir::Edge failure{done, {I64(-1)}};
  LeaveIf(Compare(Op::kULt, Binary(Op::kSub, I64(kLargestTable), size), count), true, failure);
  const ValueId grown = Binary(Op::kAdd, size, count);
  LeaveIf(Compare(Op::kULt, Get(table, kTableMostField), grown), true, failure);
  LeaveIf(Compare(Op::kULe, grown, Length(elements)), true, {has_room, {elements}});

  // The room at least doubles, so that growing by one element at a time is linear.
  const ValueId larger = Emit(Op::kSeqNew, TypeOf(elements), {Binary(Op::kAdd, grown, size)});
  Emit(Op::kSeqCopy, TypeId(), {larger, I64(0), elements, I64(0), size});
  Set(table, kTableElementsField, larger);
  Jump(has_room, {larger});

  SetBlock(has_room);
  Fill(Param(has_room, 0), size, count, value);
  Set(table, kTableSizeField, grown);
  Jump(done, {size});
  SetBlock(done);
  return Param(done, 0);
}

void Writer::CopyToTable(uint32_t index, ValueId start, TableView from, ValueId from_start,
                         ValueId count) {
  const TableView to = TableAt(index);
  CheckRange(start, count, to.size, kOutsideTable);
  CheckRange(from_start, count, from.size, kOutsideTable);
  Emit(Op::kSeqCopy, TypeId(), {to.elements, start, from.elements, from_start, count});
}

}  // namespace ingot::formats::wasm
