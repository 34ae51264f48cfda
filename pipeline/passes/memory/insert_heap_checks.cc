// `insert-heap-checks` makes sure that the heap has room before the program allocates. It places
// few tests of the heap's limit, so that each covers many allocations.
//
//   %a = obj.new %x, %y        heap.check[6] to rest else slow
//   %b = obj.new %x, %a  =>  slow:
//                              heap.collect[6]
//                              jump rest
//                            rest: ... both allocations ...
//
// It works on one graph of all blocks, in which a call leads to its callee's entry and nothing
// leads to where a call returns. What a block needs is the most that any path from it allocates
// before the next check. Checks stand where that is not zero and control arrives from the unknown
// (an escaping entry, a return), on a rare edge out of code that needs none itself, on every cycle
// that allocates, and where a need would pass the budget.
//
// A check that falls where an address in an object is still needed waits until after its last use.
#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "ingot/abi.h"
#include "pipeline/analysis/loops.h"
#include "pipeline/ir/confined_values.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/graph.h"
#include "pipeline/ir/object_shape.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"
#include "pipeline/support/status_macros.h"

namespace ingot::passes {
namespace {

struct HeapCheckOptions : Options {
  uint64_t max_words = Number("max-words", 1023, {.least = 2, .most = 65536},
                              "The most words that one check covers.");
  bool poll = Flag("poll", false, "Check in every loop, so that signals are served promptly.");
  bool table =
      Flag("table", false, "Print each entry point with its kind, words and instructions.");
};

// Allocations of variable size check for themselves.
uint64_t WordsOf(const Function& function, const Instruction& instruction) {
  if (instruction.op != Op::kObjNew) return 0;
  return ir::ObjectShape(function, instruction).allocated_words();
}

// No block may need more than the budget by itself, unless it cannot be cut: it makes one object,
// or several while it needs an address in another.
void SplitLargeBlocks(Function& function, const ir::ConfinedValues& addresses, uint64_t budget) {
  for (const BlockId id : function.blocks.ids()) {
    const std::vector<ValueId> needed = addresses.NeededIn(function.blocks[id]);
    size_t cut = function.blocks[id].instructions.size();
    uint64_t words_before_cut = 0, words_after_cut = 0;
    for (size_t index = cut; index-- > 0;) {
      words_before_cut += WordsOf(function, function.blocks[id].instructions[index]);
      if (index > 0 && needed[index].valid()) continue;
      if (words_before_cut > 0 && words_after_cut > 0 &&
          words_before_cut + words_after_cut > budget) {
        ir::SplitBlock(function, id, cut);
        words_after_cut = 0;
      }
      words_after_cut += std::exchange(words_before_cut, 0);
      cut = index;
    }
  }
}

// By block: the first instruction before which the collector may run, if that is early enough for
// the block's allocations.
using CheckPoints = IdVector<BlockId, std::optional<uint32_t>>;

CheckPoints FindCheckPoints(const Function& function, const ir::ConfinedValues& addresses) {
  CheckPoints points(function.blocks.size(), 0);
  if (addresses.empty()) return points;
  for (const BlockId id : function.blocks.ids()) {
    const std::vector<Instruction>& code = function.blocks[id].instructions;
    const std::vector<ValueId> needed = addresses.NeededIn(function.blocks[id]);
    uint32_t index = 0;
    while (needed[index].valid() && index < code.size() && code[index].op != Op::kObjNew) ++index;
    points[id] = needed[index].valid() ? std::nullopt : std::optional(index);
  }
  return points;
}

// A check where a call returns should not burden other paths into the same block.
void IsolateReturns(Function& function) {
  BlockTable<bool> has_other_edge(function);
  for (const Block& block : function.blocks) {
    if (ir::IsCall(block.terminator.op)) continue;
    for (const Edge& edge : block.terminator.edges) has_other_edge[edge.target] = true;
  }
  for (const BlockId id : function.blocks.ids()) {
    const Terminator& call = function.blocks[id].terminator;
    if (ir::IsCall(call.op) && !call.edges.empty() && has_other_edge[call.edges[0].target]) {
      ir::SplitEdge(function, id, 0);
    }
  }
}

bool IsRare(const Terminator& terminator, size_t edge) {
  constexpr uint64_t kOdds = 32;
  if (ir::IsChecked(terminator.op)) return edge == 1;
  const uint64_t weight = terminator.edges[edge].weight;
  // The first two edges stand for the others, so that a wide switch costs no more.
  return weight > 0 && terminator.edges.size() > 1 &&
         weight * kOdds <= std::max(terminator.edges[0].weight, terminator.edges[1].weight);
}

class Placement {
 public:
  struct Node {
    uint64_t own_words = 0, own_instructions = 0;
    uint64_t words = 0, instructions = 0;  // From here to the next checks, at most.
    bool is_return = false;
    bool is_escaping_entry = false;
    bool is_rare_start = false;
    bool has_check = false;
  };

