// Selects AArch64's instructions for floats, conversions, counts of bits and vectors.
#include <asmjit/arm/a64globals.h>

#include <algorithm>
#include <bit>

#include "codegen/direct/aarch64/aarch64.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct::aarch64 {
namespace {

using asmjit::InstId;
using ir::TypeId;
using Selected = Machine::Selected;
using enum asmjit::a64::Inst::Id;

uint8_t ShapeOf(TypeId lane, Arrangement arrangement = kScalar) {
  return std::countr_zero(ir::ByteWidth(lane)) | arrangement;
}
// An integer narrower than 32 bits is in a register of 32.
Operand AsScalar(Operand value, TypeId type) { return value.Shaped(SizeOf(type) == 8 ? 3 : 2); }
Operand AsLane(Operand vector, TypeId lane, uint32_t index) {
  vector.number = index;
  return vector.Shaped(ShapeOf(lane, kOneLane));
}

Operand Native(Builder& builder, InstId id, Kind kind, uint8_t shape, Operands sources) {
  const Operand result = builder.NewVar(kind);
  builder.Append({.op = Op::kNative, .code = id}, {result.Shaped(shape)}, sources);
  return result;
}

// All its operands have one shape.
Operand Alike(Builder& builder, InstId id, Kind kind, uint8_t shape, Operands args) {
  OperandList sources;
  for (const Operand& arg : args) sources.push_back(arg.Shaped(shape));
  return Native(builder, id, kind, shape, sources);
}

// An operation that is one instruction on lanes of up to `widest` bytes.
struct Row {
  ir::Op op;
  InstId id;
  uint8_t widest = 8;
  bool is_exchanged = false;
};
// clang-format off
constexpr Row kLanewise[] = {
    {ir::Op::kVecAdd, kIdAdd_v}, {ir::Op::kVecSub, kIdSub_v}, {ir::Op::kVecMul, kIdMul_v, 4},
    {ir::Op::kVecPopCount, kIdCnt_v, 1}, {ir::Op::kVecAbs, kIdAbs_v},
    {ir::Op::kVecSAddSat, kIdSqadd_v}, {ir::Op::kVecSSubSat, kIdSqsub_v},
    {ir::Op::kVecUAddSat, kIdUqadd_v}, {ir::Op::kVecUSubSat, kIdUqsub_v},
    {ir::Op::kVecSMin, kIdSmin_v, 4}, {ir::Op::kVecSMax, kIdSmax_v, 4},
    {ir::Op::kVecUMin, kIdUmin_v, 4}, {ir::Op::kVecUMax, kIdUmax_v, 4},
    {ir::Op::kVecAverage, kIdUrhadd_v, 4}, {ir::Op::kVecEq, kIdCmeq_v},
    {ir::Op::kVecSLt, kIdCmgt_v, 8, true}, {ir::Op::kVecULt, kIdCmhi_v, 8, true},
    {ir::Op::kVecFEq, kIdFcmeq_v},
    {ir::Op::kVecFLt, kIdFcmgt_v, 8, true}, {ir::Op::kVecFLe, kIdFcmge_v, 8, true},
    {ir::Op::kVecFAdd, kIdFadd_v}, {ir::Op::kVecFSub, kIdFsub_v}, {ir::Op::kVecFMul, kIdFmul_v},
    {ir::Op::kVecFDiv, kIdFdiv_v}, {ir::Op::kVecFSqrt, kIdFsqrt_v}, {ir::Op::kVecFRound, kIdFrintx_v},
    {ir::Op::kVecFFloor, kIdFrintm_v}, {ir::Op::kVecFCeil, kIdFrintp_v},
    {ir::Op::kVecFTrunc, kIdFrintz_v}, {ir::Op::kVecFMin, kIdFmin_v}, {ir::Op::kVecFMax, kIdFmax_v},
};
// clang-format on

class Vectors {
 public:
  Vectors(Builder& builder, TypeId lane) : builder_(builder), lane_(lane) {}

  Selected Lanewise(ir::Op op, Operands args) {
    using enum ir::Op;
    if (op == kVecAnd) return Whole(kIdAnd_v, ir::kI8, args);
    if (op == kVecOr) return Whole(kIdOrr_v, ir::kI8, args);
    if (op == kVecXor) return Whole(kIdEor_v, ir::kI8, args);
    if (op == kVecShl || op == kVecLShr || op == kVecAShr) return Shift(op, args[0], args[1]);
    const Row* row = std::ranges::find(kLanewise, op, &Row::op);
    if (row == std::end(kLanewise) || ir::ByteWidth(lane_) > row->widest) return std::nullopt;
    return row->is_exchanged ? Whole(row->id, lane_, {args[1], args[0]})
                             : Whole(row->id, lane_, args);
  }

