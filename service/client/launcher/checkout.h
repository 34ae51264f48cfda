// Takes a checkout's path out of what is stored, so that checkouts at other paths can use it.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace ingot::launcher {

// Whether a result may be used at another root is the front end's finding. Immutable.
class Checkout {
 public:
  // With no root, every text stays as it is.
  Checkout() = default;

  // The root is `base` if that is not empty, and else the deepest folder that holds both `folder`
  // and `source`. `folder` is the current one, and must be within the root.
  Checkout(const std::string& folder, const std::string& source, const std::string& base);

  const std::string& root() const { return root_; }

  // These put a zero byte in place of the root, where it starts a path.
  std::string HidePath(absl::string_view path) const;
  std::string HideArgument(absl::string_view argument) const;
  std::string HideDependencies(absl::string_view text) const;

  std::string Restore(absl::string_view text) const;

  // Whether `text` could tie a compile to this root in a way that the others do not see.
  bool IsTiedBy(absl::string_view hidden_argument) const;

 private:
  std::string root_;
};

}  // namespace ingot::launcher
