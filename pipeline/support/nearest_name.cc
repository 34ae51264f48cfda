#include "pipeline/support/nearest_name.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace ingot {
namespace {

// Only the start of a longer name is compared.
constexpr size_t kMostBytes = 80;
constexpr size_t kMostSlips = 2;

// Swapping two neighbours counts as one edit, as it is the commonest slip.
size_t EditDistance(absl::string_view from, absl::string_view to) {
  std::vector<size_t> before(to.size() + 1), last(to.size() + 1), row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t replaced = last[j - 1] + (from[i - 1] != to[j - 1] ? 1 : 0);
      const bool is_swapped =
          i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, replaced});
      if (is_swapped) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

void NearestName::Consider(absl::string_view known) {
  const size_t distance =
      EditDistance(absl::string_view(wrong_).substr(0, kMostBytes), known.substr(0, kMostBytes));
  if (distance > distance_ || (distance == distance_ && known >= nearest_)) return;
  distance_ = distance;
  nearest_ = std::string(known);
}

std::string NearestName::Hint(absl::string_view sigil) const {
  const bool is_slip = distance_ <= std::min(kMostSlips, wrong_.size() / 2);
  if (!nearest_ || !is_slip || nearest_->size() > kMostBytes) return "";
  return absl::StrCat("; did you mean ", sigil, absl::Utf8SafeCEscape(*nearest_), "?");
}

}  // namespace ingot
