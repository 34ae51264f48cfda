// Where a link finds the runtime: beside this program, or else in what the server hands out.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "service/command/service_flags.h"

namespace ingot::client {

struct RuntimeFolders {
  std::string headers, archives;
};

// The server's files are written into `scratch`.
absl::StatusOr<RuntimeFolders> FindRuntime(const std::string& triple, const ServiceFlags& service,
                                           const std::string& scratch);

}  // namespace ingot::client
