#include "service/launcher/cc/launch.h"

#include <signal.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "service/command/command.h"
#include "service/launcher/agent/agent.h"
#include "service/launcher/cc/account.h"
#include "service/launcher/clang/remote_compile.h"
#include "service/launcher/delivery.h"
#include "service/launcher/refusal.h"
#include "service/launcher/toolchains/compiler.h"
#include "service/launcher/toolchains/invocation.h"
#include "service/launcher/watch/watched_compile.h"

namespace ingot::launcher {
namespace {

using client::Settings;

[[noreturn]] void BecomeCompiler(const std::vector<std::string>& command) {
  std::fflush(stdout);
  execvp(command.front().c_str(), ArgumentVector(command).data());
  // As a shell would, for a program that is missing or cannot be run.
  const int exit_status = errno == ENOENT ? 127 : 126;
  client::PrintError(absl::ErrnoToStatus(errno, "cannot run " + command.front()));
  _exit(exit_status);
}

[[noreturn]] void EndAs(Subprocess::Ending ending) {
  std::fflush(stdout);
  if (ending.signal != 0) raise(ending.signal);
  _exit(ending.exit_status);
}

// Whether a compile that the front end or the service has refused is worth watching.
bool MayWatchInstead(const absl::Status& refusal) {
  const v1::Refusal reason = RefusalOf(refusal);
  return reason != v1::REFUSAL_COMPILE_ERROR && reason != v1::REFUSAL_SPECIAL_FILE &&
         reason != v1::REFUSAL_CANNOT_WRITE && client::ExitStatusOf(refusal) != client::kWrongUsage;
}

// Compilers and assemblers differ in whether they replace a link or write through it.
absl::Status CheckThatNoOutputIsALink(const CommandLine& line) {
  for (const Product& product : line.products) {
    std::error_code ignored;
    if (!product.is_overwritten && std::filesystem::is_symlink(product.path, ignored)) {
      return Refuse(v1::REFUSAL_SPECIAL_FILE, product.path);
    }
  }
  return absl::OkStatus();
}

// The steps for a command that may be cached. An error is a refusal, and leaves it to the compiler.
class Steps {
 public:
  Steps(const Invocation& invocation, const Settings& settings, const client::RemoteOptions& remote,
        uint64_t cache_bytes, const LaunchOptions& options, Account& account)
      : invocation_(invocation),
        line_(invocation.line()),
        settings_(settings),
        options_(options),
        account_(account),
        checkout_(invocation.FindCheckout(settings.Get("base_dir"))),
        digests_(options.no_cache ? "" : settings.CacheFolder()),
        local_(options.no_cache ? "" : settings.CacheFolder(), cache_bytes) {
    if (!remote.servers.empty()) agent_.emplace(remote, settings.IsOn("read_only"));
  }

  absl::StatusOr<Subprocess::Ending> Run(const std::string& program, Family family) {
    std::optional<std::string> front_end;
    if (family == Family::kOwnClang && invocation_.MaySplit()) front_end = IdentifyFrontEnd();
    if (!front_end) INGOT_RETURN_IF_ERROR(CheckThatNoOutputIsALink(line_));
    RecordStore* const server = agent_ && !options_.no_cache ? &*agent_ : nullptr;
    SourceCache cache({digests_, local_, server},
                      {{"tools", front_end.value_or("none")}, {"compiler", program}}, line_,
                      checkout_);
    const absl::Cleanup explain = [&] {
      if (settings_.IsOn("explain")) account_.source_key = cache.Explain();
    };

    if (const auto hit = cache.Find([&] { return invocation_.Prove(checkout_); })) {
      INGOT_RETURN_IF_ERROR(Deliver(hit->outcome));
      cache.NoteOrigin(hit->outcome.result);
      account_.NoteSourceHit(hit->outcome, hit->tier);
      return Subprocess::Ending{};
    }
    account_.fallback = cache.trouble();
    if (client::ExitStatusOf(account_.fallback) == client::kWrongUsage) return account_.fallback;
    if (front_end && account_.fallback.ok()) {
      const absl::Status split = Split(program, cache);
      if (split.ok()) return Subprocess::Ending{};
      if (!MayWatchInstead(split) || options_.no_cache) return split;
      account_.NoteUnsplit(split);
    }
    if (options_.no_cache) return Refuse(v1::REFUSAL_UNSUPPORTED_FLAG, "--no-cache");
    return Watch(cache);
  }

