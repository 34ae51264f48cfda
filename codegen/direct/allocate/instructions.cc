// Gives registers to the operands of one instruction after another.
#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/direct/allocate/walker.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct {
namespace {

Place InRegister(Reg reg) { return {Place::kRegister, reg}; }

}  // namespace

Walker::Walker(Function& function, const Layout& layout, const Liveness& liveness,
               const RegisterFile& registers)
    : function_(function),
      layout_(layout),
      liveness_(liveness),
      registers_(registers),
      allocatable_(SetOf(registers.allocatable)),
      outlook_(function, layout, liveness, registers),
      draft_{.before = std::vector<Range>(function.instructions.size()),
             .along = std::vector<Range>(function.edges.size()),
             .spilling = std::vector<Spilling>(function.variables.size())},
      holdings_(function.variables.size()),
      sequencer_(registers, 0),
      at_start_(function.blocks.size()),
      at_end_(function.blocks.size()),
      live_in_(function.variables.size(), kNone),
      loop_registers_(function.loops.size(), 0) {
  log_.reserve(8 * layout.order.size());
  for (Var var = 0; var < function.variables.size(); ++var) {
    if (function.variables[var].is_homed)
      draft_.spilling[var] = {.has_slot = true, .stored = INFINITY};
  }
}

Draft Walker::Run() && {
  for (const BlockId id : layout_.order) {
    Enter(id);
    const Range instructions = function_.blocks[id].instructions;
    for (uint32_t index = instructions.begin; index < instructions.end; ++index, ++position_) {
      draft_.before[index].begin = draft_.moves.size();
      Assign(function_.instructions[index]);
      draft_.before[index].end = draft_.moves.size();
    }
    at_end_[id] = holdings_.Save(log_);
  }
  for (const BlockId id : layout_.order) {
    const absl::Span<const uint32_t> arrivals = layout_.arrivals[id];
    if (arrivals.size() < 2 && function_.blocks[id].params.empty()) continue;
    MarkLiveIn(id);
    for (const uint32_t edge : arrivals) Connect(edge);
  }
  draft_.partner = std::move(outlook_).TakePartners();
  return std::move(draft_);
}

Place Walker::PlaceOf(uint32_t operand) {
  const Operand& value = function_.operands[operand];
  if (!value.is_var()) return {Place::kConstant, operand};
  const Reg reg = holdings_.RegOf(value.id);
  return reg != kNoReg ? InRegister(reg) : Place{Place::kSlot, value.id};
}

// A register that the function must preserve costs a store and a load in every run. So only code
// that runs more often than that may be the first to use it.
RegSet Walker::FreeFor(Var var, RegSet blocked) const {
  constexpr float kWorthSaving = 2;
  if (frequency_ < kWorthSaving) blocked |= function_.preserves & ~draft_.written;
  return allocatable_ & BankOf(KindOf(var)) & ~holdings_.used() & ~blocked;
}

// Leaves the registers that the loop starts with to the variables that will go round it.
Reg Walker::Pick(Var var, RegSet free) {
  Reg reg = outlook_.WishOf(var);
  if (!Has(free, reg)) {
    const RegSet unsaved = function_.preserves & ~draft_.written;
    if ((free & ~unsaved) != 0) free &= ~unsaved;
    const RegSet reserved = loop_ != nullptr ? loop_registers_[function_.blocks[block_].loop] : 0;
    if ((free & ~reserved) != 0) free &= ~reserved;
    reg = *std::ranges::find_if(registers_.allocatable, [&](Reg each) { return Has(free, each); });
  }
  draft_.written |= Only(reg);
  return reg;
}

Reg Walker::Take(Var var, RegSet blocked) {
  if (const RegSet free = FreeFor(var, blocked); free != 0) return Pick(var, free);
  Reg victim = kNoReg;
  uint64_t farthest = 0;
  ForEachReg(holdings_.used() & BankOf(KindOf(var)) & ~blocked, [&](Reg reg) {
    const uint64_t distance = outlook_.Distance(holdings_.VarIn(reg), position_, loop_);
    if (distance < farthest) return;
    farthest = distance;
    victim = reg;
  });
  INGOT_CHECK(victim != kNoReg, "an instruction leaves a register for each of its operands");
  Spill(victim, frequency_);
  holdings_.Free(victim);
  return victim;
}

void Walker::Spill(Reg reg, float frequency) {
  if (!holdings_.IsDirty(reg)) return;
  const Var var = holdings_.VarIn(reg);
  draft_.spilling[var].has_slot = true;
  draft_.spilling[var].stored += frequency;
  draft_.moves.push_back({{{Place::kSlot, var}, InRegister(reg), KindOf(var)}, var});
  holdings_.MarkStored(reg);
}

