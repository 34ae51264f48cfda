// The part of the verifier that keeps confined values where confined_values.h says they stay.
#include "pipeline/ir/confined_values.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/ir/verifier/verify_parts.h"
#include "pipeline/support/status_macros.h"

namespace ingot::ir {
namespace {

absl::Status CheckFrameAddresses(const Function& function, const ConfinedValues& addresses,
                                 const Terminator& exit) {
  const ValueId address = addresses.FirstOf(exit.args);
  const bool ends_frame = exit.op == Op::kReturn || exit.op == Op::kRaise || IsTailCall(exit.op);
  if (!address.valid() || !ends_frame) return absl::OkStatus();
  return Fault(DescribeValue(function, address), " points into the frame, which this `",
               InfoOf(exit.op).name, "` ends");
}

absl::Status InObject(const Function& function, ValueId address, absl::string_view what) {
  return Fault(DescribeValue(function, address), " is derived from an object's address, and ",
               what);
}

absl::Status CheckObjectAddresses(const Module& module, const Function& function,
                                  const ConfinedValues& addresses, const Terminator& exit,
                                  const Loans* loans, bool has_unknown_callers) {
  if (has_unknown_callers && exit.op == Op::kTailCall && loans != nullptr &&
      !loans->results[exit.function()].empty()) {
    return Fault("this call returns an object's address, which cannot go to an unknown caller");
  }
  const ValueId address = addresses.FirstOf(exit.args);
  if (!address.valid()) return absl::OkStatus();
  if (exit.op == Op::kRaise) return InObject(function, address, "cannot be raised");
  if (exit.op == Op::kReturn && has_unknown_callers) {
    return InObject(function, address, "cannot go to an unknown caller");
  }
  const bool is_lent = IsDirectCall(exit.op) && !module.functions[exit.function()].blocks.empty();
  if (!IsCall(exit.op) || is_lent) return absl::OkStatus();
  return InObject(function, address, "can only be lent in a direct call within the module");
}

absl::Status CheckBody(const Module& module, FunctionId id, const Loans* loans,
                       bool has_unknown_callers) {
  const Function& function = module.functions[id];
  const ConfinedValues in_frame(module, function, Confinement::kFrame);
  const ConfinedValues in_object(module, function, Confinement::kObject, loans, id);
  const bool gives_address = loans != nullptr && !loans->results[id].empty();
  if (in_frame.empty() && in_object.empty() && !gives_address) return absl::OkStatus();
  for (const BlockId block_id : ReversePostorder(function)) {
    const Block& block = function.blocks[block_id];
    const uint32_t last = block.instructions.size();
    const auto at = [&](uint32_t index, const absl::Status& status) {
      return WithPlace(status, {Place::Kind::kFunction, id.index, block_id, index});
    };
    // Once there are roots, `check-gc-invariants` proves this together with the same of references.
    if (module.stage < Stage::kRooted) {
      const std::vector<ValueId> needed = in_object.NeededIn(block);
      for (uint32_t index = 0; index <= last; ++index) {
        if (needed[index + 1].valid() && IsSafepoint(module, function, block.At(index))) {
          return at(index, InObject(function, needed[index + 1], "outlives this safepoint"));
        }
      }
    }
    const Terminator& exit = block.terminator;
    INGOT_RETURN_IF_ERROR(at(last, CheckFrameAddresses(function, in_frame, exit)));
    INGOT_RETURN_IF_ERROR(at(
        last, CheckObjectAddresses(module, function, in_object, exit, loans, has_unknown_callers)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status VerifyConfinement(const Module& module) {
  if (module.stage < Stage::kLaidOut) return absl::OkStatus();
  SerialExecutor executor;
  const Loans loans(module, executor);
  const IdVector<FunctionId, bool> escapes = EscapingFunctions(module);
  for (const FunctionId id : module.functions.ids()) {
    INGOT_RETURN_IF_ERROR(CheckBody(module, id, &loans, escapes[id]));
  }
  return absl::OkStatus();
}

absl::Status VerifyConfinement(const Module& module, FunctionId id) {
  const Function& function = module.functions[id];
  return CheckBody(module, id, nullptr,
                   function.linkage != Linkage::kLocal || !function.c_name.empty());
}

}  // namespace ingot::ir
