#include "service/launcher/observer.h"

#include <dirent.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <set>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "pipeline/support/files.h"
#include "pipeline/support/subprocess.h"
#include "service/cache/key.h"

namespace ingot::launcher {
namespace {

// The lines of /proc/cpuinfo that tell a CPU's model and features, on each of the targets.
constexpr absl::string_view kCpuFields[] = {"vendor_id", "cpu family", "model", "stepping", "flags",
                                            "Features",  "CPU ",       "isa",   "uarch"};
constexpr const char* kTerminalVariables[] = {"TERM", "NO_COLOR", "COLUMNS"};
constexpr absl::string_view kFleetingVariables[] = {
    "_", "CARGO_MAKEFLAGS", "MAKEFLAGS", "MAKELEVEL", "MFLAGS", "OLDPWD", "PWD", "SHLVL"};
// No compiler reads all of a larger file.
constexpr off_t kMaxContentBytes = off_t{1} << 32;
constexpr size_t kBufferBytes = 64 << 10;

Observation Failure(int error) {
  const bool is_missing = error == ENOENT || error == ENOTDIR;
  return {is_missing ? kMissing : absl::StrCat("error ", error), error};
}

Observation Found(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return {"folder", 0, status};
  if (S_ISREG(status.st_mode)) return {absl::StrCat("file of size ", status.st_size), 0, status};
  return {"special", 0, status, /*is_special=*/true};
}

// The names in `real_path` that `path` spells in another case, which Clang warns about.
std::string CaseDifferences(absl::string_view path, absl::string_view real_path) {
  std::string differences;
  if (path == real_path) return differences;
  const std::vector<absl::string_view> spelled = absl::StrSplit(path, '/');
  for (const absl::string_view name : absl::StrSplit(real_path, '/')) {
    const auto differs_in_case = [&](absl::string_view other) {
      return other != name && absl::EqualsIgnoreCase(other, name);
    };
    if (std::ranges::any_of(spelled, differs_in_case)) absl::StrAppend(&differences, " ", name);
  }
  return differences;
}

// The front end has a getenv() of its own, which comes here.
Observation Variable(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  return {value == nullptr ? "unset" : absl::StrCat("is ", value)};
}

Observation Terminal() {
  if (!isatty(STDERR_FILENO)) return {"none"};
  // Clang takes the width from standard output, and GCC from standard input.
  winsize output{}, input{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &output);
  ioctl(STDIN_FILENO, TIOCGWINSZ, &input);
  std::string answer = absl::StrCat(output.ws_col, " and ", input.ws_col, " columns");
  for (const char* name : kTerminalVariables) {
    absl::StrAppend(&answer, ", ", name, " ", Variable(name).answer);
  }
  return {answer};
}

Observation Language() {
  for (const char* name : {"LC_ALL", "LC_MESSAGES", "LANG"}) {
    const absl::string_view locale = absl::NullSafeStringView(secure_getenv(name));
    if (locale.empty()) continue;
    const absl::string_view language = locale.substr(0, locale.find_first_of("_."));
    const absl::string_view preferred = absl::NullSafeStringView(secure_getenv("LANGUAGE"));
    const bool is_english =
        language == "C" || language == "POSIX" ||
        (language == "en" && (preferred.empty() || absl::StartsWith(preferred, "en")));
    if (is_english) break;
    return {absl::StrCat(locale, " ", preferred)};
  }
  return {"English"};
}

Observation Environment() {
  std::set<absl::string_view> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const absl::string_view variable = *each;
    if (IsLastingVariable(variable.substr(0, variable.find('=')))) variables.insert(variable);
  }
  return {cache::Sha256(absl::StrJoin(variables, absl::string_view("\0", 1))).Hex()};
}

Observation OnPath(const std::string& name) {
  const std::string program = FindProgram(name);
  return program.empty() ? Failure(ENOENT) : Observation{RealPathOf(program)};
}

Observation TimeOf(const Observation& file) {
  if (!file.status) return file;
  return {absl::StrCat(file.status->st_mtim.tv_sec, ".", file.status->st_mtim.tv_nsec)};
}

}  // namespace

bool IsLastingVariable(absl::string_view name) {
  return !absl::StartsWith(name, "INGOT_") && std::ranges::count(kFleetingVariables, name) == 0;
}

std::string Observation::Stamp() const {
  if (!status) return "";
  std::string stamp = absl::StrCat(status->st_dev, ":", status->st_ino);
  // A build writes into its folders all the time.
  if (S_ISDIR(status->st_mode)) return stamp;
  return absl::StrCat(stamp, ":", status->st_ctim.tv_sec, ".", status->st_ctim.tv_nsec);
}

bool IsTerminalVariable(absl::string_view name) {
  return std::ranges::count(kTerminalVariables, name) > 0;
}

const Observation& Observer::Observe(v1::Lookup::Kind kind, const std::string& path) {
  const auto [entry, is_new] = known_.try_emplace({kind, path});
  if (is_new) entry->second = Ask(kind, path);
  return entry->second;
}

