#include "service/cli/runtime_folders.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/client/client.h"
#include "service/engine/runtime_files.h"

namespace ingot::client {

absl::StatusOr<RuntimeFolders> FindRuntime(const std::string& triple, const ServiceFlags& service,
                                           const std::string& scratch) {
  const std::string prefix = server::InstallationFolder();
  RuntimeFolders own{prefix + "/include", absl::StrCat(prefix, "/lib/ingot/", triple)};
  if (access((own.archives + "/libingot_runtime.a").c_str(), R_OK) == 0) return own;
  INGOT_ASSIGN_OR_RETURN(const RemoteOptions remote, service.Remote());
  if (remote.servers.empty()) {
    return absl::FailedPreconditionError("the runtime is missing from " + own.archives);
  }

  INGOT_ASSIGN_OR_RETURN(const std::unique_ptr<Compiler> server, Connect(remote));
  v1::GetRuntimeRequest request;
  request.set_triple(triple);
  INGOT_ASSIGN_OR_RETURN(const v1::GetRuntimeResponse runtime, server->GetRuntime(request));
  for (const v1::GetRuntimeResponse::File& file : runtime.files()) {
    if (absl::StrContains(file.path(), "..")) {
      return absl::InternalError("the server names a file outside the runtime's folder");
    }
    const std::string path = absl::StrCat(scratch, "/runtime/", file.path());
    INGOT_RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(path))));
    INGOT_RETURN_IF_ERROR(WriteFileAtomically(path, file.content()));
  }
  return RuntimeFolders{scratch + "/runtime/include", scratch + "/runtime/lib"};
}

}  // namespace ingot::client
