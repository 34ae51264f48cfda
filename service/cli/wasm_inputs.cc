#include "service/cli/wasm_inputs.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "ingot/v1/compiler.pb.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/api/failure.h"
#include "service/command/command.h"

namespace ingot::client {

absl::Status WasmImport::Unresolved() const {
  const std::string in_c = host_symbol.empty() ? "" : ", or C that defines " + host_symbol;
  const std::string module =
      lacking_library.empty() ? "of that name" : "that exports it in place of " + lacking_library;
  return RequestError(
      file, absl::StrCat("unknown import ", description, "; link a module ", module, in_c));
}

void WasmInputs::Declare(Flags& flags) {
  flags.Group("WebAssembly");
  flags.Option("--library-name", "NAME", library_name_,
               "Make the one module a library of this name, even if it exports _start");
}

absl::Status WasmInputs::Prepare(v1::CompileRequest& request, Use use, bool wants_header) {
  std::vector<v1::Input*> modules;
  std::vector<std::set<std::string>> exports;
  bool has_program = false, has_other_code = false;
  for (v1::Input& input : *request.mutable_inputs()) {
    has_other_code |=
        input.format() != v1::FORMAT_WASM && input.format() != v1::FORMAT_EDGE_PROFILE;
    if (input.format() != v1::FORMAT_WASM) continue;
    modules.push_back(&input);
    // The service reports a fault, and counts it.
    formats::WasmOutline outline =
        formats::OutlineWasm(input.name(), input.content()).value_or(formats::WasmOutline());
    for (const auto& import : outline.imports) imports_.push_back({import, input.name()});
    exports.push_back(std::move(outline.exports));
    const bool is_program = outline.exports_start && (use == Use::kApart || !has_program);
    if (!is_program) input.set_library_name(std::string(Stem(input.name())));
    has_program |= is_program;
  }
  is_empty_ = modules.empty();
  if (!library_name_.empty() && modules.size() != 1)
    return UsageError("--library-name needs one WebAssembly module");
  if (is_empty_) return absl::OkStatus();
  v1::Input& first = *modules[0];
  if (!has_program && use == Use::kLinkedAlone && !has_other_code) first.clear_library_name();
  if (!library_name_.empty()) first.set_library_name(ToValidUtf8(library_name_));
  if (use != Use::kApart) INGOT_RETURN_IF_ERROR(MatchLibraries(modules, exports));
  if (!wants_header) return absl::OkStatus();
  if (modules.size() > 1) return UsageError("--export-header takes one WebAssembly module");
  const absl::string_view prefix = library_name_.empty() ? Stem(first.name()) : library_name_;
  INGOT_ASSIGN_OR_RETURN(header_, formats::WriteWasmHeader(first.name(), first.content(), prefix,
                                                           first.library_name()));
  return absl::OkStatus();
}

absl::Status WasmInputs::MatchLibraries(const std::vector<v1::Input*>& modules,
                                        const std::vector<std::set<std::string>>& exports) {
  std::map<std::string, size_t> by_symbol;
  for (size_t index = 0; index < modules.size(); ++index) {
    const v1::Input& module = *modules[index];
    if (module.library_name().empty()) continue;
    const auto [first, is_new] =
        by_symbol.try_emplace(formats::SymbolOfWasmLibrary(module.library_name()), index);
    if (is_new) continue;
    return RequestError(module.name(),
                        "as a library it has the same name as " + modules[first->second]->name());
  }
  for (WasmImport& import : imports_) {
    const auto library = by_symbol.find(import.module_symbol);
    if (library == by_symbol.end() || exports[library->second].contains(import.name)) continue;
    import.lacking_library = modules[library->second]->name();
  }
  return absl::OkStatus();
}

void WasiGrants::Declare(Flags& flags) {
  flags.Group("What a WebAssembly program may see");
  flags.Each(
      "--dir", "HOST[::GUEST]",
      [this](const std::string& folder) { settings_.emplace_back("dir", folder); },
      "A folder, perhaps under another name; may be repeated");
  flags.Each(
      "--env", "NAME[=VALUE]",
      [this](const std::string& variable) { settings_.emplace_back("env", variable); },
      "A variable, by default with its present value; may be repeated");
  flags.Group("Options");
}

absl::Status WasiGrants::Check(bool has_wasm) const {
  if (has_wasm || settings_.empty()) return absl::OkStatus();
  return UsageError("--dir and --env are for WebAssembly; other programs see everything");
}

void WasiGrants::AddTo(std::vector<std::string>& arguments) const {
  if (settings_.empty()) return;
  if (arguments.empty() || arguments[0] != "@ingot")
    arguments.insert(arguments.begin(), {"@ingot", "--"});
  auto place = arguments.begin() + 1;
  for (const auto& [name, value] : settings_) place = arguments.insert(place, {name, value}) + 2;
}

}  // namespace ingot::client
