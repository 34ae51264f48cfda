// Follows confined addresses through a function, and from one function to another.
#include "pipeline/ir/confined_values.h"

#include <algorithm>
#include <atomic>
#include <tuple>

#include "pipeline/ir/c_struct.h"

namespace ingot::ir {
namespace {

bool IsInFrame(const Module& module, const Instruction& instruction) {
  return instruction.op == Op::kForeignCall &&
         ReturnsStruct(module.foreigns[instruction.foreign()]);
}

bool IsInObject(const Function& function, const Instruction& instruction) {
  return instruction.op == Op::kObjAddress && function.values[instruction.args[0]].is_variable();
}

std::vector<ValueId> Origins(const Module& module, const Function& function,
                             Confinement confinement, const Loans* loans, FunctionId id) {
  std::vector<ValueId> origins;
  if (module.stage < Stage::kLaidOut) return origins;
  const bool wants_frame = confinement != Confinement::kObject;
  const bool wants_object = confinement != Confinement::kFrame;
  const auto borrow = [&](BlockId block, const Loans::Indexes& indexes) {
    for (const uint32_t index : indexes) origins.push_back(function.blocks[block].params[index]);
  };
  if (wants_object && loans != nullptr) {
    borrow(kEntryBlock, loans->params[id]);
    for (const Block& block : function.blocks) {
      const Terminator& call = block.terminator;
      if (call.op == Op::kCall) borrow(call.edges[0].target, loans->results[call.function()]);
    }
  }
  for (const Block& block : function.blocks) {
    for (const Instruction& instruction : block.instructions) {
      if ((wants_frame && IsInFrame(module, instruction)) ||
          (wants_object && IsInObject(function, instruction))) {
        origins.push_back(instruction.result);
      }
    }
  }
  return origins;
}

// Adds an arc from each value to those that derive from it. The values' nodes start at `first`.
void AddDerivations(const Function& function, absl::Span<const uint32_t> blocks, uint32_t first,
                    std::vector<Graph::Arc>& arcs) {
  const auto derive = [&](ValueId from, ValueId to) {
    const TypeId type = function.TypeOf(to);
    if (type != kBool && type != kRef) arcs.emplace_back(first + from.index, first + to.index);
  };
  for (const uint32_t node : blocks) {
    const Block& block = function.blocks[BlockId(node)];
    for (const Instruction& instruction : block.instructions) {
      if (!instruction.result.valid() || InfoOf(instruction.op).effects != 0) continue;
      for (const ValueId arg : instruction.args) derive(arg, instruction.result);
    }
    const Terminator& terminator = block.terminator;
    if (IsChecked(terminator.op)) {
      const ValueId exact = function.blocks[terminator.edges[0].target].params[0];
      for (const ValueId arg : terminator.args) derive(arg, exact);
    }
    for (const Edge& edge : terminator.edges) {
      const ValueId* param = function.blocks[edge.target].params.end() - edge.args.size();
      for (const ValueId arg : edge.args) derive(arg, *param++);
    }
  }
}

// Walks the values that derive from the origins. The root is one past the last value.
DepthFirstWalk Derived(const Function& function, absl::Span<const uint32_t> blocks,
                       absl::Span<const ValueId> origins) {
  const uint32_t root = function.values.size();
  std::vector<Graph::Arc> arcs;
  for (const ValueId origin : origins) arcs.emplace_back(root, origin.index);
  AddDerivations(function, blocks, 0, arcs);
  return DepthFirstWalk(Graph(root + 1, arcs), root);
}

// The operands that an instruction puts in memory.
absl::Span<const ValueId> Stored(const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::kObjNew) return instruction.args;
  if (op != Op::kPtrStore && op != Op::kObjStore && op != Op::kObjStoreElement) return {};
  return absl::MakeConstSpan(instruction.args).last(1);
}

// Whether a function returns an address that it takes itself, or passes one in a direct call.
bool StartsLoan(const Module& module, const Function& function) {
  const ConfinedValues addresses(module, function, Confinement::kObject);
  return !addresses.empty() && std::ranges::any_of(function.blocks, [&](const Block& block) {
    const Terminator& exit = block.terminator;
    return (exit.op == Op::kReturn || IsDirectCall(exit.op)) &&
           addresses.FirstOf(exit.args).valid();
  });
}

// How addresses in objects flow through a module. Its nodes are a root, which leads to the results
// of `obj.address`, and then each function's values, lent parameters and results.
class LoanGraph {
 public:
  explicit LoanGraph(const Module& module) : module_(module) {
    for (const Function& function : module.functions) {
      first_.Add(size_);
      size_ += function.values.size() + function.signature.params.size() +
               function.signature.results.size();
    }
    for (const FunctionId id : module.functions.ids()) {
      if (!module.functions[id].blocks.empty()) AddFunction(id);
    }
  }

