#include "pipeline/formats/ssa2/constructor_order.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "pipeline/ir/types.h"

namespace ingot::ssa2 {
namespace {

// The name in the source. MLton adds `_` and a number.
absl::string_view Stem(absl::string_view name) {
  const size_t mark = name.rfind('_');
  const bool is_numbered =
      mark != name.npos && std::ranges::all_of(name.substr(mark + 1), absl::ascii_isdigit);
  return is_numbered ? name.substr(0, mark) : name;
}

// By type: a hash of its structure and of the stems in it, which is the same in every run.
ir::IdVector<TypeRef, uint64_t> HashTypes(const Program& program) {
  constexpr uint64_t kFnvBasis = 14695981039346656037u, kFnvPrime = 1099511628211;
  ir::IdVector<TypeRef, uint64_t> hashes;
  for (const Type& type : program.types) {
    uint64_t hash = kFnvBasis;
    const auto mix = [&](uint64_t more) { hash = (hash ^ more) * kFnvPrime; };
    mix(static_cast<uint64_t>(type.kind));
    mix(type.bits);
    if (type.name.symbol.valid()) std::ranges::for_each(Stem(program.Spelling(type.name)), mix);
    for (const auto& [field, is_mutable] : type.fields) mix(hashes[field] + is_mutable);
    hashes.push_back(hash);
  }
  return hashes;
}

// Two seldom want the same number. Then the later gets the next free one.
void NumberExceptions(const ir::IdVector<TypeRef, uint64_t>& hashes, Datatype& exceptions) {
  absl::flat_hash_set<uint32_t> taken;
  uint32_t number = 0;
  uint64_t last_hash = 0;
  for (const TypeRef constructor : exceptions.constructors) {
    // A functor may make thousands that are alike, and those are neighbours.
    if (std::exchange(last_hash, hashes[constructor]) != hashes[constructor]) {
      number = hashes[constructor] % ir::kVariantNumbers;
    }
    while (!taken.insert(number).second) number = (number + 1) % ir::kVariantNumbers;
    exceptions.numbers.push_back(number);
  }
}

}  // namespace

void OrderConstructors(Program& program) {
  const ir::IdVector<TypeRef, uint64_t> hashes = HashTypes(program);
  ir::IdVector<Symbol, uint32_t> ranks(program.spellings.size());
  for (Datatype& datatype : program.datatypes) {
    std::ranges::sort(datatype.constructors, {}, [&](TypeRef constructor) {
      const absl::string_view name = program.Spelling(program.types[constructor].name);
      return std::tuple(Stem(name), hashes[constructor], name.size(), name);
    });
    for (uint32_t rank = 0; rank < datatype.constructors.size(); ++rank) {
      ranks[program.types[datatype.constructors[rank]].name.symbol] = rank;
    }
    if (Stem(program.Spelling(datatype.name)) == "exn") NumberExceptions(hashes, datatype);
  }
  for (Function& function : program.functions) {
    for (Block& block : function.blocks) {
      std::vector<Transfer::Case>& arms = block.transfer.cases;
      const auto symbol_of = [](const Transfer::Case& arm) { return arm.constructor.symbol; };
      if (!std::ranges::all_of(arms, &Symbol::valid, symbol_of)) continue;
      std::ranges::sort(arms, {}, [&](const Transfer::Case& arm) { return ranks[symbol_of(arm)]; });
    }
  }
}

}  // namespace ingot::ssa2
