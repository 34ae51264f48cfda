// Structs and arrays.
#include "ingot/traps.h"
#include "pipeline/formats/wasm/translator.h"

namespace ingot::formats::wasm {
namespace {

constexpr absl::string_view kOutsideArray = "out of bounds array access";
constexpr absl::string_view kNullArray = "null array reference";
constexpr uint64_t kMostArrayBytes = uint64_t{1} << 32;
constexpr uint32_t kMostListedElements = 10'000;

}  // namespace

ValueId Translator::PopField(ValueType type) { return Resize(Pop(type.Unpacked()), Lower(type)); }

// `first_get` is the opcode that does not widen. The signed and the unsigned one follow it.
void Translator::PushField(ValueType type, ValueId value, uint32_t first_get) {
  if (type.is_packed() == (instruction_.opcode == first_get)) {
    Fail("type mismatch: a packed field, and no other, is read with a sign");
  }
  Push(type.Unpacked(),
       Resize(value, Lower(type.Unpacked()), instruction_.opcode == first_get + 1));
}

ValueId Translator::PopObject(uint32_t type) {
  absl::string_view message = "null function reference";
  if (types_[type].code == INGOT_WASM_STRUCT) message = "null structure reference";
  if (types_[type].code == INGOT_WASM_ARRAY) message = kNullArray;
  return Assume(NonNull(PopOperand(ReferenceTo(type).OrNull()), message),
                declarations_.TypeOf(type));
}

void Translator::UseStruct() {
  const uint32_t opcode = instruction_.opcode, type = instruction_.first,
                 index = instruction_.second;
  const std::vector<FieldType>& fields =
      types_.Expect(type, INGOT_WASM_STRUCT, instruction_.offset).fields;
  if (opcode == kStructNew || opcode == kStructNewDefault) {
    declarations_.Spend(fields.size(), instruction_.offset);
    ValueList values(fields.size());
    for (size_t field = fields.size(); field-- > 0;) {
      const ValueType field_type = fields[field].type;
      if (opcode == kStructNewDefault && !field_type.has_default())
        Fail("field ", field, " has no default");
      values[field] = opcode == kStructNew ? PopField(field_type) : Zero(Lower(field_type));
    }
    return Push(ReferenceTo(type),
                Wrap(Emit(Op::kNew, declarations_.TypeOf(type), std::move(values))));
  }
  const FieldType& field = Find(fields, index, "field", instruction_.offset);
  if (opcode != kStructSet) return PushField(field.type, Get(PopObject(type), index), kStructGet);
  if (!field.is_mutable) Fail("immutable field ", index, " is written");
  const ValueId value = PopField(field.type);
  Set(PopObject(type), index, value);
}

void Translator::NewArray() {
  const uint32_t opcode = instruction_.opcode, type = instruction_.first;
  const ValueType element =
      types_.Expect(type, INGOT_WASM_ARRAY, instruction_.offset).fields[0].type;
  const TypeId declared = declarations_.TypeOf(type);
  if (opcode == kArrayNewFixed) {
    if (instruction_.second > kMostListedElements)
      Fail("more than the limit of ", kMostListedElements, " listed elements");
    declarations_.Spend(instruction_.second, instruction_.offset);
    ValueList values(instruction_.second);
    for (size_t index = values.size(); index-- > 0;) values[index] = PopField(element);
    return Push(ReferenceTo(type), Wrap(Emit(Op::kSeqOf, declared, std::move(values))));
  }
  const ValueId count = PopWide(kI32Type);
  ValueId array;
  const auto allocate = [&](Op op) {
    TrapIf(Compare(Op::kULt, I64(kMostArrayBytes / ir::ByteWidth(Lower(element))), count),
           "array too large");
    return array = Emit(op, declarations_.WritableArrayOf(type), {count});
  };
  if (opcode == kArrayNewDefault) {
    if (!element.has_default()) Fail("the elements have no default");
    allocate(Op::kSeqNew);
  } else if (opcode == kArrayNew) {
    const ValueId value = PopField(element);
    const bool is_zero = value == Zero(TypeOf(value));
    allocate(is_zero ? Op::kSeqNew : Op::kSeqAlloc);
    if (!is_zero) Fill(array, I64(0), count, value);
  } else {
    CopyFromSegment(element, PopWide(kI32Type), count,
                    [&] { return std::pair(allocate(Op::kSeqAlloc), I64(0)); });
  }
  if (TypeOf(array) != declared) array = Emit(Op::kSeqFreeze, declared, {array});
  Push(ReferenceTo(type), Wrap(array));
}

// `target` gives the array and the first index, once the segment is known to be long enough.
void Translator::CopyFromSegment(ValueType element, ValueId from_start, ValueId count,
                                 absl::FunctionRef<std::pair<ValueId, ValueId>()> target) {
  const uint32_t segment = instruction_.second;
  if (instruction_.opcode == kArrayNewElem || instruction_.opcode == kArrayInitElem) {
    const TableView from = ElementsOf(segment, element);
    CheckRange(from_start, count, from.size, kOutsideTable);
    const auto [array, start] = target();
    return void(Emit(Op::kSeqCopy, TypeId(), {array, start, from.elements, from_start, count}));
  }
  if (element.is_reference()) Fail("array type is not numeric or vector");
  const TypeId type = Lower(element);
  const ValueId width = I64(ir::ByteWidth(type));
  CheckRange(from_start, Binary(Op::kMul, count, width), Get(DataOf(segment), 0),
             INGOT_OUT_OF_BOUNDS);
  const ValueId bytes = Static(declarations_.BytesOfData(segment));
  const std::pair<ValueId, ValueId> to = target();
  Repeat(count, [&](ValueId index) {
    const ValueId offset = Binary(Op::kAdd, from_start, Binary(Op::kMul, index, width));
    ValueId value = Emit(Op::kSeqLoad, type == ir::kV128 ? ir::kI64 : type, {bytes, offset});
    if (type == ir::kV128) {
      const ValueId high =
          Emit(Op::kSeqLoad, ir::kI64, {bytes, Binary(Op::kAdd, offset, I64(ir::kWordBytes))});
      value = Emit(Op::kVecMake, type, {value, high});
    }
    SetElement(to.first, Binary(Op::kAdd, to.second, index), value);
  });
}

void Translator::UseArray() {
  const uint32_t opcode = instruction_.opcode, type = instruction_.first;
  if (opcode == kArrayLen) {
    const Operand array = PopOperand(ValueType{INGOT_WASM_ARRAY}.OrNull());
    const TypeId seen_as = array.type.is_defined() ? declarations_.TypeOf(array.type.index)
                                                   : declarations_.RootOf(INGOT_WASM_ARRAY);
    return Push(kI32Type, Resize(Length(Assume(NonNull(array, kNullArray), seen_as)), ir::kI32));
  }
  const FieldType element = types_.Expect(type, INGOT_WASM_ARRAY, instruction_.offset).fields[0];
  if (opcode >= kArraySet && !element.is_mutable) Fail("immutable array is written");
  if (opcode <= kArraySet) {
    const ValueId stored = opcode == kArraySet ? PopField(element.type) : ValueId();
    const ValueId index = PopWide(kI32Type);
    const ValueId array = PopObject(type);
    TrapUnless(Compare(Op::kULt, index, Length(array)), kOutsideArray);
    if (opcode == kArraySet) return SetElement(array, index, stored);
    return PushField(element.type, GetElement(array, index), kArrayGet);
  }

  // The others write a range, from an operand that is a value or an index into their source.
  const ValueId count = PopWide(kI32Type);
  const ValueId from = opcode == kArrayFill ? PopField(element.type) : PopWide(kI32Type);
  ValueId source;
  if (opcode == kArrayCopy) {
    ExpectSubtype(
        types_.Expect(instruction_.second, INGOT_WASM_ARRAY, instruction_.offset).fields[0].type,
        element.type);
    source = PopObject(instruction_.second);
  }
  const ValueId start = PopWide(kI32Type);
  const ValueId array = PopObject(type);
  // Sums of 32-bit numbers cannot wrap around here.
  TrapIf(Compare(Op::kULt, Length(array), Binary(Op::kAdd, start, count)), kOutsideArray);
  if (opcode == kArrayFill) return Fill(array, start, count, from);
  if (opcode != kArrayCopy)
    return CopyFromSegment(element.type, from, count, [&] { return std::pair(array, start); });
  TrapIf(Compare(Op::kULt, Length(source), Binary(Op::kAdd, from, count)), kOutsideArray);
  Emit(Op::kSeqCopy, TypeId(), {array, start, source, from, count});
}

}  // namespace ingot::formats::wasm
