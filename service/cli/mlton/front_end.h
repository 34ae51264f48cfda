// Runs MLton's front end, which turns Standard ML into SSA2.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "service/cli/mlton/flag_table.h"
#include "service/cli/mlton/front_end_cache.h"

namespace ingot::mlton {

struct Source {
  // As the user named it.
  std::string path;
  // ".sml" or ".mlb". The path may have another, or be "-" for standard input.
  std::string extension;
};

struct Program {
  std::string ssa2;
  // C source that must be linked in, if any.
  std::string glue;
};

// `arguments` has no files. MLton's messages go to standard error, and the header to the path of
// -export-header. `cache` may be null.
absl::StatusOr<Program> RunFrontEnd(const Source& source, Arguments arguments,
                                    const CacheAccess* cache);

}  // namespace ingot::mlton
