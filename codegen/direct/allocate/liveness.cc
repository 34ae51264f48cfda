#include "codegen/direct/allocate/liveness.h"

#include <algorithm>

namespace ingot::codegen::direct {
namespace {

// For each instruction: how many edges may be followed to find the live sets.
constexpr size_t kBudget = 100;

class Analysis {
 public:
  Analysis(Function& function, const Layout& layout, Liveness& result)
      : function_(function),
        layout_(layout),
        result_(result),
        count_(function.variables.size()),
        mark_(count_, kNone) {}

  void Run() {
    result_.start.resize(function_.blocks.size());
    result_.pressure.resize(function_.blocks.size());
    FindUses();
    FindLiveIn();
    std::ranges::fill(mark_, kNone);
    for (const BlockId id : layout_.order) MarkLastUses(id);
  }

 private:
  // Here a variable's mark is the last block that defined or used it.
  void FindUses() {
    Lists<Use>::Entries uses;
    uses.reserve(function_.operands.size());
    Lists<BlockId>::Entries exposed, definitions;
    definitions.reserve(count_);
    uint32_t position = 0;
    for (const BlockId id : layout_.order) {
      const auto use = [&](absl::Span<const Operand> operands) {
        for (const Operand& operand : operands) {
          if (!operand.is_var()) continue;
          uses.push_back({operand.id, {position, id}});
          if (std::exchange(mark_[operand.id], id) != id) exposed.emplace_back(operand.id, id);
        }
      };
      const auto define = [&](absl::Span<const Operand> operands) {
        for (const Operand& operand : operands) {
          mark_[operand.id] = id;
          definitions.emplace_back(operand.id, id);
        }
      };
      const Block& block = function_.blocks[id];
      result_.start[id] = position--;
      define(Slice(function_.operands, block.params));
      for (const Instruction& instruction : Slice(function_.instructions, block.instructions)) {
        ++position;
        use(function_.UsesOf(instruction));
        define(function_.ResultsOf(instruction));
      }
      for (const Edge& edge : Slice(function_.edges, block.edges)) {
        use(Slice(function_.operands, edge.args));
      }
      ++position;
    }
    result_.uses = {count_, uses};
    exposed_ = {count_, exposed};
    definitions_ = {count_, definitions};
  }

  // Walks back from the blocks that need a variable to those that define it.
  void FindLiveIn() {
    Lists<Var>::Entries live;
    std::vector<Var> defines(function_.blocks.size(), kNone), needs = defines;
    std::vector<BlockId> open;
    size_t followed = 0;
    for (Var var = 0; var < count_; ++var) {
      if (exposed_[var].empty()) continue;
      function_.variables[var].is_homed = followed > kBudget * function_.instructions.size();
      if (function_.variables[var].is_homed) continue;
      const auto need = [&](BlockId id) {
        if (std::exchange(needs[id], var) != var) open.push_back(id);
      };
      for (const BlockId id : definitions_[var]) defines[id] = var;
      for (const BlockId id : exposed_[var]) need(id);
      while (!open.empty()) {
        const BlockId id = open.back();
        open.pop_back();
        live.emplace_back(id, var);
        followed += layout_.arrivals[id].size();
        for (const uint32_t edge : layout_.arrivals[id]) {
          const BlockId from = function_.edges[edge].from;
          if (defines[from] != var) need(from);
        }
      }
    }
    result_.live_in = {function_.blocks.size(), live};
  }

  // Here a variable is live if its mark is the block.
  void MarkLastUses(BlockId id) {
    ByBank live = {}, &most = result_.pressure[id];
    const auto revive = [&](Var var) {
      if (std::exchange(mark_[var], id) == id) return false;
      const size_t bank = BankIndex(function_.variables[var].kind);
      most[bank] = std::max(most[bank], ++live[bank]);
      return true;
    };
    const auto define = [&](absl::Span<Operand> results) {
      for (Operand& result : results) {
        const Variable& variable = function_.variables[result.id];
        const bool is_live = std::exchange(mark_[result.id], kNone) == id;
        if (is_live) --live[BankIndex(variable.kind)];
        result.is_last = !is_live && !variable.is_homed;
      }
    };
    const Block& block = function_.blocks[id];
    for (const Edge& edge : Slice(function_.edges, block.edges)) {
      for (const Var var : result_.live_in[edge.to]) revive(var);
      for (const Operand& arg : Slice(function_.operands, edge.args)) {
        if (arg.is_var()) revive(arg.id);
      }
    }
    for (uint32_t index = block.instructions.end; index-- > block.instructions.begin;) {
      const Instruction& instruction = function_.instructions[index];
      define(function_.ResultsOf(instruction));
      for (Operand& use : function_.UsesOf(instruction))
        use.is_last = use.is_var() && revive(use.id);
    }
    define(Slice(function_.operands, block.params));
  }

  Function& function_;
  const Layout& layout_;
  Liveness& result_;
  const size_t count_;
  std::vector<BlockId> mark_;
  Lists<BlockId> exposed_;  // By variable: the blocks that use it before they define it.
  Lists<BlockId> definitions_;
};

}  // namespace

Liveness::Liveness(Function& function, const Layout& layout) {
  Analysis(function, layout, *this).Run();
}

}  // namespace ingot::codegen::direct
