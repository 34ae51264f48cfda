#include "service/launcher/agent/agent.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "service/cache/key.h"
#include "service/command/command.h"
#include "service/launcher/agent/channel.h"
#include "service/launcher/observer.h"

namespace ingot::launcher {
namespace {

// Launchers that start together race to become the agent's parent.
constexpr int kMostTries = 50;
constexpr absl::Duration kPause = absl::Milliseconds(1);

std::string AgentProgram() { return ProgramFolder() + "/ingot-agent"; }

// Those that gRPC and OpenSSL read.
std::vector<std::string> NetworkVariables() {
  std::vector<std::string> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const absl::string_view variable = *each, name = variable.substr(0, variable.find('='));
    if (absl::EndsWithIgnoreCase(name, "_proxy") || absl::StartsWith(name, "GRPC_") ||
        absl::StartsWith(name, "SSL_CERT_")) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

std::string FullPathOrNothing(const std::string& path) {
  return path.empty() ? path : AbsolutePath(path);
}

absl::Status Trouble(absl::string_view what) {
  return absl::InternalError(absl::ErrnoToStatus(errno, what).message());
}

}  // namespace

Agent::Agent(const client::RemoteOptions& options, bool is_read_only)
    : is_read_only_(is_read_only) {
  settings_.mutable_servers()->Add(options.servers.begin(), options.servers.end());
  settings_.set_token(options.token);
  settings_.set_client_name(options.client_name);
  settings_.set_tls(options.tls);
  settings_.set_tls_ca(FullPathOrNothing(options.tls_ca));
  settings_.set_tls_cert(FullPathOrNothing(options.tls_cert));
  settings_.set_tls_key(FullPathOrNothing(options.tls_key));
  settings_.set_tls_server_name(options.tls_server_name);
  settings_.set_timeout_seconds(absl::ToDoubleSeconds(options.timeout));
}

Agent::~Agent() {
  if (socket_ >= 0) close(socket_);
}

// A new build of the agent, or a new certificate, gets an agent of its own.
std::string Agent::SocketName() const {
  std::string stamps;
  Observer observer;
  for (const std::string& path :
       {AgentProgram(), settings_.tls_ca(), settings_.tls_cert(), settings_.tls_key()}) {
    stamps += observer.Observe(v1::Lookup::KIND_STATUS, path).Stamp() + " ";
  }
  const cache::Key key = cache::HashParts({absl::StrCat(geteuid()), settings_.SerializeAsString(),
                                           stamps, absl::StrJoin(NetworkVariables(), "\n")});
  return "ingot-agent-" + key.Hex();
}

absl::Status Agent::Start(int listener) const {
  const int settings = memfd_create("settings", MFD_CLOEXEC);
  const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
  const absl::Cleanup closer = [&] {
    close(settings);
    close(nothing);
  };
  if (listen(listener, SOMAXCONN) != 0 || !settings_.SerializeToFileDescriptor(settings) ||
      lseek(settings, 0, SEEK_SET) != 0) {
    return Trouble("cannot start ingot-agent");
  }
  // A build waits for all who hold its pipes.
  const SubprocessOptions options{.folder = "/",
                                  .descriptors = {{STDIN_FILENO, settings},
                                                  {STDOUT_FILENO, nothing},
                                                  {STDERR_FILENO, nothing},
                                                  {kAgentListener, listener}},
                                  .variables = NetworkVariables(),
                                  .isolated = true};
  const absl::StatusOr<int> status = Subprocess::Run({AgentProgram()}, options);
  if (!status.ok()) return absl::InternalError(status.status().message());
  return *status == 0 ? absl::OkStatus() : absl::InternalError("ingot-agent did not start");
}

// The name is abstract: it goes with its last user, and whoever binds it is the one to start an
// agent. The others wait in the socket's queue.
absl::Status Agent::Connect(bool may_start) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = SocketName().copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto* const name = reinterpret_cast<const sockaddr*>(&address);
  const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + length;
  for (int tries = 0; tries < kMostTries; ++tries) {
    const int end = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    absl::Cleanup closer = [end] { close(end); };
    if (connect(end, name, size) == 0) {
      if (!IsOfSameUser(end)) return absl::InternalError("another user has the agent's socket");
      std::move(closer).Cancel();
      socket_ = end;
      return absl::OkStatus();
    }
    if (!may_start) break;
    if (bind(end, name, size) == 0) {
      INGOT_RETURN_IF_ERROR(Start(end));
    } else {
      absl::SleepFor(kPause);
    }
  }
  return Trouble("cannot reach ingot-agent");
}

absl::StatusOr<v1::AgentReply> Agent::Call(const v1::AgentRequest& request) {
  v1::AgentReply reply;
  // An agent may be ending just as this connects.
  for (int tries = 0; tries < 2; ++tries) {
    if (socket_ < 0) INGOT_RETURN_IF_ERROR(Connect(/*may_start=*/true));
    if (Send(socket_, request) && Receive(socket_, reply)) {
      if (reply.is_wrong_usage()) return client::UsageError(reply.message());
      INGOT_RETURN_IF_ERROR(
          absl::Status(static_cast<absl::StatusCode>(reply.code()), reply.message()));
      return reply;
    }
    close(std::exchange(socket_, -1));
  }
  return absl::InternalError("ingot-agent ended during a call");
}

absl::StatusOr<v1::SourceRecords> Agent::Get(absl::string_view affinity, v1::SourceRecords keys) {
  v1::AgentRequest request;
  request.set_affinity(std::string(affinity));
  *request.mutable_get() = std::move(keys);
  INGOT_ASSIGN_OR_RETURN(v1::AgentReply reply, Call(request));
  return std::move(*reply.mutable_records());
}

void Agent::Put(absl::string_view affinity, v1::SourceRecords records) {
  if (is_read_only_) return;
  v1::AgentRequest request;
  request.set_affinity(std::string(affinity));
  *request.mutable_put() = std::move(records);
  Call(request).IgnoreError();
}

absl::StatusOr<v1::CompileResponse> Agent::Compile(v1::CompileRequest compile) {
  v1::AgentRequest request;
  *request.mutable_compile() = std::move(compile);
  INGOT_ASSIGN_OR_RETURN(v1::AgentReply reply, Call(request));
  return std::move(*reply.mutable_response());
}

absl::Status Agent::Flush() {
  if (socket_ < 0 && !Connect(/*may_start=*/false).ok()) return absl::OkStatus();
  v1::AgentRequest request;
  request.set_flush(true);
  return Call(request).status();
}

}  // namespace ingot::launcher
