#include "service/engine/function_cache.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/units/object_merger.h"
#include "pipeline/support/status_macros.h"
#include "service/api/failure.h"

namespace ingot::server {
namespace {

// Large enough to spare a shared tier round trips, and small enough to store in parallel.
constexpr size_t kStoreBatch = 128;

// A worker is not trusted, and a bad object in the cache would fail every later compile too.
absl::Status CheckObjects(absl::Span<const CompiledUnit> units, Executor& executor) {
  std::vector<absl::Status> verdicts(units.size());
  executor.ParallelFor(verdicts.size(),
                       [&](size_t i) { verdicts[i] = codegen::CheckUnitObject(*units[i].output); });
  for (const absl::Status& verdict : verdicts) INGOT_RETURN_IF_ERROR(verdict);
  return absl::OkStatus();
}

// A record of history is the hash of the options, and then these words for each function, finest
// first.
using Hashes = std::array<uint64_t, 4>;
// By the first of them that an earlier function has too.
constexpr v1::CompileReason kReasons[] = {v1::COMPILE_REASON_EVICTED, v1::COMPILE_REASON_CONSTANTS,
                                          v1::COMPILE_REASON_LAYOUT, v1::COMPILE_REASON_OPERANDS,
                                          v1::COMPILE_REASON_BODY};

Hashes HashesOf(const codegen::Unit& unit, const cache::Key& key) {
  Hashes hashes = {0, unit.fingerprint.layout, unit.fingerprint.operands,
                   unit.fingerprint.operations};
  std::memcpy(hashes.data(), key.data.data(), sizeof(uint64_t));
  return hashes;
}

// Why each function is missing, if one reason holds for all; otherwise fills `known` from the
// record.
std::optional<v1::CompileReason> ReadRecord(const cache::Value& record, const cache::Key& options,
                                            absl::flat_hash_set<uint64_t>& known) {
  if (record == nullptr) return v1::COMPILE_REASON_FIRST_COMPILE;
  if (!absl::StartsWith(*record, options.bytes())) return v1::COMPILE_REASON_OPTIONS;
  std::vector<uint64_t> words((record->size() - sizeof options) / sizeof(uint64_t));
  record->copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint64_t),
               sizeof options);
  known.insert(words.begin(), words.end());
  return std::nullopt;
}

bool IsLarger(const v1::CompiledFunction& left, const v1::CompiledFunction& right) {
  if (left.instructions() == right.instructions()) return left.name() < right.name();
  return left.instructions() > right.instructions();
}

}  // namespace

absl::StatusOr<CompiledBatch> FunctionCache::Compile(const UnitBatch& batch) {
  std::vector<cache::Key> keys(batch.units.size());
  executor_.ParallelFor(keys.size(), [&](size_t i) {
    const codegen::Unit& unit = *batch.units[i];
    const absl::string_view direct = unit.is_direct ? scope_.direct_generator : "";
    keys[i] = cache::MakeKey("unit/1", scope_.tenant, {scope_.generator, direct, unit.bytes});
  });
  std::vector<CompiledUnit> units = LookUp(keys);

  UnitBatch missing{batch.options, {}, batch.symbols, batch.trace};
  std::vector<cache::Entry> entries;  // One for each unit of `missing`.
  absl::flat_hash_map<cache::Key, size_t> entry_of;
  awaited_.clear();
  for (size_t i = 0; i < keys.size(); ++i) {
    if (units[i].reused) continue;
    if (batch.units[i]->is_direct) {
      awaited_.push_back(keys[i]);
      continue;
    }
    if (!entry_of.emplace(keys[i], entries.size()).second) continue;
    missing.units.push_back(batch.units[i]);
    entries.push_back({keys[i]});
  }
  INGOT_ASSIGN_OR_RETURN(CompiledBatch compiled, next_.Compile(missing));
  const bool objects = batch.options.emit == codegen::Emit::kObject;
  if (objects) INGOT_RETURN_IF_ERROR(CheckObjects(compiled.units, executor_));
  for (size_t i = 0; i < entries.size(); ++i) entries[i].value = compiled.units[i].output;
  Store(entries);

  for (size_t i = 0; i < keys.size(); ++i) {
    if (!units[i].reused && !batch.units[i]->is_direct)
      units[i].output = entries[entry_of[keys[i]]].value;
  }
  if (objects) UpdateHistory(batch, keys, units);
  return CompiledBatch{std::move(units), std::move(compiled.stages)};
}

