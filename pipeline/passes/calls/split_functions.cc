// `split-functions` cuts a huge function into pieces. LLVM's time grows faster than a function's
// size, pieces compile in parallel, and an edit to one leaves the others in the cache.
//
//   arm:                     arm:
//     %y = mul %x, %x    =>    tail_call @f.1(%x)
//     ... much more ...
//     return %y              func @f.1(%x: i64) -> i64 { ... }
//
// A piece is a block with all that it dominates, so nothing defined in it is used outside but on
// the edges that leave it. It becomes a function of the values that it uses. If no edge leaves, it
// is tail called; otherwise it returns the number of the exit and that exit's values, and its own
// returns and tail calls become exits too. Only huge loops are cut, and no confined value enters or
// leaves a piece. A piece whose exits would outweigh it stays in the piece around it.
#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "pipeline/analysis/run_counts.h"
#include "pipeline/ir/builder.h"
#include "pipeline/ir/confined_values.h"
#include "pipeline/ir/edit.h"
#include "pipeline/passes/long_lives.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

struct SplitOptions : Options {
  uint64_t size = Number(
      "size", 250, {.least = 1, .most = 1'000'000},
      "About how many instructions a piece has. Functions up to three times that stay whole.");
  uint64_t loop_pieces = Number("loop-pieces", 16, {.most = 1000},
                                "A loop of up to this many times that size stays whole.");
  uint64_t hot_pieces =
      Number("hot-pieces", 8, {.least = 1, .most = 1000},
             "A piece that a profile shows to be hot is this many times that size.");
  uint64_t value_cost =
      Number("value-cost", 8, {.most = 1000},
             "How many instructions a piece must have for each value that it is passed.");
  uint64_t exit_values = Number("exit-values", 8, {.most = 1'000'000},
                                "How many values a piece's exits may return for each instruction.");
  uint64_t max_live = Number("max-live", kDefaultMaxLive, {.most = 1'000'000}, kMaxLiveSummary);
};

// A function, or what a switch dominates, stays whole up to the size of this many pieces.
constexpr size_t kPiecesLeftWhole = 3;

// Profile markers must balance within a function. The exits of a piece must fit in a function's
// results, whatever their types, of which the vector counts twice.
bool IsWorthSplitting(const Function& function, size_t piece_size) {
  constexpr size_t kMostValues = (ir::kMaxParams - 1) / (ir::kPrimitiveTypeCount + 1);
  size_t size = 0;
  for (const Block& block : function.blocks) {
    size += block.length();
    if (std::max(block.params.size(), block.terminator.args.size()) > kMostValues) return false;
  }
  return size > kPiecesLeftWhole * piece_size && !HasScopeMarkers(function);
}

void SplitLongBlocks(Function& function, const ir::ConfinedValues& confined, size_t piece_size) {
  for (const BlockId id : function.blocks.ids()) {
    size_t cut = function.blocks[id].instructions.size();
    if (cut <= 2 * piece_size) continue;
    const std::vector<ValueId> needed = confined.NeededIn(function.blocks[id]);
    while (cut > 2 * piece_size) {
      cut -= piece_size;
      while (cut > 0 && needed[cut].valid()) --cut;
      if (cut > 0) ir::SplitBlock(function, id, cut);
    }
  }
}

// True of about one block in eight, by its content alone. Preferring these lets the cuts beyond an
// edit fall where they fell before.
bool IsLandmark(const Block& block) {
  constexpr uint32_t kGoldenRatio = 2654435761;
  uint32_t hash = block.params.size();
  ir::ForEachInstruction(block, [&](const Instruction& instruction) {
    const size_t content = static_cast<uint32_t>(instruction.op) * 16 + instruction.args.size();
    hash = (hash + content) * kGoldenRatio;
  });
  return hash >> (32 - 3) == 0;
}

// The same for about one case of a switch in four.
bool IsLandmark(uint64_t switch_case) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return (switch_case * kGoldenRatio) >> (64 - 2) == 0;
}

