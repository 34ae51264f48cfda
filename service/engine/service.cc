#include "service/engine/service.h"

#include <algorithm>
#include <atomic>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "pipeline/support/files.h"
#include "pipeline/support/resources.h"
#include "pipeline/support/status_macros.h"
#include "service/engine/compile_run.h"
#include "service/engine/request_key.h"
#include "service/engine/request_runner.h"
#include "service/job/compile_job.h"

namespace ingot::server {
namespace {

constexpr size_t kBuildIdDigits = 32;
constexpr absl::Duration kProgressInterval = absl::Milliseconds(100);
constexpr absl::Duration kTidyPatience = absl::Milliseconds(100);

// The passes have little to give to more threads, and each thread costs every job its start.
constexpr int kMostJobThreads = 16;
// The part of a lane's threads that one tenant may hold.
constexpr int kTenantsPerLane = 4;

// Two small processes, and the module. Protobuf, the densest format, grows about 25 times.
uint64_t EstimateMemory(uint64_t input_bytes) { return (uint64_t{64} << 20) + 32 * input_bytes; }

// One request leaves a quarter of the budget to the others, so that a compile that is too large
// finds that out instead of giving way to small ones for ever.
MemoryBudget MakeBudget(uint64_t setting) {
  const uint64_t total = std::max(setting, ServiceOptions::kLeastBudget);
  return {total, total - total / 4};
}

// Each thread waits briefly for the others to start, so that it does not take the task twice.
void PostToEveryThread(ThreadPool& pool, const std::function<void()>& task) {
  const auto all_started = std::make_shared<absl::Notification>();
  for (int left = pool.size() - 1; left >= 0; --left) {
    pool.Post([=] {
      if (left == 0) all_started->Notify();
      task();
      all_started->WaitForNotificationWithTimeout(kTidyPatience);
    });
  }
}

// Turns the reply of a compile into what a later request for the same thing gets.
void MarkAsHit(v1::CompileResponse& response) {
  response.set_cache(v1::CACHE_RESULT_HIT);
  response.mutable_original_passes()->Swap(response.mutable_passes());
  response.mutable_functions()->set_reused(response.functions().total());
  response.mutable_functions()->clear_compiled();
  response.clear_queue_seconds();
}

}  // namespace

// One request, on its way to the cache.
struct CompileService::Lookup {
  std::shared_ptr<Call> call;
  Caller caller;
  std::shared_ptr<Request> request;
  bool uploaded;
  KeyedRequest keyed;  // Set by AnswerQuickly.
  // The key's stamp when its compile was queued. A purge since then may concern the result's parts.
  std::string purge_stamp;
};

// One compile, and the calls that wait for it.
struct CompileService::Flight {
  Lookup lookup;
  uint64_t id = 0;
  absl::Time queued_at = absl::Now();
  std::atomic<bool> cancelled = false;
  // Whoever sets this, the compile or an eviction, has the say over `lookup.request`.
  std::atomic<bool> started = false;
  // These are guarded by the service's mutex.
  std::vector<std::shared_ptr<Call>> calls;
  absl::Time reported_at = absl::Now();
};

void CompileService::Call::Report(const v1::Progress& progress) {
  absl::MutexLock lock(&mutex_);
  if (progress_) progress_(progress);
}

void CompileService::Call::Finish(absl::StatusOr<Reply> result) {
  absl::ReleasableMutexLock lock(&mutex_);
  const auto done = std::exchange(done_, nullptr);
  const auto progress = std::exchange(progress_, nullptr);
  if (result.ok()) result->head.mutable_key_parts()->Add(key_parts_.begin(), key_parts_.end());
  lock.Release();
  if (done) done(std::move(result));
}

CompileService::CompileService(const ServiceOptions& options,
                               std::vector<std::unique_ptr<cache::Tier>> tiers,
                               ServiceObserver* observer)
    : options_(options),
      observer_(observer),
      cache_(std::move(tiers), observer),
      budget_(MakeBudget(options.memory_budget)),
      scheduler_(pool_, {.max_queue = options.max_queue,
                         .memory_budget = options.memory_budget,
                         .spare_threads = options.threads,
                         .memory_in_use = [this] { return budget_.used(); }}) {}

absl::StatusOr<std::unique_ptr<CompileService>> CompileService::Create(
    ServiceOptions options, std::vector<std::unique_ptr<cache::Tier>> tiers,
    ServiceObserver* observer) {
  if (options.threads == 0) options.threads = AvailableCores();
  options.workers.output_bytes = options.max_output_bytes;
  std::unique_ptr<CompileService> self(new CompileService(options, std::move(tiers), observer));
  const auto make_pool = [](const char* program, codegen::WorkerPoolOptions pool) {
    pool.program = absl::StrCat(ProgramFolder(), "/", program);
    return codegen::WorkerPool::Create(std::move(pool));
  };
  INGOT_ASSIGN_OR_RETURN(self->workers_, make_pool("ingot-worker", options.workers));
  INGOT_ASSIGN_OR_RETURN(self->clang_workers_, make_pool("ingot-clang-worker", options.workers));
  if (options.isolate_jobs) {
    // The budget limits a job's memory, and the compile's own limit its time.
    const codegen::WorkerPoolOptions jobs{.memory_bytes = ServiceOptions::kNoLimit,
                                          .cpu_time = options.max_cpu_time,
                                          .threads = std::min(options.threads, kMostJobThreads),
                                          .output_bytes = options.max_output_bytes,
                                          .timeout = absl::InfiniteDuration(),
                                          .niceness = options.workers.niceness};
    INGOT_ASSIGN_OR_RETURN(self->jobs_, make_pool("ingot-job", jobs));
  }
  INGOT_ASSIGN_OR_RETURN(const std::string own_id, codegen::ReadBuildId("/proc/self/exe"));
  const cache::Key build =
      cache::HashParts({own_id, self->jobs_ ? self->jobs_->identity() : "",
                        self->workers_->identity(), self->clang_workers_->identity()});
  self->job_id_ = self->jobs_ ? self->jobs_->identity() : own_id;
  self->build_id_ = build.Hex().substr(0, kBuildIdDigits);
  return self;
}

void CompileService::Submit(std::shared_ptr<Call> call, Caller caller,
                            std::shared_ptr<Request> request, bool uploaded) {
  const bool quick = IsQuickToKey(*request);
  const auto lookup = std::make_shared<Lookup>(
      Lookup{std::move(call), std::move(caller), std::move(request), uploaded});
  if (quick && AnswerQuickly(*lookup)) return;
  Continue(Lane::kLocal, lookup, [this, quick, lookup] {
    if (quick || !AnswerQuickly(*lookup)) AnswerFromTiers(lookup);
  });
}

void CompileService::Post(Lane lane, const Caller& caller, std::function<void()> task,
                          std::function<void(absl::Status)> refuse) {
  const bool shared = lane == Lane::kShared && cache_.HasSharedTiers();
  (shared ? shared_lane_ : local_lane_)
      .Submit({.tenant = caller.tenant,
               .client = caller.client,
               .tenant_limit = (shared ? kSharedThreads : kLocalThreads) / kTenantsPerLane,
               .run = std::move(task),
               .refuse = std::move(refuse)});
}

void CompileService::Continue(Lane lane, const std::shared_ptr<Lookup>& lookup,
                              std::function<void()> step) {
  const auto run = [this, call = lookup->call, step = std::move(step)] {
    absl::ReleasableMutexLock lock(&mutex_);
    if (call->cancelled_) return;
    lock.Release();
    step();
  };
  Post(lane, lookup->caller, run,
       [call = lookup->call](absl::Status status) { call->Finish(std::move(status)); });
}

bool CompileService::AnswerQuickly(Lookup& lookup) {
  const std::string& tenant = lookup.caller.tenant;
  absl::StatusOr<KeyedRequest> keyed = KeyRequest(
      *lookup.request, {tenant, build_id_, options_.max_input_bytes, options_.pipelines});
  if (!keyed.ok()) {
    lookup.call->Finish(keyed.status());
    return true;
  }
  lookup.keyed = *std::move(keyed);
  if (lookup.request->message.explain()) {
    absl::MutexLock lock(&lookup.call->mutex_);
    lookup.call->key_parts_ = std::move(lookup.keyed.parts);
  }
  return lookup.keyed.cacheable &&
         AnswerFromCache(lookup, cache_.GetFromMemory("request", tenant, lookup.keyed.key));
}

bool CompileService::AnswerFromCache(Lookup& lookup, const cache::TieredCache::Found& found) {
  if (found.value == nullptr) return false;
  absl::StatusOr<Reply> reply =
      Reply::Open(found.value, lookup.request->message.want_original_passes());
  if (!reply.ok()) return false;
  MarkAsHit(reply->head);
  reply->head.set_cache_tier(std::string(found.tier));
  lookup.call->Finish(std::move(reply));
  return true;
}

bool CompileService::AnswerFrom(cache::Reach reach, Lookup& lookup) {
  const std::string& tenant = lookup.caller.tenant;
  cache::TieredCache::Found found;
  const absl::Status paid = ReadOnBudget(budget_, tenant, [&] {
    found = cache_.Get("request", tenant, {lookup.keyed.key}, reach).front();
  });
  if (paid.ok()) return AnswerFromCache(lookup, found);
  lookup.call->Finish(paid);
  return true;
}

void CompileService::AnswerFromTiers(const std::shared_ptr<Lookup>& lookup) {
  // A request that comes back with its uploads has just missed in the slow tiers.
  if (!lookup->keyed.cacheable || lookup->uploaded) return JoinOrStart(*lookup);
  if (AnswerFrom(cache::Reach::kLocal, *lookup)) return;
  if (!cache_.HasSharedTiers()) return JoinOrStart(*lookup);
  Continue(Lane::kShared, lookup, [this, lookup] {
    if (!AnswerFrom(cache::Reach::kShared, *lookup)) JoinOrStart(*lookup);
  });
}

void CompileService::JoinOrStart(Lookup& lookup) {
  const std::shared_ptr<Call> call = lookup.call;
  const absl::Status refusal = setbacks_.Of(lookup.keyed.key).refusal;
  if (!refusal.ok()) return call->Finish(refusal);
  lookup.purge_stamp = cache_.PurgeStamp(lookup.caller.tenant, lookup.keyed.key);
  lookup.keyed.flight_key = cache::HashParts({lookup.keyed.flight_key.bytes(), lookup.purge_stamp});

  absl::ReleasableMutexLock lock(&mutex_);
  if (call->cancelled_) return;
  call->wants_original_passes_ = lookup.request->message.want_original_passes();
  if (lookup.keyed.cacheable) {
    if (const auto running = flights_.find(lookup.keyed.flight_key); running != flights_.end()) {
      running->second->calls.push_back(call);
      call->flight_ = running->second;
      return;
    }
    // A flight stores its result before it leaves the list, and one may just have done both.
    if (const auto found = cache_.GetFromMemory("request", lookup.caller.tenant, lookup.keyed.key);
        found.value != nullptr) {
      lock.Release();
      if (!AnswerFromCache(lookup, found)) call->Finish(absl::InternalError("bad cache entry"));
      return;
    }
  }
  if (!lookup.keyed.has_inputs) {
    lock.Release();
    return call->Finish(absl::NotFoundError("the result is not cached; send the inputs' content"));
  }

  const auto flight = std::make_shared<Flight>();
  flight->lookup = std::move(lookup);
  flight->id = ++flight_count_;
  flight->calls.push_back(call);
  call->flight_ = flight;
  if (flight->lookup.keyed.cacheable) flights_[flight->lookup.keyed.flight_key] = flight;
  lock.Release();
  if (absl::Status status = PayFor(flight); !status.ok()) return Land(*flight, std::move(status));
  Report(*flight, "queued", 0, 0);
  Schedule(flight);
}

absl::Status CompileService::PayFor(const std::shared_ptr<Flight>& flight) {
  Request& request = *flight->lookup.request;
  if (request.claim == nullptr) {
    request.claim = std::make_unique<MemoryBudget::Claim>(budget_, flight->lookup.caller.tenant);
    INGOT_RETURN_IF_ERROR(request.claim->Take(request.Footprint()));
  }
  if (options_.isolate_jobs) {
    for (std::optional<Spool>& content : request.contents) INGOT_RETURN_IF_ERROR(content->Park());
  }
  request.claim->OnEviction([this, weak = std::weak_ptr(flight)] {
    if (const std::shared_ptr<Flight> evicted = weak.lock()) Evict(*evicted);
  });
  return request.claim->evicted() ? MemoryBudget::GaveWay() : absl::OkStatus();
}

void CompileService::Schedule(const std::shared_ptr<Flight>& flight) {
  const Lookup& lookup = flight->lookup;
  // The estimate is only a guess, so it keeps nobody else out. What a compile held when it gave way
  // is known, and it waits until there is room for more than that.
  const uint64_t guess = std::min(EstimateMemory(lookup.keyed.input_bytes), budget_.total() / 2);
  const uint64_t known =
      std::min(2 * setbacks_.Of(lookup.keyed.key).memory_bytes, budget_.request_limit());
  const auto run = [this, flight] {
    if (flight->started.exchange(true)) return;
    absl::StatusOr<Reply> reply = Compile(*flight);
    flight->lookup.request.reset();
    Land(*flight, std::move(reply));
  };
  scheduler_.Submit({
      .id = flight->id,
      .tenant = lookup.caller.tenant,
      .client = lookup.caller.client,
      .memory_bytes = std::max(guess, known),
      .tenant_limit = lookup.caller.max_running_compiles,
      .run = run,
      .refuse = [this, flight](absl::Status status) { Land(*flight, std::move(status)); },
  });
  // Until now, whoever gave it up found nothing to remove.
  if (flight->cancelled) scheduler_.Remove(lookup.caller.tenant, lookup.caller.client, flight->id);
}

void CompileService::Evict(Flight& flight) {
  flight.cancelled = true;
  if (flight.started.exchange(true)) return;
  scheduler_.Remove(flight.lookup.caller.tenant, flight.lookup.caller.client, flight.id);
  Land(flight, MemoryBudget::GaveWay());
}

absl::StatusOr<Reply> CompileService::Compile(Flight& flight) {
  const Lookup& lookup = flight.lookup;
  const cache::Key& key = lookup.keyed.key;
  Setbacks::Setback setback = setbacks_.Of(key);
  INGOT_RETURN_IF_ERROR(setback.refusal);

  const absl::Time start = absl::Now();
  Request& request = *lookup.request;
  CompileRun run(pool_, *request.claim, flight.cancelled,
                 {options_.compile_timeout, options_.workers.timeout});
  const auto progress = [&](absl::string_view stage, size_t done, size_t total) {
    if (done == 0) run.NoteStage(stage);
    Report(flight, stage, done, total);
  };
  const auto free_threads = [this] {
    return std::max(0, options_.threads - scheduler_.statistics().running) + 1;
  };
  const RequestContext context{.tenant = lookup.caller.tenant,
                               .executor = run.executor(),
                               .sponsor = run,
                               .jobs = jobs_.get(),
                               .workers = *workers_,
                               .clang_workers = *clang_workers_,
                               .direct_generator = job_id_,
                               .cache = request.message.no_cache() ? nullptr : &cache_,
                               .progress = progress,
                               .free_threads = free_threads};
  ReplyBuilder builder(options_.max_output_bytes);
  absl::Status status = flight.cancelled ? absl::OkStatus() : RunRequest(request, context, builder);
  // For the serialized reply, and then for its compressed copy.
  if (status.ok()) status = run.Take(builder.output_bytes());
  if (run.Judge(status, setback)) setbacks_.Note(key, setback);
  INGOT_RETURN_IF_ERROR(status);

  v1::CompileResponse& head = builder.head();
  head.set_cache(head.functions().reused() > 0 ? v1::CACHE_RESULT_PARTIAL : v1::CACHE_RESULT_MISS);
  head.set_key(key.Hex());
  head.set_queue_seconds(absl::ToDoubleSeconds(start - flight.queued_at));
  head.set_compile_seconds(absl::ToDoubleSeconds(absl::Now() - start));
  if (observer_ != nullptr) observer_->OnCompiled(head);
  Reply reply = builder.Finish();
  if (lookup.keyed.cacheable && cache_.PurgeStamp(context.tenant, key) == lookup.purge_stamp) {
    cache_.Put("request", context.tenant, {{key, reply.bytes}});
  }
  return reply;
}

void CompileService::Report(Flight& flight, absl::string_view stage, size_t done, size_t total) {
  const absl::Time now = absl::Now();
  absl::ReleasableMutexLock lock(&mutex_);
  if (done > 0 && now - flight.reported_at < kProgressInterval) return;
  flight.reported_at = now;
  const std::vector<std::shared_ptr<Call>> calls = flight.calls;
  lock.Release();
  v1::Progress progress;
  progress.set_stage(std::string(stage));
  progress.set_done(done);
  progress.set_total(total);
  for (const auto& call : calls) call->Report(progress);
}

void CompileService::Unlist(const Flight& flight) {
  // After a cancellation, a newer flight may hold the key.
  const auto listed = flights_.find(flight.lookup.keyed.flight_key);
  if (listed != flights_.end() && listed->second.get() == &flight) flights_.erase(listed);
}

void CompileService::Land(Flight& flight, absl::StatusOr<Reply> result) {
  std::vector<std::shared_ptr<Call>> calls;
  {
    absl::MutexLock lock(&mutex_);
    Unlist(flight);
    calls.swap(flight.calls);
  }
  // The first caller still waiting is the one for whom the work was done.
  for (size_t i = 1; i < calls.size(); ++i) {
    absl::StatusOr<Reply> copy = result;
    if (copy.ok()) {
      MarkAsHit(copy->head);
      copy->head.set_cache_tier("in-flight");
      if (!calls[i]->wants_original_passes_) copy->head.clear_original_passes();
    }
    calls[i]->Finish(std::move(copy));
  }
  if (!calls.empty()) calls.front()->Finish(std::move(result));
}

void CompileService::Cancel(const std::shared_ptr<Call>& call) {
  std::shared_ptr<Flight> flight;
  bool abandoned = false;
  {
    absl::MutexLock lock(&mutex_);
    call->cancelled_ = true;
    flight = call->flight_.lock();
    abandoned = flight != nullptr && std::erase(flight->calls, call) > 0 && flight->calls.empty();
    if (abandoned) {
      flight->cancelled = true;
      Unlist(*flight);
    }
  }
  if (abandoned) {
    scheduler_.Remove(flight->lookup.caller.tenant, flight->lookup.caller.client, flight->id);
  }
  call->Finish(absl::CancelledError("the call was cancelled"));
}

void CompileService::TidyThreads(const std::function<void()>& task) {
  const Scheduler::Statistics load = scheduler_.statistics();
  if (load.running > 0 || load.queued > 0) return;
  absl::MutexLock lock(&mutex_);
  if (std::exchange(tidied_flights_, flight_count_) == flight_count_) return;
  PostToEveryThread(pool_, task);
  PostToEveryThread(local_pool_, task);
  if (cache_.HasSharedTiers()) PostToEveryThread(shared_pool_, task);
}

void CompileService::WarmWorkers() {
  if (jobs_ != nullptr) jobs_->Warm(pool_.size());
  workers_->Warm(pool_.size());
}

absl::Status CompileService::CheckWorkers() {
  absl::Status trouble;
  for (codegen::WorkerPool* pool : {jobs_.get(), workers_.get(), clang_workers_.get()}) {
    if (pool == nullptr) continue;
    const absl::Status own = pool->statistics().trouble;
    if (!own.ok()) pool->TryAgain();
    trouble.Update(own);
  }
  return trouble;
}

v1::GetInfoResponse CompileService::Info() const {
  v1::GetInfoResponse info = DescribeCompiler(options_.pipelines);
  info.set_version(INGOT_VERSION);
  info.set_llvm_version(std::string(codegen::LlvmVersion()));
  info.set_build_id(build_id_);
  for (const auto& tier : cache_.Tiers()) info.add_cache_tiers(tier.name);
  v1::Limits& limits = *info.mutable_limits();
  limits.set_max_input_bytes(options_.max_input_bytes);
  limits.set_max_inputs(kMaxInputs);
  limits.set_threads(options_.threads);
  limits.set_max_queue(options_.max_queue);
  limits.set_worker_memory_bytes(options_.workers.memory_bytes);
  limits.set_compile_timeout_seconds(absl::ToDoubleSeconds(options_.compile_timeout));
  limits.set_max_output_bytes(options_.max_output_bytes);
  limits.set_memory_budget_bytes(budget_.total());
  if (jobs_ != nullptr) limits.set_max_cpu_seconds(absl::ToDoubleSeconds(options_.max_cpu_time));
  return info;
}

CompileService::Statistics CompileService::statistics() const {
  return {.threads = options_.threads,
          .scheduler = scheduler_.statistics(),
          .pools = {workers_->statistics(), clang_workers_->statistics()},
          .jobs = jobs_ ? jobs_->statistics() : codegen::WorkerPool::Statistics(),
          .memory_budget = budget_.total(),
          .memory_in_use = budget_.used(),
          .evictions = budget_.evictions(),
          .tiers = cache_.Tiers()};
}

}  // namespace ingot::server