  Placement(const Module& module, const IdVector<FunctionId, CheckPoints>& points, uint64_t budget,
            bool polls)
      : module_(module), budget_(budget), polls_(polls), first_(module.functions.size()) {
    for (const FunctionId id : module.functions.ids()) {
      first_[id] = nodes_.size();
      nodes_.resize(nodes_.size() + module.functions[id].blocks.size());
    }
    Connect();
    FindRareStarts();
    CutCycles();
    Measure();
    Postpone(points);
  }

  const Node& At(FunctionId function, BlockId block) const {
    return nodes_[first_[function] + block.index];
  }

 private:
  void Connect() {
    const auto escapes = ir::EscapingFunctions(module_);
    for (const FunctionId id : module_.functions.ids()) {
      const Function& function = module_.functions[id];
      if (!function.blocks.empty()) nodes_[first_[id]].is_escaping_entry = escapes[id];
      for (const BlockId block : function.blocks.ids()) {
        const uint32_t node = first_[id] + block.index;
        ir::ForEachInstruction(function.blocks[block], [&](const Instruction& instruction) {
          nodes_[node].own_words += WordsOf(function, instruction);
          ++nodes_[node].own_instructions;
        });
        const Terminator& terminator = function.blocks[block].terminator;
        if (CallsBody(terminator)) arcs_.emplace_back(node, first_[terminator.function()]);
        for (size_t edge = 0; edge < terminator.edges.size(); ++edge) {
          const uint32_t target = first_[id] + terminator.edges[edge].target.index;
          if (ir::IsCall(terminator.op)) {
            nodes_[target].is_return = true;
            returns_.emplace_back(node, target);
          } else {
            (IsRare(terminator, edge) ? rare_arcs_ : arcs_).emplace_back(node, target);
          }
        }
      }
    }
  }

  // An error's message or a slow path's box should not cost the usual path a check.
  void FindRareStarts() {
    const ir::Graph usual(nodes_.size(), arcs_);
    std::vector<bool> allocates, is_unchecked;
    for (const Node& node : nodes_) allocates.push_back(node.own_words > 0);
    Spread(usual, Direction::kBackward, allocates);
    for (uint32_t node = 0; node < nodes_.size(); ++node) {
      is_unchecked.push_back(StartsUnknown(node) && !allocates[node]);
    }
    Spread(usual, Direction::kForward, is_unchecked);
    for (const auto& [from, to] : rare_arcs_) {
      if (is_unchecked[from] && usual.Predecessors(to).empty()) nodes_[to].is_rare_start = true;
    }
    Append(arcs_, rare_arcs_);
  }

  // The nodes at which paths start, in an order that does not depend on that of the declarations:
  // as a walk from the entry function meets them, and after those, by the sizes of their functions.
  std::vector<uint32_t> Starts() const {
    std::vector<FunctionId> functions;
    for (const FunctionId id : module_.functions.ids()) {
      if (!module_.functions[id].blocks.empty()) functions.push_back(id);
    }
    std::ranges::sort(functions, {}, [&](FunctionId id) {
      const Function& function = module_.functions[id];
      return std::tuple(id != module_.entry, !nodes_[first_[id]].is_escaping_entry,
                        function.blocks.size(), function.values.size(), id);
    });
    const uint32_t root = nodes_.size();
    std::vector<ir::Graph::Arc> arcs = arcs_;
    Append(arcs, returns_);
    for (const FunctionId id : functions) arcs.emplace_back(root, first_[id]);
    std::vector<uint32_t> order = ir::DepthFirstWalk(ir::Graph(root + 1, arcs), root).preorder;
    std::erase_if(order, [&](uint32_t node) {
      return node == root || !(StartsUnknown(node) || std::ranges::binary_search(first_, node));
    });
    return order;
  }

