// A client's settings. docs/cli.md lists them.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace ingot::client {

struct RemoteOptions;

// The name of a project's file of settings.
inline constexpr char kProjectFile[] = ".ingot.conf";

// The setting `tls_ca` comes from the first of these that has it: a flag, the variable
// INGOT_TLS_CA, the project's file, and the user's. Every error is a UsageError. Immutable.
class Settings {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;

  // The project's file is the nearest at or above the current folder, or else `other_folder`.
  static absl::StatusOr<Settings> Load(Values flags, const std::string& other_folder = "");

  // Reads lines of NAME = VALUE. Paths start at the folder of `path`.
  static absl::StatusOr<Values> Parse(const std::string& path, absl::string_view text);

  // Empty if it is not set.
  std::string Get(absl::string_view name) const;
  // Any value but the empty one, "false", "no" and "0" turns a switch on.
  bool IsOn(absl::string_view name) const;

  // No server means the service in this process.
  absl::StatusOr<RemoteOptions> Remote() const;

  // Where this machine keeps its cache and its counts. Empty if nowhere.
  std::string CacheFolder() const;
  absl::StatusOr<uint64_t> CacheBytes() const;

 private:
  Values values_;
  // A flag for it wins over INGOT_TOKEN, which wins over the others.
  std::string token_file_flag_;
};

}  // namespace ingot::client
