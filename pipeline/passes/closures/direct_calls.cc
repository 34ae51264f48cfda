// `direct-calls` makes calls of known closures direct, so that they can be inlined and the closures
// need not be allocated. Unlike `shrink`, it follows a closure through parameters and captures.
//
//   func @twice(%f: Fn, %x: i64) -> i64 {      func @twice(%env: Env, %x: i64) -> i64 {
//     %y = call_indirect %f(%x)            =>    %y = call @add(%env, %x)
//
// A parameter or captured variable that only ever holds closures of one function is changed to hold
// their captures, and the closure is made again where it is read. `shrink` then sees what is
// called.
//
// A function that calls a parameter which holds different closures, as `map` does, is first copied
// for each known one. Direct calls of stubs are replaced by their bodies.
#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/calls/inline.h"
#include "pipeline/passes/closures/closure_flow.h"
#include "pipeline/passes/closures/closure_sets.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/scalar/clean_up.h"
#include "pipeline/support/status_macros.h"

namespace ingot::passes {
namespace {

struct DirectCallsOptions : Options {
  uint64_t max_size =
      Number("max-size", 150, {.most = 1'000'000},
             "The size of the largest function that is copied for a closure that it is given.");
  uint64_t max_stub_size = Number("max-stub-size", 200, {.most = 10'000},
                                  "The size of the largest stub that is inlined.");
  uint64_t rounds = Number("rounds", 6, {.most = 100},
                           "Through how many calls that were indirect it follows a closure.");
  uint64_t growth = Number("growth", 8, {.most = 1'000'000},
                           "How many times the module's weight the copies of stubs may have.");
};

TypeId CapturesType(const Module& module, const KnownClosure& closure) {
  return module.functions[closure.function].signature.params[0];
}

// By function and parameter: whether it takes captures from now on.
using ChangedParams = IdVector<FunctionId, std::vector<bool>>;

// Changes the places of one function that hold a known closure, and what flows into them.
class BodyRewriter {
 public:
  BodyRewriter(Module& module, const ClosureFlow& flow, const ChangedParams& changed, FunctionId id)
      : module_(module), flow_(flow), changed_(changed), id_(id) {}

  // Gives the number of parameters and reads that it changed.
  size_t Run() {
    FindCasts();
    captures_.resize(function_.values.size());
    takes_captures_.resize(function_.blocks.size());
    for (const BlockId block : function_.blocks.ids()) ChangeParams(block);
    for (const BlockId block : ir::ReversePostorder(function_)) Rewrite(block);
    return count_;
  }

 private:
  // What a cast produces keeps its type. If other values join it, they get a block of their own.
  void FindCasts() {
    for (const BlockId block : function_.blocks.ids()) {
      const Terminator& cast = function_.blocks[block].terminator;
      if (cast.op != Op::kAnyCast) continue;
      const ValueId operand = cast.args[0];
      if (!flow_.OfValue(id_, function_.blocks[cast.edges[0].target].params[0])) continue;
      const BlockId success = ir::SplitEdge(function_, block, 0);
      cast_from_[function_.blocks[success].params[0]] = operand;
    }
  }

  // Appends what defines `closure` anew, and gives the variable that is to hold its captures.
  ValueId Remake(ValueId closure, const KnownClosure& known, std::vector<Instruction>& code) {
    captures_[closure] = function_.NewVariable(CapturesType(module_, known));
    const bool is_wrapped = function_.TypeOf(closure) == ir::kAny;
    const ValueId made = is_wrapped ? function_.NewVariable(known.type) : closure;
    code.push_back({Op::kClosure, made, {captures_[closure]}, {known.function.index}});
    if (is_wrapped) code.push_back({Op::kAnyFrom, closure, {made}});
    ++count_;
    return captures_[closure];
  }

  void ChangeParams(BlockId id) {
    Block& block = function_.blocks[id];
    std::vector<Instruction> prologue;
    for (ValueId& param : block.params) {
      const std::optional<KnownClosure> known = flow_.OfValue(id_, param);
      takes_captures_[id].push_back(known.has_value());
      if (known) param = Remake(param, *known, prologue);
    }
    Prepend(block.instructions, prologue);
  }

  ValueId CapturesOf(ValueId closure) {
    const Value value = function_.values[closure];
    return value.is_global() ? function_.Intern(flow_.CapturesOf(value.global()))
                             : captures_[closure];
  }

  void PassCaptures(ValueId& operand) { operand = CapturesOf(operand); }

  void Rewrite(Instruction instruction, std::vector<Instruction>& code) {
    const Op op = instruction.op;
    const ValueId result = instruction.result;
    const std::optional<KnownClosure> known =
        result.valid() ? flow_.OfValue(id_, result) : std::nullopt;
    if (op == Op::kNew) {
      for (uint32_t field = 0; field < instruction.args.size(); ++field) {
        if (flow_.OfField(function_.TypeOf(result), field)) PassCaptures(instruction.args[field]);
      }
    } else if (known && op != Op::kGet && !captures_[result].valid()) {
      captures_[result] =
          op == Op::kClosure ? instruction.args[0] : CapturesOf(instruction.args[0]);
    }
    code.push_back(std::move(instruction));
    if (known && op == Op::kGet) {
      const size_t index = code.size() - 1;
      const ValueId captures = Remake(result, *known, code);
      code[index].result = captures;
    }
  }

