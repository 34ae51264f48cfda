// One line on the terminal that says what a long compile is doing.
#pragma once

#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "pipeline/support/subprocess.h"

namespace ingot::client {

// Draws on standard error, only if that is a terminal and only after half a second. The destructor
// erases the line. Thread-safe.
class ProgressLine {
 public:
  explicit ProgressLine(std::string text);
  ~ProgressLine();

  void Set(std::string text);

 private:
  void Draw();

  absl::Mutex mutex_;
  std::string text_ ABSL_GUARDED_BY(mutex_);
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread drawer_;
};

// RunProgram, with a ProgressLine of `text` meanwhile.
inline absl::StatusOr<ProgramResult> RunWithProgress(std::string text,
                                                     const std::vector<std::string>& arguments,
                                                     const std::string& folder = "") {
  const ProgressLine line(std::move(text));
  return RunProgram(arguments, folder);
}

}  // namespace ingot::client
