#include "service/cli/linker.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iterator>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/target/target.h"
#include "codegen/units/link_types.h"
#include "ingot/v1/compiler.pb.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "pipeline/support/termination.h"
#include "service/cli/host.h"
#include "service/cli/language_libraries.h"
#include "service/cli/mlton/installation.h"
#include "service/cli/sml_archive.h"
#include "service/command/command.h"
#include "service/command/progress_line.h"
#include "service/engine/runtime_files.h"

namespace ingot::client {
namespace {

constexpr absl::string_view kObjectExtensions[] = {".c", ".s", ".S", ".o"};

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
  if (absl::StrContains(messages, codegen::kTypeSymbolPrefix)) {
    return absl::InvalidArgumentError(
        "two modules import or export one name at different types, which are shown above");
  }
  return absl::InvalidArgumentError("linking failed");
}

std::string ToolPrefix(const std::string& triple) {
  return IsHostTriple(triple) ? "" : triple + "-";
}

void Append(const std::vector<std::string>& more, std::vector<std::string>& words) {
  words.insert(words.end(), more.begin(), more.end());
}

absl::Status CompileApart(std::vector<std::string> command, const std::vector<std::string>& options,
                          const std::string& source, const std::string& object) {
  Append(options, command);
  Append({"-c", source, "-o", object}, command);
  INGOT_ASSIGN_OR_RETURN(const ProgramResult result, RunWithProgress(source, command));
  std::fwrite(result.output.data(), 1, result.output.size(), stderr);
  if (result.exit_status == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("compiling ", source, " failed"));
}

// Gives their paths.
absl::StatusOr<std::vector<std::string>> WriteObjects(const CompileSession& session,
                                                      const std::string& triple,
                                                      const std::string& folder) {
  std::vector<std::string> paths;
  for (const v1::Artifact* artifact : session.Artifacts(v1::ARTIFACT_KIND_OUTPUT)) {
    if (artifact->target() != triple) continue;
    paths.push_back(absl::StrCat(folder, "/", artifact->input(), ".o"));
    INGOT_RETURN_IF_ERROR(WriteFileAtomically(paths.back(), artifact->content()));
  }
  return paths;
}

}  // namespace

