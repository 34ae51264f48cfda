// What a profile needs of the program that wrote it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/prof/profile.h"

namespace ingot::prof {

struct Executable {
  std::string build_id;  // In hexadecimal.
  // Each address starts a range of code with these source functions open, the outermost first.
  std::map<uint64_t, std::vector<Function>> sources = {{0, {}}};

  const std::vector<Function>& SourcesAt(uint64_t address) const {
    return std::prev(sources.upper_bound(address))->second;
  }
};

// Fills `sources` only if it is asked to; the file must then have Ingot's debug information.
absl::StatusOr<Executable> ReadExecutable(const std::string& path, bool with_sources);

}  // namespace ingot::prof
