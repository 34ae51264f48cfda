// Runs the jobs for a request's inputs in Ingot's own formats.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "service/engine/function_cache.h"
#include "service/engine/reply.h"
#include "service/engine/request.h"
#include "service/engine/request_context.h"
#include "service/engine/worker_compiler.h"

namespace ingot::server {

// One process of ingot-job serves all the inputs, and ends with this object. Its units come back
// here, and go through the function cache to LLVM's workers.
class ModuleRunner {
 public:
  ModuleRunner(Request& request, const RequestContext& context);

  // It may give up the input's content.
  absl::StatusOr<Reply> Run(int index);

 private:
  // These give a serialized CompileResponse.
  absl::StatusOr<std::string> RunHere(v1::CompileRequest& job,
                                      absl::Span<const Spool* const> contents);
  absl::StatusOr<std::string> RunInChild(const v1::CompileRequest& job,
                                         absl::Span<const Spool* const> contents);

  absl::StatusOr<std::optional<codegen::Payload>> Answer(uint64_t message, std::string bytes);
  absl::StatusOr<codegen::Payload> AnswerUnits(std::string bytes);
  absl::Status KeepUnits(absl::string_view bytes);
  FunctionCache& Functions();

  Request& request_;
  const RequestContext& context_;
  std::optional<codegen::WorkerPool::Batch> child_;
  WorkerCompiler workers_;

  // Of the input that is being compiled.
  int index_ = 0;
  int batches_ = 0;
  std::vector<v1::CompiledFunction> explained_;
  std::optional<FunctionCache> functions_;
  // Pays for the last batch's outputs, until the job has them.
  std::optional<Tab> batch_tab_;
};

}  // namespace ingot::server
