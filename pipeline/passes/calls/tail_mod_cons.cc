// `tail-mod-cons` builds a list from its head, in a loop, where the program built it on the way
// back from a recursion. So a function such as `map` needs no stack as deep as its list is long.
//
//   %rest = call @map(%tail)          %cell = obj.new[0, 1] %head, ref 0
//   %cell = obj.new %head, %rest  =>  obj.store[8, 0] %last, %cell
//   return %cell                      jump loop(%tail, %first, %cell)
//
// The loop is a copy of the body that knows the first object and the one with the hole. The
// original runs once and makes the first object, so that short calls pay nothing. The hole holds
// zero until it is filled, and is filled through the write barrier, as a collection may come
// between. A continuation that returned twice would fill it twice, so those programs are left
// alone.
#include <algorithm>
#include <optional>

#include "pipeline/ir/builder.h"
#include "pipeline/ir/confined_values.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/object_shape.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

struct TailModConsOptions : Options {
  uint64_t max_size = Number("max-size", 1000, {.most = 1'000'000},
                             "The size of the largest function that is copied for the loop.");
};

// A self call, and in the block where it returns the one field that takes its result.
struct Site {
  BlockId block;
  size_t instruction = 0, field = 0;
  uint32_t offset = 0;
};

// Such a handler is there for a profile, and goes with the call.
bool OnlyClosesMarkers(const Function& function, const Edge& handler) {
  const Block& block = function.blocks[handler.target];
  return block.terminator.op == Op::kRaise && block.terminator.args == block.params &&
         handler.args.empty() &&
         std::ranges::count(block.instructions, Op::kLeave, &Instruction::op) ==
             std::ssize(block.instructions);
}

// What follows the call must be fit to run before it: it may only compute and allocate.
std::optional<Site> FindSite(const Function& function, FunctionContext& context, BlockId id) {
  const Terminator& call = function.blocks[id].terminator;
  if (call.op != Op::kCall || call.function() != context.id) return std::nullopt;
  const bool is_handled = call.edges.size() > 1 && !OnlyClosesMarkers(function, call.edges[1]);
  if (is_handled || !call.edges[0].args.empty()) return std::nullopt;
  const BlockId next = call.edges[0].target;
  const Block& after = function.blocks[next];
  if (after.terminator.op != Op::kReturn || after.terminator.args[0] == after.params[0] ||
      context.analyses.graph().Predecessors(next.index).size() != 1) {
    return std::nullopt;
  }
  std::optional<Site> site;
  for (size_t index = 0; index < after.instructions.size(); ++index) {
    const Instruction& instruction = after.instructions[index];
    if (ir::IsScopeMarker(instruction.op)) continue;
    if ((ir::EffectsOf(context.module, function, instruction) & ~ir::kAllocates) != 0) {
      return std::nullopt;
    }
    for (size_t field = 0; field < instruction.args.size(); ++field) {
      if (instruction.args[field] != after.params[0]) continue;
      const bool is_record =
          instruction.op == Op::kObjNew && instruction.obj_new().element_fields == 0;
      if (site || !is_record) return std::nullopt;
      site = {id, index, field, ir::ObjectShape(function, instruction).offsets[field]};
    }
  }
  return site;
}

// The turns of a loop share one frame, and allocate before they pass their arguments on.
bool LendsAddresses(const Module& module, const Function& function,
                    const std::vector<Site>& sites) {
  const ir::ConfinedValues confined(module, function, ir::Confinement::kEither);
  return confined.escapes() || std::ranges::any_of(sites, [&](const Site& site) {
           return confined.FirstOf(function.blocks[site.block].terminator.args).valid();
         });
}

class Rewriter {
 public:
  Rewriter(Function& function, FunctionContext& context, const std::vector<Site>& sites)
      : function_(function), context_(context), sites_(sites) {}

  void Run() {
    CopyBody();
    const size_t end = function_.blocks.size();
    for (const Site& site : sites_) {
      Loop(site, site.block, /*is_copy=*/false);
      Loop(site, BlockId(loop_.index + site.block.index), /*is_copy=*/true);
    }
    for (size_t index = loop_.index; index < end; ++index) FinishExit(BlockId(index));
    ir::Compact(function_);
  }

