// Answers the questions of a stored compile from this machine's files.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "ingot/v1/launcher.pb.h"

namespace ingot::launcher {

struct Observation {
  // As codegen/clang/lookup_answers.h spells it.
  std::string answer;
  // The device and inode of a file. To `#pragma once`, two paths of one file are not two files.
  std::optional<std::pair<dev_t, ino_t>> identity;
};

// It asks each question once. Not thread-safe.
class Observer {
 public:
  // The result lives as long as the observer.
  const Observation& Observe(v1::Lookup::Kind kind, const std::string& path);

 private:
  Observation Content(const std::string& path);

  absl::node_hash_map<std::pair<int, std::string>, Observation> known_;
  std::string buffer_;
};

}  // namespace ingot::launcher
