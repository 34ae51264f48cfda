// LLVM's optimizer, as far as Ingot uses it.
#pragma once

#include <cstdint>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace ingot::codegen {

void Optimize(llvm::Module& module, llvm::TargetMachine& machine, uint32_t level);

}  // namespace ingot::codegen