void Linker::Declare(Flags& flags) {
  flags.Group("Linking");
  flags.Option("-l", "LIBRARY", libraries_, "Link this library too");
  flags.Option("-L", "DIR", library_folders_, "Look for libraries here too");
  flags.Switch("--static", static_, "Link no shared library");
  flags.Switch("--shared", shared_, "Make a shared library, with a runtime of its own");
  flags.Option("--cc", "PROGRAM", driver_, "The C compiler driver (default cc, or TRIPLE-gcc)");
  flags.Each(
      "--link-opt,--cc-opt", "'FLAGS'",
      [this](const std::string& list) { AppendWords({list}, driver_options_); },
      "Its flags, split at spaces");
  flags.Each(
      "--cc-arg", "WORD", [this](const std::string& word) { driver_options_.push_back(word); },
      "The same for one word, which may hold spaces");
  flags.Each(
      "--c-arg", "WORD", [this](const std::string& word) { c_options_.push_back(word); },
      "A flag for .c files alone, which are then compiled apart, without the flags above");
  flags.Each(
      "--as-arg", "WORD", [this](const std::string& word) { assembly_options_.push_back(word); },
      "The same for .s and .S files");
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

absl::StatusOr<std::vector<std::string>> Linker::Driver(const CompileSession& session,
                                                        const std::string& triple,
                                                        const RuntimeFolders& runtime) const {
  const std::string usual = IsHostTriple(triple) ? "cc" : triple + "-gcc";
  std::vector<std::string> words = {driver_.empty() ? usual : driver_, "-O2",
                                    "-I" + runtime.headers};
  const auto is_source = [](const std::string& path) {
    return Extension(path) == ".c" || Extension(path) == ".S";
  };
  if (session.loader().has_sml() && absl::c_any_of(native_inputs_, is_source)) {
    INGOT_ASSIGN_OR_RETURN(const std::vector<std::string> folders, mlton::FindIncludeFolders());
    // After the user's own, since names such as util.h are common.
    for (const std::string& folder : folders) Append({"-isystem", folder}, words);
  }
  return words;
}

absl::StatusOr<std::vector<std::string>> Linker::NativeFiles(const CompileSession& session,
                                                             const std::vector<std::string>& driver,
                                                             const std::string& folder) const {
  std::vector<std::string> paths;
  if (!session.loader().glue().empty()) {
    paths.push_back(folder + "/exports.c");
    INGOT_RETURN_IF_ERROR(WriteFileAtomically(paths.front(), session.loader().glue()));
  }
  // The linker searches a library only for what came before it.
  std::ranges::remove_copy_if(native_inputs_, std::back_inserter(paths), IsLibrary);
  std::vector<std::string> compiler = driver;
  if (shared_ || session.loader().sml_format() != "executable") compiler.emplace_back("-fPIC");
  for (size_t index = 0; index < paths.size(); ++index) {
    const absl::string_view extension = Extension(paths[index]);
    const auto& options = extension == ".c" ? c_options_ : assembly_options_;
    if (extension == ".o" || options.empty()) continue;
    const std::string object = absl::StrCat(folder, "/native-", index, ".o");
    INGOT_RETURN_IF_ERROR(CompileApart(compiler, options, paths[index], object));
    paths[index] = object;
  }
  std::ranges::copy_if(native_inputs_, std::back_inserter(paths), IsLibrary);
  return paths;
}

absl::StatusOr<std::string> Linker::Link(const CompileSession& session,
                                         const std::string& triple) const {
  const DelayedTermination until_clean;
  INGOT_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  INGOT_ASSIGN_OR_RETURN(const RuntimeFolders runtime,
                         FindRuntime(triple, session.service(), folder.path()));
  return session.loader().sml_format().ends_with("archive")
             ? Pack(session, triple, runtime, folder.path())
             : LinkIn(session, triple, runtime, folder.path());
}

absl::StatusOr<std::string> Linker::Pack(const CompileSession& session, const std::string& triple,
                                         const RuntimeFolders& runtime,
                                         const std::string& folder) const {
  ArchiveParts parts{.tool_prefix = ToolPrefix(triple)};
  INGOT_ASSIGN_OR_RETURN(parts.driver, Driver(session, triple, runtime));
  INGOT_ASSIGN_OR_RETURN(parts.c_files, NativeFiles(session, parts.driver, folder));
  Append(driver_options_, parts.driver);
  INGOT_ASSIGN_OR_RETURN(parts.hidden_files, WriteObjects(session, triple, folder));
  Append(server::RuntimeLinkArguments(runtime.archives), parts.hidden_files);
  return MakeSmlArchive(parts, folder);
}

absl::StatusOr<std::string> Linker::LinkIn(const CompileSession& session, const std::string& triple,
                                           const RuntimeFolders& runtime,
                                           const std::string& folder) const {
  const std::string executable = folder + "/program";
  INGOT_ASSIGN_OR_RETURN(std::vector<std::string> arguments, Driver(session, triple, runtime));
  INGOT_ASSIGN_OR_RETURN(const std::vector<std::string> native_files,
                         NativeFiles(session, arguments, folder));
  Append({"-o", executable}, arguments);
  if (static_) arguments.push_back("-static");
  if (session.loader().sml_format() == "library") {
    // Only its exports are visible, so that a program can load several.
    Append({"-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wl,--exclude-libs,ALL"}, arguments);
  } else if (shared_) {
    // The program that loads it may call any part of the runtime.
    Append({"-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wl,-u,ingot_exports"}, arguments);
  }
  INGOT_ASSIGN_OR_RETURN(const std::vector<std::string> objects,
                         WriteObjects(session, triple, folder));
  Append(objects, arguments);
  LanguageLibraries languages;
  absl::flat_hash_set<std::string> defined;
  const auto add_object = [&](absl::string_view object) {
    const codegen::ObjectSummary summary = codegen::SummarizeObject(object);
    languages.AddObject(summary);
    for (const absl::string_view symbol : summary.defined) defined.emplace(symbol);
  };
  for (const v1::Artifact* artifact : session.Artifacts(v1::ARTIFACT_KIND_OUTPUT)) {
    if (artifact->target() == triple) add_object(artifact->content());
  }
  for (const std::string& path : native_inputs_) {
    if (Extension(path) != ".o") continue;
    add_object(ReadFile(path).value_or(""));
  }
  // A module's references to its imports are weak, since it cannot know which kind will be there.
  std::vector<const WasmImport*> left_to_c;
  for (const WasmImport& import : session.wasm().imports()) {
    const bool has_library =
        defined.contains(import.module_symbol) && import.lacking_library.empty();
    if (has_library || defined.contains(import.host_symbol)) continue;
    if (import.host_symbol.empty() || WasmUse() == WasmInputs::Use::kLinkedAlone)
      return import.Unresolved();
    left_to_c.push_back(&import);
    arguments.push_back("-Wl,-u," + import.host_symbol);
  }
  Append(native_files, arguments);
  Append(driver_options_, arguments);
  for (const std::string& path : library_folders_) arguments.push_back("-L" + path);
  for (const std::string& name : libraries_) arguments.push_back("-l" + name);
  // The user may have named the same libraries, so it is an error only if the link then fails.
  const absl::Status found = languages.AddArguments(triple, rustc_, folder, arguments);
  if (absl::IsCancelled(found)) return found;
  Append(server::RuntimeLinkArguments(runtime.archives), arguments);
  Append({"-L" + runtime.archives, "-Wl,--as-needed", "-lgmp", "-lm"}, arguments);

  const absl::StatusOr<ProgramResult> result = RunWithProgress("linking", arguments);
  if (absl::IsNotFound(result.status()) && driver_.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("linking for ", triple, " needs ", arguments.front(),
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
