// `peel-loops` makes a loop of its own from the cycles of a small loop that call nothing, and peels
// its first turn. What the turns load from unchanged memory is then known from the first, although
// no guarded load has moved, and references stay in registers until a slow path is really taken.
//
//   loop: A; if full then flush else B        loop:  A; if full then flush else B1
//   flush: call ...; jump B             =>    B1:    B; jump fast
//   B: ...; jump loop                         fast:  A; if full then flush else B2
//                                             B2:    B; jump fast
//                                             flush: call ...; jump B, which jumps to loop
#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/passes.h"

namespace ingot::passes {
namespace {

using ir::BlockId;
using ir::Op;
using ir::ValueId;

bool IsSlow(const ir::Module& module, const ir::Function& function, const ir::Block& block) {
  bool is_slow = false;
  ir::ForEachInstruction(block, [&](const ir::Instruction& instruction) {
    const ir::Effects effects = ir::EffectsOf(module, function, instruction);
    is_slow |= (effects & (ir::kSafepoint | ir::kAllocates)) != 0 ||
               (instruction.op == Op::kForeignCall && (effects & ir::kWrites) != 0);
  });
  return is_slow;
}

// The blocks on the cycles through a loop's header that meet no slow block and no inner loop, with
// the header first.
std::vector<BlockId> FastCycles(const ir::Function& function, FunctionContext& context,
                                uint32_t loop) {
  const ir::Graph& graph = context.analyses.graph();
  const analysis::LoopForest& forest = context.analyses.loops();
  const uint32_t header = forest.loops()[loop].header;
  absl::flat_hash_set<uint32_t> reached, returning;
  std::vector<uint32_t> order;
  const auto reach = [&](uint32_t node) {
    if (forest.LoopOf(node) == loop && !reached.contains(node) &&
        !IsSlow(context.module, function, function.blocks[BlockId(node)])) {
      reached.insert(node);
      order.push_back(node);
    }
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

template <typename MaybeConstBlock, typename Visit>
void ForEachDefinition(MaybeConstBlock& block, Visit visit) {
  for (auto& param : block.params) visit(param);
  for (auto& instruction : block.instructions) {
    if (instruction.result.valid()) visit(instruction.result);
  }
}

size_t SizeOf(const ir::Function& function, const std::vector<BlockId>& cycles) {
  size_t size = 0;
  for (const BlockId id : cycles) size += function.blocks[id].instructions.size() + 1;
  return size;
}

// Whether the cycles load from an object that is the same in every turn.
bool HasInvariantLoad(const ir::Function& function, const std::vector<BlockId>& cycles) {
  absl::flat_hash_set<ValueId> varying;
  for (const BlockId id : cycles) {
    ForEachDefinition(function.blocks[id], [&](ValueId value) { varying.insert(value); });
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
void Demote(ir::Function& function, const std::vector<BlockId>& copied) {
  constexpr uint32_t kNoLocal = UINT32_MAX;
  ir::IdVector<ValueId, BlockId> home(function.values.size());
  ir::IdVector<ValueId, uint32_t> local(function.values.size(), kNoLocal);
  for (const BlockId id : copied) {
    ForEachDefinition(function.blocks[id], [&](ValueId value) { home[value] = id; });
  }
  for (const BlockId id : function.blocks.ids()) {
    std::vector<ir::Instruction> reads;
    ir::ForEachUse(function.blocks[id], [&](ValueId& use) {
      if (!home[use].valid() || home[use] == id) return;
      if (local[use] == kNoLocal) {
        local[use] = function.locals.size();
        function.locals.push_back(function.TypeOf(use));
      }
      reads.push_back(
          {Op::kLocalGet, function.NewVariable(function.TypeOf(use)), {}, {local[use]}});
      use = reads.back().result;
    });
    std::vector<ir::Instruction>& code = function.blocks[id].instructions;
    code.insert(code.begin(), reads.begin(), reads.end());
  }
  for (const BlockId id : copied) {
    std::vector<ir::Instruction> writes;
    ForEachDefinition(function.blocks[id], [&](ValueId value) {
      if (local.contains(value) && local[value] != kNoLocal) {
        writes.push_back({Op::kLocalSet, {}, {value}, {local[value]}});
      }
    });
    std::vector<ir::Instruction>& code = function.blocks[id].instructions;
    code.insert(code.end(), writes.begin(), writes.end());
  }
}

// Adds a copy of the cycles whose back edges lead to `again`, and gives its header.
BlockId Copy(ir::Function& function, const std::vector<BlockId>& cycles, BlockId again) {
  const BlockId header(function.blocks.size());
  absl::flat_hash_map<BlockId, BlockId> targets = {{cycles[0], again}};
  for (size_t index = 1; index < cycles.size(); ++index) {
    targets[cycles[index]] = BlockId(header.index + index);
  }
  for (const BlockId id : cycles) {
    ir::Block block = function.blocks[id];
    absl::flat_hash_map<ValueId, ValueId> values;
    ForEachDefinition(block, [&](ValueId& value) {
      const ValueId fresh = function.NewVariable(function.TypeOf(value));
      values[std::exchange(value, fresh)] = fresh;
    });
    ir::ForEachUse(block, [&](ValueId& use) {
      if (const auto found = values.find(use); found != values.end()) use = found->second;
    });
    for (ir::Edge& edge : block.terminator.edges) {
      if (const auto found = targets.find(edge.target); found != targets.end())
        edge.target = found->second;
    }
    function.blocks.Add(std::move(block));
  }
  return header;
}

}  // namespace

absl::Status PeelLoops(ir::Function& function, FunctionContext& context) {
  if (context.module.handles_signals) return absl::OkStatus();  // Every loop will have a check.
  std::vector<std::vector<BlockId>> chosen;
  std::vector<BlockId> copied;
  const auto& loops = context.analyses.loops().loops();
  for (uint32_t loop = 0; loop < loops.size(); ++loop) {
    if (loops[loop].irreducible) continue;
    std::vector<BlockId> cycles = FastCycles(function, context, loop);
    const bool has_slow_paths = cycles.size() < context.analyses.loops().Nodes(loop).size();
    if (cycles.empty() || SizeOf(function, cycles) > context.options.Number("max-size") ||
        !(has_slow_paths || HasInvariantLoad(function, cycles))) {
      continue;
    }
    copied.insert(copied.end(), cycles.begin(), cycles.end());
    chosen.push_back(std::move(cycles));
  }
  if (chosen.empty()) return absl::OkStatus();
  context.changes.Add("peeled-loops", chosen.size());
  Demote(function, copied);
  for (const std::vector<BlockId>& cycles : chosen) {
    const BlockId fast = Copy(function, cycles, BlockId(function.blocks.size()));
    const BlockId first_turn = Copy(function, cycles, fast);
    function.blocks[cycles[0]] = std::exchange(function.blocks[first_turn], {});
  }
  ir::RemoveUnreachableBlocks(function);
  context.analyses.Invalidate();
  return BuildSsa(function, context);
}

}  // namespace ingot::passes
