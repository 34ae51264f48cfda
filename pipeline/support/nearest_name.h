// Finds what a misspelled name was meant to be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace ingot {

// Is shown the known names in any order, and keeps the one that is the fewest edits away.
class NearestName {
 public:
  explicit NearestName(absl::string_view wrong) : wrong_(wrong) {}

  void Consider(absl::string_view known);

  // Of those that were shown, if any.
  const std::optional<std::string>& nearest() const { return nearest_; }
  // "; did you mean SIGIL NAME?", or empty if no name is near enough to be a slip.
  std::string Hint(absl::string_view sigil = "") const;

 private:
  std::string wrong_;
  std::optional<std::string> nearest_;
  size_t distance_ = SIZE_MAX;
};

}  // namespace ingot
