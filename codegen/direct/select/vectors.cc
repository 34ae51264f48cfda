// Where a target has no instructions for an operation on vectors, it is done lane by lane, through
// the frame.
#include "codegen/direct/select/scalars.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct {
namespace {

using ir::ComparisonOp;
using ir::ConversionOp;
using ir::FloatOp;
using ir::IntegerOp;
using ir::TypeId;

uint32_t CountOf(TypeId lane) { return ir::kVectorBytes / ir::ByteWidth(lane); }
TypeId Twice(TypeId integer) { return TypeId(integer.index + 1); }

// One lane of an operation of the family Lanewise.
class Lane {
 public:
  Lane(Builder& builder, TypeId type, Operand left, Operand right)
      : builder_(builder), type_(type), left_(left), right_(right) {}

  Operand Of(ir::LanewiseOp op) {
    switch (op) {
      using enum ir::LanewiseOp;
        // clang-format off
      case kVecAdd: return Integer(IntegerOp::kAdd);
      case kVecSub: return Integer(IntegerOp::kSub);
      case kVecMul: return Integer(IntegerOp::kMul);
      case kVecAnd: return Integer(IntegerOp::kAnd);
      case kVecOr: return Integer(IntegerOp::kOr);
      case kVecXor: return Integer(IntegerOp::kXor);
      case kVecShl: return Integer(IntegerOp::kShl);
      case kVecLShr: return Integer(IntegerOp::kLShr);
      case kVecAShr: return Integer(IntegerOp::kAShr);
      case kVecPopCount: return Integer(IntegerOp::kPopCount);
      case kVecAbs: return Choose(IsNegative(left_), Integer(IntegerOp::kNeg), left_);
      case kVecSAddSat: return SaturateSigned(IntegerOp::kAdd);
      case kVecSSubSat: return SaturateSigned(IntegerOp::kSub);
      case kVecUAddSat: return SaturateSum();
      case kVecUSubSat: return SaturateDifference();
      case kVecSMin: return Choose(Less(ComparisonOp::kSLt), left_, right_);
      case kVecSMax: return Choose(Less(ComparisonOp::kSLt), right_, left_);
      case kVecUMin: return Choose(Less(ComparisonOp::kULt), left_, right_);
      case kVecUMax: return Choose(Less(ComparisonOp::kULt), right_, left_);
      case kVecAverage: return Average();
      case kVecEq: return Mask(builder_.Set(Less(ComparisonOp::kEq)));
      case kVecSLt: return Mask(builder_.Set(Less(ComparisonOp::kSLt)));
      case kVecULt: return Mask(builder_.Set(Less(ComparisonOp::kULt)));
      case kVecFEq: return Mask(Float(FloatOp::kFEq));
      case kVecFLt: return Mask(Float(FloatOp::kFLt));
      case kVecFLe: return Mask(Float(FloatOp::kFLe));
      case kVecFAdd: return Float(FloatOp::kFAdd);
      case kVecFSub: return Float(FloatOp::kFSub);
      case kVecFMul: return Float(FloatOp::kFMul);
      case kVecFDiv: return Float(FloatOp::kFDiv);
      case kVecFSqrt: return Float(FloatOp::kFSqrt);
      case kVecFRound: return Float(FloatOp::kFRound);
      case kVecFFloor: return Float(FloatOp::kFFloor);
      case kVecFCeil: return Float(FloatOp::kFCeil);
      case kVecFTrunc: return Float(FloatOp::kFTrunc);
      case kVecFMin: return Float(FloatOp::kFMin);
      case kVecFMax: return Float(FloatOp::kFMax);
        // clang-format on
    }
    INGOT_UNREACHABLE("an operation is of its family");
  }

 private:
  Operand Integer(IntegerOp op) { return Integer(op, left_, right_); }
  Operand Integer(IntegerOp op, Operand left, Operand right) {
    return SelectInteger(builder_, op, type_, left, right);
  }
  Operand Float(FloatOp op) {
    if (right_.form == Operand::kAbsent) return SelectFloat(builder_, op, type_, {left_});
    return SelectFloat(builder_, op, type_, {left_, right_});
  }
  Test Less(ComparisonOp op) { return SelectComparison(builder_, op, type_, left_, right_); }
  Test IsNegative(Operand value) {
    return SelectComparison(builder_, ComparisonOp::kSLt, type_, value, Operand::Number(0));
  }
  Operand Choose(const Test& test, Operand yes, Operand no) {
    return builder_.Select(test, Kind::kInteger, yes, no);
  }
  Operand Mask(Operand truth) { return builder_.Unary(Op::kNeg, 8, truth); }

