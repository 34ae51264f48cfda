// All that a job can reach outside itself.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "codegen/units/unit.h"
#include "pipeline/driver/driver.h"
#include "pipeline/driver/trace.h"
#include "pipeline/support/executor.h"

namespace ingot::server {

// Units of one module for one target. It points into the job's memory.
struct UnitBatch {
  // What every unit was made with.
  const codegen::Options& options;
  std::vector<const codegen::Unit*> units;
  // What each Unit::symbols indexes.
  absl::Span<const codegen::Symbol> symbols;
  // Null unless the request wants a trace.
  driver::Trace* trace = nullptr;
};

struct CompiledUnit {
  // An ELF object, or the text that the options ask for. Null for a unit of the direct generator
  // that no cache had, which the job compiles itself.
  std::shared_ptr<const std::string> output;
  // Whether it came from a cache.
  bool reused = false;
};

struct CompiledBatch {
  // One for each unit of the batch, in order.
  std::vector<CompiledUnit> units;
  // The code generator's stages, each summed over the units that it compiled.
  std::vector<driver::PassRun> stages;
};

// Units in, objects out. A unit's output depends only on its bytes and on the code generator's
// build. Both directions are plain data, so the other side may be a cache or another process.
class UnitCompiler {
 public:
  virtual ~UnitCompiler() = default;
  virtual absl::StatusOr<CompiledBatch> Compile(const UnitBatch& batch) = 0;
  // Takes the objects of the units that the last batch left to the job, in order.
  virtual absl::Status Keep(std::vector<CompiledUnit> /*generated*/) { return absl::OkStatus(); }
};

// Says that `done` of a stage's `total` steps have ended. Both are 0 if it has no steps.
// Thread-safe.
using ProgressSink = std::function<void(absl::string_view stage, size_t done, size_t total)>;

// Its members outlive the job.
struct JobContext {
  Executor& executor;
  UnitCompiler& compiler;
  ProgressSink progress;
};

}  // namespace ingot::server