// Moves some cases of a switch to a switch of their own, which then dominates their arms.
void GroupCases(Function& function, BlockId id, const std::vector<size_t>& group) {
  const BlockId inner(function.blocks.size());
  Terminator& outer = function.blocks[id].terminator;
  Block block{.terminator = {static_cast<const Instruction&>(outer)}};
  for (const size_t index : group) {
    block.terminator.edges.push_back(std::exchange(outer.edges[index], {inner}));
    if (index != group.back()) block.terminator.cases.push_back(outer.cases[index]);
  }
  function.blocks.Add(std::move(block));
}

// The arms of a wide switch may each be too small for a piece, and huge together.
void GroupWideSwitches(Function& function, size_t piece_size) {
  const ir::Graph graph = ir::ControlFlowGraph(function);
  const ir::DominatorTree dominators(graph, ir::kEntryBlock.index);
  std::vector<size_t> below(graph.size(), 0);
  for (const uint32_t index : std::views::reverse(dominators.preorder())) {
    below[index] += function.blocks[BlockId(index)].length();
    if (index != ir::kEntryBlock.index) below[dominators.Parent(index)] += below[index];
  }
  for (const BlockId id : function.blocks.ids()) {
    if (below[id.index] <= kPiecesLeftWhole * piece_size) continue;
    std::vector<size_t> group;
    size_t size = 0;
    for (size_t index = 0; index < function.blocks[id].terminator.cases.size(); ++index) {
      const Terminator& choice = function.blocks[id].terminator;
      const uint32_t arm = choice.edges[index].target.index;
      if (below[arm] >= piece_size || graph.Predecessors(arm).size() != 1) continue;
      group.push_back(index);
      size += below[arm];
      const size_t half_pieces = IsLandmark(choice.cases[index]) ? 3 : 5;
      if (2 * size < half_pieces * piece_size) continue;
      GroupCases(function, id, std::exchange(group, {}));
      size = 0;
    }
  }
}

// The first block of each piece, inner pieces first, and for each block the piece that it is in.
struct Cuts {
  std::vector<BlockId> heads;
  IdVector<BlockId, BlockId> owner;
  std::vector<size_t> weight;  // Of a head: the instructions of its piece, less the inner ones.
  analysis::RunCounts counts;
};

// No piece is entered by a confined value, so only the others need to be counted.
IdVector<ValueId, bool> FreeVariables(const Function& function,
                                      const ir::ConfinedValues& confined) {
  ValueTable<bool> is_free(function);
  for (const ValueId value : function.values.ids()) {
    is_free[value] = function.values[value].is_variable() && !confined.Has(value);
  }
  return is_free;
}

// By block: whether a confined value would enter or leave a piece that began there.
std::vector<bool> CrossedByConfinedValues(const Function& function,
                                          const ir::ConfinedValues& confined,
                                          const ir::DominatorTree& dominators) {
  std::vector<bool> is_crossed(function.blocks.size(), false);
  if (confined.empty()) return is_crossed;
  // The depth of the highest block whose piece would hold all that is sent from a block's subtree.
  std::vector<uint32_t> sent_up_to(function.blocks.size(), UINT32_MAX);
  for (const uint32_t index : std::views::reverse(dominators.preorder())) {
    if (index == ir::kEntryBlock.index) break;
    const Block& block = function.blocks[BlockId(index)];
    uint32_t& depth = sent_up_to[index];
    for (const Edge& edge : block.terminator.edges) {
      if (!confined.FirstOf(function.blocks[edge.target].params).valid()) continue;
      depth = std::min(depth, dominators.Depth(edge.target.index) - 1);
    }
    // A return or a tail call may become an exit.
    const bool leaves = block.terminator.edges.empty();
    if (leaves && confined.FirstOf(block.terminator.args).valid()) depth = 0;
    is_crossed[index] = depth < dominators.Depth(index) || confined.FirstOf(block.params).valid() ||
                        confined.NeededIn(block).front().valid();
    uint32_t& above = sent_up_to[dominators.Parent(index)];
    above = std::min(above, depth);
  }
  return is_crossed;
}

