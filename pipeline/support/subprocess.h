// Starts other programs, and learns how they ended.
#pragma once

#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace ingot {

struct SubprocessOptions {
  // Where the child starts, if not in this process's folder.
  std::string folder;
  // Each `source` becomes the child's descriptor `number`, in order. It inherits the others.
  struct Redirection {
    int number;
    int source;
  };
  std::vector<Redirection> descriptors;
  // Each is NAME=VALUE, and takes the place of this process's variable of that name.
  std::vector<std::string> variables;
  // Gives the child no higher descriptor, no other variable, no blocked signal, and a process
  // group of its own, which a Ctrl-C at the terminal does not reach.
  bool isolated = false;
};

// A child of this process. The destructor kills one that still runs, and waits for it. An object is
// for one thread at a time.
class Subprocess {
 public:
  struct Ending {
    // As a shell reports it: 128 plus `signal` if a signal ended the child.
    int exit_status;
    // 0 if the child exited.
    int signal;
  };

  // Starts arguments[0], from PATH if it has no slash. An error reads "cannot run PROGRAM: REASON",
  // and is NOT_FOUND if there is no such program.
  static absl::StatusOr<Subprocess> Start(const std::vector<std::string>& arguments,
                                          const SubprocessOptions& options = {});
  // Start, then Wait. Gives the exit status.
  static absl::StatusOr<int> Run(const std::vector<std::string>& arguments,
                                 const SubprocessOptions& options = {});

  // Takes over a child that was started in another way. `name` is for messages.
  Subprocess(pid_t child, std::string name) : child_(child), name_(std::move(name)) {}
  Subprocess(Subprocess&& other)
      : child_(std::exchange(other.child_, kNone)), name_(std::move(other.name_)) {}
  ~Subprocess() { Stop().IgnoreError(); }

  pid_t pid() const { return child_; }
  bool Alive() const;

  // Fails if the ending was taken before, or if the kernel discarded it.
  absl::StatusOr<Ending> Wait();
  // Kills the child, then waits. A child that was already dying keeps its own ending.
  absl::StatusOr<Ending> Stop();

 private:
  static constexpr pid_t kNone = -1;

  pid_t child_;
  std::string name_;
};

struct ProgramResult {
  int exit_status;
  // Its standard output and error together.
  std::string output;
};

// Subprocess::Run, keeping the output. As with system(), a Ctrl-C meanwhile ends only the child;
// the result is then CANCELLED with no message, so that the caller can clean up. So it is after
// SIGTERM or SIGHUP, if the caller has a DelayedTermination. Not thread-safe.
absl::StatusOr<ProgramResult> RunProgram(const std::vector<std::string>& arguments,
                                         const std::string& folder = "");

// A program inherits an ignored SIGCHLD, under which the kernel discards how its children ended.
// main() calls this to undo that, for itself and for the programs that it runs.
void KeepStatusesOfChildren();

// The first program of that name on PATH that `accepts` takes, or the empty string. A name with a
// slash is the only candidate.
std::string FindProgram(
    const std::string& name, absl::FunctionRef<bool(const std::string& path)> accepts =
                                 [](const std::string&) { return true; });

// The form that exec takes. It points into `arguments`.
std::vector<char*> ArgumentVector(const std::vector<std::string>& arguments);

}  // namespace ingot
