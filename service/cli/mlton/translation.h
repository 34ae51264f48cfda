// From MLton's command line to that of `ingot build`.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/cli/mlton/flag_table.h"

namespace ingot::mlton {

// False for what MLton does alone, such as -stop tc, printing its version, or compiling only C.
bool NeedsBackEnd(const Arguments& arguments);

// The words after `mlton`, where no back end is needed.
std::vector<std::string> TranslateToMlton(Arguments arguments);

// The words after `ingot`. An error is a UsageError that names the flag.
absl::StatusOr<std::vector<std::string>> TranslateToBuild(const Arguments& arguments);

}  // namespace ingot::mlton
