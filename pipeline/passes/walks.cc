#include "pipeline/passes/walks.h"

#include "pipeline/ir/semantics.h"

namespace ingot::passes {

IdVector<ValueId, const Instruction*> DefinitionsOf(const Function& function) {
  ValueTable<const Instruction*> definitions(function);
  for (const Instruction& instruction : InstructionsOf(function)) {
    if (instruction.result.valid()) definitions[instruction.result] = &instruction;
  }
  return definitions;
}

size_t WeightOf(const Block& block) {
  size_t weight = block.length() + block.params.size() + block.terminator.edges.size();
  ir::ForEachUse(block, [&](ValueId) { ++weight; });
  return weight;
}

size_t WeightOf(const Function& function) {
  size_t weight = function.locals.size();
  for (const Block& block : function.blocks) weight += WeightOf(block);
  return weight;
}

bool HasScopeMarkers(const Block& block) {
  return std::ranges::any_of(block.instructions, ir::IsScopeMarker, &Instruction::op);
}

bool HasScopeMarkers(const Function& function) {
  return std::ranges::any_of(function.blocks,
                             [](const Block& block) { return Holds(block, Op::kEnter); });
}

IdVector<TypeId, bool> TypesMadeBogus(const Module& module) {
  IdVector<TypeId, bool> bogus(module.types.size(), false);
  for (const TypeId id : module.types.ids()) {
    const TypeKind kind = module.types.kind(id);
    if (kind != TypeKind::kSequence && kind != TypeKind::kWeak) continue;
    for (const ir::Field& field : module.types[id].fields) bogus[field.type] = true;
  }
  for (const Global& global : module.globals) {
    if (global.kind == Global::Kind::kBogus) bogus[global.type] = true;
  }
  for (const Function& function : module.functions) {
    for (const TypeId local : function.locals) bogus[local] = true;
    for (const Instruction& instruction : InstructionsOf(function)) {
      if (instruction.op == Op::kBogus) bogus[function.TypeOf(instruction.result)] = true;
    }
  }
  return bogus;
}

bool HasSafepoints(const Module& module, const Function& function) {
  const auto is_safepoint = [&](const Instruction& instruction) {
    return ir::IsSafepoint(module, function, instruction);
  };
  return std::ranges::any_of(function.blocks, [&](const Block& block) {
    return is_safepoint(block.terminator) || std::ranges::any_of(block.instructions, is_safepoint);
  });
}

IdVector<ValueId, bool> MovableValues(const Function& function) {
  ValueTable<bool> movable(function);
  for (const ValueId id : function.values.ids()) {
    movable[id] = function.values[id].is_variable() && function.TypeOf(id) == ir::kRef;
  }
  for (const Instruction& instruction : InstructionsOf(function)) {
    if (instruction.op == Op::kRefFromBits) movable[instruction.result] = false;
  }
  return movable;
}

void Spread(const ir::Graph& graph, Direction direction, std::vector<bool>& marked) {
  std::vector<uint32_t> open;
  for (uint32_t node = 0; node < graph.size(); ++node) {
    if (marked[node]) open.push_back(node);
  }
  while (!open.empty()) {
    const uint32_t node = open.back();
    open.pop_back();
    const bool is_forward = direction == Direction::kForward;
    for (const uint32_t next : is_forward ? graph.Successors(node) : graph.Predecessors(node)) {
      if (!marked[next]) open.push_back(next);
      marked[next] = true;
    }
  }
}

std::vector<absl::Span<const uint32_t>> MembersOf(const ir::Components& components) {
  std::vector<absl::Span<const uint32_t>> members(components.count);
  for (const uint32_t& node : components.nodes) {
    absl::Span<const uint32_t>& span = members[components.of[node]];
    span = {span.empty() ? &node : span.data(), span.size() + 1};
  }
  return members;
}

}  // namespace ingot::passes
