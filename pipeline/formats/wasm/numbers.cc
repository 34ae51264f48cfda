// Comparisons, arithmetic and conversions of scalars. Their opcodes come in runs, one for each
// type, and the tables follow the order within a run.
#include <algorithm>
#include <bit>
#include <cmath>

#include "pipeline/formats/wasm/translator.h"

namespace ingot::formats::wasm {
namespace {

using enum ir::Op;

struct Comparison {
  Op op;
  bool is_swapped = false;
  bool is_negated = false;
};

// clang-format off
constexpr Comparison kIntegerComparisons[] = {
    {kEq}, {kNe}, {kSLt}, {kULt}, {kSLt, true}, {kULt, true}, {kSLe}, {kULe}, {kSLe, true}, {kULe, true}};
constexpr Comparison kFloatComparisons[] = {
    {kFEq}, {kFEq, false, true}, {kFLt}, {kFLt, true}, {kFLe}, {kFLe, true}};
constexpr Op kIntegerArithmetic[] = {
    kClz, kCtz, kPopCount, kAdd, kSub, kMul, kSDiv, kUDiv, kSRem, kURem, kAnd, kOr, kXor, kShl,
    kAShr, kLShr, kRotl, kRotr};
constexpr Op kFloatArithmetic[] = {
    kFAbs, kFNeg, kFCeil, kFFloor, kFTrunc, kFRound, kFSqrt, kFAdd, kFSub, kFMul, kFDiv, kFMin, kFMax,
    kFCopySign};

struct Conversion {
  Op op;
  ValueType from, to;
  TypeId through;  // The low part of an integer that is sign-extended.
};

constexpr uint32_t kFirstConversion = 0xA7;
constexpr ValueType kI = kI32Type, kL = kI64Type, kF = kF32Type, kD = kF64Type;
constexpr Conversion kConversions[] = {
    {kTrunc, kL, kI}, {kFToS, kF, kI}, {kFToU, kF, kI}, {kFToS, kD, kI}, {kFToU, kD, kI},
    {kSExt, kI, kL}, {kZExt, kI, kL}, {kFToS, kF, kL}, {kFToU, kF, kL}, {kFToS, kD, kL}, {kFToU, kD, kL},
    {kSToF, kI, kF}, {kUToF, kI, kF}, {kSToF, kL, kF}, {kUToF, kL, kF}, {kFConvert, kD, kF},
    {kSToF, kI, kD}, {kUToF, kI, kD}, {kSToF, kL, kD}, {kUToF, kL, kD}, {kFConvert, kF, kD},
    {kBitcast, kF, kI}, {kBitcast, kD, kL}, {kBitcast, kI, kF}, {kBitcast, kL, kD},
    {kSExt, kI, kI, ir::kI8}, {kSExt, kI, kI, ir::kI16},
    {kSExt, kL, kL, ir::kI8}, {kSExt, kL, kL, ir::kI16}, {kSExt, kL, kL, ir::kI32}};
constexpr Conversion kSaturatingConversions[] = {
    {kFToS, kF, kI}, {kFToU, kF, kI}, {kFToS, kD, kI}, {kFToU, kD, kI},
    {kFToS, kF, kL}, {kFToU, kF, kL}, {kFToS, kD, kL}, {kFToU, kD, kL}};
// clang-format on
static_assert(kFirstConversion + std::size(kConversions) == kLastNumeric + 1);

constexpr absl::string_view kOverflow = "integer overflow";

}  // namespace

void Translator::Numeric() {
  size_t index = instruction_.opcode - kFirstNumeric;
  // Whether the opcode is in the next run of that length. If so, `index` is its place there.
  const auto is_in_next = [&](size_t length) {
    if (index < length) return true;
    index -= length;
    return false;
  };
  const auto compare = [&](ValueType type, Comparison comparison) {
    ValueId right = Pop(type);
    ValueId left = Pop(type);
    if (comparison.is_swapped) std::swap(left, right);
    const ValueId holds = Compare(comparison.op, left, right);
    Push(kI32Type, comparison.is_negated ? Compute(kNot, ir::kBool, {holds}) : holds);
  };
  for (const ValueType type : {kI32Type, kI64Type}) {
    if (is_in_next(1)) {
      const ValueId value = PopOperand(type).value;
      return Push(kI32Type, TypeOf(value) == ir::kBool ? Compute(kNot, ir::kBool, {value})
                                                       : Compare(kEq, value, Zero(TypeOf(value))));
    }
    if (is_in_next(std::size(kIntegerComparisons)))
      return compare(type, kIntegerComparisons[index]);
  }
  for (const ValueType type : {kF32Type, kF64Type}) {
    if (is_in_next(std::size(kFloatComparisons))) return compare(type, kFloatComparisons[index]);
  }
  for (const ValueType type : {kI32Type, kI64Type}) {
    if (is_in_next(std::size(kIntegerArithmetic)))
      return Arithmetic(type, kIntegerArithmetic[index]);
  }
  for (const ValueType type : {kF32Type, kF64Type}) {
    if (is_in_next(std::size(kFloatArithmetic))) return Arithmetic(type, kFloatArithmetic[index]);
  }
  Convert();
}

void Translator::Arithmetic(ValueType type, Op op) {
  const absl::string_view signature = ir::InfoOf(op).signature;
  const ValueId right = Pop(type);
  if (signature == "int -> int" || signature == "float -> float") {
    return Push(type, Compute(op, Lower(type), {right}));
  }
  const ValueId left = Pop(type);
  const bool divides = op == kSDiv || op == kUDiv || op == kSRem || op == kURem;
  Push(type, divides ? Divide(op, left, right) : Binary(op, left, right));
}

ValueId Translator::Divide(Op op, ValueId left, ValueId right) {
  const TypeId type = TypeOf(left);
  const std::optional<uint64_t> divisor = BitsOf(right);
  if (divisor.value_or(0) == 0) TrapIf(Compare(kEq, right, Zero(type)), "integer divide by zero");
  const bool may_overflow = op == kSDiv && (!divisor || ir::SignExtend(*divisor, type) == -1);
  if (!may_overflow) return Binary(op, left, right);
  return Checked(kSDivChecked, type, {left, right}, TrapBlock(kOverflow));
}

void Translator::Convert() {
  const bool saturates = instruction_.opcode >= kFirstSaturating;
  const Conversion& conversion =
      saturates ? kSaturatingConversions[instruction_.opcode - kFirstSaturating]
                : kConversions[instruction_.opcode - kFirstConversion];
  if (conversion.op == kTrunc) return Push(kI32Type, LowHalf(Pop(kI64Type)));
  // A comparison's result is widened in one step.
  if (conversion.op == kZExt) return Push(kI64Type, Wide(PopOperand(kI32Type).value));
  ValueId value = Pop(conversion.from);
  if (conversion.through.valid()) value = Resize(value, conversion.through);
  if (!saturates && (conversion.op == kFToS || conversion.op == kFToU)) {
    CheckTruncation(value, Lower(conversion.to), conversion.op == kFToS);
  }
  Push(conversion.to, Compute(conversion.op, Lower(conversion.to), {value}));
}

// Removes the last instruction, if it defines the value by one of these operations.
std::optional<ir::Instruction> Translator::TakeBack(ValueId popped, std::initializer_list<Op> ops) {
  std::vector<ir::Instruction>& code = function_.blocks[block()].instructions;
  if (code.empty() || code.back().result != popped || std::ranges::count(ops, code.back().op) == 0)
    return std::nullopt;
  ir::Instruction last = std::move(code.back());
  code.pop_back();
  return last;
}

// A producer with 64-bit pointers, such as Go, widens an address, adds to it and narrows it again.
// Adding in 32 bits saves every pass a large part of such a module.
ValueId Translator::LowHalf(ValueId popped) {
  const auto narrow = [&](ValueId value) {
    const std::optional<ir::Instruction> widening = TakeBack(value, {kZExt, kSExt});
    return widening ? Resize(widening->args[0], ir::kI32, widening->op == kSExt)
                    : Resize(value, ir::kI32);
  };
  const std::optional<ir::Instruction> sum = TakeBack(popped, {kAdd});
  if (!sum) return narrow(popped);
  const ValueId right = narrow(sum->args[1]);
  return Binary(kAdd, narrow(sum->args[0]), right);
}

void Translator::CheckTruncation(ValueId real, TypeId integer, bool is_signed) {
  const TypeId type = TypeOf(real);
  const auto constant = [&](double value) {
    return Constant(type, type == ir::kF32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                           : std::bit_cast<uint64_t>(value));
  };
  const double end = std::ldexp(1.0, static_cast<int>(ir::BitWidth(integer)) - (is_signed ? 1 : 0));
  const double least = is_signed ? -end : 0;
  // What lies less than 1 below the least integer is cut to it, where the type has such numbers.
  const ValueId below = constant(least - 1);
  const ValueId is_high_enough = Compare(below == constant(least) ? kFLe : kFLt, below, real);
  TrapUnless(Compare(kFEq, real, real), "invalid conversion to integer");
  TrapUnless(is_high_enough, kOverflow);
  TrapUnless(Compare(kFLt, real, constant(end)), kOverflow);
}

}  // namespace ingot::formats::wasm
