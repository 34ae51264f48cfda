// Integers narrower than 32 bits are worked on as 32, and cut back afterwards.
#include "codegen/direct/select/scalars.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct {
namespace {

using ir::IntegerOp;

bool IsNarrow(ir::TypeId type) { return ir::BitWidth(type) < 32; }
uint64_t AllOnes(ir::TypeId type) { return ir::Truncate(~uint64_t{0}, type); }

// Sums the bits in pairs, then in fours, then in bytes.
Operand CountBitsByHand(Builder& builder, uint8_t size, Operand value) {
  const auto op = [&](Op each, Operand left, auto right) {
    return builder.Binary(each, size, left, right);
  };
  constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
  const auto masked = [&](Operand bits, uint64_t byte) {
    return op(Op::kAnd, bits, byte * kEachByte);
  };
  const Operand pairs = op(Op::kSub, value, masked(op(Op::kLShr, value, 1), 0x55));
  const Operand even_pairs = masked(pairs, 0x33);
  const Operand fours = op(Op::kAdd, even_pairs, masked(op(Op::kLShr, pairs, 2), 0x33));
  const Operand bytes = masked(op(Op::kAdd, fours, op(Op::kLShr, fours, 4)), 0x0F);
  return op(Op::kLShr, op(Op::kMul, bytes, kEachByte), 8 * size - 8);
}

Operand CountBits(Builder& builder, IntegerOp op, ir::TypeId type, Operand value) {
  const uint8_t size = SizeOf(type);
  const uint32_t width = ir::BitWidth(type);
  if (IsNarrow(type) && op == IntegerOp::kCtz) {
    value = builder.Binary(Op::kOr, size, value, uint64_t{1} << width);
  }
  value = builder.InVar(value);
  const Machine::Selected count = builder.machine().SelectBitCount(builder, op, size, value);
  if (!count) return CountBitsByHand(builder, size, value);
  return op == IntegerOp::kClz ? builder.Binary(Op::kSub, size, *count, 8 * size - width) : *count;
}

Operand Shift(Builder& builder, IntegerOp op, ir::TypeId type, Operand value, Operand count) {
  const uint8_t size = SizeOf(type);
  const uint32_t width = ir::BitWidth(type);
  if (op == IntegerOp::kRotl) {
    count = count.is_number() ? Operand::Number(-count.bits()) : builder.Unary(Op::kNeg, 4, count);
  }
  if (IsNarrow(type)) {
    count = count.is_number() ? Operand::Number(count.bits() % width)
                              : builder.Binary(Op::kAnd, size, count, width - 1);
  }
  if (op == IntegerOp::kLShr) return builder.Binary(Op::kLShr, size, value, count);
  Op shift = Op::kShl;
  if (op == IntegerOp::kAShr) {
    shift = Op::kAShr;
    value = Signed(builder, type, value, size);
  } else if (op != IntegerOp::kShl) {
    shift = IsNarrow(type) ? Op::kLShr : Op::kRotr;
    if (IsNarrow(type)) value = builder.Binary(Op::kMul, size, value, (uint64_t{1} << width) + 1);
  }
  return Narrowed(builder, type, builder.Binary(shift, size, value, count));
}

Operand DivideSigned(Builder& builder, Op op, ir::TypeId type, Operand left, Operand right) {
  const uint8_t size = SizeOf(type);
  left = Signed(builder, type, left, size);
  right = Signed(builder, type, right, size);
  return Narrowed(builder, type, SelectDivision(builder, op, size, left, right));
}

struct Checked {
  Operand result;
  Test overflows;
};

// Works in twice the width, where nothing is lost.
Checked CheckWide(Builder& builder, Op op, bool is_signed, ir::TypeId type, Operand left,
                  Operand right) {
  const uint8_t size = IsNarrow(type) ? 4 : 8;
  if (is_signed) {
    left = Signed(builder, type, left, size);
    right = Signed(builder, type, right, size);
  }
  const Operand exact = builder.InVar(builder.Binary(op, size, left, right));
  const Operand result = builder.ZeroExtend(exact, ir::ByteWidth(type));
  const Operand kept = is_signed ? Signed(builder, type, exact, size) : result;
  return {result, builder.Compare(Condition::kNe, size, exact, kept)};
}

Checked CheckProduct(Builder& builder, bool is_signed, Operand left, Operand right) {
  const Operand high = builder.Binary(is_signed ? Op::kSMulHigh : Op::kUMulHigh, 8, left, right);
  const Operand low = builder.Binary(Op::kMul, 8, left, right);
  const Operand expected = is_signed ? builder.Binary(Op::kAShr, 8, low, 63) : Operand::Number(0);
  return {low, builder.Compare(Condition::kNe, 8, high, expected)};
}

void DivideChecked(Builder& builder, ir::TypeId type, Operand left, Operand right,
                   absl::FunctionRef<Exit(Operand)> usual, const Exit& overflow) {
  const uint8_t size = SizeOf(type);
  if (!right.is_number() || right.Is(0) || right.Is(AllOnes(type))) {
    builder.LeaveIf(builder.Compare(Condition::kEq, size, right, 0), overflow);
    const Operand not_least = builder.Binary(Op::kXor, size, left, AllOnes(type) / 2 + 1);
    const Operand not_minus_one = builder.Binary(Op::kXor, size, right, AllOnes(type));
    const Operand is_safe = builder.Binary(Op::kOr, size, not_least, not_minus_one);
    builder.LeaveIf(builder.Compare(Condition::kEq, size, is_safe, 0), overflow);
  }
  builder.Jump(usual(DivideSigned(builder, Op::kSDiv, type, left, right)));
}

struct CheckedForm {
  Op plain, flagged;
  bool is_signed;
};

CheckedForm FormOf(ir::Op op) {
  if (op == ir::Op::kSAddChecked) return {Op::kAdd, Op::kSAddChecked, true};
  if (op == ir::Op::kUAddChecked) return {Op::kAdd, Op::kUAddChecked, false};
  if (op == ir::Op::kSSubChecked) return {Op::kSub, Op::kSSubChecked, true};
  if (op == ir::Op::kUSubChecked) return {Op::kSub, Op::kUSubChecked, false};
  return {Op::kMul, Op::kSMulChecked, op == ir::Op::kSMulChecked};
}

}  // namespace

