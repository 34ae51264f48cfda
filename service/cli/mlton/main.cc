// ingot-mlton, or a link to it named mlton: takes MLton's command line, and becomes `ingot build`,
// or MLton itself for what needs no back end.
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "service/cli/mlton/installation.h"
#include "service/cli/mlton/translation.h"
#include "service/command/command.h"

namespace ingot::mlton {
namespace {

// Set for MLton, so that a script of that name which runs this program cannot loop for ever.
constexpr char kPassedOn[] = "INGOT_MLTON_PASSED_ON";

// Returns only if that fails.
absl::Status Become(const std::string& program, std::vector<std::string> words) {
  words.insert(words.begin(), program);
  execv(program.c_str(), ArgumentVector(words).data());
  return absl::ErrnoToStatus(errno, "cannot run " + program);
}

absl::Status Main(const std::vector<std::string>& words) {
  if (getenv(kPassedOn) != nullptr) {
    return client::UsageError("the mlton on PATH runs ingot-mlton; make it a symbolic link");
  }
  const absl::StatusOr<Arguments> arguments = ParseArguments(words);
  // MLton answers a command line that it cannot read with its own usage.
  if (!arguments.ok() || !NeedsBackEnd(*arguments)) {
    INGOT_ASSIGN_OR_RETURN(const std::string program, FindMlton());
    setenv(kPassedOn, "1", /*overwrite=*/1);
    return Become(program, arguments.ok() ? TranslateToMlton(*arguments) : words);
  }
  INGOT_ASSIGN_OR_RETURN(std::vector<std::string> build, TranslateToBuild(*arguments));
  return Become(ProgramFolder() + "/ingot", std::move(build));
}

}  // namespace
}  // namespace ingot::mlton

int main(int argc, char** argv) {
  return ingot::client::Finish(ingot::mlton::Main({argv + 1, argv + argc}));
}
