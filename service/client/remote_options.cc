// The part of client.h that needs no gRPC, so that a program which only reads settings links none.
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/utf8.h"
#include "service/client/client.h"

namespace ingot::client {

std::vector<std::string> SplitServers(absl::string_view list) {
  return absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty());
}

absl::StatusOr<RemoteOptions> RemoteOptionsFromEnvironment(std::string token_file) {
  return RemoteOptionsFrom(
      [](const char* name) { return std::string(absl::NullSafeStringView(getenv(name))); },
      std::move(token_file));
}

absl::StatusOr<RemoteOptions> RemoteOptionsFrom(
    const std::function<std::string(const char* name)>& variable, std::string token_file) {
  RemoteOptions options{
      .servers = SplitServers(variable("INGOT_SERVER")),
      .token = variable("INGOT_TOKEN"),
      .client_name = variable("INGOT_CLIENT_NAME"),
      .tls_ca = variable("INGOT_TLS_CA"),
      .tls_cert = variable("INGOT_TLS_CERT"),
      .tls_key = variable("INGOT_TLS_KEY"),
      .tls_server_name = variable("INGOT_TLS_SERVER_NAME"),
  };
  if (const std::string tls = variable("INGOT_TLS");
      !tls.empty() && !absl::SimpleAtob(tls, &options.tls)) {
    return absl::InvalidArgumentError("INGOT_TLS must be true or false");
  }
  if (token_file.empty() && options.token.empty()) token_file = variable("INGOT_TOKEN_FILE");
  if (!token_file.empty()) {
    INGOT_ASSIGN_OR_RETURN(const std::string text, ReadFile(token_file));
    options.token = std::string(WithoutByteOrderMark(text));
  }
  absl::StripAsciiWhitespace(&options.token);
  return options;
}

}  // namespace ingot::client
