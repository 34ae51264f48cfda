// One thing that a watched program is about to ask of its machine, or to do to it.
#pragma once

#include <string>
#include <string_view>

namespace ingot::launcher {

// Bazel starts paths so. They lead to ordinary files, though the kernel's own are beside them.
inline constexpr std::string_view kThroughOwnFolder = "/proc/self/cwd/";

struct Call {
  enum class Kind {
    kStatus,
    kReadLink,
    kRealPath,
    kMayRun,
    kRead,
    kList,
    kRun,
    // Makes, changes or renames a file or a folder.
    kChange,
    kAppend,
    kRemove,
    // A plug-in asks for a file's times. reporter.h says what a plug-in is.
    kTimes,
    // A plug-in asks for the current folder, or for a real path.
    kPlace,
    // Reads the time of day.
    kClock,
    // Reads the environment variable that `subject` names.
    kVariable,
    kVariableOfPlugIn,
    // A program has started that reports the variables which it reads.
    kReporting,
    // Something that no record can stand for, which `subject` describes.
    kOther,
  };

  Kind kind;
  // Mostly a path, which is full or starts at the folder of the command.
  std::string subject;
};

}  // namespace ingot::launcher
