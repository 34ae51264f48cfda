// Structs by value, to C and from it, by each target's ABI. LLVM leaves that to its front ends.
#pragma once

#include "codegen/llvm/emitter.h"

namespace ingot::codegen {

// Calls a foreign that passes structs. `args` has each struct's fields in its place, and the result
// of one that returns a struct is its address.
llvm::Value* CallWithStructs(Emitter& emitter, const ir::Foreign& foreign, const Values& args);

// Defines the C function of this prototype, which calls a function that `layout` made for it.
void LowerEntryPointWithStructs(ModuleLowering& module, ir::FunctionId id,
                                const ir::Foreign& prototype);

}  // namespace ingot::codegen
