// What a result depends on besides the answers to its lookups.
#pragma once

#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "ingot/v1/launcher.pb.h"
#include "service/launcher/checkout.h"

namespace ingot::launcher {

// A compiler gets a root of the checkout only at the start of paths, in its arguments and as its
// folder. Such a path *moves* with the checkout. Any other full path is *fixed*, even if it happens
// to lie in the checkout. A result is tied to its root unless every fixed path is apart from the
// root, and every moving path was only looked up, listed as a dependency, or mapped to another.
class Findings {
 public:
  explicit Findings(Checkout checkout) : checkout_(std::move(checkout)) {}

  const Checkout& checkout() const { return checkout_; }
  bool is_tied() const { return !tie_.empty(); }

  // `cause` is for --explain, which shows the first.
  void Tie(absl::string_view cause) {
    if (tie_.empty()) tie_ = std::string(cause);
  }

  void TieIfRootIn(absl::string_view text, absl::string_view cause) {
    if (!is_tied() && checkout_.IsMentionedIn(text)) Tie(cause);
  }

  // For a fixed path that the compiler looks up or searches. A relative one is ignored.
  void NoteFixedPath(absl::string_view path) {
    if (absl::StartsWith(path, "/") && checkout_.Overlaps(path)) {
      Tie(absl::StrCat("the full path ", path));
    }
  }

  // For one that a prefix map may match, or that is a map's own prefix. It is also kept, as it may
  // overlap the root of another checkout, and no lookup would show that.
  void KeepFixedPath(absl::string_view path) {
    // The empty prefix matches every path.
    if (path.empty() || absl::StartsWith(path, "/")) fixed_paths_.emplace(path);
  }

  void NoteUnrepeatable(absl::string_view cause) { unrepeatable_ = std::string(cause); }

  const std::string& tie() const { return tie_; }
  const std::string& unrepeatable() const { return unrepeatable_; }

  void AddFixedPathsTo(v1::LookupList& list) const {
    list.mutable_fixed_paths()->Add(fixed_paths_.begin(), fixed_paths_.end());
  }

 private:
  const Checkout checkout_;
  std::string tie_;
  std::string unrepeatable_;
  std::set<std::string> fixed_paths_;
};

}  // namespace ingot::launcher