  DepthFirstWalk Walk() const { return DepthFirstWalk(Graph(size_, arcs_), kRoot); }

  uint32_t Param(FunctionId id, uint32_t index) const {
    return first_[id] + module_.functions[id].values.size() + index;
  }
  uint32_t Result(FunctionId id, uint32_t index) const {
    return Param(id, module_.functions[id].signature.params.size()) + index;
  }

 private:
  static constexpr uint32_t kRoot = 0;

  uint32_t Node(FunctionId id, ValueId value) const { return first_[id] + value.index; }

  void AddFunction(FunctionId id) {
    const Function& function = module_.functions[id];
    const DepthFirstWalk walk(ControlFlowGraph(function), kEntryBlock.index);
    AddDerivations(function, walk.preorder, first_[id], arcs_);
    uint32_t index = 0;
    for (const ValueId param : function.blocks[kEntryBlock].params) {
      arcs_.emplace_back(Param(id, index++), Node(id, param));
    }
    for (const uint32_t node : walk.preorder) {
      for (const Instruction& instruction : function.blocks[BlockId(node)].instructions) {
        if (!IsInObject(function, instruction)) continue;
        arcs_.emplace_back(kRoot, Node(id, instruction.result));
      }
    }
    for (const Block& block : function.blocks) AddExit(id, block.terminator, walk);
  }

  void AddExit(FunctionId id, const Terminator& exit, const DepthFirstWalk& walk) {
    const bool calls_body =
        IsDirectCall(exit.op) && !module_.functions[exit.function()].blocks.empty();
    if (!calls_body && exit.op != Op::kReturn) return;
    for (uint32_t index = 0; index < exit.args.size(); ++index) {
      arcs_.emplace_back(Node(id, exit.args[index]),
                         calls_body ? Param(exit.function(), index) : Result(id, index));
    }
    if (!calls_body) return;
    const bool is_tail = exit.op == Op::kTailCall;
    const BlockId next = is_tail ? BlockId() : exit.edges[0].target;
    if (!is_tail && walk.number[next.index] == kNoNode) return;
    const uint32_t count = module_.functions[exit.function()].signature.results.size();
    for (uint32_t index = 0; index < count; ++index) {
      arcs_.emplace_back(
          Result(exit.function(), index),
          is_tail ? Result(id, index) : Node(id, module_.functions[id].blocks[next].params[index]));
    }
  }

  const Module& module_;
  IdVector<FunctionId, uint32_t> first_;
  uint32_t size_ = kRoot + 1;
  std::vector<Graph::Arc> arcs_;
};

}  // namespace

ConfinedValues::ConfinedValues(const Module& module, const Function& function,
                               Confinement confinement, const Loans* loans, FunctionId id) {
  const std::vector<ValueId> origins = Origins(module, function, confinement, loans, id);
  if (origins.empty()) return;
  const Graph graph = ControlFlowGraph(function);
  const DepthFirstWalk walk(graph, kEntryBlock.index);
  Rank(function, walk.preorder, Derived(function, walk.preorder, origins));
  FindLiveIn(function, graph, walk);

  const bool is_frame = confinement == Confinement::kFrame;
  for (const uint32_t node : walk.preorder) {
    ForEachInstruction(function.blocks[BlockId(node)], [&](const Instruction& instruction) {
      const bool lends = is_frame && (IsCall(instruction.op) || instruction.op == Op::kForeignCall);
      escapes_ |= FirstOf(lends ? instruction.args : Stored(instruction)).valid();
    });
  }
  if (confinement == Confinement::kEither) {
    escapes_ |= ConfinedValues(module, function, Confinement::kFrame).escapes();
  }
}

