// ingot purge
#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "pipeline/support/status_macros.h"
#include "service/api/address.h"
#include "service/api/tenant.h"
#include "service/cli/commands/commands.h"
#include "service/client/client.h"
#include "service/command/service_flags.h"
#include "service/launcher/record_store.h"

namespace ingot::client {
namespace {

// The options for each server alone. A name that stands for many addresses gives one for each.
std::vector<RemoteOptions> EachServer(const RemoteOptions& all) {
  const bool tls = all.tls || !all.tls_ca.empty() || !all.tls_cert.empty();
  std::vector<RemoteOptions> each;
  for (const std::string& server : all.servers) {
    absl::string_view text = server;
    const std::optional<Address> name =
        absl::ConsumePrefix(&text, "dns:///") ? Address::Parse(text) : std::nullopt;
    const std::vector<Address> addresses = name ? name->Resolve() : std::vector<Address>();
    if (addresses.empty()) each.emplace_back(all).servers = {server};
    for (const Address& address : addresses) {
      RemoteOptions& options = each.emplace_back(all);
      options.servers = {address.ToString()};
      if (tls && options.tls_server_name.empty()) options.tls_server_name = name->host;
    }
  }
  return each;
}

class PurgeCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Option("--key", "KEY", key_,
                 "Drop this result; --json and the daemon's log give its key");
    flags.Switch("--all", all_, "Drop all that your own tenant has stored");
    flags.Option("--tenant", "NAME", tenant_,
                 "Whose key it is; without --key, drop all that this tenant has stored");
    service_.Declare(flags);
  }

  absl::Status Run() override {
    INGOT_ASSIGN_OR_RETURN(const v1::PurgeRequest request, Request());
    INGOT_ASSIGN_OR_RETURN(const RemoteOptions remote, service_.Remote());
    if (remote.servers.empty()) return PurgeFolder(request);
    INGOT_RETURN_IF_ERROR(PurgeServers(remote, request));
    return tenant_ ? absl::OkStatus() : PurgeLocalTier(request);
  }

 private:
  absl::StatusOr<v1::PurgeRequest> Request() const {
    if (key_ && all_) return UsageError("--key and --all exclude each other");
    if (!key_ && !all_ && !tenant_) return UsageError("give --key KEY, --tenant NAME or --all");
    v1::PurgeRequest request;
    if (tenant_) {
      const absl::Status status = CheckTenantName(*tenant_);
      if (!status.ok()) return UsageError(absl::StrCat("--tenant: ", status.message()));
      request.set_tenant(*tenant_);
    }
    if (!key_) {
      request.set_everything(true);
    } else if (key_->size() == kKeyDigits && std::ranges::all_of(*key_, absl::ascii_isxdigit)) {
      request.set_key(*key_);
    } else {
      return UsageError(absl::StrCat("--key: a key is ", kKeyDigits, " hexadecimal digits"));
    }
    return request;
  }

  absl::Status PurgeFolder(const v1::PurgeRequest& request) const {
    const std::string folder = service_.CacheFolder();
    if (access(folder.c_str(), F_OK) != 0 && errno == ENOENT) {
      return WriteOutput("-", absl::StrCat("there is no cache in '", folder, "'\n"));
    }
    INGOT_ASSIGN_OR_RETURN(const std::unique_ptr<Compiler> compiler, service_.Open());
    INGOT_ASSIGN_OR_RETURN(const v1::GetInfoResponse info, compiler->GetInfo());
    if (info.cache_tiers().empty()) return UsageError("--cache-size 0 leaves no cache to purge");
    INGOT_ASSIGN_OR_RETURN(const v1::PurgeResponse response, compiler->Purge(request));
    return WriteOutput("-", absl::StrCat(Summary(response), " in ", folder, "\n"));
  }

  // This machine's launchers would go on serving their copies.
  absl::Status PurgeLocalTier(const v1::PurgeRequest& request) const {
    INGOT_ASSIGN_OR_RETURN(const Settings settings, Settings::Load(service_.Given()));
    INGOT_ASSIGN_OR_RETURN(const uint64_t bytes, settings.CacheBytes());
    if (access(settings.CacheFolder().c_str(), F_OK) != 0) return absl::OkStatus();
    return launcher::LocalStore(settings.CacheFolder(), bytes).Purge(request);
  }

  // Servers that share no store learn of a purge only by being told, so each one is.
  absl::Status PurgeServers(const RemoteOptions& remote, const v1::PurgeRequest& request) const {
    std::vector<absl::Status> failures;
    bool is_in_a_store = false;
    for (const RemoteOptions& options : EachServer(remote)) {
      const std::string& server = options.servers.front();
      const absl::StatusOr<std::unique_ptr<Compiler>> compiler = Connect(options);
      if (!compiler.ok()) return UsageError(compiler.status().message());
      const absl::StatusOr<v1::PurgeResponse> response = (*compiler)->Purge(request);
      if (!response.ok()) {
        failures.push_back(Explain(server, response.status()));
        continue;
      }
      is_in_a_store |= !response->shared_tiers().empty();
      const std::string line = absl::StrCat(Summary(*response), " on ", server, Reach(*response));
      INGOT_RETURN_IF_ERROR(WriteOutput("-", line + "\n"));
    }
    // A replica that is down reads the purge from the store when it comes back.
    absl::Status outcome;
    for (const absl::Status& failure : failures) {
      if (outcome.ok() && !(is_in_a_store && absl::IsUnavailable(failure))) {
        outcome = failure;
      } else {
        PrintError(failure);
      }
    }
    return outcome;
  }

  static absl::Status Explain(const std::string& server, const absl::Status& status) {
    if (absl::IsUnavailable(status)) return status;
    if (absl::IsUnimplemented(status)) {
      return absl::FailedPreconditionError(server + " is too old to purge its cache");
    }
    return absl::Status(status.code(), absl::StrCat(server, ": ", status.message()));
  }

  std::string Summary(const v1::PurgeResponse& response) const {
    return absl::StrCat("purged ", key_.value_or("every entry"), " of tenant ", response.tenant());
  }

  static std::string Reach(const v1::PurgeResponse& response) {
    if (response.shared_tiers().empty()) return " alone, which writes to no shared store";
    return " and, through " + absl::StrJoin(response.shared_tiers(), " and ") + ", its replicas";
  }

  static constexpr size_t kKeyDigits = 64;

  ServiceFlags service_;
  std::optional<std::string> key_, tenant_;
  bool all_ = false;
};

}  // namespace

std::unique_ptr<Command> MakePurgeCommand() { return std::make_unique<PurgeCommand>(); }

}  // namespace ingot::client
