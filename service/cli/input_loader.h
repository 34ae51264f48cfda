// Reads the programs that the command line names. Standard ML goes through MLton's front end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pipeline/support/flags.h"

namespace ingot::v1 {
class Input;
}

namespace ingot::client {

// The extensions that an input may have, as ".a, .b or .c".
std::string ListExtensions(bool with_llvm);

class InputLoader {
 public:
  void Declare(Flags& flags);

  // The result has a name, a format and content. "-" is standard input. MLton's messages go to
  // standard error as they are.
  absl::StatusOr<v1::Input> Load(const std::string& path);

  // After Load: C source that must be linked in, for what Standard ML inputs export.
  const std::string& exports_source() const { return exports_source_; }

  // The file that --export-header names, if any.
  std::optional<std::string> HeaderPath() const;

  // Set before Load: makes MLton keep its source markers.
  bool keep_source_markers = false;
  // Even those around code that MLton folds away, so that every entry can be counted.
  bool keep_empty_markers = false;

 private:
  std::vector<std::string> MltonCommand() const;
  absl::StatusOr<std::string> RunMlton(const std::string& path);

  std::string format_;
  std::string exports_source_;
  // By row of kMltonFlags.
  std::vector<std::vector<std::string>> mlton_values_;
  std::vector<std::string> raw_mlton_arguments_;
};

}  // namespace ingot::client
