#include "service/launcher/command_line.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#include "absl/strings/match.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/utf8.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

constexpr size_t kMostResponseFiles = 256;

bool IsUtf16(absl::string_view text) {
  return absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF") ||
         absl::StrContains(text, '\0');
}

absl::Status Expand(const std::string& word, Splitter split, CommandLine& line) {
  if (!word.starts_with('@')) {
    line.words.push_back(word);
    return absl::OkStatus();
  }
  const std::string path = word.substr(1);
  // A pipe could not be read again by a local compile.
  if (IsSpecialFile(path)) return Refuse(v1::REFUSAL_SPECIAL_FILE, path);
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok() || line.response_files.size() == kMostResponseFiles || IsUtf16(*text)) {
    return Refuse(v1::REFUSAL_SPECIAL_FILE, path);
  }
  line.response_files.push_back(path);
  for (const std::string& each : split(*text)) INGOT_RETURN_IF_ERROR(Expand(each, split, line));
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> SplitResponseFile(absl::string_view text) {
  text = WithoutByteOrderMark(text);
  std::vector<std::string> words(1);
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && absl::StrContains(" \t\r\n", c)) {
      if (!words.back().empty()) words.emplace_back();
    } else if (c == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

absl::StatusOr<CommandLine> ExpandResponseFiles(const std::vector<std::string>& command,
                                                Splitter split) {
  CommandLine line{.given = command, .words = {command.front()}};
  for (size_t i = 1; i < command.size(); ++i)
    INGOT_RETURN_IF_ERROR(Expand(command[i], split, line));
  return line;
}

bool IsSpecialFile(const std::string& path) {
  struct stat status;
  return path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

std::string CurrentFolder() {
  const std::unique_ptr<char, decltype(&free)> name(get_current_dir_name(), free);
  if (name != nullptr && name.get()[0] == '/') return name.get();
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

}  // namespace ingot::launcher
