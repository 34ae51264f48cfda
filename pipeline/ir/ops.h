// Operations, and what their rows in op_table.h say of them.
//
// Code that must handle every operation switches on its family and then on the family's own enum,
// with no `default:`, so that the compiler lists each place that a new operation lacks:
//
//   switch (FamilyOf(op)) {
//     case Family::kWeak:
//       switch (As<WeakOp>(op)) {
//         case WeakOp::kWeakNew: ...
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "pipeline/ir/ids.h"
#include "pipeline/ir/op_table.h"
#include "pipeline/support/check.h"

namespace ingot::ir {

// How far a module has been lowered.
enum class Stage : uint8_t {
  kSource,      // All of the IR that a front end may write.
  kFirstOrder,  // No closures.
  kLaidOut,     // No mutable locals, and only scalars and `ref`; objects are reached by offset.
  kChecked,     // Heap checks cover every allocation.
  kRooted,      // References are saved and restored around every safepoint.
};
absl::string_view StageName(Stage stage);
std::optional<Stage> FindStage(absl::string_view name);

// Op has every operation, and Family every family. Each family also has an enum of its own
// operations under the same names: IntegerOp, ComparisonOp, and so on to TerminatorOp.
#define INGOT_MEMBERS(family, ...) __VA_ARGS__
#define INGOT_OP_NAME(name, ...) name,
enum class Op : uint8_t { INGOT_OP_TABLE(INGOT_MEMBERS, INGOT_OP_NAME) };

// The order of the rows means nothing: ask for a family or a trait instead.
bool operator<(Op, Op) = delete;
bool operator<=(Op, Op) = delete;
bool operator>(Op, Op) = delete;
bool operator>=(Op, Op) = delete;

#define INGOT_FAMILY_NAME(family, ...) k##family,
enum class Family : uint8_t { INGOT_OP_TABLE(INGOT_FAMILY_NAME, INGOT_OP_NAME) };

#define INGOT_FAMILY_ENUM(family, ...)          \
  enum class family##Op : uint8_t{__VA_ARGS__}; \
  constexpr Family FamilyOf(family##Op) { return Family::k##family; }
#define INGOT_OP_NUMBER(name, ...) name = static_cast<uint8_t>(Op::name),
INGOT_OP_TABLE(INGOT_FAMILY_ENUM, INGOT_OP_NUMBER)

#define INGOT_FAMILY_CASES(family, ...) __VA_ARGS__ return Family::k##family;
#define INGOT_OP_CASE(name, ...) case Op::name:
constexpr Family FamilyOf(Op op) {
  switch (op) { INGOT_OP_TABLE(INGOT_FAMILY_CASES, INGOT_OP_CASE) }
  INGOT_UNREACHABLE("an operation has a row");
}

// An operation as a member of its family's enum.
template <typename FamilyOp>
constexpr FamilyOp As(Op op) {
  INGOT_DCHECK(FamilyOf(op) == FamilyOf(FamilyOp()), "the operation is of this family");
  return static_cast<FamilyOp>(op);
}

// What an instruction does besides computing its result from its operands. With no effect it may
// be deleted, merged with its twin, or moved anywhere below its operands.
using Effects = uint8_t;
enum Effect : Effects {
  kReads = 1,       // Depends on mutable state: not merged or moved across a write or a call.
  kWrites = 2,      // Observable: never deleted, merged, or reordered with a read or a write.
  kAllocates = 4,   // Takes heap space.
  kFresh = 8,       // Its result has an identity: not merged, nor run more or fewer times.
  kGuarded = 16,    // Valid only where the program has put it: never moved up past a branch.
  kSafepoint = 32,  // The collector may run in it.
  kRounds = 64,     // Depends on the rounding mode. EffectsOf() turns this into kReads or nothing.
};

// What one of an instruction's three immediate numbers stands for.
enum class Immediate : uint8_t {
  kNone,
  kVariant,         // Of a sum; 0 for every other type.
  kField,           // An index into the fields.
  kType,            // A TypeId.
  kFunction,        // A FunctionId.
  kForeign,         // A ForeignId.
  kLocal,           // An index into Function::locals.
  kSourceFunction,  // An index into Module::source_functions.
  kNumber,
};

// Constant operands, zero-extended to 64 bits; floats as their bits.
struct ConstantOperands {
  TypeId operand_type;  // Of the first operand.
  TypeId result_type;
  uint64_t a = 0, b = 0, c = 0;
};

struct OpInfo {
  Op op;
  absl::string_view name;
  // Such as "int int2 -> int". A primitive type's name stands for itself. The variables `int`,
  // `float`, `bits` (an integer or bool), `number`, `data` (a number or a vector), `scalar` and `T`
  // (any type) each stand for one type throughout, and with a 2 for another. A leading `*` marks a
  // rule that typing.cc spells out.
  absl::string_view signature;
  Effects effects = 0;  // The most it may have: EffectsOf() is exact.
  absl::string_view summary;
  // Its meaning on constants, in the calling thread's rounding mode, or null. A checked
  // operation gives nothing where it takes its overflow edge.
  std::optional<uint64_t> (*evaluate)(const ConstantOperands&) = nullptr;
  std::array<Immediate, 3> immediates = {};
  Stage first_stage = Stage::kSource;
  Stage last_stage = Stage::kRooted;
  bool commutative = false;
  // The result's type does not follow from the operands, so the instruction states it.
  bool states_type = false;
  // A terminator's edges, not counting those of a switch or a call's optional handler.
  uint8_t edge_count = 0;
  bool is_call = false;            // Calls an Ingot function, perhaps as a tail call.
  bool is_checked = false;         // Arithmetic with an overflow edge.
  bool is_profile_marker = false;  // Is there only for profiles: `enter`, `leave` and `count`.
  bool is_scope_marker = false;    // Changes the stack of source functions: `enter` and `leave`.

  // If the immediate is the type of a vector's lanes, a bit for the id of each type that it may be.
  uint8_t lane_types = 0;
  // The meaning of a lanewise operation in one lane.
  std::optional<uint64_t> (*evaluate_lane)(const ConstantOperands&) = nullptr;

  // Whether it names a function, a foreign, a local or the like, which is its first immediate.
  bool Names(Immediate kind) const { return immediates[0] == kind; }
};

namespace internal {
extern const OpInfo kOps[];
}

inline const OpInfo& InfoOf(Op op) { return internal::kOps[static_cast<size_t>(op)]; }
absl::Span<const OpInfo> AllOps();
std::optional<Op> FindOp(absl::string_view name);

constexpr bool IsTerminator(Op op) { return FamilyOf(op) == Family::kTerminator; }
inline bool IsCall(Op op) { return InfoOf(op).is_call; }
// A call that names its callee.
inline bool IsDirectCall(Op op) { return op == Op::kCall || op == Op::kTailCall; }
inline bool IsTailCall(Op op) { return IsCall(op) && InfoOf(op).edge_count == 0; }
inline bool IsChecked(Op op) { return InfoOf(op).is_checked; }
// A terminator with a success edge and a failure edge: checked arithmetic, `any.cast`,
// `heap.check`.
inline bool IsTest(Op op) { return InfoOf(op).edge_count == 2; }
inline bool IsProfileMarker(Op op) { return InfoOf(op).is_profile_marker; }
inline bool IsScopeMarker(Op op) { return InfoOf(op).is_scope_marker; }

}  // namespace ingot::ir
