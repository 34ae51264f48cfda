// `inline` replaces calls of small functions, and the only call of a function, with the callee's
// body. That saves the call, and shows the other passes both sides of it. It also turns self tail
// calls into loops, and removes the declarations that are left unused. Of a larger function it may
// copy the early exits alone.
//
//     call @double(%a) to next            jump body(%a)
//                                       body(%x: i64):
//   func @double(%x: i64) -> i64 {  =>    %y = add %x, %x
//     %y = add %x, %x                     jump next(%y)
//     return %y
//
// No decision depends on the order of the declarations. Small callees are finished before their
// callers, and within a cycle of calls only copies from before that cycle's turn are used.
#include "pipeline/passes/calls/inline.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "pipeline/analysis/run_counts.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/ir/source_stacks.h"
#include "pipeline/passes/calls/early_exits.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"
#include "pipeline/support/status_macros.h"

namespace ingot::passes {
namespace {

FunctionId DirectCallee(const Block& block) {
  return ir::IsDirectCall(block.terminator.op) ? block.terminator.function() : FunctionId();
}

// Whether a block's call is given an object that was just made, and that inlining may save.
bool PassesNewObject(const Block& block) {
  constexpr size_t kMaxSearched = 32;
  const auto args = absl::MakeConstSpan(block.terminator.args).subspan(0, kMaxSearched);
  return std::ranges::any_of(block.instructions, [&](const Instruction& instruction) {
    return (instruction.op == Op::kNew || instruction.op == Op::kClosure) &&
           std::ranges::count(args, instruction.result) > 0;
  });
}

// Whether it returns an object around the result of a call of itself. `tail-mod-cons` makes a loop
// of that, but not once the function has been copied into itself.
bool WrapsOwnResult(const Function& function, FunctionId id) {
  return std::ranges::any_of(function.blocks, [&](const Block& block) {
    if (block.terminator.op != Op::kCall || block.terminator.function() != id) return false;
    const Block& after = function.blocks[block.terminator.edges[0].target];
    return after.terminator.op == Op::kReturn && after.params.size() == 1 &&
           std::ranges::any_of(after.instructions, [&](const Instruction& instruction) {
             return instruction.op == Op::kNew &&
                    std::ranges::count(instruction.args, after.params[0]) == 1;
           });
  });
}

// An object's way into an `any`, or out of one, takes no code.
bool OnlyChangesType(const Function& function, const Instruction& instruction) {
  if (instruction.op == Op::kAnyFrom) return function.TypeOf(instruction.args[0]) != ir::kI64;
  return instruction.op == Op::kAnyAssume && function.TypeOf(instruction.result) != ir::kI64;
}

// Each run of a body starts with its locals `bogus`.
void ResetLocals(Function& function, BlockId block, uint32_t first_local) {
  for (uint32_t local = first_local; local < function.locals.size(); ++local) {
    const ValueId value = function.NewVariable(function.locals[local]);
    auto& instructions = function.blocks[block].instructions;
    instructions.push_back({.op = Op::kBogus, .result = value});
    instructions.push_back({.op = Op::kLocalSet, .args = {value}, .immediates = {local}});
  }
}

size_t LoopSelfTailCalls(Function& function, FunctionId id) {
  const auto is_self_call = [&](const Block& block) {
    return block.terminator.op == Op::kTailCall && block.terminator.function() == id;
  };
  const size_t count = std::ranges::count_if(function.blocks, is_self_call);
  if (count == 0) return 0;
  const analysis::RunCounts counts(function);
  for (const BlockId block : function.blocks.ids()) {
    // It was entered at least once, if at all.
    if (is_self_call(function.blocks[block]) && counts.Of(block) < function.runs) {
      *function.runs -= counts.Of(block);
    }
  }
  const BlockId loop = function.blocks.Add(std::exchange(function.blocks[ir::kEntryBlock], {}));
  Block& entry = function.blocks[ir::kEntryBlock];
  entry.name = std::exchange(function.blocks[loop].name, "again");
  entry.params = NewVariables(function, function.signature.params);
  entry.terminator = JumpTo(loop, entry.params, function.position);
  for (Block& block : function.blocks) {
    if (!is_self_call(block)) continue;
    block.terminator = JumpTo(loop, block.terminator.args, block.terminator.position);
  }
  std::vector<Instruction> body = std::exchange(function.blocks[loop].instructions, {});
  ResetLocals(function, loop, 0);
  Append(function.blocks[loop].instructions, body);
  return count;
}

// Makes a terminator of the callee do in the caller what it did by way of `call`.
void Redirect(const Module& module, Function& caller, BlockId block, const Terminator& call) {
  Terminator& exit = caller.blocks[block].terminator;
  const bool has_handler = call.edges.size() > 1;
  if (exit.op == Op::kReturn || (exit.op == Op::kRaise && has_handler)) {
    const Edge& onward = call.edges[exit.op == Op::kReturn ? 0 : 1];
    Append(exit.args, onward.args);
    exit = JumpTo(onward.target, std::move(exit.args), exit.position);
  }
  if (!ir::IsCall(exit.op)) return;
  const ir::Signature& signature = ir::CalleeSignature(module, caller, exit);
  const bool needs_dead_end = ir::IsTailCall(exit.op) && !signature.returns;
  if (ir::IsTailCall(exit.op)) {
    exit.op = exit.op == Op::kTailCall ? Op::kCall : Op::kCallIndirect;
    exit.edges = {needs_dead_end ? Edge{BlockId(caller.blocks.size())} : call.edges[0]};
  }
  const bool needs_handler = has_handler && signature.raises && exit.edges.size() == 1;
  if (needs_handler) exit.edges.push_back(call.edges[1]);
  if (needs_dead_end) caller.blocks.Add({});
}

// Notes in the blocks from `first` on, which are a copy of `callee`, the call that they stand for.
void NoteFrames(Module& module, Function& caller, size_t first, const Function& callee,
                ir::Position call) {
  constexpr size_t kLongestList = 1000;
  std::vector<std::string>& frames = module.inlined_frames;
  const std::string outer = (callee.is_stub ? "" : callee.name + "\n") + frames[call.inlined];
  absl::flat_hash_map<uint32_t, uint32_t> extended;
  for (Block& block : std::views::drop(caller.blocks, first)) {
    ir::ForEachInstruction(block, [&](Instruction& instruction) {
      uint32_t& inlined = instruction.position.inlined;
      const auto [entry, is_new] = extended.try_emplace(inlined, frames.size());
      if (is_new) {
        const std::string list = frames[inlined] + outer;
        frames.push_back(list.substr(0, list.rfind('\n', kLongestList) + 1));
      }
      inlined = entry->second;
    });
  }
}

// The blocks from `first` on are a copy of `callee`. What it enters or calls with no marker open is
// now called by the caller, at `call`.
void NoteCallPosition(Function& caller, size_t first, const Function& callee, ir::Position call) {
  ir::SourceStacks stacks(callee);
  for (const BlockId id : callee.blocks.ids()) {
    ir::SourceStacks::Id stack = stacks.AtStart(id);
    ir::ForEachInstruction(caller.blocks[BlockId(first + id.index)], [&](Instruction& instruction) {
      const bool is_outside = stack == ir::SourceStacks::kEmpty;
      stack = stacks.After(stack, instruction);
      if (!is_outside || (instruction.op != Op::kEnter && !ir::IsCall(instruction.op))) return;
      instruction.position = {call.file, call.line, call.column, instruction.position.inlined};
    });
  }
}

// Gives the blocks from `first` on, which are a copy of `callee`, their share of its counts.
void ScaleCounts(Function& caller, size_t first, const Function& callee, uint64_t calls) {
  if (!caller.runs || callee.runs <= calls) return;
  for (Block& block : std::views::drop(caller.blocks, first)) {
    for (Edge& edge : block.terminator.edges) {
      if (edge.weight == 0) continue;
      const uint64_t count = analysis::CountOfWeight(edge.weight);
      edge.weight = analysis::WeightOfCount((count * calls + *callee.runs - 1) / *callee.runs);
    }
  }
}

struct InlineOptions : Options {
  uint64_t small = Number("small", 40, {.most = 1000},
                          "The size of the largest function that is copied into a loop, or where "
                          "it gets a new object; elsewhere half that.");
  uint64_t recursive =
      Number("recursive", 30, {.most = 1000},
             "The size of the largest function that is copied, once, into its own cycle of calls.");
  bool once = Flag("once", true, "Inline functions that have only one call.");
  uint64_t max_size = Number("max-size", 2000, {.most = 1'000'000},
                             "The size up to which such functions may grow a caller.");
  uint64_t early_exits = Number("early-exits", 24, {.most = 1000},
                                "The size of the largest part of a function that returns at once, "
                                "and is copied into loops and recursions without the rest.");
  uint64_t hot = Number("hot", 250, {.most = 10'000},
                        "The size of the largest function that is copied into a call that a "
                        "profile shows to be hot.");
  uint64_t growth = Number("growth", 8, {.most = 1'000'000},
                           "How many times a caller's weight the copies in it may have.");
};

class Inliner {
 public:
  Inliner(Module& module, ModuleContext& context, const InlineOptions& options)
      : module_(module), context_(context), options_(options) {}

