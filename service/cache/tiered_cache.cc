#include "service/cache/tiered_cache.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "service/cache/purge_keeper.h"
#include "service/cache/seal.h"
#include "service/cache/write_backlog.h"

namespace ingot::cache {
namespace {

// Bounds the memory that slow shared tiers can hold up, all together.
constexpr size_t kMaxBacklogBytes = size_t{32} << 20;
// The kind of the entries that results are put together from.
constexpr absl::string_view kKindOfParts = "function";

bool IsWrittenInBackground(const TierTraits& traits) {
  return traits.placement == Placement::kShared && !traits.read_only;
}

bool Reaches(Reach reach, Placement placement) {
  return reach == Reach::kAll || (reach == Reach::kShared) == (placement == Placement::kShared);
}

Key StoredKey(const TenantPurges& purges, const char* kind, const Key& key) {
  return kind == kKindOfParts ? purges.StoredKeyOfPart(key) : purges.StoredKey(key);
}

}  // namespace

// One tier, with its counting and, if it is shared, the writes that wait for it.
class TieredCache::Level {
 public:
  Level(std::unique_ptr<Tier> tier, CacheObserver* observer, size_t backlog_bytes)
      : tier_(std::move(tier)), traits_(tier_->traits()), observer_(observer) {
    if (!IsWrittenInBackground(traits_)) return;
    backlog_.emplace(WriteBacklog::Options{
        .max_bytes = backlog_bytes,
        .batch = traits_.write_batch,
        .write = std::bind_front(&Level::Write, this),
        .dropped = [this](const char* kind) { Count(kind, Event::kWriteDropped, 1); },
    });
  }

  Tier& tier() const { return *tier_; }
  const TierTraits& traits() const { return traits_; }
  bool sealed() const { return traits_.placement != Placement::kMemory; }

  void Count(const char* kind, Event event, size_t entries, const absl::Status& cause = {}) const {
    if (observer_ != nullptr && entries > 0) {
      observer_->OnCacheEvent(traits_.name, kind, event, entries, cause);
    }
  }

  // The plain value of what the tier gave. Null if that is missing, or is damaged and now dropped.
  Value Open(const char* kind, absl::string_view tenant, const Entry& stored) const {
    if (stored.value == nullptr || !sealed()) return stored.value;
    absl::StatusOr<std::string> opened = Unseal(stored.key, *stored.value);
    if (opened.ok()) return MakeValue(*std::move(opened));
    if (!absl::IsDataLoss(opened.status())) return nullptr;
    Count(kind, Event::kCorrupt, 1, opened.status());
    // If this fails too, the next Put replaces the entry.
    if (!traits_.read_only) tier_->Erase(tenant, stored.key).IgnoreError();
    return nullptr;
  }

  // `entries` are sealed if this tier wants them so.
  void Put(const char* kind, absl::string_view tenant, absl::Span<const Entry> entries) {
    if (traits_.read_only || entries.empty()) return;
    if (backlog_) return backlog_->Add(kind, tenant, entries);
    Write(kind, tenant, entries).IgnoreError();
  }

  void Flush(absl::Time deadline) {
    if (backlog_) backlog_->Flush(deadline);
  }

 private:
  absl::Status Write(const char* kind, absl::string_view tenant, absl::Span<const Entry> entries) {
    const absl::Status status = tier_->Put(tenant, entries);
    Count(kind, status.ok() ? Event::kWrite : Event::kWriteError, entries.size(), status);
    return status;
  }

  const std::unique_ptr<Tier> tier_;
  const TierTraits traits_;
  CacheObserver* const observer_;
  std::optional<WriteBacklog> backlog_;
};

TieredCache::TieredCache(std::vector<std::unique_ptr<Tier>> tiers, CacheObserver* observer,
                         bool follow_purges) {
  const size_t backlogs = std::ranges::count_if(tiers, IsWrittenInBackground, &Tier::traits);
  const size_t backlog_bytes = kMaxBacklogBytes / std::max<size_t>(1, backlogs);
  std::vector<Tier*> holders;
  for (auto& tier : tiers) {
    holders.push_back(tier.get());
    levels_.push_back(std::make_unique<Level>(std::move(tier), observer, backlog_bytes));
  }
  purges_ = std::make_unique<PurgeKeeper>(holders, observer, follow_purges);
}

TieredCache::~TieredCache() = default;

std::vector<TieredCache::Found> TieredCache::Get(const char* kind, absl::string_view tenant,
                                                 absl::Span<const Key> keys, Reach reach) {
  std::vector<Found> results(keys.size());
  for (size_t depth = 0; depth < levels_.size(); ++depth) {
    if (!Reaches(reach, levels_[depth]->traits().placement)) continue;
    Search(depth, kind, tenant, keys, results);
  }
  return results;
}

void TieredCache::Search(size_t depth, const char* kind, absl::string_view tenant,
                         absl::Span<const Key> keys, std::vector<Found>& results) {
  std::vector<size_t> missing;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (results[i].value == nullptr) missing.push_back(i);
  }
  if (missing.empty()) return;

