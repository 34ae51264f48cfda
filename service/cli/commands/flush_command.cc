// ingot flush
#include "pipeline/support/status_macros.h"
#include "service/cli/commands/commands.h"
#include "service/command/service_flags.h"
#include "service/launcher/agent/agent.h"

namespace ingot::client {
namespace {

class FlushCommand final : public Command {
 public:
  void Declare(Flags& flags) override { service_.Declare(flags); }

  absl::Status Run() override {
    INGOT_ASSIGN_OR_RETURN(const RemoteOptions remote, service_.Remote());
    return launcher::Agent(remote, /*is_read_only=*/false).Flush();
  }

 private:
  ServiceFlags service_;
};

}  // namespace

std::unique_ptr<Command> MakeFlushCommand() { return std::make_unique<FlushCommand>(); }

}  // namespace ingot::client