  Operand SaturateSigned(IntegerOp op) {
    const Operand result = Integer(op);
    const Operand changed = Integer(IntegerOp::kXor, left_, result);
    const Operand other = Integer(IntegerOp::kXor, right_, op == IntegerOp::kAdd ? result : left_);
    const Operand sign = Integer(IntegerOp::kAShr, left_, Operand::Number(ir::BitWidth(type_) - 1));
    const Operand most = Operand::Number(ir::Truncate(UINT64_MAX, type_) / 2);
    const Operand bound = Integer(IntegerOp::kXor, sign, most);
    return Choose(IsNegative(Integer(IntegerOp::kAnd, changed, other)), bound, result);
  }
  Operand SaturateSum() {
    const Operand sum = Integer(IntegerOp::kAdd);
    const Test wraps = SelectComparison(builder_, ComparisonOp::kULt, type_, sum, left_);
    return Choose(wraps, Operand::Number(UINT64_MAX), sum);
  }
  Operand SaturateDifference() {
    const Operand difference = Integer(IntegerOp::kSub);
    return Choose(Less(ComparisonOp::kULt), Operand::Number(0), difference);
  }
  Operand Average() {
    const Operand either = Integer(IntegerOp::kOr);
    const Operand half = Integer(IntegerOp::kLShr, Integer(IntegerOp::kXor), Operand::Number(1));
    return Integer(IntegerOp::kSub, either, half);
  }

  Builder& builder_;
  const TypeId type_;
  const Operand left_, right_;
};

class ByLanes {
 public:
  // The vectors among the operands lie one after another, and then the result.
  ByLanes(Builder& builder, TypeId lane, Operands args, size_t vectors)
      : builder_(builder),
        lane_(lane),
        args_(args),
        vectors_(vectors),
        memory_(builder.Workspace()) {
    for (size_t index = 0; index < vectors; ++index) {
      builder.Store(ir::kV128, At(ir::kV128, index), args[index]);
    }
  }

  Operand Lanewise(ir::LanewiseOp op) {
    return Fill(lane_, CountOf(lane_), [&](uint32_t index) {
      const Operand left = Get(lane_, index);
      Operand right = args_.size() > 1 ? args_[1] : Operand();
      if (vectors_ > 1) right = Get(lane_, CountOf(lane_) + index);
      return Lane(builder_, lane_, left, right).Of(op);
    });
  }

  Operand Other(ir::VectorOp op, uint32_t chosen) {
    switch (op) {
      using enum ir::VectorOp;
      case kVecReplace:
        builder_.Store(lane_, At(lane_, chosen), args_[1]);
        return Get(ir::kV128, 0);
        // clang-format off
      case kVecMake: return Fill(ir::kI64, 2, [&](uint32_t index) { return args_[index]; });
      case kVecSplat: return Fill(lane_, CountOf(lane_), [&](uint32_t) { return args_[0]; });
      case kVecExtract: return Get(lane_, chosen);
      case kVecShuffle: return Shuffle();
      case kVecSwizzle: return Swizzle();
      case kVecSigns: return Signs();
      case kVecSExt: return Convert(ConversionOp::kSExt, lane_, Twice(lane_));
      case kVecZExt: return Convert(ConversionOp::kZExt, lane_, Twice(lane_));
      case kVecSNarrow: return Narrow(/*is_signed=*/true);
      case kVecUNarrow: return Narrow(/*is_signed=*/false);
      case kVecSToF: return Convert(ConversionOp::kSToF, ir::kI32, lane_);
      case kVecUToF: return Convert(ConversionOp::kUToF, ir::kI32, lane_);
      case kVecFToS: return Convert(ConversionOp::kFToS, lane_, ir::kI32);
      case kVecFToU: return Convert(ConversionOp::kFToU, lane_, ir::kI32);
        // clang-format on
      case kVecFConvert:
        return Convert(ConversionOp::kFConvert, lane_, lane_ == ir::kF32 ? ir::kF64 : ir::kF32);
    }
    INGOT_UNREACHABLE("an operation is of its family");
  }

