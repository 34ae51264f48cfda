#include "codegen/units/source_scopes.h"

#include <algorithm>
#include <ranges>

namespace ingot::codegen {
namespace {

using ir::Op;
using Stack = ir::SourceStacks::Id;

constexpr Stack kEmpty = ir::SourceStacks::kEmpty;
// The ranges of a scope's code are repeated in all those around it. Deeper code counts as this
// one's.
constexpr uint32_t kDeepestScope = 500;

// The source function that the machine function stands for: that of its first marker, if it does
// no work outside markers.
std::optional<uint32_t> OwnSource(const ir::Function& function, ir::SourceStacks& stacks) {
  std::optional<uint32_t> first;
  bool works_outside = false;
  for (const ir::BlockId id : function.blocks.ids()) {
    Stack stack = stacks.AtStart(id);
    ir::ForEachInstruction(function.blocks[id], [&](const ir::Instruction& instruction) {
      const Op op = instruction.op;
      if (op == Op::kEnter && !first) first = instruction.source_function();
      const bool is_glue = op == Op::kEnter || op == Op::kJump || op == Op::kReturn ||
                           op == Op::kRaise || op == Op::kUnreachable || op == Op::kHeapCheck ||
                           ir::IsTailCall(op) || ir::FamilyOf(op) == ir::Family::kGc;
      works_outside |= stack == kEmpty && !is_glue;
      stack = stacks.After(stack, instruction);
    });
  }
  return works_outside ? std::nullopt : first;
}

}  // namespace

SourceScopes::SourceScopes(const UnitContents& unit, ir::FunctionId id)
    : module_(unit.module), stacks_(module_.functions[id], /*by_calls=*/true) {
  const ir::Function& function = module_.functions[id];
  const std::optional<uint32_t> own = OwnSource(function, stacks_);
  scopes_.push_back({own ? module_.source_functions[*own]
                         : ir::SourceFunction{unit.debug_names[id.index], function.position},
                     own});
}

uint32_t SourceScopes::Locate(const ir::Instruction& instruction) {
  stack_ = stacks_.After(stack_, instruction);
  return ScopeOf(stack_);
}

ir::Position SourceScopes::PositionIn(uint32_t scope, ir::Position position) const {
  if (position.line != 0) return position;
  const ir::Position own = scopes_[scope].function.position;
  return {own.file, own.line};
}

uint32_t SourceScopes::ScopeOf(Stack stack) {
  std::vector<Stack> missing;
  for (Stack each = stack; !scope_of_.contains(each); each = stacks_.Below(each)) {
    missing.push_back(each);
  }
  const std::optional<uint32_t> own = scopes_.front().source;
  for (const Stack each : std::views::reverse(missing)) {
    const Stack below = stacks_.Below(each);
    const uint32_t source = stacks_.Top(each);
    const uint32_t parent = scope_of_[below];
    const uint32_t depth = scopes_[parent].depth + 1;
    if ((below == kEmpty && own == source) || depth > kDeepestScope) {
      scope_of_[each] = parent;
      continue;
    }
    const ir::Position call = PositionIn(parent, stacks_.CallOfTop(module_, each));
    const uint32_t line = below == kEmpty && own ? 0 : std::max(call.line, 1u);
    scope_of_[each] = scopes_.size();
    scopes_.push_back({module_.source_functions[source], source, parent, call, line, depth});
  }
  return scope_of_[stack];
}

}  // namespace ingot::codegen