Cuts ChooseCuts(const Function& function, const ir::ConfinedValues& confined,
                const SplitOptions& options, uint64_t least_hot) {
  // A cut inside a loop costs a call in each turn: a tenth of the time of an interpreter's loop.
  const size_t largest_whole_loop = options.loop_pieces * options.size;
  analysis::Analyses analyses(function);
  const ir::DominatorTree& dominators = analyses.dominators();
  const analysis::LoopForest& forest = analyses.loops();
  std::vector<size_t> loop_size(forest.loops().size(), 0);
  for (const BlockId id : function.blocks.ids()) {
    const uint32_t loop = forest.LoopOf(id.index);
    if (loop != analysis::kNoLoop) loop_size[loop] += function.blocks[id].length();
  }
  FoldIntoOuterLoops(forest, loop_size, std::plus());

  const std::vector<bool> is_crossed = CrossedByConfinedValues(function, confined, dominators);
  Cuts cuts{.owner = IdVector<BlockId, BlockId>(function.blocks.size()),
            .counts = analysis::RunCounts(function)};
  const analysis::Liveness liveness(function, analyses.graph(),
                                    [&](ValueId value) { return !confined.Has(value); });
  std::vector<size_t>& weight = cuts.weight;
  weight.resize(function.blocks.size());
  for (const uint32_t index : std::views::reverse(dominators.preorder())) {
    const BlockId id(index);
    if (id == ir::kEntryBlock) break;
    const Block& block = function.blocks[id];
    weight[index] += block.length();
    uint32_t loop = forest.LoopOf(index);
    if (forest.IsHeader(index) && !forest.loops()[loop].irreducible) {
      loop = forest.loops()[loop].parent;
    }
    // Each value that is passed costs a few instructions on both sides, and so does an exit to
    // each loop around the piece.
    const size_t passed = liveness.LiveIn(id).size() + block.params.size() + forest.Depth(index);
    const bool is_in_whole_loop =
        loop != analysis::kNoLoop && loop_size[loop] <= largest_whole_loop;
    const bool may_cut = !is_in_whole_loop && !is_crossed[index] && passed <= ir::kMaxParams / 2;
    size_t least_size = IsLandmark(block) ? options.size : options.size * 3 / 2;
    if (cuts.counts.Of(id) >= least_hot) least_size *= options.hot_pieces;
    if (may_cut && weight[index] >= std::max(least_size, options.value_cost * passed)) {
      cuts.owner[id] = id;
      cuts.heads.push_back(id);
    } else {
      weight[dominators.Parent(index)] += weight[index];
    }
  }
  cuts.owner[ir::kEntryBlock] = ir::kEntryBlock;
  for (const uint32_t index : dominators.preorder()) {
    BlockId& owner = cuts.owner[BlockId(index)];
    if (!owner.valid()) owner = cuts.owner[BlockId(dominators.Parent(index))];
  }
  // What is left of a head, its call of the piece, belongs to the piece around it.
  std::vector<BlockId> around;
  for (const BlockId head : cuts.heads) {
    around.push_back(cuts.owner[BlockId(dominators.Parent(head.index))]);
  }
  for (size_t at = 0; at < around.size(); ++at) cuts.owner[cuts.heads[at]] = around[at];
  return cuts;
}

// Moves one piece out of its function.
class Outliner {
 public:
  // `blocks` starts with the head.
  Outliner(const Module& module, Function& whole, const std::vector<BlockId>& blocks)
      : whole_(whole),
        blocks_(blocks),
        keeps_frames_(module.keeps_frames),
        outer_(module, whole),
        inner_(module, piece_) {}

