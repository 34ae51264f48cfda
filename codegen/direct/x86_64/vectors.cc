// Selects SSE instructions for operations on vectors. The oldest CPUs get only those that are one
// instruction of theirs.
#include <algorithm>
#include <array>
#include <bit>

#include "codegen/direct/x86_64/sse.h"

namespace ingot::codegen::direct::x86_64 {
namespace {

using Selected = Machine::Selected;
using enum ir::Op;
using enum Inst::Id;

// An operation that is one instruction, by its lanes: i8, i16, i32, i64, f32 and f64.
struct Row {
  enum Form : uint8_t { kTied, kExchanged, kPlain };
  ir::Op op;
  Form form;
  std::array<InstId, 6> ids;
};

// clang-format off
constexpr Row kOldest[] = {
    {kVecAdd, Row::kTied, {kIdPaddb, kIdPaddw, kIdPaddd, kIdPaddq}},
    {kVecSub, Row::kTied, {kIdPsubb, kIdPsubw, kIdPsubd, kIdPsubq}},
    {kVecMul, Row::kTied, {0, kIdPmullw}},
    {kVecAnd, Row::kTied, {kIdPand, kIdPand, kIdPand, kIdPand}},
    {kVecOr, Row::kTied, {kIdPor, kIdPor, kIdPor, kIdPor}},
    {kVecXor, Row::kTied, {kIdPxor, kIdPxor, kIdPxor, kIdPxor}},
    {kVecSAddSat, Row::kTied, {kIdPaddsb, kIdPaddsw}},
    {kVecSSubSat, Row::kTied, {kIdPsubsb, kIdPsubsw}},
    {kVecUAddSat, Row::kTied, {kIdPaddusb, kIdPaddusw}},
    {kVecUSubSat, Row::kTied, {kIdPsubusb, kIdPsubusw}},
    {kVecSMin, Row::kTied, {0, kIdPminsw}},
    {kVecSMax, Row::kTied, {0, kIdPmaxsw}},
    {kVecUMin, Row::kTied, {kIdPminub}},
    {kVecUMax, Row::kTied, {kIdPmaxub}},
    {kVecAverage, Row::kTied, {kIdPavgb, kIdPavgw}},
    {kVecEq, Row::kTied, {kIdPcmpeqb, kIdPcmpeqw, kIdPcmpeqd}},
    {kVecSLt, Row::kExchanged, {kIdPcmpgtb, kIdPcmpgtw, kIdPcmpgtd}},
    {kVecSNarrow, Row::kTied, {kIdPacksswb, kIdPackssdw}},
    {kVecUNarrow, Row::kTied, {kIdPackuswb}},
    {kVecFAdd, Row::kTied, {0, 0, 0, 0, kIdAddps, kIdAddpd}},
    {kVecFSub, Row::kTied, {0, 0, 0, 0, kIdSubps, kIdSubpd}},
    {kVecFMul, Row::kTied, {0, 0, 0, 0, kIdMulps, kIdMulpd}},
    {kVecFDiv, Row::kTied, {0, 0, 0, 0, kIdDivps, kIdDivpd}},
    {kVecFSqrt, Row::kPlain, {0, 0, 0, 0, kIdSqrtps, kIdSqrtpd}},
    {kVecSToF, Row::kPlain, {0, 0, 0, 0, kIdCvtdq2ps, kIdCvtdq2pd}},
    {kVecFConvert, Row::kPlain, {0, 0, 0, 0, kIdCvtps2pd, kIdCvtpd2ps}},
};
constexpr Row kOfV2[] = {
    {kVecMul, Row::kTied, {0, 0, kIdPmulld}},
    {kVecAbs, Row::kPlain, {kIdPabsb, kIdPabsw, kIdPabsd}},
    {kVecSMin, Row::kTied, {kIdPminsb, 0, kIdPminsd}},
    {kVecSMax, Row::kTied, {kIdPmaxsb, 0, kIdPmaxsd}},
    {kVecUMin, Row::kTied, {0, kIdPminuw, kIdPminud}},
    {kVecUMax, Row::kTied, {0, kIdPmaxuw, kIdPmaxud}},
    {kVecEq, Row::kTied, {0, 0, 0, kIdPcmpeqq}},
    {kVecSLt, Row::kExchanged, {0, 0, 0, kIdPcmpgtq}},
    {kVecUNarrow, Row::kTied, {0, kIdPackusdw}},
    {kVecSExt, Row::kPlain, {kIdPmovsxbw, kIdPmovsxwd, kIdPmovsxdq}},
    {kVecZExt, Row::kPlain, {kIdPmovzxbw, kIdPmovzxwd, kIdPmovzxdq}},
};
// clang-format on

class Vectors : Sse {
 public:
  Vectors(Builder& builder, ir::TypeId lane)
      : Sse(builder, Kind::kVector, lane), builder_(builder), lane_(lane) {}

