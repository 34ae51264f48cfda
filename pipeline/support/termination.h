// Lets a program clean up before SIGTERM or SIGHUP ends it.
#pragma once

#include <sys/types.h>

namespace ingot {

// While one exists, those signals only stop the program's children. When the last is destroyed, the
// signal takes its course. Declare it before what must be cleaned up, and hold it only over work
// that is short or that waits for a child. For one thread at a time.
class DelayedTermination {
 public:
  DelayedTermination();
  DelayedTermination(const DelayedTermination&) = delete;
  ~DelayedTermination();

  // The child that a signal is passed on to, or 0 for none.
  static void PassOnTo(pid_t child);

  // If a signal has come, kills all descendants of this process, waits for them, and gives true.
  static bool StopDescendantsIfAsked();
};

}  // namespace ingot
