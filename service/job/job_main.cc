// ingot-job, in which the daemon runs the readers, the passes and the merger for one request.
#include <mimalloc.h>

#include <memory>
#include <optional>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "codegen/worker/fork_server.h"
#include "codegen/worker/pool_link.h"
#include "codegen/worker/record.h"
#include "pipeline/support/check.h"
#include "pipeline/support/thread_pool.h"
#include "service/job/compile_job.h"
#include "service/job/job_messages.h"

namespace ingot::server {
namespace {

// A job that ends within this time stays on one thread, which is cheaper than waking more.
constexpr absl::Duration kAskThreadsInterval = absl::Milliseconds(10);

std::string Ask(JobMessage message, absl::string_view bytes) {
  codegen::WriteFrame(message, {bytes});
  return codegen::ReadFrame().bytes;
}

// Uses as many threads as the daemon has idle. It is never cancelled: the daemon kills the process.
class JobExecutor final : public Executor {
 public:
  explicit JobExecutor(ThreadPool& pool) : pool_(pool) {}

  void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) override {
    if (count > 1 && pool_.size() > 1 && std::this_thread::get_id() == main_thread_ &&
        absl::Now() - asked_at_ > kAskThreadsInterval) {
      threads_ = codegen::RecordReader(Ask(kAskThreads, "")).Get<int32_t>();
      asked_at_ = absl::Now();
    }
    pool_.ParallelFor(count, body, threads_);
  }
  bool Cancelled() const override { return false; }

 private:
  ThreadPool& pool_;
  const std::thread::id main_thread_ = std::this_thread::get_id();
  absl::Time asked_at_ = absl::Now();
  std::atomic<int> threads_ = 1;
};

// The daemon has the function cache and LLVM's workers.
class DaemonCompiler final : public UnitCompiler {
 public:
  explicit DaemonCompiler(bool with_names) : with_names_(with_names) {}

  absl::StatusOr<CompiledBatch> Compile(const UnitBatch& batch) override {
    codegen::WriteFrame(kCompileUnits, {EncodeUnits(batch, with_names_)});
    return DecodeCompiled(codegen::ReadFrame().bytes, batch.trace);
  }
  absl::Status Keep(std::vector<CompiledUnit> generated) override {
    codegen::WriteFrame(kKeepUnits, {EncodeGenerated(generated)});
    return absl::OkStatus();
  }

 private:
  const bool with_names_;
};

absl::StatusOr<v1::CompileResponse> Compile(v1::CompileRequest request, ThreadPool& pool) {
  JobExecutor executor(pool);
  DaemonCompiler compiler(request.explain());
  const auto progress = [](absl::string_view stage, size_t, size_t) {
    codegen::WriteFrame(kStageStarts, {stage});
  };
  v1::CompileResponse response;
  const absl::Status status = RunCompileJob(request, 0, {executor, compiler, progress}, response);
  if (!status.ok()) return status;
  return response;
}

void Serve(int argc, char** argv) {
  // Debian builds Abseil with its costly lock-order checks on.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // The daemon charges for memory that is committed, whether it is touched or not.
  mi_option_disable(mi_option_eager_commit);
  // Or it would look for a file each time that a thread starts.
  mi_option_set(mi_option_use_numa_nodes, 1);

  std::optional<ThreadPool> pool;
  const auto run = [&](codegen::JobKind kind, std::string payload) {
    INGOT_CHECK(kind == codegen::JobKind::kCompileModule, "ingot-job gets one kind of job");
    return codegen::JobResult{EncodeOutcome(Compile(DecodeJob(std::move(payload)), *pool))};
  };
  const auto start_threads = [&](int threads) { pool.emplace(threads).StartAll(threads - 1); };
  codegen::RunForkServer(argc, argv, {"ingot-job-fork", run, start_threads});
}

}  // namespace
}  // namespace ingot::server

int main(int argc, char** argv) { ingot::server::Serve(argc, argv); }
