// Answers a compiler's questions from this machine. A compile is recorded with these answers, and
// the launcher asks again to find a stored result, so the two cannot spell an answer differently.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>
#include <string>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "absl/strings/string_view.h"
#include "ingot/v1/launcher.pb.h"
#include "service/launcher/file_digests.h"

namespace ingot::launcher {

struct Observation {
  // All of the answer that can matter and that another machine can share.
  std::string answer;
  // The errno of a question that failed.
  int error = 0;
  // Of the file or folder. Its device and inode matter too, but only as equal to another's or not:
  // `#pragma once` and the search path both take two names of one thing for one.
  std::optional<struct stat> status;
  // A pipe, a device or a file of the kernel's, whose content may differ at each reading.
  bool is_special = false;
  // Of a file that was read.
  cache::Key digest;

  // Differs after any change to the file, even one that was undone. It means nothing elsewhere.
  std::string Stamp() const;
};

// The answer for a path that leads nowhere.
inline constexpr char kMissing[] = "missing";
// How the answer to KIND_LINK starts, for a link.
inline constexpr char kLinkTo[] = "link to ";

// Whether KIND_ENVIRONMENT covers this environment variable. Shells and builds set some anew for
// each command, and no compile depends on those.
bool IsLastingVariable(absl::string_view name);

// Whether KIND_TERMINAL covers this environment variable.
bool IsTerminalVariable(absl::string_view name);

// It asks each question once. Not thread-safe.
class Observer {
 public:
  // Relative paths start at `folder`. Every system call that takes a path is given that descriptor.
  // `digests` may be null; otherwise it must outlive the observer.
  explicit Observer(int folder = AT_FDCWD, const FileDigests* digests = nullptr)
      : folder_(folder), digests_(digests) {}

  // The result lives as long as the observer. The kinds that refine KIND_CONTENT get its answer.
  const Observation& Observe(v1::Lookup::Kind kind, const std::string& path);

 private:
  Observation Ask(v1::Lookup::Kind kind, const std::string& path);
  Observation Status(const std::string& path) const;
  Observation Content(const std::string& path);
  // Sets the digest, or says why there is none. Returns the real path, if it opened the file.
  std::string Digest(const std::string& path, Observation& seen);
  Observation Link(const std::string& path) const;
  Observation Listing(const std::string& path) const;
  Observation Executable(const std::string& path) const;
  Observation RealPath(const std::string& path) const;
  Observation HostCpu() const;
  std::string PathOf(int file) const;

  int folder_;
  const FileDigests* digests_;
  absl::node_hash_map<std::pair<int, std::string>, Observation> known_;
  // By folder: the names in its real path that it spells in another case.
  absl::node_hash_map<std::string, std::string> case_differences_;
  std::string buffer_;
};

}  // namespace ingot::launcher
