// Packs a Standard ML library and a runtime of its own into a static archive.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace ingot::client {

struct ArchiveParts {
  // The C compiler driver, with its flags.
  std::vector<std::string> driver;
  // What comes before `objcopy` and `ar` in the names of the target's tools.
  std::string tool_prefix;
  // Only what these define stays visible, so that a program can link several such archives.
  std::vector<std::string> c_files;
  // The compiled program, and then the runtime's archives.
  std::vector<std::string> hidden_files;
};

// Works in `folder`, and returns the archive's bytes. The tools' messages go to standard error.
absl::StatusOr<std::string> MakeSmlArchive(const ArchiveParts& parts, const std::string& folder);

}  // namespace ingot::client
