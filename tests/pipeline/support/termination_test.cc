#include "pipeline/support/termination.h"

#include <gtest/gtest.h>
#include <signal.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace ingot {
namespace {

using ::testing::ExitedWithCode;
using ::testing::KilledBySignal;

void TerminateWithinTwoDelays() {
  const DelayedTermination outer;
  {
    const DelayedTermination inner;
    raise(SIGTERM);
  }
  std::fputs("cleaned up", stderr);
}

TEST(DelayedTermination, TheSignalWaitsForTheOutermost) {
  EXPECT_EXIT(TerminateWithinTwoDelays(), KilledBySignal(SIGTERM), "cleaned up");
}

void HangUpUnderNohup() {
  signal(SIGHUP, SIG_IGN);
  const DelayedTermination delay;
  raise(SIGHUP);
  std::_Exit(DelayedTermination::StopDescendantsIfAsked() ? 1 : 0);
}

TEST(DelayedTermination, AnIgnoredSignalStaysIgnored) {
  EXPECT_EXIT(HangUpUnderNohup(), ExitedWithCode(0), "");
}

void TerminateWithAChild() {
  const pid_t child = fork();
  if (child == 0) {
    sleep(60);
    std::_Exit(0);
  }
  const DelayedTermination delay;
  raise(SIGTERM);
  if (DelayedTermination::StopDescendantsIfAsked() && kill(child, 0) != 0) {
    std::fputs("no child is left", stderr);
  }
}

TEST(DelayedTermination, ChildrenAreStoppedAndAwaited) {
  EXPECT_EXIT(TerminateWithAChild(), KilledBySignal(SIGTERM), "no child is left");
}

}  // namespace
}  // namespace ingot
