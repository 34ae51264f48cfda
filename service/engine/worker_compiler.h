// Compiles units in LLVM's workers.
#pragma once

#include <optional>

#include "service/engine/request_context.h"
#include "service/job/job_context.h"

namespace ingot::server {

// Sends a batch to workers in parallel, largest units first. Those workers serve no other batch.
// The outputs are charged to the request until Release(), the next batch or the end.
class WorkerCompiler final : public UnitCompiler {
 public:
  explicit WorkerCompiler(const RequestContext& context) : context_(context) {}

  absl::StatusOr<CompiledBatch> Compile(const UnitBatch& batch) override;
  void Release() { tab_.reset(); }

 private:
  // Compiles the units that have no output in `result` yet.
  absl::Status CompileMissing(const UnitBatch& batch, Executor& executor, Tab& tab,
                              CompiledBatch& result);

  const RequestContext& context_;
  std::optional<Tab> tab_;
};

}  // namespace ingot::server
