#include "service/cli/input_loader.h"

#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pipeline/formats/input_formats.h"
#include "pipeline/support/files.h"
#include "pipeline/support/resources.h"
#include "pipeline/support/status_macros.h"
#include "service/api/failure.h"
#include "service/cli/mlton/front_end.h"
#include "service/command/command.h"

namespace ingot::client {
namespace {

struct MltonFlag {
  const char* name;
  const char* value;
  const char* help;
};

constexpr MltonFlag kMltonFlags[] = {
    {"-default-type", "TYPE", "The default integer, word, real or character type, such as int64"},
    {"-default-ann", "ANNOTATION", "A default for an ML Basis annotation, such as 'allowFFI true'"},
    {"-disable-ann", "ANNOTATION", "Ignore an ML Basis annotation"},
    {"-mlb-path-var", "'NAME VALUE'", "Set an ML Basis path variable"},
    {"-mlb-path-map", "FILE", "Read ML Basis path variables from a file"},
    {"-const", "'NAME VALUE'", "Set a compile-time constant"},
    {"-runtime", "'SETTING'", "Build a setting of @MLton into the program"},
    {"-export-header", "FILE",
     "Write a C header for the program's _export declarations, or for a WebAssembly module"},
};

// With this, MLton keeps the source markers by itself, and allows no -profile.
bool KeepsHistory(const mlton::Arguments& arguments) {
  bool keeps = false;
  for (const auto& [name, value, platform] : arguments.flags) {
    const std::vector<std::string> words = absl::StrSplit(value, ' ', absl::SkipEmpty());
    if (name != "-const" || words.size() != 2 || words[0] != "Exn.keepHistory") continue;
    keeps = words[1] == "true";
  }
  return keeps;
}

void WarnOfBackEndFlags(const mlton::Arguments& arguments) {
  for (const mlton::Flag& flag : arguments.flags) {
    const bool shapes_markers = flag.name.starts_with("-profile");
    if (mlton::TreatmentOf(flag.name) != mlton::Treatment::kTranslated || shapes_markers) continue;
    absl::FPrintF(stderr,
                  "ingot: warning: MLton's front end does nothing with %s; ingot-mlton takes it\n",
                  flag.name);
  }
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
  for (const MltonFlag& flag : kMltonFlags) {
    const auto add = [this, &flag](const std::string& value) {
      mlton_flags_.push_back({flag.name, value});
    };
    flags.Each(absl::StrCat("-", flag.name), flag.value, add, flag.help);
    flags.AllowOneDash(flag.name);
  }
  flags.Each(
      "--mlton-flags", "'FLAGS'",
      [this](const std::string& list) { AppendWords({list}, mlton_words_); },
      "Any other flags for mlton, split at spaces");
  flags.Each(
      "--mlton-arg", "WORD", [this](const std::string& word) { mlton_words_.push_back(word); },
      "The same for one word, which may hold spaces");
}

std::optional<std::string> InputLoader::HeaderPath() const {
  const std::string path = mlton::Arguments{.flags = mlton_flags_}.Last("-export-header");
  return path.empty() ? std::nullopt : std::optional(path);
}

absl::StatusOr<mlton::Arguments> InputLoader::MltonArguments() const {
  INGOT_ASSIGN_OR_RETURN(mlton::Arguments arguments, mlton::ParseArguments(mlton_words_));
  WarnOfBackEndFlags(arguments);
  arguments.flags.insert(arguments.flags.begin(), mlton_flags_.begin(), mlton_flags_.end());
  if (keep_source_markers && !KeepsHistory(arguments)) {
    arguments.flags.insert(arguments.flags.begin(),
                           {"-profile", keep_empty_markers ? "count" : "drop"});
  }
  return arguments;
}

absl::StatusOr<std::string> InputLoader::RunMlton(const std::string& path,
                                                  const std::string& extension,
                                                  const mlton::CacheAccess* cache) {
  INGOT_ASSIGN_OR_RETURN(mlton::Arguments arguments, MltonArguments());
  has_sml_ = true;
  sml_format_ = arguments.Last("-format", sml_format_);
  absl::StatusOr<mlton::Program> program =
      mlton::RunFrontEnd({path, extension}, std::move(arguments), cache);
  if (absl::IsNotFound(program.status())) return RequestError(path, program.status().message());
  INGOT_RETURN_IF_ERROR(program.status());
  glue_ += program->glue;
  return std::move(program->ssa2);
}

absl::StatusOr<v1::Input> InputLoader::Load(const std::string& path,
                                            const mlton::CacheAccess* cache) {
  if (path != "-") INGOT_RETURN_IF_ERROR(CheckReadable(path));
  const std::string extension = format_.empty() ? std::string(Extension(path)) : "." + format_;
  v1::Input input;
  if (extension == ".sml" || extension == ".mlb") {
    // An error from here on has its position in MLton's output, not in the source.
    input.set_name(ToValidUtf8(absl::StrCat(Stem(path), ".ssa2")));
    input.set_format(v1::FORMAT_SSA2);
    INGOT_ASSIGN_OR_RETURN(*input.mutable_content(), RunMlton(path, extension, cache));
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
