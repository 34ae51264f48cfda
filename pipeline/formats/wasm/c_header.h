// The C header of a module: a typed function for each export, and a prototype for each import.
#pragma once

#include <string>

#include "pipeline/formats/wasm/binary/syntax.h"

namespace ingot::formats::wasm {

// The functions' names start with `prefix`. An empty library name means the program.
std::string WriteHeader(const Syntax& syntax, absl::string_view prefix,
                        absl::string_view library_name);

}  // namespace ingot::formats::wasm