  Selected Other(ir::VectorOp op, uint32_t index, Operands args) {
    const Operand first = args.front(), last = args.back();
    switch (op) {
      using enum ir::VectorOp;
        // clang-format off
      case kVecMake: return Replace(Splat(first), last, 1);
      case kVecSplat: return Splat(first);
      case kVecExtract: return Extract(first, lane_, index);
      case kVecReplace: return Replace(first, last, index);
      case kVecShuffle: return Shuffle(args);
      case kVecSwizzle: return Whole(kIdTbl_v, ir::kI8, args);
      case kVecSigns: return Signs(first);
      case kVecSExt: return Widen(kIdSshll_v, lane_, first);
      case kVecZExt: return Widen(kIdUshll_v, lane_, first);
      case kVecSNarrow: return NarrowBoth(kIdSqxtn_v, first, last);
      case kVecUNarrow: return NarrowBoth(kIdSqxtun_v, first, last);
      case kVecSToF: return ToFloats(kIdScvtf_v, kIdSshll_v, first);
      case kVecUToF: return ToFloats(kIdUcvtf_v, kIdUshll_v, first);
      case kVecFToS: return ToIntegers(kIdFcvtzs_v, kIdSqxtn_v, first);
      case kVecFToU: return ToIntegers(kIdFcvtzu_v, kIdUqxtn_v, first);
        // clang-format on
      case kVecFConvert:
        if (lane_ == ir::kF64) return Narrow(kIdFcvtn_v, ir::kF32, first);
        return Native(builder_, kIdFcvtl_v, Kind::kVector, ShapeOf(ir::kF64, kWhole),
                      {first.Shaped(ShapeOf(ir::kF32, kHalf))});
    }
    INGOT_UNREACHABLE("an operation is of its family");
  }

 private:
  Operand Whole(InstId id, TypeId lane, Operands args) {
    return Alike(builder_, id, Kind::kVector, ShapeOf(lane, kWhole), args);
  }

  Operand AsSource(Operand scalar) {
    scalar = builder_.InVar(scalar, KindOf(lane_));
    return ir::IsFloat(lane_) ? AsLane(scalar, lane_, 0) : AsScalar(scalar, lane_);
  }
  Operand Splat(Operand scalar) {
    return Native(builder_, kIdDup_v, Kind::kVector, ShapeOf(lane_, kWhole), {AsSource(scalar)});
  }
  Operand Extract(Operand vector, TypeId lane, uint32_t index) {
    return Native(builder_, ir::IsFloat(lane) ? kIdDup_v : kIdUmov_v, KindOf(lane),
                  AsScalar({}, lane).shape, {AsLane(vector, lane, index)});
  }
  Operand Replace(Operand vector, Operand scalar, uint32_t index) {
    const Operand source = AsSource(scalar), result = builder_.NewVar(Kind::kVector);
    builder_.Append({.op = Op::kNative, .is_tied = true, .code = kIdIns_v},
                    {AsLane(result, lane_, index)}, {vector, source});
    return result;
  }

  // A negative count shifts right.
  Operand Shift(ir::Op op, Operand value, Operand count) {
    count = builder_.Binary(Op::kAnd, 4, count, ir::BitWidth(lane_) - 1);
    if (op != ir::Op::kVecShl) count = builder_.Unary(Op::kNeg, 8, count);
    return Whole(op == ir::Op::kVecAShr ? kIdSshl_v : kIdUshl_v, lane_, {value, Splat(count)});
  }

  // An index past 15 gives 0.
  Selected Shuffle(Operands args) {
    if (!args[2].is_number() || !args[3].is_number()) return std::nullopt;
    constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
    const auto pick = [&](uint64_t side) {
      const auto indexes = [&](const Operand& picks) {
        return (picks.bits() & 0x1F * kEachByte) ^ side * ir::kVectorBytes * kEachByte;
      };
      return Whole(kIdTbl_v, ir::kI8,
                   {args[side], builder_.Constant(indexes(args[2]), indexes(args[3]))});
    };
    return Whole(kIdOrr_v, ir::kI8, {pick(0), pick(1)});
  }

  // In each half, one multiplication gathers the signs in the top bits.
  Operand Signs(Operand vector) {
    const uint32_t width = ir::BitWidth(lane_), count = 64 / width;
    uint64_t signs = 0, gatherer = 0;
    for (uint32_t index = 0; index < count; ++index) {
      signs |= uint64_t{1} << (index * width + width - 1);
      gatherer |= uint64_t{1} << index * (width - 1);
    }
    const auto of_half = [&](uint32_t half) {
      const Operand bits = builder_.Binary(Op::kAnd, 8, Extract(vector, ir::kI64, half), signs);
      return builder_.Binary(Op::kLShr, 8, builder_.Binary(Op::kMul, 8, bits, gatherer),
                             64 - count);
    };
    const Operand low = of_half(0);
    return builder_.Binary(Op::kOr, 4, low, builder_.Binary(Op::kShl, 4, of_half(1), count));
  }

