// Runs Clang's own back end on bitcode from its front end. It runs in a worker process.
#pragma once

#include "absl/status/status.h"
#include "codegen/clang/job_report.h"

namespace ingot::codegen {

// `request` has ClangOptions. Another version of Clang, or an argument that is not on the
// allow-list, is UNIMPLEMENTED. The stages are llvm-parse and clang-back-end.
absl::Status RunClangBackEnd(const v1::CompileRequest& request, JobReport& report);

}  // namespace ingot::codegen
