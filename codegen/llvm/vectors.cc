// The operations on vectors. Between them a vector is two i64, and each sees it as its own lanes.
#include <numeric>

#include "codegen/llvm/emitter.h"
#include "llvm/IR/Intrinsics.h"

namespace ingot::codegen {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

constexpr unsigned kBits = 8 * ir::kVectorBytes;

unsigned CountOf(llvm::Type* lane) { return kBits / lane->getScalarSizeInBits(); }
unsigned CountIn(Value* lanes) {
  return llvm::cast<llvm::FixedVectorType>(lanes->getType())->getNumElements();
}

class VectorEmitter {
 public:
  explicit VectorEmitter(Emitter& emitter) : emitter_(emitter) {}

  Value* Lanewise(ir::LanewiseOp op, llvm::Type* lane, llvm::ArrayRef<Value*> operands) {
    using Integer = ir::IntegerOp;
    using Float = ir::FloatOp;
    Values args;
    for (Value* operand : operands) {
      args.push_back(operand->getType()->isVectorTy() ? As(lane, operand) : operand);
    }
    const auto integer = [&](Integer each) { return EmitInteger(emitter_, each, args); };
    const auto real = [&](Float each) { return EmitFloat(emitter_, each, args); };
    const auto call = [&](intrinsic::ID id) {
      return emitter_.CreateBinaryIntrinsic(id, args[0], args[1]);
    };
    const auto compare = [&](ir::ComparisonOp each) {
      return Mask(EmitComparison(emitter_, each, args));
    };
    switch (op) {
      using enum ir::LanewiseOp;
        // clang-format off
      case kVecAdd: return integer(Integer::kAdd);
      case kVecSub: return integer(Integer::kSub);
      case kVecMul: return integer(Integer::kMul);
      case kVecAnd: return integer(Integer::kAnd);
      case kVecOr: return integer(Integer::kOr);
      case kVecXor: return integer(Integer::kXor);
      case kVecShl: return integer(Integer::kShl);
      case kVecLShr: return integer(Integer::kLShr);
      case kVecAShr: return integer(Integer::kAShr);
      case kVecPopCount: return integer(Integer::kPopCount);
      case kVecAbs: return emitter_.CreateBinaryIntrinsic(intrinsic::abs, args[0], emitter_.getFalse());
      case kVecSAddSat: return call(intrinsic::sadd_sat);
      case kVecSSubSat: return call(intrinsic::ssub_sat);
      case kVecUAddSat: return call(intrinsic::uadd_sat);
      case kVecUSubSat: return call(intrinsic::usub_sat);
      case kVecSMin: return call(intrinsic::smin);
      case kVecSMax: return call(intrinsic::smax);
      case kVecUMin: return call(intrinsic::umin);
      case kVecUMax: return call(intrinsic::umax);
      case kVecAverage: return Average(args[0], args[1]);
      case kVecEq: return compare(ir::ComparisonOp::kEq);
      case kVecSLt: return compare(ir::ComparisonOp::kSLt);
      case kVecULt: return compare(ir::ComparisonOp::kULt);
      case kVecFEq: return Mask(real(Float::kFEq));
      case kVecFLt: return Mask(real(Float::kFLt));
      case kVecFLe: return Mask(real(Float::kFLe));
      case kVecFAdd: return real(Float::kFAdd);
      case kVecFSub: return real(Float::kFSub);
      case kVecFMul: return real(Float::kFMul);
      case kVecFDiv: return real(Float::kFDiv);
      case kVecFSqrt: return real(Float::kFSqrt);
      case kVecFRound: return real(Float::kFRound);
      case kVecFFloor: return real(Float::kFFloor);
      case kVecFCeil: return real(Float::kFCeil);
      case kVecFTrunc: return real(Float::kFTrunc);
      case kVecFMin: return real(Float::kFMin);
      case kVecFMax: return real(Float::kFMax);
        // clang-format on
    }
    INGOT_UNREACHABLE("an operation is of its family");
  }