  absl::Status Run() {
    INGOT_RETURN_IF_ERROR(Tidy());
    InlineSmall();
    INGOT_RETURN_IF_ERROR(Tidy());
    if (options_.once && InlineOnlyCalls()) INGOT_RETURN_IF_ERROR(Tidy());
    if (options_.early_exits > 0) InlineEarlyExits();
    return absl::OkStatus();
  }

 private:
  absl::Status Tidy() {
    INGOT_RETURN_IF_ERROR(
        context_.ForEachFunction([](Function& function, FunctionContext& context) {
          ir::RemoveUnreachableBlocks(function);
          context.changes.Add("loops", LoopSelfTailCalls(function, context.id));
        }));
    context_.changes.Add("unused-declarations",
                         ir::RemoveUnusedDeclarations(module_, context_.executor()));
    sizes_.resize(module_.functions.size());
    context_.executor().ParallelFor(sizes_.size(), [&](size_t index) {
      sizes_[FunctionId(index)] = SizeOf(module_.functions[FunctionId(index)]);
    });
    return absl::OkStatus();
  }

  // By the index of a function, and then of a block.
  std::vector<std::vector<bool>> FindBlocksInLoops() {
    std::vector<std::vector<bool>> is_in_loop(module_.functions.size());
    context_.executor().ParallelFor(is_in_loop.size(), [&](size_t index) {
      const Function& function = module_.functions[FunctionId(index)];
      if (function.blocks.empty()) return;
      const analysis::LoopForest loops(ir::ControlFlowGraph(function), ir::kEntryBlock.index);
      for (const BlockId id : function.blocks.ids()) {
        is_in_loop[index].push_back(loops.Depth(id.index) > 0);
      }
    });
    return is_in_loop;
  }

