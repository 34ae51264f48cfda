// One run of Clang, with its front end here and its back end in the service.
#pragma once

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ingot/v1/compiler.pb.h"
#include "service/launcher/source_cache.h"

namespace ingot::launcher {

// The builds of ingot-front-end and of Clang's libraries. Nothing if one is missing, or if
// a variable is set that only Clang's own main() obeys.
std::optional<std::string> IdentifyFrontEnd();

struct SplitCompile {
  Outcome outcome;
  Evidence evidence;
  // Without the contents of its artifacts.
  v1::CompileResponse response;
};

using BackEnd = absl::FunctionRef<absl::StatusOr<v1::CompileResponse>(v1::CompileRequest)>;

// Writes and prints nothing. An error is a refusal. `program` is Ingot's own Clang.
absl::StatusOr<SplitCompile> CompileRemotely(const std::string& program, const CommandLine& line,
                                             const Checkout& checkout, BackEnd back_end);

// A request for the back end of that Clang with those arguments, still without inputs.
template <typename Arguments>
v1::CompileRequest ClangRequest(const std::string& version, const Arguments& arguments) {
  v1::CompileRequest request;
  v1::ClangOptions& clang = *request.mutable_options()->mutable_clang();
  clang.set_version(version);
  clang.mutable_arguments()->Add(arguments.begin(), arguments.end());
  return request;
}

}  // namespace ingot::launcher
