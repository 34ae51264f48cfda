// The operations on scalars. Each has one defined result where LLVM's own would have none.
#include "codegen/llvm/emitter.h"
#include "llvm/IR/Intrinsics.h"

namespace ingot::codegen {
namespace {

using ir::Op;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

Value* Constant(Value* like, int64_t value) {
  return llvm::ConstantInt::getSigned(like->getType(), value);
}

// Divides by 1 in place of the divisors that could trap, and mends the result.
Value* EmitDivision(Emitter& emitter, Op op, Value* left, Value* right) {
  Value* is_zero = emitter.CreateIsNull(right);
  if (op == Op::kUDiv || op == Op::kURem) {
    Value* divisor = emitter.CreateSelect(is_zero, Constant(right, 1), right);
    return op == Op::kUDiv ? emitter.CreateSelect(is_zero, right, emitter.CreateUDiv(left, divisor))
                           : emitter.CreateSelect(is_zero, left, emitter.CreateURem(left, divisor));
  }
  Value* is_unsafe =
      emitter.CreateICmpULE(emitter.CreateAdd(right, Constant(right, 1)), Constant(right, 1));
  Value* divisor = emitter.CreateSelect(is_unsafe, Constant(right, 1), right);
  if (op == Op::kSRem)
    return emitter.CreateSelect(is_zero, left, emitter.CreateSRem(left, divisor));
  return emitter.CreateSelect(is_unsafe, emitter.CreateMul(left, right),
                              emitter.CreateSDiv(left, divisor));
}

Value* EmitShift(Emitter& emitter, Op op, Value* value, Value* count) {
  count = emitter.CreateAnd(emitter.CreateZExtOrTrunc(count, value->getType()),
                            value->getType()->getIntegerBitWidth() - 1);
  if (op == Op::kShl) return emitter.CreateShl(value, count);
  if (op == Op::kLShr) return emitter.CreateLShr(value, count);
  if (op == Op::kAShr) return emitter.CreateAShr(value, count);
  return emitter.CreateIntrinsic(op == Op::kRotl ? intrinsic::fshl : intrinsic::fshr,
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

Value* BitsOf(Emitter& emitter, Value* value) {
  if (!value->getType()->isFloatingPointTy()) return value;
  return emitter.CreateBitCast(value, emitter.getIntNTy(value->getType()->getScalarSizeInBits()));
}

}  // namespace

Value* EmitArithmetic(Emitter& emitter, Op op, llvm::Type* result, llvm::ArrayRef<Value*> args) {
  Value* a = args[0];
  Value* b = args.size() > 1 ? args[1] : nullptr;
  switch (op) {
      // clang-format off
    case Op::kAdd: return emitter.CreateAdd(a, b);
    case Op::kSub: return emitter.CreateSub(a, b);
    case Op::kMul: return emitter.CreateMul(a, b);
    case Op::kSDiv: case Op::kUDiv: case Op::kSRem: case Op::kURem:
      return EmitDivision(emitter, op, a, b);
    case Op::kAnd: return emitter.CreateAnd(a, b);
    case Op::kOr: return emitter.CreateOr(a, b);
    case Op::kXor: return emitter.CreateXor(a, b);
    case Op::kNot: return emitter.CreateNot(a);
    case Op::kNeg: return emitter.CreateNeg(a);
    case Op::kShl: case Op::kLShr: case Op::kAShr: case Op::kRotl: case Op::kRotr:
      return EmitShift(emitter, op, a, b);
    case Op::kEq: case Op::kSame:
      return emitter.CreateICmpEQ(BitsOf(emitter, a), BitsOf(emitter, b));
    case Op::kNe: return emitter.CreateICmpNE(a, b);
    case Op::kSLt: return emitter.CreateICmpSLT(a, b);
    case Op::kSLe: return emitter.CreateICmpSLE(a, b);
    case Op::kULt: return emitter.CreateICmpULT(a, b);
    case Op::kULe: return emitter.CreateICmpULE(a, b);
    case Op::kFAdd: return emitter.CreateFAdd(a, b);
    case Op::kFSub: return emitter.CreateFSub(a, b);
    case Op::kFMul: return emitter.CreateFMul(a, b);
    case Op::kFDiv: return emitter.CreateFDiv(a, b);
    case Op::kFNeg: return emitter.CreateFNeg(a);
    case Op::kFAbs: return emitter.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case Op::kFSqrt:
      return EmitRounding(emitter, intrinsic::sqrt, intrinsic::experimental_constrained_sqrt, args);
    case Op::kFRound:
      return EmitRounding(emitter, intrinsic::rint, intrinsic::experimental_constrained_rint, args);
    case Op::kFma:
      return EmitRounding(emitter, intrinsic::fma, intrinsic::experimental_constrained_fma, args);
    case Op::kFEq: return emitter.CreateFCmpOEQ(a, b);
    case Op::kFLt: return emitter.CreateFCmpOLT(a, b);
    case Op::kFLe: return emitter.CreateFCmpOLE(a, b);
    case Op::kZExt: return emitter.CreateZExt(a, result);
    case Op::kSExt: return emitter.CreateSExt(a, result);
    case Op::kTrunc: return emitter.CreateTrunc(a, result);
    case Op::kSToF: return emitter.CreateSIToFP(a, result);
    case Op::kUToF: return emitter.CreateUIToFP(a, result);
    case Op::kFToS: return emitter.CreateIntrinsic(intrinsic::fptosi_sat, {result, a->getType()}, {a});
    case Op::kFToU: return emitter.CreateIntrinsic(intrinsic::fptoui_sat, {result, a->getType()}, {a});
    case Op::kFConvert:
      return result->isDoubleTy() ? emitter.CreateFPExt(a, result) : emitter.CreateFPTrunc(a, result);
    case Op::kCopy: case Op::kObjFreeze: return a;
    case Op::kSelect: return emitter.CreateSelect(a, b, args[2]);
    case Op::kPtrAdd: return emitter.CreatePtrAdd(a, b);
    // clang-format on
    case Op::kBitcast:
    case Op::kRefBits:
    case Op::kRefFromBits:
      if (a->getType()->isPointerTy()) a = emitter.CreatePtrToInt(a, emitter.getInt64Ty());
      return result->isPointerTy() ? emitter.CreateIntToPtr(BitsOf(emitter, a), result)
                                   : emitter.CreateBitCast(a, result);
    default:
      llvm::report_fatal_error(llvm::Twine("no lowering for ") + std::string(ir::InfoOf(op).name));
  }
}

std::pair<Value*, Value*> EmitChecked(Emitter& emitter, Op op, Value* left, Value* right) {
  if (op == Op::kSDivChecked) {
    const unsigned width = left->getType()->getIntegerBitWidth();
    Value* wraps = emitter.CreateAnd(
        emitter.CreateICmpEQ(left, emitter.getInt(llvm::APInt::getSignedMinValue(width))),
        emitter.CreateICmpEQ(right, Constant(right, -1)));
    Value* overflows = emitter.CreateOr(wraps, emitter.CreateIsNull(right));
    return {emitter.CreateSDiv(left, emitter.CreateSelect(overflows, Constant(right, 1), right)),
            overflows};
  }
  const intrinsic::ID id = op == Op::kSAddChecked   ? intrinsic::sadd_with_overflow
                           : op == Op::kSSubChecked ? intrinsic::ssub_with_overflow
                           : op == Op::kSMulChecked ? intrinsic::smul_with_overflow
                           : op == Op::kUAddChecked ? intrinsic::uadd_with_overflow
                           : op == Op::kUSubChecked ? intrinsic::usub_with_overflow
                                                    : intrinsic::umul_with_overflow;
  Value* both = emitter.CreateIntrinsic(id, {left->getType()}, {left, right});
  return {emitter.CreateExtractValue(both, 0), emitter.CreateExtractValue(both, 1)};
}

}  // namespace ingot::codegen
