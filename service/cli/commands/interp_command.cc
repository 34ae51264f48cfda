// ingot interp IN [-- ARGUMENTS]
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>

#include "absl/strings/match.h"
#include "pipeline/formats/input_formats.h"
#include "pipeline/interpreter/interpreter.h"
#include "pipeline/support/diagnostic.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/utf8.h"
#include "service/api/failure.h"
#include "service/cli/commands/commands.h"
#include "service/cli/input_loader.h"
#include "service/cli/wasm_inputs.h"

namespace ingot::client {
namespace {

// With the source line, if the position is in the input itself.
Diagnostic Describe(const ir::Trap& trap, const ir::Module& module, const v1::Input& input) {
  Diagnostic diagnostic{.message = trap.message, .file = input.name()};
  if (trap.kind == ir::Trap::Kind::kUndefined)
    diagnostic.message.insert(0, "undefined behaviour: ");
  if (trap.kind == ir::Trap::Kind::kTrapped) diagnostic.message.insert(0, "trap: ");
  if (trap.position.line == 0) {
    if (trap.place.kind != ir::Place::Kind::kFunction) return diagnostic;
    diagnostic.function = module.functions[ir::FunctionId(trap.place.index)].name;
    diagnostic.block = trap.place.block.index;
    diagnostic.instruction = trap.place.instruction;
    return diagnostic;
  }
  diagnostic.file = module.source_files[trap.position.file];
  diagnostic.line = trap.position.line;
  diagnostic.column = std::max(trap.position.column, 1U);
  if (diagnostic.file != input.name()) return diagnostic;
  const absl::string_view text = WithoutByteOrderMark(input.content());
  size_t offset = 0;
  for (uint32_t line = 1; line < diagnostic.line && offset < text.size(); ++line) {
    offset = std::min(text.find('\n', offset), text.size()) + 1;
  }
  return DiagnosticAt(diagnostic.file, text, offset + diagnostic.column - 1, diagnostic.message);
}

bool Calls(const ir::Module& module, absl::string_view prefix) {
  return std::ranges::any_of(module.foreigns, [&](const ir::Foreign& foreign) {
    return absl::StartsWith(foreign.symbol, prefix);
  });
}

// The part of the runtime for one language, in the form that the interpreter loads.
std::string LibraryOf(const std::string& language) {
  return ProgramFolder() + "/../lib/ingot/libingot_" + language + "_interpreted.so";
}

class InterpCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Option("input", "IN", path_, "The program");
    flags.Required();
    flags.Option("--library", "FILE", options_.libraries,
                 "Look for C functions in this shared library too");
    grants_.Declare(flags);
    loader_.Declare(flags);
  }

  bool TakeTrailingArguments(const std::vector<std::string>& arguments) override {
    options_.arguments = arguments;
    return true;
  }

  absl::Status Run() override {
    INGOT_ASSIGN_OR_RETURN(const v1::Input input, loader_.Load(path_));
    INGOT_ASSIGN_OR_RETURN(const ir::Module module, Read(input));
    options_.arguments.emplace(options_.arguments.begin(), Stem(path_));
    if (Calls(module, "ingot_sml_")) options_.libraries.push_back(LibraryOf("sml"));
    INGOT_RETURN_IF_ERROR(grants_.Check(Calls(module, "ingot_wasm_")));
    if (Calls(module, "ingot_wasm_")) INGOT_RETURN_IF_ERROR(LoadWasmLibrary());
    const absl::StatusOr<ir::InterpreterResult> result = ir::Interpret(module, options_);
    if (!result.ok()) return RequestError(input.name(), result.status().message());
    if (result->trap) return ToStatus(Describe(*result->trap, module, input));
    // As a compiled program does, so that the handlers that it has registered run.
    std::exit(result->exit_status);
  }

 private:
  absl::Status LoadWasmLibrary() {
    void* library = dlopen(options_.libraries.emplace_back(LibraryOf("wasm")).c_str(), RTLD_NOW);
    if (library == nullptr) return absl::FailedPreconditionError(dlerror());
    auto* grant = reinterpret_cast<void (*)(const char*, const char*)>(
        dlsym(library, "ingot_interpreted_grant"));
    for (const auto& [name, value] : grants_.settings()) grant(name.c_str(), value.c_str());
    return absl::OkStatus();
  }

  static absl::StatusOr<ir::Module> Read(const v1::Input& input) {
    INGOT_ASSIGN_OR_RETURN(const formats::InputFormat* format, formats::FormatOf(input));
    if (format->reader == nullptr) {
      return RequestError(input.name(), "the interpreter runs Ingot's IR, not LLVM's");
    }
    return format->reader(input.name(), input.content(),
                          {.own_positions = format->id != v1::FORMAT_WASM});
  }

  std::string path_;
  InputLoader loader_;
  WasiGrants grants_;
  ir::InterpreterOptions options_;
};

}  // namespace

std::unique_ptr<Command> MakeInterpCommand() { return std::make_unique<InterpCommand>(); }

}  // namespace ingot::client
