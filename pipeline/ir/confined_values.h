// The values that are good only in one frame, or only until the collector next runs. They exist
// from `layout` on, and every pass that moves or cuts code asks for them here.
//
// A confined value is one of the addresses below, or is derived from one: by an operation without
// effects, unless it gives a bool, by checked arithmetic, or as a block's parameter.
//
// An address in the frame may cross a safepoint and be lent in a call. It may not be returned,
// raised or passed in a tail call.
//
// An address in an object may cross no safepoint, and may not be raised. It may go to another
// function only where it can be followed, and is confined there too: in a direct call within the
// module, or as the result of a function that only such calls reach.
//
// Either may be given to C, or stored. What becomes of it then is not followed.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "absl/types/span.h"
#include "pipeline/ir/graph.h"
#include "pipeline/ir/module.h"
#include "pipeline/support/executor.h"

namespace ingot::ir {

enum class Confinement : uint8_t {
  kFrame,   // The address of a struct that a `ccall` returns by value.
  kObject,  // The result of `obj.address`, unless the object is static, and what is lent.
  kEither,
};

// Where addresses in objects pass from one function to another.
struct Loans {
  using Indexes = std::set<uint32_t>;

  Loans(const Module& module, Executor& executor);

  IdVector<FunctionId, Indexes> params, results;
};

// Takes linear time and space, and ignores unreachable code. The function must be well typed and in
// SSA form. No reference to it is kept.
class ConfinedValues {
 public:
  // With `loans`, also what other functions lend to this one, which is or replaces the function
  // `id`.
  ConfinedValues(const Module& module, const Function& function, Confinement confinement,
                 const Loans* loans = nullptr, FunctionId id = {});

  bool empty() const { return ranks_.empty(); }
  bool Has(ValueId value) const { return ranks_.contains(value) && ranks_[value] != kFree; }
  // The first of these values that is confined, or the invalid id.
  ValueId FirstOf(absl::Span<const ValueId> values) const;

  // Whether a copy may exist that is not followed: one is stored, or an address in the frame is
  // given to a callee. It may then be in use at any later point of the function.
  bool escapes() const { return escapes_; }

  // A confined value that is still needed, or the invalid id: before each of the block's
  // instructions, then before its terminator, and last on its edges. Where there is none, code can
  // be cut, and the collector can run. The block and its targets must be as they were.
  std::vector<ValueId> NeededIn(const Block& block) const;

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  void Rank(const Function& function, absl::Span<const uint32_t> blocks,
            const DepthFirstWalk& derived);
  void FindLiveIn(const Function& function, const Graph& graph, const DepthFirstWalk& walk);
  ValueId Older(ValueId left, ValueId right) const;

  // Rises along every path. Of the values that are live at one point, the one of least rank was
  // live for longest, so it can stand for all.
  IdVector<ValueId, uint32_t> ranks_;
  IdVector<BlockId, ValueId> oldest_live_in_;
  bool escapes_ = false;
};

}  // namespace ingot::ir
