// The walk over the code, the operand stack, and the variables.
#include "pipeline/formats/wasm/translator.h"

#include <algorithm>

namespace ingot::formats::wasm {

void Translator::TranslateFunction(uint32_t index) try {
  const DefinedType& type = syntax_.TypeOfFunction(index);
  Cursor cursor(syntax_.bytes, syntax_.functions[index].body);
  instruction_.offset = cursor.offset();
  if (has_positions_) function_.position = {.line = static_cast<uint32_t>(cursor.offset())};
  SetPosition(function_.position);
  local_runs_ = ReadLocals(cursor, types_, type);
  for (uint32_t param = 0; param < type.params.size(); ++param) {
    SetLocal(param, Param(ir::kEntryBlock, param));
  }
  Open(kBlock, {}, type.results);
  Run(cursor);
  Terminate(Op::kReturn, ParamsOf(block()));
  ir::RemoveUnreachableBlocks(function_);
} catch (Fault& fault) {
  fault.function = DescribeFunction(syntax_, index);
  throw;
}

ValueId Translator::TranslateExpression(Range code, ValueType type, size_t globals) {
  constant_globals_ = globals;
  frames_.emplace_back();
  Cursor cursor(syntax_.bytes, code);
  for (ReadInstruction(cursor, types_, instruction_); instruction_.opcode != kEnd;
       ReadInstruction(cursor, types_, instruction_)) {
    Translate();
  }
  const ValueId value = Pop(type);
  if (!stack_.empty()) Fail("type mismatch: the expression gives more than one value");
  frames_.clear();
  return value;
}

void Translator::Run(Cursor& cursor) {
  while (!frames_.empty()) {
    ReadInstruction(cursor, types_, instruction_);
    if (has_positions_) SetPosition({.line = static_cast<uint32_t>(instruction_.offset)});
    Translate();
  }
  if (!cursor.AtEnd()) FailAt(cursor.offset(), "code follows the function's last `end`");
}

void Translator::Translate() {
  const uint32_t opcode = instruction_.opcode;
  const uint32_t first = instruction_.first;
  const auto push_constant = [&](ValueType type) {
    Push(type, Constant(Lower(type), instruction_.bits[0]));
  };
  // clang-format off
  switch (opcode) {
    case kNop: return;
    case kBlock: case kLoop: case kIf: return void(OpenBlock());
    case kElse: return Else();
    case kEnd: return End();
    case kBrTable: return BranchByTable();
    case kCall: case kReturnCall: return CallDirectly();
    case kCallIndirect: case kReturnCallIndirect: return CallThroughTable();
    case kCallRef: case kReturnCallRef: return CallReference();
    case kThrow: case kThrowRef: return Throw();
    case kTryTable: return TryTable();
    case kTry: return Try();
    case kCatch: case kCatchAll: return CatchArm();
    case kDelegate: return Delegate();
    case kRethrow: return Rethrow();
    case kDrop: return void(PopAny());
    case kSelect: case kSelectTyped: return Select();
    case kLocalGet: return GetLocal();
    case kGlobalGet: case kGlobalSet: return AccessGlobal();
    case kI32Const: return push_constant(kI32Type);
    case kI64Const: return push_constant(kI64Type);
    case kF32Const: return push_constant(kF32Type);
    case kF64Const: return push_constant(kF64Type);
    case kBrOnNull: case kBrOnNonNull: return BranchOnNull();
    case kBrOnCast: case kBrOnCastFail: return BranchOnCast();
    case kMemoryCopy: return CopyMemory();
    case kMemorySize: case kMemoryGrow: case kMemoryInit: case kDataDrop: case kMemoryFill:
      return UseMemory();
    // clang-format on
    case kUnreachable:
      Jump(TrapBlock("unreachable"));
      return MarkUnreachable();
    case kBr:
    case kReturn: {
      const Frame& target = opcode == kBr ? FrameAt(first) : frames_.front();
      Jump(target.label, PopAll(target.label_types()));
      return MarkUnreachable();
    }
    case kBrIf: {
      const ValueId condition = PopCondition();
      return LeaveIf(condition, true, EdgeKeepingOperands(first));
    }
    case kLocalSet:
    case kLocalTee: {
      const ValueType type = LocalAt(first).type;
      const ValueId value = Pop(type);
      SetLocal(first, value);
      if (opcode == kLocalTee) Push(type, value);
      return;
    }
    default:
      break;
  }
  if (IsWithin(opcode, kFirstLoad, kLastStore)) return LoadOrStore();
  if (IsWithin(opcode, kFirstNumeric, kLastNumeric)) return Numeric();
  if (IsWithin(opcode, kFirstSaturating, kLastSaturating)) return Convert();
  if (IsWithin(opcode, kTableGet, kTableSet) || IsWithin(opcode, kTableInit, kTableFill))
    return UseTable();
  if (IsWithin(opcode, kRefNull, kRefAsNonNull) || IsWithin(opcode, kAnyConvertExtern, kI31GetU)) {
    return UseReference();
  }
  if (IsWithin(opcode, kRefTest, kRefCastNull)) return Cast();
  if (IsWithin(opcode, kStructNew, kStructSet)) return UseStruct();
  if (IsWithin(opcode, kArrayNew, kArrayNewElem)) return NewArray();
  if (IsWithin(opcode, kArrayGet, kArrayInitElem)) return UseArray();
  if (IsWithin(opcode, kV128Load, kLastVector)) return Vector();
  FailOnOpcode(instruction_);
}

void Translator::PushAll(TypeList types, const ValueList& values) {
  declarations_.Spend(types.size(), instruction_.offset);
  for (size_t index = 0; index < types.size(); ++index) Push(types[index], values[index]);
}

Translator::Operand Translator::PopAny() {
  const Frame& frame = frames_.back();
  if (stack_.size() == frame.height) {
    if (!frame.is_unreachable) Fail("type mismatch: an operand is missing");
    return {{kAnyValueCode}};
  }
  const Operand top = stack_.back();
  stack_.pop_back();
  return top;
}

void Translator::ExpectSubtype(ValueType type, ValueType wanted) const {
  if (types_.IsSubtype(type, wanted)) return;
  Fail("type mismatch: expected ", wanted.Describe(), ", but found ", type.Describe());
}

Translator::Operand Translator::PopOperand(ValueType wanted) {
  const Operand operand = PopAny();
  ExpectSubtype(operand.type, wanted);
  const bool is_known =
      operand.type.code != kAnyValueCode && operand.type.code != kAnyReferenceCode;
  return is_known ? operand : Operand{wanted, Zero(Lower(wanted))};
}

ValueId Translator::ValueOf(Operand operand, ValueType wanted) {
  if (!operand.value.valid()) return Zero(Lower(wanted));
  return TypeOf(operand.value) == ir::kBool ? Resize(operand.value, ir::kI32) : operand.value;
}

ValueId Translator::PopCondition() {
  const ValueId value = PopOperand(kI32Type).value;
  return TypeOf(value) == ir::kBool ? value : Compare(Op::kNe, value, I32(0));
}

Translator::Operand Translator::PopReference() {
  const Operand operand = PopAny();
  if (operand.type.code == kAnyValueCode) return {{kAnyReferenceCode}, Zero(ir::kAny)};
  if (operand.type.is_reference()) return operand;
  Fail("type mismatch: expected a reference, but found ", operand.type.Describe());
}

ValueList Translator::PopAll(TypeList types) {
  declarations_.Spend(types.size(), instruction_.offset);
  ValueList values(types.size());
  for (size_t index = types.size(); index-- > 0;) values[index] = Pop(types[index]);
  return values;
}

void Translator::Select() {
  const ValueId condition = PopCondition();
  const Operand if_false = PopAny();
  const Operand if_true = PopAny();
  ValueType type = if_true.type.code == kAnyValueCode ? if_false.type : if_true.type;
  if (instruction_.opcode == kSelectTyped) {
    type = *instruction_.type;
  } else if (type.is_reference()) {
    Fail("type mismatch: `select` of references must state their type");
  } else if (type.code == kAnyValueCode) {
    return Push(type, {});
  }
  ExpectSubtype(if_true.type, type);
  ExpectSubtype(if_false.type, type);
  Push(type, Emit(Op::kSelect, Lower(type),
                  {condition, ValueOf(if_true, type), ValueOf(if_false, type)}));
}

Translator::Local& Translator::LocalAt(uint32_t index) {
  if (const auto found = locals_.find(index); found != locals_.end()) return found->second;
  const auto run = std::ranges::upper_bound(local_runs_, index, {}, &LocalRun::end);
  if (run == local_runs_.end()) Fail("unknown local ", index);
  function_.locals.push_back(Lower(run->type));
  return locals_[index] = {run->type, static_cast<uint32_t>(function_.locals.size() - 1),
                           run->type.has_default()};
}

void Translator::SetLocal(uint32_t index, ValueId value) {
  Local& local = LocalAt(index);
  if (!local.is_set) locals_set_.push_back(index);
  local = {local.type, local.index, true, value, labels_passed_};
  Emit(Op::kLocalSet, TypeId(), {value}, {local.index});
}

void Translator::GetLocal() {
  Local& local = LocalAt(instruction_.first);
  if (!local.is_set) Fail("uninitialized local ", instruction_.first);
  if (!local.value.valid() || local.labels_passed != labels_passed_) {
    local.value = Emit(Op::kLocalGet, Lower(local.type), {}, {local.index});
    local.labels_passed = labels_passed_;
  }
  Push(local.type, local.value);
}

void Translator::AccessGlobal() {
  const uint32_t index = instruction_.first;
  if (index >= constant_globals_.value_or(syntax_.globals.size())) Fail("unknown global ", index);
  const Global& global = syntax_.globals[index];
  if (instruction_.opcode == kGlobalGet) {
    if (constant_globals_ && global.is_mutable) Fail("constant expression required");
    return Push(global.type, GlobalAt(index));
  }
  if (!global.is_mutable) Fail("immutable global ", index, " is written");
  const ValueId value = Pop(global.type);
  Set(CellAt(index), 0, value);
}

}  // namespace ingot::formats::wasm
