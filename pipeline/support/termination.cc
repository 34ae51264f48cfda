#include "pipeline/support/termination.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <vector>

namespace ingot {
namespace {

constexpr std::array kSignals = {SIGHUP, SIGTERM};

// A handler has no argument by which to find these.
std::atomic<pid_t> current_child;
std::atomic<int> received;
int depth = 0;
std::array<struct sigaction, kSignals.size()> outer_actions;

void Note(int signal) {
  received = signal;
  // The child's own children become ours when it ends, so that they can be found.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (const pid_t child = current_child; child > 0) kill(child, signal);
}

std::vector<pid_t> Children() {
  std::vector<pid_t> children;
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    std::ifstream list(thread.path() / "children");
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

}  // namespace

DelayedTermination::DelayedTermination() {
  if (depth++ > 0) return;
  struct sigaction action{};
  action.sa_handler = Note;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &outer_actions[i]);
    if (outer_actions[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
  }
}

DelayedTermination::~DelayedTermination() {
  if (--depth > 0) return;
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &outer_actions[i], nullptr);
  if (const int signal = received.exchange(0); signal != 0) raise(signal);
}

void DelayedTermination::PassOnTo(pid_t child) {
  current_child = child;
  if (child > 0 && received != 0) kill(child, received);
}

bool DelayedTermination::StopDescendantsIfAsked() {
  if (received == 0) return false;
  for (std::vector<pid_t> children = Children(); !children.empty(); children = Children()) {
    for (const pid_t child : children) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
    }
  }
  return true;
}

}  // namespace ingot
