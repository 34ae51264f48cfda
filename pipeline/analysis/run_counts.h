// How often the blocks of a function ran, by the edge profile that its weights hold.
#pragma once

#include <cstdint>

#include "pipeline/ir/module.h"

namespace ingot::analysis {

// The weight of an edge that was taken this often, and the reverse.
uint32_t WeightOfCount(uint64_t count);
inline uint64_t CountOfWeight(uint32_t weight) { return weight == 0 ? 0 : weight - 1; }

// Estimates, since passes copy and merge branches. Immutable, and keeps no reference to the
// function.
class RunCounts {
 public:
  explicit RunCounts(const ir::Function& function);

  // Whether the function has a profile. Without one, and for blocks added since, counts are 0.
  bool is_known() const { return !counts_.empty(); }
  uint64_t Of(ir::BlockId block) const { return counts_.contains(block) ? counts_[block] : 0; }
  uint64_t Along(ir::BlockId from, const ir::Terminator& terminator, size_t edge) const;
  // The instructions that ran in all.
  double work() const { return work_; }

 private:
  ir::IdVector<ir::BlockId, uint64_t> counts_;
  double work_ = 0;
};

// A block is hot if it ran at least this often. The hot blocks did nearly all of the module's work.
// With no profile nothing is hot.
uint64_t LeastHotCount(const ir::Module& module);

}  // namespace ingot::analysis
