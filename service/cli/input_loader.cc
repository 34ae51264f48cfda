#include "service/cli/input_loader.h"

#include <algorithm>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pipeline/formats/input_formats.h"
#include "pipeline/support/files.h"
#include "pipeline/support/resources.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "service/api/failure.h"
#include "service/cli/progress_line.h"
#include "service/cli/sml_exports.h"
#include "service/command/command.h"

namespace ingot::client {
namespace {

struct MltonFlag {
  const char* name;
  const char* value;
  const char* help;
  bool is_path = false;
};

constexpr MltonFlag kMltonFlags[] = {
    {"-default-type", "TYPE", "The default integer, word, real or character type, such as int64"},
    {"-default-ann", "ANNOTATION", "A default for an ML Basis annotation, such as 'allowFFI true'"},
    {"-disable-ann", "ANNOTATION", "Ignore an ML Basis annotation"},
    {"-mlb-path-var", "'NAME VALUE'", "Set an ML Basis path variable"},
    {"-mlb-path-map", "FILE", "Read ML Basis path variables from a file", true},
    {"-const", "'NAME VALUE'", "Set a compile-time constant"},
    {"-export-header", "FILE",
     "Write a C header for the program's _export declarations, or for a WebAssembly module", true},
};

// `prefix` goes from the names of files in SSA2's source markers.
std::string ShortenMarkers(absl::string_view program, const std::string& prefix) {
  const std::vector<absl::string_view> lines = absl::StrSplit(program, '\n');
  return absl::StrJoin(lines, "\n", [&](std::string* text, absl::string_view line) {
    const bool is_marker = absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "prof ");
    *text += is_marker ? absl::StrReplaceAll(line, {{" " + prefix, " "}}) : std::string(line);
  });
}

}  // namespace

std::string ListExtensions(bool with_llvm) {
  std::vector<std::string> extensions, of_llvm;
  for (const formats::InputFormat& format : formats::InputFormats()) {
    (format.reader != nullptr ? extensions : of_llvm).push_back(format.extension);
  }
  extensions.insert(extensions.end(), {".sml", ".mlb"});
  if (with_llvm) extensions.insert(extensions.end(), of_llvm.begin(), of_llvm.end());
  return formats::ListChoices(extensions);
}

void InputLoader::Declare(Flags& flags) {
  std::string choices;
  for (const formats::InputFormat& format : formats::InputFormats()) {
    absl::StrAppend(&choices, absl::StripPrefix(format.extension, "."), "|");
  }
  flags.Group("Input");
  flags.Option("--format", choices + "sml|mlb", format_,
               "The input's format, if its extension does not tell");
  flags.Group("MLton's front end, for .sml and .mlb (one dash works too)");
  mlton_values_.resize(std::size(kMltonFlags));
  for (size_t i = 0; i < std::size(kMltonFlags); ++i) {
    const MltonFlag& flag = kMltonFlags[i];
    flags.Option(absl::StrCat("-", flag.name), flag.value, mlton_values_[i], flag.help);
    flags.AllowOneDash(flag.name);
  }
  flags.Option("--mlton-flags", "'FLAGS'", raw_mlton_arguments_,
               "Any other flags for mlton, split at spaces");
}

std::optional<std::string> InputLoader::HeaderPath() const {
  static_assert(std::string_view(std::end(kMltonFlags)[-1].name) == "-export-header");
  const std::vector<std::string>& paths = mlton_values_.back();
  return paths.empty() ? std::nullopt : std::optional(paths.back());
}

std::vector<std::string> InputLoader::MltonCommand() const {
  std::vector<std::string> arguments = {"mlton", "-keep", "ssa2", "-stop-pass", "ssa2Simplify"};
  if (keep_source_markers) {
    arguments.insert(arguments.end(), {"-profile", keep_empty_markers ? "count" : "drop"});
  }
  for (size_t i = 0; i < mlton_values_.size(); ++i) {
    for (const std::string& value : mlton_values_[i]) {
      arguments.push_back(kMltonFlags[i].name);
      arguments.push_back(kMltonFlags[i].is_path ? AbsolutePath(value) : value);
    }
  }
  AppendWords(raw_mlton_arguments_, arguments);
  return arguments;
}

