// Has the kernel hold each system call that names a path, until the launcher has seen it.
#pragma once

#include <linux/seccomp.h>

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "service/launcher/watch/call.h"

namespace ingot::launcher {

// Applies to this thread and to all that it starts, for good. Returns the descriptor at which their
// calls wait. This guards against surprises, not against attack.
absl::StatusOr<int> HoldSystemCalls();

using CallSink = absl::FunctionRef<void(const Call&)>;

// Takes the calls that wait at one descriptor. Not thread-safe.
class CallReader {
 public:
  // Relative paths are left so for a process in `folder`, which is a real path.
  CallReader(int listener, std::string folder) : listener_(listener), folder_(std::move(folder)) {}

  // Shows one to `sink`, and then lets it go on.
  void Pass(CallSink sink);

 private:
  void Describe(const seccomp_notif& held, CallSink sink);
  // As this process would name it. `folder` is a descriptor of the other.
  std::string Resolve(pid_t process, int folder, std::string path) const;

  const int listener_;
  const std::string folder_;
  // Some process may be in another folder.
  bool has_wandered_ = false;
};

}  // namespace ingot::launcher
