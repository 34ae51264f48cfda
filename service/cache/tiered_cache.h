// The cache that the service sees.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "service/cache/tier.h"

namespace ingot::cache {

enum class Event {
  kHit,
  kMiss,
  // An entry failed its checksum, and was dropped.
  kCorrupt,
  kReadError,
  kWrite,
  kWriteError,
  // A background write was given up, because too many were waiting.
  kWriteDropped,
};

// Told what happens in each tier, from any thread.
class CacheObserver {
 public:
  virtual ~CacheObserver() = default;
  // `kind` is what the caller of TieredCache said that the entries are.
  virtual void OnCacheEvent(absl::string_view tier, absl::string_view kind, Event event,
                            size_t entries, const absl::Status& cause) = 0;
};

// The tiers as one cache. It seals what leaves the process, drops what comes back damaged, copies
// a hit into the faster tiers, and treats a tier's error as a miss. Thread-safe.
//
// `kind` is a string literal that names what the entries are, for metrics: "request", "function".
class TieredCache {
 public:
  struct Found {
    Value value;
    // The name of the tier that had it. Lives as long as the cache.
    absl::string_view tier;
  };

  struct TierStatus {
    std::string name;
    std::optional<uint64_t> used_bytes;
  };

  // `tiers` are fastest first. `observer` may be null; otherwise it must outlive the cache.
  TieredCache(std::vector<std::unique_ptr<Tier>> tiers, CacheObserver* observer);
  // Gives up the background writes that have not started; see Flush.
  ~TieredCache();

  // One result for each key, with one batch for each tier. Blocks on disks and networks.
  std::vector<Found> Get(const char* kind, absl::Span<const Key> keys);

  // Never blocks. A miss is not counted, since a Get is expected to follow.
  Found GetFromMemory(const char* kind, const Key& key);

  // Returns when the entries are on this machine. Shared tiers get them in the background.
  void Put(const char* kind, absl::Span<const Entry> entries);

  // Waits for the background writes.
  void Flush(absl::Duration timeout);

  std::vector<TierStatus> Tiers() const;

 private:
  class Level;

  std::vector<std::unique_ptr<Level>> levels_;
};

}  // namespace ingot::cache