  Selected FromTable(absl::Span<const Row> table, ir::Op op, Operands args) {
    const auto row = std::ranges::find(table, op, &Row::op);
    const InstId id = row == table.end() ? 0 : row->ids[Column()];
    if (id == 0) return std::nullopt;
    if (row->form == Row::kExchanged) return Tied(id, {args[1], args[0]});
    return row->form == Row::kTied ? Tied(id, args) : Plain(id, args);
  }

  // With the instructions of x86-64-v2.
  Selected Select(ir::Op op, Operands args, uint32_t index = 0) {
    if (const Selected result = FromTable(kOldest, op, args)) return result;
    if (const Selected result = FromTable(kOfV2, op, args)) return result;
    const Operand left = args.front(), right = args.back();
    // clang-format off
    if (op == kVecShl || op == kVecLShr || op == kVecAShr) return Shift(op, left, right);
    if (op == kVecULt) return Do(kVecSLt, {Xor(left, SignBits()), Xor(right, SignBits())});
    if (op == kVecMul && lane_ == ir::kI64) return MultiplyWords(left, right);
    if (op == kVecAbs) return NegateWhere(Do(kVecSLt, {left, Splat(0)}), left);
    if (op == kVecPopCount && lane_ == ir::kI8) return CountBits(left);
    if (op == kVecFEq) return Compare(kEqual, left, right);
    if (op == kVecFLt) return Compare(kLess, left, right);
    if (op == kVecFLe) return Compare(kLessOrEqual, left, right);
    if (op == kVecFRound) return Round(kAsSet, left);
    if (op == kVecFFloor) return Round(kDown, left);
    if (op == kVecFCeil) return Round(kUp, left);
    if (op == kVecFTrunc) return Round(kTowardZero, left);
    if (op == kVecFMin || op == kVecFMax) return Extreme(op == kVecFMin, left, right);
    if (op == kVecMake) return Tied(kIdPunpcklqdq, {InLowLane(left), InLowLane(right)});
    if (op == kVecSplat) return Spread(InLowLane(left));
    if (op == kVecExtract) return Extract(left, index);
    if (op == kVecReplace) return Replace(left, builder_.InVar(right, KindOf(lane_)), index);
    if (op == kVecShuffle) return Shuffle(args);
    if (op == kVecSwizzle) return Pick(left, Tied(kIdPaddusb, {right, Bytes(0x70)}));
    if (op == kVecSigns) return Signs(left);
    if (op == kVecFToS) return Truncate(left);
    // clang-format on
    return std::nullopt;
  }

 private:
  size_t Column() const { return lane_ == ir::kV128 ? 0 : lane_.index - ir::kI8.index; }
  Operand Do(ir::Op op, Operands args) { return Select(op, args).value_or(Operand()); }
  Operand Bytes(uint8_t each) { return builder_.Splat(ir::kI8, each); }
  // An index with its top bit set gives 0.
  Operand Pick(Operand bytes, Operand indexes) { return Tied(kIdPshufb, {bytes, indexes}); }
  Operand NegateWhere(Operand mask, Operand value) { return Do(kVecSub, {Xor(value, mask), mask}); }

  Operand InLowLane(Operand scalar) {
    scalar = builder_.InVar(scalar, KindOf(lane_));
    return ir::IsFloat(lane_) ? scalar : builder_.Copy(scalar, Kind::kVector);
  }

  Operand Spread(Operand low_lane) {
    if (lane_ == ir::kI8) return Pick(low_lane, Bytes(0));
    if (lane_ == ir::kI16) return Pick(low_lane, Splat(0x0100));
    return Plain(kIdPshufd, {low_lane, Operand::Number(SizeOf(lane_) == 4 ? 0 : 0x44)});
  }

  Operand Extract(Operand vector, uint32_t index) {
    if (ir::IsFloat(lane_)) {
      const uint32_t first = index * SizeOf(lane_) / 4;
      return Sse(builder_, Kind::kFloat, lane_)
          .Plain(kIdPshufd, {vector, Operand::Number(first | (first + 1) % 4 << 2)});
    }
    constexpr InstId kIds[] = {kIdPextrb, kIdPextrw, kIdPextrd, kIdPextrq};
    return ToInteger(kIds[Column()], SizeOf(lane_), {vector, Operand::Number(index)});
  }

  Operand Replace(Operand vector, Operand scalar, uint32_t index) {
    if (lane_ == ir::kF64) return Tied(index == 0 ? kIdMovsd : kIdMovlhps, {vector, scalar});
    if (lane_ == ir::kF32) return Tied(kIdInsertps, {vector, scalar, Operand::Number(index << 4)});
    constexpr InstId kIds[] = {kIdPinsrb, kIdPinsrw, kIdPinsrd, kIdPinsrq};
    return Tied(kIds[Column()], {vector, scalar.Shaped(SizeOf(lane_)), Operand::Number(index)});
  }

