// Looks at the module between passes, and makes the dumps, graphs and report that were asked for.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "pipeline/driver/driver.h"
#include "pipeline/driver/report.h"

namespace ingot::driver {

// Its arguments must outlive it. An index is that of a step in the plan. Thread-compatible.
class Inspector {
 public:
  Inspector(const RunOptions& options, const std::vector<Step>& plan, const ir::Module& module,
            std::vector<Output>& outputs)
      : options_(options), plan_(plan), module_(module), outputs_(outputs) {}

  absl::Status Start();
  void Before(size_t index);
  absl::Status After(size_t index);
  void Finish(absl::Span<const PassRun> runs);

 private:
  absl::Status ChooseFunction();
  // Null once a pass has removed it.
  const ir::Function* ShownFunction() const;
  void Dump(absl::string_view when, absl::Span<const std::string> passes, size_t index);
  absl::Status Observe(size_t steps_done);

  const RunOptions& options_;
  const std::vector<Step>& plan_;
  const ir::Module& module_;
  std::vector<Output>& outputs_;
  std::string function_;
  std::vector<size_t> steps_before_graph_;
  std::vector<std::string> snapshots_;
};

}  // namespace ingot::driver
