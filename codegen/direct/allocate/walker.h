// The walk that gives variables their registers. instructions.cc has its steps inside a block, and
// edges.cc those between blocks.
#pragma once

#include <vector>

#include "codegen/direct/allocate/draft.h"
#include "codegen/direct/allocate/holdings.h"
#include "codegen/direct/allocate/outlook.h"

namespace ingot::codegen::direct {

class Walker {
 public:
  Walker(Function& function, const Layout& layout, const Liveness& liveness,
         const RegisterFile& registers);

  Draft Run() &&;

 private:
  // A variable that a loop may start with in a register.
  struct Candidate {
    Var var;
    float uses;
    Reg reg;
    bool is_dirty;
    Operand* param;
  };

  Kind KindOf(Var var) const { return function_.variables[var].kind; }
  Place PlaceOf(uint32_t operand);

  // Choosing registers.
  RegSet FreeFor(Var var, RegSet blocked) const;
  Reg Pick(Var var, RegSet free);
  Reg Take(Var var, RegSet blocked);
  void Spill(Reg reg, float frequency);

  // Instructions.
  void Assign(Instruction& instruction);
  void Evacuate(const Instruction& instruction, RegSet& sources);
  void LoadSources(const Instruction& instruction, RegSet& sources);
  void PlaceFixedSources(const Instruction& instruction);
  void PlaceResults(const Instruction& instruction);

  // Edges.
  void MarkLiveIn(BlockId id);
  bool IsLiveIn(Var var) const { return live_in_[var] == block_; }
  bool IsWalked(BlockId id) const { return layout_.rank[id] < layout_.rank[block_]; }
  void Enter(BlockId id);
  const Edge& LikeliestArrival() const;
  void Merge();
  void PlaceParams(const Edge& edge, absl::Span<const Reg> arg_regs);
  void StartLoop(absl::Span<const Reg> arg_regs);
  void KeepWhatFits(std::vector<Candidate>& candidates, Kind bank) const;
  void WishAsSuccessors();
  void Connect(uint32_t edge_index);

  Function& function_;
  const Layout& layout_;
  const Liveness& liveness_;
  const RegisterFile& registers_;
  const RegSet allocatable_;
  Outlook outlook_;
  Draft draft_;
  Holdings holdings_;
  MoveSequencer sequencer_;
  std::vector<Move> parallel_, sequence_;
  std::vector<Holdings::Entry> log_;
  std::vector<Range> at_start_, at_end_;  // By block, in `log_`.
  std::vector<BlockId> live_in_;          // By variable: the last block that it was live into.
  std::vector<RegSet> loop_registers_;    // By loop: those that its header starts with.

  BlockId block_ = 0;
  float frequency_ = 1;
  uint32_t position_ = 0;
  const Outlook::Loop* loop_ = nullptr;
};

}  // namespace ingot::codegen::direct
