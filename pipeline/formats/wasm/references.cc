// References in general: null, i31, and casts. An i31 is an integer from 0 to 2^31 - 1 in an `any`,
// so that equal ones have equal words, and making one takes one 32-bit instruction.
#include "pipeline/formats/wasm/translator.h"

namespace ingot::formats::wasm {
namespace {

constexpr ValueType kI31Type{INGOT_WASM_I31};

}  // namespace

ValueId Translator::NonNull(Operand reference, absl::string_view message) {
  if (reference.type.is_nullable) TrapIf(IsNull(reference.value), message);
  return reference.value;
}

void Translator::Test(Operand reference, ValueType type, absl::FunctionRef<ir::Edge()> failure) {
  if (types_.IsSubtype(reference.type, type)) return;
  const Operand non_null{reference.type.NonNull(), reference.value};
  if (!reference.type.is_nullable || !type.is_nullable) {
    if (reference.type.is_nullable) LeaveIf(IsNull(reference.value), true, failure());
    return TestNonNull(non_null, type, failure);
  }
  const BlockId passed = AddBlock();
  LeaveIf(IsNull(reference.value), true, {passed});
  TestNonNull(non_null, type, failure);
  Jump(passed);
  SetBlock(passed);
}

void Translator::TestNonNull(Operand reference, ValueType type,
                             absl::FunctionRef<ir::Edge()> failure) {
  if (types_.IsSubtype(reference.type, type)) return;
  if (type.is_defined()) return TestDefined(reference, type.index, failure);
  const auto tag_is_within = [&](uint32_t first, uint32_t end) {
    const ValueId tag = Emit(Op::kAnyTag, ir::kI32, {reference.value});
    return Compare(Op::kULt, Binary(Op::kSub, tag, I32(first)), I32(end - first));
  };
  ValueId passes = Constant(ir::kBool, false);
  if (type.code == INGOT_WASM_I31) {
    passes = Resize(Emit(Op::kAnyBits, ir::kI64, {reference.value}), ir::kBool);
  } else if (type.code == INGOT_WASM_STRUCT) {
    passes = tag_is_within(INGOT_WASM_FIRST_RECORD_TAG, INGOT_WASM_FIRST_ARRAY_TAG);
  } else if (type.code == INGOT_WASM_ARRAY) {
    passes = tag_is_within(INGOT_WASM_FIRST_ARRAY_TAG, INT32_MAX);
  } else if (type.code == INGOT_WASM_EQ) {
    passes =
        Compare(Op::kNe, Emit(Op::kAnyTag, ir::kI32, {reference.value}), I32(INGOT_WASM_HOST_TAG));
  }
  LeaveIf(passes, false, failure());
}

void Translator::TestDefined(Operand reference, uint32_t type,
                             absl::FunctionRef<ir::Edge()> failure) {
  // A way through its root tells `layout` that the reference is no integer.
  const uint8_t kind = types_.AbstractCode(reference.type);
  ValueId tested = reference.value;
  if (kind == INGOT_WASM_STRUCT || kind == INGOT_WASM_ARRAY || kind == INGOT_WASM_FUNC) {
    tested = Wrap(Assume(tested, declarations_.RootOf(kind)));
  }
  const TypeId target = declarations_.TypeOf(type);
  const BlockId unknown = AddBlock();
  Checked(Op::kAnyCast, target, {tested}, unknown, {target.index});
  const BlockId known = block();
  SetBlock(unknown);
  if (!declarations_.survey().is_open || types_[type].is_final) {
    Terminate(Op::kJump, {}, {failure()});
    return SetBlock(known);
  }
  // Another module may have extended the type.
  const ValueId tag = Emit(Op::kAnyTag, ir::kI32, {tested});
  LeaveIf(
      CallC({.symbol = "ingot_wasm_extends_v2"}, {tag, I32(declarations_.TagOf(type))}, ir::kBool),
      false, failure());
  const BlockId passed = block();
  SetBlock(known);
  Jump(passed);
  SetBlock(passed);
}

void Translator::Cast() {
  const ValueType type = *instruction_.type;
  const Operand reference =
      PopOperand(ValueType{ingot_wasm_top(types_.AbstractCode(type))}.OrNull());
  if (instruction_.opcode == kRefCast || instruction_.opcode == kRefCastNull) {
    Test(reference, type, [&] { return ir::Edge{TrapBlock("cast failure")}; });
    return Push(type, reference.value);
  }
  const BlockId done = AddBlock({ir::kBool});
  Test(reference, type, [&] { return ir::Edge{done, {Constant(ir::kBool, false)}}; });
  Jump(done, {Constant(ir::kBool, true)});
  SetBlock(done);
  Push(kI32Type, Param(done, 0));
}

void Translator::BranchOnCast() {
  const ValueType source = instruction_.source_type, target = *instruction_.type;
  ExpectSubtype(target, source);
  const ValueType rest = target.is_nullable ? source.NonNull() : source;
  const bool leaves_on_success = instruction_.opcode == kBrOnCast;
  const Operand reference = PopOperand(source);
  if (FrameAt(instruction_.first).label_types().empty())
    Fail("type mismatch: the label takes no reference");
  Push(leaves_on_success ? target : rest, reference.value);
  const ir::Edge leaving = EdgeKeepingOperands(instruction_.first);
  stack_.back().type = leaves_on_success ? rest : target;
  if (!leaves_on_success) return Test(reference, target, [&] { return leaving; });
  const BlockId failed = AddBlock();
  Test(reference, target, [&] { return ir::Edge{failed}; });
  Terminate(Op::kJump, {}, {leaving});
  SetBlock(failed);
}

void Translator::BranchOnNull() {
  const auto [type, value] = PopReference();
  if (instruction_.opcode == kBrOnNull) {
    LeaveIf(IsNull(value), true, EdgeKeepingOperands(instruction_.first));
    return Push(type.NonNull(), value);
  }
  if (FrameAt(instruction_.first).label_types().empty())
    Fail("type mismatch: the label takes no reference");
  Push(type.NonNull(), value);
  LeaveIf(IsNull(value), false, EdgeKeepingOperands(instruction_.first));
  stack_.pop_back();
}

void Translator::UseReference() {
  const auto convert = [&](uint8_t from, uint8_t to) {
    const Operand reference = PopReference();
    ExpectSubtype(reference.type, ValueType{from}.OrNull());
    Push({to, reference.type.is_nullable}, reference.value);
  };
  switch (instruction_.opcode) {
    case kRefNull:
      return Push(*instruction_.type, Zero(ir::kAny));
    case kRefIsNull: {
      const auto [type, value] = PopReference();
      return Push(kI32Type, type.is_nullable ? IsNull(value) : I32(0));
    }
    case kRefFunc: {
      const Function& function =
          Find(syntax_.functions, instruction_.first, "function", instruction_.offset);
      if (!function.is_declared) Fail("undeclared function reference ", instruction_.first);
      return Push(ReferenceTo(function.type), FunctionAt(instruction_.first));
    }
    case kRefEq: {
      const ValueType comparable = ValueType{INGOT_WASM_EQ}.OrNull();
      return Push(kI32Type, Emit(Op::kSame, ir::kBool, PopAll({comparable, comparable})));
    }
    case kRefAsNonNull: {
      const Operand reference = PopReference();
      return Push(reference.type.NonNull(), NonNull(reference, "null reference"));
    }
    case kAnyConvertExtern:
      return convert(INGOT_WASM_EXTERN, INGOT_WASM_ANY);
    case kExternConvertAny:
      return convert(INGOT_WASM_ANY, INGOT_WASM_EXTERN);
    case kRefI31: {
      const ValueId word = Wide(Binary(Op::kOr, Binary(Op::kShl, Pop(kI32Type), I32(1)), I32(1)));
      const std::optional<uint64_t> known = BitsOf(word);
      if (!known) return Push(kI31Type, Emit(Op::kAnyFromBits, ir::kAny, {word}));
      return Push(kI31Type, Static(declarations_.Wrap(ir::Value::Constant(ir::kI64, *known >> 1))));
    }
    default: {
      const ValueId reference = NonNull(PopOperand(kI31Type.OrNull()), "null i31 reference");
      const ValueId word = Resize(Emit(Op::kAnyBits, ir::kI64, {reference}), ir::kI32);
      return Push(kI32Type,
                  Binary(instruction_.opcode == kI31GetS ? Op::kAShr : Op::kLShr, word, I32(1)));
    }
  }
}

}  // namespace ingot::formats::wasm
