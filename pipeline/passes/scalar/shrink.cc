// `shrink` makes the simplifications that never enlarge a function, in linear time. Front ends and
// other passes can then emit naive code and leave the tidying to it. A census counts the uses of
// values and the edges into blocks, and a walk rewrites while it keeps both exact, so that one
// simplification exposes the next.
//
//     %pair: Pair = new 2, %x
//     jump pick(true)                 =>
//   pick(%first: bool):                     return %x
//     if %first then left else right
//   left:
//     %y = get[1] %pair
//     return %y
#include <algorithm>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "pipeline/ir/confined_values.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/graph.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/scalar/clean_up.h"
#include "pipeline/passes/scalar/threader.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

// The blocks that only switch on a parameter, to which an edge passes a constant, a global or a
// new object.
std::vector<BlockId> FindDecidedSwitches(const Function& function) {
  const IdVector<ValueId, const Instruction*> definitions = DefinitionsOf(function);
  BlockTable<size_t> tested(function, SIZE_MAX);
  for (const BlockId id : function.blocks.ids()) {
    const Block& block = function.blocks[id];
    if (!block.instructions.empty() || block.terminator.op != Op::kSwitch) continue;
    tested[id] = std::ranges::find(block.params, block.terminator.args[0]) - block.params.begin();
  }
  std::vector<BlockId> switches;
  for (const Block& block : function.blocks) {
    for (const Edge& edge : block.terminator.edges) {
      const size_t index = tested[edge.target];
      const size_t produced = ir::ProducedCount(function, edge);
      if (index < produced || index - produced >= edge.args.size()) continue;
      const ValueId arg = edge.args[index - produced];
      const bool is_made = definitions[arg] != nullptr && definitions[arg]->op == Op::kNew;
      if (function.values[arg].is_variable() && !is_made) continue;
      switches.push_back(edge.target);
      tested[edge.target] = SIZE_MAX;
    }
  }
  return switches;
}

// Prepares switches for threading. A block can be skipped only if no other uses its parameters, and
// the arms of a switch often do: they read the fields of the very value that it tests.
//
// Where a block only switches on a parameter that some edge makes known, and every use of its
// parameters lies under one arm or another, gives those arms parameters of their own. Every block
// must be reachable.
void PassParamsToArms(Function& function) {
  const std::vector<BlockId> switches = FindDecidedSwitches(function);
  if (switches.empty()) return;
  const ir::Graph graph = ir::ControlFlowGraph(function);
  const ir::DominatorTree dominators(graph, ir::kEntryBlock.index);
  ValueTable<BlockId> owners(function);
  IdVector<BlockId, bool> is_hopeless(graph.size(), false);
  std::vector<uint32_t> edge_to(graph.size());
  for (const BlockId id : switches) {
    for (const ValueId param : function.blocks[id].params) owners[param] = id;
    // Threading through a loop's header could give the loop a second entry.
    for (const uint32_t from : graph.Predecessors(id.index)) {
      if (dominators.Dominates(id.index, from)) is_hopeless[id] = true;
    }
    const absl::Span<const uint32_t> arms = graph.Successors(id.index);
    for (uint32_t edge = 0; edge < arms.size(); ++edge) edge_to[arms[edge]] = edge;
  }

  // Calls `visit(use, owner, arm)` on the uses outside their owners; `arm` is its child above them.
  const auto for_each_far_use = [&](auto visit) {
    std::vector<uint32_t> path;
    for (const uint32_t node : dominators.preorder()) {
      path.resize(dominators.Depth(node));
      path.push_back(node);
      ir::ForEachUse(function.blocks[BlockId(node)], [&](ValueId& use) {
        const BlockId owner = owners.contains(use) ? owners[use] : BlockId();
        if (!owner.valid() || owner.index == node || is_hopeless[owner]) return;
        visit(use, owner, BlockId(path[dominators.Depth(owner.index) + 1]));
      });
    }
  };
  for_each_far_use([&](ValueId, BlockId owner, BlockId arm) {
    if (graph.Predecessors(arm.index).size() != 1) is_hopeless[owner] = true;
  });
  absl::flat_hash_map<std::pair<BlockId, ValueId>, ValueId> own_params;
  for_each_far_use([&](ValueId& use, BlockId owner, BlockId arm) {
    ValueId& own = own_params[{arm, use}];
    if (!own.valid()) {
      own = function.NewVariable(function.TypeOf(use));
      function.blocks[arm].params.push_back(own);
      function.blocks[owner].terminator.edges[edge_to[arm.index]].args.push_back(use);
    }
    use = own;
  });
}

absl::string_view KindOfFold(Op op) {
  if (op == Op::kGet) return "known-fields";
  return op == Op::kNew ? "reused-objects" : "folded";
}

class Shrinker final : private Threader {
 public:
  Shrinker(Function& function, FunctionContext& context)
      : Threader(function, context),
        keeps_frame_(ir::ConfinedValues(module_, function, ir::Confinement::kFrame).escapes()) {}

