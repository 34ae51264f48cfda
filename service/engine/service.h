// The compile service itself, with no network: ingotd serves it over gRPC, and `ingot` runs it in
// its own process when it has no server.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "codegen/worker/worker_pool.h"
#include "ingot/v1/compiler.pb.h"
#include "pipeline/support/thread_pool.h"
#include "service/api/tenant.h"
#include "service/api/usage.h"
#include "service/cache/tiered_cache.h"
#include "service/engine/memory_budget.h"
#include "service/engine/reply.h"
#include "service/engine/request.h"
#include "service/engine/scheduler.h"
#include "service/engine/setbacks.h"

namespace ingot::server {

struct ServiceOptions {
  static constexpr uint64_t kNoLimit = uint64_t{1} << 62;
  // With less than this a job, a worker and their reply would not fit, so a smaller budget only
  // makes compiles run one at a time.
  static constexpr uint64_t kLeastBudget = uint64_t{256} << 20;

  // 0 means the cores that this process may use.
  int threads = 0;
  int max_queue = 256;
  // For uploads, children and replies together.
  uint64_t memory_budget = kNoLimit;
  uint64_t max_input_bytes = uint64_t{512} << 20;
  uint64_t max_output_bytes = kNoLimit;
  absl::Duration compile_timeout = absl::Hours(1);
  // Whether the readers and passes run in ingot-job, with this much CPU time, or in this process.
  bool isolate_jobs = false;
  absl::Duration max_cpu_time = absl::InfiniteDuration();
  // `program` is ignored: the workers are those beside the running program.
  codegen::WorkerPoolOptions workers;
  // Pass lists by name, for CompileOptions.pipeline.
  std::map<std::string, std::string> pipelines;
};

// Who asks. The service trusts it.
struct Caller {
  std::string tenant = kDefaultTenant;
  // The queue is fair between these.
  std::string client;
  // How many of the tenant's compiles may run at once; 0 for no limit.
  int max_running_compiles = 0;
  // A launcher's source key is a claim that the server cannot check.
  bool may_write_source_keys = true;
  // May purge the cache of any tenant.
  bool is_operator = false;
};

// Told of work that was really done, from any thread.
class ServiceObserver : public cache::CacheObserver {
 public:
  virtual void OnCompiled(const v1::CompileResponse& response) = 0;
};

// Keys a request, looks it up, and on a miss compiles it once for all who ask at the same time.
// Thread-safe. The destructor waits for running compiles, so cancel their calls first.
class CompileService {
  struct Flight;

 public:
  // One caller's wait for one result. `done` is called exactly once, on any thread, perhaps
  // within Submit or Cancel. `progress` may be null, and is never called during or after `done`.
  // Neither may block.
  class Call {
   public:
    Call(std::function<void(absl::StatusOr<Reply>)> done,
         std::function<void(const v1::Progress&)> progress)
        : done_(std::move(done)), progress_(std::move(progress)) {}

   private:
    friend class CompileService;

    void Report(const v1::Progress& progress);
    void Finish(absl::StatusOr<Reply> result);

    absl::Mutex mutex_;
    std::function<void(absl::StatusOr<Reply>)> done_ ABSL_GUARDED_BY(mutex_);
    std::function<void(const v1::Progress&)> progress_ ABSL_GUARDED_BY(mutex_);
    std::vector<v1::KeyPart> key_parts_ ABSL_GUARDED_BY(mutex_);
    // These are guarded by the service's mutex.
    bool cancelled_ = false;
    bool wants_original_passes_ = false;
    std::weak_ptr<Flight> flight_;
  };

  struct Statistics {
    int threads;
    Scheduler::Statistics scheduler;
    // LLVM's.
    std::vector<codegen::WorkerPool::Statistics> pools;
    codegen::WorkerPool::Statistics jobs;
    uint64_t memory_budget, memory_in_use, evictions;
    std::vector<cache::TieredCache::TierStatus> tiers;
  };

  // `tiers` are fastest first. `observer` may be null; otherwise it must outlive the service.
  static absl::StatusOr<std::unique_ptr<CompileService>> Create(
      ServiceOptions options, std::vector<std::unique_ptr<cache::Tier>> tiers,
      ServiceObserver* observer);

