// Remembers the digests of files, so that a hit need not read its headers or its compiler.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "absl/time/time.h"
#include "service/cache/key.h"

namespace ingot::launcher {

// A table of fixed size in FOLDER/digests-v1, which any number of processes share without a lock.
// A file is known by its device, inode, size and both its times. The kernel sets the time of change
// at each edit, and no program can set it back.
class FileDigests {
 public:
  // With a folder that is empty or cannot be written, it remembers nothing.
  explicit FileDigests(const std::string& folder);
  FileDigests(const FileDigests&) = delete;
  ~FileDigests();

  std::optional<cache::Key> Find(const struct stat& status) const;

  // `digest` is of what was read from the open `file` since `start`, and `status` is from before.
  // It is not kept if the file has changed since, or is so new that an edit could leave its times
  // as they are, or if its file system does not take its times from this machine's clock.
  void Keep(int file, const struct stat& status, absl::Time start, const cache::Key& digest) const;

 private:
  int table_ = -1;
};

}  // namespace ingot::launcher