void Walker::Assign(Instruction& instruction) {
  RegSet sources = 0;  // Of those that are not fixed.
  for (const Operand& use : function_.UsesOf(instruction)) {
    if (!use.is_var() || use.is_fixed) continue;
    if (const Reg reg = holdings_.RegOf(use.id); reg != kNoReg) sources |= Only(reg);
  }
  if (instruction.clobbers != 0) Evacuate(instruction, sources);
  LoadSources(instruction, sources);
  if (instruction.clobbers != 0) {
    PlaceFixedSources(instruction);
    holdings_.FreeAll(instruction.clobbers);
    draft_.written |= instruction.clobbers;
  }
  for (const Operand& use : function_.UsesOf(instruction)) {
    if (use.is_last && holdings_.RegOf(use.id) != kNoReg) holdings_.Free(holdings_.RegOf(use.id));
  }
  PlaceResults(instruction);
}

// Saves what is needed of the registers that the instruction overwrites: in other registers while
// there are any, and else in slots.
void Walker::Evacuate(const Instruction& instruction, RegSet& sources) {
  const auto move_away = [&](Reg from, Reg to) {
    const Var var = holdings_.VarIn(from);
    const bool is_dirty = holdings_.IsDirty(from);
    draft_.moves.push_back({{InRegister(to), InRegister(from), KindOf(var)}});
    holdings_.Free(from);
    holdings_.Bind(var, to, is_dirty);
  };
  ForEachReg(sources & instruction.clobbers, [&](Reg reg) {
    const Reg other = Take(holdings_.VarIn(reg), instruction.clobbers | sources);
    move_away(reg, other);
    sources |= Only(other);
  });
  RegSet needed = holdings_.used() & instruction.clobbers;
  for (const Operand& use : function_.UsesOf(instruction)) {
    if (use.is_last && Has(needed, holdings_.RegOf(use.id))) {
      needed &= ~Only(holdings_.RegOf(use.id));
    }
  }
  ForEachReg(needed, [&](Reg reg) {
    const Var var = holdings_.VarIn(reg);
    const RegSet free = FreeFor(var, instruction.clobbers);
    if (free == 0) return Spill(reg, frequency_);
    move_away(reg, Pick(var, free));
  });
}

void Walker::LoadSources(const Instruction& instruction, RegSet& sources) {
  for (Operand& use : function_.UsesOf(instruction)) {
    if (!use.is_var() || use.is_fixed) continue;
    use.reg = holdings_.RegOf(use.id);
    if (use.reg != kNoReg) continue;
    use.reg = Take(use.id, sources | instruction.clobbers);
    sources |= Only(use.reg);
    draft_.moves.push_back({{InRegister(use.reg), {Place::kSlot, use.id}, KindOf(use.id)}});
    holdings_.Bind(use.id, use.reg, false);
  }
}

void Walker::PlaceFixedSources(const Instruction& instruction) {
  parallel_.clear();
  sequence_.clear();
  const uint32_t first = instruction.first + instruction.results;
  for (uint32_t index = first; index < first + instruction.sources; ++index) {
    const Operand& source = function_.operands[index];
    if (!source.is_fixed) continue;
    const Kind kind = IsFloatReg(source.reg) ? Kind::kFloat : Kind::kInteger;
    parallel_.push_back({InRegister(source.reg), PlaceOf(index), kind});
  }
  sequencer_.Sequence(parallel_, sequence_);
  for (const Move& move : sequence_) draft_.moves.push_back({move});
}

void Walker::PlaceResults(const Instruction& instruction) {
  const absl::Span<const Operand> sources = function_.UsesOf(instruction);
  for (Operand& result : function_.ResultsOf(instruction)) {
    // The old value of a homed variable may still be about.
    if (const Reg old = holdings_.RegOf(result.id); old != kNoReg) holdings_.Free(old);
    if (!result.is_fixed) {
      const RegSet free = FreeFor(result.id, instruction.clobbers);
      result.reg = outlook_.WishOf(result.id);
      if (!Has(free, result.reg) && instruction.is_tied) {
        const bool takes_second = instruction.commutes && !Has(free, sources[0].reg);
        result.reg = sources[takes_second ? 1 : 0].reg;
      }
      if (!Has(free, result.reg)) result.reg = Take(result.id, instruction.clobbers);
    }
    if (instruction.op != Op::kEntry) draft_.written |= Only(result.reg);
    if (result.is_last) continue;
    holdings_.Bind(result.id, result.reg, true);
    draft_.spilling[result.id].defined += frequency_;
    outlook_.PassOnWish(result.id, result.reg);
  }
}

Draft AssignRegisters(Function& function, const Layout& layout, const Liveness& liveness,
                      const RegisterFile& registers) {
  return Walker(function, layout, liveness, registers).Run();
}

}  // namespace ingot::codegen::direct
