// The operations on scalars. Each has one defined result where LLVM's own would have none.
#include "codegen/llvm/emitter.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/Intrinsics.h"

namespace ingot::codegen {
namespace {

using ir::IntegerOp;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

Value* Constant(Value* like, int64_t value) {
  return llvm::ConstantInt::getSigned(like->getType(), value);
}

// Divides by 1 in place of the divisors that could trap, and mends the result.
Value* EmitDivision(Emitter& emitter, IntegerOp op, Value* left, Value* right) {
  Value* is_zero = emitter.CreateIsNull(right);
  if (op == IntegerOp::kUDiv || op == IntegerOp::kURem) {
    Value* divisor = emitter.CreateSelect(is_zero, Constant(right, 1), right);
    return op == IntegerOp::kUDiv
               ? emitter.CreateSelect(is_zero, right, emitter.CreateUDiv(left, divisor))
               : emitter.CreateSelect(is_zero, left, emitter.CreateURem(left, divisor));
  }
  // For the unsafe divisors, -1 and 0, the quotient equals the product.
  Value* is_unsafe =
      emitter.CreateICmpULE(emitter.CreateAdd(right, Constant(right, 1)), Constant(right, 1));
  Value* divisor = emitter.CreateSelect(is_unsafe, Constant(right, 1), right);
  if (op == IntegerOp::kSRem) {
    return emitter.CreateSelect(is_zero, left, emitter.CreateSRem(left, divisor));
  }
  return emitter.CreateSelect(is_unsafe, emitter.CreateMul(left, right),
                              emitter.CreateSDiv(left, divisor));
}

Value* EmitShift(Emitter& emitter, IntegerOp op, Value* value, Value* count) {
  llvm::Type* lane = value->getType()->getScalarType();
  count = emitter.CreateAnd(emitter.CreateZExtOrTrunc(count, lane), lane->getIntegerBitWidth() - 1);
  if (auto* vector = llvm::dyn_cast<llvm::VectorType>(value->getType())) {
    count = emitter.CreateVectorSplat(vector->getElementCount(), count);
  }
  if (op == IntegerOp::kShl) return emitter.CreateShl(value, count);
  if (op == IntegerOp::kLShr) return emitter.CreateLShr(value, count);
  if (op == IntegerOp::kAShr) return emitter.CreateAShr(value, count);
  return emitter.CreateIntrinsic(op == IntegerOp::kRotl ? intrinsic::fshl : intrinsic::fshr,
                                 {value->getType()}, {value, value, count});
}

// The builder makes the constrained forms of the other operations that round by itself.
Value* EmitRounding(Emitter& emitter, intrinsic::ID plain, intrinsic::ID constrained,
                    llvm::ArrayRef<Value*> args) {
  llvm::Type* type = args[0]->getType();
  if (!emitter.getIsFPConstrained()) return emitter.CreateIntrinsic(plain, {type}, args);
  return emitter.CreateConstrainedFPCall(
      intrinsic::getOrInsertDeclaration(&emitter.module().target(), constrained, {type}), args);
}

Value* Fence(Emitter& emitter, Value* value) {
  return emitter.CreateArithmeticFence(value, value->getType());
}

// LLVM would drop a product with 1 or a sum with 0, and so leave a signalling NaN as it was.
Value* HideIfNeutral(Emitter& emitter, ir::FloatOp op, Value* operand) {
  auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
  if (constant != nullptr && operand->getType()->isVectorTy()) {
    constant = llvm::ConstantFoldConstant(constant, emitter.module().target().getDataLayout())
                   ->getSplatValue();
  }
  const auto* number = llvm::dyn_cast_or_null<llvm::ConstantFP>(constant);
  if (number == nullptr) return operand;
  const bool is_sum = op == ir::FloatOp::kFAdd || op == ir::FloatOp::kFSub;
  const bool is_neutral =
      is_sum ? number->isZero() : number->isExactlyValue(1.0) || number->isExactlyValue(-1.0);
  return is_neutral ? Fence(emitter, operand) : operand;
}

Value* EmitBinary(Emitter& emitter, ir::FloatOp op, Value* left, Value* right) {
  left = HideIfNeutral(emitter, op, left);
  right = HideIfNeutral(emitter, op, right);
  if (op == ir::FloatOp::kFAdd) return emitter.CreateFAdd(left, right);
  if (op == ir::FloatOp::kFSub) return emitter.CreateFSub(left, right);
  return op == ir::FloatOp::kFMul ? emitter.CreateFMul(left, right)
                                  : emitter.CreateFDiv(left, right);
}

// LLVM's own would pass a signalling NaN on.
Value* EmitExtreme(Emitter& emitter, intrinsic::ID id, Value* left, Value* right) {
  Value* nan = llvm::ConstantFP::getQNaN(left->getType());
  llvm::FastMathFlags of_numbers;
  of_numbers.setNoNaNs();
  Value* extreme = emitter.CreateBinaryIntrinsic(id, left, right, of_numbers);
  return emitter.CreateSelect(emitter.CreateFCmpUNO(left, right), nan, extreme);
}

// On RISC-V, LLVM's rounding to a whole number passes a signalling NaN on too.
Value* Quieted(Emitter& emitter, Value* whole) {
  if (!emitter.module().target().getTargetTriple().isRISCV()) return whole;
  if (emitter.getIsFPConstrained()) return whole;
  Value* nan = llvm::ConstantFP::getQNaN(whole->getType());
  return emitter.CreateSelect(emitter.CreateFCmpUNO(whole, whole), nan, whole);
}

Value* EmitCount(Emitter& emitter, intrinsic::ID id, Value* value) {
  return emitter.CreateBinaryIntrinsic(id, value, /*is_zero_poison=*/emitter.getFalse());
}

}  // namespace

Value* EmitInteger(Emitter& emitter, IntegerOp op, llvm::ArrayRef<Value*> args) {
  Value* a = args.front();
  Value* b = args.back();
  switch (op) {
    using enum IntegerOp;
      // clang-format off
    case kAdd: return emitter.CreateAdd(a, b);
    case kSub: return emitter.CreateSub(a, b);
    case kMul: return emitter.CreateMul(a, b);
    case kSDiv: case kUDiv: case kSRem: case kURem:
      return EmitDivision(emitter, op, a, b);
    case kAnd: return emitter.CreateAnd(a, b);
    case kOr: return emitter.CreateOr(a, b);
    case kXor: return emitter.CreateXor(a, b);
    case kNot: return emitter.CreateNot(a);
    case kNeg: return emitter.CreateNeg(a);
    case kShl: case kLShr: case kAShr: case kRotl: case kRotr:
      return EmitShift(emitter, op, a, b);
    case kClz: return EmitCount(emitter, intrinsic::ctlz, a);
    case kCtz: return EmitCount(emitter, intrinsic::cttz, a);
    case kPopCount: return emitter.CreateUnaryIntrinsic(intrinsic::ctpop, a);
      // clang-format on
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

Value* EmitComparison(Emitter& emitter, ir::ComparisonOp op, llvm::ArrayRef<Value*> args) {
  Value* a = args.front();
  Value* b = args.back();
  switch (op) {
    using enum ir::ComparisonOp;
      // clang-format off
    case kEq: return emitter.CreateICmpEQ(a, b);
    case kNe: return emitter.CreateICmpNE(a, b);
    case kSLt: return emitter.CreateICmpSLT(a, b);
    case kSLe: return emitter.CreateICmpSLE(a, b);
    case kULt: return emitter.CreateICmpULT(a, b);
    case kULe: return emitter.CreateICmpULE(a, b);
      // clang-format on
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

Value* EmitFloat(Emitter& emitter, ir::FloatOp op, llvm::ArrayRef<Value*> args) {
  Value* a = args.front();
  Value* b = args.back();
  switch (op) {
    using enum ir::FloatOp;
      // clang-format off
    case kFAdd: case kFSub: case kFMul: case kFDiv:
      return EmitBinary(emitter, op, a, b);
    case kFFloor: return Quieted(emitter, emitter.CreateUnaryIntrinsic(intrinsic::floor, a));
    case kFCeil: return Quieted(emitter, emitter.CreateUnaryIntrinsic(intrinsic::ceil, a));
    case kFTrunc: return Quieted(emitter, emitter.CreateUnaryIntrinsic(intrinsic::trunc, a));
    case kFMin: return EmitExtreme(emitter, intrinsic::minimum, a, b);
    case kFMax: return EmitExtreme(emitter, intrinsic::maximum, a, b);
    case kFCopySign: return emitter.CreateCopySign(a, b);
    case kFNeg: return emitter.CreateFNeg(a);
    case kFAbs: return emitter.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case kFSqrt:
      return EmitRounding(emitter, intrinsic::sqrt, intrinsic::experimental_constrained_sqrt, args);
    case kFRound:
      return Quieted(emitter, EmitRounding(emitter, intrinsic::rint,
                                           intrinsic::experimental_constrained_rint, args));
    case kFma:
      return EmitRounding(emitter, intrinsic::fma, intrinsic::experimental_constrained_fma, args);
    case kFEq: return emitter.CreateFCmpOEQ(a, b);
    case kFLt: return emitter.CreateFCmpOLT(a, b);
    case kFLe: return emitter.CreateFCmpOLE(a, b);
      // clang-format on
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

Value* EmitConversion(Emitter& emitter, ir::ConversionOp op, Value* a, llvm::Type* result) {
  switch (op) {
    using enum ir::ConversionOp;
      // clang-format off
    case kZExt: return emitter.CreateZExt(a, result);
    case kSExt: return emitter.CreateSExt(a, result);
    case kTrunc: return emitter.CreateTrunc(a, result);
    case kSToF: return emitter.CreateSIToFP(a, result);
    case kUToF: return emitter.CreateUIToFP(a, result);
    case kFToS: return emitter.CreateIntrinsic(intrinsic::fptosi_sat, {result, a->getType()}, {a});
    case kFToU: return emitter.CreateIntrinsic(intrinsic::fptoui_sat, {result, a->getType()}, {a});
    case kFConvert:
      if (result->getScalarType()->isDoubleTy()) return emitter.CreateFPExt(a, result);
      // Widening and narrowing again must make a signalling NaN quiet.
      return emitter.CreateFPTrunc(llvm::isa<llvm::FPExtInst>(a) ? Fence(emitter, a) : a, result);
    case kBitcast:
      if (a->getType()->isPointerTy()) a = emitter.CreatePtrToInt(a, emitter.getInt64Ty());
      return result->isPointerTy() ? emitter.CreateIntToPtr(emitter.BitsOf(a), result)
                                   : emitter.CreateBitCast(a, result);
      // clang-format on
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

Checked EmitChecked(Emitter& emitter, intrinsic::ID id, llvm::ArrayRef<Value*> args) {
  Value* both = emitter.CreateIntrinsic(id, {args[0]->getType()}, args);
  return {emitter.CreateExtractValue(both, 0), emitter.CreateExtractValue(both, 1)};
}

Checked EmitCheckedDivision(Emitter& emitter, Value* left, Value* right) {
  const auto least = llvm::APInt::getSignedMinValue(left->getType()->getIntegerBitWidth());
  Value* is_least = emitter.CreateICmpEQ(left, emitter.getInt(least));
  Value* wraps = emitter.CreateAnd(is_least, emitter.CreateICmpEQ(right, Constant(right, -1)));
  Value* overflows = emitter.CreateOr(wraps, emitter.CreateIsNull(right));
  Value* divisor = emitter.CreateSelect(overflows, Constant(right, 1), right);
  return {emitter.CreateSDiv(left, divisor), overflows};
}

}  // namespace ingot::codegen