  Function Run(FunctionId id) && {
    const BlockId head = blocks_[0];
    piece_.signature = whole_.signature;
    piece_.position = whole_.position;
    inner_.AddBlock();
    FindExits();
    const ir::Clone clone = ir::CloneBlocks(whole_, blocks_, piece_, {.targets = exit_blocks_});
    const std::vector<TypeId> head_types = TypesOf(whole_.blocks[head].params);
    for (const BlockId block : blocks_) whole_.blocks[block] = {};

    // The piece takes the head's parameters, and then the values that it uses from outside.
    ValueList args = NewVariables(whole_, head_types);
    whole_.blocks[head].params = args;
    ValueList& params = piece_.blocks[ir::kEntryBlock].params;
    params = NewVariables(piece_, head_types);
    inner_.SetBlock(ir::kEntryBlock);
    inner_.Jump(clone.first, params);
    for (const auto& [outside, inside] : clone.inputs) {
      args.push_back(outside);
      params.push_back(inside);
    }
    piece_.signature.params = TypesOf(args);
    outer_.SetBlock(head);
    if (exits_.empty()) {
      outer_.Terminate(Op::kTailCall, std::move(args), {}, {id.index});
    } else {
      CallAndDispatch(id, std::move(args));
    }
    if (keeps_frames_) {
      // A piece that returns to its function has that function's frame above it.
      piece_.is_stub = whole_.is_stub || !exits_.empty();
      piece_.traced_as = whole_.traced_as.empty() ? whole_.name : whole_.traced_as;
    }
    ir::Compact(piece_);
    return std::move(piece_);
  }

 private:
  std::vector<TypeId> TypesOf(const ValueList& values) const {
    std::vector<TypeId> types;
    for (const ValueId value : values) types.push_back(whole_.TypeOf(value));
    return types;
  }

  void AddExit(BlockId target) {
    if (exit_blocks_.contains(target)) return;
    exit_blocks_[target] = inner_.AddBlock(TypesOf(whole_.blocks[target].params));
    exits_.push_back(target);
  }

  void FindExits() {
    const absl::flat_hash_set<BlockId> inside(blocks_.begin(), blocks_.end());
    for (const BlockId block : blocks_) {
      for (const Edge& edge : whole_.blocks[block].terminator.edges) {
        if (!inside.contains(edge.target)) AddExit(edge.target);
      }
    }
    if (exits_.empty()) return;
    for (const BlockId block : blocks_) {
      Terminator leaving = whole_.blocks[block].terminator;
      if (leaving.op != Op::kReturn && !ir::IsTailCall(leaving.op)) continue;
      const BlockId outside = outer_.AddBlock(TypesOf(leaving.args));
      outer_.SetBlock(block);
      outer_.Jump(outside, std::exchange(leaving.args, whole_.blocks[outside].params));
      whole_.blocks[outside].terminator = std::move(leaving);
      AddExit(outside);
    }
  }

  void CallAndDispatch(FunctionId id, ValueList args) {
    // The exits share the results: each takes the first of each type that it needs.
    std::vector<TypeId>& results = piece_.signature.results;
    results = {ir::kI32};
    piece_.signature.returns = true;
    std::map<TypeId, std::vector<size_t>> of_type;
    std::vector<std::vector<size_t>> places(exits_.size());
    for (size_t exit = 0; exit < exits_.size(); ++exit) {
      std::map<TypeId, size_t> taken;
      for (const TypeId type : TypesOf(whole_.blocks[exits_[exit]].params)) {
        if (taken[type] == of_type[type].size()) {
          of_type[type].push_back(results.size());
          results.push_back(type);
        }
        places[exit].push_back(of_type[type][taken[type]++]);
      }
    }
    const BlockId dispatch = outer_.AddBlock(results);
    outer_.Terminate(Op::kCall, std::move(args), {{dispatch}}, {id.index});
    outer_.SetBlock(dispatch);
    Terminator& choice = outer_.Terminate(Op::kSwitch, {outer_.Param(dispatch, 0)});
    for (size_t exit = 0; exit < exits_.size(); ++exit) {
      inner_.SetBlock(exit_blocks_[exits_[exit]]);
      ValueList values;
      for (const TypeId type : results) values.push_back(inner_.Constant(type, 0));
      values[0] = inner_.Constant(ir::kI32, exit);
      Edge& edge = choice.edges.emplace_back(Edge{exits_[exit]});
      for (size_t param = 0; param < places[exit].size(); ++param) {
        values[places[exit][param]] = inner_.Param(inner_.block(), param);
        edge.args.push_back(outer_.Param(dispatch, places[exit][param]));
      }
      inner_.Terminate(Op::kReturn, std::move(values));
      if (exit + 1 < exits_.size()) choice.cases.push_back(exit);
    }
  }

