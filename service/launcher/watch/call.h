// One thing that a watched program is about to ask of its machine, or to do to it.
#pragma once

#include <string>

namespace ingot::launcher {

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
    kRemove,
    // Reads the time of day.
    kClock,
    // Reads the environment variable that `subject` names.
    kVariable,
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
