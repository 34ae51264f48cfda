// What operations mean on constants, and the rows of op_table.h as data.
#include "pipeline/ir/ops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "pipeline/ir/types.h"

namespace ingot::ir {
namespace {

using In = const ConstantOperands&;
using Out = std::optional<uint64_t>;

int64_t SignedA(In in) { return SignExtend(in.a, in.operand_type); }
int64_t SignedB(In in) { return SignExtend(in.b, in.operand_type); }
Out Wrap(In in, uint64_t bits) { return Truncate(bits, in.result_type); }
uint32_t ShiftCount(In in) { return in.b % BitWidth(in.operand_type); }

template <typename Operation>
Out Wrapping(In in) {
  return Wrap(in, Operation()(in.a, in.b));
}
template <typename Relation>
Out CompareSigned(In in) {
  return Relation()(SignedA(in), SignedB(in));
}
// 128 bits hold the quotient of the least integer and -1.
Out SignedDivide(In in) { return in.b == 0 ? 0 : Wrap(in, __int128{SignedA(in)} / SignedB(in)); }
Out SignedRemainder(In in) {
  return in.b == 0 ? in.a : Wrap(in, __int128{SignedA(in)} % SignedB(in));
}
Out UnsignedDivide(In in) { return in.b == 0 ? 0 : in.a / in.b; }
Out UnsignedRemainder(In in) { return in.b == 0 ? in.a : in.a % in.b; }
Out Not(In in) { return Wrap(in, ~in.a); }
Out Negate(In in) { return Wrap(in, -in.a); }
Out ShiftLeft(In in) { return Wrap(in, in.a << ShiftCount(in)); }
Out ShiftRight(In in) { return in.a >> ShiftCount(in); }
Out ShiftRightSigned(In in) { return Wrap(in, SignedA(in) >> ShiftCount(in)); }
Out Rotate(In in, uint64_t left) {
  const uint32_t width = BitWidth(in.operand_type);
  return Wrap(in, in.a << (left % width) | in.a >> (-left % width));
}
Out RotateLeft(In in) { return Rotate(in, in.b); }
Out RotateRight(In in) { return Rotate(in, -in.b); }
Out LeadingZeros(In in) { return BitWidth(in.operand_type) - std::bit_width(in.a); }
Out TrailingZeros(In in) { return in.a == 0 ? BitWidth(in.operand_type) : std::countr_zero(in.a); }
Out PopCount(In in) { return std::popcount(in.a); }
Out SameBits(In in) { return Wrap(in, in.a); }
Out Extend(In in) { return Wrap(in, SignedA(in)); }

template <typename Operation>
Out CheckedSigned(In in) {
  const __int128 exact = Operation()(__int128{SignedA(in)}, __int128{SignedB(in)});
  const uint64_t bits = Truncate(exact, in.operand_type);
  return SignExtend(bits, in.operand_type) == exact ? Out(bits) : std::nullopt;
}
template <typename Operation>
Out CheckedUnsigned(In in) {
  using Wide = unsigned __int128;
  const Wide exact = Operation()(Wide{in.a}, Wide{in.b});
  const uint64_t bits = Truncate(exact, in.operand_type);
  return bits == exact ? Out(bits) : std::nullopt;
}
Out CheckedDivide(In in) { return in.b == 0 ? std::nullopt : CheckedSigned<std::divides<>>(in); }

uint64_t BitsOf(float value) { return std::bit_cast<uint32_t>(value); }
uint64_t BitsOf(double value) { return std::bit_cast<uint64_t>(value); }
uint64_t BitsOf(bool value) { return value; }
float Single(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
double Double(uint64_t bits) { return std::bit_cast<double>(bits); }
double WideA(In in) { return in.operand_type == kF32 ? Single(in.a) : Double(in.a); }
uint64_t SignBit(In in) { return uint64_t{1} << (BitWidth(in.operand_type) - 1); }

template <typename Operation>
Out OnFloats(In in, Operation operation) {
  return in.operand_type == kF32 ? BitsOf(operation(Single(in.a), Single(in.b), Single(in.c)))
                                 : BitsOf(operation(Double(in.a), Double(in.b), Double(in.c)));
}
template <typename Operation>
Out FloatBinary(In in) {
  return OnFloats(in, [](auto a, auto b, auto) { return Operation()(a, b); });
}
Out FloatNegate(In in) { return in.a ^ SignBit(in); }
Out FloatAbsolute(In in) { return in.a & ~SignBit(in); }
Out SquareRoot(In in) {
  return OnFloats(in, [](auto a, auto, auto) { return std::sqrt(a); });
}
Out RoundToIntegral(In in) {
  return OnFloats(in, [](auto a, auto, auto) { return std::nearbyint(a); });
}
// A sum is never a signalling NaN.
template <typename Float>
Float Quiet(Float value) {
  return std::isnan(value) ? value + value : value;
}
Out Floor(In in) {
  return OnFloats(in, [](auto a, auto, auto) { return std::floor(Quiet(a)); });
}
Out Ceiling(In in) {
  return OnFloats(in, [](auto a, auto, auto) { return std::ceil(Quiet(a)); });
}
Out WholePart(In in) {
  return OnFloats(in, [](auto a, auto, auto) { return std::trunc(Quiet(a)); });
}
Out Extreme(In in, bool is_least) {
  return OnFloats(in, [&](auto a, auto b, auto) {
    if (std::isunordered(a, b)) return a + b;
    const bool is_first_less = a == b ? std::signbit(a) : a < b;
    return is_first_less == is_least ? a : b;
  });
}
Out Minimum(In in) { return Extreme(in, true); }
Out Maximum(In in) { return Extreme(in, false); }
Out CopySign(In in) { return (in.a & ~SignBit(in)) | (in.b & SignBit(in)); }
Out MultiplyAdd(In in) {
  return OnFloats(in, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
}
template <typename Number>
Out ToFloat(In in, Number value) {
  return in.result_type == kF32 ? BitsOf(static_cast<float>(value))
                                : BitsOf(static_cast<double>(value));
}
Out SignedToFloat(In in) { return ToFloat(in, SignedA(in)); }
Out UnsignedToFloat(In in) { return in.a == 0 ? 0 : ToFloat(in, in.a); }
Out ConvertFloat(In in) { return ToFloat(in, WideA(in)); }
Out Saturate(In in, __int128 least, __int128 greatest) {
  const double value = WideA(in);
  if (std::isnan(value)) return 0;
  const auto whole = static_cast<__int128>(std::clamp(value, -0x1p100, 0x1p100));
  return Wrap(in, std::clamp(whole, least, greatest));
}
Out FloatToSigned(In in) {
  const __int128 half = __int128{1} << (BitWidth(in.result_type) - 1);
  return Saturate(in, -half, half - 1);
}
Out FloatToUnsigned(In in) { return Saturate(in, 0, Truncate(~uint64_t{0}, in.result_type)); }

// These are only for lanes.
Out Magnitude(In in) { return SignedA(in) < 0 ? Negate(in) : in.a; }
Out Average(In in) { return (in.a | in.b) - ((in.a ^ in.b) >> 1); }
template <typename Operation>
Out SaturateSigned(In in) {
  const __int128 half = SignBit(in);
  return Wrap(in, std::clamp(Operation()(__int128{SignedA(in)}, SignedB(in)), -half, half - 1));
}
template <typename Operation>
Out SaturateUnsigned(In in) {
  return std::clamp<__int128>(Operation()(__int128{in.a}, in.b), 0, *Wrap(in, ~uint64_t{0}));
}
template <Out (*kPrefersFirst)(In)>
Out Choose(In in) {
  return *kPrefersFirst(in) != 0 ? in.a : in.b;
}
template <Out (*kHolds)(In)>
Out Mask(In in) {
  return Wrap(in, -*kHolds(in));
}

constexpr uint8_t kNarrowLanes = 1 << kI8.index | 1 << kI16.index | 1 << kI32.index;
constexpr uint8_t kIntegerLanes = kNarrowLanes | 1 << kI64.index;
constexpr uint8_t kFloatLanes = 1 << kF32.index | 1 << kF64.index;

// A row of op_table.h, with a method for each column that most rows leave alone.
struct Row : OpInfo {
  constexpr Row(absl::string_view name, absl::string_view signature, Effects effects,
                absl::string_view summary, Out (*evaluate)(In) = nullptr)
      : OpInfo{{}, name, signature, effects, summary, evaluate} {}

  constexpr Row For(Op id) { return op = id, *this; }
  constexpr Row With(Immediate first, Immediate second = {}, Immediate third = {}) {
    immediates = {first, second, third};
    return *this;
  }
  constexpr Row From(Stage stage) { return first_stage = stage, *this; }
  constexpr Row Until(Stage stage) { return last_stage = stage, *this; }
  constexpr Row BeforeLayout() { return Until(Stage::kFirstOrder); }
  constexpr Row AfterLayout() { return From(Stage::kLaidOut); }
  constexpr Row Commutes() { return commutative = true, *this; }
  constexpr Row StatesType() { return states_type = true, *this; }
  constexpr Row Edges(uint8_t count) { return edge_count = count, *this; }
  constexpr Row Checked() { return is_checked = true, Edges(2); }
  constexpr Row Call() { return is_call = true, Edges(1); }
  constexpr Row TailCall() { return is_call = true, Edges(0); }
  constexpr Row Lanes(uint8_t types) { return lane_types = types, With(Immediate::kType); }
  constexpr Row Lanewise(uint8_t types) {
    evaluate_lane = std::exchange(evaluate, nullptr);
    return Lanes(types);
  }
  constexpr Row ProfileMarker() { return is_profile_marker = true, *this; }
  constexpr Row ScopeMarker() { return is_scope_marker = true, ProfileMarker(); }
};

using enum Immediate;
constexpr Effects kLoads = kReads | kGuarded;
constexpr Effects kOrdered = kReads | kWrites | kGuarded;
constexpr Effects kMakes = kAllocates | kFresh;
constexpr Effects kMakesAnySize = kMakes | kGuarded | kSafepoint;
constexpr Effects kCalls = kOrdered | kAllocates | kSafepoint;

constexpr absl::string_view kStageNames[] = {"source", "first_order", "laid_out", "checked",
                                             "rooted"};

}  // namespace

#define INGOT_ROWS(family, ...) __VA_ARGS__
#define INGOT_ROW(name, ...) __VA_ARGS__.For(Op::name),
constexpr OpInfo internal::kOps[] = {INGOT_OP_TABLE(INGOT_ROWS, INGOT_ROW)};

absl::Span<const OpInfo> AllOps() { return internal::kOps; }

std::optional<Op> FindOp(absl::string_view name) {
  static const auto kByName = [] {
    absl::flat_hash_map<absl::string_view, Op> by_name;
    for (const OpInfo& info : AllOps()) by_name[info.name] = info.op;
    return by_name;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? std::nullopt : std::optional(found->second);
}

absl::string_view StageName(Stage stage) { return kStageNames[static_cast<size_t>(stage)]; }

std::optional<Stage> FindStage(absl::string_view name) {
  const auto* found = std::find(std::begin(kStageNames), std::end(kStageNames), name);
  if (found == std::end(kStageNames)) return std::nullopt;
  return static_cast<Stage>(found - std::begin(kStageNames));
}

}  // namespace ingot::ir
