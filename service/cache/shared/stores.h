// The kinds of shared store. Each takes its own options from `url`, and connects only when used.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "service/cache/shared/patience.h"
#include "service/cache/shared/store_url.h"
#include "service/cache/tier.h"

namespace ingot::cache {

absl::StatusOr<std::unique_ptr<Tier>> MakeRedisTier(StoreUrl& url, const StoreOptions& options);
absl::StatusOr<std::unique_ptr<Tier>> MakeHttpTier(StoreUrl& url, const StoreOptions& options);
absl::StatusOr<std::unique_ptr<Tier>> MakeS3Tier(StoreUrl& url, const StoreOptions& options);

}  // namespace ingot::cache