  // Every cycle holds the header of a loop, so checks at headers suffice. Going from inner loops to
  // outer ones, a loop needs one if it holds an allocation that some cycle reaches unchecked.
  void CutCycles() {
    const uint32_t root = nodes_.size();
    std::vector<ir::Graph::Arc> arcs;
    // A return that can reach an allocation gets a check anyway, so no cycle through it counts.
    for (const ir::Graph::Arc& arc : arcs_) {
      if (polls_ || !StartsUnknown(arc.second)) arcs.push_back(arc);
    }
    for (const uint32_t start : Starts()) arcs.emplace_back(root, start);
    if (polls_) CutCallingLoops();
    const analysis::LoopForest forest(ir::Graph(root + 1, arcs), root);
    const auto& loops = forest.loops();
    std::vector<uint32_t> allocating(loops.size(), 0), last_allocating(loops.size());
    for (uint32_t node = 0; node < root; ++node) {
      const uint32_t loop = forest.LoopOf(node);
      if (loop == analysis::kNoLoop || nodes_[node].own_words == 0) continue;
      ++allocating[loop];
      last_allocating[loop] = node;
    }
    for (size_t loop = loops.size(); loop-- > 0;) {
      // A lone allocating block meets all the cycles that matter, and may be on a rare path.
      const bool is_lone = allocating[loop] == 1 && !polls_;
      if (polls_ || allocating[loop] > 0) {
        nodes_[is_lone ? last_allocating[loop] : loops[loop].header].has_check = true;
      }
      // Only an irreducible loop can be entered, and its allocations reached, past its header.
      if (loops[loop].irreducible && !is_lone && allocating[loop] > 0 &&
          loops[loop].parent != analysis::kNoLoop) {
        allocating[loops[loop].parent] += 2;  // So that the outer loop is not lone either.
      }
    }
  }

  // A loop that holds a call has no cycle in the graph, yet must poll even if it never allocates.
  void CutCallingLoops() {
    for (const FunctionId id : module_.functions.ids()) {
      const Function& function = module_.functions[id];
      if (function.blocks.empty()) continue;
      if (nodes_[first_[id]].is_escaping_entry) nodes_[first_[id]].has_check = true;
      const analysis::LoopForest forest(ir::ControlFlowGraph(function), ir::kEntryBlock.index);
      for (const auto& loop : forest.loops()) nodes_[first_[id] + loop.header].has_check = true;
    }
  }

  bool StartsUnknown(uint32_t node) const {
    return nodes_[node].is_return || nodes_[node].is_escaping_entry || nodes_[node].is_rare_start;
  }

  // With the checks taken out, the cycles that remain allocate nothing: the members of each have
  // one need, and the components can be taken from the last to the first.
  void Measure() {
    std::erase_if(arcs_, [&](const ir::Graph::Arc& arc) {
      return nodes_[arc.second].has_check || StartsUnknown(arc.second);
    });
    const ir::Graph graph(nodes_.size(), arcs_);
    const ir::Components components(graph);
    for (const absl::Span<const uint32_t> members : MembersOf(components)) {
      uint64_t words = 0, instructions = 0;
      for (const uint32_t member : members) {
        const Node& node = nodes_[member];
        words = std::max(words, node.own_words);
        instructions = std::max(instructions, node.own_instructions);
        for (const uint32_t successor : graph.Successors(member)) {
          Node& next = nodes_[successor];
          if (components.of[successor] == components.of[member]) continue;
          // It is decided for this arc alone, so that the order of the components does not matter.
          if (node.own_words > 0 && next.words > 0 && node.own_words + next.words > budget_) {
            next.has_check = true;
            continue;
          }
          words = std::max(words, node.own_words + next.words);
          instructions = std::max(instructions, node.own_instructions + next.instructions);
        }
      }
      for (const uint32_t member : members) {
        Node& node = nodes_[member];
        node.words = words;
        node.instructions = instructions;
        if (words > 0 && StartsUnknown(member)) node.has_check = true;
      }
    }
  }

