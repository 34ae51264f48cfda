// Keeps the launchers' source records in the cache. See compiler.proto.
#pragma once

#include "absl/status/statusor.h"
#include "service/engine/service.h"

// These are thread-safe, and block on the cache's disks and networks.
namespace ingot::server {

// Where the cache keeps the record that a client names by `key`.
cache::Key KeyOfSourceRecord(absl::string_view tenant, absl::string_view key);

absl::StatusOr<v1::SourceRecords> GetSourceRecords(cache::TieredCache& cache, const Caller& caller,
                                                   const v1::SourceRecords& keys);

absl::Status PutSourceRecords(cache::TieredCache& cache, const Caller& caller,
                              const v1::SourceRecords& records);

}  // namespace ingot::server
