// SIMD and relaxed SIMD. Each relaxed instruction gives the result that the specification calls
// deterministic, on every target.
#include <array>

#include "pipeline/formats/wasm/translator.h"

namespace ingot::formats::wasm {
namespace {

using enum ir::Op;
using ir::kF32, ir::kF64, ir::kI16, ir::kI32, ir::kI64, ir::kI8, ir::kV128;

// How an instruction is made of the operation in its row.
enum class Form : uint8_t {
  kIllegal,
  // Of one vector.
  kUnary,
  kNegate,
  kComplement,
  kWithSign,     // The operation applied to each lane's sign bit, or to all its other bits.
  kHigh,         // The operation on the high half.
  kPairwiseSum,  // The operation widens, and the lanes are those of the result.
  kAnyTrue,
  kAllTrue,
  kBitmask,
  kShift,
  // Of two.
  kBinary,
  kSwapped,
  kNegated,
  kSwappedNegated,
  kAndNot,
  kLowProduct,
  kHighProduct,
  kDot,  // The operation adds, and the lanes are those of the result.
  kQ15Product,
  kPseudoMin,
  kPseudoMax,
  // Of three.
  kBitSelect,
  kMultiplyAdd,
  kDotAdd,
  // Of a scalar.
  kSplat,
};

struct Row {
  Form form = Form::kIllegal;
  Op op = kVecAnd;
  TypeId lane = kI64;
};

// By the number after the prefix. Each call fills consecutive numbers from its first.
constexpr auto kRows = [] {
  using enum Form;
  std::array<Row, kLastVector - kV128Load + 1> rows;
  const auto put = [&](size_t number, TypeId lane, std::initializer_list<Row> run) {
    for (const Row& row : run) rows[number++] = {row.form, row.op, lane};
  };
  // clang-format off
  put(14, kI8, {{kBinary, kVecSwizzle}});
  for (size_t number = 15; const TypeId lane : {kI8, kI16, kI32, kI64, kF32, kF64}) put(number++, lane, {{kSplat}});
  for (size_t first = 35; const TypeId lane : {kI8, kI16, kI32}) {
    put(first, lane, {{kBinary, kVecEq}, {kNegated, kVecEq}, {kBinary, kVecSLt}, {kBinary, kVecULt},
                      {kSwapped, kVecSLt}, {kSwapped, kVecULt}, {kSwappedNegated, kVecSLt},
                      {kSwappedNegated, kVecULt}, {kNegated, kVecSLt}, {kNegated, kVecULt}});
    first += 10;
  }
  put(214, kI64, {{kBinary, kVecEq}, {kNegated, kVecEq}, {kBinary, kVecSLt}, {kSwapped, kVecSLt},
                  {kSwappedNegated, kVecSLt}, {kNegated, kVecSLt}});
  put(77, kI64, {{kComplement}, {kBinary, kVecAnd}, {kAndNot}, {kBinary, kVecOr}, {kBinary, kVecXor}, {kBitSelect}});
  put(83, kI8, {{kAnyTrue}});
  put(94, kF64, {{kUnary, kVecFConvert}});
  put(95, kF32, {{kUnary, kVecFConvert}});

  // Each integer type has a block of 32 numbers, in which like instructions have like places.
  for (size_t first = 96; const TypeId lane : {kI8, kI16, kI32, kI64}) {
    put(first, lane, {{kUnary, kVecAbs}, {kNegate}});
    put(first + 3, lane, {{kAllTrue}, {kBitmask}});
    put(first + 11, lane, {{kShift, kVecShl}, {kShift, kVecAShr}, {kShift, kVecLShr}, {kBinary, kVecAdd}});
    put(first + 17, lane, {{kBinary, kVecSub}});
    if (lane <= kI16) {
      put(first + 5, lane, {{kBinary, kVecSNarrow}, {kBinary, kVecUNarrow}});
      put(first + 15, lane, {{kBinary, kVecSAddSat}, {kBinary, kVecUAddSat}});
      put(first + 18, lane, {{kBinary, kVecSSubSat}, {kBinary, kVecUSubSat}});
      put(first + 27, lane, {{kBinary, kVecAverage}});
    }
    if (lane <= kI32) {
      put(first + 22, lane, {{kBinary, kVecSMin}, {kBinary, kVecUMin}, {kBinary, kVecSMax}, {kBinary, kVecUMax}});
    }
    if (lane >= kI16) {
      const TypeId half(lane.index - 1);
      put(first + 7, half, {{kUnary, kVecSExt}, {kHigh, kVecSExt}, {kUnary, kVecZExt}, {kHigh, kVecZExt}});
      put(first + 21, lane, {{kBinary, kVecMul}});
      put(first + 28, half, {{kLowProduct, kVecSExt}, {kHighProduct, kVecSExt}, {kLowProduct, kVecZExt}, {kHighProduct, kVecZExt}});
    }
    first += 32;
  }
  put(98, kI8, {{kUnary, kVecPopCount}});
  put(124, kI16, {{kPairwiseSum, kVecAShr}, {kPairwiseSum, kVecLShr}});
  put(126, kI32, {{kPairwiseSum, kVecAShr}, {kPairwiseSum, kVecLShr}});
  put(130, kI16, {{kQ15Product}});
  put(186, kI32, {{kDot, kVecAdd}});

  for (const auto& [lane, comparisons, arithmetic] : {std::tuple(kF32, 65, 224), std::tuple(kF64, 71, 236)}) {
    put(comparisons, lane, {{kBinary, kVecFEq}, {kNegated, kVecFEq}, {kBinary, kVecFLt}, {kSwapped, kVecFLt},
                            {kBinary, kVecFLe}, {kSwapped, kVecFLe}});
    put(arithmetic, lane, {{kWithSign, kVecAnd}, {kWithSign, kVecXor}, {}, {kUnary, kVecFSqrt}, {kBinary, kVecFAdd},
                           {kBinary, kVecFSub}, {kBinary, kVecFMul}, {kBinary, kVecFDiv}, {kBinary, kVecFMin},
                           {kBinary, kVecFMax}, {kPseudoMin}, {kPseudoMax}});
  }
  put(103, kF32, {{kUnary, kVecFCeil}, {kUnary, kVecFFloor}, {kUnary, kVecFTrunc}, {kUnary, kVecFRound}});
  put(116, kF64, {{kUnary, kVecFCeil}, {kUnary, kVecFFloor}});
  put(122, kF64, {{kUnary, kVecFTrunc}});
  put(148, kF64, {{kUnary, kVecFRound}});
  put(248, kF32, {{kUnary, kVecFToS}, {kUnary, kVecFToU}, {kUnary, kVecSToF}, {kUnary, kVecUToF}});
  put(252, kF64, {{kUnary, kVecFToS}, {kUnary, kVecFToU}, {kUnary, kVecSToF}, {kUnary, kVecUToF}});

  // The relaxed ones.
  put(256, kI8, {{kBinary, kVecSwizzle}});
  put(257, kF32, {{kUnary, kVecFToS}, {kUnary, kVecFToU}});
  put(259, kF64, {{kUnary, kVecFToS}, {kUnary, kVecFToU}});
  put(261, kF32, {{kMultiplyAdd, kVecFAdd}, {kMultiplyAdd, kVecFSub}});
  put(263, kF64, {{kMultiplyAdd, kVecFAdd}, {kMultiplyAdd, kVecFSub}});
  put(265, kI64, {{kBitSelect}, {kBitSelect}, {kBitSelect}, {kBitSelect}});
  put(269, kF32, {{kBinary, kVecFMin}, {kBinary, kVecFMax}});
  put(271, kF64, {{kBinary, kVecFMin}, {kBinary, kVecFMax}});
  put(273, kI16, {{kQ15Product}, {kDot, kVecSAddSat}, {kDotAdd}});
  // clang-format on
  return rows;
}();

size_t VectorOperandsOf(Form form) {
  if (form >= Form::kBitSelect) return 3;
  return form >= Form::kBinary ? 2 : 1;
}

TypeId Wider(TypeId integer) { return TypeId(integer.index + 1); }

// The type in which a lane's value lies on the stack.
ValueType ScalarOf(TypeId lane) {
  if (lane == kI64) return kI64Type;
  if (lane == kF32) return kF32Type;
  return lane == kF64 ? kF64Type : kI32Type;
}

// Builds each form from the IR's operations.
class Composer {
 public:
  explicit Composer(Writer& writer) : writer_(writer) {}

