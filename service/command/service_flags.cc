#include "service/command/service_flags.h"

#include <grpc/support/log.h>

#include <algorithm>
#include <cstdlib>
#include <future>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "pipeline/formats/input_formats.h"
#include "pipeline/support/files.h"
#include "pipeline/support/resources.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "service/cache/disk_tier.h"
#include "service/client/client.h"
#include "service/command/command.h"
#include "service/engine/purge.h"
#include "service/engine/service.h"
#include "service/engine/source_records.h"

namespace ingot::client {
namespace {

using server::CompileService;
using Result = absl::StatusOr<v1::CompileResponse>;

constexpr uint32_t kMostThreads = 4096;

// The compile service, run in this process.
class LocalCompiler final : public Compiler {
 public:
  explicit LocalCompiler(std::unique_ptr<CompileService> service) : service_(std::move(service)) {}

  Result Compile(v1::CompileRequest request, const ProgressCallback& progress) override {
    const bool needs_workers = request.options().emit() != v1::EMIT_IR_TEXT &&
                               request.options().emit() != v1::EMIT_IR_PROTOBUF &&
                               !request.options().has_clang();
    const auto result = std::make_shared<std::promise<Result>>();
    std::future<Result> future = result->get_future();
    const auto call = std::make_shared<CompileService::Call>(
        [result](const absl::StatusOr<server::Reply>& reply) {
          result->set_value(reply.ok() ? Result(reply->Whole()) : reply.status());
        },
        [&](const v1::Progress& step) {
          // It is a miss, so LLVM can load while the passes run.
          if (needs_workers && step.stage() == "queued") service_->WarmWorkers();
          if (progress) progress(step);
        });
    service_->Submit(call, {},
                     std::make_shared<server::Request>(server::Request::From(std::move(request))));
    return future.get();
  }

  absl::StatusOr<v1::GetInfoResponse> GetInfo() override { return service_->Info(); }

  absl::StatusOr<v1::Stats> GetStats() override {
    return absl::UnimplementedError("only a daemon keeps statistics");
  }

  absl::StatusOr<v1::SourceRecords> GetSourceRecords(absl::string_view,
                                                     const v1::SourceRecords& keys) override {
    return server::GetSourceRecords(service_->cache(), {}, keys);
  }

  absl::Status PutSourceRecords(absl::string_view, const v1::SourceRecords& records) override {
    return server::PutSourceRecords(service_->cache(), {}, records);
  }

  // Whoever can write to the folder may purge any tenant's entries in it.
  absl::StatusOr<v1::PurgeResponse> Purge(const v1::PurgeRequest& request) override {
    return server::Purge(service_->cache(), {.is_operator = true}, request);
  }

 private:
  const std::unique_ptr<CompileService> service_;
};

}  // namespace

void PrepareToCompile() {
  KeepStatusesOfChildren();
  // Debian builds Abseil with its costly lock-order checks on.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // gRPC's own log repeats what a call's status says.
  if (getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}

void ServiceFlags::Declare(Flags& flags) {
  flags.Group("With a server");
  flags.Option("--server", "HOST:PORT[,...]", server_, "Use this daemon (INGOT_SERVER)");
  flags.Option("--token-file", "FILE", token_file_, "Send this bearer token (INGOT_TOKEN)");
  flags.Switch("--tls", tls_, "Use TLS, and trust the system's authorities (INGOT_TLS)");
  flags.Option("--tls-ca", "FILE", tls_ca_, "Use TLS, and trust these authorities (INGOT_TLS_CA)");
  flags.Option("--tls-cert", "FILE", tls_cert_, "The client's certificate (INGOT_TLS_CERT)");
  flags.Option("--tls-key", "FILE", tls_key_, "Its private key (INGOT_TLS_KEY)");
  flags.Option("--tls-server-name", "NAME", tls_server_name_,
               "The name in the server's certificate (INGOT_TLS_SERVER_NAME)");
  flags.Group("On this machine");
  flags.Option("--cache-dir", "DIR", cache_dir_,
               "The cache; by default in the XDG cache folder (INGOT_CACHE_DIR)");
  flags.Option("--cache-size", "SIZE", cache_size_, "Its limit; by default 10G (INGOT_CACHE_SIZE)");
  flags.Option("-j,--threads", "N", threads_, "Compile threads; by default the CPU quota");
  flags.Group("Options");
  flags.Option("--timeout", "TIME", timeout_, "Give the compile up after this long, such as 30s");
}

Settings::Values ServiceFlags::Given() const {
  Settings::Values given;
  if (server_) given["server"] = *server_;
  if (cache_dir_) given["cache_dir"] = *cache_dir_;
  if (tls_) given["tls"] = "true";
  for (const auto& [name, value] : Settings::Values{{"token_file", token_file_},
                                                    {"tls_ca", tls_ca_},
                                                    {"tls_cert", tls_cert_},
                                                    {"tls_key", tls_key_},
                                                    {"tls_server_name", tls_server_name_},
                                                    {"cache_size", cache_size_},
                                                    {"timeout", timeout_}}) {
    if (!value.empty()) given[name] = value;
  }
  return given;
}

absl::StatusOr<RemoteOptions> ServiceFlags::Remote() const {
  INGOT_ASSIGN_OR_RETURN(const Settings settings, Settings::Load(Given()));
  return settings.Remote();
}

absl::StatusOr<std::unique_ptr<Compiler>> ServiceFlags::Open() const {
  INGOT_ASSIGN_OR_RETURN(const Settings settings, Settings::Load(Given()));
  return Open(settings);
}

absl::StatusOr<std::unique_ptr<Compiler>> ServiceFlags::Open(const Settings& settings) const {
  INGOT_ASSIGN_OR_RETURN(RemoteOptions remote, settings.Remote());
  if (!remote.servers.empty()) {
    absl::StatusOr<std::unique_ptr<Compiler>> compiler = Connect(std::move(remote));
    if (!compiler.ok()) return UsageError(compiler.status().message());
    return compiler;
  }
  INGOT_ASSIGN_OR_RETURN(const uint64_t cache_bytes, settings.CacheBytes());
  std::vector<std::unique_ptr<cache::Tier>> tiers;
  if (const std::string folder = settings.CacheFolder(); !folder.empty() && cache_bytes > 0) {
    tiers.push_back(cache::MakeDiskTier({folder, cache_bytes}));
  }
  // The machine is the user's own, so only its memory and --timeout limit a compile.
  const server::ServiceOptions options{
      .threads = static_cast<int>(std::min(threads_, kMostThreads)),
      .max_input_bytes =
          std::ranges::max(formats::InputFormats(), {}, &formats::InputFormat::max_bytes).max_bytes,
      .compile_timeout = remote.timeout,
      .workers = {.memory_bytes = AvailableMemory(),
                  .timeout = absl::InfiniteDuration(),
                  .fork_ahead = false},
  };
  INGOT_ASSIGN_OR_RETURN(auto service, CompileService::Create(options, std::move(tiers), nullptr));
  return std::make_unique<LocalCompiler>(std::move(service));
}

std::string ServiceFlags::CacheFolder() const {
  const absl::StatusOr<Settings> settings = Settings::Load(Given());
  return settings.ok() ? settings->CacheFolder() : "";
}

}  // namespace ingot::client
