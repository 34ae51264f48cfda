// The runtime's archives and headers, as they are installed beside this program.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ingot/v1/compiler.pb.h"

namespace ingot::server {

// The folder that holds include/ and lib/.
std::string InstallationFolder();

// What follows the objects in a link, if the archives are in `folder`. It has no -lgmp.
std::vector<std::string> RuntimeLinkArguments(const std::string& folder);

// Serves GetRuntime. Thread-safe.
absl::StatusOr<v1::GetRuntimeResponse> GetRuntime(const v1::GetRuntimeRequest& request);

}  // namespace ingot::server