  // Inlines, one level deep, the calls for which `body_of` gives a body, while there is room.
  template <typename BodyOf>
  void InlineCalls(FunctionId id, absl::string_view kind, BodyOf body_of) {
    Function& caller = module_.functions[id];
    if (context_.Skips(caller)) return;
    const size_t old_blocks = caller.blocks.size();
    const analysis::RunCounts counts(caller);
    std::optional<size_t> room;
    for (const BlockId site : caller.blocks.ids()) {
      const FunctionId callee = DirectCallee(caller.blocks[site]);
      const Function* body = callee.valid() ? body_of(callee, site, counts.Of(site)) : nullptr;
      if (body == nullptr || body->blocks.empty()) continue;
      if (!room) room = RoomToGrow(WeightOf(caller), options_.growth);
      const size_t weight = WeightOf(*body);
      if (weight > *room) break;
      *room -= weight;
      const size_t first_copy = caller.blocks.size();
      Splice(module_, caller, site, *body);
      ScaleCounts(caller, first_copy, *body, counts.Of(site));
      context_.changes.Add(kind);
    }
    if (caller.blocks.size() > old_blocks) sizes_[id] = SizeOf(caller);
  }

  void InlineSmall() {
    const ir::Graph calls = ir::CallGraph(module_);
    const ir::Components components(calls);
    const auto is_recursive = [&](uint32_t node) {
      return std::ranges::any_of(calls.Successors(node), [&](uint32_t callee) {
        return components.of[callee] == components.of[node];
      });
    };
    const uint64_t least_hot = analysis::LeastHotCount(module_);
    const auto is_hot = [&](size_t size, uint64_t count) {
      return count >= least_hot && size <= options_.hot;
    };
    const std::vector<std::vector<bool>> is_in_loop = FindBlocksInLoops();
    IdVector<FunctionId, bool> is_finished(calls.size(), false);  // And not recursive.
    for (const absl::Span<const uint32_t> members : MembersOf(components)) {
      std::map<FunctionId, std::pair<Function, size_t>> copies;  // With their sizes.
      for (const uint32_t node : members) {
        const FunctionId id(node);
        const Function& caller = module_.functions[id];
        if (caller.blocks.empty()) continue;
        const auto is_worth_it = [&](size_t size, BlockId site, uint64_t count) {
          if (size <= options_.small / 2 || is_hot(size, count)) return true;
          if (size > options_.small || (caller.runs && count == 0)) return false;
          return is_in_loop[node][site.index] || PassesNewObject(caller.blocks[site]);
        };
        InlineCalls(id, "small-calls", [&](FunctionId callee, BlockId site, uint64_t count) {
          const bool is_chosen = is_finished[callee] && is_worth_it(sizes_[callee], site, count);
          return is_chosen ? &module_.functions[callee] : nullptr;
        });
        const size_t size = sizes_[id];
        if (!is_recursive(node)) {
          is_finished[id] = true;
        } else if ((size <= options_.recursive || is_hot(size, caller.runs.value_or(0))) &&
                   !WrapsOwnResult(caller, id)) {
          copies.emplace(id, std::pair(caller, size));
        }
      }
      if (copies.empty()) continue;
      const auto copy_of = [&](FunctionId callee, BlockId, uint64_t count) -> const Function* {
        const auto found = copies.find(callee);
        if (found == copies.end()) return nullptr;
        const auto& [copy, size] = found->second;
        return size <= options_.recursive || is_hot(size, count) ? &copy : nullptr;
      };
      for (const uint32_t node : members) InlineCalls(FunctionId(node), "recursive-calls", copy_of);
    }
  }