 private:
  absl::Status Deliver(const Outcome& outcome) {
    INGOT_RETURN_IF_ERROR(WriteFiles(outcome, line_));
    const std::string& messages = outcome.result.messages();
    std::fwrite(messages.data(), 1, messages.size(), stderr);
    account_.NoteFiles(outcome, line_);
    account_.output = outcome.result.output();
    return absl::OkStatus();
  }

  // Clang's front end runs here, and its back end in the service.
  absl::Status Split(const std::string& program, SourceCache& cache) {
    std::unique_ptr<client::Compiler> own;
    if (!agent_) {
      INGOT_ASSIGN_OR_RETURN(own, options_.open_service(settings_));
    }
    const auto compile = [&](v1::CompileRequest request) {
      request.set_no_cache(options_.no_cache);
      request.set_explain(settings_.IsOn("explain"));
      request.set_want_original_passes(options_.time_passes);
      return agent_ ? agent_->Compile(std::move(request)) : own->Compile(std::move(request));
    };
    INGOT_ASSIGN_OR_RETURN(SplitCompile done, CompileRemotely(program, line_, checkout_, compile));
    INGOT_RETURN_IF_ERROR(Deliver(done.outcome));
    account_.response = std::move(done.response);
    if (!options_.no_cache) cache.Store(std::move(done.outcome), std::move(done.evidence));
    return absl::OkStatus();
  }

  absl::StatusOr<Subprocess::Ending> Watch(SourceCache& cache) {
    INGOT_ASSIGN_OR_RETURN(WatchedCompile done,
                           CompileWatched(line_, digests_, /*shows_messages=*/true));
    account_.output = done.run.output;
    if (done.outcome.ok()) {
      account_.NoteFiles(*done.outcome, line_);
      account_.response.set_key(done.outcome->key.Hex());
      account_.response.set_compile_seconds(done.outcome->result.seconds());
      Evidence evidence = invocation_.Judge(done.trace, checkout_, cache, *done.outcome);
      cache.Store(*std::move(done.outcome), std::move(evidence));
    } else {
      account_.fallback = done.outcome.status();
    }
    if (done.run.interruption != 0) done.run.ending.signal = done.run.interruption;
    return done.run.ending;
  }

  const Invocation& invocation_;
  const CommandLine& line_;
  const Settings& settings_;
  const LaunchOptions& options_;
  Account& account_;
  const Checkout checkout_;
  const FileDigests digests_;
  LocalStore local_;
  std::optional<Agent> agent_;
};

absl::StatusOr<std::unique_ptr<Invocation>> Read(const std::vector<std::string>& command,
                                                 const absl::StatusOr<Family>& family) {
  INGOT_RETURN_IF_ERROR(family.status());
  return *family == Family::kRust ? ReadRustCommand(command) : ReadCCommand(command);
}

}  // namespace

absl::Status Launch(std::vector<std::string> command, const LaunchOptions& options) {
  // A cache file that passes `ulimit -f` is only not written. Unlike SIG_IGN, the compiler does not
  // inherit a handler.
  signal(SIGXFSZ, [](int) {});
  const std::string program = FindCompiler(command.front());
  if (program.empty() && !FindProgram(command.front()).empty()) {
    client::PrintError(absl::NotFoundError("there is no other " + command.front() + " on PATH"));
    _exit(127);
  }
  // GCC looks itself up by its name, and must not find a link to a launcher.
  if (program != FindProgram(command.front())) command.front() = program;
  const absl::StatusOr<Family> family = FamilyOf(program);
  const absl::StatusOr<std::unique_ptr<Invocation>> invocation = Read(command, family);
  INGOT_ASSIGN_OR_RETURN(
      const Settings settings,
      Settings::Load(options.flags, invocation.ok() ? (*invocation)->Home() : ""));
  if (settings.IsOn("disable")) BecomeCompiler(command);
  INGOT_ASSIGN_OR_RETURN(const client::RemoteOptions remote, settings.Remote());
  INGOT_ASSIGN_OR_RETURN(const uint64_t cache_bytes, settings.CacheBytes());

  Account account;
  const absl::StatusOr<Subprocess::Ending> ending =
      invocation.ok() ? Steps(**invocation, settings, remote, cache_bytes, options, account)
                            .Run(program, *family)
                      : invocation.status();
  if (client::ExitStatusOf(ending.status()) == client::kWrongUsage) return ending.status();
  if (!ending.ok()) account.fallback = ending.status();
  account.Count(settings.CacheFolder());
  account.Print(
      {.explain = settings.IsOn("explain"), .passes = options.time_passes, .json = options.json});
  if (ending.ok()) EndAs(*ending);
  BecomeCompiler(command);
}

}  // namespace ingot::launcher
