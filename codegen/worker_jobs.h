// What differs between the worker programs. Each links worker_main.cc with its own definition.
#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/worker_protocol.h"

namespace ingot::codegen {

using JobRunner = std::function<absl::StatusOr<JobResult>(JobKind, absl::string_view payload)>;

// Called once, before the sandbox closes. The runner is called within it, on the same thread.
JobRunner MakeJobRunner();

}  // namespace ingot::codegen