  // `lane` is the type that the instruction names, or else its result's.
  Value* Other(const ir::Instruction& instruction, llvm::Type* lane, llvm::ArrayRef<Value*> args) {
    using Conversion = ir::ConversionOp;
    Value* first = args.front();
    Value* last = args.back();
    llvm::Type* word = emitter_.getInt32Ty();
    switch (ir::As<ir::VectorOp>(instruction.op)) {
      using enum ir::VectorOp;
      case kVecSplat:
        return emitter_.CreateVectorSplat(CountOf(last->getType()), last);
      case kVecExtract:
        return emitter_.CreateExtractElement(As(lane, first), instruction.lane());
      case kVecReplace:
        return emitter_.CreateInsertElement(As(last->getType(), first), last, instruction.lane());
      case kVecFConvert:
        return Convert(Conversion::kFConvert, first, lane,
                       lane->isFloatTy() ? emitter_.getDoubleTy() : emitter_.getFloatTy());
        // clang-format off
      case kVecMake: return Make(first, last);
      case kVecShuffle: return Shuffle(Bytes(args[0]), Bytes(args[1]), args[2], args[3]);
      case kVecSwizzle: return Swizzle(Bytes(first), Bytes(last));
      case kVecSigns: return Signs(As(lane, first));
      case kVecSExt: return Convert(Conversion::kSExt, first, lane, lane->getExtendedType());
      case kVecZExt: return Convert(Conversion::kZExt, first, lane, lane->getExtendedType());
      case kVecSNarrow: return Narrow(first, last, lane, /*is_signed=*/true);
      case kVecUNarrow: return Narrow(first, last, lane, /*is_signed=*/false);
      case kVecSToF: return Convert(Conversion::kSToF, first, word, lane);
      case kVecUToF: return Convert(Conversion::kUToF, first, word, lane);
      case kVecFToS: return Convert(Conversion::kFToS, first, lane, word);
      case kVecFToU: return Convert(Conversion::kFToU, first, lane, word);
        // clang-format on
    }
    INGOT_UNREACHABLE("an operation is of its family");
  }

 private:
  Value* As(llvm::Type* lane, Value* vector) {
    return emitter_.CreateBitCast(vector, llvm::FixedVectorType::get(lane, CountOf(lane)));
  }
  Value* Bytes(Value* vector) { return As(emitter_.getInt8Ty(), vector); }

  Value* Mask(Value* truths) {
    llvm::Type* lane = emitter_.getIntNTy(kBits / CountIn(truths));
    return emitter_.CreateSExt(truths, truths->getType()->getWithNewType(lane));
  }

  // The first `count` lanes of the two together.
  Value* Join(Value* low, Value* high, unsigned count) {
    llvm::SmallVector<int, ir::kVectorBytes> picks(count);
    std::iota(picks.begin(), picks.end(), 0);
    return emitter_.CreateShuffleVector(low, high, picks);
  }
  Value* Resize(Value* lanes, unsigned count) {
    if (count == CountIn(lanes)) return lanes;
    return Join(lanes, llvm::Constant::getNullValue(lanes->getType()), count);
  }

  Value* Make(Value* low, Value* high) {
    return emitter_.CreateInsertElement(emitter_.CreateVectorSplat(2, low), high, 1);
  }

  Value* Average(Value* left, Value* right) {
    llvm::Type* wide = left->getType()->getExtendedType();
    Value* sum =
        emitter_.CreateAdd(emitter_.CreateZExt(left, wide), emitter_.CreateZExt(right, wide));
    Value* half = emitter_.CreateLShr(emitter_.CreateAdd(sum, llvm::ConstantInt::get(wide, 1)), 1);
    return emitter_.CreateTrunc(half, left->getType());
  }

