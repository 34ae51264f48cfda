// Compiles a .bc or .ll file with LLVM's own passes. It runs in a worker process.
#pragma once

#include "absl/status/status.h"
#include "codegen/clang/job_report.h"

namespace ingot::codegen {

// `request` is resolved, and has one input and one target. A fault of the input is an error in
// `report`, or INVALID_ARGUMENT. The stages are llvm-parse, llvm-codegen, and llvm-NAME for a pass.
absl::Status CompileLlvmInput(const v1::CompileRequest& request, JobReport& report);

}  // namespace ingot::codegen