  // Tells whether it cut off a loop. Counts cannot see that, so its edges held other blocks back.
  bool Run() {
    census_.DeleteCopiesAndUnused();
    ThreadAllEdges();
    Walk();
    bool cut_off_loop = false;
    for (const BlockId block : function_.blocks.ids()) {
      if (blocks_[block].is_final || census_.Edges(block) == 0) continue;
      census_.Empty(block);
      cut_off_loop = true;
    }
    Assemble();
    return cut_off_loop;
  }

 private:
  static constexpr uint32_t kNoFact = UINT32_MAX;

  struct State {
    bool is_merged = false;
    BlockId from;  // With `edge`, the first edge found to lead here.
    uint32_t edge = 0;
    BlockId continued_by;
  };

  // It holds wherever `arm` dominates.
  struct ScopedFact {
    BlockId arm;
    uint64_t bits;
    uint32_t older;
  };

  // ---- What is known where.

  std::optional<uint64_t> KnownHere(ValueId value) override {
    if (!newest_fact_.contains(value)) return std::nullopt;
    uint32_t& fact = newest_fact_[value];
    while (fact != kNoFact && !dominators_->Dominates(facts_[fact].arm.index, current_.index)) {
      fact = facts_[fact].older;
    }
    return fact == kNoFact ? std::nullopt : std::optional(facts_[fact].bits);
  }

  void Update(ValueId& operand) {
    operand = census_.Find(operand);
    ValueId value = SeeThroughGlobal(operand);
    if (const auto bits = KnownHere(value); bits && ir::IsScalar(function_.TypeOf(value))) {
      value = function_.Constant(function_.TypeOf(value), *bits);
      changes_.Add("known-in-arm");
    }
    if (value != operand) census_.SetOperand(operand, value);
  }

  // ---- Terminators.

  // The one edge that stands for all those that do not end in `unreachable`.
  std::optional<size_t> AgreedEdge(const Terminator& terminator) {
    std::optional<size_t> agreed;
    for (size_t index = 0; index < terminator.edges.size(); ++index) {
      const Edge& edge = terminator.edges[index];
      if (IsUnreachable(edge)) continue;
      if (agreed && !Agree(terminator.edges[*agreed], edge)) return std::nullopt;
      agreed = index;
    }
    return agreed.value_or(0);
  }

  void SimplifySwitch(Terminator& terminator) {
    if (terminator.edges.empty()) return;
    const Instruction* test = Definition(terminator.args[0]);
    if (test != nullptr && test->op == Op::kNot && function_.TypeOf(test->result) == ir::kBool) {
      for (uint64_t& bits : terminator.cases) bits ^= 1;
      census_.SetOperand(terminator.args[0], test->args[0]);
      changes_.Add("folded");
    }
    std::optional<size_t> edge;
    if (const auto known = CaseOf(terminator.args[0])) {
      edge = ir::SwitchEdge(terminator, *known);
    } else {
      ThreadEdges(current_);
      edge = AgreedEdge(terminator);
    }
    if (!edge) return;
    census_.SetTerminator(current_, JumpAlong(terminator, *edge));
    changes_.Add("resolved-switches");
  }

  void MakeDirect(Terminator& call) {
    const ValueId callee = call.args[0];
    const FunctionId code = KnownCode(callee);
    const auto [body, captures] = KnownClosure(callee);
    if (!code.valid() && !body.valid()) return;
    call.op = ir::IsTailCall(call.op) ? Op::kTailCall : Op::kCall;
    call.set_function(code.valid() ? code : body);
    if (code.valid()) {
      call.args.erase(call.args.begin());
      census_.Release(callee);
    } else {
      census_.SetOperand(call.args[0], captures);
    }
    changes_.Add("direct-calls");
  }

  void SimplifyCall(Terminator& call) {
    if (IsIndirectCall(call.op)) MakeDirect(call);
    if (ir::IsTailCall(call.op)) return;
    ThreadEdges(current_);
    if (call.edges.size() > 1) {
      const Block& handler = function_.blocks[call.edges[1].target];
      const bool may_raise = ir::CalleeSignature(module_, function_, call).raises;
      const bool reraises = OnlyPassesOn(call.edges[1], Op::kRaise);
      if (!may_raise || (reraises && !HasScopeMarkers(handler))) {
        Terminator bare = call;
        bare.edges.pop_back();
        census_.SetTerminator(current_, std::move(bare));
        changes_.Add("dropped-handlers");
      } else if (!reraises || Holds(handler, Op::kEnter)) {
        return;
      }
    }
    if (keeps_frame_ || module_.keeps_frames) return;
    // Both paths close every open marker, so the markers of either can go before the call.
    const BlockId continuation = call.edges[0].target;
    if (!OnlyPassesOn(call.edges[0], Op::kReturn)) return;
    if (Holds(function_.blocks[continuation], Op::kEnter)) return;
    Skip(continuation, current_);
    Terminator tail{static_cast<const Instruction&>(call)};
    tail.op = call.op == Op::kCall ? Op::kTailCall : Op::kTailCallIndirect;
    census_.SetTerminator(current_, std::move(tail));
    changes_.Add("tail-calls");
  }