 private:
  Address At(TypeId type, size_t index) {
    return builder_.At(memory_, static_cast<int64_t>(index * ir::ByteWidth(type)));
  }
  Operand Get(TypeId type, size_t index) { return builder_.Load(type, At(type, index)); }
  Operand ByteAt(Operand index) {
    return builder_.Load(ir::kI8, builder_.At(memory_, index, 1, 0));
  }

  // The lanes from `count` on are zeros.
  Operand Fill(TypeId type, uint32_t count, absl::FunctionRef<Operand(uint32_t)> lane) {
    for (uint32_t index = 0; index < CountOf(type); ++index) {
      const Operand value = index < count ? lane(index) : Operand::Number(0);
      builder_.Store(type, At(type, vectors_ * CountOf(type) + index), value);
    }
    return Get(ir::kV128, vectors_);
  }

  Operand Shuffle() {
    return Fill(ir::kI8, ir::kVectorBytes, [&](uint32_t index) {
      const Operand picks = builder_.Binary(Op::kLShr, 8, args_[2 + index / 8], 8 * (index % 8));
      return ByteAt(builder_.Binary(Op::kAnd, 8, picks, 2 * ir::kVectorBytes - 1));
    });
  }

  Operand Swizzle() {
    return Fill(ir::kI8, ir::kVectorBytes, [&](uint32_t index) {
      const Operand pick = Get(ir::kI8, ir::kVectorBytes + index);
      const Operand byte = ByteAt(builder_.Binary(Op::kAnd, 4, pick, ir::kVectorBytes - 1));
      return builder_.Select(builder_.Compare(Condition::kULt, 4, pick, ir::kVectorBytes),
                             Kind::kInteger, byte, Operand::Number(0));
    });
  }

  Operand Signs() {
    Operand bits = Operand::Number(0);
    for (uint32_t index = 0; index < CountOf(lane_); ++index) {
      const Operand sign =
          builder_.Binary(Op::kLShr, 8, Get(lane_, index), ir::BitWidth(lane_) - 1);
      bits = builder_.Binary(Op::kOr, 4, bits, builder_.Binary(Op::kShl, 4, sign, index));
    }
    return bits;
  }

  Operand Convert(ConversionOp op, TypeId from, TypeId to) {
    return Fill(to, std::min(CountOf(from), CountOf(to)), [&](uint32_t index) {
      return SelectConversion(builder_, op, from, to, Get(from, index));
    });
  }

  Operand Narrow(bool is_signed) {
    const int64_t range = int64_t{1} << ir::BitWidth(lane_);
    const int64_t least = is_signed ? -range / 2 : 0;
    return Fill(lane_, CountOf(lane_), [&](uint32_t index) {
      const Operand wide = Signed(builder_, Twice(lane_), Get(Twice(lane_), index), 8);
      return Clamped(builder_, wide, least, least + range - 1);
    });
  }

  Builder& builder_;
  const TypeId lane_;
  const Operands args_;
  const size_t vectors_;
  const Operand memory_;
};

// They come first.
size_t CountVectors(ir::Op op, size_t operands) {
  using enum ir::Op;
  if (op == kVecMake || op == kVecSplat) return 0;
  if (op == kVecShl || op == kVecLShr || op == kVecAShr || op == kVecReplace) return 1;
  return std::min<size_t>(operands, 2);
}

}  // namespace

Operand SelectVector(Builder& builder, ir::Op op, TypeId lane, uint32_t index, Operands args) {
  if (op == ir::Op::kVecMake && args[0].is_number() && args[1].is_number()) {
    return builder.Constant(args[0].bits(), args[1].bits());
  }
  if (op == ir::Op::kVecSplat && args[0].is_number()) return builder.Splat(lane, args[0].bits());
  const size_t vectors = CountVectors(op, args.size());
  OperandList vars(args.begin(), args.end());
  for (size_t each = 0; each < vectors; ++each)
    vars[each] = builder.InVar(args[each], Kind::kVector);
  if (const auto result = builder.machine().SelectVector(builder, op, lane, index, vars)) {
    return *result;
  }
  ByLanes lanes(builder, lane, vars, vectors);
  if (ir::FamilyOf(op) == ir::Family::kLanewise) return lanes.Lanewise(ir::As<ir::LanewiseOp>(op));
  return lanes.Other(ir::As<ir::VectorOp>(op), index);
}

}  // namespace ingot::codegen::direct
