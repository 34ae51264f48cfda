#include "codegen/llvm/debug_info.h"

#include <algorithm>

#include "llvm/IR/Module.h"

namespace ingot::codegen {

DebugInfo::DebugInfo(const UnitContents& unit, llvm::Module& target)
    : unit_(unit), context_(target.getContext()), builder_(target) {
  // Version 4 has no tables of offsets, which would make each small unit larger.
  target.addModuleFlag(llvm::Module::Max, "Dwarf Version", 4);
  target.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  const std::vector<std::string>& files = unit.module.source_files;
  builder_.createCompileUnit(llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C),
                             FileOf({.line = files.empty() ? 0u : 1u}), "Ingot",
                             unit.options.level > 0, "", 0, "", llvm::DICompileUnit::FullDebug, 0,
                             true, false, llvm::DICompileUnit::DebugNameTableKind::None);
}

llvm::DIFile* DebugInfo::FileOf(ir::Position position) {
  const std::string name = position.line == 0 ? "" : unit_.module.source_files[position.file];
  return builder_.createFile(name.empty() ? "<unknown>" : name.c_str(), "");
}

llvm::DISubprogram* DebugInfo::NewSubprogram(const ir::SourceFunction& source, bool is_artificial) {
  llvm::DIFile* file = FileOf(source.position);
  return builder_.createFunction(
      file, source.name.c_str(), "", file, source.position.line,
      builder_.createSubroutineType(builder_.getOrCreateTypeArray({})), source.position.line,
      is_artificial ? llvm::DINode::FlagArtificial : llvm::DINode::FlagZero,
      llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagLocalToUnit);
}

llvm::DILocation* DebugInfo::StartFunction(ir::FunctionId id, llvm::Function& function) {
  const SourceScopes::Scope& own = source_scopes_.emplace(unit_, id).scopes().front();
  function.setSubprogram(NewSubprogram(own.function, !own.source));
  scopes_ = {{function.getSubprogram()}};
  return LocationIn(scopes_.front(), {});
}

void DebugInfo::AddScope(const SourceScopes::Scope& scope) {
  llvm::DISubprogram*& subprogram = inlined_[scope.source];
  if (subprogram == nullptr) subprogram = NewSubprogram(scope.function, false);
  const Scope caller = scopes_[scope.parent];
  const llvm::DILocation* site = LocationIn(caller, scope.call);
  scopes_.push_back(
      {subprogram, llvm::DILocation::getDistinct(context_, scope.call_line, 0, site->getScope(),
                                                 caller.inlined_at)});
}

llvm::DILocation* DebugInfo::LocationIn(Scope scope, ir::Position position) {
  llvm::DILocalScope* place = scope.subprogram;
  if (position.line == 0) {
    position = {.line = scope.subprogram->getLine()};
  } else if (llvm::DIFile* file = FileOf(position); file != scope.subprogram->getFile()) {
    place = builder_.createLexicalBlockFile(place, file);
  }
  // LLVM drops the scope of code without a line.
  return llvm::DILocation::get(context_, std::max(position.line, 1u), position.column, place,
                               scope.inlined_at);
}

llvm::DILocation* DebugInfo::Locate(const ir::Instruction& instruction) {
  const uint32_t scope = source_scopes_->Locate(instruction);
  while (scopes_.size() <= scope) AddScope(source_scopes_->scopes()[scopes_.size()]);
  return LocationIn(scopes_[scope], instruction.position);
}

}  // namespace ingot::codegen
