// The entry point of every pass. Each one's file opens with what it does.
#pragma once

#include "pipeline/passes/pass.h"

namespace ingot::passes {

// Optimizations.
FunctionPass Shrink;
FunctionPass PredictBranches;
FunctionPass ReshapeBranches;
FunctionPass ChainBranches;
FunctionPass InsertPreheaders;
FunctionPass SplitCriticalEdges;
FunctionPass EliminateDeadCode;
FunctionPass PropagateConstants;
FunctionPass NumberValues;
FunctionPass RemoveChecks;
FunctionPass MoveCode;
ModulePass Inline;
ModulePass Unbox;
ModulePass MakeCallsDirect;
ModulePass UnboxFreeVariables;

FunctionPass PeelLoops;
FunctionPass TailModCons;
ModulePass SplitFunctions;

// Lowering.
FunctionPass BuildSsa;
ModulePass ConvertClosures;
ModulePass Layout;
ModulePass InsertHeapChecks;
FunctionPass GcRoots;
FunctionPass CheckGcInvariants;

}  // namespace ingot::passes
