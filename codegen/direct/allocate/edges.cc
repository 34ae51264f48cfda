// Chooses the registers that each block starts with, and the moves that bring each edge to them.
#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "absl/container/inlined_vector.h"
#include "codegen/direct/allocate/walker.h"

namespace ingot::codegen::direct {

void Walker::MarkLiveIn(BlockId id) {
  block_ = id;
  for (const Var var : liveness_.live_in[id]) live_in_[var] = id;
}

const Edge& Walker::LikeliestArrival() const {
  const Edge* best = nullptr;
  for (const uint32_t index : layout_.arrivals[block_]) {
    const Edge& edge = function_.edges[index];
    if (IsWalked(edge.from) && (best == nullptr || edge.frequency >= best->frequency)) best = &edge;
  }
  return *best;
}

void Walker::Enter(BlockId id) {
  MarkLiveIn(id);
  frequency_ = function_.blocks[id].frequency;
  loop_ = outlook_.LoopAround(id);
  if (id == 0) return;
  const Edge& edge = LikeliestArrival();
  if (layout_.rank[edge.from] + 1 != layout_.rank[id]) {
    holdings_.Restore(Slice(log_, at_end_[edge.from]));
  }
  absl::InlinedVector<Reg, 16> arg_regs;
  for (const Operand& arg : Slice(function_.operands, edge.args)) {
    arg_regs.push_back(arg.is_var() ? holdings_.RegOf(arg.id) : kNoReg);
  }
  ForEachReg(holdings_.used(), [&](Reg reg) {
    if (!IsLiveIn(holdings_.VarIn(reg))) holdings_.Free(reg);
  });
  const bool is_join = layout_.arrivals[id].size() > 1;
  if (is_join && function_.IsHeader(id)) {
    StartLoop(arg_regs);
  } else {
    if (is_join) Merge();
    PlaceParams(edge, arg_regs);
  }
  for (const Operand& param : Slice(function_.operands, function_.blocks[id].params)) {
    if (param.is_last) continue;
    Spilling& spilling = draft_.spilling[param.id];
    spilling.has_slot |= param.reg == kNoReg;
    if (param.reg == kNoReg) continue;
    spilling.defined += frequency_;
    outlook_.SetWish(param.id, param.reg);
  }
  at_start_[id] = holdings_.Save(log_);
  WishAsSuccessors();
}

// Gives up the variables that many arrivals would have to load, unless they are needed before the
// next call anyway.
void Walker::Merge() {
  constexpr float kMostLoading = 0.25F;
  std::array<float, kRegisters> present = {};
  float total = 0;
  for (const uint32_t index : layout_.arrivals[block_]) {
    const Edge& edge = function_.edges[index];
    if (!IsWalked(edge.from)) continue;
    total += edge.frequency;
    for (const Holdings::Entry& entry : Slice(log_, at_end_[edge.from])) {
      const Reg reg = holdings_.RegOf(entry.var);
      if (reg == kNoReg) continue;
      present[reg] += edge.frequency;
      if (entry.is_dirty) holdings_.MarkDirty(reg);
    }
  }
  ForEachReg(holdings_.used(), [&](Reg reg) {
    if (total - present[reg] <= kMostLoading * total) return;
    const uint32_t next = outlook_.NextUse(holdings_.VarIn(reg), position_);
    const uint32_t end = position_ + function_.blocks[block_].instructions.size();
    if (next > std::min(end, outlook_.NextCall(block_))) holdings_.Free(reg);
  });
}

void Walker::PlaceParams(const Edge& edge, absl::Span<const Reg> arg_regs) {
  const absl::Span<Operand> params = Slice(function_.operands, function_.blocks[block_].params);
  const auto bind = [&](Operand& param, Reg reg) {
    param.reg = reg;
    holdings_.Bind(param.id, reg, true);
  };
  for (size_t index = 0; index < params.size(); ++index) {
    if (!params[index].is_last && Has(~holdings_.used(), arg_regs[index])) {
      bind(params[index], arg_regs[index]);
    }
  }
  const uint32_t end = position_ + function_.blocks[block_].instructions.size();
  for (size_t index = 0; index < params.size(); ++index) {
    Operand& param = params[index];
    if (param.is_last || param.reg != kNoReg) continue;
    const bool is_stored =
        arg_regs[index] == kNoReg && function_.operands[edge.args.begin + index].is_var();
    if (is_stored && outlook_.NextUse(param.id, position_) + 1 >= end) continue;
    if (const RegSet free = FreeFor(param.id, 0); free != 0) bind(param, Pick(param.id, free));
  }
}

// The candidates are in falling order of their uses. Those that the loop does not use keep their
// registers only if nothing in the loop will want them.
void Walker::KeepWhatFits(std::vector<Candidate>& candidates, Kind bank) const {
  constexpr int kForTemporaries = 2;
  const auto is_of_bank = [&](const Candidate& each) {
    return BankOf(KindOf(each.var)) == BankOf(bank);
  };
  const int idle = std::ranges::count_if(
      candidates, [&](const Candidate& each) { return is_of_bank(each) && each.uses == 0; });
  const int registers = std::popcount(allocatable_ & BankOf(bank));
  const int needed = outlook_.loop(function_.blocks[block_].loop).pressure[BankIndex(bank)] - idle;
  int for_used = needed <= registers ? registers : registers - kForTemporaries;
  int for_idle = registers - needed - 1;
  const bool calls = outlook_.CallsOften(block_);
  std::erase_if(candidates, [&](const Candidate& each) {
    if (!is_of_bank(each)) return false;
    if (calls && outlook_.NextUse(each.var, position_) > outlook_.NextCall(block_)) {
      if (each.param == nullptr) return true;
    }
    if (each.uses > 0) return for_used-- <= 0;
    return (each.reg == kNoReg && each.param == nullptr) || for_idle-- <= 0;
  });
}

void Walker::StartLoop(absl::Span<const Reg> arg_regs) {
  const Block& block = function_.blocks[block_];
  const Outlook::Loop& loop = outlook_.loop(block.loop);
  std::vector<Candidate> candidates;
  for (const Var var : liveness_.live_in[block_]) {
    const Reg reg = holdings_.RegOf(var);
    const bool is_dirty = function_.variables[var].is_mutable || holdings_.IsDirty(reg);
    candidates.push_back({var, outlook_.UsesIn(var, loop), reg, is_dirty, nullptr});
  }
  const absl::Span<Operand> params = Slice(function_.operands, block.params);
  for (size_t index = 0; index < params.size(); ++index) {
    Operand& param = params[index];
    if (param.is_last) continue;
    // In a slot it would cost a store in each round too.
    candidates.push_back(
        {param.id, 2 * outlook_.UsesIn(param.id, loop), arg_regs[index], true, &param});
  }
  std::ranges::sort(candidates, {},
                    [](const Candidate& each) { return std::tuple(-each.uses, each.var); });
  KeepWhatFits(candidates, Kind::kInteger);
  KeepWhatFits(candidates, Kind::kFloat);

  holdings_.FreeAll();
  const auto bind = [&](const Candidate& each, Reg reg) {
    holdings_.Bind(each.var, reg, each.is_dirty);
    if (each.param != nullptr) each.param->reg = reg;
    outlook_.SetWish(each.var, reg);
  };
  for (const Candidate& each : candidates) {
    if (Has(~holdings_.used(), each.reg)) bind(each, each.reg);
  }
  for (const Candidate& each : candidates) {
    const RegSet free = FreeFor(each.var, 0);
    if (holdings_.RegOf(each.var) == kNoReg && free != 0) bind(each, Pick(each.var, free));
  }
  loop_registers_[block.loop] = holdings_.used();
}

// A block that returns to one with its registers chosen should leave its variables in those.
void Walker::WishAsSuccessors() {
  const Range edges = function_.blocks[block_].edges;
  if (edges.size() > 2) return;
  for (const Edge& edge : Slice(function_.edges, edges)) {
    if (!IsWalked(edge.to)) continue;
    for (const Holdings::Entry& entry : Slice(log_, at_start_[edge.to])) {
      outlook_.SetWish(entry.var, entry.reg);
    }
  }
}

void Walker::Connect(uint32_t edge_index) {
  const Edge& edge = function_.edges[edge_index];
  holdings_.Restore(Slice(log_, at_end_[edge.from]));
  draft_.along[edge_index].begin = draft_.moves.size();
  RegSet stays_dirty = 0;
  for (const Holdings::Entry& wanted : Slice(log_, at_start_[edge.to])) {
    if (!IsLiveIn(wanted.var)) continue;
    const Reg reg = holdings_.RegOf(wanted.var);
    if (reg != kNoReg && wanted.is_dirty) stays_dirty |= Only(reg);
    if (reg == wanted.reg) continue;
    const Place from =
        reg == kNoReg ? Place{Place::kSlot, wanted.var} : Place{Place::kRegister, reg};
    draft_.moves.push_back({{{Place::kRegister, wanted.reg}, from, KindOf(wanted.var)}});
  }
  const Operands params = Slice(function_.operands, function_.blocks[edge.to].params);
  for (uint32_t index = 0; index < params.size(); ++index) {
    const Operand& param = params[index];
    if (param.is_last) continue;
    const Place to =
        param.reg == kNoReg ? Place{Place::kSlot, param.id} : Place{Place::kRegister, param.reg};
    DraftMove drafted = {{to, PlaceOf(edge.args.begin + index), KindOf(param.id)}};
    if (drafted.move.from.form == Place::kRegister) {
      drafted.source = holdings_.VarIn(drafted.move.from.index);
      drafted.is_source_stored = !holdings_.IsDirty(drafted.move.from.index);
    }
    if (drafted.move.from != to) draft_.moves.push_back(drafted);
  }
  ForEachReg(holdings_.used() & ~stays_dirty, [&](Reg reg) {
    if (IsLiveIn(holdings_.VarIn(reg))) Spill(reg, edge.frequency);
  });
  draft_.along[edge_index].end = draft_.moves.size();
}

}  // namespace ingot::codegen::direct
