// Reads WebAssembly's binary format. docs/wasm.md says what becomes of it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "pipeline/formats/formats.h"

namespace ingot::formats {

absl::StatusOr<ir::Module> ReadWasm(absl::string_view file, absl::string_view bytes,
                                    const ReadOptions& options);

// What the link of a module must know. Its code is not looked at.
struct WasmOutline {
  // Either symbol may provide it. The second is empty if C cannot.
  struct Import {
    std::string module_symbol, host_symbol;
    std::string name;
    std::string description;  // For a message.
  };
  bool exports_start = false;
  std::vector<Import> imports;  // But for those of WASI.
  std::set<std::string> exports;
};

// What a library of this name defines, and the imports from it have as their `module_symbol`.
std::string SymbolOfWasmLibrary(absl::string_view name);

absl::StatusOr<WasmOutline> OutlineWasm(absl::string_view file, absl::string_view bytes);

// A C header, whose functions' names start with `prefix`.
absl::StatusOr<std::string> WriteWasmHeader(absl::string_view file, absl::string_view bytes,
                                            absl::string_view prefix,
                                            absl::string_view library_name);

}  // namespace ingot::formats