  Function& whole_;
  const std::vector<BlockId>& blocks_;
  const bool keeps_frames_;
  Function piece_;
  ir::Builder outer_, inner_;
  absl::flat_hash_map<BlockId, BlockId> exit_blocks_;  // By exit: what stands for it in the piece.
  std::vector<BlockId> exits_;
};

// What a piece's exits cost. Each one returns as many values as the widest needs, and is an exit of
// the piece around it too.
struct Exits {
  Exits(const Function& function, const std::vector<BlockId>& blocks) {
    absl::flat_hash_set<BlockId> seen(blocks.begin(), blocks.end());
    for (const BlockId id : blocks) {
      const Terminator& exit = function.blocks[id].terminator;
      if (exit.op == Op::kReturn || ir::IsTailCall(exit.op)) {
        ++(exit.op == Op::kReturn ? returns : tail_calls);
        width = std::max(width, exit.args.size() + 1);
      }
      for (const Edge& edge : exit.edges) {
        if (!seen.insert(edge.target).second) continue;
        ++targets;
        width = std::max(width, function.blocks[edge.target].params.size() + 1);
      }
    }
  }

  size_t Values() const { return targets == 0 ? 0 : (targets + returns + tail_calls) * width; }

  size_t targets = 0, returns = 0, tail_calls = 0, width = 1;
};

// Makes the returns of a piece jump to one, in a block that it adds to the piece.
void ShareOneReturn(Function& function, std::vector<BlockId>& blocks) {
  const BlockId shared(function.blocks.size());
  Block block{.params = NewVariables(function, function.signature.results)};
  for (const BlockId id : blocks) {
    Terminator& exit = function.blocks[id].terminator;
    if (exit.op != Op::kReturn) continue;
    block.terminator = {{.op = Op::kReturn, .args = block.params, .position = exit.position}};
    exit = JumpTo(shared, std::move(exit.args), exit.position);
  }
  blocks.push_back(function.blocks.Add(std::move(block)));
}

// Tells whether a piece's exits return at most `budget` values, if need be by sharing its returns.
bool FitExits(Function& function, std::vector<BlockId>& blocks, size_t budget) {
  // The piece around it gets a case for each, and LLVM takes quadratic time over such switches.
  constexpr size_t kMostTargets = 256;
  Exits exits(function, blocks);
  if (exits.targets > kMostTargets) return false;
  if (exits.Values() <= budget) return true;
  exits.returns = std::min<size_t>(exits.returns, 1);
  if (exits.Values() > budget) return false;
  ShareOneReturn(function, blocks);
  return true;
}

struct Piece {
  std::vector<BlockId> blocks;  // But for its head.
  size_t size = 0;
  // Of the largest piece in it whose exits did not fit. It is looked at again once it has doubled,
  // so that a chain of such pieces takes linear time.
  size_t refused_size = 0;

  void Absorb(Piece inner) {
    if (inner.blocks.size() > blocks.size()) std::swap(inner.blocks, blocks);
    Append(blocks, inner.blocks);
    size += inner.size;
    refused_size = std::max(refused_size, inner.refused_size);
  }
};

// The count of a head may be 0 for want of a weight on the way to it. Its branches know better.
uint32_t RunsOfPiece(const Function& piece, uint64_t count_of_head) {
  const bool has_run = std::ranges::any_of(piece.blocks, [](const Block& block) {
    return std::ranges::any_of(block.terminator.edges, analysis::CountOfWeight, &Edge::weight);
  });
  return std::max<uint64_t>(count_of_head, has_run ? 1 : 0);
}