  // Never blocks. The call fails with NOT_FOUND if the result needs an input that was given only
  // as a digest. Submit the request again then, as a new Call, with all its contents and with
  // `uploaded` set. If the request has a claim, that has paid for it.
  void Submit(std::shared_ptr<Call> call, Caller caller, std::shared_ptr<Request> request,
              bool uploaded = false);

  // Ends `call` now, also before its Submit. The work stops unless another call waits for it.
  void Cancel(const std::shared_ptr<Call>& call);

  enum class Lane {
    // For work on this machine, such as hashing or reading the disk.
    kLocal,
    // For work that may wait for a shared store.
    kShared,
  };
  // Runs `task` on a thread that may block, or else calls `refuse`. A tenant gets only a part of a
  // lane's threads, so its backlog holds up nobody else.
  void Post(Lane lane, const Caller& caller, std::function<void()> task,
            std::function<void(absl::Status)> refuse);

  // If compiles have run since the last call and none runs now, posts `task` to each thread of the
  // service. A thread that has found other work may be left out.
  void TidyThreads(const std::function<void()>& task);

  // Starts a worker for each thread, so that the first request does not wait for one.
  void WarmWorkers();
  // Why no compile can start now, if that is so. Each call has the pools try again.
  absl::Status CheckWorkers();

  cache::TieredCache& cache() { return cache_; }
  MemoryBudget& budget() { return budget_; }
  Usage& usage() { return usage_; }
  v1::GetInfoResponse Info() const;
  Statistics statistics() const;

 private:
  struct Lookup;

  // These mostly wait, so their number does not depend on the cores.
  static constexpr int kLocalThreads = 32, kSharedThreads = 64;
  static constexpr int kLaneQueue = 8192;

  CompileService(const ServiceOptions& options, std::vector<std::unique_ptr<cache::Tier>> tiers,
                 ServiceObserver* observer);

  // Checks and keys the request, and answers from memory. Returns whether the call has ended.
  bool AnswerQuickly(Lookup& lookup);
  bool AnswerFromCache(Lookup& lookup, const cache::TieredCache::Found& found);
  bool AnswerFrom(cache::Reach reach, Lookup& lookup);
  // Goes on with `lookup` in a lane, unless its call has ended by then.
  void Continue(Lane lane, const std::shared_ptr<Lookup>& lookup, std::function<void()> step);
  void AnswerFromTiers(const std::shared_ptr<Lookup>& lookup);
  void JoinOrStart(Lookup& lookup);
  absl::Status PayFor(const std::shared_ptr<Flight>& flight);
  void Schedule(const std::shared_ptr<Flight>& flight);
  void Evict(Flight& flight);
  absl::StatusOr<Reply> Compile(Flight& flight);
  void Report(Flight& flight, absl::string_view stage, size_t done, size_t total);
  void Land(Flight& flight, absl::StatusOr<Reply> result);
  void Unlist(const Flight& flight) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ServiceOptions options_;
  ServiceObserver* const observer_;
  cache::TieredCache cache_;
  Usage usage_;
  MemoryBudget budget_;
  Setbacks setbacks_;
  // These are set once, by Create. `jobs_` is null unless jobs are isolated.
  std::unique_ptr<codegen::WorkerPool> jobs_, workers_, clang_workers_;
  // Covers this program, the workers and LLVM. Part of every request's key.
  std::string build_id_;
  std::string job_id_;  // Of the program that runs the passes and the direct generator.
  absl::Mutex mutex_;
  // The compiles that an equal request may join.
  absl::flat_hash_map<cache::Key, std::shared_ptr<Flight>> flights_ ABSL_GUARDED_BY(mutex_);
  uint64_t flight_count_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t tidied_flights_ ABSL_GUARDED_BY(mutex_) = 0;
  // Each of these runs code that uses the members above it.
  ThreadPool pool_{options_.threads};
  Scheduler scheduler_;
  ThreadPool shared_pool_{kSharedThreads};
  Scheduler shared_lane_{shared_pool_, {kLaneQueue}};
  ThreadPool local_pool_{kLocalThreads};
  Scheduler local_lane_{local_pool_, {kLaneQueue}};
};

}  // namespace ingot::server