  Level& level = *levels_[depth];
  if (const absl::Status doubt = purges_->Doubt(depth); !doubt.ok()) {
    return level.Count(kind, Event::kReadError, missing.size(), doubt);
  }
  // Only now is it sure to include this tier's record.
  const std::shared_ptr<const PurgeRecord> record = purges_->Current();
  const TenantPurges& purges = record->Of(tenant);
  std::vector<Key> wanted;
  wanted.reserve(missing.size());
  for (size_t index : missing) wanted.push_back(StoredKey(purges, kind, keys[index]));
  const absl::StatusOr<std::vector<Value>> stored = level.tier().Get(tenant, wanted);
  if (!stored.ok()) return level.Count(kind, Event::kReadError, wanted.size(), stored.status());

  std::vector<Entry> plain, sealed;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Entry entry{wanted[i], (*stored)[i]};
    const Value value = level.Open(kind, tenant, entry);
    if (value == nullptr) continue;
    if (level.sealed()) sealed.push_back(entry);
    plain.push_back({entry.key, value});
    results[missing[i]] = {value, level.traits().name};
  }
  level.Count(kind, Event::kHit, plain.size());
  level.Count(kind, Event::kMiss, wanted.size() - plain.size());
  for (size_t faster = 0; faster < depth; ++faster) {
    levels_[faster]->Put(kind, tenant, levels_[faster]->sealed() ? sealed : plain);
  }
}

TieredCache::Found TieredCache::GetFromMemory(const char* kind, absl::string_view tenant,
                                              const Key& key) {
  if (levels_.empty() || levels_[0]->sealed()) return {};
  const Key stored = StoredKey(purges_->Current()->Of(tenant), kind, key);
  const absl::StatusOr<std::vector<Value>> values = levels_[0]->tier().Get(tenant, {stored});
  if (!values.ok() || values->front() == nullptr) return {};
  levels_[0]->Count(kind, Event::kHit, 1);
  return {values->front(), levels_[0]->traits().name};
}

void TieredCache::Put(const char* kind, absl::string_view tenant, absl::Span<const Entry> entries) {
  const std::shared_ptr<const PurgeRecord> record = purges_->Current();
  const TenantPurges& purges = record->Of(tenant);
  std::vector<Entry> plain, sealed;
  for (const Entry& entry : entries) {
    plain.push_back({StoredKey(purges, kind, entry.key), entry.value});
  }
  for (const auto& level : levels_) {
    if (level->traits().read_only) continue;
    if (level->sealed() && sealed.empty()) {
      for (const Entry& entry : plain) {
        sealed.push_back({entry.key, MakeValue(Seal(entry.key, *entry.value))});
      }
    }
    level->Put(kind, tenant, level->sealed() ? sealed : plain);
  }
}

void TieredCache::Flush(absl::Duration timeout) {
  const absl::Time deadline = absl::Now() + timeout;
  for (const auto& level : levels_) level->Flush(deadline);
}

absl::StatusOr<std::vector<std::string>> TieredCache::Purge(absl::string_view tenant,
                                                            const std::optional<Key>& key) {
  return purges_->Purge(tenant, key);
}

void TieredCache::RefreshPurges() { purges_->Refresh(); }

std::string TieredCache::PurgeStamp(absl::string_view tenant, const Key& key) const {
  const uint64_t stamp = purges_->Current()->Of(tenant).StampOf(key);
  return stamp == 0 ? "" : absl::StrCat(stamp);
}

bool TieredCache::HasSharedTiers() const {
  return std::ranges::any_of(
      levels_, [](const auto& level) { return level->traits().placement == Placement::kShared; });
}

std::vector<TieredCache::TierStatus> TieredCache::Tiers() const {
  std::vector<TierStatus> tiers;
  for (const auto& level : levels_) {
    const Tier& tier = level->tier();
    tiers.push_back({level->traits().name, tier.UsedBytes(), tier.UsedBytesByTenant()});
  }
  return tiers;
}

}  // namespace ingot::cache
