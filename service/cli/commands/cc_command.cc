// ingot cc [FLAGS] COMPILER ARGS...
#include "service/cli/commands/commands.h"
#include "service/command/service_flags.h"
#include "service/launcher/cc/launch.h"

namespace ingot::client {
namespace {

class CcCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Option("--base-dir", "DIR", base_,
                 "The checkout's root, if the guess is wrong (INGOT_BASE_DIR)");
    flags.Switch("--explain", explain_,
                 "Print the parts of the keys, or why the compile is local (INGOT_EXPLAIN)");
    flags.Switch("--read-only", read_only_, "Upload no results to the server (INGOT_READ_ONLY)");
    flags.Switch("--no-cache", options_.no_cache, "Neither read nor write any cache");
    flags.Switch("--time-passes", options_.time_passes,
                 "Print a table of the stages on standard error");
    flags.Switch("--json", options_.json, "Print a report as one JSON object on standard output");
    service_.Declare(flags);
    flags.Remainder(command_);
  }

  absl::Status Run() override {
    if (!command_.empty() && command_.front() == "--") command_.erase(command_.begin());
    if (command_.empty() || command_.front().starts_with('-')) {
      return UsageError("expected ingot cc [FLAGS] COMPILER ARGUMENTS...; see ingot cc --help");
    }
    options_.flags = service_.Given();
    if (!base_.empty()) options_.flags["base_dir"] = base_;
    if (explain_) options_.flags["explain"] = "true";
    if (read_only_) options_.flags["read_only"] = "true";
    options_.open_service = [this](const Settings& settings) { return service_.Open(settings); };
    return launcher::Launch(command_, options_);
  }

 private:
  std::vector<std::string> command_;
  ServiceFlags service_;
  launcher::LaunchOptions options_;
  std::string base_;
  bool explain_ = false, read_only_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeCcCommand() { return std::make_unique<CcCommand>(); }

}  // namespace ingot::client
