#include "pipeline/support/subprocess.h"

#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/termination.h"

namespace ingot {
namespace {

constexpr int kSignalStatusBase = 128;

std::vector<char*> EnvironmentOf(const SubprocessOptions& options) {
  std::vector<char*> environment;
  for (char** variable = environ; !options.isolated && *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "=") + 1);
    const auto replaces = [&](const std::string& own) { return own.starts_with(name); };
    if (std::ranges::none_of(options.variables, replaces)) environment.push_back(*variable);
  }
  for (char* own : ArgumentVector(options.variables)) environment.push_back(own);
  return environment;
}

}  // namespace

absl::StatusOr<Subprocess> Subprocess::Start(const std::vector<std::string>& arguments,
                                             const SubprocessOptions& options) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);

  int highest = STDERR_FILENO;
  for (const auto [number, source] : options.descriptors) {
    posix_spawn_file_actions_adddup2(&actions, source, number);
    highest = std::max(highest, number);
  }
  if (!options.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str());
  }
  if (options.isolated) {
    posix_spawn_file_actions_addclosefrom_np(&actions, highest + 1);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  }

  const std::string& program = arguments.front();
  pid_t child;
  const int error = posix_spawnp(&child, program.c_str(), &actions, &attributes,
                                 ArgumentVector(arguments).data(), EnvironmentOf(options).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run " + program);
  return Subprocess(child, program);
}

absl::StatusOr<int> Subprocess::Run(const std::vector<std::string>& arguments,
                                    const SubprocessOptions& options) {
  INGOT_ASSIGN_OR_RETURN(Subprocess child, Start(arguments, options));
  INGOT_ASSIGN_OR_RETURN(const Ending ending, child.Wait());
  return ending.exit_status;
}

bool Subprocess::Alive() const {
  siginfo_t info{};
  return child_ != kNone && waitid(P_PID, child_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid == 0;
}

absl::StatusOr<Subprocess::Ending> Subprocess::Wait() {
  const pid_t child = std::exchange(child_, kNone);
  if (child == kNone) return absl::ErrnoToStatus(ECHILD, "cannot wait for " + name_);
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
    return absl::ErrnoToStatus(errno, "cannot wait for " + name_);
  }
  if (WIFEXITED(status)) return Ending{.exit_status = WEXITSTATUS(status), .signal = 0};
  return Ending{.exit_status = kSignalStatusBase + WTERMSIG(status), .signal = WTERMSIG(status)};
}

absl::StatusOr<Subprocess::Ending> Subprocess::Stop() {
  if (Alive()) kill(child_, SIGKILL);
  return Wait();
}

absl::StatusOr<ProgramResult> RunProgram(const std::vector<std::string>& arguments,
                                         const std::string& folder) {
  const int output = memfd_create("output", MFD_CLOEXEC);
  if (output < 0) return absl::ErrnoToStatus(errno, "cannot run " + arguments.front());
  // A handler, unlike SIG_IGN, is not inherited.
  const sighandler_t old_handler = signal(SIGINT, [](int) {});
  if (old_handler == SIG_IGN) signal(SIGINT, SIG_IGN);
  const absl::Cleanup restore = [&] {
    signal(SIGINT, old_handler);
    close(output);
  };
  const SubprocessOptions options{
      .folder = folder, .descriptors = {{STDOUT_FILENO, output}, {STDERR_FILENO, output}}};
  const DelayedTermination until_stopped;
  INGOT_ASSIGN_OR_RETURN(Subprocess child, Subprocess::Start(arguments, options));
  DelayedTermination::PassOnTo(child.pid());
  const absl::StatusOr<Subprocess::Ending> ending = child.Wait();
  DelayedTermination::PassOnTo(0);
  if (DelayedTermination::StopDescendantsIfAsked()) return absl::CancelledError();
  INGOT_RETURN_IF_ERROR(ending.status());
  const int exit_status = ending->exit_status;
  if (exit_status == kSignalStatusBase + SIGINT) return absl::CancelledError();
  return ProgramResult{exit_status, ReadFile(absl::StrCat("/proc/self/fd/", output)).value_or("")};
}

void KeepStatusesOfChildren() { signal(SIGCHLD, SIG_DFL); }

std::string FindProgram(const std::string& name,
                        absl::FunctionRef<bool(const std::string& path)> accepts) {
  const auto fits = [&](const std::string& path) {
    struct stat status;
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           access(path.c_str(), X_OK) == 0 && accepts(path);
  };
  if (name.find('/') != std::string::npos) return fits(name) ? name : "";
  const char* const search = getenv("PATH");
  for (const absl::string_view folder : absl::StrSplit(search ? search : "/bin:/usr/bin", ':')) {
    std::string path = absl::StrCat(folder.empty() ? "." : folder, "/", name);
    if (fits(path)) return path;
  }
  return "";
}

std::vector<char*> ArgumentVector(const std::vector<std::string>& arguments) {
  std::vector<char*> pointers;
  for (const std::string& argument : arguments) {
    pointers.push_back(const_cast<char*>(argument.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace ingot
