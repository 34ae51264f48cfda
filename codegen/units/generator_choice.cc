#include "codegen/units/generator_choice.h"

#include <algorithm>

#include "codegen/units/tangles.h"
#include "pipeline/analysis/loops.h"
#include "pipeline/analysis/run_counts.h"
#include "pipeline/ir/graph.h"

namespace ingot::codegen {
namespace {

// A profile must have seen a function's instructions run this often on average.
constexpr double kLeastRunsForLlvm = 1000;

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

// LLVM gains by what it does to such a loop: it hoists, unrolls and vectorizes.
bool HasNumericLoop(const ir::Function& function) {
  const analysis::LoopForest forest(ir::ControlFlowGraph(function), ir::kEntryBlock.index);
  for (uint32_t loop = 0; loop < forest.loops().size(); ++loop) {
    if (forest.loops()[loop].end != loop + 1) continue;
    bool calls = false, is_numeric = false;
    for (const uint32_t block : forest.Nodes(loop)) {
      ir::ForEachInstruction(function.blocks[ir::BlockId(block)], [&](const ir::Instruction& each) {
        calls |= IsPlainCall(each.op);
        is_numeric |= WorksOnArraysOrFloats(each.op);
      });
    }
    if (is_numeric && !calls) return true;
  }
  return false;
}

bool LlvmPays(const ir::Function& function) {
  size_t length = 0;
  for (const ir::Block& block : function.blocks) length += block.length();
  const bool is_hot = function.runs ? analysis::RunCounts(function).work() >=
                                          kLeastRunsForLlvm * static_cast<double>(length)
                                    : HasNumericLoop(function);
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