  void SimplifyTerminator() {
    Terminator& terminator = function_.blocks[current_].terminator;
    ir::ForEachTerminatorUse(terminator, [&](ValueId& operand) { Update(operand); });
    if (ir::IsCall(terminator.op)) return SimplifyCall(terminator);
    if (terminator.op == Op::kSwitch) {
      SimplifySwitch(terminator);
      if (terminator.op == Op::kSwitch) return;
    } else if (const std::optional<Decision> decision = Decide(terminator)) {
      census_.SetTerminator(current_, JumpAlong(terminator, decision->edge, decision->produced));
      changes_.Add("folded");
    }
    ThreadEdges(current_);
  }

  // ---- The walk.

  // A block with one edge into it learns all that the edge knows.
  void EnterBySoleEdge() {
    State& state = states_[current_];
    Terminator& terminator = function_.blocks[state.from].terminator;
    Edge& edge = terminator.edges[state.edge];
    ValueList& params = function_.blocks[current_].params;
    const size_t produced = ir::ProducedCount(function_, edge);
    for (size_t index = produced; index < params.size(); ++index) {
      census_.Replace(params[index], edge.args[index - produced]);
    }
    changes_.Add("copies", params.size() - produced);
    params.resize(produced);
    census_.SetEdge(edge, {current_, {}, edge.weight});

    if (terminator.op == Op::kJump) {
      states_[state.from].continued_by = current_;
      state.is_merged = true;
      changes_.Add("merged-blocks");
    }
    const std::optional<Fact> fact = FactOfEdge(terminator, state.edge);
    if (fact && !blocks_[current_].is_skipped && newest_fact_.contains(fact->value)) {
      KnownHere(fact->value);
      facts_.push_back({current_, fact->bits, newest_fact_[fact->value]});
      newest_fact_[fact->value] = facts_.size() - 1;
    }
  }

  void Visit() {
    blocks_[current_].is_final = true;
    if (current_ != ir::kEntryBlock && census_.Edges(current_) == 1) EnterBySoleEdge();
    for (Instruction& instruction : function_.blocks[current_].instructions) {
      for (ValueId& operand : instruction.args) Update(operand);
      const ValueId value = Simplify(instruction);
      if (!value.valid()) continue;
      changes_.Add(KindOfFold(instruction.op));
      census_.Replace(instruction.result, value);
    }
    SimplifyTerminator();
  }

  // A block is visited only once an edge is sure to lead there, and as late as the dominator tree
  // allows, so that the count of its edges has fallen as far as it will.
  void Walk() {
    dominators_.emplace(ir::ControlFlowGraph(function_), ir::kEntryBlock.index);
    const std::vector<uint32_t>& order = dominators_->preorder();
    std::vector<uint32_t> rank(function_.blocks.size());
    for (uint32_t index = 0; index < order.size(); ++index) rank[order[index]] = index;
    for (BlockState& block : blocks_) block = {};

    std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> reached;
    for (reached.push(0); !reached.empty();) {
      current_ = BlockId(order[reached.top()]);
      reached.pop();
      Visit();
      const auto& edges = function_.blocks[current_].terminator.edges;
      for (uint32_t index = 0; index < edges.size(); ++index) {
        State& target = states_[edges[index].target];
        if (target.from.valid()) continue;
        target.from = current_;
        target.edge = index;
        reached.push(rank[edges[index].target.index]);
      }
    }
  }

  // Sweeps deleted instructions away, and joins merged blocks.
  void Assemble() {
    for (const BlockId id : function_.blocks.ids()) {
      if (!blocks_[id].is_final) changes_.Add("dead-blocks");
      if (!blocks_[id].is_final || states_[id].is_merged) continue;
      std::vector<Instruction> kept;
      kept.reserve(function_.blocks[id].instructions.size());
      BlockId last = id;
      for (BlockId part = id; part.valid(); part = states_[part].continued_by) {
        last = part;
        for (Instruction& instruction : function_.blocks[part].instructions) {
          if (instruction.op == Op::kLeave && !kept.empty() && kept.back().op == Op::kEnter) {
            kept.pop_back();
            changes_.Add("empty-markers");
          } else if (!IsDeleted(instruction)) {
            kept.push_back(std::move(instruction));
          }
        }
      }
      Block& block = function_.blocks[id];
      block.instructions = std::move(kept);
      if (last != id) block.terminator = std::exchange(function_.blocks[last].terminator, {});
    }
  }

  const bool keeps_frame_;  // A callee may be using it, so no call becomes a tail call.
  BlockTable<State> states_{function_};
  std::optional<ir::DominatorTree> dominators_;
  BlockId current_;
  std::vector<ScopedFact> facts_;
  ValueTable<uint32_t> newest_fact_{function_, kNoFact};
};

}  // namespace

void Shrink(Function& function, FunctionContext& context) {
  RemoveDeadBlocks(function, context);
  PassParamsToArms(function);
  if (Shrinker(function, context).Run()) {
    ir::RemoveUnreachableBlocks(function);
    Shrinker(function, context).Run();
  }
  ir::Compact(function);
}

INGOT_EXPORT_PASS(Shrink);

}  // namespace ingot::passes
