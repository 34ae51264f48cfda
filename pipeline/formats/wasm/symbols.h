// How a module's imports and exports are named and typed outside it.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "pipeline/formats/wasm/binary/syntax.h"

namespace ingot::formats::wasm {

// Any name as a part of a C identifier.
std::string Mangle(absl::string_view name);

// The IngotWasmModule of a library, or with no name of the program.
std::string ModuleSymbol(absl::string_view library_name);
std::string LibrarySymbol(absl::string_view name);

// Gives each import the symbol by which C may provide it, if C can. Its prefix keeps a module from
// reaching any function that was not written for it. Imports that differ get symbols that differ.
void NameHostSymbols(Syntax& syntax);

bool IsWasi(const Link& import);
// The runtime's function for an import of WASI. It throws a Fault if there is none of that type.
std::string WasiSymbol(const Syntax& syntax, const Link& import);

// As ingot_wasm_export() takes it.
std::string SignatureOf(const Syntax& syntax, const Link& link);

}  // namespace ingot::formats::wasm
