// ingot-agent: serves the launchers of one user until none has come for a while. See agent.h.
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <thread>

#include "absl/time/clock.h"
#include "service/command/service_flags.h"
#include "service/launcher/agent/channel.h"
#include "service/launcher/agent/relay.h"

namespace ingot::launcher {
namespace {

constexpr absl::Duration kIdleTime = absl::Seconds(15);
constexpr int kTickMilliseconds = 250;

client::RemoteOptions OptionsOf(const v1::AgentSettings& settings) {
  client::RemoteOptions options{.servers = {settings.servers().begin(), settings.servers().end()},
                                .token = settings.token(),
                                .client_name = settings.client_name(),
                                .tls = settings.tls(),
                                .tls_ca = settings.tls_ca(),
                                .tls_cert = settings.tls_cert(),
                                .tls_key = settings.tls_key(),
                                .tls_server_name = settings.tls_server_name(),
                                .timeout = absl::Seconds(settings.timeout_seconds())};
  BeImpatient(options);
  return options;
}

class Listener {
 public:
  explicit Listener(const v1::AgentSettings& settings) {
    absl::StatusOr<std::unique_ptr<client::Compiler>> server = client::Connect(OptionsOf(settings));
    refusal_.set_is_wrong_usage(true);
    refusal_.set_message(std::string(server.status().message()));
    if (server.ok()) relay_ = std::make_shared<Relay>(*std::move(server), RelayOptions());
  }

  void Run() {
    for (absl::Time last_busy = absl::Now();;) {
      pollfd waiting{kAgentListener, POLLIN};
      if (poll(&waiting, 1, kTickMilliseconds) > 0) Accept();
      if (waiting.revents != 0 || launchers_ > 0 || (relay_ && relay_->HasUploads())) {
        last_busy = absl::Now();
      } else if (!relay_ || is_flushed_ || absl::Now() - last_busy > kIdleTime) {
        return;
      }
    }
  }

 private:
  void Accept() {
    const int socket = accept(kAgentListener, nullptr, nullptr);
    if (socket < 0) return;
    ++launchers_;
    std::thread([this, socket] {
      for (v1::AgentRequest request; IsOfSameUser(socket) && Receive(socket, request);
           request = {}) {
        is_flushed_ = request.has_flush();
        if (relay_ == nullptr) {
          Send(socket, refusal_);
        } else {
          Send(socket, relay_->Answer(std::move(request)));
        }
      }
      close(socket);
      --launchers_;
    }).detach();
  }

  // Null if the settings are wrong, which `refusal_` then says.
  std::shared_ptr<Relay> relay_;
  v1::AgentReply refusal_;
  std::atomic<int> launchers_ = 0;
  std::atomic<bool> is_flushed_ = false;
};

}  // namespace
}  // namespace ingot::launcher

int main() {
  ingot::v1::AgentSettings settings;
  int listens = 0;
  socklen_t size = sizeof listens;
  getsockopt(ingot::launcher::kAgentListener, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
  if (!listens || !settings.ParseFromFileDescriptor(STDIN_FILENO)) {
    std::fputs("ingot-agent is started by ingot-cc, not by hand\n", stderr);
    return 2;
  }
  if (daemon(/*nochdir=*/0, /*noclose=*/0) != 0) return 1;
  ingot::client::PrepareToCompile();
  ingot::launcher::Listener listener(settings);
  listener.Run();
  // Calls to a silent server may still be waiting.
  _exit(0);
}