// Gives the number of pieces that became functions.
size_t MovePiecesOut(Module& module, Function& whole, const Cuts& cuts, size_t exit_values,
                     ir::FreshNames& names) {
  std::map<BlockId, Piece> pieces;
  for (const BlockId head : cuts.heads) pieces[head].size = cuts.weight[head.index];
  for (const BlockId block : whole.blocks.ids()) pieces[cuts.owner[block]].blocks.push_back(block);
  size_t number = 0;
  for (const BlockId head : cuts.heads) {
    Piece& piece = pieces[head];
    Piece& around = pieces[cuts.owner[head]];
    std::vector<BlockId> blocks = {head};
    const bool is_tried = piece.size >= 2 * piece.refused_size;
    if (is_tried) Append(blocks, piece.blocks);
    if (!is_tried || !FitExits(whole, blocks, exit_values * piece.size)) {
      if (is_tried) piece.refused_size = piece.size;
      around.Absorb(std::move(piece));
      continue;
    }
    const size_t old_blocks = whole.blocks.size();
    Function function = Outliner(module, whole, blocks).Run(FunctionId(module.functions.size()));
    for (size_t added = old_blocks; added < whole.blocks.size(); ++added) {
      around.blocks.emplace_back(added);
    }
    if (whole.runs) function.runs = RunsOfPiece(function, cuts.counts.Of(head));
    function.name = names.TakeNumbered(whole.name, ++number);
    module.functions.Add(std::move(function));
  }
  return number;
}

struct Plan {
  Cuts cuts;
  size_t kept_in_heap = 0;
};

// Readies a function for its cuts, if it is to have any. It reads no other body.
std::optional<Plan> Prepare(Module& module, FunctionId id, const ir::Loans& loans,
                            const SplitOptions& options, uint64_t least_hot) {
  Function& whole = module.functions[id];
  if (!IsWorthSplitting(whole, options.size)) return std::nullopt;
  const auto find_confined = [&] {
    return ir::ConfinedValues(module, whole, ir::Confinement::kEither, &loans, id);
  };
  const ir::ConfinedValues confined = find_confined();
  if (confined.escapes()) return std::nullopt;
  SplitLongBlocks(whole, confined, options.size);
  ir::Compact(whole);
  GroupWideSwitches(whole, options.size);
  ir::Compact(whole);
  std::vector<ValueId> long_lives;
  if (CanKeepInHeap(module, loans, id)) {
    long_lives = FindLongLives(module, whole, FreeVariables(whole, find_confined()),
                               Crossing::kInstructions, options.max_live);
    if (!long_lives.empty()) KeepInHeap(whole, long_lives);
  }
  return Plan{ChooseCuts(whole, find_confined(), options, least_hot), long_lives.size()};
}

void SplitFunctions(Module& module, ModuleContext& context, const SplitOptions& options) {
  ir::FreshNames names(module, ir::FreshNames::Avoid::kSymbols);
  const ir::Loans loans(module, context.executor());
  const uint64_t least_hot = analysis::LeastHotCount(module);
  IdVector<FunctionId, std::optional<Plan>> plans(module.functions.size());
  context.executor().ParallelFor(plans.size(), [&](size_t index) {
    plans[FunctionId(index)] = Prepare(module, FunctionId(index), loans, options, least_hot);
  });
  for (const FunctionId id : plans.ids()) {
    if (!plans[id]) continue;
    const auto& [cuts, kept_in_heap] = *plans[id];
    // New functions may move this one.
    Function whole = std::move(module.functions[id]);
    context.changes.Add("kept-in-heap", kept_in_heap);
    context.changes.Add("pieces", MovePiecesOut(module, whole, cuts, options.exit_values, names));
    module.functions[id] = std::move(whole);
  }
  context.executor().ParallelFor(plans.size(), [&](size_t index) {
    if (plans[FunctionId(index)]) ir::Compact(module.functions[FunctionId(index)]);
  });
}

}  // namespace

INGOT_EXPORT_PASS(SplitFunctions);

}  // namespace ingot::passes
