// The scopes of a function's debug information: one for each source function, inlined as its
// markers nest.
//
// `ingot prof` reads them back, and relies on two things. A scope that is no source function is
// artificial. A function that took the place of its caller, by a tail call that was inlined, is
// called from line 0.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "codegen/units/unit_format.h"
#include "pipeline/ir/source_stacks.h"

namespace ingot::codegen {

// Refers to the unit, which must outlive it. Thread-compatible.
class SourceScopes {
 public:
  struct Scope {
    ir::SourceFunction function;
    std::optional<uint32_t> source;  // Its index in the module, unless it is artificial.
    uint32_t parent = 0;             // Before itself. The first scope is the function's own.
    ir::Position call = {};          // In the parent.
    uint32_t call_line = 0;
    uint32_t depth = 0;
  };

  SourceScopes(const UnitContents& unit, ir::FunctionId id);

  // Then Locate() for each instruction of the block in order, which gives its scope.
  void StartBlock(ir::BlockId block) { stack_ = stacks_.AtStart(block); }
  uint32_t Locate(const ir::Instruction& instruction);

  // Those that were met so far.
  const std::vector<Scope>& scopes() const { return scopes_; }
  // Code without a position has that of its scope. The line is 0 only if that has none either.
  ir::Position PositionIn(uint32_t scope, ir::Position position) const;

 private:
  uint32_t ScopeOf(ir::SourceStacks::Id stack);

  const ir::Module& module_;
  ir::SourceStacks stacks_;
  ir::SourceStacks::Id stack_ = ir::SourceStacks::kEmpty;
  std::vector<Scope> scopes_;
  std::map<ir::SourceStacks::Id, uint32_t> scope_of_ = {{ir::SourceStacks::kEmpty, 0}};
};

}  // namespace ingot::codegen
