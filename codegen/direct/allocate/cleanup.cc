#include "codegen/direct/allocate/cleanup.h"

#include <utility>
#include <vector>

namespace ingot::codegen::direct {
namespace {

class Cleaner {
 public:
  explicit Cleaner(Function& function)
      : function_(function),
        uses_(function.variables.size(), 0),
        is_gone_(function.instructions.size(), false) {}

  void Run() {
    for (const Instruction& instruction : function_.instructions) {
      Count(function_.UsesOf(instruction), 1);
    }
    for (const Edge& edge : function_.edges) Count(Slice(function_.operands, edge.args), 1);
    for (size_t index = function_.instructions.size(); index-- > 0;) {
      const Instruction& instruction = function_.instructions[index];
      is_gone_[index] = instruction.op < Op::kStore && !instruction.may_trap &&
                        uses_[function_.operands[instruction.first].id] == 0;
      if (is_gone_[index]) Count(function_.UsesOf(instruction), -1);
    }
    for (Block& block : function_.blocks) Compact(block);
  }

 private:
  void Count(absl::Span<const Operand> operands, int step) {
    for (const Operand& operand : operands) {
      if (operand.is_var()) uses_[operand.id] += step;
    }
  }

  void Compact(Block& block) {
    std::vector<Instruction>& instructions = function_.instructions;
    uint32_t end = block.instructions.begin;
    for (uint32_t index = end; index < block.instructions.end; ++index) {
      if (is_gone_[index]) continue;
      Instruction instruction = instructions[index];
      const bool follows = end > block.instructions.begin;
      if (instruction.takes_load && follows && Fold(instructions[end - 1], instruction)) --end;
      instructions[end++] = instruction;
    }
    block.instructions.end = end;
  }

  bool Fold(const Instruction& load, Instruction& user) {
    const uint32_t bytes = user.op == Op::kSignExtend ? user.code : user.size;
    if (load.op != Op::kLoad || load.size != bytes || user.has_address) return false;
    const Var loaded = function_.operands[load.first].id;
    if (uses_[loaded] != 1 || function_.variables[loaded].is_mutable) return false;
    const auto is_loaded = [&](const Operand& source) {
      return source.is_var() && source.id == loaded;
    };
    const absl::Span<Operand> sources = function_.UsesOf(user);
    const bool can_swap = user.op == Op::kBranch || (user.commutes && sources.back().is_var());
    if (can_swap && is_loaded(sources.front())) {
      std::swap(sources.front(), sources.back());
      if (user.op == Op::kBranch) user.condition = Mirrored(user.condition);
    }
    if (!is_loaded(sources.back())) return false;

    std::vector<Operand>& operands = function_.operands;
    const uint32_t first = operands.size();
    const auto append = [&](uint32_t index) { operands.push_back(Operand(operands[index])); };
    for (uint32_t index = 0; index + 1 < user.count(); ++index) append(user.first + index);
    append(load.first + 1);
    append(load.first + 2);
    user.first = first;
    --user.sources;
    user.has_address = true;
    user.may_trap = load.may_trap;
    if (load.may_trap) user.location = load.location;
    return true;
  }

  Function& function_;
  std::vector<int32_t> uses_;
  std::vector<uint8_t> is_gone_;
};

}  // namespace

void CleanUp(Function& function) { Cleaner(function).Run(); }

}  // namespace ingot::codegen::direct
