#include "pipeline/passes/memory/tag_tests.h"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <utility>

#include "pipeline/ir/edit.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

constexpr size_t kMostComparedTags = 3;
constexpr size_t kSlotsForATag = 8;
constexpr int kMostEvictions = 64;

// Cuckoo hashing. An empty slot holds a tag that passes, so that it lets no other through.
std::optional<std::vector<uint32_t>> TryToFill(const TagTest& test, size_t slots) {
  std::vector<uint32_t> table(slots, 0);
  for (uint32_t tag : test.tags) {
    const auto [first, second] = test.multipliers;
    uint32_t slot = test.Slot(tag, first);
    for (int evictions = 0; (tag = std::exchange(table[slot], tag)) != 0; ++evictions) {
      if (evictions == kMostEvictions) return std::nullopt;
      slot = test.Slot(tag, slot == test.Slot(tag, first) ? second : first);
    }
  }
  std::ranges::replace(table, 0, test.tags.front());
  return table;
}

Global MakeTable(TagTest& test) {
  const size_t slots = std::bit_ceil(test.tags.size() * kSlotsForATag);
  test.shift = 32 - std::countr_zero(slots);
  // The standard fixes this sequence, so every build picks the same.
  std::mt19937 numbers;
  std::optional<std::vector<uint32_t>> table;
  while (!table) {
    for (uint32_t& multiplier : test.multipliers) multiplier = numbers() | 1;
    table = TryToFill(test, slots);
  }
  test.tags.clear();
  Global global{.type = ir::kRef, .kind = Global::Kind::kSequence, .element_fields = 1};
  for (const uint32_t tag : *table) global.args.push_back(Value::Constant(ir::kI32, tag));
  return global;
}

// By type: whether an object of just that type may exist.
IdVector<TypeId, bool> TypesInUse(const Module& module) {
  IdVector<TypeId, bool> is_used(module.types.size(), !module.sealed);
  for (const Global& global : module.globals) is_used[global.type] = true;
  for (const Function& function : module.functions) {
    for (const Instruction& instruction : InstructionsOf(function)) {
      const bool makes = (ir::InfoOf(instruction.op).effects & ir::kFresh) != 0;
      if (makes) is_used[function.TypeOf(instruction.result)] = true;
    }
  }
  return is_used;
}

}  // namespace

absl::flat_hash_map<TypeId, TagTest> PlanTagTests(const Module& module,
                                                  IdVector<GlobalId, Global>& lowered_globals) {
  std::set<TypeId> targets;
  for (const Function& function : module.functions) {
    for (const Block& block : function.blocks) {
      if (block.terminator.op == Op::kAnyCast) targets.insert(block.terminator.type());
    }
  }
  targets.erase(ir::kI64);
  if (targets.empty()) return {};

  std::map<uint32_t, std::set<uint64_t>> passing;  // By the tag that is tested for.
  const IdVector<TypeId, bool> is_used = TypesInUse(module);
  for (const TypeId id : module.types.ids()) {
    if (!is_used[id] || !module.types[id].tag) continue;
    for (TypeId above = id; above.valid(); above = module.types[above].parent) {
      passing[*module.types[above].tag].insert(*module.types[id].tag);
    }
  }
  ir::FreshNames names(module, ir::FreshNames::Avoid::kSymbols);
  absl::flat_hash_map<TypeId, TagTest> tests;
  std::map<uint32_t, TagTest> by_tag;
  for (const TypeId target : targets) {
    const uint32_t tag = *module.types[target].tag;
    const auto [entry, is_new] = by_tag.try_emplace(tag);
    TagTest& test = entry->second;
    if (is_new) test.tags.assign(passing[tag].begin(), passing[tag].end());
    if (test.tags.size() > kMostComparedTags) {
      test.table = lowered_globals.Add(MakeTable(test));
      lowered_globals[test.table].name = names.TakeNumbered("subtypes", tag);
    }
    tests[target] = test;
  }
  return tests;
}

}  // namespace ingot::passes
