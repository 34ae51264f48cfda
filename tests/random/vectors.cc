// The statements on vectors, and on guarded memories.
#include "absl/strings/str_split.h"
#include "tests/random/body_writer.h"

namespace ingot::random {

using ir::kI64;
using ir::kV128;

namespace {

constexpr ir::TypeId kNumbers[] = {ir::kI8, ir::kI16, ir::kI32, kI64, ir::kF32, ir::kF64};

bool IsOnVectors(ir::Op op) {
  return ir::FamilyOf(op) == ir::Family::kLanewise || ir::FamilyOf(op) == ir::Family::kVector;
}

}  // namespace

// Its lanes are at the edges of some type's range.
ir::ValueId BodyWriter::MakeVector() {
  const TypeId lane = dice_.From(kNumbers);
  const auto half = [&] {
    uint64_t bits = 0;
    for (uint32_t shift = 0; shift < 64; shift += ir::BitWidth(lane)) {
      bits |= program_.SomeConstant(lane).bits << shift;
    }
    return Integer(bits);
  };
  return Emit(Op::kVecMake, {dice_.OneIn(3) ? Pick(kI64) : half(), half()});
}

ir::ValueId BodyWriter::WithoutNanLanes(ValueId vector, TypeId lane) {
  const ValueId is_number = Emit(Op::kVecFEq, {vector, vector}, {lane.index});
  return Emit(Op::kVecAnd, {vector, is_number}, {kI64.index});
}

void BodyWriter::VectorArithmetic() {
  const ir::OpInfo& info = ir::InfoOf(SomeOp(IsOnVectors));
  TypeId lane = dice_.From(kNumbers);
  while (info.lane_types != 0 && (info.lane_types >> lane.index & 1) == 0) {
    lane = dice_.From(kNumbers);
  }
  ir::Immediates immediates = {};
  if (info.lane_types != 0) immediates = {lane.index};
  if (info.Names(ir::Immediate::kNumber)) {
    immediates = {static_cast<uint32_t>(dice_.Below(ir::kVectorBytes / ir::ByteWidth(lane)))};
  }
  ValueList args;
  for (const absl::string_view operand : absl::StrSplit(info.signature, ' ')) {
    if (operand == "->") break;
    const TypeId scalar = operand == "number" ? lane
                          : operand == "int"  ? program_.SomeInteger()
                                              : kI64;
    args.push_back(operand == "v128" ? Pick(kV128) : WithoutNan(Pick(scalar)));
  }
  ValueId result =
      info.states_type ? Emit(info.op, lane, args, immediates) : Emit(info.op, args, immediates);
  if (info.op == Op::kVecFConvert) lane = lane == ir::kF32 ? ir::kF64 : ir::kF32;
  if (info.lane_types != 0 && ir::IsFloat(lane)) {
    result = WithoutNanLanes(result, lane);
  }
  Bind(result);
}

// Each memory takes gigabytes of addresses, so only the entry function makes one, and only once.
void BodyWriter::AccessGuardedMemory() {
  constexpr uint32_t kPageBytes = 1 << 16;
  if (!memory_.valid()) {
    if (nesting_ > 1 || &function_ != &program_.module.functions.back() ||
        !program_.module.entry.valid()) {
      return;
    }
    const ir::ForeignId make = program_.Foreign("ingot_new_memory", {kI64, kI64}, ir::kPtr);
    memory_ = CallForeign(make, {Integer(1), Integer(1)});
  }
  const auto some_type = [&] { return dice_.OneIn(5) ? kV128 : dice_.From(kNumbers); };
  const auto some_address = [&] {
    const TypeId type = dice_.From({ir::kI32, kI64});
    return Emit(Op::kAnd, {Pick(type), builder_.Constant(type, 15)});
  };
  // Near the end, some accesses trap.
  const ir::Immediates offset = {dice_.OneIn(8) ? kPageBytes - 20 : dice_.From({0u, 0u, 3u})};
  const ValueId address = some_address();
  const TypeId type = some_type();
  Bind(Emit(Op::kMemLoad, type, {memory_, address}, offset));
  Emit(Op::kMemStore, {memory_, some_address(), WithoutNan(Pick(some_type()))}, offset);
  Statements(dice_.Below(2));
  Bind(Emit(Op::kMemLoad, type, {memory_, address}, offset));
}

}  // namespace ingot::random