Observation Observer::Ask(v1::Lookup::Kind kind, const std::string& path) {
  switch (kind) {
    case v1::Lookup::KIND_STATUS:
      return Status(path);
    case v1::Lookup::KIND_CONTENT:
    case v1::Lookup::KIND_MOVING_TEXT:
    case v1::Lookup::KIND_PRECOMPILED:
      return Content(path);
    case v1::Lookup::KIND_LINK:
      return Link(path);
    case v1::Lookup::KIND_ON_PATH:
      return OnPath(path);
    case v1::Lookup::KIND_TIME:
      return TimeOf(Status(path));
    case v1::Lookup::KIND_LANGUAGE:
      return Language();
    case v1::Lookup::KIND_ENVIRONMENT:
      return Environment();
    case v1::Lookup::KIND_LISTING:
      return Listing(path);
    case v1::Lookup::KIND_HOST_CPU:
      return HostCpu();
    case v1::Lookup::KIND_VARIABLE:
      return Variable(path);
    case v1::Lookup::KIND_TERMINAL:
      return Terminal();
    case v1::Lookup::KIND_EXECUTABLE:
      return Executable(path);
    case v1::Lookup::KIND_REAL_PATH:
      return RealPath(path);
    default:  // A stored list may hold any number.
      return Failure(EINVAL);
  }
}

Observation Observer::Status(const std::string& path) const {
  struct stat status;
  return fstatat(folder_, path.c_str(), &status, 0) == 0 ? Found(status) : Failure(errno);
}

Observation Observer::Content(const std::string& path) {
  struct stat status;
  if (fstatat(folder_, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return Failure(errno);
  const bool is_link = S_ISLNK(status.st_mode);
  // Even to open a pipe or a device can have an effect.
  Observation seen = is_link ? Status(path) : Found(status);
  if (!seen.status || !S_ISREG(seen.status->st_mode)) return seen;
  const std::string real_path = Digest(path, seen);
  if (seen.is_special || seen.error != 0) return seen;

  seen.answer = seen.digest.Hex();
  if (is_link) {
    absl::StrAppend(&seen.answer, " by a link", CaseDifferences(path, RealPath(path).answer));
    return seen;
  }
  const std::string folder(FolderOf(path));
  const auto [differences, is_new] = case_differences_.try_emplace(folder);
  if (is_new) differences->second = CaseDifferences(folder, RealPath(folder).answer);
  absl::StrAppend(&seen.answer, differences->second,
                  CaseDifferences(FileName(path), FileName(real_path)));
  return seen;
}

std::string Observer::Digest(const std::string& path, Observation& seen) {
  if (const auto known = digests_ != nullptr ? digests_->Find(*seen.status) : std::nullopt) {
    seen.digest = *known;
    return path;
  }
  const absl::Time start = absl::Now();
  const int file = openat(folder_, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) {
    seen = Failure(errno);
    return path;
  }
  const absl::Cleanup closer = [file] { close(file); };

  // One buffer serves all files, since fresh memory costs more than the reading. The files of
  // /proc and /sys give themselves away by a wrong size.
  buffer_.resize(kBufferBytes);
  off_t unread = seen.status->st_size < kMaxContentBytes ? seen.status->st_size : -1;
  seen.digest = cache::Sha256OfPieces([&](auto take) {
    for (ssize_t count; unread >= 0 && (count = read(file, buffer_.data(), kBufferBytes)) > 0;) {
      take({buffer_.data(), static_cast<size_t>(count)});
      unread -= count;
    }
  });
  seen.is_special = unread != 0 || seen.status->st_nlink == 0;
  if (seen.is_special) {
    seen.answer = "special";
  } else if (digests_ != nullptr) {
    digests_->Keep(file, *seen.status, start, seen.digest);
  }
  return PathOf(file);
}

Observation Observer::Link(const std::string& path) const {
  char target[PATH_MAX];
  const ssize_t size = readlinkat(folder_, path.c_str(), target, sizeof target);
  if (size >= 0) return {absl::StrCat(kLinkTo, absl::string_view(target, size))};
  return errno == EINVAL ? Observation{"no link"} : Failure(errno);
}

Observation Observer::Listing(const std::string& path) const {
  const int file = openat(folder_, path.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY);
  DIR* const folder = file < 0 ? nullptr : fdopendir(file);
  if (folder == nullptr) return Failure(errno);
  std::set<std::string> names;
  while (const dirent* entry = readdir(folder)) names.insert(entry->d_name);
  closedir(folder);
  return {cache::Sha256(absl::StrJoin(names, "/")).Hex()};
}

Observation Observer::Executable(const std::string& path) const {
  if (faccessat(folder_, path.c_str(), R_OK | X_OK, 0) != 0) return Failure(errno);
  return {"executable"};
}

Observation Observer::RealPath(const std::string& path) const {
  const int file = openat(folder_, path.c_str(), O_PATH | O_CLOEXEC);
  if (file < 0) return Failure(errno);
  const absl::Cleanup closer = [file] { close(file); };
  return {PathOf(file)};
}

Observation Observer::HostCpu() const {
  // The whole file takes milliseconds on a large machine, and its first CPU is enough.
  std::string text(8 << 10, '\0');
  const int file = openat(folder_, "/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
  text.resize(std::max<ssize_t>(0, read(file, text.data(), text.size())));
  close(file);
  std::string facts;
  for (absl::string_view line : absl::StrSplit(text.substr(0, text.find("\n\n")), '\n')) {
    const auto starts = [&](absl::string_view field) { return absl::StartsWith(line, field); };
    if (std::ranges::any_of(kCpuFields, starts)) absl::StrAppend(&facts, line, "\n");
  }
  return facts.empty() ? Failure(ENOENT) : Observation{cache::Sha256(facts).Hex()};
}

std::string Observer::PathOf(int file) const {
  char path[PATH_MAX];
  const std::string link = absl::StrCat("/proc/self/fd/", file);
  const ssize_t size = readlinkat(folder_, link.c_str(), path, sizeof path - 1);
  return std::string(path, std::max<ssize_t>(0, size));
}

}  // namespace ingot::launcher
