// Runs any program, and sees all that it and its children ask of the machine.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pipeline/support/subprocess.h"
#include "service/launcher/watch/system_calls.h"

namespace ingot::launcher {

struct WatchedRun {
  Subprocess::Ending ending;
  // Its standard output and error.
  std::string output, messages;
  // A signal that asked this process to end meanwhile, or 0. The program got it too.
  int interruption = 0;
};

// An empty `folder` means the current one. With `shows_messages`, standard error is passed on as it
// comes, since Cargo acts on it at once. `sink` runs on this thread. After an error, which is a
// refusal, the program has not run. One thread at a time.
absl::StatusOr<WatchedRun> RunWatched(const std::vector<std::string>& command,
                                      const std::string& folder, bool shows_messages,
                                      CallSink sink);

}  // namespace ingot::launcher
