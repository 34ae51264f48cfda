// The cache of single functions, as a layer between a job and the code generator.
#pragma once

#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "ingot/v1/compiler.pb.h"
#include "service/cache/tiered_cache.h"
#include "service/job/job_context.h"

namespace ingot::server {

// Where the functions of one input are kept.
struct CacheScope {
  // Null if the request may not use a cache.
  cache::TieredCache* cache;
  absl::string_view tenant;
  // The identities of the builds of LLVM's workers, and of the direct generator.
  absl::string_view generator, direct_generator;
  absl::string_view input_name;
};

// Looks all units up at once, passes the missing ones on, equal ones only once, and checks and
// stores what comes back. Those of the direct generator are left to the job. It serves one input of
// one request.
class FunctionCache final : public UnitCompiler {
 public:
  // Unless `explanations` is null, it gets each missing function and the reason, largest first.
  FunctionCache(const CacheScope& scope, UnitCompiler& next, Executor& executor,
                std::vector<v1::CompiledFunction>* explanations)
      : scope_(scope), next_(next), executor_(executor), explanations_(explanations) {}

  absl::StatusOr<CompiledBatch> Compile(const UnitBatch& batch) override;
  absl::Status Keep(std::vector<CompiledUnit> generated) override;
  // How many objects Keep() expects.
  size_t awaited() const { return awaited_.size(); }

 private:
  std::vector<CompiledUnit> LookUp(absl::Span<const cache::Key> keys);
  void Store(absl::Span<const cache::Entry> entries);
  // The cache keeps the fingerprints of the last compile of each input's name, for each target.
  // This explains the missing functions by that compile, and puts `batch` in its place.
  void UpdateHistory(const UnitBatch& batch, absl::Span<const cache::Key> keys,
                     absl::Span<const CompiledUnit> compiled);

  const CacheScope scope_;
  UnitCompiler& next_;
  Executor& executor_;
  std::vector<v1::CompiledFunction>* const explanations_;
  std::vector<cache::Key> awaited_;
};

}  // namespace ingot::server
