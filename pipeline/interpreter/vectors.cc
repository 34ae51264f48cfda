#include "pipeline/interpreter/vectors.h"

#include <algorithm>

#include "pipeline/interpreter/heap.h"

namespace ingot::ir::interpreter {
namespace {

size_t LaneCount(TypeId lane) { return kVectorBytes / ByteWidth(lane); }
TypeId TwiceAsWide(TypeId integer) { return TypeId(integer.index + 1); }

uint64_t LaneOf(const Vector& vector, TypeId lane, size_t index) {
  const auto* bytes = reinterpret_cast<const char*>(vector.data());
  return Load(bytes + index * ByteWidth(lane), ByteWidth(lane));
}

// The vector whose lane of each index is `value(index)`.
template <typename ValueAt>
Vector OfLanes(TypeId lane, ValueAt value) {
  Vector vector = {};
  auto* bytes = reinterpret_cast<char*>(vector.data());
  for (size_t index = 0; index < LaneCount(lane); ++index) {
    Store(bytes + index * ByteWidth(lane), ByteWidth(lane), value(index));
  }
  return vector;
}

Vector Convert(Op op, const Vector& vector, TypeId from, TypeId to) {
  return OfLanes(to, [&](size_t index) {
    if (index >= LaneCount(from)) return uint64_t{0};
    return *InfoOf(op).evaluate({from, to, LaneOf(vector, from, index)});
  });
}

Vector Narrow(absl::Span<const Vector> halves, TypeId lane, int64_t least) {
  const TypeId wide = TwiceAsWide(lane);
  const int64_t greatest = least + (int64_t{1} << BitWidth(lane)) - 1;
  return OfLanes(lane, [&](size_t index) {
    const uint64_t bits = LaneOf(halves[index / LaneCount(wide)], wide, index % LaneCount(wide));
    return std::clamp(SignExtend(bits, wide), least, greatest);
  });
}

uint64_t Signs(const Vector& vector, TypeId lane) {
  uint64_t signs = 0;
  for (size_t index = 0; index < LaneCount(lane); ++index) {
    signs |= LaneOf(vector, lane, index) >> (BitWidth(lane) - 1) << index;
  }
  return signs;
}

Vector ComputeLanewise(const Function& function, const Instruction& instruction,
                       absl::Span<const Vector> operands) {
  const TypeId lane = instruction.type();
  const bool has_count = function.TypeOf(instruction.args.back()) != kV128;
  return OfLanes(lane, [&](size_t index) {
    const uint64_t left = LaneOf(operands.front(), lane, index);
    const uint64_t right = has_count ? operands.back()[0] : LaneOf(operands.back(), lane, index);
    return *InfoOf(instruction.op).evaluate_lane({lane, lane, left, right});
  });
}

}  // namespace

Vector ComputeVector(const Function& function, const Instruction& instruction,
                     absl::Span<const Vector> operands) {
  if (FamilyOf(instruction.op) == Family::kLanewise) {
    return ComputeLanewise(function, instruction, operands);
  }
  const Vector& first = operands.front();
  const Vector& last = operands.back();
  const TypeId last_type = function.TypeOf(instruction.args.back());
  const TypeId lane = instruction.type();
  switch (As<VectorOp>(instruction.op)) {
    using enum VectorOp;
    case kVecMake:
      return {first[0], last[0]};
    case kVecSplat:
      return OfLanes(last_type, [&](size_t) { return last[0]; });
    case kVecExtract:
      return {LaneOf(first, function.TypeOf(instruction.result), instruction.lane())};
    case kVecReplace:
      return OfLanes(last_type, [&](size_t index) {
        return index == instruction.lane() ? last[0] : LaneOf(first, last_type, index);
      });
    case kVecShuffle:
      return OfLanes(kI8, [&](size_t index) {
        const uint64_t pick = LaneOf({operands[2][0], operands[3][0]}, kI8, index);
        return LaneOf(operands[pick / kVectorBytes % 2], kI8, pick % kVectorBytes);
      });
    case kVecSwizzle:
      return OfLanes(kI8, [&](size_t index) {
        const uint64_t pick = LaneOf(last, kI8, index);
        return pick < kVectorBytes ? LaneOf(first, kI8, pick) : 0;
      });
      // clang-format off
    case kVecSigns: return {Signs(first, lane)};
    case kVecSExt: return Convert(Op::kSExt, first, lane, TwiceAsWide(lane));
    case kVecZExt: return Convert(Op::kZExt, first, lane, TwiceAsWide(lane));
    case kVecSNarrow: return Narrow(operands, lane, -(int64_t{1} << (BitWidth(lane) - 1)));
    case kVecUNarrow: return Narrow(operands, lane, 0);
    case kVecSToF: return Convert(Op::kSToF, first, kI32, lane);
    case kVecUToF: return Convert(Op::kUToF, first, kI32, lane);
    case kVecFToS: return Convert(Op::kFToS, first, lane, kI32);
    case kVecFToU: return Convert(Op::kFToU, first, lane, kI32);
    case kVecFConvert: return Convert(Op::kFConvert, first, lane, lane == kF32 ? kF64 : kF32);
      // clang-format on
  }
}

}  // namespace ingot::ir::interpreter
