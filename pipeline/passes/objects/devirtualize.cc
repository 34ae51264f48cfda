// `devirtualize` uses what the whole of a sealed module shows of its objects. It makes a call
// direct if it has few targets, replaces a value that can only be one global, and decides the casts
// and the tests for bogus values and integers that always go one way. A field that nothing writes
// becomes immutable.
//
//   %method = get[2] %table                   %is_first = same %code, <code of @Circle.area>
//   %code = get[0] %method              =>    if %is_first then circle else square
//   call_indirect %code(%shape) to next     circle: call @Circle.area(%shape) to next
//                                           square: call @Square.area(%shape) to next
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "pipeline/ir/builder.h"
#include "pipeline/passes/objects/object_flow.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/scalar/clean_up.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

struct DevirtualizeOptions : Options {
  uint64_t origins =
      Number("origins", 12, {.least = 1, .most = 64},
             "How many kinds of object a value may be before only their common type is kept.");
  uint64_t targets = Number("targets", 3, {.most = 8},
                            "The most functions that an indirect call is made to choose between.");
};

size_t FreezeUnwrittenFields(Module& module) {
  ir::TypeTable& types = module.types;
  // A field is one in all the types that inherit it.
  const auto declared = [&](TypeId type, uint32_t field) {
    while (types[type].parent.valid() && field < types.Fields(types[type].parent).size()) {
      type = types[type].parent;
    }
    return std::pair(types[type].tag, field);
  };
  absl::flat_hash_set<std::pair<std::optional<uint32_t>, uint32_t>> written;
  for (const Function& function : module.functions) {
    for (const Instruction& set : InstructionsOf(function)) {
      if (set.op == Op::kSet) written.insert(declared(function.TypeOf(set.args[0]), set.field()));
    }
  }
  size_t frozen = 0;
  for (const TypeId id : types.ids()) {
    if (types.kind(id) != TypeKind::kRecord || types[id].tag < 1u || types[id].name.empty())
      continue;
    ir::Type type = types[id];
    for (uint32_t index = 0; index < type.fields.size(); ++index) {
      if (!type.fields[index].is_mutable || written.contains(declared(id, index))) continue;
      type.fields[index].is_mutable = false;
      ++frozen;
    }
    types.Define(id, std::move(type));
  }
  return frozen;
}

// By static object: a global that holds it as an `any`, if there is one.
IdVector<GlobalId, GlobalId> WrappersOf(const Module& module) {
  IdVector<GlobalId, GlobalId> wrappers(module.globals.size());
  for (const GlobalId id : module.globals.ids()) {
    const Global& global = module.globals[id];
    if (global.kind != Global::Kind::kAny || !global.args[0].is_global()) continue;
    GlobalId& wrapper = wrappers[global.args[0].global()];
    if (!wrapper.valid() || global.name < module.globals[wrapper].name) wrapper = id;
  }
  return wrappers;
}

class Rewriter {
 public:
  Rewriter(const ObjectFlow& flow, const IdVector<GlobalId, GlobalId>& wrappers,
           const DevirtualizeOptions& options, Function& function, FunctionContext& context)
      : flow_(flow),
        wrappers_(wrappers),
        options_(options),
        function_(function),
        context_(context) {}

  // The flow knows instructions by their addresses, so every question comes before any change.
  void Run() {
    IdVector<ValueId, ValueId> replacements = FindReplacements();
    std::vector<std::pair<BlockId, bool>> casts;
    std::vector<std::pair<BlockId, std::vector<FunctionId>>> calls;
    for (const BlockId block : function_.blocks.ids()) {
      const Terminator& terminator = function_.blocks[block].terminator;
      const Possibilities* operand = flow_.OfOperand(terminator);
      if (operand == nullptr) continue;
      if (terminator.op == Op::kAnyCast) {
        if (const auto passes = Passes(*operand, terminator.type()))
          casts.emplace_back(block, *passes);
      } else if (auto targets = TargetsOf(*operand); !targets.empty()) {
        calls.emplace_back(block, std::move(targets));
      }
    }
    for (const auto& [block, passes] : casts) DecideCast(block, passes);
    for (const auto& [block, targets] : calls) MakeDirect(block, targets);
    if (context_.changes.counts.empty()) return;
    ir::ReplaceUses(function_, std::move(replacements));
    context_.analyses.Invalidate();
    Shrink(function_, context_);
  }

 private:
  const Module& module() const { return context_.module; }

  IdVector<ValueId, ValueId> FindReplacements() {
    const auto definitions = DefinitionsOf(function_);
    IdVector<ValueId, ValueId> replacements(function_.values.size());
    for (const ValueId value : definitions.ids()) {
      const Instruction* definition = definitions[value];
      if (const GlobalId global = OnlyGlobal(value); global.valid()) {
        replacements[value] = function_.Intern(Value::OfGlobal(function_.TypeOf(value), global));
        context_.changes.Add("known-objects");
      } else if (definition != nullptr && function_.TypeOf(value) == ir::kBool) {
        const std::optional<bool> answer = AnswerOf(*definition, definitions);
        if (!answer) continue;
        replacements[value] = function_.Constant(ir::kBool, *answer);
        context_.changes.Add("decided-tests");
      }
    }
    return replacements;
  }

