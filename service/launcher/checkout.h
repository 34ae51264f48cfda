// Takes a checkout's path out of what is stored, so that checkouts at other paths can use it.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ingot::launcher {

// Whether `path` is `folder` or lies below it.
bool IsWithin(absl::string_view path, absl::string_view folder);

// A checkout has one root, or more if it is built elsewhere. Whether a result may be used at other
// roots is a matter of Findings. Immutable.
class Checkout {
 public:
  // It leaves out a root that cannot be hidden, or that lies within another. With none, every text
  // stays as it is, and no path is related to the checkout.
  explicit Checkout(const std::vector<std::string>& roots = {});

  const std::vector<std::string>& roots() const { return roots_; }
  // The roots on one line.
  std::string Name() const;
  // What a prefix map can tell of the roots even after it has replaced one: how the name of one
  // continues that of another.
  std::string Shape() const;
  // A checkout with as many roots, at paths that no machine has.
  Checkout StandIn() const;

  // These put a mark in place of a root: at the start of a path, or anywhere in a word.
  std::string HidePath(absl::string_view path) const;
  std::string HideWord(absl::string_view word) const;

  std::string Restore(absl::string_view text) const;
  // With "<root>" for the first mark, "<root 2>" for the second, and so on.
  static std::string Show(absl::string_view text);

  // Whether `path` is a root or lies below one.
  bool Holds(absl::string_view path) const;
  // Whether a root lies below `folder`.
  bool IsBelow(absl::string_view folder) const;

  // These compare plain text, as a prefix map does: "/src/a" starts "/src/ab".
  bool IsMentionedIn(absl::string_view text) const;
  bool Starts(absl::string_view path) const;
  // Whether either of a root and `path` starts the other.
  bool Overlaps(absl::string_view path) const;

 private:
  std::vector<std::string> roots_;
};

}  // namespace ingot::launcher
