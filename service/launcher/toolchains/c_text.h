// What the text of a source or a header can do that no system call shows.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "service/launcher/checkout.h"

namespace ingot::launcher {

struct TextFacts {
  // The worst place in which it names a root, in order.
  enum class Root { kNowhere, kInInclude, kInLineMarker, kInMacro, kElsewhere };
  Root root = Root::kNowhere;
  // The full paths of its #line directives.
  std::vector<std::string> line_paths;
  // It has `#pragma GCC dependency`.
  bool compares_times = false;
  // Each line is blank, a directive or a comment. Set only if it names a root.
  bool declares_nothing = false;
};

// It goes by lines, and errs on the side of the worse finding.
TextFacts ScanText(absl::string_view text, const Checkout& checkout);

}  // namespace ingot::launcher
