// What the allocator knows of the code ahead of it: when and where each variable will be wanted.
#pragma once

#include <vector>

#include "codegen/direct/allocate/liveness.h"
#include "codegen/direct/machine.h"

namespace ingot::codegen::direct {

class Outlook {
 public:
  // Of the blocks of a loop that are no rarer than its header.
  struct Loop {
    uint32_t begin = 0, end = 0;  // Positions.
    ByBank pressure = {};
    float calls = 0;  // How often it makes a call that overwrites nearly all registers.
  };

  Outlook(const Function& function, const Layout& layout, const Liveness& liveness,
          const RegisterFile& registers);

  const Loop& loop(uint32_t index) const { return loops_[index]; }
  // The innermost loop whose positions hold the block, or null.
  const Loop* LoopAround(BlockId block) const;
  // Whether most rounds of the loop with this header make such a call.
  bool CallsOften(BlockId header) const;

  // The first position from this one on that uses the variable, or kNone.
  uint32_t NextUse(Var var, uint32_t position) const;
  // The first position from a block's start on with such a call, or kNone.
  uint32_t NextCall(BlockId block) const { return next_call_[block]; }
  // How far off the next use is. One in the loop's next round is nearer than one after the loop.
  uint64_t Distance(Var var, uint32_t position, const Loop* loop) const;
  // About how often the loop uses the variable.
  float UsesIn(Var var, const Loop& loop) const;

  // The register in which a variable would need the fewest moves, or kNoReg.
  Reg WishOf(Var var) const;
  void SetWish(Var var, Reg reg) { wish_[var] = reg; }
  // Lets the parameter that a variable is passed to wish for the same register.
  void PassOnWish(Var var, Reg reg);
  std::vector<Var> TakePartners() && { return std::move(partner_); }

 private:
  void Survey(BlockId id, RegSet allocatable, uint32_t& next_call);
  void FindPartners();
  absl::Span<const Use> UsesFrom(Var var, uint32_t position) const;

  const Function& function_;
  const Layout& layout_;
  const Liveness& liveness_;
  std::vector<Loop> loops_;
  std::vector<uint32_t> next_call_;  // By block.
  std::vector<Reg> wish_;            // By variable.
  std::vector<Var> partner_;
};

}  // namespace ingot::codegen::direct
