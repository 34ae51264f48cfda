#include "codegen/llvm/optimizer.h"

#include <algorithm>

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace ingot::codegen {
namespace {

// Ingot's own passes have done most of what LLVM's `default<O2>` would, at a small part of its
// cost. What remains to gain is in loops that call nothing, so only those get the full treatment.
constexpr char kCleanUp[] = "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
constexpr char kLoops[] = "loop-mssa(loop-rotate,licm),sink,adce";
constexpr char kTightLoops[] =
    "correlated-propagation,loop-mssa(loop-rotate,licm,simple-loop-unswitch<nontrivial>),"
    "simplifycfg,"
    "instcombine<no-verify-fixpoint>,gvn,constraint-elimination,"
    "loop(loop-idiom,indvars,loop-deletion),simplifycfg,loop-mssa(licm),loop-vectorize,"
    "loop-unroll<O2>,instcombine<no-verify-fixpoint>,simplifycfg,sink,adce";

bool IsTight(const llvm::Loop* loop) {
  return loop->isInnermost() && std::ranges::none_of(loop->blocks(), [](const auto* block) {
           return std::ranges::any_of(*block, [](const llvm::Instruction& instruction) {
             const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
             return call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) &&
                    !call->onlyAccessesInaccessibleMemory();
           });
         });
}

// Where loops are aligned at all, one that calls nothing starts a line of the cache. It would take
// up to half as long again if it straddled two.
void AlignTightLoops(const llvm::LoopInfo& loops) {
  constexpr unsigned kLineBytes = 64;
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (IsTight(loop)) llvm::addStringMetadataToLoop(loop, "llvm.loop.align", kLineBytes);
  }
}

}  // namespace

void Optimize(llvm::Module& module, llvm::TargetMachine& machine, uint32_t level) {
  if (level < 2) return;
  llvm::LoopAnalysisManager loop_analyses;
  llvm::FunctionAnalysisManager function_analyses;
  llvm::CGSCCAnalysisManager component_analyses;
  llvm::ModuleAnalysisManager module_analyses;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(module_analyses);
  builder.registerFunctionAnalyses(function_analyses);
  builder.registerLoopAnalyses(loop_analyses);
  builder.crossRegisterProxies(loop_analyses, function_analyses, component_analyses,
                               module_analyses);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const auto run = [&](const char* pipeline) {
      llvm::FunctionPassManager passes;
      llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
      passes.run(function, function_analyses);
    };
    run(kCleanUp);
    const auto loops =
        function_analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder();
    if (loops.empty()) continue;
    run(std::ranges::any_of(loops, IsTight) ? kTightLoops : kLoops);
    if (machine.Options.LoopAlignment > 0) {
      AlignTightLoops(function_analyses.getResult<llvm::LoopAnalysis>(function));
    }
  }
}

}  // namespace ingot::codegen
