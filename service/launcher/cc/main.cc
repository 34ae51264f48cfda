// ingot-cc COMPILER ARGUMENTS..., or a link to it that has a compiler's name. It is `ingot cc` with
// a quicker start, and becomes that for flags of its own and for the service in its own process.
#include <unistd.h>

#include <cerrno>

#include "absl/synchronization/mutex.h"
#include "pipeline/support/files.h"
#include "pipeline/support/subprocess.h"
#include "service/command/command.h"
#include "service/launcher/cc/launch.h"

namespace ingot::launcher {
namespace {

// Returns only if that fails.
absl::Status BecomeIngot(std::vector<std::string> command) {
  command.insert(command.begin(), {ProgramFolder() + "/ingot", "cc"});
  execv(command.front().c_str(), ArgumentVector(command).data());
  return absl::ErrnoToStatus(errno, "cannot run " + command.front());
}

absl::Status Main(std::vector<std::string> command) {
  command.front() = std::string(FileName(command.front()));
  if (command.front() == "ingot-cc") command.erase(command.begin());
  if (command.empty() || command.front().starts_with('-')) return BecomeIngot(command);
  return Launch(command, {.open_service = [&](auto&) { return BecomeIngot(command); }});
}

}  // namespace
}  // namespace ingot::launcher

int main(int argc, char** argv) {
  ingot::KeepStatusesOfChildren();
  // Debian builds Abseil with its costly lock-order checks on.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return ingot::client::Finish(ingot::launcher::Main({argv, argv + argc}));
}