  // From the callers down, so that a chain of such functions is copied once and not at every link.
  // Tells whether it copied any.
  bool InlineOnlyCalls() {
    const ir::Graph calls = ir::CallGraph(module_);
    const IdVector<FunctionId, bool> escapes = ir::EscapingFunctions(module_);
    const auto has_one_call = [&](FunctionId id) {
      return !escapes[id] && calls.Predecessors(id.index).size() == 1;
    };
    std::vector<FunctionId> callers;
    for (const FunctionId id : module_.functions.ids()) {
      if (!has_one_call(id)) callers.push_back(id);
    }
    bool has_copied = false;
    while (!callers.empty()) {
      const FunctionId id = callers.back();
      callers.pop_back();
      Function& caller = module_.functions[id];
      const bool is_skipped = context_.Skips(caller);
      for (BlockId site(0); site.index < caller.blocks.size(); ++site.index) {
        const FunctionId callee = DirectCallee(caller.blocks[site]);
        if (!callee.valid() || !has_one_call(callee)) continue;
        if (is_skipped || sizes_[id] + sizes_[callee] > options_.max_size) {
          callers.push_back(callee);
          continue;
        }
        Splice(module_, caller, site, module_.functions[callee]);
        sizes_[id] += sizes_[callee];
        context_.changes.Add("only-calls");
        has_copied = true;
      }
    }
    return has_copied;
  }

  void InlineEarlyExits() {
    IdVector<FunctionId, std::optional<Function>> parts(module_.functions.size());
    context_.executor().ParallelFor(parts.size(), [&](size_t index) {
      parts[FunctionId(index)] = EarlyExitsOf(module_, FunctionId(index), options_.early_exits);
    });
    const ir::Components components(ir::CallGraph(module_));
    const std::vector<std::vector<bool>> is_in_loop = FindBlocksInLoops();
    for (const FunctionId id : module_.functions.ids()) {
      const Function& caller = module_.functions[id];
      if (caller.blocks.empty() || WrapsOwnResult(caller, id)) continue;
      const size_t old_blocks = caller.blocks.size();
      InlineCalls(id, "early-exits", [&](FunctionId callee, BlockId site, uint64_t count) {
        const bool repeats = components.of[callee.index] == components.of[id.index] ||
                             is_in_loop[id.index][site.index];
        const bool is_cold = caller.runs && count == 0;
        const bool is_tail_call = caller.blocks[site].terminator.op == Op::kTailCall;
        const bool is_chosen = parts[callee] && repeats && !is_cold && !is_tail_call;
        return is_chosen ? &*parts[callee] : nullptr;
      });
      if (caller.blocks.size() > old_blocks) ir::RemoveUnreachableBlocks(module_.functions[id]);
    }
  }