  // Bytes are shifted in pairs, and lose what crossed over. A sign is put back by negating.
  Operand Shift(ir::Op op, Operand value, Operand count) {
    const uint64_t last_bit = ir::BitWidth(lane_) - 1;
    count = count.is_number() ? Operand::Number(count.bits() & last_bit)
                              : builder_.Binary(Op::kAnd, 4, count, last_bit);
    if (op == kVecAShr && (lane_ == ir::kI8 || lane_ == ir::kI64)) {
      const Operand sign = Shift(kVecLShr, SignBits(), count);
      return NegateWhere(sign, Shift(kVecLShr, value, count));
    }
    constexpr InstId kLeft[] = {kIdPsllw, kIdPsllw, kIdPslld, kIdPsllq};
    constexpr InstId kRight[] = {kIdPsrlw, kIdPsrlw, kIdPsrld, kIdPsrlq};
    InstId id = (op == kVecShl ? kLeft : kRight)[Column()];
    if (op == kVecAShr) id = lane_ == ir::kI16 ? kIdPsraw : kIdPsrad;
    const Operand shifted = Tied(id, {value, count.is_number() ? count : InLowLane(count)});
    if (lane_ != ir::kI8) return shifted;
    const Operand kept =
        builder_.Binary(op == kVecShl ? Op::kShl : Op::kLShr, 4, Operand::Number(UINT8_MAX), count);
    return And(shifted, Spread(InLowLane(kept)));
  }

  Operand MultiplyWords(Operand left, Operand right) {
    const Operand half = Operand::Number(32);
    const auto high_by_low = [&](Operand high, Operand low) {
      return Tied(kIdPmuludq, {Tied(kIdPsrlq, {high, half}), low});
    };
    const Operand crossed = Do(kVecAdd, {high_by_low(left, right), high_by_low(right, left)});
    return Do(kVecAdd, {Tied(kIdPsllq, {crossed, half}), Tied(kIdPmuludq, {left, right})});
  }

  Operand CountBits(Operand bytes) {
    const auto of_low_half = [&](Operand each) {
      const Operand counts = builder_.Constant(0x0302'0201'0201'0100, 0x0403'0302'0302'0201);
      return Pick(counts, And(each, Bytes(0x0F)));
    };
    return Do(kVecAdd,
              {of_low_half(bytes), of_low_half(Tied(kIdPsrlw, {bytes, Operand::Number(4)}))});
  }

  Selected Shuffle(Operands args) {
    if (!args[2].is_number() || !args[3].is_number()) return std::nullopt;
    constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
    Selected result;
    for (const uint64_t side : {0, 1}) {
      // Bit 4 of a pick says which vector it is from.
      const auto indexes = [&](const Operand& picks) {
        const uint64_t is_other = (picks.bits() >> 4 ^ side * kEachByte) & kEachByte;
        return (picks.bits() & 0x0F * kEachByte) | is_other << 7;
      };
      const uint64_t low = indexes(args[2]), high = indexes(args[3]);
      if ((~(low & high) & kEachByte << 7) == 0) continue;
      const Operand picked = Pick(args[side], builder_.Constant(low, high));
      result = result ? Or(*result, picked) : picked;
    }
    return result;
  }

  Operand Signs(Operand vector) {
    if (lane_ == ir::kI16) vector = Tied(kIdPacksswb, {vector, Splat(0)});
    constexpr InstId kIds[] = {kIdPmovmskb, kIdPmovmskb, kIdMovmskps, kIdMovmskpd};
    return ToInteger(kIds[Column()], 4, {vector});
  }

  // The instructions give the least integer for a NaN, and for what is too large.
  Operand Truncate(Operand floats) {
    floats = And(Compare(kEqual, floats, floats), floats);
    if (lane_ == ir::kF64) {
      const Operand most = Splat(std::bit_cast<uint64_t>(double{INT32_MAX}));
      return Plain(kIdCvttpd2dq, {Tied(kIdMinpd, {floats, most})});
    }
    const Operand too_large =
        Compare(kLessOrEqual, Splat(std::bit_cast<uint32_t>(0x1p31F)), floats);
    return Xor(Plain(kIdCvttps2dq, {floats}), too_large);
  }

  Builder& builder_;
  const ir::TypeId lane_;
};

}  // namespace

Selected SelectVector(Builder& builder, bool is_v2, ir::Op op, ir::TypeId lane, uint32_t index,
                      Operands args) {
  Vectors vectors(builder, lane);
  return is_v2 ? vectors.Select(op, args, index) : vectors.FromTable(kOldest, op, args);
}

}  // namespace ingot::codegen::direct::x86_64
