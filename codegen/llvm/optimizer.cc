#include "codegen/llvm/optimizer.h"

#include <cstdlib>

#include "llvm/Analysis/CFG.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

namespace ingot::codegen {
namespace {

constexpr char kCleanUp[] = "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
constexpr char kLoops[] =
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm),"
    "sink,adce";

bool HasLoop(const llvm::Function& function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

}  // namespace

void Optimize(llvm::Module& module, llvm::TargetMachine& machine, uint32_t level) {
  if (level < 2) return;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    llvm::FunctionPassManager passes;
    const char* text = HasLoop(function) ? kLoops : kCleanUp;
    if (const char* experiment = getenv(HasLoop(function) ? "X_LOOPS" : "X_PLAIN"))
      text = experiment;
    llvm::cantFail(builder.parsePassPipeline(passes, text));
    passes.run(function, functions);
  }
}

}  // namespace ingot::codegen
