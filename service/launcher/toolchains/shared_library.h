// What a shared library takes from others.
#pragma once

#include "absl/strings/string_view.h"

namespace ingot::launcher {

// Whether a name among the dynamic symbols of a 64-bit ELF file ends in `name`. True also if
// `library` is no such file.
bool MayImport(absl::string_view library, absl::string_view name);

}  // namespace ingot::launcher
