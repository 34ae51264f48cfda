#include "pipeline/formats/wasm/reader.h"

#include <utility>

#include "pipeline/formats/wasm/c_header.h"
#include "pipeline/formats/wasm/initializer.h"
#include "pipeline/formats/wasm/interface.h"
#include "pipeline/formats/wasm/symbols.h"
#include "pipeline/formats/wasm/translator.h"
#include "pipeline/ir/verifier/verifier.h"
#include "pipeline/support/diagnostic.h"
#include "pipeline/support/status_macros.h"

namespace ingot::formats {
namespace {

// Gives what `read` makes of the decoded module, or the fault that either step throws.
template <typename Read>
auto WithSyntax(absl::string_view file, absl::string_view bytes, Read read)
    -> absl::StatusOr<std::invoke_result_t<Read, const wasm::Syntax&>> try {
  wasm::Syntax syntax = wasm::Decode(bytes);
  NameHostSymbols(syntax);
  return read(syntax);
} catch (const wasm::Fault& fault) {
  const std::string message =
      absl::StrCat("at byte ", fault.offset, " (0x", absl::Hex(fault.offset), "): ", fault.message);
  return ToStatus({.message = message, .file = std::string(file), .function = fault.function},
                  fault.code);
}

// The result means nothing if the executor is cancelled.
ir::Module Translate(const wasm::Syntax& syntax, const ReadOptions& options) {
  const wasm::Survey survey(syntax, !options.library_name.empty());
  wasm::Declarations declarations(syntax, survey);
  const ir::FunctionId initializer = AddInitializer(declarations);
  for (uint32_t index = 0; index < syntax.functions.size() && !options.executor->Cancelled();
       ++index) {
    if (syntax.functions[index].import) continue;
    ir::Function& function = declarations.module().functions[ir::FunctionId(index)];
    wasm::Translator(declarations, function, options.own_positions).TranslateFunction(index);
  }
  AddInterface(declarations, initializer, options.library_name);
  return std::move(declarations.module());
}

}  // namespace

absl::StatusOr<ir::Module> ReadWasm(absl::string_view file, absl::string_view bytes,
                                    const ReadOptions& options) {
  const auto translate = [&](const wasm::Syntax& syntax) { return Translate(syntax, options); };
  INGOT_ASSIGN_OR_RETURN(ir::Module module, WithSyntax(file, bytes, translate));
  if (options.own_positions) module.source_files = {std::string(file)};
  absl::Status verdict = ir::VerifyDeclarations(module);
  if (verdict.ok()) verdict = ir::VerifyBodies(module, *options.executor);
  if (options.executor->Cancelled()) return absl::CancelledError();
  if (verdict.ok()) return module;
  return absl::InternalError(absl::StrCat("the translation of ", file, " is ill formed at ",
                                          ir::DescribePlace(module, ir::PlaceOf(verdict)), ": ",
                                          verdict.message()));
}

absl::StatusOr<WasmOutline> OutlineWasm(absl::string_view file, absl::string_view bytes) {
  return WithSyntax(file, bytes, [](const wasm::Syntax& syntax) {
    WasmOutline outline{.exports_start =
                            syntax.FindExport("_start", INGOT_WASM_FUNCTION) != nullptr};
    for (const wasm::Link& import : syntax.imports) {
      if (IsWasi(import)) continue;
      outline.imports.push_back({wasm::LibrarySymbol(import.module), import.host_symbol,
                                 std::string(import.name),
                                 absl::StrCat("\"", wasm::PrintableName(import.module), "\" \"",
                                              wasm::PrintableName(import.name), "\"")});
    }
    for (const wasm::Link& link : syntax.exports) outline.exports.emplace(link.name);
    return outline;
  });
}

std::string SymbolOfWasmLibrary(absl::string_view name) { return wasm::LibrarySymbol(name); }

absl::StatusOr<std::string> WriteWasmHeader(absl::string_view file, absl::string_view bytes,
                                            absl::string_view prefix,
                                            absl::string_view library_name) {
  return WithSyntax(file, bytes, [&](const wasm::Syntax& syntax) {
    return WriteHeader(syntax, prefix, library_name);
  });
}

}  // namespace ingot::formats