  Module& module_;
  ModuleContext& context_;
  const InlineOptions& options_;
  IdVector<FunctionId, size_t> sizes_;
};

absl::Status Inline(Module& module, ModuleContext& context, const InlineOptions& options) {
  return Inliner(module, context, options).Run();
}

}  // namespace

// Markers count for nothing, so that profiles measure the same code.
size_t SizeOf(const Function& function) {
  constexpr size_t kOperandsPerInstruction = 4, kCasesPerInstruction = 2, kPartsPerInstruction = 8;
  constexpr size_t kPassedPerInstruction = 32;
  constexpr size_t kGuardOfTrap = 2;  // A test and a branch, which the processor predicts.
  size_t size = 0;
  size_t guards = 0;
  size_t passed = 0;                      // Parameters, and the operands of edges and returns.
  size_t parts = function.locals.size();  // What is free still has to be copied.
  for (const Block& block : function.blocks) {
    ir::ForEachInstruction(block, [&](const Instruction& instruction) {
      const Op op = instruction.op;
      const bool is_free = op == Op::kJump || op == Op::kReturn || op == Op::kUnreachable ||
                           op == Op::kCopy || ir::IsProfileMarker(op) || op == Op::kTrap ||
                           OnlyChangesType(function, instruction);
      size += is_free ? 0 : 1 + instruction.args.size() / kOperandsPerInstruction;
    });
    size += block.terminator.cases.size() / kCasesPerInstruction;
    guards += block.terminator.op == Op::kTrap ? kGuardOfTrap : 0;
    parts += block.length();
    passed += block.params.size();
    ir::ForEachTerminatorUse(block.terminator, [&](ValueId) { ++passed; });
  }
  size -= std::min(guards, size / 2);
  return std::max({size, parts / kPartsPerInstruction, passed / kPassedPerInstruction});
}

void Splice(Module& module, Function& caller, BlockId site, const Function& callee) {
  // Each exit of the callee gets a copy of an edge of the call, so that must be short.
  constexpr size_t kMostCopiedArgs = 64;
  for (size_t edge = 0; edge < caller.blocks[site].terminator.edges.size(); ++edge) {
    const size_t args = caller.blocks[site].terminator.edges[edge].args.size();
    if (args > kMostCopiedArgs) ir::SplitEdge(caller, site, edge);
  }
  const size_t first_local = caller.locals.size();
  const BlockId body =
      ir::CloneBlocks(callee, ir::AllBlocks(callee), caller, {.keep_value_names = true}).first;
  ResetLocals(caller, site, first_local);

  // A stub that takes in the function that it wraps is no mere wrapper any more.
  const std::vector<TypeId>& outer = caller.signature.params;
  const std::vector<TypeId>& inner = callee.signature.params;
  const bool shares_captures = !outer.empty() && !inner.empty() && outer[0] == inner[0];
  if (shares_captures && !callee.is_stub) caller.is_stub = false;

  const Terminator call = std::move(caller.blocks[site].terminator);
  caller.blocks[site].terminator = JumpTo(body, call.args, call.position);
  if (module.keeps_frames) NoteFrames(module, caller, body.index, callee, call.position);
  if (HasScopeMarkers(callee)) NoteCallPosition(caller, body.index, callee, call.position);
  if (call.op == Op::kTailCall) return;
  for (size_t index = 0; index < callee.blocks.size(); ++index) {
    Redirect(module, caller, BlockId(body.index + index), call);
  }
}

INGOT_EXPORT_PASS(Inline);

}  // namespace ingot::passes
