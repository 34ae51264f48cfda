// What a command is, how it ends, and how it treats the files that the user names. A new subcommand
// of `ingot` takes a file in service/cli/commands, a line in commands.h there, and a row in
// main.cc.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "pipeline/support/flags.h"

namespace ingot::client {

enum ExitStatus {
  kDone = 0,
  // A status with a Diagnostic, or INVALID_ARGUMENT, UNIMPLEMENTED or NOT_FOUND.
  kInputRejected = 1,
  // A UsageError.
  kWrongUsage = 2,
  // Any other error.
  kServiceFailed = 3,
  // What RunProgram gives after a Ctrl-C. A shell reports the same number.
  kInterrupted = 130,
};

class Command {
 public:
  virtual ~Command() = default;

  // Binds the command's flags to its members. It runs at every start, so it does no work.
  virtual void Declare(Flags& flags) = 0;

  // An error is printed, and sets the exit status; see ExitStatusOf. The process then leaves by
  // _exit, after the command's destructor and a flush of stdio.
  virtual absl::Status Run() = 0;

  // For a command that passes arguments on: gets those after "--", and returns true.
  virtual bool TakeTrailingArguments(const std::vector<std::string>&) { return false; }

  // For a command that another program carries out: gets them all, with the command's name first.
  virtual void KeepArguments(const std::vector<std::string>&) {}
};

// The command line is wrong.
absl::Status UsageError(absl::string_view message);
// The same for an error that keeps its Diagnostic, as in a file of settings.
absl::Status AsUsageError(absl::Status status);

// `status` as INVALID_ARGUMENT: for a failure on a file that the user named, whatever its errno.
absl::Status BlameInput(const absl::Status& status);

// The one place where an error becomes an exit status.
ExitStatus ExitStatusOf(const absl::Status& status);

// Flushes standard output, prints the error if there is one, and gives the exit status.
ExitStatus Finish(absl::Status status);

// Flags::Parse, which prints the help or the like, and then gives false. `hint` ends an error.
absl::StatusOr<bool> ParseFlags(Flags& flags, std::vector<std::string> arguments,
                                absl::string_view hint = "");

// Splits each of `lists` at its spaces.
void AppendWords(const std::vector<std::string>& lists, std::vector<std::string>& words);

absl::Status CheckReadable(const std::string& path);

// A usage error if writing `output` would destroy one of `inputs`.
absl::Status CheckNotAnInput(const std::string& output, const std::vector<std::string>& inputs);

// Writes a file that the user named, whole or not at all. "-" is standard output. It writes through
// a symbolic link, and into a device or a pipe.
absl::Status WriteOutput(const std::string& path, absl::string_view content,
                         bool executable = false);

// Prints `status` on standard error, as `ingot` does, unless its message is empty.
void PrintError(const absl::Status& status);

}  // namespace ingot::client
