#include "pipeline/passes/pass.h"

#include <cstdlib>

namespace ingot::passes {

uint64_t Options::Number(absl::string_view name) const {
  for (const auto& [known, value] : values) {
    if (known == name) return value;
  }
  std::abort();
}

void Changes::Add(absl::string_view kind, uint64_t count) {
  if (count == 0) return;
  for (auto& [known, total] : counts_) {
    if (known == kind) {
      total += count;
      return;
    }
  }
  counts_.emplace_back(kind, count);
}

}  // namespace ingot::passes
