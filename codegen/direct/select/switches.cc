#include "codegen/direct/select/switches.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace ingot::codegen::direct {
namespace {

// Between these, cases are halved first. A jump through a table is slow when it is foreseen, and
// slower when not.
constexpr size_t kMostInTurn = 4;
constexpr size_t kFewestInTable = 12;
constexpr uint64_t kEntriesPerCase = 10;

class Switch {
 public:
  Switch(Builder& builder, uint8_t size, Operand key, absl::Span<const Exit> exits,
         uint32_t otherwise)
      : builder_(builder), size_(size), key_(key), exits_(exits), otherwise_(otherwise) {}

  // `rest` is the weight of the default, as far as it falls on these cases.
  void Decide(absl::Span<Case> cases, float rest) {
    if (cases.size() <= kMostInTurn) return CompareInTurn(cases, rest);
    if (cases.size() >= kFewestInTable &&
        cases.back().key - cases.front().key < kEntriesPerCase * cases.size()) {
      return JumpThroughTable(cases, rest);
    }
    const absl::Span<Case> low = cases.first(cases.size() / 2), high = cases.subspan(low.size());
    const float low_share = (WeightOf(low) + rest / 2) / (WeightOf(cases) + rest);
    const BlockId below = builder_.NewBlock(low_share), above = builder_.NewBlock(1 - low_share);
    builder_.Branch(builder_.Compare(Condition::kULt, size_, key_, high.front().key),
                    {below, low_share}, {above, 1 - low_share});
    builder_.Start(below);
    Decide(low, rest / 2);
    builder_.Start(above);
    Decide(high, rest / 2);
  }

  // A case that is taken more often than all the others together is tested first.
  void TestFavourite(std::vector<Case>& cases, float rest) {
    if (cases.size() <= kMostInTurn) return;
    const auto favourite = std::ranges::max_element(cases, {}, &Case::weight);
    const float others = WeightOf(cases) + rest - favourite->weight;
    if (others <= 0 || favourite->weight <= others) return;
    builder_.LeaveIf(Is(*favourite), ExitOf(favourite->exit, favourite->weight / others));
    cases.erase(favourite);
  }

 private:
  static float WeightOf(absl::Span<const Case> cases) {
    float sum = 0;
    for (const Case& each : cases) sum += each.weight;
    return sum;
  }
  Exit ExitOf(uint32_t index, float weight) const {
    return {exits_[index].block, weight, exits_[index].args};
  }
  Test Is(const Case& each) { return builder_.Compare(Condition::kEq, size_, key_, each.key); }

  void CompareInTurn(absl::Span<Case> cases, float rest) {
    std::ranges::sort(cases, {},
                      [](const Case& each) { return std::pair(-each.weight, each.key); });
    uint32_t last = otherwise_;
    if (last == kNone) {
      last = cases.back().exit;
      rest = cases.back().weight;
      cases.remove_suffix(1);
    }
    if (cases.empty()) return builder_.Jump(ExitOf(last, 1));
    for (; cases.size() > 1; cases.remove_prefix(1)) {
      const float later = WeightOf(cases.subspan(1)) + rest;
      builder_.LeaveIf(Is(cases[0]), ExitOf(cases[0].exit, cases[0].weight / later));
    }
    builder_.Branch(Is(cases[0]), ExitOf(cases[0].exit, cases[0].weight), ExitOf(last, rest));
  }

  void JumpThroughTable(absl::Span<const Case> cases, float rest) {
    // A few more entries save the subtraction.
    constexpr uint64_t kMostSpareEntries = 4;
    const uint64_t first = cases.front().key <= kMostSpareEntries ? 0 : cases.front().key;
    const uint64_t entries = cases.back().key - first + 1;
    const Operand index = builder_.Binary(Op::kSub, size_, key_, first);
    if (otherwise_ != kNone) {
      builder_.LeaveIf(builder_.Compare(Condition::kUGe, size_, index, entries),
                       ExitOf(otherwise_, rest / WeightOf(cases)));
    }
    std::vector<Exit> edges;
    absl::flat_hash_map<uint32_t, uint32_t> edge_of;
    const auto edge_to = [&](uint32_t exit, float weight) {
      const auto [entry, is_new] = edge_of.try_emplace(exit, edges.size());
      if (is_new) edges.push_back(ExitOf(exit, 0));
      edges[entry->second].weight += weight;
      return entry->second;
    };
    const bool has_gaps = otherwise_ != kNone && entries > cases.size();
    std::vector<uint32_t> table(entries, has_gaps ? edge_to(otherwise_, rest) : 0);
    for (const Case& each : cases) table[each.key - first] = edge_to(each.exit, each.weight);
    auto& tables = builder_.function().tables;
    tables.push_back(std::move(table));
    builder_.End({.op = Op::kTable, .code = static_cast<uint32_t>(tables.size() - 1)},
                 {builder_.NewVar(Kind::kInteger)}, {index}, edges);
  }

  Builder& builder_;
  const uint8_t size_;
  const Operand key_;
  const absl::Span<const Exit> exits_;
  const uint32_t otherwise_;
};

}  // namespace

void SelectSwitch(Builder& builder, uint8_t size, Operand key, std::vector<Case> cases,
                  absl::Span<const Exit> exits, Case otherwise) {
  std::ranges::sort(cases, {}, &Case::key);
  Switch decision(builder, size, builder.InVar(key), exits, otherwise.exit);
  decision.TestFavourite(cases, otherwise.weight);
  decision.Decide(absl::MakeSpan(cases), otherwise.weight);
}

}  // namespace ingot::codegen::direct
