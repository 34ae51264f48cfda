// ingot compile IN... [-o OUT]
#include <set>

#include "absl/strings/str_cat.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/cli/commands/commands.h"
#include "service/cli/compile_session.h"

namespace ingot::client {
namespace {

class CompileCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Option("inputs", "IN...", inputs_, "Programs: " + ListExtensions(/*with_llvm=*/true));
    flags.Required();
    flags.Option("-o,--output", "OUT", output_,
                 "The file to write, or with several inputs or targets the folder");
    flags.Option("--emit", "object|asm|llvm", emit_,
                 "What to write; text goes to standard output unless -o is given");
    session_.Declare(flags, CompileSession::Goal::kMachineCode);
  }

  absl::Status Run() override {
    std::set<absl::string_view> stems;
    for (const std::string& input : inputs_) {
      if (stems.insert(Stem(input)).second) continue;
      return UsageError(absl::StrCat("two inputs would both be written as ", Stem(input)));
    }
    INGOT_RETURN_IF_ERROR(CheckNotAnInput(output_, inputs_));
    session_.options().set_emit(emit_ == "asm"    ? v1::EMIT_ASSEMBLY
                                : emit_ == "llvm" ? v1::EMIT_LLVM
                                                  : v1::EMIT_OBJECT);
    INGOT_RETURN_IF_ERROR(session_.Compile(inputs_));
    if (emit_ == "object" && !session_.loader().glue().empty()) {
      return absl::InvalidArgumentError(
          "an object file cannot hold Standard ML's `_export`, `_symbol ... alloc`, -runtime or "
          "-format; use `ingot build`");
    }

    const std::vector<const v1::Artifact*> outputs = session_.Artifacts(v1::ARTIFACT_KIND_OUTPUT);
    const bool several = outputs.size() > 1;
    if (several && !output_.empty()) INGOT_RETURN_IF_ERROR(BlameInput(MakeFolders(output_)));
    for (const v1::Artifact* artifact : outputs) {
      const std::string path = PathOf(*artifact, several);
      INGOT_RETURN_IF_ERROR(CheckNotAnInput(path, inputs_));
      INGOT_RETURN_IF_ERROR(session_.Write(path, artifact->target(), artifact->content()));
    }
    session_.Report();
    return absl::OkStatus();
  }

 private:
  std::string PathOf(const v1::Artifact& artifact, bool several) const {
    if (!several && !output_.empty()) return output_;
    if (!several && emit_ != "object") return "-";
    return absl::StrCat(output_, output_.empty() ? "" : "/", Stem(inputs_.at(artifact.input())),
                        session_.Targets().size() > 1 ? "-" + artifact.target() : "",
                        Extension(artifact.name()));
  }

  std::vector<std::string> inputs_;
  std::string output_;
  std::string emit_ = "object";
  CompileSession session_;
};

}  // namespace

std::unique_ptr<Command> MakeCompileCommand() { return std::make_unique<CompileCommand>(); }

}  // namespace ingot::client
