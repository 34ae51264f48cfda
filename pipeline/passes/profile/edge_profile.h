// What a program built with `--profile edges` writes. docs/profile-guided.md has the format.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace ingot::passes {

struct BranchCounts {
  uint64_t hash = 0;
  std::vector<uint64_t> edges;
};

struct FunctionCounts {
  uint64_t hash = 0;
  uint64_t runs = 0;
  std::vector<BranchCounts> branches;  // None if it never ran.
};

// The sum of any number of profiles.
class EdgeProfile {
 public:
  // kInvalidArgument, with a position, if the text is no whole profile or several in a row.
  absl::Status Add(absl::string_view file, absl::string_view text);

  const std::vector<FunctionCounts>& functions() const { return functions_; }

 private:
  void AddRun(std::vector<FunctionCounts> run);

  std::vector<FunctionCounts> functions_;
  absl::flat_hash_map<uint64_t, std::vector<size_t>> with_hash_;  // Indexes of `functions_`.
};

}  // namespace ingot::passes
