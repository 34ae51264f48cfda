// Guesses the roots of the checkout that a command of GCC or Clang is for. A wrong guess costs only
// hits in other checkouts.
#pragma once

#include <string>

#include "service/launcher/checkout.h"
#include "service/launcher/toolchains/c_arguments.h"

namespace ingot::launcher {

// `folder` is the current one, and `base` the root that the user has named, if any.
Checkout GuessCheckout(const CCommand& command, const std::string& folder, const std::string& base);

}  // namespace ingot::launcher