  void Rewrite(BlockId id) {
    Block& block = function_.blocks[id];
    const ValueId first = block.params.empty() ? ValueId() : block.params[0];
    if (cast_from_.contains(first)) captures_[first] = CapturesOf(cast_from_[first]);
    std::vector<Instruction> code;
    code.reserve(block.instructions.size());
    for (Instruction& instruction : block.instructions) Rewrite(std::move(instruction), code);
    Terminator& exit = block.terminator;
    const size_t changed_count = ir::IsDirectCall(exit.op) ? changed_[exit.function()].size() : 0;
    for (size_t index = 0; index < changed_count; ++index) {
      if (changed_[exit.function()][index]) PassCaptures(exit.args[index]);
    }
    for (Edge& edge : exit.edges) {
      const size_t produced = ir::ProducedCount(function_, edge);
      for (size_t index = 0; index < edge.args.size(); ++index) {
        if (takes_captures_[edge.target][produced + index]) PassCaptures(edge.args[index]);
      }
    }
    block.instructions = std::move(code);
  }

  Module& module_;
  const ClosureFlow& flow_;
  const ChangedParams& changed_;
  const FunctionId id_;
  Function& function_ = module_.functions[id_];
  IdVector<ValueId, ValueId> captures_;   // Of each known closure.
  std::map<ValueId, ValueId> cast_from_;  // By what a cast produces: its operand.
  IdVector<BlockId, std::vector<bool>> takes_captures_;
  size_t count_ = 0;
};

class DirectCaller {
 public:
  DirectCaller(Module& module, ModuleContext& context, const DirectCallsOptions& options)
      : module_(module), context_(context), options_(options) {
    size_t weight = 0;
    for (const Function& function : module.functions) {
      room_for_copies_ += SizeOf(function);
      weight += WeightOf(function);
    }
    room_for_stubs_ = RoomToGrow(weight, options.growth);
  }

  absl::Status Run() {
    INGOT_RETURN_IF_ERROR(Tidy());
    // Each round follows closures through one more call that was indirect, or one more copy.
    for (uint64_t round = 0; round < options_.rounds; ++round) {
      ClosureFlow flow(module_);
      if (CopyForKnownArguments(flow)) flow = ClosureFlow(module_);
      if (!PassCaptures(flow)) break;
      INGOT_RETURN_IF_ERROR(Tidy());
    }
    context_.changes.Add("dropped-captures", DropUnusedCaptures(module_));
    return absl::OkStatus();
  }

 private:
  // The positions of arguments, and the closures that they are.
  using Bindings = std::vector<std::pair<size_t, KnownClosure>>;

  absl::Status Tidy() {
    // All of them, as the callers and builders too have closures left that nothing uses.
    INGOT_RETURN_IF_ERROR(context_.ForEachFunction(Shrink));
    IdVector<FunctionId, size_t> stub_weights;  // Of the stubs that are small enough.
    for (const Function& function : module_.functions) {
      const bool is_small_stub = function.is_stub && !function.blocks.empty() &&
                                 SizeOf(function) <= options_.max_stub_size;
      stub_weights.Add(is_small_stub ? WeightOf(function) : SIZE_MAX);
    }
    IdVector<FunctionId, bool> is_touched(module_.functions.size(), false);
    for (const FunctionId id : module_.functions.ids()) {
      Function& caller = module_.functions[id];
      if (caller.is_stub || context_.Skips(caller)) continue;
      for (const BlockId site : caller.blocks.ids()) {
        const Terminator& call = caller.blocks[site].terminator;
        if (!ir::IsDirectCall(call.op) || stub_weights[call.function()] > room_for_stubs_) continue;
        room_for_stubs_ -= stub_weights[call.function()];
        Splice(module_, caller, site, module_.functions[call.function()]);
        is_touched[id] = true;
        context_.changes.Add("bypassed-stubs");
      }
    }
    INGOT_RETURN_IF_ERROR(context_.ForEachFunction([&](Function& function, FunctionContext& own) {
      if (is_touched[own.id]) Shrink(function, own);
    }));
    for (Function& function : module_.functions) ir::RemoveUnreachableBlocks(function);
    context_.changes.Add("unused-declarations",
                         ir::RemoveUnusedDeclarations(module_, context_.executor()));
    return absl::OkStatus();
  }

  Bindings KnownArguments(const ClosureFlow& flow, FunctionId caller, const Terminator& call) {
    const Function& callee = module_.functions[call.function()];
    Bindings bindings;
    if (callee.blocks.empty() || callee.is_stub) return bindings;
    for (size_t index = 0; index < call.args.size(); ++index) {
      const ValueId param = callee.blocks.front().params[index];
      const std::optional<KnownClosure> known = flow.OfValue(caller, call.args[index]);
      if (known && flow.IsCalled(call.function(), param) && !flow.OfValue(call.function(), param)) {
        bindings.emplace_back(index, *known);
      }
    }
    return bindings;
  }

