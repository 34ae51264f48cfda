// Finds MLton on this machine.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace ingot::mlton {

// The first `mlton` on PATH that is no link to ingot-mlton. An error is NOT_FOUND.
absl::StatusOr<std::string> FindMlton();

// The folders of the headers that MLton offers to a program's C files.
absl::StatusOr<std::vector<std::string>> FindIncludeFolders();

}  // namespace ingot::mlton
