// The C that must be linked with a Standard ML program, for what SSA2 does not record.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ingot::mlton {

// Defines what the header of -export-header declares: the program's `_export` and
// `_symbol ... alloc`, and a library's NAME_open and NAME_close. Empty if it declares nothing.
std::string DefineExports(absl::string_view header);

// Builds the values of -runtime into the program. Empty if there are none.
std::string DefineSettings(const std::vector<std::string>& values);

}  // namespace ingot::mlton