  Operand Widen(InstId id, TypeId narrow, Operand vector) {
    return Native(builder_, id, Kind::kVector, ShapeOf(narrow, kWhole) + 1,
                  {vector.Shaped(ShapeOf(narrow, kHalf)), Operand::Number(0)});
  }
  // The high half is cleared.
  Operand Narrow(InstId id, TypeId narrow, Operand vector) {
    return Native(builder_, id, Kind::kVector, ShapeOf(narrow, kHalf),
                  {vector.Shaped(ShapeOf(narrow, kWhole) + 1)});
  }
  Operand NarrowBoth(InstId id, Operand low, Operand high) {
    return Whole(kIdZip1_v, ir::kI64, {Narrow(id, lane_, low), Narrow(id, lane_, high)});
  }
  Operand ToFloats(InstId id, InstId widen, Operand vector) {
    return Whole(id, lane_, {lane_ == ir::kF64 ? Widen(widen, ir::kI32, vector) : vector});
  }
  Operand ToIntegers(InstId id, InstId narrow, Operand vector) {
    const Operand whole = Whole(id, lane_, {vector});
    return lane_ == ir::kF64 ? Narrow(narrow, ir::kI32, whole) : whole;
  }

  Builder& builder_;
  const TypeId lane_;
};

Operand CopySign(Builder& builder, TypeId type, Operand magnitude, Operand sign) {
  const auto bitwise = [&](InstId id, Operand left, Operand right) {
    return Alike(builder, id, Kind::kFloat, ShapeOf(ir::kI8, kHalf), {left, right});
  };
  const Operand mask =
      builder.InVar(Operand::Number(uint64_t{1} << (ir::BitWidth(type) - 1)), Kind::kFloat);
  return bitwise(kIdEor_v, magnitude, bitwise(kIdAnd_v, bitwise(kIdEor_v, magnitude, sign), mask));
}

}  // namespace

Operand SelectBitCount(Builder& builder, ir::IntegerOp op, uint8_t size, Operand value) {
  const uint8_t shape = std::countr_zero(size), bytes = ShapeOf(ir::kI8, kHalf);
  if (op == ir::IntegerOp::kPopCount) {
    const Operand counts =
        Alike(builder, kIdCnt_v, Kind::kFloat, bytes, {builder.Copy(value, Kind::kFloat)});
    const Operand sum =
        Native(builder, kIdAddv_v, Kind::kFloat, ShapeOf(ir::kI8), {counts.Shaped(bytes)});
    return builder.Copy(sum, Kind::kInteger, 4);
  }
  if (op == ir::IntegerOp::kCtz) value = Alike(builder, kIdRbit, Kind::kInteger, shape, {value});
  return Alike(builder, kIdClz, Kind::kInteger, shape, {value});
}

Operand SelectFloat(Builder& builder, ir::FloatOp op, TypeId type, Operands args) {
  const auto one = [&](InstId id) { return Alike(builder, id, Kind::kFloat, ShapeOf(type), args); };
  switch (op) {
    using enum ir::FloatOp;
      // clang-format off
    case kFAdd: return one(kIdFadd_v);
    case kFSub: return one(kIdFsub_v);
    case kFMul: return one(kIdFmul_v);
    case kFDiv: return one(kIdFdiv_v);
    case kFNeg: return one(kIdFneg_v);
    case kFAbs: return one(kIdFabs_v);
    case kFSqrt: return one(kIdFsqrt_v);
    case kFRound: return one(kIdFrintx_v);
    case kFFloor: return one(kIdFrintm_v);
    case kFCeil: return one(kIdFrintp_v);
    case kFTrunc: return one(kIdFrintz_v);
    case kFMin: return one(kIdFmin_v);
    case kFMax: return one(kIdFmax_v);
    case kFma: return one(kIdFmadd_v);
    case kFCopySign: return CopySign(builder, type, args[0], args[1]);
    case kFEq: case kFLt: case kFLe: break;
      // clang-format on
  }
  INGOT_UNREACHABLE("comparisons are selected by shared code");
}

Operand SelectConversion(Builder& builder, ir::ConversionOp op, TypeId from, TypeId to,
                         Operand value) {
  using enum ir::ConversionOp;
  InstId id = kIdFcvt_v;
  if (op == kSToF || op == kUToF) id = op == kSToF ? kIdScvtf_v : kIdUcvtf_v;
  if (op == kFToS || op == kFToU) id = op == kFToS ? kIdFcvtzs_v : kIdFcvtzu_v;
  return Native(builder, id, KindOf(to), ShapeOf(to), {value.Shaped(ShapeOf(from))});
}

Selected SelectVector(Builder& builder, ir::Op op, TypeId lane, uint32_t index, Operands args) {
  Vectors vectors(builder, lane);
  if (ir::FamilyOf(op) == ir::Family::kLanewise) return vectors.Lanewise(op, args);
  return vectors.Other(ir::As<ir::VectorOp>(op), index, args);
}

}  // namespace ingot::codegen::direct::aarch64