absl::StatusOr<std::string> InputLoader::RunMlton(const std::string& path) {
  // MLton writes into its current folder, so it gets one of its own.
  INGOT_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  std::string source = AbsolutePath(path);
  // What to take out of MLton's messages, so that they name files as the user did.
  std::string prefix = source.substr(0, source.size() - path.size());
  if (const std::string extension = "." + format_;
      !format_.empty() && Extension(path) != extension) {
    // MLton goes by the extension alone.
    INGOT_ASSIGN_OR_RETURN(const std::string text, ReadFile(path == "-" ? "/dev/stdin" : path));
    prefix = folder.path() + "/";
    source = absl::StrCat(prefix, path == "-" ? "stdin" : FileName(path), extension);
    INGOT_RETURN_IF_ERROR(WriteFileAtomically(source, text));
  }

  std::vector<std::string> arguments = MltonCommand();
  const auto header = std::find(arguments.rbegin(), arguments.rend(), "-export-header");
  const bool names_header = header != arguments.rend() && header != arguments.rbegin();
  std::string header_path = names_header ? *header.base() : "exports.h";
  if (!names_header) arguments.insert(arguments.end(), {"-export-header", header_path});
  if (header_path[0] != '/') header_path.insert(0, folder.path() + "/");
  arguments.push_back(source);

  const absl::StatusOr<ProgramResult> result = RunWithProgress(
      absl::StrCat(FileName(path), ": MLton's front end"), arguments, folder.path());
  if (absl::IsNotFound(result.status())) {
    return RequestError(path,
                        "Standard ML needs mlton, which is not on PATH; "
                        "Ingot's scripts/install-mlton installs it");
  }
  INGOT_RETURN_IF_ERROR(result.status());
  const std::string messages = absl::StrReplaceAll(result->output, {{prefix, ""}});
  std::fwrite(messages.data(), 1, messages.size(), stderr);
  if (result->exit_status != 0) {
    return absl::InvalidArgumentError(
        messages.empty() ? absl::StrCat("mlton ended with status ", result->exit_status) : "");
  }
  INGOT_ASSIGN_OR_RETURN(const std::string declarations, ReadFile(header_path));
  exports_source_ += DefineSmlExports(declarations);
  INGOT_ASSIGN_OR_RETURN(std::string program,
                         ReadFile(absl::StrCat(folder.path(), "/", Stem(source), ".ssa2")));
  if (!keep_source_markers || prefix.empty()) return program;
  return ShortenMarkers(program, prefix);
}

absl::StatusOr<v1::Input> InputLoader::Load(const std::string& path) {
  if (path != "-") INGOT_RETURN_IF_ERROR(CheckReadable(path));
  const std::string extension = format_.empty() ? std::string(Extension(path)) : "." + format_;
  v1::Input input;
  if (extension == ".sml" || extension == ".mlb") {
    // An error from here on has its position in MLton's output, not in the source.
    input.set_name(ToValidUtf8(absl::StrCat(Stem(path), ".ssa2")));
    input.set_format(v1::FORMAT_SSA2);
    INGOT_ASSIGN_OR_RETURN(*input.mutable_content(), RunMlton(path));
    return input;
  }

  input.set_name(path == "-" ? "<stdin>" : ToValidUtf8(path));
  const formats::InputFormat* format = formats::FormatWithExtension(extension);
  if (format == nullptr) {
    if (const auto advice = formats::HowToConvert(input.name()))
      return RequestError(input.name(), *advice);
    return UsageError(absl::StrCat("cannot tell the format of ", input.name(),
                                   "; give --format, or end the name in ",
                                   ListExtensions(/*with_llvm=*/true)));
  }
  input.set_format(format->id);
  const size_t limit = format->max_bytes;
  absl::StatusOr<std::string> content = ReadFile(path == "-" ? "/dev/stdin" : path, limit);
  if (absl::IsResourceExhausted(content.status())) {
    return RequestError(input.name(), "the input is larger than the limit of " + FormatSize(limit));
  }
  if (!content.ok()) return RequestError(input.name(), content.status().message());
  input.set_content(*std::move(content));
  return input;
}

}  // namespace ingot::client
