// The cache that the service sees.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "service/cache/observer.h"
#include "service/cache/tier.h"

namespace ingot::cache {

class PurgeKeeper;

// Which tiers a lookup asks.
enum class Reach {
  // Memory and disk. It never waits for a network.
  kLocal,
  // Only the shared tiers. A hit is still copied into the faster ones.
  kShared,
  kAll,
};

// The tiers as one cache. It seals what leaves the process, drops what comes back damaged, copies
// a hit into the faster tiers, treats a tier's error as a miss, and hides what has been purged.
// Thread-safe.
//
// `kind` is a string literal that names what the entries are, for metrics: "request", "function".
// `tenant` is a valid tenant's name, and the one that the keys were made with.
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
    BytesByTenant used_bytes_by_tenant;
  };

  // `tiers` are fastest first. `observer` may be null; otherwise it must outlive the cache. It
  // waits up to a few seconds for the shared tiers to tell what has been purged.
  // A process that is soon over need not go on to `follow_purges`, which takes a thread a tier.
  TieredCache(std::vector<std::unique_ptr<Tier>> tiers, CacheObserver* observer,
              bool follow_purges = true);
  // Gives up the background writes that have not started; see Flush.
  ~TieredCache();

  // One result for each key, with one batch for each tier. Blocks on disks and networks.
  std::vector<Found> Get(const char* kind, absl::string_view tenant, absl::Span<const Key> keys,
                         Reach reach = Reach::kAll);

  // Never blocks. A miss is not counted, since a Get is expected to follow.
  Found GetFromMemory(const char* kind, absl::string_view tenant, const Key& key);

  // Returns when the entries are on this machine. Shared tiers get them in the background.
  void Put(const char* kind, absl::string_view tenant, absl::Span<const Entry> entries);

  // Waits for the background writes.
  void Flush(absl::Duration timeout);

  // Drops the entry of `key`, or with no key all of the tenant's, here and in every process that
  // shares a tier with this one. A key takes the tenant's entries of the kind "function" with it,
  // since the fault may be in one of them. Returns the names of the shared tiers that now hold the
  // purge. After ABORTED it holds in this process, which goes on trying to write it to the tiers.
  // Blocks on disks and networks.
  absl::StatusOr<std::vector<std::string>> Purge(absl::string_view tenant,
                                                 const std::optional<Key>& key);

  // Exchanges purges with every tier now, as otherwise happens each second.
  void RefreshPurges();

  // Empty unless the key or its whole tenant has been purged, and different after each such purge.
  // Never blocks.
  std::string PurgeStamp(absl::string_view tenant, const Key& key) const;

  bool HasSharedTiers() const;
  std::vector<TierStatus> Tiers() const;

 private:
  class Level;

  // Looks in one tier for the keys that have no result yet.
  void Search(size_t depth, const char* kind, absl::string_view tenant, absl::Span<const Key> keys,
              std::vector<Found>& results);

  std::vector<std::unique_ptr<Level>> levels_;
  std::unique_ptr<PurgeKeeper> purges_;
};

}  // namespace ingot::cache
