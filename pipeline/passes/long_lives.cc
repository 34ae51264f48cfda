#include "pipeline/passes/long_lives.h"

#include <algorithm>
#include <utility>

#include "pipeline/ir/graph.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

// Measures lives one at a time, so that no live set is ever built.
class Lives {
 public:
  Lives(const Module& module, const Function& function, const IdVector<ValueId, bool>& candidates,
        Crossing crossing)
      : graph_(ir::ControlFlowGraph(function)),
        lives_(function),
        lengths_(function),
        last_walk_(function) {
    std::vector<ir::Graph::Arc> far_uses;
    for (const BlockId id : function.blocks.ids()) {
      const Block& block = function.blocks[id];
      uint32_t& place = lengths_[id];
      const auto define = [&](ValueId value) { lives_[value] = {id, place, place}; };
      const auto use = [&](ValueId value) {
        if (!candidates[value]) return;
        if (lives_[value].home == id) {
          lives_[value].last_use = place;
        } else {
          far_uses.emplace_back(value.index, id.index);
        }
      };
      std::ranges::for_each(block.params, define);
      ir::ForEachInstruction(block, [&](const Instruction& instruction) {
        std::ranges::for_each(instruction.args, use);
        place +=
            crossing == Crossing::kInstructions || ir::IsSafepoint(module, function, instruction);
        if (instruction.result.valid()) define(instruction.result);
      });
      for (const Edge& edge : block.terminator.edges) std::ranges::for_each(edge.args, use);
    }
    far_users_ = ir::Graph(std::max(function.values.size(), function.blocks.size()), far_uses);
  }

  // It stops counting soon after it has passed `limit`.
  uint64_t Length(ValueId value, uint64_t limit) {
    const Life& life = lives_[value];
    const absl::Span<const uint32_t> users = far_users_.Successors(value.index);
    if (users.empty()) return life.last_use - life.definition;
    uint64_t length = lengths_[life.home] - life.definition;
    last_walk_[life.home] = ++walk_;
    pending_.assign(users.begin(), users.end());
    while (!pending_.empty()) {
      const BlockId block(pending_.back());
      pending_.pop_back();
      if (std::exchange(last_walk_[block], walk_) == walk_) continue;
      const absl::Span<const uint32_t> before = graph_.Predecessors(block.index);
      length += lengths_[block] + before.size();
      if (length > limit) break;
      pending_.insert(pending_.end(), before.begin(), before.end());
    }
    return length;
  }

 private:
  // The places count what a life can cross, from the start of its home.
  struct Life {
    BlockId home;
    uint32_t definition = 0, last_use = 0;
  };

  const ir::Graph graph_;
  ir::Graph far_users_;  // From a value to the other blocks that use it.
  ValueTable<Life> lives_;
  BlockTable<uint32_t> lengths_, last_walk_;
  uint32_t walk_ = 0;
  std::vector<uint32_t> pending_;
};

// Were a field to have this class too, some loads would only be repeated.
constexpr ir::ObjAccess kElement{.alias_class = 0x6B657074, .element_bytes = ir::kWordBytes};

class Keeper {
 public:
  Keeper(Function& function, const std::vector<ValueId>& variables) : function_(function) {
    for (const ValueId variable : variables) {
      Sequence& sequence = function.TypeOf(variable) == ir::kRef ? references_ : scalars_;
      if (sequence.length == 0) sequence.value = function.NewVariable(ir::kRef);
      kept_[variable].sequence = sequence.value;
      kept_[variable].index = function.Constant(ir::kI64, sequence.length);
      sequence.length += function.TypeOf(variable) == ir::kV128 ? 2 : 1;
    }
  }

  void Run() {
    const ir::Graph graph = ir::ControlFlowGraph(function_);
    const ir::Components components(graph);
    // From the last block up, so that the first use to be met has no other use after it.
    for (const absl::Span<const uint32_t> members : MembersOf(components)) {
      const bool is_loop =
          members.size() > 1 || std::ranges::count(graph.Successors(members[0]), members[0]) > 0;
      for (const uint32_t node : members) Rewrite(BlockId(node), is_loop);
    }
  }

 private:
  struct Sequence {
    ValueId value;
    uint64_t length = 0;
  };
  struct Kept {
    ValueId sequence, index;
    bool is_used_later = false;
  };

  // The code is built last to first.
  void Rewrite(BlockId id, bool is_loop) {
    Block& block = function_.blocks[id];
    const auto load = [&](ValueId& use) { Load(use, /*may_clear=*/!is_loop); };
    position_ = block.terminator.position;
    ir::ForEachTerminatorUse(block.terminator, load);
    for (Instruction& instruction : std::views::reverse(block.instructions)) {
      position_ = instruction.position;
      if (instruction.result.valid()) Store(instruction.result, instruction.result);
      const size_t place = code_.size();
      code_.emplace_back();
      std::ranges::for_each(instruction.args, load);
      code_[place] = std::move(instruction);
    }
    for (const ValueId param : block.params) Store(param, param);
    if (id == ir::kEntryBlock) {
      Allocate(scalars_, /*refs=*/0);
      Allocate(references_, /*refs=*/1);
    }
    std::ranges::reverse(code_);
    block.instructions = std::exchange(code_, {});
  }

  void Allocate(const Sequence& sequence, uint32_t refs) {
    if (sequence.length == 0) return;
    const ValueId length = function_.Constant(ir::kI64, sequence.length);
    const ir::ObjSequence shape{.element_bytes = ir::kWordBytes, .element_refs = refs};
    code_.push_back({Op::kObjNewSequence, sequence.value, {length}, shape, position_});
  }

  void Store(ValueId variable, ValueId value) {
    const Kept& kept = kept_[variable];
    if (!kept.sequence.valid()) return;
    code_.push_back(
        {Op::kObjStoreElement, {}, {kept.sequence, kept.index, value}, kElement, position_});
  }

  void Load(ValueId& use, bool may_clear) {
    Kept& kept = kept_[use];
    if (!kept.sequence.valid()) return;
    const TypeId type = function_.TypeOf(use);
    const bool is_last = !std::exchange(kept.is_used_later, true);
    if (is_last && may_clear && type == ir::kRef) Store(use, function_.Constant(ir::kRef, 0));
    use = function_.NewVariable(type);
    code_.push_back({Op::kObjLoadElement, use, {kept.sequence, kept.index}, kElement, position_});
  }

  Function& function_;
  ValueTable<Kept> kept_{function_};
  Sequence references_, scalars_;
  std::vector<Instruction> code_;
  ir::Position position_;
};

}  // namespace

std::vector<ValueId> FindLongLives(const Module& module, const Function& function,
                                   const IdVector<ValueId, bool>& candidates, Crossing crossing,
                                   uint64_t max_live) {
  std::vector<ValueId> values;
  for (const ValueId value : candidates.ids()) {
    if (candidates[value]) values.push_back(value);
  }
  if (values.size() <= max_live) return {};
  Lives lives(module, function, candidates, crossing);
  const uint64_t budget = max_live * WeightOf(function);
  uint64_t total = 0;
  for (size_t next = 0; next < values.size() && total <= budget; ++next) {
    total += lives.Length(values[next], budget);
  }
  if (total <= budget) return {};
  std::erase_if(values, [&](ValueId value) { return lives.Length(value, max_live) <= max_live; });
  return values;
}

void KeepInHeap(Function& function, const std::vector<ValueId>& variables) {
  Keeper(function, variables).Run();
}

}  // namespace ingot::passes
