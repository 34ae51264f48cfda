// `peel-loops` keeps a loop's rare call from slowing all its turns. It makes a loop of their own
// from the cycles that call nothing, and peels the first turn of that. What the turns load from
// unchanged memory is then known from the first, although no guarded load has moved, and references
// stay in registers until a slow path is really taken. A and B stand for any code:
//
//   loop:  A; if %full then flush else put      loop:  A; if %full then flush else put.1
//   flush: call @write() to put             =>  put.1: B; jump fast
//   put:   B; jump loop                         fast:  A; if %full then flush else put.2
//                                               put.2: B; jump fast
//                                               flush: call @write() to put
//                                               put:   B; jump loop
#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/scalar/clean_up.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

struct PeelLoopsOptions : Options {
  uint64_t max_size =
      Number("max-size", 60, {.most = 10'000}, "The size of the largest cycles that are copied.");
  uint64_t growth = Number("growth", 32, {.most = 1'000'000},
                           "How many times a function's weight the parameters that join the copies "
                           "may cost, before it is left alone.");
};

bool IsSlow(const Module& module, const Function& function, const Block& block) {
  bool is_slow = false;
  ir::ForEachInstruction(block, [&](const Instruction& instruction) {
    const ir::Effects effects = ir::EffectsOf(module, function, instruction);
    is_slow |= (effects & (ir::kSafepoint | ir::kAllocates)) != 0 ||
               (instruction.op == Op::kForeignCall && (effects & ir::kWrites) != 0);
  });
  return is_slow;
}

// Which blocks call or allocate, and which loops hold such a block.
struct Slowness {
  Slowness(const Function& function, FunctionContext& context) {
    const analysis::LoopForest& forest = context.analyses.loops();
    loops.resize(forest.loops().size());
    for (const Block& block : function.blocks) {
      const uint32_t loop = forest.LoopOf(blocks.size());
      blocks.push_back(loop != analysis::kNoLoop && IsSlow(context.module, function, block));
      if (blocks.back()) loops[loop] = true;
    }
    FoldIntoOuterLoops(forest, loops, std::logical_or());
  }

  std::vector<bool> blocks, loops;
};

// The blocks on the cycles through a loop's header that meet no slow block, with the header first.
// Where that keeps references in registers, they may cross a loop just inside that has slow blocks,
// as one that refills a buffer and tries again.
std::vector<BlockId> FastCycles(const Function& function, FunctionContext& context,
                                const Slowness& slow, uint32_t loop) {
  const ir::Graph& graph = context.analyses.graph();
  const analysis::LoopForest& forest = context.analyses.loops();
  const uint32_t header = forest.loops()[loop].header;
  const bool may_cross =
      std::ranges::any_of(function.blocks[BlockId(header)].params,
                          [&](ValueId param) { return !ir::IsScalar(function.TypeOf(param)); });
  absl::flat_hash_set<uint32_t> reached, returning;
  std::vector<uint32_t> order;
  const auto reach = [&](uint32_t node) {
    const uint32_t own = forest.LoopOf(node);
    const bool is_slow_inner =
        own != analysis::kNoLoop && slow.loops[own] && forest.loops()[own].parent == loop;
    const bool is_inside = own == loop || (may_cross && is_slow_inner);
    if (is_inside && !slow.blocks[node] && reached.insert(node).second) order.push_back(node);
  };
  reach(header);
  for (size_t next = 0; next < order.size(); ++next) {
    std::ranges::for_each(graph.Successors(order[next]), reach);
  }
  for (std::vector<uint32_t> open = {header}; !open.empty();) {
    const uint32_t node = open.back();
    open.pop_back();
    for (const uint32_t before : graph.Predecessors(node)) {
      if (reached.contains(before) && returning.insert(before).second) open.push_back(before);
    }
  }
  std::erase_if(order, [&](uint32_t node) { return !returning.contains(node); });
  return std::vector<BlockId>(order.begin(), order.end());
}

size_t SizeOf(const Function& function, const std::vector<BlockId>& cycles) {
  size_t size = 0;
  for (const BlockId id : cycles) size += function.blocks[id].length();
  return size;
}

// Whether the cycles load from an object that is the same in every turn.
bool HasInvariantLoad(const Function& function, const std::vector<BlockId>& cycles) {
  absl::flat_hash_set<ValueId> varying;
  for (const BlockId id : cycles) {
    ir::ForEachDefinition(function.blocks[id], [&](ValueId value) { varying.insert(value); });
  }
  return std::ranges::any_of(cycles, [&](BlockId id) {
    return std::ranges::any_of(function.blocks[id].instructions, [&](const auto& instruction) {
      return (instruction.op == Op::kGet || instruction.op == Op::kSeqLength) &&
             !varying.contains(instruction.args[0]);
    });
  });
}

// Makes each block of `copied` self-contained, by passing through mutable locals what it defines
// for other blocks. Copies of it then need no repair of the SSA form but `build-ssa`.
void Demote(Function& function, const std::vector<BlockId>& copied) {
  constexpr uint32_t kNoLocal = UINT32_MAX;
  ValueTable<BlockId> home(function);
  ValueTable<uint32_t> local(function, kNoLocal);
  for (const BlockId id : copied) {
    ir::ForEachDefinition(function.blocks[id], [&](ValueId value) { home[value] = id; });
  }
  for (const BlockId id : function.blocks.ids()) {
    std::vector<Instruction> reads;
    ir::ForEachUse(function.blocks[id], [&](ValueId& use) {
      if (!home[use].valid() || home[use] == id) return;
      if (local[use] == kNoLocal) {
        local[use] = function.locals.size();
        function.locals.push_back(function.TypeOf(use));
      }
      const ValueId read = function.NewVariable(function.TypeOf(use));
      reads.push_back({.op = Op::kLocalGet, .result = read, .immediates = {local[use]}});
      use = read;
    });
    Prepend(function.blocks[id].instructions, reads);
  }
  for (const BlockId id : copied) {
    std::vector<Instruction> writes;
    ir::ForEachDefinition(function.blocks[id], [&](ValueId value) {
      if (local.contains(value) && local[value] != kNoLocal) {
        writes.push_back({.op = Op::kLocalSet, .args = {value}, .immediates = {local[value]}});
      }
    });
    Append(function.blocks[id].instructions, writes);
  }
}

void PeelLoops(Function& function, FunctionContext& context, const PeelLoopsOptions& options) {
  if (context.module.handles_signals) return;  // Every loop will have a check.
  std::vector<std::vector<BlockId>> chosen;
  std::vector<BlockId> copied;
  const auto& loops = context.analyses.loops().loops();
  const Slowness slow(function, context);
  // Outer loops come first, so that they copy their inner ones as they were.
  for (uint32_t loop = 0; loop < loops.size(); ++loop) {
    if (loops[loop].irreducible) continue;
    std::vector<BlockId> cycles = FastCycles(function, context, slow, loop);
    const bool has_slow_paths = cycles.size() < context.analyses.loops().Nodes(loop).size();
    if (cycles.empty() || SizeOf(function, cycles) > options.max_size) continue;
    if (!has_slow_paths && !HasInvariantLoad(function, cycles)) continue;
    Append(copied, cycles);
    chosen.push_back(std::move(cycles));
  }
  if (chosen.empty()) return;
  // What follows only adds to the values and the locals, so these are enough to undo it.
  IdVector<BlockId, Block> old_blocks = function.blocks;
  const size_t old_locals = function.locals.size();
  std::ranges::sort(copied);
  copied.erase(std::ranges::unique(copied).begin(), copied.end());
  Demote(function, copied);
  for (const std::vector<BlockId>& cycles : chosen) {
    const BlockId fast = ir::CloneBlocks(function, cycles, function).first;
    const ir::CloneOptions on_to_fast{.targets = {{cycles[0], fast}}};
    const BlockId first_turn = ir::CloneBlocks(function, cycles, function, on_to_fast).first;
    function.blocks[cycles[0]] = std::exchange(function.blocks[first_turn], {});
  }
  ir::RemoveUnreachableBlocks(function);
  context.analyses.Invalidate();
  if (function.locals.empty() || TryToBuildSsa(function, context, options.growth)) {
    return context.changes.Add("peeled-loops", chosen.size());
  }
  function.blocks = std::move(old_blocks);
  function.locals.resize(old_locals);
  ir::Compact(function);
}

}  // namespace

INGOT_EXPORT_PASS(PeelLoops);

}  // namespace ingot::passes