Operand Narrowed(Builder& builder, ir::TypeId type, Operand value) {
  if (type == ir::kBool) return builder.Binary(Op::kAnd, 4, value, 1);
  return IsNarrow(type) ? builder.ZeroExtend(value, ir::ByteWidth(type)) : value;
}

Operand Signed(Builder& builder, ir::TypeId type, Operand value, uint8_t size) {
  return builder.SignExtend(value, ir::ByteWidth(type), size);
}

Operand Clamped(Builder& builder, Operand value, int64_t least, int64_t most) {
  const auto bound = [&](Condition beyond, int64_t limit) {
    const Test test = builder.Compare(beyond, 8, value, limit);
    value = builder.Select(test, Kind::kInteger, Operand::Number(limit), value);
  };
  bound(Condition::kSLt, least);
  bound(Condition::kSGt, most);
  return value;
}

Operand SelectInteger(Builder& builder, IntegerOp op, ir::TypeId type, Operand left,
                      Operand right) {
  const uint8_t size = SizeOf(type);
  const auto exact = [&](Op each) { return builder.Binary(each, size, left, right); };
  switch (op) {
    using enum IntegerOp;
      // clang-format off
    case kAdd: return Narrowed(builder, type, exact(Op::kAdd));
    case kSub: return Narrowed(builder, type, exact(Op::kSub));
    case kMul: return Narrowed(builder, type, exact(Op::kMul));
    case kSDiv: return DivideSigned(builder, Op::kSDiv, type, left, right);
    case kSRem: return DivideSigned(builder, Op::kSRem, type, left, right);
    case kUDiv: return SelectDivision(builder, Op::kUDiv, size, left, right);
    case kURem: return SelectDivision(builder, Op::kURem, size, left, right);
    case kAnd: return exact(Op::kAnd);
    case kOr: return exact(Op::kOr);
    case kXor: return exact(Op::kXor);
    case kNeg: return Narrowed(builder, type, builder.Unary(Op::kNeg, size, left));
    case kShl: case kLShr: case kAShr: case kRotl: case kRotr:
      return Shift(builder, op, type, left, right);
    case kClz: case kCtz: case kPopCount:
      return CountBits(builder, op, type, left);
      // clang-format on
    case kNot:
      if (type == ir::kBool) return builder.Set(!builder.IsTrue(left));
      return IsNarrow(type) ? builder.Binary(Op::kXor, size, left, AllOnes(type))
                            : builder.Unary(Op::kNot, size, left);
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

Test SelectComparison(Builder& builder, ir::ComparisonOp op, ir::TypeId type, Operand left,
                      Operand right) {
  const uint8_t size = SizeOf(type);
  if (op == ir::ComparisonOp::kSLt || op == ir::ComparisonOp::kSLe) {
    left = Signed(builder, type, left, size);
    right = Signed(builder, type, right, size);
  }
  const auto compare = [&](Condition each) { return builder.Compare(each, size, left, right); };
  switch (op) {
    using enum ir::ComparisonOp;
      // clang-format off
    case kEq: return compare(Condition::kEq);
    case kNe: return compare(Condition::kNe);
    case kSLt: return compare(Condition::kSLt);
    case kSLe: return compare(Condition::kSLe);
    case kULt: return compare(Condition::kULt);
    case kULe: return compare(Condition::kULe);
      // clang-format on
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

void SelectChecked(Builder& builder, ir::Op op, ir::TypeId type, Operand left, Operand right,
                   absl::FunctionRef<Exit(Operand)> usual, const Exit& overflow) {
  if (op == ir::Op::kSDivChecked) return DivideChecked(builder, type, left, right, usual, overflow);
  const auto [plain, flagged, is_signed] = FormOf(op);
  const bool has_flag =
      plain != Op::kMul || (is_signed && builder.machine().facts().has_checked_multiply);
  if (has_flag && !IsNarrow(type)) {
    const Operand result = builder.Binary(flagged, SizeOf(type), left, right);
    builder.End({.op = Op::kOverflows, .code = static_cast<uint32_t>(flagged)}, {}, {},
                {overflow, usual(result)});
    return;
  }
  const Checked checked = type == ir::kI64
                              ? CheckProduct(builder, is_signed, left, right)
                              : CheckWide(builder, plain, is_signed, type, left, right);
  builder.Branch(checked.overflows, overflow, usual(checked.result));
}

}  // namespace ingot::codegen::direct
