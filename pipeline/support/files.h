// Whole files, paths and folders. All functions are thread-safe. An error reads
// "cannot read PATH: REASON", with the status code that fits the errno.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace ingot {

// Also reads pipes. Fails with RESOURCE_EXHAUSTED past `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     uint64_t max_bytes = std::numeric_limits<uint64_t>::max());

// Readers see the old file or the whole new one. It does not sync: after a power cut the file
// can be short. `mode` is subject to the umask.
absl::Status WriteFileAtomically(const std::string& path, absl::string_view content,
                                 mode_t mode = 0666);

// A name beside `path` that no other thread or process will choose. It ends in ".tmp".
std::string TemporaryNameBeside(const std::string& path);

// Makes `path` and its missing parents.
absl::Status MakeFolders(const std::string& path);

// "a/b.c" has the file name "b.c", the stem "b" and the extension ".c".
absl::string_view FileName(absl::string_view path);
absl::string_view Stem(absl::string_view path);
absl::string_view Extension(absl::string_view path);

// `path` after the current folder, if it is relative, and otherwise unchanged.
std::string AbsolutePath(const std::string& path);

// "a/b.c" is in the folder "a", "/a" in "/", and "a" in ".".
absl::string_view FolderOf(absl::string_view path);

// With its links resolved. Empty if there is no such file.
std::string RealPathOf(const std::string& path);

// Whether both exist and are one file.
bool IsSameFile(const std::string& first, const std::string& second);

// A private folder under TMPDIR, removed with its contents by the destructor.
class TemporaryFolder {
 public:
  static absl::StatusOr<TemporaryFolder> Create();
  TemporaryFolder(TemporaryFolder&& other) : path_(std::exchange(other.path_, "")) {}
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

// The folder of the running program.
std::string ProgramFolder();

// $XDG_CACHE_HOME/ingot, or ~/.cache/ingot, or empty if the user has no home.
std::string DefaultCacheFolder();

}  // namespace ingot
