#include "service/cli/mlton/front_end.h"

#include <cstdio>
#include <filesystem>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/termination.h"
#include "service/cli/mlton/glue.h"
#include "service/cli/mlton/installation.h"
#include "service/command/command.h"
#include "service/command/progress_line.h"

namespace ingot::mlton {
namespace {

constexpr char kHeaderName[] = "exports.h";
// They make MLton's own collector generational, which saves its front end time and memory.
constexpr const char* kHeapSettings[] = {"copy-generational-ratio", "100", "live-ratio", "16"};

// Starts of full paths, the longest first, each with what the user would write in its place.
using Prefixes = std::vector<std::pair<std::string, std::string>>;

// For `folder`, which is empty or ends in a slash, and those above it. A path that has only the top
// folder in common with it stays full.
Prefixes WaysUpFrom(absl::string_view folder) {
  Prefixes prefixes;
  for (std::string way; !folder.empty() && (way.empty() || folder != "/"); way += "../") {
    prefixes.emplace_back(folder, way);
    folder.remove_suffix(1);
    folder = folder.substr(0, folder.rfind('/') + 1);
  }
  return prefixes;
}

// Shortens the names of files in SSA2's source markers.
std::string ShortenMarkers(std::string program, Prefixes prefixes) {
  for (auto& [prefix, way] : prefixes) {
    prefix.insert(0, " ");
    way.insert(0, " ");
  }
  if (prefixes.empty() || !absl::StrContains(program, prefixes.back().first)) return program;
  const std::vector<absl::string_view> lines = absl::StrSplit(program, '\n');
  return absl::StrJoin(lines, "\n", [&](std::string* text, absl::string_view line) {
    const bool is_marker = absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "prof ");
    *text += is_marker ? absl::StrReplaceAll(line, prefixes) : std::string(line);
  });
}

// Puts `way` in the place of `prefix`, in each word of `text` that names a file.
std::string ShortenPaths(absl::string_view text, absl::string_view prefix, absl::string_view way) {
  std::string shorter;
  for (size_t start; (start = text.find(prefix)) != text.npos;) {
    absl::StrAppend(&shorter, text.substr(0, start));
    const absl::string_view path =
        text.substr(start, text.find_first_of(" :\n", start + prefix.size()) - start);
    const bool starts_word = shorter.empty() || absl::ascii_isspace(shorter.back());
    std::error_code ignored;
    const bool is_file =
        starts_word && std::filesystem::is_regular_file(std::string(path), ignored);
    absl::StrAppend(&shorter, is_file ? way : prefix);
    text.remove_prefix(start + prefix.size());
  }
  return absl::StrCat(shorter, text);
}

// MLton writes into its current folder, so it runs in one of its own.
class FrontEnd {
 public:
  FrontEnd(const Source& source, const std::string& folder)
      : source_(source),
        folder_(folder),
        path_(AbsolutePath(source.path)),
        prefixes_(WaysUpFrom(path_.substr(0, path_.size() - source.path.size()))) {}

  absl::StatusOr<Products> Run(Arguments arguments, const CacheAccess* access) {
    keeps_full_paths_ = arguments.Last("-prefer-abs-paths") == "true";
    if (Extension(source_.path) != source_.extension) {
      INGOT_RETURN_IF_ERROR(CopySource());
      access = nullptr;
    }
    INGOT_ASSIGN_OR_RETURN(const std::vector<std::string> command, Command(std::move(arguments)));
    const client::ProgressLine line(absl::StrCat(FileName(source_.path), ": MLton's front end"));
    if (access == nullptr) return Collect(RunProgram(command, folder_));

    FrontEndCache cache(*access, {.command = command,
                                  .folder = folder_,
                                  .outputs = {ProgramPath(), HeaderPath()},
                                  .given_path = source_.path});
    if (std::optional<Products> found = cache.Find()) return *std::move(found);
    INGOT_ASSIGN_OR_RETURN(Products products, Collect(cache.Run()));
    if (products.exit_status == 0) cache.Store(products);
    return products;
  }

