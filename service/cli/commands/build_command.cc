// ingot build IN... [-o EXE]
#include <map>

#include "absl/strings/str_cat.h"
#include "codegen/target/target.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/cli/commands/commands.h"
#include "service/cli/compile_session.h"
#include "service/cli/linker.h"

namespace ingot::client {
namespace {

class BuildCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Option("inputs", "IN...", inputs_, "Programs, and .c, .o, .a and .so files to link in");
    flags.Required();
    flags.Option("-o,--output", "EXE", output_,
                 "The executable, or with several targets the folder (default: the input's stem)");
    flags.AllowOneDash("-output");
    session_.Declare(flags, CompileSession::Goal::kMachineCode);
    linker_.Declare(flags);
  }

  absl::Status Run() override {
    INGOT_ASSIGN_OR_RETURN(const std::vector<std::string> programs,
                           linker_.TakeNativeInputs(inputs_));
    const absl::string_view stem = Stem(programs.empty() ? inputs_[0] : programs[0]);
    const bool several = session_.Targets().size() > 1;
    if (output_.empty()) output_ = several ? "." : std::string(stem);
    INGOT_RETURN_IF_ERROR(CheckNotAnInput(output_, inputs_));
    std::map<std::string, std::string> executables;
    for (const std::string& triple : session_.Targets()) {
      INGOT_ASSIGN_OR_RETURN(const codegen::Target target, codegen::ResolveTarget(triple, ""));
      executables[target.triple];
    }
    if (!programs.empty()) INGOT_RETURN_IF_ERROR(session_.Compile(programs, linker_.WasmUse()));

    // Every link must succeed before any file appears.
    for (auto& [triple, bytes] : executables) {
      INGOT_ASSIGN_OR_RETURN(bytes, linker_.Link(session_, triple));
    }
    if (several) INGOT_RETURN_IF_ERROR(BlameInput(MakeFolders(output_)));
    for (const auto& [triple, bytes] : executables) {
      const std::string path = several ? absl::StrCat(output_, "/", stem, "-", triple) : output_;
      INGOT_RETURN_IF_ERROR(session_.Write(path, triple, bytes, /*executable=*/true));
    }
    session_.Report();
    return absl::OkStatus();
  }

 private:
  std::vector<std::string> inputs_;
  std::string output_;
  Linker linker_;
  CompileSession session_;
};

}  // namespace

std::unique_ptr<Command> MakeBuildCommand() { return std::make_unique<BuildCommand>(); }

}  // namespace ingot::client
