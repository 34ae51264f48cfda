#include "service/command/graphviz.h"

#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "pipeline/support/termination.h"
#include "service/command/command.h"

namespace ingot::client {

absl::StatusOr<std::string> DrawSvg(absl::string_view dot) {
  const DelayedTermination until_clean;
  INGOT_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  INGOT_RETURN_IF_ERROR(WriteOutput(folder.path() + "/graph.dot", dot));
  const absl::StatusOr<ProgramResult> result =
      RunProgram({"dot", "-Tsvg", "-ograph.svg", "graph.dot"}, folder.path());
  if (absl::IsNotFound(result.status())) {
    return absl::NotFoundError("an .svg needs Graphviz's `dot` on PATH; a .dot file does not");
  }
  INGOT_RETURN_IF_ERROR(result.status());
  if (result->exit_status != 0) return absl::InternalError("dot failed: " + result->output);
  return ReadFile(folder.path() + "/graph.svg");
}

}  // namespace ingot::client