void ConfinedValues::Rank(const Function& function, absl::Span<const uint32_t> blocks,
                          const DepthFirstWalk& derived) {
  ranks_.assign(function.values.size(), kFree);
  uint32_t next = 0;
  const auto define = [&](ValueId value) {
    if (derived.number[value.index] != kNoNode) ranks_[value] = next++;
  };
  for (const uint32_t node : blocks) ForEachDefinition(function.blocks[BlockId(node)], define);
}

// Follows each value from its uses up to its definition, the oldest first. A block that an older
// value has reached ends the walk, since that one went on at least as far.
void ConfinedValues::FindLiveIn(const Function& function, const Graph& graph,
                                const DepthFirstWalk& walk) {
  IdVector<ValueId, BlockId> homes(function.values.size());
  std::vector<std::tuple<uint32_t, ValueId, uint32_t>> uses;
  for (const uint32_t node : walk.preorder) {
    const Block& block = function.blocks[BlockId(node)];
    ForEachDefinition(block, [&](ValueId value) { homes[value] = BlockId(node); });
    ForEachUse(block, [&](ValueId value) {
      if (Has(value) && homes[value].index != node) uses.emplace_back(ranks_[value], value, node);
    });
  }
  std::ranges::sort(uses);
  oldest_live_in_.resize(function.blocks.size());
  std::vector<uint32_t> pending;
  for (const auto& [rank, value, user] : uses) {
    pending = {user};
    while (!pending.empty()) {
      const BlockId block(pending.back());
      pending.pop_back();
      if (block == homes[value] || oldest_live_in_[block].valid()) continue;
      oldest_live_in_[block] = value;
      for (const uint32_t predecessor : graph.Predecessors(block.index)) {
        if (walk.number[predecessor] != kNoNode) pending.push_back(predecessor);
      }
    }
  }
}

ValueId ConfinedValues::Older(ValueId left, ValueId right) const {
  if (!Has(right)) return left;
  return left.valid() && ranks_[left] <= ranks_[right] ? left : right;
}

ValueId ConfinedValues::FirstOf(absl::Span<const ValueId> values) const {
  const auto* found = std::ranges::find_if(values, [&](ValueId value) { return Has(value); });
  return found == values.end() ? ValueId() : *found;
}

std::vector<ValueId> ConfinedValues::NeededIn(const Block& block) const {
  const size_t count = block.instructions.size();
  std::vector<ValueId> needed(count + 2);
  if (empty()) return needed;
  ValueId oldest;
  const auto use = [&](ValueId value) { oldest = Older(oldest, value); };
  for (const Edge& edge : block.terminator.edges) {
    use(oldest_live_in_[edge.target]);
    std::ranges::for_each(edge.args, use);
  }
  needed[count + 1] = oldest;
  std::ranges::for_each(block.terminator.args, use);
  needed[count] = oldest;
  for (size_t index = count; index-- > 0;) {
    const Instruction& instruction = block.instructions[index];
    if (instruction.result == oldest) oldest = {};
    std::ranges::for_each(instruction.args, use);
    needed[index] = oldest;
  }
  return needed;
}

Loans::Loans(const Module& module, Executor& executor)
    : params(module.functions.size()), results(module.functions.size()) {
  std::atomic<bool> has_any = false;
  executor.ParallelFor(module.functions.size(), [&](size_t index) {
    if (!has_any && StartsLoan(module, module.functions[FunctionId(index)])) has_any = true;
  });
  if (!has_any) return;
  const LoanGraph graph(module);
  const DepthFirstWalk lent = graph.Walk();
  for (const FunctionId id : module.functions.ids()) {
    const Signature& signature = module.functions[id].signature;
    for (uint32_t index = 0; index < signature.params.size(); ++index) {
      if (lent.number[graph.Param(id, index)] != kNoNode) params[id].insert(index);
    }
    for (uint32_t index = 0; index < signature.results.size(); ++index) {
      if (lent.number[graph.Result(id, index)] != kNoNode) results[id].insert(index);
    }
  }
}

}  // namespace ingot::ir
