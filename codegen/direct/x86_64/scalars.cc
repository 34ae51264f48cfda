// Selects x86-64's instructions for floats, conversions and counts of bits.
#include "codegen/direct/x86_64/sse.h"

namespace ingot::codegen::direct::x86_64 {
namespace {

using Selected = Machine::Selected;

Operand Arithmetic(Builder& builder, InstId id, ir::TypeId type, Operands args) {
  const bool commutes =
      id == Inst::kIdAddss || id == Inst::kIdAddsd || id == Inst::kIdMulss || id == Inst::kIdMulsd;
  return builder.Make({.op = Op::kNative,
                       .size = SizeOf(type),
                       .is_tied = true,
                       .commutes = commutes,
                       .takes_load = true,
                       .code = id},
                      Kind::kFloat, args);
}

// The instruction gives the least integer for all that is out of range.
Operand Truncate(Builder& builder, ir::TypeId from, ir::TypeId to, Operand value) {
  Sse sse(builder, Kind::kFloat, from);
  const uint8_t size = SizeOf(to);
  const uint64_t least = uint64_t{1} << (ir::BitWidth(to) - 1);
  const Operand whole =
      sse.ToInteger(sse.Either(Inst::kIdCvttss2si, Inst::kIdCvttsd2si), size, {value});
  const auto saturate = [&] {
    const Operand zero = Operand::Number(0);
    const Operand bound =
        builder.Select(builder.Compare(Condition::kFLt, SizeOf(from), zero, value), Kind::kInteger,
                       Operand::Number(least - 1), whole);
    return builder.Select(builder.Compare(Condition::kFEq, SizeOf(from), value, value),
                          Kind::kInteger, bound, zero);
  };
  return builder.Either(builder.Compare(Condition::kEq, size, whole, least), Kind::kInteger,
                        saturate, [&] { return whole; });
}

}  // namespace

Selected SelectBitCount(Builder& builder, bool is_v2, ir::IntegerOp op, uint8_t size,
                        Operand value) {
  Sse sse(builder, Kind::kInteger, {});
  const auto count = [&](InstId id) { return sse.ToInteger(id, size, {value.Shaped(size)}); };
  if (op == ir::IntegerOp::kPopCount)
    return is_v2 ? Selected(count(Inst::kIdPopcnt)) : std::nullopt;
  const uint64_t width = uint64_t{8} * size;
  const Operand of_some = op == ir::IntegerOp::kCtz
                              ? count(Inst::kIdBsf)
                              : builder.Binary(Op::kXor, size, count(Inst::kIdBsr), width - 1);
  return builder.Select(builder.Compare(Condition::kEq, size, value, 0), Kind::kInteger,
                        Operand::Number(width), of_some);
}

Selected SelectFloat(Builder& builder, bool is_v2, ir::FloatOp op, ir::TypeId type, Operands args) {
  Sse sse(builder, Kind::kFloat, type);
  const Operand left = args.front(), right = args.back();
  const auto arithmetic = [&](InstId for_f32, InstId for_f64) {
    return Arithmetic(builder, sse.Either(for_f32, for_f64), type, args);
  };
  const auto round = [&](Sse::Rounding rounding) {
    return is_v2 ? Selected(sse.Round(rounding, left)) : std::nullopt;
  };
  switch (op) {
    using enum ir::FloatOp;
      // clang-format off
    case kFAdd: return arithmetic(Inst::kIdAddss, Inst::kIdAddsd);
    case kFSub: return arithmetic(Inst::kIdSubss, Inst::kIdSubsd);
    case kFMul: return arithmetic(Inst::kIdMulss, Inst::kIdMulsd);
    case kFDiv: return arithmetic(Inst::kIdDivss, Inst::kIdDivsd);
    case kFSqrt: return sse.Tied(sse.Either(Inst::kIdSqrtss, Inst::kIdSqrtsd), {left, left});
    case kFNeg: return sse.Xor(left, sse.SignBits());
    case kFAbs: return sse.Without(left, sse.SignBits());
    case kFMin: return sse.Extreme(/*is_least=*/true, left, right);
    case kFMax: return sse.Extreme(/*is_least=*/false, left, right);
    case kFRound: return round(Sse::kAsSet);
    case kFFloor: return round(Sse::kDown);
    case kFCeil: return round(Sse::kUp);
    case kFTrunc: return round(Sse::kTowardZero);
      // clang-format on
    case kFCopySign: {
      const Operand differences = sse.Xor(left, right);
      return sse.Xor(sse.And(differences, sse.SignBits()), left);
    }
    case kFma:
    case kFEq:
    case kFLt:
    case kFLe:
      break;
  }
  return std::nullopt;
}

Selected SelectConversion(Builder& builder, ir::ConversionOp op, ir::TypeId from, ir::TypeId to,
                          Operand value) {
  Sse sse(builder, Kind::kFloat, to);
  if (op == ir::ConversionOp::kFToS) return Truncate(builder, from, to, value);
  if (op == ir::ConversionOp::kFConvert) {
    return sse.Tied(sse.Either(Inst::kIdCvtsd2ss, Inst::kIdCvtss2sd), {value, value});
  }
  if (op != ir::ConversionOp::kSToF) return std::nullopt;
  // Starting from zeros, it need not wait for the register's old value.
  return sse.Tied(sse.Either(Inst::kIdCvtsi2ss, Inst::kIdCvtsi2sd),
                  {builder.InVar(Operand::Number(0), Kind::kFloat), value.Shaped(SizeOf(from))});
}

}  // namespace ingot::codegen::direct::x86_64
