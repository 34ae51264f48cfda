#include "service/cli/mlton/installation.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"

namespace ingot::mlton {

absl::StatusOr<std::string> FindMlton() {
  const std::string program = FindProgram(
      "mlton", [](const std::string& path) { return FileName(RealPathOf(path)) != "ingot-mlton"; });
  if (program.empty()) {
    return absl::NotFoundError(
        "Standard ML needs mlton, which is not on PATH; Ingot's scripts/install-mlton installs it");
  }
  return AbsolutePath(program);
}

absl::StatusOr<std::vector<std::string>> FindIncludeFolders() {
  INGOT_ASSIGN_OR_RETURN(const std::string program, FindMlton());
  INGOT_ASSIGN_OR_RETURN(const ProgramResult map, RunProgram({program, "-show", "path-map"}));
  for (absl::string_view line : absl::StrSplit(map.output, '\n')) {
    if (!absl::ConsumePrefix(&line, "LIB_MLTON_DIR ")) continue;
    return std::vector{absl::StrCat(line, "/include"), absl::StrCat(line, "/targets/self/include")};
  }
  return absl::FailedPreconditionError("`mlton -show path-map` does not give LIB_MLTON_DIR");
}

}  // namespace ingot::mlton
