// Lets threads start on stacks of their own.
//
// The Basis Library makes every thread from one copy of the stack, which the main function takes as
// it starts. A copied stack can only run where it was, so each switch between threads would have to
// move one out and the other in. But a function that never returns needs no frame below its own,
// and the rest of it is a function of the values that are live:
//
//   ccall @copy_current()          %live = new 0, %x
//   ... uses %x ...          =>    ccall @copy_as_call(caddress @main.start, %live)
//                                  tail_call @main.rest(%x)
//
// `main.start` unpacks the record, and calls `main.rest` too.
#include <algorithm>
#include <optional>
#include <utility>

#include "pipeline/formats/ssa2/functions.h"
#include "pipeline/ir/builder.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/graph.h"

namespace ingot::ssa2 {
namespace {

using ir::BlockId;
using ir::Op;

constexpr char kStartSymbol[] = "ingot_thread_start";

struct Site {
  BlockId block;
  size_t index = 0;
};

// Source markers must balance within a function.
bool CanBeCut(const ir::Function& function) {
  const auto has_marker = [](const ir::Block& block) {
    return std::ranges::count(block.instructions, Op::kEnter, &ir::Instruction::op) > 0;
  };
  return !function.signature.returns && !function.signature.raises && function.locals.empty() &&
         std::ranges::none_of(function.blocks, has_marker);
}

std::optional<Site> FirstCopy(const ir::Module& module, const ir::Function& function) {
  for (const BlockId id : ir::ReversePostorder(function)) {
    const std::vector<ir::Instruction>& instructions = function.blocks[id].instructions;
    const auto call = std::ranges::find_if(instructions, [&](const ir::Instruction& instruction) {
      return instruction.op == Op::kForeignCall && !instruction.result.valid() &&
             module.foreigns[instruction.foreign()].symbol == kCopyCurrentSymbol;
    });
    if (call != instructions.end())
      return Site{id, static_cast<size_t>(call - instructions.begin())};
  }
  return std::nullopt;
}

std::vector<BlockId> ReachedFrom(const ir::Function& function, BlockId first) {
  const ir::DepthFirstWalk walk(ir::ControlFlowGraph(function), first.index);
  return {walk.preorder.begin(), walk.preorder.end()};
}

// The record's first field is mutable, so that it is an object, which C can hold.
ir::TypeId RecordOf(ir::Module& module, const std::vector<ir::TypeId>& types) {
  std::vector<ir::Field> fields = {{ir::kI64, true}};
  for (const ir::TypeId type : types) fields.push_back({type});
  return module.types.Record(std::move(fields));
}

ir::Function MakeStart(const ir::Module& module, ir::TypeId record, ir::FunctionId rest) {
  ir::Function start;
  start.c_name = kStartSymbol;
  start.signature = module.functions[rest].signature;
  start.signature.params = {record};
  ir::Builder builder(module, start);
  builder.SetBlock(builder.AddBlock({record}));
  ir::ValueList live;
  for (uint32_t field = 1; field < module.types[record].fields.size(); ++field) {
    live.push_back(
        builder.Emit(Op::kGet, {builder.Param(ir::kEntryBlock, 0)}, ir::Member{0, field}));
  }
  builder.Terminate(Op::kTailCall, std::move(live), {}, {rest.index});
  return start;
}

// Copies the blocks into a function of the values that they use, and gives those.
ir::ValueList CopyOut(const ir::Module& module, const ir::Function& main,
                      const std::vector<BlockId>& blocks, ir::Function& rest) {
  ir::Builder builder(module, rest);
  builder.SetBlock(builder.AddBlock());
  const ir::Clone clone = ir::CloneBlocks(main, blocks, rest, {.keep_value_names = true});
  builder.Jump(clone.first);
  rest.signature = main.signature;
  rest.signature.params.clear();
  ir::ValueList live;
  for (const auto& [outside, inside] : clone.inputs) {
    live.push_back(outside);
    rest.blocks[ir::kEntryBlock].params.push_back(inside);
    rest.signature.params.push_back(rest.TypeOf(inside));
  }
  return live;
}

// Says whether it found a copy to replace.
bool CutAtFirstCopy(ir::Module& module, ir::FunctionId id) {
  if (!CanBeCut(module.functions[id])) return false;
  const std::optional<Site> site = FirstCopy(module, module.functions[id]);
  if (!site) return false;
  ir::Function main = module.functions[id];
  const std::vector<BlockId> after =
      ReachedFrom(main, ir::SplitBlock(main, site->block, site->index + 1));
  const bool is_in_loop = std::ranges::count(after, site->block) > 0;
  if (is_in_loop) return false;
  ir::Function rest;
  ir::ValueList live = CopyOut(module, main, after, rest);
  if (live.size() > ir::kMaxParams) return false;

  ir::FreshNames names(module);
  rest.name = names.Take(main.name + ".rest");
  const ir::TypeId record = RecordOf(module, rest.signature.params);
  const ir::FunctionId rest_id = module.functions.Add(std::move(rest));
  ir::Function start = MakeStart(module, record, rest_id);
  start.name = names.Take(main.name + ".start");
  module.functions.Add(std::move(start));
  const ir::ForeignId start_symbol = ir::AddRuntimeForeign(module, {.symbol = kStartSymbol}, '_');
  const ir::ForeignId copy_as_call =
      ir::AddRuntimeForeign(module,
                            {.symbol = "ingot_sml_thread_copy_as_call_v2",
                             .params = {{ir::kPtr}, {record}},
                             .kind = ir::Foreign::Kind::kCollects},
                            '_');

  main.blocks[site->block].instructions.pop_back();
  ir::Builder builder(module, main);
  builder.SetBlock(site->block);
  ir::ValueList fields = live;
  fields.insert(fields.begin(), builder.Constant(ir::kI64, 0));
  const ir::ValueList arguments = {
      builder.Emit(Op::kForeignAddress, ir::kPtr, {}, {start_symbol.index}),
      builder.Emit(Op::kNew, record, std::move(fields))};
  builder.Emit(Op::kForeignCall, ir::TypeId(), arguments, {copy_as_call.index});
  builder.Terminate(Op::kTailCall, std::move(live), {}, {rest_id.index});
  ir::Compact(main);
  module.functions[id] = std::move(main);
  return true;
}

}  // namespace

void StartThreadsOnOwnStacks(ir::Module& module) {
  const bool is_symbol_taken =
      std::ranges::count(module.foreigns, kStartSymbol, &ir::Foreign::symbol) > 0;
  if (!module.reenters_stacks || is_symbol_taken) return;
  for (const ir::FunctionId id : module.functions.ids()) {
    if (CutAtFirstCopy(module, id)) return;
  }
}

}  // namespace ingot::ssa2
