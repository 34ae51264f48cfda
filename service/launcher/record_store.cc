#include "service/launcher/record_store.h"

#include "service/api/tenant.h"
#include "service/cache/disk_tier.h"
#include "service/cache/tiered_cache.h"
#include "service/engine/purge.h"
#include "service/engine/source_records.h"

namespace ingot::launcher {

LocalStore::LocalStore(const std::string& folder, uint64_t max_bytes) {
  std::vector<std::unique_ptr<cache::Tier>> tiers;
  if (!folder.empty() && max_bytes > 0) tiers.push_back(cache::MakeDiskTier({folder, max_bytes}));
  cache_ = std::make_unique<cache::TieredCache>(std::move(tiers), /*observer=*/nullptr,
                                                /*follow_purges=*/false);
}

LocalStore::~LocalStore() = default;

absl::StatusOr<v1::SourceRecords> LocalStore::Get(absl::string_view, v1::SourceRecords keys) {
  keys.set_follow_links(false);
  return server::GetSourceRecords(*cache_, {}, keys);
}

void LocalStore::Put(absl::string_view, v1::SourceRecords records) {
  std::vector<cache::Entry> entries;
  for (v1::SourceRecords::Record& record : *records.mutable_records()) {
    entries.push_back({server::KeyOfSourceRecord(kDefaultTenant, record.key()),
                       cache::MakeValue(std::move(*record.mutable_value()))});
  }
  cache_->Put("source", kDefaultTenant, entries);
}

absl::Status LocalStore::Purge(const v1::PurgeRequest& request) {
  return server::Purge(*cache_, {}, request).status();
}

}  // namespace ingot::launcher
