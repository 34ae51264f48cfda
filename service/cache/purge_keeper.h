// Keeps the record of purges alike in this process, on its disk and in the shared stores.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "service/cache/observer.h"
#include "service/cache/purge_record.h"
#include "service/cache/tier.h"

namespace ingot::cache {

// A thread for each tier reads that tier's record every second, learns what is new in it, and
// writes back what it lacks. So a purge reaches every replica, and a record that was evicted, or
// overwritten in a race, is mended by any replica that knows better. Thread-safe.
class PurgeKeeper {
 public:
  // The tiers must outlive it, and so must `observer` unless that is null. It waits a few seconds
  // at most for the stores' records, since the disk may hold what was purged while no daemon ran.
  // Unless it `follows`, it reads each record only now.
  PurgeKeeper(const std::vector<Tier*>& tiers, CacheObserver* observer, bool follows);
  ~PurgeKeeper();

  // Never waits for a disk or a network.
  std::shared_ptr<const PurgeRecord> Current() const;

  // Why the entries of the tier at `index` may not be used: the last read of its record failed, so
  // they may have been purged. It waits for a shared tier's first read.
  absl::Status Doubt(size_t index) const;

  // See TieredCache.
  absl::StatusOr<std::vector<std::string>> Purge(absl::string_view tenant,
                                                 const std::optional<Key>& key);
  void Refresh();

 private:
  struct Holder {
    Tier* tier;
    TierTraits traits;
    // Of the last read of its record; nothing before the first. Guarded by mutex_.
    std::optional<absl::Status> reading;
  };

  struct Exchange {
    absl::Status status;
    // What the tier held before, if it could be read.
    std::optional<PurgeRecord> held;
  };

  void Poll(Holder& holder);
  void Count(const Holder& holder, Event event, const absl::Status& cause) const;
  // Writes `known` into the tier's record, unless that has it all or the tier is read-only.
  Exchange ExchangeWith(const Holder& holder, const PurgeRecord& known) const;
  Exchange ExchangeWithStore(Holder& store);
  absl::Status Deliver(Holder& store, const PurgeRecord& record);
  // Puts `record` and the disk's into force. An error says that the disk does not hold the result.
  absl::Status Adopt(PurgeRecord record) ABSL_EXCLUSIVE_LOCKS_REQUIRED(adoption_);
  void NoteReading(Holder& holder, const Exchange& exchange);
  bool AllAreRead() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  CacheObserver* const observer_;
  std::vector<Holder> holders_;
  // Held while the record changes, which may wait for a disk but never for a network.
  absl::Mutex adoption_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  std::shared_ptr<const PurgeRecord> current_ ABSL_GUARDED_BY(mutex_);
  absl::Notification closing_;
  std::vector<std::thread> pollers_;
};

}  // namespace ingot::cache