 private:
  std::string ProgramPath() const { return absl::StrCat(folder_, "/", Stem(path_), ".ssa2"); }
  std::string HeaderPath() const { return absl::StrCat(folder_, "/", kHeaderName); }

  // MLton goes by the extension alone.
  absl::Status CopySource() {
    const bool is_piped = source_.path == "-";
    INGOT_ASSIGN_OR_RETURN(const std::string text,
                           ReadFile(is_piped ? "/dev/stdin" : source_.path));
    prefixes_ = {{folder_ + "/", ""}};
    path_ =
        absl::StrCat(folder_, "/", is_piped ? "stdin" : FileName(source_.path), source_.extension);
    return WriteFileAtomically(path_, text);
  }

  absl::StatusOr<std::vector<std::string>> Command(Arguments arguments) const {
    for (Flag& flag : arguments.flags) {
      if (TreatmentOf(flag.name) == Treatment::kFrontEndPath) flag.value = AbsolutePath(flag.value);
    }
    arguments.flags.insert(
        arguments.flags.begin(),
        {{"-keep", "ssa2"}, {"-stop-pass", "ssa2Simplify"}, {"-export-header", kHeaderName}});
    // Whoever gives settings has tuned the heap already.
    if (arguments.settings.empty()) {
      arguments.settings.assign(std::begin(kHeapSettings), std::end(kHeapSettings));
    }
    arguments.files.push_back(path_);
    std::vector<std::string> command = arguments.Spell();
    INGOT_ASSIGN_OR_RETURN(std::string program, FindMlton());
    command.insert(command.begin(), std::move(program));
    return command;
  }

  absl::StatusOr<Products> Collect(const absl::StatusOr<ProgramResult>& result) const {
    INGOT_RETURN_IF_ERROR(result.status());
    Products products{.exit_status = result->exit_status, .messages = result->output};
    for (const auto& [prefix, way] : prefixes_) {
      if (!keeps_full_paths_) products.messages = ShortenPaths(products.messages, prefix, way);
    }
    if (result->exit_status != 0) return products;
    INGOT_ASSIGN_OR_RETURN(products.header, ReadFile(HeaderPath()));
    INGOT_ASSIGN_OR_RETURN(std::string program, ReadFile(ProgramPath()));
    products.ssa2 = ShortenMarkers(std::move(program), prefixes_);
    return products;
  }

  const Source& source_;
  const std::string& folder_;
  std::string path_;   // What MLton is given.
  Prefixes prefixes_;  // They make its output name files as the user did.
  bool keeps_full_paths_ = false;
};

absl::StatusOr<Products> RunInFolder(const Source& source, Arguments arguments,
                                     const CacheAccess* cache) {
  const DelayedTermination until_clean;
  INGOT_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  return FrontEnd(source, folder.path()).Run(std::move(arguments), cache);
}

}  // namespace

absl::StatusOr<Program> RunFrontEnd(const Source& source, Arguments arguments,
                                    const CacheAccess* cache) {
  const std::vector<std::string> headers = arguments.Take("-export-header");
  const std::vector<std::string> settings = arguments.Take("-runtime");
  INGOT_ASSIGN_OR_RETURN(Products products, RunInFolder(source, std::move(arguments), cache));
  std::fwrite(products.messages.data(), 1, products.messages.size(), stderr);
  if (products.exit_status != 0) {
    const std::string silent = absl::StrCat("mlton ended with status ", products.exit_status);
    return absl::InvalidArgumentError(products.messages.empty() ? silent : "");
  }
  if (!headers.empty()) {
    INGOT_RETURN_IF_ERROR(client::CheckNotAnInput(headers.back(), {source.path}));
    INGOT_RETURN_IF_ERROR(client::WriteOutput(headers.back(), products.header));
  }
  return Program{std::move(products.ssa2),
                 DefineExports(products.header) + DefineSettings(settings)};
}

}  // namespace ingot::mlton