 private:
  void CopyBody() {
    ir::CloneBlocks(function_, ir::AllBlocks(function_), function_);
    state_ = NewVariables(function_, {ir::kRef, ir::kRef});
    if (!has_one_offset_) state_.push_back(function_.NewVariable(ir::kI64));
    Append(function_.blocks[loop_].params, state_);
  }

  void FillHole(ValueId value) {
    if (has_one_offset_) {
      builder_.Emit(Op::kObjStore, {}, {state_[kLast], value},
                    ir::ObjAccess{.offset = sites_[0].offset});
    } else {
      builder_.Emit(Op::kObjStoreElement, {}, {state_[kLast], state_[kHole], value},
                    ir::ObjAccess{.element_bytes = ir::kWordBytes});
    }
  }

  void JumpToLoop(ValueList args, const ValueList& state) {
    args.insert(args.end(), state.begin(), state.begin() + state_.size());
    builder_.Jump(loop_, std::move(args));
  }

  void Loop(const Site& site, BlockId id, bool is_copy) {
    const Terminator call = function_.blocks[id].terminator;
    Block after = std::exchange(function_.blocks[call.edges[0].target], {});
    Instruction& object = after.instructions[site.instruction];
    object.args[site.field] = function_.Constant(ir::kRef, 0);
    // It is written later, so it must not be shared or hoisted.
    object.immediates = ir::ObjNew{.tag = object.obj_new().tag, .has_identity = true};
    Append(function_.blocks[id].instructions, after.instructions);
    builder_.SetBlock(id);
    builder_.SetPosition(call.position);
    const ValueId built = after.terminator.args[0];
    if (is_copy) FillHole(built);
    // Elements are counted from the second word.
    const ValueId hole = function_.Constant(ir::kI64, uint64_t{site.offset} / ir::kWordBytes - 1);
    JumpToLoop(call.args, {is_copy ? state_[kFirst] : built, object.result, hole});
  }

  // In the loop, what the function would return goes into the hole.
  void FinishExit(BlockId id) {
    const Terminator exit = function_.blocks[id].terminator;
    if (exit.op != Op::kReturn && !ir::IsTailCall(exit.op)) return;
    builder_.SetBlock(id);
    builder_.SetPosition(exit.position);
    if (exit.op == Op::kTailCall && exit.function() == context_.id) {
      return JumpToLoop(exit.args, state_);
    }
    if (exit.op == Op::kReturn) return Finish(exit.args[0]);
    if (!ir::CalleeSignature(context_.module, function_, exit).returns) return;
    // This keeps one frame where the recursion kept at least one.
    const BlockId next = builder_.AddBlock({ir::kRef});
    builder_.Terminate(exit.op == Op::kTailCall ? Op::kCall : Op::kCallIndirect, exit.args,
                       {{next}}, exit.immediates);
    builder_.SetBlock(next);
    Finish(builder_.Param(next, 0));
  }

  void Finish(ValueId last) {
    FillHole(last);
    builder_.Terminate(Op::kReturn, {builder_.Emit(Op::kObjFreeze, ir::kRef, {state_[kFirst]})});
  }

  // The loop's own parameters; the last only if the holes are at several offsets.
  enum { kFirst, kLast, kHole };

  Function& function_;
  FunctionContext& context_;
  const std::vector<Site>& sites_;
  ir::Builder builder_{context_.module, function_};
  const BlockId loop_{function_.blocks.size()};  // The entry's copy. The others follow it in order.
  const bool has_one_offset_ =
      std::ranges::count(sites_, sites_[0].offset, &Site::offset) == std::ssize(sites_);
  ValueList state_;
};

void TailModCons(Function& function, FunctionContext& context, const TailModConsOptions& options) {
  if (context.module.reenters_stacks || context.module.keeps_frames) return;
  if (function.signature.results != std::vector{ir::kRef}) return;
  size_t size = 0;
  for (const Block& block : function.blocks) size += block.length();
  if (size > options.max_size) return;
  std::vector<Site> sites;
  for (const BlockId id : function.blocks.ids()) {
    if (const std::optional<Site> site = FindSite(function, context, id)) sites.push_back(*site);
  }
  if (sites.empty()) return;
  if (LendsAddresses(context.module, function, sites)) return;
  context.changes.Add("calls-made-loops", sites.size());
  Rewriter(function, context, sites).Run();
}

}  // namespace

INGOT_EXPORT_PASS(TailModCons);

}  // namespace ingot::passes
