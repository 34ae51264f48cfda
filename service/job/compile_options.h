// Checks a request's options, and says what they mean to the compiler.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/units/unit.h"
#include "ingot/v1/compiler.pb.h"
#include "pipeline/driver/driver.h"
#include "pipeline/passes/profile/select_markers.h"

namespace ingot::server {

// Pass lists by name, from the configuration. Each has passed CheckPipeline.
using NamedPipelines = std::map<std::string, std::string>;

absl::Status CheckPipeline(absl::string_view name, absl::string_view passes);

// Refuses wrong options, before any work starts, and rewrites right ones to one spelling with
// every default and name filled in. The inputs have their formats, but perhaps no content.
// Returns whatever else the cache key must cover: CPU features, and the inputs' names wherever
// they can reach a successful reply.
absl::StatusOr<std::string> ResolveOptions(v1::CompileRequest& request,
                                           const NamedPipelines& pipelines);

// Whether it is .bc or .ll, which only a worker reads.
bool IsLlvm(const v1::Input& input);

bool IsProfile(const v1::Input& input);
// The inputs before the profiles.
int CountModules(const v1::CompileRequest& request);

// Of resolved options.
int LevelOf(const v1::CompileOptions& options);
bool EmitsIr(const v1::CompileOptions& options);
bool CountsEdges(const v1::CompileOptions& options);
// Whether the module records where in its input file each instruction stands.
bool NeedsOwnPositions(const v1::CompileOptions& options);

// The latest version that both the client's runtime and this build know.
uint32_t RuntimeAbiOf(const v1::CompileOptions& options);
passes::MarkerSelection SelectionOf(const v1::ProfileOptions& profile);
absl::StatusOr<codegen::Options> CodegenOptionsOf(const v1::CompileOptions& options,
                                                  const v1::Target& target);
absl::StatusOr<driver::Pipeline> PipelineOf(const v1::CompileOptions& options);
driver::RunOptions RunOptionsOf(const v1::CompileOptions& options);

}  // namespace ingot::server
