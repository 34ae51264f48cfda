// Why a compile is left to the local compiler.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace ingot {

// `reason` is one of those that docs/build-farm.md lists; `detail` is for --explain.
inline absl::Status Refuse(const char* reason, absl::string_view detail) {
  return absl::AbortedError(absl::StrCat(reason, ": ", detail));
}

// The reason of Refuse, or else one that fits the error of a call to the service.
inline std::string ReasonOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kAborted:
      return std::string(status.message().substr(0, status.message().find(':')));
    case absl::StatusCode::kUnavailable:
      return "server-unreachable";
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return "server-denied";
    case absl::StatusCode::kUnimplemented:
      return "server-version";
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kDeadlineExceeded:
      return "server-limit";
    case absl::StatusCode::kInvalidArgument:
      return "back-end-diagnostic";
    default:
      return "server-error";
  }
}

}  // namespace ingot
