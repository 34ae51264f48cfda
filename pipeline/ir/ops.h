// The table of operations: the one definition of each operation's name, signature, effects and
// meaning on constants. ops.cc has the rows, with a sentence on what each one does.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "pipeline/ir/ids.h"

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

// The numbers are not stable: the stored forms use names.
// clang-format off
enum class Op : uint8_t {
  // Integers and bools.
  kAdd, kSub, kMul, kSDiv, kUDiv, kSRem, kURem, kAnd, kOr, kXor, kNot, kNeg,
  kShl, kLShr, kAShr, kRotl, kRotr, kEq, kNe, kSLt, kSLe, kULt, kULe,
  // Floats.
  kFAdd, kFSub, kFMul, kFDiv, kFNeg, kFAbs, kFSqrt, kFRound, kFma, kFEq, kFLt, kFLe,
  // Conversions.
  kZExt, kSExt, kTrunc, kSToF, kUToF, kFToS, kFToU, kFConvert, kBitcast,
  // Values of any type.
  kCopy, kSelect, kBogus, kKeepAlive, kLocalGet, kLocalSet,
  // Records, sums and captures.
  kNew, kGet, kSet, kSame,
  // Sequences.
  kSeqNew, kSeqAlloc, kSeqOf, kSeqLength, kSeqGet, kSeqSet, kSeqCopy, kSeqFreeze, kSeqLoad,
  kSeqStore,
  // `any`, weak references, functions as values and coroutines.
  kAnyFrom, kAnyAssume, kAnyTag, kAnyBits, kAnyFromBits, kWeakNew, kWeakGet, kWeakAlive, kCode,
  kClosure, kStackNew, kStackCurrent, kStackSwitch,
  // C and raw memory.
  kForeignCall, kForeignAddress, kPtrAdd, kPtrLoad, kPtrStore,
  // Profile markers.
  kEnter, kLeave, kCount,
  // From `layout` on.
  kObjNew, kObjNewSequence, kObjAllocSequence, kObjTag, kObjLoad, kObjStore, kObjLoadElement,
  kObjStoreElement, kObjCopyElements, kObjAddress, kObjFreeze, kRefBits, kRefFromBits,
  // From `insert-heap-checks` and `gc-roots` on.
  kHeapCollect, kRootSpill, kRootReload, kRootFrame,
  // Terminators.
  kJump, kSwitch, kReturn, kRaise, kUnreachable, kCall, kTailCall, kCallIndirect,
  kTailCallIndirect, kSAddChecked, kSSubChecked, kSMulChecked, kSDivChecked, kUAddChecked,
  kUSubChecked, kUMulChecked, kAnyCast, kHeapCheck,
};
// clang-format on

constexpr bool IsTerminator(Op op) { return op >= Op::kJump; }
constexpr bool IsChecked(Op op) { return op >= Op::kSAddChecked && op <= Op::kUMulChecked; }
// Calls of Ingot functions, tail calls included.
constexpr bool IsCall(Op op) { return op >= Op::kCall && op <= Op::kTailCallIndirect; }
constexpr bool IsTailCall(Op op) { return op == Op::kTailCall || op == Op::kTailCallIndirect; }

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
  // `float`, `bits` (an integer or bool), `scalar` and `T` (any type) each stand for one type
  // throughout, and with a 2 for another. A leading `*` marks a rule that typing.cc spells out.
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
};

const OpInfo& InfoOf(Op op);
absl::Span<const OpInfo> AllOps();
std::optional<Op> FindOp(absl::string_view name);

}  // namespace ingot::ir
