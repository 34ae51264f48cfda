// The page that `--report` writes. It loads nothing and runs no script.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "pipeline/driver/driver.h"

namespace ingot::driver {

// `snapshots` holds the function's text at the start, and after each of `runs`. It is empty where
// the function has been removed.
std::string WriteReport(absl::string_view function, absl::Span<const std::string> snapshots,
                        absl::Span<const PassRun> runs);

}  // namespace ingot::driver
