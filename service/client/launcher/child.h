// Runs another program, from any thread.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace ingot::launcher {

// Runs command[0] from PATH and waits for it. It shares this process's standard streams, but for a
// descriptor that is given in place of its input or output. Returns its exit status, or 128 plus
// the number of a signal.
absl::StatusOr<int> RunChild(const std::vector<std::string>& command, int input = -1,
                             int output = -1);

}  // namespace ingot::launcher
