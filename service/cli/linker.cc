#include "service/cli/linker.h"

#include <unistd.h>

#include <cstdio>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/target/target.h"
#include "ingot/v1/compiler.pb.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "service/cli/host.h"
#include "service/cli/language_libraries.h"
#include "service/cli/progress_line.h"
#include "service/command/command.h"

namespace ingot::client {
namespace {

constexpr absl::string_view kObjectExtensions[] = {".c", ".s", ".S", ".o"};
// Each uses only those after it.
constexpr const char* kRuntimeArchives[] = {"libingot_main.a", "libingot_sml.a",
                                            "libingot_runtime.a"};

bool IsLibrary(absl::string_view path) {
  return Extension(path) == ".a" || Extension(path) == ".so" ||
         absl::StrContains(FileName(path), ".so.");
}

// The Debian package that has the C compiler driver for `triple`.
std::string DriverPackage(const std::string& triple) {
  return IsHostTriple(triple) ? "gcc"
                              : std::string(codegen::FindTarget(triple)->c_compiler_package);
}

absl::Status ExplainFailure(absl::string_view messages, const std::string& triple) {
  if (absl::StrContains(messages, "cannot find -lstdc++")) {
    return absl::FailedPreconditionError(
        absl::StrCat("linking C++ for ", triple, " needs its library; install the Debian package ",
                     absl::StrReplaceAll(DriverPackage(triple), {{"gcc", "g++"}})));
  }
  if (absl::StrContains(messages, "cannot find -lgmp")) {
    return absl::FailedPreconditionError(
        absl::StrCat("linking for ", triple, " needs its GMP; ",
                     IsHostTriple(triple) ? "install the Debian package libgmp-dev"
                                          : "Ingot's scripts/install-cross installs it"));
  }
  return absl::InvalidArgumentError("linking failed");
}

}  // namespace

void Linker::Declare(Flags& flags) {
  flags.Group("Linking");
  flags.Option("-l", "LIBRARY", libraries_, "Link this library too");
  flags.Option("-L", "DIR", library_folders_, "Look for libraries here too");
  flags.Switch("--static", static_, "Link no shared library");
  flags.Switch("--shared", shared_, "Make a shared library, with a runtime of its own");
  flags.Option("--cc", "PROGRAM", driver_, "The C compiler driver (default cc, or TRIPLE-gcc)");
  flags.Option("--link-opt,--cc-opt", "'FLAGS'", driver_options_, "Its flags, split at spaces");
  flags.Option("--rustc", "PROGRAM", rustc_, "The rustc that made the bitcode, for its library");
  for (const char* as_in_mlton : {"-link-opt", "-cc-opt", "-static"})
    flags.AllowOneDash(as_in_mlton);
  flags.Group("Options");
}

absl::StatusOr<std::vector<std::string>> Linker::TakeNativeInputs(
    const std::vector<std::string>& paths) {
  std::vector<std::string> programs;
  for (const std::string& path : paths) {
    if (!absl::c_linear_search(kObjectExtensions, Extension(path)) && !IsLibrary(path)) {
      programs.push_back(path);
    } else {
      INGOT_RETURN_IF_ERROR(CheckReadable(path));
      // The driver would take "-x.c" for a flag, and "@x.c" for a response file.
      native_inputs_.push_back(path[0] == '-' || path[0] == '@' ? "./" + path : path);
    }
  }
  return programs;
}

WasmInputs::Use Linker::WasmUse() const {
  const bool has_c =
      shared_ || !native_inputs_.empty() || !libraries_.empty() || !driver_options_.empty();
  return has_c ? WasmInputs::Use::kLinkedWithC : WasmInputs::Use::kLinkedAlone;
}

absl::StatusOr<std::string> Linker::Link(const CompileSession& session,
                                         const std::string& triple) const {
  const std::string& c_source = session.exports_source();
  const std::string prefix = ProgramFolder() + "/..";
  const std::string runtime = absl::StrCat(prefix, "/lib/ingot/", triple, "/");
  if (access(runtime.c_str(), R_OK) != 0) {
    return absl::FailedPreconditionError("the runtime is missing from " + runtime);
  }
  INGOT_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  const std::string executable = folder.path() + "/program";
  const std::string usual_driver = IsHostTriple(triple) ? "cc" : triple + "-gcc";
  const std::string& driver = driver_.empty() ? usual_driver : driver_;
  std::vector<std::string> arguments = {driver, "-o", executable, "-O2",
                                        "-I" + prefix + "/include"};
  if (static_) arguments.push_back("-static");
  if (shared_) {
    // The program that loads it may call any part of the runtime.
    arguments.insert(arguments.end(),
                     {"-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wl,-u,ingot_exports"});
  }
  LanguageLibraries languages;
  absl::flat_hash_set<std::string> defined;
  const auto add_object = [&](absl::string_view object) {
    const codegen::ObjectSummary summary = codegen::SummarizeObject(object);
    languages.AddObject(summary);
    for (const absl::string_view symbol : summary.defined) defined.emplace(symbol);
  };
  for (const v1::Artifact& artifact : session.response().artifacts()) {
    if (artifact.kind() != v1::ARTIFACT_KIND_OUTPUT || artifact.target() != triple) continue;
    arguments.push_back(absl::StrCat(folder.path(), "/", artifact.input(), ".o"));
    INGOT_RETURN_IF_ERROR(WriteFileAtomically(arguments.back(), artifact.content()));
    add_object(artifact.content());
  }
  for (const std::string& path : native_inputs_) {
    if (Extension(path) != ".o") continue;
    add_object(ReadFile(path).value_or(""));
  }
  // A module's references to its imports are weak, since it cannot know which kind will be there.
  std::vector<const WasmImport*> left_to_c;
  for (const WasmImport& import : session.wasm().imports()) {
    if (defined.contains(import.module_symbol) || defined.contains(import.host_symbol)) continue;
    if (import.host_symbol.empty() || WasmUse() == WasmInputs::Use::kLinkedAlone)
      return import.Unresolved();
    left_to_c.push_back(&import);
    arguments.push_back("-Wl,-u," + import.host_symbol);
  }
  if (!c_source.empty()) {
    arguments.push_back(folder.path() + "/exports.c");
    INGOT_RETURN_IF_ERROR(WriteFileAtomically(arguments.back(), c_source));
  }
  // The linker searches a library only for what came before it.
  for (bool libraries : {false, true}) {
    for (const std::string& path : native_inputs_) {
      if (IsLibrary(path) == libraries) arguments.push_back(path);
    }
  }
  AppendWords(driver_options_, arguments);
  for (const std::string& path : library_folders_) arguments.push_back("-L" + path);
  for (const std::string& name : libraries_) arguments.push_back("-l" + name);
  // The user may have named the same libraries, so it is an error only if the link then fails.
  const absl::Status found = languages.AddArguments(triple, rustc_, folder.path(), arguments);
  if (absl::IsCancelled(found)) return found;
  for (const char* archive : kRuntimeArchives) arguments.push_back(runtime + archive);
  arguments.insert(arguments.end(), {"-L" + runtime, "-Wl,--as-needed", "-lgmp", "-lm"});

  const absl::StatusOr<ProgramResult> result = RunWithProgress("linking", arguments);
  if (absl::IsNotFound(result.status()) && driver_.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("linking for ", triple, " needs ", driver,
                     ", which is not on PATH; install the Debian package ", DriverPackage(triple)));
  }
  INGOT_RETURN_IF_ERROR(result.status());
  // The linker's list of all that is undefined would hide the cause.
  if (result->exit_status != 0 && !found.ok()) return found;
  for (const WasmImport* import : left_to_c) {
    const bool is_missing =
        absl::StrContains(result->output, "undefined reference to `" + import->host_symbol + "'");
    if (result->exit_status != 0 && is_missing) return import->Unresolved();
  }
  std::fwrite(result->output.data(), 1, result->output.size(), stderr);
  if (result->exit_status != 0) return ExplainFailure(result->output, triple);
  return ReadFile(executable);
}

}  // namespace ingot::client
