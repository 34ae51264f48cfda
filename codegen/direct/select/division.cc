// Division, which never traps. One by a constant multiplies by its reciprocal, after Granlund and
// Montgomery.
#include <bit>

#include "codegen/direct/select/scalars.h"

namespace ingot::codegen::direct {
namespace {

using Wide = unsigned __int128;

// The least power of two that is not below it.
int BitsFor(uint64_t divisor) { return std::bit_width(divisor - 1); }

// The divisor is at least 1.
Operand UnsignedQuotient(Builder& builder, uint8_t size, Operand value, uint64_t divisor) {
  const int bits = BitsFor(divisor);
  if (std::has_single_bit(divisor)) return builder.Binary(Op::kLShr, size, value, bits);
  if (size == 4) return builder.Binary(Op::kUMulHigh, 8, value, UINT64_MAX / divisor + 1);
  // The reciprocal has 65 bits, and its top bit is added separately.
  const auto reciprocal =
      static_cast<uint64_t>((((Wide{1} << bits) - divisor) << 64) / divisor + 1);
  const Operand high = builder.Binary(Op::kUMulHigh, 8, value, reciprocal);
  const Operand half = builder.Binary(Op::kLShr, 8, builder.Binary(Op::kSub, 8, value, high), 1);
  return builder.Binary(Op::kLShr, 8, builder.Binary(Op::kAdd, 8, half, high), bits - 1);
}

// Of a signed value by a magnitude of at least 1.
Operand SignedQuotient(Builder& builder, uint8_t size, Operand value, uint64_t magnitude) {
  if (magnitude == 1) return value;
  const int bits = BitsFor(magnitude), width = 8 * size;
  const Operand sign = builder.Binary(Op::kAShr, size, value, width - 1);
  if (std::has_single_bit(magnitude)) {
    const Operand bias = builder.Binary(Op::kLShr, size, sign, width - bits);
    return builder.Binary(Op::kAShr, size, builder.Binary(Op::kAdd, size, bias, value), bits);
  }
  const auto reciprocal = static_cast<uint64_t>((Wide{1} << (width - 1 + bits)) / magnitude + 1);
  Operand floor;
  if (size == 4) {
    const Operand product =
        builder.Binary(Op::kMul, 8, builder.SignExtend(value, 4, 8), reciprocal);
    floor = builder.Binary(Op::kAShr, 8, product, width - 1 + bits);
  } else {
    const Operand high = builder.Binary(Op::kSMulHigh, 8, value, reciprocal);
    floor = builder.Binary(Op::kAShr, 8, builder.Binary(Op::kAdd, 8, high, value), bits - 1);
  }
  return builder.Binary(Op::kSub, size, floor, sign);
}

Operand DivideByConstant(Builder& builder, Op op, uint8_t size, Operand value, uint64_t divisor) {
  const bool is_signed = op == Op::kSDiv || op == Op::kSRem;
  const bool is_remainder = op == Op::kSRem || op == Op::kURem;
  if (divisor == 0) return is_remainder ? value : Operand::Number(0);
  if (op == Op::kURem && std::has_single_bit(divisor)) {
    return builder.Binary(Op::kAnd, size, value, divisor - 1);
  }
  const int64_t with_sign = ir::SignExtend(divisor, size == 4 ? ir::kI32 : ir::kI64);
  const bool is_negative = is_signed && with_sign < 0;
  const uint64_t magnitude = is_negative ? -static_cast<uint64_t>(with_sign) : divisor;
  const Operand quotient = is_signed ? SignedQuotient(builder, size, value, magnitude)
                                     : UnsignedQuotient(builder, size, value, magnitude);
  if (!is_remainder) return is_negative ? builder.Unary(Op::kNeg, size, quotient) : quotient;
  return builder.Binary(Op::kSub, size, value, builder.Binary(Op::kMul, size, quotient, magnitude));
}

}  // namespace

Operand SelectDivision(Builder& builder, Op op, uint8_t size, Operand left, Operand right) {
  left = builder.InVar(left);
  if (right.is_number()) return DivideByConstant(builder, op, size, left, right.bits());
  const auto divide = [&] { return builder.Binary(op, size, left, right); };
  if (builder.machine().facts().division_is_total) return divide();

  const bool is_signed = op == Op::kSDiv || op == Op::kSRem;
  const Test is_unsafe = is_signed ? builder.Compare(Condition::kULe, size,
                                                     builder.Binary(Op::kAdd, size, right, 1), 1)
                                   : builder.Compare(Condition::kEq, size, right, 0);
  // For the divisors -1 and 0, the quotient equals the product.
  const auto multiply = [&] {
    const Operand quotient = builder.Binary(Op::kMul, size, left, right);
    if (op == Op::kSDiv || op == Op::kUDiv) return quotient;
    return builder.Binary(Op::kSub, size, left, builder.Binary(Op::kMul, size, quotient, right));
  };
  return builder.Either(is_unsafe, Kind::kInteger, multiply, divide);
}

}  // namespace ingot::codegen::direct
