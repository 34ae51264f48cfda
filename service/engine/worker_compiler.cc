#include "service/engine/worker_compiler.h"

#include <algorithm>
#include <atomic>

#include "absl/synchronization/mutex.h"
#include "service/api/failure.h"

namespace ingot::server {
namespace {

// A worker's first unit costs some milliseconds more than the rest, so less work than this is not
// worth another worker. A unit counts as its bytes, and a fixed amount for LLVM's set-up.
constexpr size_t kLeastShareOfWork = 2000;
constexpr size_t kWorkOfAnyUnit = 150;

// Cuts `order` into the runs of indexes that one thread takes at a time, largest units first.
std::vector<std::vector<size_t>> ShareOut(const UnitBatch& batch, std::vector<size_t> order) {
  const auto size_of = [&](size_t i) { return batch.units[i]->bytes.size(); };
  std::ranges::sort(order, std::greater(), size_of);

  std::vector<std::vector<size_t>> shares;
  size_t work = 0;
  for (const size_t i : order) {
    if (work == 0) shares.emplace_back();
    shares.back().push_back(i);
    work += kWorkOfAnyUnit + size_of(i);
    if (work >= kLeastShareOfWork) work = 0;
  }
  return shares;
}

void AddTimings(const std::vector<codegen::JobTiming>& timings,
                std::vector<driver::PassRun>& totals) {
  for (const codegen::JobTiming& timing : timings) {
    auto total = std::ranges::find(totals, timing.name, &driver::PassRun::name);
    if (total == totals.end()) total = totals.insert(total, {timing.name});
    total->wall_seconds += timing.wall_seconds;
    total->user_seconds += timing.user_seconds;
    total->system_seconds += timing.system_seconds;
  }
}

}  // namespace

absl::StatusOr<CompiledBatch> WorkerCompiler::Compile(const UnitBatch& batch) {
  context_.progress("codegen", 0, batch.units.size());
  CompiledBatch result{std::vector<CompiledUnit>(batch.units.size())};
  if (batch.units.empty()) return result;
  Tab& tab = tab_.emplace(context_.sponsor);
  absl::Status status = CompileMissing(batch, context_.executor, tab, result);
  // One worker may fit in the request's memory where several did not.
  if (tab.was_refused() && absl::IsResourceExhausted(status) && !RetryDelay(status) &&
      batch.units.size() > 1) {
    SerialExecutor serial;
    status = CompileMissing(batch, serial, tab, result);
  }
  if (!status.ok()) return status;
  return result;
}

absl::Status WorkerCompiler::CompileMissing(const UnitBatch& batch, Executor& executor, Tab& tab,
                                            CompiledBatch& result) {
  const size_t total = batch.units.size();
  std::vector<size_t> missing;
  for (size_t i = 0; i < total; ++i) {
    if (result.units[i].output == nullptr) missing.push_back(i);
  }
  codegen::WorkerPool::Batch workers(context_.workers, tab);
  absl::Mutex mutex;  // For `result` and `failure`.
  absl::Status failure;
  std::atomic<bool> failed = false;
  std::atomic<size_t> done = total - missing.size();

  const auto give_up = [&] { return failed || context_.executor.Cancelled(); };
  const auto run_job = [&](size_t i) -> absl::StatusOr<codegen::JobResult> {
    if (give_up()) return absl::CancelledError();
    const driver::Trace::Span span(batch.trace, "llvm");
    return workers.Run(codegen::JobKind::kCompileUnit, codegen::Payload(batch.units[i]->bytes),
                       give_up);
  };
  const auto compile = [&](size_t i) {
    absl::StatusOr<codegen::JobResult> job = run_job(i);
    if (job.ok()) context_.progress("codegen", ++done, total);
    absl::MutexLock lock(&mutex);
    if (job.ok()) {
      AddTimings(job->timings, result.stages);
      result.units[i].output = std::make_shared<const std::string>(std::move(job->output));
    } else {
      failure.Update(job.status());
      failed = true;
    }
  };
  const std::vector<std::vector<size_t>> shares = ShareOut(batch, std::move(missing));
  executor.ParallelFor(shares.size(), [&](size_t i) { std::ranges::for_each(shares[i], compile); });
  return failure;
}

}  // namespace ingot::server
