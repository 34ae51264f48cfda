// Cuts a failing case down to a small one that fails in the same way.
#pragma once

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "tests/random/checker.h"

namespace ingot::random {

// Changes both arguments, until no step keeps the failure or the time is up.
absl::Status Shrink(const CheckerOptions& options, absl::Duration limit, Case& failing,
                    Verdict& verdict);

}  // namespace ingot::random
