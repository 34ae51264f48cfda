// The processes that run LLVM.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "codegen/worker_protocol.h"

namespace ingot::codegen {

struct WorkerPoolOptions {
  // The path of ingot-worker.
  std::string program;
  // For one worker.
  uint64_t memory_bytes = uint64_t{4} << 30;
  // For one job.
  absl::Duration timeout = absl::Minutes(10);
};

// Runs LLVM in other processes, because it aborts on bad input and cannot be interrupted. Workers
// stay warm between jobs. There is one for each thread that is in Run at once, so the callers
// bound their number. Thread-safe; the destructor kills the workers, and no Run may be active.
// A worker also dies with the thread that started it, so call these from long-lived threads.
class WorkerPool {
 public:
  struct Statistics {
    int busy = 0;
    int idle = 0;
    uint64_t started = 0;
    // Jobs whose worker was lost, by cause.
    uint64_t crashed = 0;
    uint64_t out_of_memory = 0;
    uint64_t timed_out = 0;
    uint64_t cancelled = 0;
  };

  // Starts no worker yet.
  static absl::StatusOr<std::unique_ptr<WorkerPool>> Create(WorkerPoolOptions options);
  ~WorkerPool();

  // Starts workers until `count` exist, without waiting for them.
  void Warm(int count);

  // Blocks until the job ends. `cancelled` is polled; once it is true the worker is killed. A
  // worker's death fails its own job alone: INTERNAL for a crash, RESOURCE_EXHAUSTED for memory,
  // DEADLINE_EXCEEDED for time, CANCELLED.
  //
  // A worker only ever sees the jobs of one `tenant`, so that an input that subverts LLVM can
  // neither read nor forge another tenant's code.
  absl::StatusOr<JobResult> Run(JobKind kind, absl::string_view payload, absl::string_view tenant,
                                absl::FunctionRef<bool()> cancelled);

  // See WorkerIdentity. Part of every cache key.
  const std::string& identity() const { return identity_; }

  Statistics statistics() const;

 private:
  class Worker;

  WorkerPool(WorkerPoolOptions options, std::string identity);
  absl::StatusOr<std::unique_ptr<Worker>> Acquire(absl::string_view tenant);

  const WorkerPoolOptions options_;
  const std::string identity_;
  mutable absl::Mutex mutex_;
  // The most recently used is last.
  std::vector<std::unique_ptr<Worker>> idle_ ABSL_GUARDED_BY(mutex_);
  int most_busy_ ABSL_GUARDED_BY(mutex_) = 1;
  Statistics statistics_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ingot::codegen
