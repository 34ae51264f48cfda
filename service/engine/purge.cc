#include "service/engine/purge.h"

#include "pipeline/support/status_macros.h"
#include "service/api/tenant.h"
#include "service/cache/purge_record.h"
#include "service/engine/source_records.h"

namespace ingot::server {
namespace {

absl::StatusOr<std::string> TenantOf(const Caller& caller, const v1::PurgeRequest& request) {
  if (!caller.may_write_source_keys) {
    return absl::PermissionDeniedError("a read-only token may not purge");
  }
  if (request.tenant().empty() || request.tenant() == caller.tenant) return caller.tenant;
  if (!caller.is_operator) {
    return absl::PermissionDeniedError("only a token with role=operator may purge another tenant");
  }
  INGOT_RETURN_IF_ERROR(CheckTenantName(request.tenant()));
  return request.tenant();
}

// Nothing stands for everything.
absl::StatusOr<std::optional<cache::Key>> KeyOf(const v1::PurgeRequest& request) {
  if (request.everything()) return std::nullopt;
  if (!request.has_key()) return absl::InvalidArgumentError("a purge names a key, or everything");
  const std::optional<cache::Key> key = cache::ParseKey(request.key());
  if (!key) return absl::InvalidArgumentError("a key is 64 hexadecimal digits");
  return key;
}

}  // namespace

absl::StatusOr<v1::PurgeResponse> Purge(cache::TieredCache& cache, const Caller& caller,
                                        const v1::PurgeRequest& request) {
  INGOT_ASSIGN_OR_RETURN(const std::string tenant, TenantOf(caller, request));
  INGOT_ASSIGN_OR_RETURN(const std::optional<cache::Key> key, KeyOf(request));
  if (key) {
    // A launcher keeps a result's files in a source record of the same key.
    const cache::Key record = KeyOfSourceRecord(tenant, key->bytes());
    if (cache.Get("source", tenant, {record}).front().value != nullptr) {
      INGOT_RETURN_IF_ERROR(cache.Purge(tenant, record).status());
    }
  }
  INGOT_ASSIGN_OR_RETURN(const std::vector<std::string> stores, cache.Purge(tenant, key));
  v1::PurgeResponse response;
  response.set_tenant(tenant);
  response.mutable_shared_tiers()->Add(stores.begin(), stores.end());
  return response;
}

}  // namespace ingot::server
