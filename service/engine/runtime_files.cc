#include "service/engine/runtime_files.h"

#include "absl/strings/str_cat.h"
#include "codegen/target/target.h"
#include "codegen/units/unit.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"

namespace ingot::server {
namespace {

// Each uses only those after it.
constexpr const char* kArchives[] = {"libingot_main.a", "libingot_sml.a", "libingot_runtime.a"};
constexpr const char* kHeaders[] = {"abi.h",     "profile.h", "profile_abi.h",
                                    "runtime.h", "stacks.h",  "traps.h",
                                    "wasi.h",    "wasm.h",    "wasm_abi.h"};

absl::Status AddFile(const std::string& installed, const std::string& path,
                     v1::GetRuntimeResponse& response) {
  absl::StatusOr<std::string> content = ReadFile(InstallationFolder() + "/" + installed);
  if (!content.ok()) return absl::FailedPreconditionError("the server lacks " + installed);
  v1::GetRuntimeResponse::File& file = *response.add_files();
  file.set_path(path);
  file.set_content(*std::move(content));
  return absl::OkStatus();
}

}  // namespace

std::string InstallationFolder() { return ProgramFolder() + "/.."; }

std::vector<std::string> RuntimeLinkArguments(const std::string& folder) {
  std::vector<std::string> arguments;
  for (const char* archive : kArchives) arguments.push_back(absl::StrCat(folder, "/", archive));
  return arguments;
}

absl::StatusOr<v1::GetRuntimeResponse> GetRuntime(const v1::GetRuntimeRequest& request) {
  const absl::string_view triple =
      request.triple().empty() ? codegen::HostTriple() : request.triple();
  INGOT_ASSIGN_OR_RETURN(const codegen::Target target, codegen::ResolveTarget(triple, ""));
  v1::GetRuntimeResponse response;
  response.set_triple(target.triple);
  response.set_runtime_abi(codegen::kLatestRuntimeAbi);
  for (const char* header : kHeaders) {
    const std::string path = absl::StrCat("include/ingot/", header);
    INGOT_RETURN_IF_ERROR(AddFile(path, path, response));
  }
  for (const char* archive : kArchives) {
    INGOT_RETURN_IF_ERROR(AddFile(absl::StrCat("lib/ingot/", target.triple, "/", archive),
                                  absl::StrCat("lib/", archive), response));
  }
  for (const std::string& path : RuntimeLinkArguments("lib")) response.add_link_arguments(path);
  response.add_link_arguments("-lm");
  return response;
}

}  // namespace ingot::server