absl::Status FunctionCache::Keep(std::vector<CompiledUnit> generated) {
  const std::vector<cache::Key> keys = std::exchange(awaited_, {});
  if (scope_.cache == nullptr) return absl::OkStatus();
  INGOT_RETURN_IF_ERROR(CheckObjects(generated, executor_));
  std::vector<cache::Entry> entries;
  absl::flat_hash_set<cache::Key> seen;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (seen.insert(keys[i]).second) entries.push_back({keys[i], std::move(generated[i].output)});
  }
  Store(entries);
  return absl::OkStatus();
}

std::vector<CompiledUnit> FunctionCache::LookUp(absl::Span<const cache::Key> keys) {
  if (scope_.cache == nullptr) return std::vector<CompiledUnit>(keys.size());
  std::vector<CompiledUnit> units;
  for (const cache::TieredCache::Found& found :
       scope_.cache->Get("function", scope_.tenant, keys)) {
    units.push_back({.output = found.value, .reused = found.value != nullptr});
  }
  return units;
}

void FunctionCache::Store(absl::Span<const cache::Entry> entries) {
  if (scope_.cache == nullptr) return;
  const size_t batches = (entries.size() + kStoreBatch - 1) / kStoreBatch;
  executor_.ParallelFor(batches, [&](size_t i) {
    scope_.cache->Put("function", scope_.tenant, entries.subspan(i * kStoreBatch, kStoreBatch));
  });
}

void FunctionCache::UpdateHistory(const UnitBatch& batch, absl::Span<const cache::Key> keys,
                                  absl::Span<const CompiledUnit> compiled) {
  const codegen::Target& target = batch.options.target;
  const cache::Key key =
      cache::MakeKey("history/1", scope_.tenant, {scope_.input_name, target.triple});
  const std::string flags =
      absl::StrCat(batch.options.level, batch.options.verify, batch.options.debug_info,
                   batch.options.runtime_abi, static_cast<int>(batch.options.generator));
  const cache::Key options = cache::HashParts(
      {scope_.generator, scope_.direct_generator, target.cpu, target.features, flags});
  const cache::Value earlier =
      scope_.cache ? scope_.cache->Get("history", scope_.tenant, {key})[0].value : nullptr;
  absl::flat_hash_set<uint64_t> known;
  std::optional<v1::CompileReason> of_all = v1::COMPILE_REASON_NO_CACHE;
  if (explanations_ != nullptr && scope_.cache != nullptr) {
    of_all = ReadRecord(earlier, options, known);
  }

  std::string record(options.bytes());
  std::vector<v1::CompiledFunction> functions;
  for (size_t i = 0; i < keys.size(); ++i) {
    const codegen::Unit& unit = *batch.units[i];
    if (!unit.is_function) continue;
    const Hashes hashes = HashesOf(unit, keys[i]);
    record.append(reinterpret_cast<const char*>(hashes.data()), sizeof hashes);
    if (explanations_ == nullptr || compiled[i].reused) continue;
    const auto shared =
        std::ranges::find_if(hashes, [&](auto hash) { return known.contains(hash); });
    v1::CompiledFunction& function = functions.emplace_back();
    function.set_name(ToValidUtf8(batch.symbols[unit.symbols.front()].name));
    function.set_target(target.triple);
    function.set_instructions(unit.instructions);
    function.set_reason(of_all.value_or(kReasons[shared - hashes.begin()]));
  }
  std::ranges::sort(functions, IsLarger);
  for (v1::CompiledFunction& function : functions) explanations_->push_back(std::move(function));
  if (scope_.cache == nullptr || (earlier != nullptr && *earlier == record)) return;
  scope_.cache->Put("history", scope_.tenant, {{key, cache::MakeValue(std::move(record))}});
}

}  // namespace ingot::server