  ValueId Of(const Row& row, const ValueList& args) {
    const auto [form, op, lane] = row;
    const ValueId a = args.front();
    const ValueId b = args[args.size() > 1 ? 1 : 0];
    // clang-format off
    switch (form) {
      using enum Form;
      case kUnary: case kBinary: case kShift: return Apply(op, lane, args);
      case kNegate: return Apply(kVecSub, lane, {Splat(lane, 0), a});
      case kComplement: return Not(a);
      case kWithSign: return Apply(op, kI64, {a, op == kVecAnd ? Not(Signs(lane)) : Signs(lane)});
      case kHigh: return Apply(op, lane, {High(a)});
      case kPairwiseSum: return PairwiseSum(op, lane, a);
      case kAnyTrue: return writer_.Compare(kNe, ZeroLanes(lane, a), writer_.I32(UINT16_MAX));
      case kAllTrue: return writer_.Compare(kEq, ZeroLanes(lane, a), writer_.I32(0));
      case kBitmask: return writer_.Emit(kVecSigns, kI32, {a}, {lane.index});
      case kSwapped: return Apply(op, lane, {b, a});
      case kNegated: return Not(Apply(op, lane, {a, b}));
      case kSwappedNegated: return Not(Apply(op, lane, {b, a}));
      case kAndNot: return Apply(kVecAnd, lane, {a, Not(b)});
      case kLowProduct: return WideProduct(op, lane, a, b);
      case kHighProduct: return WideProduct(op, lane, High(a), High(b));
      case kDot: return Dot(op, lane, a, b);
      case kQ15Product: return Apply(kVecSNarrow, lane, {Q15Half(a, b), Q15Half(High(a), High(b))});
      case kPseudoMin: return BitSelect(b, a, Apply(kVecFLt, lane, {b, a}));
      case kPseudoMax: return BitSelect(b, a, Apply(kVecFLt, lane, {a, b}));
      case kBitSelect: return BitSelect(a, b, args[2]);
      case kMultiplyAdd: return Apply(op, lane, {args[2], Apply(kVecFMul, lane, {a, b})});
      case kDotAdd: return Apply(kVecAdd, kI32, {PairwiseSum(kVecAShr, kI32, Dot(kVecSAddSat, lane, a, b)), args[2]});
      case kIllegal: case kSplat: break;
    }
    // clang-format on
    INGOT_UNREACHABLE("a form of vectors has a composition");
  }

