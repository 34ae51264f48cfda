// Tells LLVM the scopes and positions of a unit, for its DWARF.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "codegen/units/source_scopes.h"
#include "llvm/IR/DIBuilder.h"

namespace ingot::codegen {

// Refers to the unit and the LLVM module, which must outlive it. Thread-compatible.
class DebugInfo {
 public:
  DebugInfo(const UnitContents& unit, llvm::Module& target);

  // Then, block by block, StartBlock and Locate for each instruction in order.
  llvm::DILocation* StartFunction(ir::FunctionId id, llvm::Function& function);
  void StartBlock(ir::BlockId block) { source_scopes_->StartBlock(block); }
  llvm::DILocation* Locate(const ir::Instruction& instruction);

  void Finish() { builder_.finalize(); }

 private:
  struct Scope {
    llvm::DISubprogram* subprogram = nullptr;
    llvm::DILocation* inlined_at = nullptr;
  };

  llvm::DIFile* FileOf(ir::Position position);
  llvm::DISubprogram* NewSubprogram(const ir::SourceFunction& source, bool is_artificial);
  void AddScope(const SourceScopes::Scope& scope);
  llvm::DILocation* LocationIn(Scope scope, ir::Position position);

  const UnitContents& unit_;
  llvm::LLVMContext& context_;
  llvm::DIBuilder builder_;
  std::map<std::optional<uint32_t>, llvm::DISubprogram*> inlined_;  // By source function.

  // Of the current function.
  std::optional<SourceScopes> source_scopes_;
  std::vector<Scope> scopes_;
};

}  // namespace ingot::codegen
