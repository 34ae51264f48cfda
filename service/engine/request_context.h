// What the service lends to one running request.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "absl/strings/string_view.h"
#include "codegen/worker/worker_pool.h"
#include "service/cache/tiered_cache.h"
#include "service/job/job_context.h"

namespace ingot::server {

// Every member is thread-safe, and outlives the request.
struct RequestContext {
  absl::string_view tenant;
  Executor& executor;
  // Pays for the request's memory.
  codegen::Sponsor& sponsor;
  // Null if the readers and passes run in this process.
  codegen::WorkerPool* jobs;
  codegen::WorkerPool& workers;
  codegen::WorkerPool& clang_workers;
  // The identity of the program in which the direct generator runs.
  absl::string_view direct_generator;
  // Null if the request may not use a cache.
  cache::TieredCache* cache;
  ProgressSink progress;
  // How many threads the request may keep busy now.
  std::function<int()> free_threads;
};

// The memory of one step of a request. The destructor gives back what is still owed.
class Tab final : public codegen::Sponsor {
 public:
  explicit Tab(Sponsor& payer) : payer_(payer) {}
  ~Tab() override { payer_.Give(owed_); }

  absl::Status Take(uint64_t bytes) override {
    const absl::Status status = payer_.Take(bytes);
    if (status.ok()) {
      owed_ += bytes;
    } else {
      was_refused_ = true;
    }
    return status;
  }
  void Give(uint64_t bytes) override {
    owed_ -= bytes;
    payer_.Give(bytes);
  }
  void CountStopped(absl::Duration cpu_time) override { payer_.CountStopped(cpu_time); }

  bool was_refused() const { return was_refused_; }

 private:
  Sponsor& payer_;
  std::atomic<uint64_t> owed_ = 0;
  std::atomic<bool> was_refused_ = false;
};

}  // namespace ingot::server