 private:
  ValueId Apply(Op op, TypeId lane, ValueList args) {
    const bool names_lane = ir::InfoOf(op).Names(ir::Immediate::kType);
    return writer_.Emit(op, kV128, std::move(args), {names_lane ? lane.index : 0});
  }
  ValueId Splat(TypeId lane, uint64_t bits) {
    return Apply(kVecSplat, lane, {writer_.Constant(lane, bits)});
  }
  ValueId Signs(TypeId lane) {
    return Splat(lane == kF32 ? kI32 : kI64, uint64_t{1} << (ir::BitWidth(lane) - 1));
  }
  ValueId Not(ValueId vector) { return Apply(kVecXor, kI64, {vector, Splat(kI64, UINT64_MAX)}); }

  ValueId High(ValueId vector) {
    const ValueId high_bytes = writer_.I64(0x0F0E'0D0C'0B0A'0908);
    return Apply(kVecShuffle, kI8, {vector, vector, high_bytes, high_bytes});
  }

  ValueId ZeroLanes(TypeId lane, ValueId vector) {
    return writer_.Emit(kVecSigns, kI32, {Apply(kVecEq, lane, {vector, Splat(lane, 0)})},
                        {lane.index});
  }

  ValueId BitSelect(ValueId ones, ValueId zeros, ValueId mask) {
    const ValueId from_ones = Apply(kVecAnd, kI64, {ones, mask});
    return Apply(kVecOr, kI64, {from_ones, Apply(kVecAnd, kI64, {zeros, Not(mask)})});
  }

  // The upper and the lower half of each lane, widened by a shift to the right.
  ValueId Odd(Op shift, TypeId lane, ValueId vector) {
    return Apply(shift, lane, {vector, writer_.I32(ir::BitWidth(lane) / 2)});
  }
  ValueId Even(Op shift, TypeId lane, ValueId vector) {
    return Odd(shift, lane, Odd(kVecShl, lane, vector));
  }

  ValueId PairwiseSum(Op shift, TypeId lane, ValueId vector) {
    return Apply(kVecAdd, lane, {Even(shift, lane, vector), Odd(shift, lane, vector)});
  }

  ValueId Dot(Op add, TypeId lane, ValueId a, ValueId b) {
    const ValueId even = Apply(kVecMul, lane, {Even(kVecAShr, lane, a), Even(kVecAShr, lane, b)});
    const ValueId odd = Apply(kVecMul, lane, {Odd(kVecAShr, lane, a), Odd(kVecAShr, lane, b)});
    return Apply(add, lane, {even, odd});
  }

  ValueId WideProduct(Op widen, TypeId lane, ValueId a, ValueId b) {
    return Apply(kVecMul, Wider(lane), {Apply(widen, lane, {a}), Apply(widen, lane, {b})});
  }

  ValueId Q15Half(ValueId a, ValueId b) {
    constexpr uint32_t kFractionBits = 15;
    const ValueId product = WideProduct(kVecSExt, kI16, a, b);
    const ValueId rounded = Apply(kVecAdd, kI32, {product, Splat(kI32, 1 << (kFractionBits - 1))});
    return Apply(kVecAShr, kI32, {rounded, writer_.I32(kFractionBits)});
  }

  Writer& writer_;
};

}  // namespace

void Translator::Vector() {
  const uint32_t opcode = instruction_.opcode;
  const auto [low, high] = instruction_.bits;
  if (opcode <= kV128Store || IsWithin(opcode, kFirstLaneLoad, kLoad64Zero))
    return AccessVectorInMemory();
  if (IsWithin(opcode, kFirstLaneAccess, kLastLaneAccess)) return AccessLane();
  if (opcode == kV128Const) return Push(kV128Type, Emit(kVecMake, kV128, {I64(low), I64(high)}));
  if (opcode == kShuffle) {
    constexpr uint64_t kBitsPastLastLane = 0xE0E0'E0E0'E0E0'E0E0;
    if (((low | high) & kBitsPastLastLane) != 0) Fail("invalid lane index");
    const ValueList args = PopAll({kV128Type, kV128Type});
    return Push(kV128Type, Emit(kVecShuffle, kV128, {args[0], args[1], I64(low), I64(high)}));
  }
  const Row& row = kRows[opcode - kV128Load];
  if (row.form == Form::kIllegal) FailOnOpcode(instruction_);
  if (row.form == Form::kSplat) {
    return Push(kV128Type, Emit(kVecSplat, kV128, {Resize(Pop(ScalarOf(row.lane)), row.lane)}));
  }
  std::vector operands(VectorOperandsOf(row.form), kV128Type);
  if (row.form == Form::kShift) operands.push_back(kI32Type);
  const ValueId result = Composer(*this).Of(row, PopAll(operands));
  Push(TypeOf(result) == kV128 ? kV128Type : kI32Type, result);
}

uint32_t Translator::LaneIndex(TypeId lane) const {
  if (instruction_.lane() >= ir::kVectorBytes / ir::ByteWidth(lane)) Fail("invalid lane index");
  return instruction_.lane();
}

void Translator::AccessLane() {
  enum Access : uint8_t { kSigned, kExtract, kReplace };
  constexpr std::pair<TypeId, Access> kAccesses[] = {
      {kI8, kSigned},   {kI8, kExtract},  {kI8, kReplace},  {kI16, kSigned},  {kI16, kExtract},
      {kI16, kReplace}, {kI32, kExtract}, {kI32, kReplace}, {kI64, kExtract}, {kI64, kReplace},
      {kF32, kExtract}, {kF32, kReplace}, {kF64, kExtract}, {kF64, kReplace}};
  const auto [lane, access] = kAccesses[instruction_.opcode - kFirstLaneAccess];
  const ValueType scalar = ScalarOf(lane);
  if (access == kReplace) {
    const ValueId value = Resize(Pop(scalar), lane);
    return Push(kV128Type, Emit(kVecReplace, kV128, {Pop(kV128Type), value}, {LaneIndex(lane)}));
  }
  const ValueId value = Emit(kVecExtract, lane, {Pop(kV128Type)}, {LaneIndex(lane)});
  Push(scalar, Resize(value, Lower(scalar), access == kSigned));
}

void Translator::AccessVectorInMemory() {
  const uint32_t opcode = instruction_.opcode;
  const auto lane_from = [&](uint32_t first) { return TypeId(kI8.index + opcode - first); };
  const auto load_low = [&](TypeId type) {
    return Emit(kVecReplace, kV128, {Zero(kV128), AccessMemory(type)});
  };
  if (opcode == kV128Load) return Push(kV128Type, AccessMemory(kV128));
  if (opcode == kV128Store) return void(AccessMemory(kV128, Pop(kV128Type)));
  if (opcode >= kLoad32Zero) return Push(kV128Type, load_low(opcode == kLoad32Zero ? kI32 : kI64));
  if (opcode >= kFirstLaneStore) {
    const TypeId lane = lane_from(kFirstLaneStore);
    return void(AccessMemory(lane, Emit(kVecExtract, lane, {Pop(kV128Type)}, {LaneIndex(lane)})));
  }
  if (opcode >= kFirstLaneLoad) {
    const TypeId lane = lane_from(kFirstLaneLoad);
    const ValueId vector = Pop(kV128Type);
    return Push(kV128Type,
                Emit(kVecReplace, kV128, {vector, AccessMemory(lane)}, {LaneIndex(lane)}));
  }
  if (opcode >= kFirstSplatLoad) {
    return Push(kV128Type, Emit(kVecSplat, kV128, {AccessMemory(lane_from(kFirstSplatLoad))}));
  }
  // For each narrow type, a signed load and then an unsigned one.
  const uint32_t number = opcode - kFirstWideningLoad;
  Push(kV128Type, Emit(number % 2 == 0 ? kVecSExt : kVecZExt, kV128, {load_low(kI64)},
                       {kI8.index + number / 2}));
}

}  // namespace ingot::formats::wasm
