// Stands in for one run of a compiler.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/client/client.h"
#include "service/command/settings.h"

namespace ingot::launcher {

struct LaunchOptions {
  client::Settings::Values flags;
  bool no_cache = false;
  bool time_passes = false;
  bool json = false;
  // Gives the service in this process. It is called only if there is no server, before anything is
  // printed or written.
  std::function<absl::StatusOr<std::unique_ptr<client::Compiler>>(const client::Settings&)>
      open_service;
};

// Ends this process as the compiler would, or becomes the compiler. Returns only a UsageError.
absl::Status Launch(std::vector<std::string> command, const LaunchOptions& options);

}  // namespace ingot::launcher
