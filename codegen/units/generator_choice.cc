#include "codegen/units/generator_choice.h"

#include <algorithm>
#include <cmath>

#include "codegen/units/tangles.h"
#include "pipeline/analysis/loops.h"
#include "pipeline/analysis/run_counts.h"
#include "pipeline/ir/graph.h"

namespace ingot::codegen {
namespace {

// How often a function's instructions must run on average for LLVM to be worth its time: in all of
// a profiled run, or by a guess in one run of the function.
constexpr double kLeastProfiledRuns = 1000, kLeastGuessedRuns = 4;

bool IsPlainCall(ir::Op op) {
  return ir::IsCall(op) || op == ir::Op::kForeignCall || op == ir::Op::kHeapCollect ||
         op == ir::Op::kObjNewSequence || op == ir::Op::kObjAllocSequence;
}

bool WorksOnArraysOrFloats(ir::Op op) {
  using enum ir::Family;
  const ir::Family family = ir::FamilyOf(op);
  return family == kFloat || family == kLanewise || family == kMemory ||
         op == ir::Op::kObjLoadElement || op == ir::Op::kObjStoreElement;
}

// LLVM gains by what it does to loops on numbers that call nothing: it hoists, unrolls and
// vectorizes. This guesses how many of their instructions run for each run of the function.
double WorkInNumericLoops(const ir::Function& function) {
  constexpr double kRounds = 8;
  constexpr uint32_t kDeepest = 3, kManyCases = 12;
  const analysis::LoopForest forest(ir::ControlFlowGraph(function), ir::kEntryBlock.index);
  double work = 0;
  for (uint32_t index = 0; index < forest.loops().size(); ++index) {
    const analysis::LoopForest::Loop& loop = forest.loops()[index];
    if (loop.end != index + 1) continue;
    bool calls = false, is_numeric = false, dispatches = false, uses_memory = false;
    double length = 0;
    for (const uint32_t block : forest.Nodes(index)) {
      dispatches |= function.blocks[ir::BlockId(block)].terminator.cases.size() >= kManyCases;
      ir::ForEachInstruction(function.blocks[ir::BlockId(block)], [&](const ir::Instruction& each) {
        calls |= IsPlainCall(each.op);
        is_numeric |= WorksOnArraysOrFloats(each.op);
        uses_memory |= ir::FamilyOf(each.op) == ir::Family::kMemory;
        ++length;
      });
    }
    // An interpreter that was written in C calls in few of its cases.
    const bool pays = (is_numeric && !calls) || (dispatches && uses_memory);
    if (pays) work += length * std::pow(kRounds, std::min(loop.depth, kDeepest));
  }
  return work;
}

bool LlvmPays(const ir::Function& function) {
  double length = 0;
  for (const ir::Block& block : function.blocks) length += static_cast<double>(block.length());
  // A profile only adds to the guess: a stale one has no counts for the loops that were edited.
  const bool is_hot = analysis::RunCounts(function).work() >= kLeastProfiledRuns * length ||
                      WorkInNumericLoops(function) >= kLeastGuessedRuns * length;
  return is_hot && !IsTangled(function);
}

// kAuto if it depends on the unit.
Generator GeneratorOfAll(const Options& options) {
  if (options.emit != Emit::kObject || options.target.info().direct_cpus.empty()) {
    return Generator::kLlvm;
  }
  if (options.generator != Generator::kAuto || options.level == 2) return options.generator;
  return options.level < 2 ? Generator::kDirect : Generator::kLlvm;
}

}  // namespace

Generator GeneratorOfFunction(const ir::Function& function, const Options& options) {
  const Generator of_all = GeneratorOfAll(options);
  if (of_all != Generator::kAuto) return of_all;
  return LlvmPays(function) ? Generator::kLlvm : Generator::kDirect;
}

// Only LLVM can tell whether another CPU or a feature exists, so it gets this unit to check them.
Generator GeneratorOfData(const Options& options) {
  const TargetInfo& info = options.target.info();
  const bool is_known = std::ranges::count(info.direct_cpus, options.target.cpu) > 0 &&
                        options.target.features == info.base_features;
  return is_known && GeneratorOfAll(options) != Generator::kLlvm ? Generator::kDirect
                                                                 : Generator::kLlvm;
}

}  // namespace ingot::codegen
