#include "service/cache/memory_tier.h"

#include <list>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"

namespace ingot::cache {
namespace {

class MemoryTier final : public Tier {
 public:
  explicit MemoryTier(uint64_t max_bytes) : max_bytes_(max_bytes) {}

  TierTraits traits() const override { return {"memory", Placement::kMemory}; }

  absl::StatusOr<std::vector<Value>> Get(absl::Span<const Key> keys) override {
    std::vector<Value> values(keys.size());
    absl::MutexLock lock(&mutex_);
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto found = index_.find(keys[i]);
      if (found == index_.end()) continue;
      newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
      values[i] = found->second->value;
    }
    return values;
  }

  absl::Status Put(absl::Span<const Entry> entries) override {
    absl::MutexLock lock(&mutex_);
    for (const Entry& entry : entries) {
      Remove(entry.key);
      if (Cost(entry) > max_bytes_) continue;
      used_bytes_ += Cost(entry);
      index_[entry.key] = newest_first_.insert(newest_first_.begin(), entry);
      while (used_bytes_ > max_bytes_) Remove(newest_first_.back().key);
    }
    return absl::OkStatus();
  }

  absl::Status Erase(const Key& key) override {
    absl::MutexLock lock(&mutex_);
    Remove(key);
    return absl::OkStatus();
  }

  std::optional<uint64_t> UsedBytes() const override {
    absl::MutexLock lock(&mutex_);
    return used_bytes_;
  }

 private:
  static uint64_t Cost(const Entry& entry) {
    constexpr uint64_t kBookkeepingBytes = 192;
    return entry.value->capacity() + kBookkeepingBytes;
  }

  void Remove(Key key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const auto found = index_.find(key);
    if (found == index_.end()) return;
    used_bytes_ -= Cost(*found->second);
    newest_first_.erase(found->second);
    index_.erase(found);
  }

  const uint64_t max_bytes_;
  mutable absl::Mutex mutex_;
  uint64_t used_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<Entry> newest_first_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Key, std::list<Entry>::iterator> index_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Tier> MakeMemoryTier(uint64_t max_bytes) {
  return std::make_unique<MemoryTier>(max_bytes);
}

}  // namespace ingot::cache
