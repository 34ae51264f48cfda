// The second half of register allocation.
#include <algorithm>

#include "codegen/direct/allocate/draft.h"

namespace ingot::codegen::direct {
namespace {

// Variables that are never live together share a slot. Going through the blocks with dominators
// first, a slot that is free where a variable is defined is free for all of its life. That does not
// hold of a mutable or homed variable, which gets a slot to itself.
class SlotColouring {
 public:
  SlotColouring(const Function& function, const Draft& draft, Allocation& allocation)
      : function_(function),
        draft_(draft),
        allocation_(allocation),
        slot_of_(function.variables.size(), kNone),
        wish_(slot_of_) {}

  std::vector<uint32_t> Run(const Layout& layout, const Liveness& liveness) && {
    if (std::ranges::none_of(draft_.spilling, &Spilling::has_slot)) return {};
    for (const BlockId id : layout.order) {
      block_ = id;
      for (const Var var : liveness.live_in[id]) {
        if (slot_of_[var] != kNone) taken_in_[slot_of_[var]] = id;
      }
      const Block& block = function_.blocks[id];
      for (const Operand& param : Slice(function_.operands, block.params)) Define(param);
      for (const Instruction& instruction : Slice(function_.instructions, block.instructions)) {
        const Operands operands = function_.OperandsOf(instruction);
        for (const Operand& use : operands.subspan(instruction.results)) {
          if (use.is_last && slot_of_[use.id] != kNone) taken_in_[slot_of_[use.id]] = kNone;
        }
        for (const Operand& result : operands.first(instruction.results)) Define(result);
      }
    }
    return std::move(slot_of_);
  }

 private:
  struct Pool {
    std::vector<uint32_t> slots;
    size_t next = 0;
  };

  uint32_t NewSlot(Kind kind) {
    allocation_.slot_offsets.push_back(allocation_.slot_bytes);
    allocation_.slot_bytes += BytesOf(kind);
    taken_in_.push_back(kNone);
    return taken_in_.size() - 1;
  }

  bool IsFree(uint32_t slot) const { return slot != kNone && taken_in_[slot] != block_; }

  void Define(const Operand& result) {
    const Var var = result.id;
    if (!draft_.spilling[var].has_slot || result.is_last || slot_of_[var] != kNone) return;
    const auto [kind, is_mutable, is_homed] = function_.variables[var];
    slot_of_[var] = is_mutable || is_homed ? NewSlot(kind) : Share(var, kind);
  }

  // The search goes round the pool, and gives up after a while so as to stay linear.
  uint32_t FindFree(Kind kind) {
    constexpr size_t kLongestSearch = 64;
    auto& [slots, next] = kind == Kind::kVector ? vectors_ : words_;
    for (size_t left = std::min(slots.size(), kLongestSearch); left > 0; --left) {
      next = (next + 1) % slots.size();
      if (IsFree(slots[next])) return slots[next];
    }
    return slots.emplace_back(NewSlot(kind));
  }

  // An argument that has the slot of its parameter needs no move.
  uint32_t Share(Var var, Kind kind) {
    constexpr int kFarthestPartner = 4;
    uint32_t slot = wish_[var];
    Var partner = draft_.partner[var];
    for (int step = 0; step < kFarthestPartner && !IsFree(slot) && partner != kNone; ++step) {
      slot = wish_[partner];
      partner = draft_.partner[partner];
    }
    if (!IsFree(slot)) slot = FindFree(kind);
    taken_in_[slot] = block_;
    wish_[var] = slot;
    if (partner = draft_.partner[var]; partner != kNone && wish_[partner] == kNone) {
      wish_[partner] = slot;
    }
    return slot;
  }

