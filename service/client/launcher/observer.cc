#include "service/client/launcher/observer.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "codegen/clang/lookup_answers.h"
#include "service/cache/key.h"

namespace ingot::launcher {
namespace {

// The lines of /proc/cpuinfo that tell a CPU's model and features, on each of the targets.
constexpr absl::string_view kCpuFields[] = {"vendor_id", "cpu family", "model", "stepping", "flags",
                                            "Features",  "CPU ",       "isa",   "uarch"};

Observation Status(const std::string& path) {
  struct stat status;
  if (stat(path.c_str(), &status) != 0) return {kMissingAnswer};
  if (S_ISDIR(status.st_mode)) return {kFolderAnswer};
  return {kFileAnswer, std::pair(status.st_dev, status.st_ino)};
}

Observation Listing(const std::string& path) {
  DIR* const folder = opendir(path.c_str());
  if (folder == nullptr) return {kMissingAnswer};
  std::set<std::string> names;
  while (const dirent* entry = readdir(folder)) names.insert(entry->d_name);
  closedir(folder);
  return {std::string(cache::Sha256(absl::StrJoin(names, "/")).bytes())};
}

Observation HostCpu() {
  // The whole file takes milliseconds on a large machine, and its first CPU is enough.
  std::string text(8 << 10, '\0');
  const int file = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
  text.resize(std::max<ssize_t>(0, read(file, text.data(), text.size())));
  close(file);
  std::string facts;
  for (absl::string_view line : absl::StrSplit(text.substr(0, text.find("\n\n")), '\n')) {
    const auto starts = [&](absl::string_view field) { return absl::StartsWith(line, field); };
    if (std::ranges::any_of(kCpuFields, starts)) absl::StrAppend(&facts, line, "\n");
  }
  return {facts.empty() ? kMissingAnswer : std::string(cache::Sha256(facts).bytes())};
}

}  // namespace

Observation Observer::Content(const std::string& path) {
  // Opening a pipe must not wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) return {kMissingAnswer};
  const absl::Cleanup closer = [file] { close(file); };
  struct stat status;
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return {kMissingAnswer};
  // One buffer serves all files, since fresh memory costs more than the reading.
  const size_t size = status.st_size;
  if (buffer_.size() <= size) buffer_.resize(2 * size + 1);
  if (read(file, buffer_.data(), size + 1) != status.st_size) return {kMissingAnswer};
  return {std::string(cache::Sha256({buffer_.data(), size}).bytes()),
          std::pair(status.st_dev, status.st_ino)};
}

const Observation& Observer::Observe(v1::Lookup::Kind kind, const std::string& path) {
  const auto [entry, is_new] = known_.try_emplace({kind, path});
  if (is_new) {
    entry->second = kind == v1::Lookup::KIND_CONTENT    ? Content(path)
                    : kind == v1::Lookup::KIND_LISTING  ? Listing(path)
                    : kind == v1::Lookup::KIND_HOST_CPU ? HostCpu()
                                                        : Status(path);
  }
  return entry->second;
}

}  // namespace ingot::launcher
