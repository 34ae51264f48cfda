// A step need not keep the program's meaning, or even leave a valid one: the checker sorts out the
// results that do not verify, are undefined or do not end.
#include "tests/random/shrinker.h"

#include <algorithm>
#include <functional>

#include "absl/time/clock.h"
#include "pipeline/ir/builder.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/ir/verifier/verifier.h"
#include "pipeline/support/status_macros.h"

namespace ingot::random {
namespace {

using ir::BlockId;
using ir::Op;
using ir::ValueId;
using Step = std::function<void(Case&)>;

// Zero, or for a type with parts `bogus`, which is made at the function's start.
ValueId Zero(ir::Function& function, ir::TypeId type) {
  if (ir::IsScalar(type)) return function.Constant(type, 0);
  const ValueId result = function.NewVariable(type);
  auto& first = function.blocks[ir::kEntryBlock].instructions;
  first.insert(first.begin(), {Op::kBogus, result});
  return result;
}

void Replace(ir::Function& function, ValueId old_value, ValueId new_value) {
  for (ir::Block& block : function.blocks) {
    ir::ForEachUse(block, [&](ValueId& value) { value = value == old_value ? new_value : value; });
  }
}

void ReturnAtOnce(ir::Function& function, BlockId block) {
  ir::Terminator exit{{.op = Op::kReturn}};
  for (const ir::TypeId type : function.signature.results)
    exit.args.push_back(Zero(function, type));
  function.blocks[block].terminator = exit;
}

void TakeEdge(const ir::Module& module, ir::Function& function, BlockId block, size_t index) {
  ir::Terminator& terminator = function.blocks[block].terminator;
  ir::Edge edge = terminator.edges[index];
  size_t next = 0;
  for (const ir::TypeId type : ir::ProducedTypes(module, function, terminator, index)) {
    edge.args.insert(edge.args.begin() + next++, Zero(function, type));
  }
  terminator = {{.op = Op::kJump}, {edge}};
}

// Its result becomes its operand of that index, or failing that a constant.
void RemoveInstruction(ir::Function& function, BlockId block, size_t index, size_t operand) {
  auto& instructions = function.blocks[block].instructions;
  const ir::Instruction removed = instructions[index];
  instructions.erase(instructions.begin() + index);
  if (!removed.result.valid()) return;
  const ir::TypeId type = function.TypeOf(removed.result);
  // C trusts the length that it is given.
  const bool is_zero = ir::IsFloat(type) || removed.op == Op::kSeqLength;
  Replace(function, removed.result,
          operand < removed.args.size() ? removed.args[operand]
          : ir::IsScalar(type)          ? function.Constant(type, is_zero ? 0 : 1)
                                        : Zero(function, type));
}

// Its value becomes what the first edge passes, or else zero.
void RemoveParam(ir::Function& function, BlockId block, size_t index, bool keeps_argument) {
  const ValueId param = function.blocks[block].params[index];
  const size_t from_end = function.blocks[block].params.size() - index;
  ValueId value;
  for (ir::Block& source : function.blocks) {
    for (ir::Edge& edge : source.terminator.edges) {
      if (edge.target != block || edge.args.size() < from_end) continue;
      if (!value.valid()) value = edge.args.end()[-from_end];
      edge.args.erase(edge.args.end() - from_end);
    }
  }
  function.blocks[block].params.erase(function.blocks[block].params.begin() + index);
  Replace(function, param,
          keeps_argument && value.valid() ? value : Zero(function, function.TypeOf(param)));
}

void MergeSuccessor(ir::Function& function, BlockId id) {
  ir::Block& block = function.blocks[id];
  const ir::Block next = function.blocks[block.terminator.edges[0].target];
  block.instructions.insert(block.instructions.end(), next.instructions.begin(),
                            next.instructions.end());
  block.terminator = next.terminator;
}

void RemoveDeadInstructions(const ir::Module& module, ir::Function& function) {
  for (size_t removed = 1; removed > 0;) {
    ir::IdVector<ValueId, bool> is_used(function.values.size());
    for (const ir::Block& block : function.blocks) {
      ir::ForEachUse(block, [&](ValueId value) { is_used[value] = true; });
    }
    removed = 0;
    for (ir::Block& block : function.blocks) {
      removed += std::erase_if(block.instructions, [&](const ir::Instruction& instruction) {
        return instruction.result.valid() && !is_used[instruction.result] &&
               ir::IsRemovable(ir::EffectsOf(module, function, instruction));
      });
    }
  }
}

// The steps that remove the most come first.
std::vector<Step> StepsFor(const Case& failing) {
  std::vector<Step> steps, fine_steps;
  for (size_t index = 0; index < failing.passes.size(); ++index) {
    steps.push_back([=](Case& next) { next.passes.erase(next.passes.begin() + index); });
  }
  if (failing.min_blocks > 0) steps.push_back([](Case& next) { next.min_blocks = 0; });
  if (failing.llvm_level > 0) steps.push_back([](Case& next) { next.llvm_level = 0; });
  for (const ir::FunctionId id : failing.module.functions.ids()) {
    const ir::Function& function = failing.module.functions[id];
    const auto add = [id](std::vector<Step>& list, auto edit) {
      list.push_back([=](Case& next) { edit(next.module, next.module.functions[id]); });
    };
    add(steps,
        [](ir::Module& module, ir::Function& edited) { RemoveDeadInstructions(module, edited); });
    add(steps, [](ir::Module&, ir::Function& edited) {
      for (ir::Block& block : edited.blocks) {
        std::erase_if(block.instructions, [](const ir::Instruction& instruction) {
          return instruction.op == Op::kEnter || instruction.op == Op::kLeave;
        });
      }
    });
    for (const BlockId block : function.blocks.ids()) {
      const ir::Block& source = function.blocks[block];
      const ir::Terminator& terminator = source.terminator;
      if (terminator.op != Op::kReturn) {
        add(steps, [=](ir::Module&, ir::Function& edited) { ReturnAtOnce(edited, block); });
      }
      for (size_t edge = 0; terminator.op != Op::kJump && edge < terminator.edges.size(); ++edge) {
        add(steps, [=](ir::Module& module, ir::Function& edited) {
          TakeEdge(module, edited, block, edge);
        });
      }
      if (terminator.op == Op::kJump && terminator.edges[0].args.empty()) {
        add(fine_steps, [=](ir::Module&, ir::Function& edited) { MergeSuccessor(edited, block); });
      }
      for (size_t param = 0; block != ir::kEntryBlock && param < 2 * source.params.size();
           ++param) {
        add(fine_steps, [=](ir::Module&, ir::Function& edited) {
          RemoveParam(edited, block, param / 2, param % 2 == 0);
        });
      }
      for (size_t index = 0; index < source.instructions.size(); ++index) {
        const ir::Instruction& instruction = source.instructions[index];
        for (size_t operand = instruction.args.size() + 1; operand-- > 0;) {
          const bool fits =
              operand == instruction.args.size() ||
              (instruction.result.valid() &&
               function.TypeOf(instruction.args[operand]) == function.TypeOf(instruction.result));
          if (!fits) continue;
          add(fine_steps, [=](ir::Module&, ir::Function& edited) {
            RemoveInstruction(edited, block, index, operand);
          });
        }
      }
    }
  }
  steps.insert(steps.end(), fine_steps.rbegin(), fine_steps.rend());
  return steps;
}

size_t SizeOf(const Case& measured) {
  size_t size = measured.passes.size() + measured.min_blocks + measured.llvm_level;
  for (const ir::Function& function : measured.module.functions) {
    for (const ir::Block& block : function.blocks) {
      size +=
          2 + block.params.size() + block.terminator.edges.size() + block.terminator.args.size();
      for (const ir::Instruction& instruction : block.instructions)
        size += 1 + instruction.args.size();
    }
  }
  return size;
}

// Nothing if the step leaves an invalid module, or no smaller one.
std::optional<Case> Apply(const Step& step, const Case& failing) {
  Case next = failing;
  step(next);
  for (ir::Function& function : next.module.functions) ir::RemoveUnreachableBlocks(function);
  if (!ir::Verify(next.module).ok()) return std::nullopt;
  SerialExecutor executor;
  ir::RemoveUnusedDeclarations(next.module, executor);
  return SizeOf(next) < SizeOf(failing) ? std::optional(std::move(next)) : std::nullopt;
}

Case WithMoreSteps(Case shrunk, size_t next, size_t count) {
  for (std::vector<Step> steps = StepsFor(shrunk); count > 0 && next < steps.size();) {
    std::optional<Case> smaller = Apply(steps[next], shrunk);
    if (!smaller) {
      ++next;
      continue;
    }
    shrunk = *std::move(smaller);
    steps = StepsFor(shrunk);
    --count;
  }
  return shrunk;
}

}  // namespace

absl::Status Shrink(const CheckerOptions& given_options, absl::Duration limit, Case& failing,
                    Verdict& verdict) {
  CheckerOptions options = given_options;
  options.native = options.native && verdict.kind >= Verdict::Kind::kCodegenFailed;
  // Linking costs as much as compiling many cases.
  const size_t batch_size = options.native ? 16 : 8;
  const absl::Time deadline = absl::Now() + limit;
  std::vector<Step> steps = StepsFor(failing);
  for (size_t next = 0, untried = steps.size(); untried > 0 && absl::Now() < deadline;) {
    std::vector<Case> batch;
    std::vector<size_t> origins;
    for (; untried > 0 && batch.size() < batch_size; --untried, ++next) {
      next %= steps.size();
      if (std::optional<Case> smaller = Apply(steps[next], failing)) {
        batch.push_back(*std::move(smaller));
        origins.push_back(next);
      }
    }
    // While most steps keep the failure, runs of them get on faster.
    for (size_t index = 0, count = batch.size(); index < count; index += 4) {
      batch.push_back(WithMoreSteps(batch[index], origins[index], 8 >> index / 4));
      origins.push_back(origins[index]);
    }
    INGOT_ASSIGN_OR_RETURN(
        const std::vector<Verdict> verdicts,
        Check(options, batch.size(), [&](size_t index) { return batch[index]; }));
    std::optional<size_t> best;
    for (size_t index = 0; index < batch.size(); ++index) {
      if (verdicts[index].kind != verdict.kind) continue;
      if (!best) next = origins[index];
      if (!best || SizeOf(batch[index]) < SizeOf(batch[*best])) best = index;
    }
    if (!best) continue;
    failing = std::move(batch[*best]);
    verdict = verdicts[*best];
    steps = StepsFor(failing);
    untried = steps.size();
  }
  return absl::OkStatus();
}

}  // namespace ingot::random
