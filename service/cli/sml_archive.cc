#include "service/cli/sml_archive.h"

#include <cstdio>

#include "absl/strings/str_join.h"
#include "codegen/units/object_summary.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/command/progress_line.h"

namespace ingot::client {
namespace {

absl::Status RunTool(const std::vector<std::string>& command) {
  INGOT_ASSIGN_OR_RETURN(const ProgramResult result, RunWithProgress("packing", command));
  std::fwrite(result.output.data(), 1, result.output.size(), stderr);
  if (result.exit_status != 0) return absl::InvalidArgumentError(command.front() + " failed");
  return absl::OkStatus();
}

absl::Status Join(std::vector<std::string> driver, const std::vector<std::string>& files,
                  const std::string& object) {
  // Flags for the final link, such as -lz, are left to it.
  std::erase_if(driver, [](const std::string& word) { return word.starts_with("-l"); });
  driver.insert(driver.end(), {"-fPIC", "-r", "-nostdlib", "-o", object});
  driver.insert(driver.end(), files.begin(), files.end());
  return RunTool(driver);
}

}  // namespace

absl::StatusOr<std::string> MakeSmlArchive(const ArchiveParts& parts, const std::string& folder) {
  const std::string c_part = folder + "/c-part.o", whole = folder + "/library.o";
  INGOT_RETURN_IF_ERROR(Join(parts.driver, parts.c_files, c_part));
  std::vector<std::string> files = parts.hidden_files;
  files.insert(files.begin(), c_part);
  INGOT_RETURN_IF_ERROR(Join(parts.driver, files, whole));

  INGOT_ASSIGN_OR_RETURN(const std::string c_object, ReadFile(c_part));
  const std::string visible = folder + "/visible.txt", archive = folder + "/library.a";
  INGOT_RETURN_IF_ERROR(WriteFileAtomically(
      visible, absl::StrJoin(codegen::SummarizeObject(c_object).defined, "\n")));
  INGOT_RETURN_IF_ERROR(RunTool({parts.tool_prefix + "objcopy", "--localize-hidden",
                                 "--keep-global-symbols=" + visible, whole}));
  INGOT_RETURN_IF_ERROR(RunTool({parts.tool_prefix + "ar", "rcsD", archive, whole}));
  return ReadFile(archive);
}

}  // namespace ingot::client
