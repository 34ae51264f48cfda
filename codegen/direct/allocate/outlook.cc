#include "codegen/direct/allocate/outlook.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace ingot::codegen::direct {
namespace {

using analysis::kNoLoop;

// Bounds on the work for one question, which keep allocation linear.
constexpr size_t kMostUsesWeighed = 32;
constexpr int kFarthestPartner = 4;

void Include(Outlook::Loop& loop, const Outlook::Loop& part) {
  loop.end = std::max(loop.end, part.end);
  loop.calls += part.calls;
  for (size_t bank = 0; bank < loop.pressure.size(); ++bank) {
    loop.pressure[bank] = std::max(loop.pressure[bank], part.pressure[bank]);
  }
}

}  // namespace

Outlook::Outlook(const Function& function, const Layout& layout, const Liveness& liveness,
                 const RegisterFile& registers)
    : function_(function),
      layout_(layout),
      liveness_(liveness),
      loops_(function.loops.size()),
      next_call_(function.blocks.size(), kNone),
      wish_(function.variables.size(), kNoReg),
      partner_(function.variables.size(), kNone) {
  const RegSet allocatable = SetOf(registers.allocatable);
  uint32_t next_call = kNone;
  for (const BlockId id : std::views::reverse(layout.order)) Survey(id, allocatable, next_call);
  for (size_t index = loops_.size(); index-- > 0;) {
    const auto& loop = function.loops[index];
    loops_[index].begin = liveness.start[loop.header];
    if (loop.parent == kNoLoop) continue;
    const BlockId outer = function.loops[loop.parent].header;
    if (layout.rarity[loop.header] == layout.rarity[outer]) {
      Include(loops_[loop.parent], loops_[index]);
    }
  }
  FindPartners();
}

// Goes backward, so that a variable is left with the wish of its first use.
void Outlook::Survey(BlockId id, RegSet allocatable, uint32_t& next_call) {
  const Block& block = function_.blocks[id];
  const uint32_t start = liveness_.start[id];
  Loop own = {.end = start + block.instructions.size(), .pressure = liveness_.pressure[id]};
  for (uint32_t offset = block.instructions.size(); offset-- > 0;) {
    const Instruction& instruction = function_.instructions[block.instructions.begin + offset];
    if (instruction.clobbers == 0) continue;
    for (const Operand& use : function_.OperandsOf(instruction).subspan(instruction.results)) {
      if (use.is_fixed && use.is_var()) wish_[use.id] = use.reg;
    }
    const int spared = std::popcount(allocatable & kIntegerBank & ~instruction.clobbers);
    if (instruction.op != Op::kCall || spared > 1) continue;
    next_call = start + offset;
    own.calls = block.frequency;
  }
  next_call_[id] = next_call;
  if (block.loop == kNoLoop) return;
  if (layout_.rarity[id] == layout_.rarity[function_.loops[block.loop].header]) {
    Include(loops_[block.loop], own);
  }
}

void Outlook::FindPartners() {
  std::vector<float> weight(partner_.size(), -1);
  for (const Edge& edge : function_.edges) {
    const auto params = Slice(function_.operands, function_.blocks[edge.to].params);
    for (uint32_t index = 0; index < edge.args.size(); ++index) {
      const Operand& arg = function_.operands[edge.args.begin + index];
      if (!arg.is_var() || arg.id == params[index].id || edge.frequency <= weight[arg.id]) continue;
      weight[arg.id] = edge.frequency;
      partner_[arg.id] = params[index].id;
    }
  }
}

const Outlook::Loop* Outlook::LoopAround(BlockId block) const {
  const uint32_t index = function_.blocks[block].loop;
  if (index == kNoLoop) return nullptr;
  const uint32_t position = liveness_.start[block];
  const Loop& loop = loops_[index];
  return loop.begin <= position && position < loop.end ? &loop : nullptr;
}

bool Outlook::CallsOften(BlockId header) const {
  const Block& block = function_.blocks[header];
  return 2 * loops_[block.loop].calls >= block.frequency;
}

absl::Span<const Use> Outlook::UsesFrom(Var var, uint32_t position) const {
  const absl::Span<const Use> uses = liveness_.uses[var];
  return uses.subspan(std::ranges::lower_bound(uses, position, {}, &Use::position) - uses.begin());
}

uint32_t Outlook::NextUse(Var var, uint32_t position) const {
  const absl::Span<const Use> uses = UsesFrom(var, position);
  return uses.empty() ? kNone : uses.front().position;
}

uint64_t Outlook::Distance(Var var, uint32_t position, const Loop* loop) const {
  const uint32_t next = NextUse(var, position);
  if (loop == nullptr || next < loop->end) return next - position;
  const uint32_t first = NextUse(var, loop->begin);
  if (first < position) return (loop->end - position) + (first - loop->begin);
  return uint64_t{kNone} + next;
}

float Outlook::UsesIn(Var var, const Loop& loop) const {
  float sum = 0;
  for (const Use& use : UsesFrom(var, loop.begin).subspan(0, kMostUsesWeighed)) {
    if (use.position >= loop.end) break;
    sum += function_.blocks[use.block].frequency;
  }
  return sum;
}

Reg Outlook::WishOf(Var var) const {
  for (int step = 0; step < kFarthestPartner && var != kNone; ++step, var = partner_[var]) {
    if (wish_[var] != kNoReg) return wish_[var];
  }
  return kNoReg;
}

void Outlook::PassOnWish(Var var, Reg reg) {
  const Var partner = partner_[var];
  if (partner != kNone && wish_[partner] == kNoReg) wish_[partner] = reg;
}

}  // namespace ingot::codegen::direct
