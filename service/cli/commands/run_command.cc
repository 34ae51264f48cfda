// ingot run IN... [-- ARGUMENTS]
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "pipeline/support/termination.h"
#include "service/cli/commands/commands.h"
#include "service/cli/compile_session.h"
#include "service/cli/host.h"
#include "service/cli/linker.h"

namespace ingot::client {
namespace {

// Returns a descriptor of a file that has no name any more, so that nothing is left to clean up.
absl::StatusOr<int> OpenAsExecutable(absl::string_view name, absl::string_view bytes) {
  const DelayedTermination until_clean;
  INGOT_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  const std::string path = absl::StrCat(folder.path(), "/", name);
  INGOT_RETURN_IF_ERROR(WriteFileAtomically(path, bytes, 0700));
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot read " + path);
  return file;
}

class RunCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Option("inputs", "IN...", inputs_, "Programs, and .c, .o, .a and .so files to link in");
    flags.Required();
    session_.Declare(flags, CompileSession::Goal::kMachineCode);
    linker_.Declare(flags);
    grants_.Declare(flags);
  }

  bool TakeTrailingArguments(const std::vector<std::string>& arguments) override {
    arguments_ = arguments;
    return true;
  }

  absl::Status Run() override {
    if (session_.Targets().size() > 1) return UsageError("run takes one --target");
    INGOT_ASSIGN_OR_RETURN(const std::vector<std::string> programs,
                           linker_.TakeNativeInputs(inputs_));
    if (programs.empty()) return UsageError("none of the inputs is a program to compile");
    INGOT_RETURN_IF_ERROR(session_.Compile(programs, linker_.WasmUse()));
    INGOT_RETURN_IF_ERROR(grants_.Check(!session_.wasm().empty()));
    grants_.AddTo(arguments_);
    const std::string triple = session_.Artifacts(v1::ARTIFACT_KIND_OUTPUT).at(0)->target();
    INGOT_ASSIGN_OR_RETURN(const std::string bytes, linker_.Link(session_, triple));
    const std::string name(Stem(programs[0]));
    INGOT_ASSIGN_OR_RETURN(const int file,
                           OpenAsExecutable(name.empty() ? "program" : name, bytes));
    session_.Report();
    std::fflush(stdout);

    // The program replaces this process, so its status and its signals are the caller's to see.
    if (IsHostTriple(triple)) {
      arguments_.insert(arguments_.begin(), name);
      fexecve(file, ArgumentVector(arguments_).data(), environ);
      return absl::ErrnoToStatus(errno, "cannot run the program");
    }
    const std::string emulator = "qemu-" + triple.substr(0, triple.find('-'));
    arguments_.insert(arguments_.begin(), {emulator, "-L", "/usr/" + triple, "-0", name,
                                           absl::StrCat("/proc/self/fd/", dup(file))});
    execvp(emulator.c_str(), ArgumentVector(arguments_).data());
    return absl::FailedPreconditionError(absl::StrCat("running a program for ", triple, " needs ",
                                                      emulator,
                                                      ", from the Debian package qemu-user"));
  }

 private:
  std::vector<std::string> inputs_, arguments_;
  Linker linker_;
  WasiGrants grants_;
  CompileSession session_;
};

}  // namespace

std::unique_ptr<Command> MakeRunCommand() { return std::make_unique<RunCommand>(); }

}  // namespace ingot::client