  GlobalId OnlyGlobal(ValueId value) const {
    const Possibilities* all = flow_.OfValue(context_.id, value);
    if (all == nullptr || all->may_be_bogus || all->may_be_integer || all->origins.size() != 1) {
      return {};
    }
    const Origin& origin = flow_.origins()[all->origins[0]];
    if (!origin.global.valid()) return {};
    if (function_.TypeOf(value) == ir::kAny) return wrappers_[origin.global];
    return function_.TypeOf(value) == origin.type ? origin.global : GlobalId();
  }

  std::optional<bool> AnswerOf(const Instruction& test,
                               const IdVector<ValueId, const Instruction*>& definitions) const {
    if (test.op == Op::kSame) {
      const Possibilities* left = flow_.OfOperand(test, 0);
      const Possibilities* right = flow_.OfOperand(test, 1);
      if (left == nullptr || right == nullptr || left->is_nothing()) return std::nullopt;
      const bool is_with_bogus = *right == Possibilities{.may_be_bogus = true};
      if (!is_with_bogus || function_.TypeOf(test.args[0]) != ir::kAny) return std::nullopt;
      if (*left == *right) return true;
      return left->may_be_bogus ? std::nullopt : std::optional(false);
    }
    // The lowest of an `any`'s bits tells an integer.
    const Instruction* bits = test.op == Op::kTrunc ? definitions[test.args[0]] : nullptr;
    if (bits == nullptr || bits->op != Op::kAnyBits) return std::nullopt;
    const Possibilities* all = flow_.OfOperand(*bits);
    if (all == nullptr || all->is_nothing()) return std::nullopt;
    if (!all->may_be_integer) return false;
    return *all == Possibilities{.may_be_integer = true} ? std::optional(true) : std::nullopt;
  }

  std::optional<bool> Passes(const Possibilities& operand, TypeId type) const {
    if (operand.is_nothing()) return std::nullopt;
    if (!operand.may_be_bogus && flow_.origins().AreAllWithin(operand, type)) return true;
    return flow_.origins().Within(operand, type).is_nothing() ? std::optional(false) : std::nullopt;
  }

  void DecideCast(BlockId block, bool passes) {
    const Terminator cast = function_.blocks[block].terminator;
    ir::Builder builder(module(), function_);
    builder.SetBlock(block);
    builder.SetPosition(cast.position);
    const ValueId passed =
        passes ? builder.Emit(Op::kAnyAssume, cast.type(), cast.args) : ValueId();
    function_.blocks[block].terminator = JumpAlong(cast, passes ? 0 : 1, passed);
    context_.changes.Add("decided-casts");
  }

  // By name, so that the order of the declarations makes no difference.
  std::vector<FunctionId> TargetsOf(const Possibilities& code) const {
    if (code.origins.size() > options_.targets) return {};
    std::vector<FunctionId> targets;
    for (const uint32_t origin : code.origins) targets.push_back(flow_.origins()[origin].function);
    std::ranges::sort(targets, {},
                      [&](FunctionId id) -> auto& { return module().functions[id].name; });
    return targets;
  }

  void MakeDirect(BlockId site, absl::Span<const FunctionId> targets) {
    Terminator call = function_.blocks[site].terminator;
    const ValueId code = call.args[0];
    call.op = ir::IsTailCall(call.op) ? Op::kTailCall : Op::kCall;
    call.args.erase(call.args.begin());
    ir::Builder builder(module(), function_);
    builder.SetPosition(call.position);
    for (const FunctionId target : targets) {
      call.set_function(target);
      if (target == targets.back()) break;
      const BlockId chosen = builder.AddBlock(), others = builder.AddBlock();
      function_.blocks[chosen].terminator = call;
      builder.SetBlock(std::exchange(site, others));
      const ValueId own = builder.Emit(Op::kCode, function_.TypeOf(code), {}, {target.index});
      builder.Branch(builder.Emit(Op::kSame, ir::kBool, {code, own}), {chosen}, {others});
    }
    function_.blocks[site].terminator = std::move(call);
    context_.changes.Add(targets.size() == 1 ? "direct-calls" : "guarded-calls");
  }

  const ObjectFlow& flow_;
  const IdVector<GlobalId, GlobalId>& wrappers_;
  const DevirtualizeOptions& options_;
  Function& function_;
  FunctionContext& context_;
};

absl::Status Devirtualize(Module& module, ModuleContext& context,
                          const DevirtualizeOptions& options) {
  if (!module.sealed) return absl::OkStatus();
  context.changes.Add("frozen-fields", FreezeUnwrittenFields(module));
  const ObjectFlow flow(module, options.origins);
  const IdVector<GlobalId, GlobalId> wrappers = WrappersOf(module);
  return context.ForEachFunction([&](Function& function, FunctionContext& own) {
    Rewriter(flow, wrappers, options, function, own).Run();
  });
}

}  // namespace

INGOT_EXPORT_PASS(Devirtualize);

}  // namespace ingot::passes
