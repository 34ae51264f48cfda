// Reads the programs that the command line names. Standard ML goes through MLton's front end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pipeline/support/flags.h"
#include "service/cli/mlton/flag_table.h"

namespace ingot::v1 {
class Input;
}

namespace ingot::mlton {
struct CacheAccess;
}

namespace ingot::client {

// The extensions that an input may have, as ".a, .b or .c".
std::string ListExtensions(bool with_llvm);

class InputLoader {
 public:
  void Declare(Flags& flags);

  // The result has a name, a format and content. "-" is standard input. MLton's messages go to
  // standard error as they are, and its front end is cached if there is a `cache`.
  absl::StatusOr<v1::Input> Load(const std::string& path,
                                 const mlton::CacheAccess* cache = nullptr);

  // After Load: whether MLton has run; the C source that must be linked in for that; and its
  // -format.
  bool has_sml() const { return has_sml_; }
  const std::string& glue() const { return glue_; }
  const std::string& sml_format() const { return sml_format_; }

  // The file that --export-header names, if any.
  std::optional<std::string> HeaderPath() const;

  // Set before Load: makes MLton keep its source markers.
  bool keep_source_markers = false;
  // Even those around code that MLton folds away, so that every entry can be counted.
  bool keep_empty_markers = false;

 private:
  absl::StatusOr<mlton::Arguments> MltonArguments() const;
  absl::StatusOr<std::string> RunMlton(const std::string& path, const std::string& extension,
                                       const mlton::CacheAccess* cache);

  std::string format_;
  std::vector<mlton::Flag> mlton_flags_;
  std::vector<std::string> mlton_words_;
  bool has_sml_ = false;
  std::string glue_, sml_format_ = "executable";
};

}  // namespace ingot::client