  // A block that has no point for its check, and allocates nothing, hands it to those that follow.
  void Postpone(const IdVector<FunctionId, CheckPoints>& points) {
    std::vector<std::pair<FunctionId, BlockId>> pending;
    std::vector<bool> is_postponed(nodes_.size(), false);
    const auto place_check = [&](FunctionId function, BlockId block) {
      const uint32_t node = first_[function] + block.index;
      nodes_[node].has_check = points[function][block] || nodes_[node].own_words > 0;
      if (nodes_[node].has_check || is_postponed[node]) return;
      is_postponed[node] = true;
      pending.emplace_back(function, block);
    };
    for (const FunctionId id : module_.functions.ids()) {
      for (const BlockId block : module_.functions[id].blocks.ids()) {
        if (At(id, block).has_check) place_check(id, block);
      }
    }
    while (!pending.empty()) {
      const auto [function, block] = pending.back();
      pending.pop_back();
      const Terminator& exit = module_.functions[function].blocks[block].terminator;
      if (!ir::IsCall(exit.op)) {
        for (const Edge& edge : exit.edges) place_check(function, edge.target);
      } else if (CallsBody(exit)) {
        place_check(exit.function(), ir::kEntryBlock);
      }
    }
  }

  bool CallsBody(const Terminator& terminator) const {
    return ir::IsDirectCall(terminator.op) &&
           !module_.functions[terminator.function()].blocks.empty();
  }

  const Module& module_;
  const uint64_t budget_;
  const bool polls_;
  IdVector<FunctionId, uint32_t> first_;  // The node of each function's entry.
  std::vector<Node> nodes_;
  std::vector<ir::Graph::Arc> arcs_, rare_arcs_, returns_;
};

std::string TableOf(const Function& function, FunctionId id, const Placement& placement) {
  std::string table;
  for (const BlockId block : function.blocks.ids()) {
    const Placement::Node& node = placement.At(id, block);
    if (block != ir::kEntryBlock && !node.is_return && !node.has_check) continue;
    const std::string& label = function.blocks[block].name;
    std::string name = function.name;
    if (block != ir::kEntryBlock) {
      name += "." + (label.empty() ? std::to_string(block.index) : label);
    }
    const char* kind = node.has_check ? "known with a check" : "known";
    if (node.is_escaping_entry) kind = "escaping";
    if (node.is_return) kind = "continuation";
    absl::StrAppendFormat(&table, "%-40s %-18s %6d words %6d instructions\n", name, kind,
                          node.words, node.instructions);
  }
  return table;
}

void InsertCheck(Function& function, BlockId block, uint32_t point, uint32_t words) {
  const BlockId rest = ir::SplitBlock(function, block, point);
  Terminator& check = function.blocks[block].terminator;
  if (!function.blocks[rest].instructions.empty()) {
    check.position = function.blocks[rest].instructions[0].position;
  }
  Block slow{.instructions = {{Op::kHeapCollect, {}, {}, {words}, check.position}},
             .terminator = check};
  check.op = Op::kHeapCheck;
  check.immediates = {words};
  check.edges.push_back({BlockId(function.blocks.size())});
  function.blocks.Add(std::move(slow));
}

absl::Status InsertHeapChecks(Module& module, ModuleContext& context,
                              const HeapCheckOptions& options) {
  const ir::Loans loans(module, context.executor());
  IdVector<FunctionId, CheckPoints> points(module.functions.size());
  const auto prepare = [&](Function& function, FunctionContext& local) {
    const auto addresses = [&] {
      return ir::ConfinedValues(module, function, ir::Confinement::kObject, &loans, local.id);
    };
    SplitLargeBlocks(function, addresses(), options.max_words);
    IsolateReturns(function);
    ir::Compact(function);
    points[local.id] = FindCheckPoints(function, addresses());
  };
  INGOT_RETURN_IF_ERROR(context.ForEachFunction(prepare));
  const Placement placement(module, points, options.max_words,
                            options.poll || module.handles_signals);
  return context.ForEachFunction([&](Function& function, FunctionContext& local) {
    if (options.table) local.text = TableOf(function, local.id, placement);
    for (const BlockId block : function.blocks.ids()) {
      const Placement::Node& node = placement.At(local.id, block);
      if (!node.has_check) continue;
      const std::optional<uint32_t> point = points[local.id][block];
      if (!point || node.words > INGOT_HEAP_SLACK_WORDS) {
        return absl::InvalidArgumentError(absl::StrFormat(
            "block %d needs a heap check while an address in an object is in use; take the address "
            "after the allocation",
            block.index));
      }
      InsertCheck(function, block, *point, node.words);
      local.changes.Add("checks");
    }
    return absl::OkStatus();
  });
}

}  // namespace

INGOT_EXPORT_PASS(InsertHeapChecks);

}  // namespace ingot::passes
