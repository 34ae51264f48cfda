// A profile in memory, and how it is read. Plain data.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace ingot::prof {

struct Function {
  std::string name, file;
  uint32_t line = 0;
  friend auto operator<=>(const Function&, const Function&) = default;
};

// Every profile has these, at these indexes.
enum BuiltinFunction : uint32_t { kMain, kUnknown, kCollector };

// Indexes of functions, the outermost first. Never empty.
using Stack = std::vector<uint32_t>;

struct Profile {
  std::string mode;  // time, time-field, alloc or count.
  // Without them a stack is one function.
  bool has_stacks = false;
  std::vector<Function> functions = {{"<main>"}, {"<unknown>"}, {"<gc>"}};
  std::set<std::pair<uint32_t, uint32_t>> calls;  // The static graph: a caller and a callee.
  std::map<Stack, uint64_t> costs;                // None is 0.

  bool is_time() const { return mode == "time" || mode == "time-field"; }
  const char* unit() const {
    return is_time() ? "nanoseconds" : mode == "alloc" ? "bytes" : "entries";
  }
};

// The sum of the profiles in `paths`. Refuses one that is damaged or that another program wrote.
absl::StatusOr<Profile> ReadProfiles(const std::string& executable,
                                     const std::vector<std::string>& paths);

}  // namespace ingot::prof
