// Checks a register allocation by running the function on names in place of values.
#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "codegen/direct/allocate/allocation.h"
#include "pipeline/support/status_macros.h"

namespace ingot::codegen::direct {
namespace {

// A variable, a number or a symbol.
using Name = std::tuple<Operand::Form, uint32_t, int64_t>;

Name NameOf(const Operand& operand) {
  return {operand.form, operand.id, operand.is_var() ? 0 : operand.number};
}

// What is known on every path to a point: that a place holds what a name stands for.
class Facts {
 public:
  bool Holds(Place place, const Name& name) const {
    return std::ranges::count(facts_, Fact{place, name}) > 0;
  }
  void Add(Place place, const Name& name) { facts_.emplace_back(place, name); }
  void Overwrite(Place place) {
    std::erase_if(facts_, [&](const Fact& fact) { return fact.first == place; });
  }
  void Overwrite(RegSet registers) {
    std::erase_if(facts_, [&](const Fact& fact) {
      return fact.first.form == Place::kRegister && Has(registers, fact.first.index);
    });
  }
  void Forget(const Name& name) {
    std::erase_if(facts_, [&](const Fact& fact) { return fact.second == name; });
  }
  std::vector<Name> NamesIn(Place place) const {
    std::vector<Name> names;
    for (const Fact& fact : facts_) {
      if (fact.first == place) names.push_back(fact.second);
    }
    return names;
  }
  std::vector<Place> PlacesOf(const Name& name) const {
    std::vector<Place> places;
    for (const Fact& fact : facts_) {
      if (fact.second == name) places.push_back(fact.first);
    }
    return places;
  }
  // Says whether anything was lost.
  bool KeepCommon(Facts other) {
    std::ranges::sort(other.facts_);
    return std::erase_if(facts_, [&](const Fact& fact) {
             return !std::ranges::binary_search(other.facts_, fact);
           }) > 0;
  }

 private:
  using Fact = std::pair<Place, Name>;
  std::vector<Fact> facts_;
};

class Checker {
 public:
  Checker(const Function& function, const Allocation& allocation, const RegisterFile& registers)
      : function_(function),
        allocation_(allocation),
        registers_(registers),
        at_start_(function.blocks.size()) {}

  // Facts are only ever lost, so one that is missing now would be missing in the end.
  absl::Status Run() {
    at_start_[0] = Facts();
    for (open_ = {0}; !open_.empty();) {
      INGOT_RETURN_IF_ERROR(RunBlock(open_.extract(open_.begin()).value()));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status RunBlock(BlockId id) {
    const Block& block = function_.blocks[id];
    Facts facts = at_start_[id].value_or(Facts());
    for (uint32_t index = block.instructions.begin; index < block.instructions.end; ++index) {
      RunMoves(allocation_.before[index], facts);
      if (const char* fault = RunInstruction(function_.instructions[index], facts)) {
        return absl::InternalError(absl::StrCat("the register allocation is wrong: instruction ",
                                                index, " of block ", id, " ", fault));
      }
    }
    for (uint32_t edge = block.edges.begin; edge < block.edges.end; ++edge) Follow(edge, facts);
    return absl::OkStatus();
  }

  void RunMoves(Range moves, Facts& facts) const {
    for (const Move& move : Slice(allocation_.moves, moves)) {
      const bool is_constant = move.from.form == Place::kConstant;
      const std::vector<Name> names = is_constant
                                          ? std::vector{NameOf(function_.operands[move.from.index])}
                                          : facts.NamesIn(move.from);
      if (is_constant) facts.Overwrite(Only(registers_.integer_scratch));
      facts.Overwrite(move.to);
      for (const Name& name : names) facts.Add(move.to, name);
    }
  }

  // Gives what is wrong, or null.
  const char* RunInstruction(const Instruction& instruction, Facts& facts) const {
    const Operands operands = function_.OperandsOf(instruction);
    for (const Operand& operand : operands) {
      if (!operand.is_var()) continue;
      const RegSet bank = BankOf(function_.variables[operand.id].kind);
      if (!Has(bank, operand.reg)) return "has a register of the wrong bank";
      if (operand.is_fixed) continue;
      if (!Has(SetOf(registers_.allocatable) & ~instruction.clobbers, operand.reg)) {
        return "has a register that it overwrites";
      }
    }
    for (const Operand& use : operands.subspan(instruction.results)) {
      if ((use.is_var() || use.is_fixed) &&
          !facts.Holds({Place::kRegister, use.reg}, NameOf(use))) {
        return "may read another value";
      }
    }
    facts.Overwrite(instruction.clobbers | ~SetOf(registers_.allocatable));
    for (const Operand& result : operands.first(instruction.results)) {
      if (instruction.op != Op::kEntry && !Has(allocation_.written, result.reg)) {
        return "writes a register that is not saved";
      }
      facts.Forget(NameOf(result));
      facts.Overwrite(Only(result.reg));
      facts.Add({Place::kRegister, result.reg}, NameOf(result));
    }
    return nullptr;
  }

  void Follow(uint32_t index, Facts facts) {
    const Edge& edge = function_.edges[index];
    RunMoves(allocation_.along[index], facts);
    const Operands params = Slice(function_.operands, function_.blocks[edge.to].params);
    std::vector<std::vector<Place>> places;
    for (const Operand& arg : Slice(function_.operands, edge.args)) {
      places.push_back(facts.PlacesOf(NameOf(arg)));
    }
    for (size_t param = 0; param < params.size(); ++param) {
      facts.Forget(NameOf(params[param]));
      for (const Place place : places[param]) facts.Add(place, NameOf(params[param]));
    }
    std::optional<Facts>& known = at_start_[edge.to];
    if (!known) {
      known = std::move(facts);
    } else if (!known->KeepCommon(std::move(facts))) {
      return;
    }
    open_.insert(edge.to);
  }

  const Function& function_;
  const Allocation& allocation_;
  const RegisterFile& registers_;
  std::vector<std::optional<Facts>> at_start_;
  std::set<BlockId> open_;
};

}  // namespace

absl::Status CheckAllocation(const Function& function, const Allocation& allocation,
                             const RegisterFile& registers) {
  return Checker(function, allocation, registers).Run();
}

}  // namespace ingot::codegen::direct