  // LLVM finds the target's one instruction in this.
  Value* Swizzle(Value* bytes, Value* picks) {
    Value* in_range = emitter_.CreateAnd(picks, ir::kVectorBytes - 1);
    Value* picked = llvm::PoisonValue::get(bytes->getType());
    for (unsigned index = 0; index < ir::kVectorBytes; ++index) {
      Value* byte =
          emitter_.CreateExtractElement(bytes, emitter_.CreateExtractElement(in_range, index));
      picked = emitter_.CreateInsertElement(picked, byte, index);
    }
    return emitter_.CreateAnd(picked, Mask(emitter_.CreateICmpEQ(picks, in_range)));
  }

  Value* Shuffle(Value* left, Value* right, Value* low_picks, Value* high_picks) {
    constexpr unsigned kLastPick = 2 * ir::kVectorBytes - 1;
    if (!llvm::isa<llvm::ConstantInt>(low_picks) || !llvm::isa<llvm::ConstantInt>(high_picks)) {
      Value* picks = emitter_.CreateAnd(Bytes(Make(low_picks, high_picks)), kLastPick);
      Value* from_left = Swizzle(left, picks);
      return emitter_.CreateOr(from_left,
                               Swizzle(right, emitter_.CreateXor(picks, ir::kVectorBytes)));
    }
    llvm::SmallVector<int, ir::kVectorBytes> picks;
    for (Value* half : {low_picks, high_picks}) {
      const uint64_t bytes = llvm::cast<llvm::ConstantInt>(half)->getZExtValue();
      for (unsigned shift = 0; shift < 64; shift += 8)
        picks.push_back(static_cast<int>(bytes >> shift & kLastPick));
    }
    return emitter_.CreateShuffleVector(left, right, picks);
  }

  Value* Signs(Value* lanes) {
    Value* bits =
        emitter_.CreateBitCast(emitter_.CreateIsNeg(lanes), emitter_.getIntNTy(CountIn(lanes)));
    return emitter_.CreateZExt(bits, emitter_.getInt32Ty());
  }

  Value* Convert(ir::ConversionOp op, Value* vector, llvm::Type* from, llvm::Type* to) {
    Value* lanes = Resize(As(from, vector), std::min(CountOf(from), CountOf(to)));
    return Resize(EmitConversion(emitter_, op, lanes, lanes->getType()->getWithNewType(to)),
                  CountOf(to));
  }

  Value* Narrow(Value* low, Value* high, llvm::Type* lane, bool is_signed) {
    llvm::Type* wide = lane->getExtendedType();
    Value* lanes = Join(As(wide, low), As(wide, high), CountOf(lane));
    const int64_t range = int64_t{1} << lane->getIntegerBitWidth();
    const int64_t least = is_signed ? -range / 2 : 0;
    const auto bound = [&](intrinsic::ID id, int64_t limit) {
      lanes = emitter_.CreateBinaryIntrinsic(id, lanes,
                                             llvm::ConstantInt::getSigned(lanes->getType(), limit));
    };
    bound(intrinsic::smax, least);
    bound(intrinsic::smin, least + range - 1);
    return emitter_.CreateTrunc(lanes, lanes->getType()->getWithNewType(lane));
  }

  Emitter& emitter_;
};

}  // namespace

Value* EmitVector(Emitter& emitter, const ir::Instruction& instruction, llvm::ArrayRef<Value*> args,
                  llvm::Type* result) {
  const bool names_lane = instruction.Names(ir::Immediate::kType);
  llvm::Type* lane = names_lane ? emitter.module().TypeOf(instruction.type()) : result;
  VectorEmitter vectors(emitter);
  Value* value = ir::FamilyOf(instruction.op) == ir::Family::kLanewise
                     ? vectors.Lanewise(ir::As<ir::LanewiseOp>(instruction.op), lane, args)
                     : vectors.Other(instruction, lane, args);
  return emitter.CreateBitCast(value, result);
}

}  // namespace ingot::codegen
