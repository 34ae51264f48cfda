// Floats and conversions, as far as the targets leave them to shared code.
#include <bit>

#include "absl/strings/str_cat.h"
#include "codegen/direct/select/c_calls.h"
#include "codegen/direct/select/scalars.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct {
namespace {

using ir::ConversionOp;
using ir::FloatOp;

const char* LibraryName(FloatOp op) {
  if (op == FloatOp::kFRound) return "rint";
  if (op == FloatOp::kFFloor) return "floor";
  if (op == FloatOp::kFCeil) return "ceil";
  if (op == FloatOp::kFTrunc) return "trunc";
  INGOT_CHECK(op == FloatOp::kFma, "a target selects the other operations on floats");
  return "fma";
}

Operand ByTarget(Builder& builder, ConversionOp op, ir::TypeId from, ir::TypeId to, Operand value) {
  const Machine::Selected result =
      builder.machine().SelectConversion(builder, op, from, to, builder.InVar(value, KindOf(from)));
  INGOT_CHECK(result.has_value(), "a target converts signed integers and floats");
  return *result;
}

// With the top bit set it converts half the value, keeping the lowest bit so that it rounds alike.
Operand UnsignedWordToFloat(Builder& builder, ir::TypeId to, Operand value) {
  const auto convert = [&](Operand word) {
    return ByTarget(builder, ConversionOp::kSToF, ir::kI64, to, word);
  };
  const auto large = [&] {
    const Operand low = builder.Binary(Op::kAnd, 8, value, 1);
    const Operand half =
        convert(builder.Binary(Op::kOr, 8, builder.Binary(Op::kLShr, 8, value, 1), low));
    return SelectFloat(builder, FloatOp::kFAdd, to, {half, half});
  };
  return builder.Either(builder.Compare(Condition::kSLt, 8, value, 0), Kind::kFloat, large,
                        [&] { return convert(value); });
}

Operand FloatToUnsignedWord(Builder& builder, ir::TypeId from, Operand value) {
  const Operand limit = Operand::Number(from == ir::kF32 ? std::bit_cast<uint32_t>(0x1p63F)
                                                         : std::bit_cast<uint64_t>(0x1p63));
  const auto convert = [&](Operand real) {
    return ByTarget(builder, ConversionOp::kFToS, from, ir::kI64, real);
  };
  const auto large = [&] {
    const Operand rest = convert(SelectFloat(builder, FloatOp::kFSub, from, {value, limit}));
    return builder.Binary(Op::kOr, 8, rest, uint64_t{1} << 63);
  };
  const auto small = [&] {
    const Operand whole = convert(value);
    return builder.Select(builder.Compare(Condition::kSLt, 8, whole, 0), Kind::kInteger,
                          Operand::Number(0), whole);
  };
  return builder.Either(builder.Compare(Condition::kFLe, SizeOf(from), limit, value),
                        Kind::kInteger, large, small);
}

Operand FloatToInteger(Builder& builder, ConversionOp op, ir::TypeId from, ir::TypeId to,
                       Operand value) {
  value = builder.InVar(value, Kind::kFloat);
  if (ir::BitWidth(to) >= 32) {
    if (const auto result = builder.machine().SelectConversion(builder, op, from, to, value)) {
      return *result;
    }
    if (to == ir::kI64) return FloatToUnsignedWord(builder, from, value);
  }
  const Operand whole = ByTarget(builder, ConversionOp::kFToS, from, ir::kI64, value);
  const int64_t range = int64_t{1} << ir::BitWidth(to);
  if (op == ConversionOp::kFToU) return Clamped(builder, whole, 0, range - 1);
  return Narrowed(builder, to, Clamped(builder, whole, -range / 2, range / 2 - 1));
}

Operand UnsignedToFloat(Builder& builder, ir::TypeId from, ir::TypeId to, Operand value) {
  if (from != ir::kI64) return ByTarget(builder, ConversionOp::kSToF, ir::kI64, to, value);
  value = builder.InVar(value);
  const Machine::Selected result =
      builder.machine().SelectConversion(builder, ConversionOp::kUToF, from, to, value);
  return result ? *result : UnsignedWordToFloat(builder, to, value);
}

}  // namespace

Operand SelectFloat(Builder& builder, FloatOp op, ir::TypeId type, Operands args) {
  const auto compare = [&](Condition condition) {
    return builder.Set(builder.Compare(condition, SizeOf(type), args[0], args[1]));
  };
  if (op == FloatOp::kFEq) return compare(Condition::kFEq);
  if (op == FloatOp::kFLt) return compare(Condition::kFLt);
  if (op == FloatOp::kFLe) return compare(Condition::kFLe);
  OperandList vars;
  for (const Operand& arg : args) vars.push_back(builder.InVar(arg, Kind::kFloat));
  if (const auto result = builder.machine().SelectFloat(builder, op, type, vars)) return *result;
  const ir::Foreign foreign = {.symbol = absl::StrCat(LibraryName(op), type == ir::kF32 ? "f" : ""),
                               .params = std::vector<ir::Foreign::Param>(args.size(), {type}),
                               .result = {{type}}};
  return CallC(builder, foreign, nullptr, vars);
}

Operand SelectConversion(Builder& builder, ConversionOp op, ir::TypeId from, ir::TypeId to,
                         Operand value) {
  switch (op) {
    using enum ConversionOp;
    case kZExt:
      return value;
    case kSExt:
      return Narrowed(builder, to, Signed(builder, from, value, SizeOf(to)));
    case kTrunc:
      return to == ir::kI32 ? builder.ZeroExtend(value, 4) : Narrowed(builder, to, value);
    case kSToF:
      return ByTarget(builder, op, from == ir::kI64 ? ir::kI64 : ir::kI32, to,
                      Signed(builder, from, value, SizeOf(from)));
    case kUToF:
      return UnsignedToFloat(builder, from, to, value);
    case kFToS:
    case kFToU:
      return FloatToInteger(builder, op, from, to, value);
    case kFConvert:
      return ByTarget(builder, op, from, to, value);
    case kBitcast:
      if (value.is_number() || KindOf(from) == KindOf(to)) return value;
      return builder.Copy(builder.InVar(value), KindOf(to), SizeOf(to));
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

}  // namespace ingot::codegen::direct
