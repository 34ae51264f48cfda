// A place that keeps source records: this machine's disk, or a server.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "ingot/v1/compiler.pb.h"

namespace ingot::cache {
class TieredCache;
}

namespace ingot::launcher {

// The records are as in compiler.proto. Calls with the same `affinity` reach the same server.
class RecordStore {
 public:
  virtual ~RecordStore() = default;

  virtual absl::StatusOr<v1::SourceRecords> Get(absl::string_view affinity,
                                                v1::SourceRecords keys) = 0;
  // Takes any number, and stores them in order, perhaps later and perhaps not at all.
  virtual void Put(absl::string_view affinity, v1::SourceRecords records) = 0;
};

// The local tier. It shares its folder and its limit with the service that `ingot` runs when it has
// no server. Destroy it before the process exits: that is when an overfull cache is trimmed.
class LocalStore final : public RecordStore {
 public:
  // With no folder or no bytes, it keeps nothing.
  LocalStore(const std::string& folder, uint64_t max_bytes);
  ~LocalStore() override;

  // It follows no links, as a second call costs no more than the first.
  absl::StatusOr<v1::SourceRecords> Get(absl::string_view, v1::SourceRecords keys) override;
  void Put(absl::string_view, v1::SourceRecords records) override;

  absl::Status Purge(const v1::PurgeRequest& request);

 private:
  std::unique_ptr<cache::TieredCache> cache_;
};

}  // namespace ingot::launcher