  const Function& function_;
  const Draft& draft_;
  Allocation& allocation_;
  std::vector<uint32_t> slot_of_, wish_;  // By variable.
  std::vector<BlockId> taken_in_;         // By slot.
  Pool words_, vectors_;
  BlockId block_ = kNone;
};

class Finisher {
 public:
  Finisher(const Function& function, const Draft& draft, std::vector<uint32_t> slot_of,
           const RegisterFile& registers, Allocation& allocation)
      : function_(function),
        draft_(draft),
        slot_of_(std::move(slot_of)),
        allocation_(allocation),
        moves_(allocation.moves),
        sequencer_(registers, allocation.slot_offsets.size()) {}

  void Finish(const Block& block) {
    Operands defined = Slice(function_.operands, block.params);
    for (uint32_t index = block.instructions.begin; index < block.instructions.end; ++index) {
      const uint32_t first = moves_.size();
      for (const Operand& result : defined) StoreIfWanted(result);
      for (const DraftMove& drafted : Slice(draft_.moves, draft_.before[index])) {
        if (!IsNeedless(drafted)) moves_.push_back(WithSlots(drafted.move));
      }
      allocation_.before[index] = {first, static_cast<uint32_t>(moves_.size())};
      const Instruction& instruction = function_.instructions[index];
      defined = function_.OperandsOf(instruction).first(instruction.results);
      allocation_.makes_calls |= instruction.op == Op::kCall;
    }
    for (uint32_t edge = block.edges.begin; edge < block.edges.end; ++edge) {
      if (draft_.along[edge].empty()) continue;
      parallel_.clear();
      for (const DraftMove& drafted : Slice(draft_.moves, draft_.along[edge])) {
        if (!IsNeedless(drafted)) parallel_.push_back(WithSlots(drafted.move));
      }
      const uint32_t first = moves_.size();
      sequencer_.Sequence(parallel_, moves_);
      allocation_.along[edge] = {first, static_cast<uint32_t>(moves_.size())};
    }
  }

 private:
  void StoreIfWanted(const Operand& result) {
    if (result.is_last || result.reg == kNoReg) return;
    if (!draft_.spilling[result.id].is_stored_when_defined()) return;
    moves_.push_back({{Place::kSlot, slot_of_[result.id]},
                      {Place::kRegister, result.reg},
                      function_.variables[result.id].kind});
  }

  bool IsNeedless(const DraftMove& drafted) const {
    if (drafted.move.to.form != Place::kSlot || drafted.source == kNone) return false;
    const bool is_stored =
        drafted.is_source_stored || draft_.spilling[drafted.source].is_stored_when_defined();
    return is_stored && slot_of_[drafted.source] == slot_of_[drafted.move.to.index];
  }

  Move WithSlots(Move move) const {
    for (Place* place : {&move.to, &move.from}) {
      if (place->form == Place::kSlot) place->index = slot_of_[place->index];
    }
    return move;
  }

  const Function& function_;
  const Draft& draft_;
  const std::vector<uint32_t> slot_of_;
  Allocation& allocation_;
  std::vector<Move>& moves_;
  MoveSequencer sequencer_;
  std::vector<Move> parallel_;
};

}  // namespace

Allocation AssignSlots(const Function& function, const Layout& layout, const Liveness& liveness,
                       const RegisterFile& registers, const Draft& draft) {
  Allocation allocation{.before = std::vector<Range>(function.instructions.size()),
                        .along = std::vector<Range>(function.edges.size()),
                        .written = draft.written};
  allocation.moves.reserve(draft.moves.size());
  std::vector<uint32_t> slots = SlotColouring(function, draft, allocation).Run(layout, liveness);
  Finisher finisher(function, draft, std::move(slots), registers, allocation);
  for (const BlockId id : layout.order) finisher.Finish(function.blocks[id]);
  return allocation;
}

Allocation Allocate(Function& function, const Layout& layout, const RegisterFile& registers) {
  const Liveness liveness(function, layout);
  const Draft draft = AssignRegisters(function, layout, liveness, registers);
  return AssignSlots(function, layout, liveness, registers, draft);
}

}  // namespace ingot::codegen::direct
