#include "service/client/launcher/command_line.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/clang/refusal.h"
#include "pipeline/ir/status_macros.h"
#include "service/cache/files.h"
#include "service/client/process.h"

namespace ingot::launcher {
namespace {

constexpr int kMaxResponseFileDepth = 16;
constexpr absl::string_view kSourceExtensions[] = {".c", ".cc", ".cpp", ".cxx", ".c++",
                                                   ".C", ".cp", ".i",   ".ii",  ".CPP"};
// With these, Clang writes no object or reads its arguments in another way.
constexpr absl::string_view kOtherModes[] = {
    "-E", "-S", "-M", "-MM", "-fsyntax-only", "--rsp-quoting=windows"};

bool IsSpecialFile(const std::string& path) {
  struct stat status;
  return path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

// Splits as Clang does on Unix: quotes group, and a backslash escapes within them too.
std::vector<std::string> SplitWords(absl::string_view text) {
  std::vector<std::string> words;
  std::optional<std::string> word;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && absl::StrContains(" \t\r\n", c)) {
      if (word) words.push_back(*std::exchange(word, std::nullopt));
      continue;
    }
    if (!word) word.emplace();
    if (c == '\\' && i + 1 < text.size()) {
      *word += text[++i];
    } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : 0;
    } else {
      *word += c;
    }
  }
  if (word) words.push_back(*word);
  return words;
}

absl::Status Expand(const std::string& word, int depth, std::vector<std::string>& words) {
  if (!word.starts_with('@')) {
    words.push_back(word);
    return absl::OkStatus();
  }
  const std::string path = word.substr(1);
  // A pipe could not be read again by a local compile.
  if (IsSpecialFile(path)) return Refuse("special-file", path);
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok() || depth == kMaxResponseFileDepth || absl::StrContains(*text, '\0')) {
    return Refuse("special-file", path);
  }
  for (const std::string& each : SplitWords(absl::StripPrefix(*text, "\xEF\xBB\xBF"))) {
    INGOT_RETURN_IF_ERROR(Expand(each, depth + 1, words));
  }
  return absl::OkStatus();
}

std::string WithExtension(absl::string_view path, absl::string_view extension) {
  return absl::StrCat(absl::StripSuffix(path, Extension(path)), extension);
}

}  // namespace

absl::StatusOr<std::string> FindClang(const std::string& name) {
  std::string program = name;
  if (!absl::StrContains(name, '/')) {
    for (absl::string_view folder : absl::StrSplit(absl::NullSafeStringView(getenv("PATH")), ':')) {
      program = absl::StrCat(folder.empty() ? "." : folder, "/", name);
      if (access(program.c_str(), X_OK) == 0) break;
    }
  }
  if (client::IsSameFile(program, INGOT_CLANG_PROGRAM)) return program;
  char real[PATH_MAX];
  if (realpath(program.c_str(), real) != nullptr && absl::StrContains(FileName(real), "clang")) {
    return Refuse("clang-version", absl::StrCat(real, " is not ", INGOT_CLANG_PROGRAM));
  }
  return Refuse("not-clang", name);
}

absl::StatusOr<CommandLine> ReadCommandLine(const std::vector<std::string>& command) {
  CommandLine line{.words = {command.front()}};
  for (size_t i = 1; i < command.size(); ++i)
    INGOT_RETURN_IF_ERROR(Expand(command[i], 0, line.words));

  // This is a guess, which is checked against Clang's own reading before anything is stored.
  bool compiles = false;
  std::string object, dependencies;
  for (size_t i = 1; i < line.words.size(); ++i) {
    absl::string_view word = line.words[i];
    const auto value = [&] {
      return word.empty() && i + 1 < line.words.size() ? line.words[++i] : std::string(word);
    };
    if (std::ranges::count(kOtherModes, word) > 0) return Refuse("not-a-compile", word);
    if (word == "-c") {
      compiles = true;
    } else if (absl::ConsumePrefix(&word, "-o")) {
      object = value();
    } else if (absl::ConsumePrefix(&word, "-MF") || absl::ConsumePrefix(&word, "-Wp,-MD,") ||
               absl::ConsumePrefix(&word, "-Wp,-MMD,")) {
      dependencies = value();
    } else if (!absl::StartsWith(word, "-") &&
               std::ranges::count(kSourceExtensions, Extension(word)) > 0) {
      line.source = std::string(word);
    }
  }
  if (!compiles) return Refuse("not-a-compile", "there is no -c");
  if (object.empty()) object = WithExtension(FileName(line.source), ".o");
  if (dependencies.empty()) dependencies = WithExtension(object, ".d");
  for (const std::string& path : {object, dependencies}) {
    if (IsSpecialFile(path)) return Refuse("special-file", path);
  }
  line.outputs.set_object(object);
  line.outputs.set_dependencies(dependencies);
  line.outputs.set_split_dwarf(WithExtension(object, ".dwo"));
  return line;
}

}  // namespace ingot::launcher
