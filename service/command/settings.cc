#include "service/command/settings.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/diagnostic.h"
#include "pipeline/support/files.h"
#include "pipeline/support/resources.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/utf8.h"
#include "service/client/client.h"
#include "service/command/command.h"

namespace ingot::client {
namespace {

constexpr uint64_t kMaxFileBytes = 1 << 20;
constexpr char kUsualCacheSize[] = "10G";
constexpr absl::string_view kPrefix = "INGOT_";

enum class Type { kText, kPath, kSwitch, kSize, kTime };

struct Row {
  absl::string_view name;
  Type type;
};

// A token itself is not among them, since files of settings get committed and copied.
constexpr Row kRows[] = {
    {"server", Type::kText},          {"token_file", Type::kPath}, {"client_name", Type::kText},
    {"tls", Type::kSwitch},           {"tls_ca", Type::kPath},     {"tls_cert", Type::kPath},
    {"tls_key", Type::kPath},         {"timeout", Type::kTime},    {"cache_dir", Type::kPath},
    {"tls_server_name", Type::kText}, {"cache_size", Type::kSize}, {"base_dir", Type::kPath},
    {"read_only", Type::kSwitch},     {"disable", Type::kSwitch},  {"explain", Type::kSwitch},
};

std::string Variable(const char* name) {
  return std::string(absl::NullSafeStringView(getenv(name)));
}

bool ParseTime(const std::string& text, absl::Duration& time) {
  return absl::ParseDuration(text, &time) || absl::ParseDuration(text + "s", &time);
}

std::optional<bool> ParseSwitch(absl::string_view text) {
  bool is_on = absl::EqualsIgnoreCase(text, "on");
  const bool is_known =
      is_on || absl::EqualsIgnoreCase(text, "off") || absl::SimpleAtob(text, &is_on);
  return is_known ? std::optional(is_on) : std::nullopt;
}

// What was expected instead, or the empty string.
absl::string_view FaultOf(Type type, const std::string& value) {
  absl::Duration time;
  if (value.empty()) return "";
  if (type == Type::kSwitch && !ParseSwitch(value).has_value()) return "true or false";
  if (type == Type::kSize && !ParseSize(value).ok()) return "a size, such as 10G";
  if (type == Type::kTime && !ParseTime(value, time)) return "a time, such as 30s";
  return "";
}

std::string FullPath(absl::string_view value, const std::string& file) {
  std::filesystem::path start = std::string(FolderOf(file));
  if (absl::ConsumePrefix(&value, "~/")) start = Variable("HOME");
  return (start / std::string(value)).lexically_normal();
}

// The part of a line after its "=", without the quotes or the comment that it may have.
absl::string_view ValueIn(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (absl::StartsWith(text, "\"") || absl::StartsWith(text, "'")) {
    if (const size_t end = text.find(text[0], 1); end != text.npos) return text.substr(1, end - 1);
  }
  return absl::StripTrailingAsciiWhitespace(
      text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
}

// A file that a stranger left in a folder such as /tmp must not choose the server.
std::string FindProjectFile(const std::string& start) {
  for (absl::string_view folder = start; folder.size() > 1; folder = FolderOf(folder)) {
    std::string path = absl::StrCat(folder, "/", kProjectFile);
    struct stat file, project;
    if (stat(path.c_str(), &file) != 0) continue;
    const bool is_trusted = file.st_uid == 0 || file.st_uid == geteuid() ||
                            (stat(start.c_str(), &project) == 0 && project.st_uid == file.st_uid);
    if (is_trusted) return path;
  }
  return "";
}

std::string UserFile() {
  if (const std::string base = Variable("XDG_CONFIG_HOME"); base.starts_with('/')) {
    return base + "/ingot/ingot.conf";
  }
  return Variable("HOME") + "/.config/ingot/ingot.conf";
}

}  // namespace

absl::StatusOr<Settings::Values> Settings::Parse(const std::string& path, absl::string_view text) {
  text = WithoutByteOrderMark(text);
  const auto fail = [&](absl::string_view place, const std::string& message) {
    return AsUsageError(ToStatus(DiagnosticAt(path, text, place.data() - text.data(), message)));
  };
  if (absl::StrContains(text, '\0')) return fail(text, "expected text in UTF-8");
  Values values;
  for (absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.front() == '#') continue;
    const size_t equals = line.find('=');
    if (equals == line.npos) return fail(line, "expected NAME = VALUE");
    const absl::string_view name = absl::StripTrailingAsciiWhitespace(line.substr(0, equals));
    const Row* const row = std::ranges::find(kRows, name, &Row::name);
    if (row == std::end(kRows)) {
      const auto add_name = [](std::string* list, Row each) { absl::StrAppend(list, each.name); };
      return fail(line, "expected one of the settings " + absl::StrJoin(kRows, ", ", add_name));
    }
    const absl::string_view written = ValueIn(line.substr(equals + 1));
    std::string value(written);
    if (const absl::string_view fault = FaultOf(row->type, value); !fault.empty()) {
      return fail(written, absl::StrCat("expected ", fault));
    }
    if (row->type == Type::kPath && !value.empty()) value = FullPath(value, path);
    values[std::string(name)] = value;
  }
  return values;
}

absl::StatusOr<Settings> Settings::Load(Values flags, const std::string& other_folder) {
  Settings settings;
  settings.values_ = std::move(flags);
  settings.token_file_flag_ = settings.Get("token_file");
  for (const Row& row : kRows) {
    const std::string variable = absl::StrCat(kPrefix, absl::AsciiStrToUpper(row.name));
    if (const char* value = getenv(variable.c_str())) settings.values_.emplace(row.name, value);
  }
  std::error_code ignored;
  std::string project = FindProjectFile(std::filesystem::current_path(ignored));
  if (project.empty()) project = FindProjectFile(other_folder);
  for (const std::string& path : {project, UserFile()}) {
    if (access(path.c_str(), F_OK) != 0) continue;
    const absl::StatusOr<std::string> text = ReadFile(path, kMaxFileBytes);
    if (!text.ok()) return UsageError(text.status().message());
    INGOT_ASSIGN_OR_RETURN(Values values, Parse(path, *text));
    settings.values_.merge(values);
  }
  return settings;
}

std::string Settings::Get(absl::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second;
}

bool Settings::IsOn(absl::string_view name) const {
  const std::string value = Get(name);
  return ParseSwitch(value).value_or(!value.empty());
}

absl::StatusOr<RemoteOptions> Settings::Remote() const {
  const auto variable = [this](const char* name) {
    const std::string setting = absl::AsciiStrToLower(absl::StripPrefix(name, kPrefix));
    return setting == "token" ? Variable(name) : Get(setting);
  };
  absl::StatusOr<RemoteOptions> options = RemoteOptionsFrom(variable, token_file_flag_);
  if (!options.ok()) return UsageError(options.status().message());
  if (const std::string time = Get("timeout");
      !time.empty() && !ParseTime(time, options->timeout)) {
    return UsageError("--timeout: '" + time + "' is not a time, such as 30s");
  }
  return options;
}

std::string Settings::CacheFolder() const {
  return values_.contains("cache_dir") ? Get("cache_dir") : DefaultCacheFolder();
}

absl::StatusOr<uint64_t> Settings::CacheBytes() const {
  const std::string size = Get("cache_size");
  const absl::StatusOr<uint64_t> bytes = ParseSize(size.empty() ? kUsualCacheSize : size);
  return bytes.ok() ? bytes : UsageError(bytes.status().message());
}

}  // namespace ingot::client
