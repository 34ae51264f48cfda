// The one place where the service calls the compiler: readers, driver and code generator.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace ingot::v1 {
class CompileRequest;
class CompileResponse;
class GetInfoResponse;
}  // namespace ingot::v1

namespace ingot::server {

struct JobContext;

// Pass lists by name, from the configuration. Each has passed CheckPipeline.
using NamedPipelines = std::map<std::string, std::string>;

absl::Status CheckPipeline(absl::string_view name, absl::string_view passes);

// Refuses wrong options, before any work starts, and rewrites right ones to one spelling with
// every default and name filled in. The inputs have their formats, but perhaps no content.
// Returns whatever else the cache key must cover: CPU features, and the inputs' names wherever
// they can reach a successful reply.
absl::StatusOr<std::string> ResolveOptions(v1::CompileRequest& request,
                                           const NamedPipelines& pipelines);

// Compiles a resolved request whose inputs all hold content, and frees that as it goes. Fills the
// reply's artifacts, passes, function counts, diagnostics and log.
absl::StatusOr<v1::CompileResponse> RunCompileJob(v1::CompileRequest& request,
                                                  const JobContext& context);

// The part of GetInfo that is about the compiler rather than the service.
v1::GetInfoResponse DescribeCompiler(const NamedPipelines& pipelines);

}  // namespace ingot::server
