// The URL of a shared store, with its options.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace ingot::cache {

// No error from here repeats the URL, which may hold a password. Not thread-safe.
class StoreUrl {
 public:
  static absl::StatusOr<StoreUrl> Parse(const std::string& text);

  // These remove the option that they return, so that one that nobody wants can be refused.
  std::string Take(const std::string& name, absl::string_view otherwise = "");
  absl::StatusOr<bool> TakeSwitch(const std::string& name);
  absl::StatusOr<absl::Duration> TakeTime(const std::string& name, absl::Duration otherwise);
  absl::Status CheckAllTaken() const;

  std::string scheme, user, password, host;
  // Empty if the URL has none.
  std::string port;
  // Percent-encoded, with no final slash: empty, or such as "/team/cache".
  std::string path;

 private:
  std::map<std::string, std::string> options_;
};

// The content of a file that holds one secret, without a byte order mark or white space around it.
absl::StatusOr<std::string> ReadSecret(const std::string& path);

// Percent-encodes all but the unreserved characters.
std::string PercentEncode(absl::string_view text);

// The value of an environment variable, or `otherwise` if it is unset or empty.
std::string Variable(const char* name, absl::string_view otherwise = "");

}  // namespace ingot::cache