  // Gives the original if it is too large.
  FunctionId Copy(FunctionId original, size_t size, const Bindings& bindings,
                  ir::FreshNames& names) {
    if (size > options_.max_size || size > room_for_copies_) return original;
    room_for_copies_ -= size;
    const FunctionId id(module_.functions.size());
    Function copy = module_.functions[original];
    copy.name = names.Take(
        absl::StrCat(copy.name, ".", module_.functions[bindings[0].second.function].name));
    copy.linkage = ir::Linkage::kLocal;
    copy.c_name.clear();
    const ValueList params = copy.blocks.front().params;
    for (Block& block : copy.blocks) {
      Terminator& call = block.terminator;
      if (!ir::IsDirectCall(call.op) || call.function() != original) continue;
      const auto is_passed_on = [&](size_t index) { return call.args[index] == params[index]; };
      if (std::ranges::all_of(bindings, is_passed_on, &Bindings::value_type::first)) {
        call.set_function(id);
      }
    }
    context_.changes.Add("specialized");
    return module_.functions.Add(std::move(copy));
  }

  bool CopyForKnownArguments(const ClosureFlow& flow) {
    struct Site {
      FunctionId caller;
      BlockId block;
      FunctionId copy;
    };
    ir::FreshNames names(module_);
    std::map<std::pair<FunctionId, Bindings>, FunctionId> copies;
    std::map<FunctionId, size_t> sizes;
    std::vector<Site> sites;
    for (const FunctionId id : module_.functions.ids()) {
      if (context_.Skips(module_.functions[id])) continue;
      for (const BlockId block : module_.functions[id].blocks.ids()) {
        const Terminator& call = module_.functions[id].blocks[block].terminator;
        if (!ir::IsDirectCall(call.op)) continue;
        const FunctionId callee = call.function();
        const Bindings bindings = KnownArguments(flow, id, call);
        if (bindings.empty()) continue;
        FunctionId& copy = copies[{callee, bindings}];
        if (!sizes.contains(callee)) sizes[callee] = SizeOf(module_.functions[callee]);
        if (!copy.valid()) copy = Copy(callee, sizes[callee], bindings, names);
        if (copy != callee) sites.push_back({id, block, copy});
      }
    }
    // Only now, so that every copy is made of an unchanged original.
    for (const auto& [caller, block, copy] : sites) {
      module_.functions[caller].blocks[block].terminator.set_function(copy);
    }
    return !sites.empty();
  }

  void ChangeCaptures(const ClosureFlow& flow) {
    for (const TypeId id : module_.types.ids()) {
      if (module_.types.kind(id) != TypeKind::kCaptures) continue;
      ir::Type type = module_.types[id];
      for (uint32_t field = 0; field < type.fields.size(); ++field) {
        const std::optional<KnownClosure> known = flow.OfField(id, field);
        if (!known) continue;
        type.fields[field].type = CapturesType(module_, *known);
        context_.changes.Add("known-captures");
      }
      module_.types.Define(id, std::move(type));
    }
    for (Global& global : module_.globals) {
      if (global.kind != Global::Kind::kObject) continue;
      for (uint32_t field = 0; field < global.args.size(); ++field) {
        Value& arg = global.args[field];
        if (flow.OfField(global.type, field)) arg = flow.CapturesOf(arg.global());
      }
    }
  }

  bool PassCaptures(const ClosureFlow& flow) {
    ChangedParams changed(module_.functions.size());
    for (const FunctionId id : module_.functions.ids()) {
      Function& function = module_.functions[id];
      if (function.blocks.empty()) continue;
      for (size_t index = 0; index < function.signature.params.size(); ++index) {
        const auto known = flow.OfValue(id, function.blocks.front().params[index]);
        changed[id].push_back(known.has_value());
        if (!known) continue;
        function.signature.params[index] = CapturesType(module_, *known);
        context_.changes.Add("known-parameters");
      }
    }
    ChangeCaptures(flow);
    size_t count = 0;
    for (const FunctionId id : module_.functions.ids()) {
      if (module_.functions[id].blocks.empty()) continue;
      count += BodyRewriter(module_, flow, changed, id).Run();
    }
    return count > 0;
  }

  Module& module_;
  ModuleContext& context_;
  const DirectCallsOptions& options_;
  size_t room_for_copies_ = 1000;  // And the module's own size.
  size_t room_for_stubs_ = 0;
};

absl::Status MakeCallsDirect(Module& module, ModuleContext& context,
                             const DirectCallsOptions& options) {
  if (!HasKind(module.types, TypeKind::kClosure)) return absl::OkStatus();
  return DirectCaller(module, context, options).Run();
}

}  // namespace

INGOT_EXPORT_PASS(MakeCallsDirect);

}  // namespace ingot::passes
