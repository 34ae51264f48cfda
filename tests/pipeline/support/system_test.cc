// Files, limits, threads and processes.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <latch>

#include "absl/strings/str_cat.h"
#include "pipeline/support/files.h"
#include "pipeline/support/resources.h"
#include "pipeline/support/subprocess.h"
#include "pipeline/support/thread_pool.h"

namespace ingot {
namespace {

using ::testing::Each;
using ::testing::StartsWith;

class InAFolder : public ::testing::Test {
 protected:
  std::string Path(absl::string_view name) const { return absl::StrCat(folder_.path(), "/", name); }
  void Write(absl::string_view name, absl::string_view content) const {
    ASSERT_TRUE(MakeFolders(std::filesystem::path(Path(name)).parent_path()).ok());
    ASSERT_TRUE(WriteFileAtomically(Path(name), content).ok());
  }
  size_t FileCount() const {
    return std::ranges::distance(std::filesystem::directory_iterator(folder_.path()));
  }

  const TemporaryFolder folder_ = TemporaryFolder::Create().value();
};

using Files = InAFolder;

RC_GTEST_FIXTURE_PROP(Files, WhatWasWrittenLastIsRead, (const std::string& content)) {
  Write("a", "something older and longer");
  Write("a", content);
  RC_ASSERT(ReadFile(Path("a")).value() == content);
  RC_ASSERT(FileCount() == 1u);
}

TEST_F(Files, ReadingStopsAtTheLimit) {
  Write("a", "12345");
  EXPECT_EQ(ReadFile(Path("a"), 5).value(), "12345");
  EXPECT_TRUE(absl::IsResourceExhausted(ReadFile(Path("a"), 4).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(ReadFile("/dev/zero", 10000).status()));
}

TEST_F(Files, AnErrorNamesTheFile) {
  EXPECT_EQ(ReadFile(Path("a")).status(),
            absl::NotFoundError("cannot read " + Path("a") + ": No such file or directory"));
  EXPECT_FALSE(ReadFile(folder_.path()).ok());
  EXPECT_TRUE(absl::IsNotFound(WriteFileAtomically(Path("missing/a"), "")));
  Write("file", "");
  EXPECT_THAT(std::string(MakeFolders(Path("file/b")).message()), StartsWith("cannot create "));
}

TEST_F(Files, AFailedWriteLeavesNothingBehind) {
  Write("folder/a", "");
  EXPECT_FALSE(WriteFileAtomically(Path("folder"), "x").ok());
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(Files, ALinkIsTheSameFile) {
  Write("a", "");
  Write("b", "");
  std::filesystem::create_symlink("a", Path("link"));
  EXPECT_TRUE(IsSameFile(Path("a"), Path("link")));
  EXPECT_FALSE(IsSameFile(Path("a"), Path("b")));
  EXPECT_FALSE(IsSameFile(Path("missing"), Path("missing")));
}

TEST(TemporaryFolder, GoesWithItsContents) {
  std::string path;
  {
    const TemporaryFolder folder = TemporaryFolder::Create().value();
    path = folder.path();
    ASSERT_TRUE(WriteFileAtomically(path + "/a", "").ok());
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(Paths, ComeApart) {
  EXPECT_EQ(FileName("a.b/c.d.e"), "c.d.e");
  EXPECT_EQ(Stem("a.b/c.d.e"), "c.d");
  EXPECT_EQ(Extension("a.b/c.d.e"), ".e");
  EXPECT_EQ(Extension("a.b/c"), "");
  EXPECT_EQ(AbsolutePath("a/../b"), std::filesystem::current_path() / "a/../b");
  EXPECT_TRUE(IsSameFile(ProgramFolder() + "/support_test",
                         std::filesystem::read_symlink("/proc/self/exe")));
}

TEST(Paths, TheCacheFolderFollowsXdg) {
  setenv("HOME", "/home/me", /*replace=*/1);
  setenv("XDG_CACHE_HOME", "/cache", /*replace=*/1);
  EXPECT_EQ(DefaultCacheFolder(), "/cache/ingot");
  setenv("XDG_CACHE_HOME", "relative", /*replace=*/1);
  EXPECT_EQ(DefaultCacheFolder(), "/home/me/.cache/ingot");
  unsetenv("HOME");
  EXPECT_EQ(DefaultCacheFolder(), "");
}

using Limits = InAFolder;

TEST_F(Limits, TheTightestOfACgroupAndItsAncestorsCounts) {
  Write("proc/self/cgroup", "0::/outer/inner\n");
  Write("sys/fs/cgroup/outer/cpu.max", "50000 100000\n");
  Write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  Write("sys/fs/cgroup/outer/memory.max", "8192\n");
  Write("sys/fs/cgroup/outer/inner/memory.max", "4096\n");
  EXPECT_EQ(AvailableCores(folder_.path()), 1);
  EXPECT_EQ(AvailableMemory(folder_.path()), 4096);
}

TEST_F(Limits, EachControllerOfVersionOneHasItsOwnTree) {
  Write("proc/self/cgroup", "2:cpu,cpuacct:/a\n1:memory:/b\n");
  Write("sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "100000\n");
  Write("sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n");
  Write("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1\n");
  Write("sys/fs/cgroup/memory/b/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(AvailableCores(folder_.path()), 1);
  EXPECT_EQ(AvailableMemory(folder_.path()), 4096);
}

TEST(Sizes, AreInPowersOf1024) {
  EXPECT_EQ(ParseSize("4096").value(), 4096);
  EXPECT_EQ(ParseSize("1.5k").value(), 1536);
  EXPECT_EQ(ParseSize("2GiB").value(), uint64_t{2} << 30);
  for (const char* wrong : {"", "G", "-1", "1X", "nan", "9999999T"}) {
    EXPECT_FALSE(ParseSize(wrong).ok()) << wrong;
  }
  EXPECT_EQ(FormatSize(1023), "1023 B");
  EXPECT_EQ(FormatSize(3 << 19), "1.5 MiB");
  EXPECT_EQ(FormatSize(uint64_t{1} << 51), "2048 TiB");
}

TEST(ThreadPool, RunsAllThatWasPostedBeforeItEnds) {
  std::atomic<int> runs = 0;
  {
    ThreadPool pool(2);
    for (int task = 0; task < 100; ++task) pool.Post([&] { ++runs; });
  }
  EXPECT_EQ(runs, 100);
}

TEST(ThreadPool, NestedLoopsVisitEachIndexOnce) {
  for (const int threads : {1, 3}) {
    ThreadPool pool(threads);
    std::vector<int> visits(20 * 20);
    pool.ParallelFor(20, [&](size_t row) {
      pool.ParallelFor(20, [&](size_t column) { ++visits[row * 20 + column]; });
    });
    EXPECT_THAT(visits, Each(1));
  }
}

TEST(ThreadPool, IterationsRunAtOnce) {
  ThreadPool pool(3);
  std::latch all_here(3);
  pool.ParallelFor(3, [&](size_t) { all_here.arrive_and_wait(); });
  EXPECT_TRUE(all_here.try_wait());
}

TEST(PoolExecutor, IsCancelledByItsFlagOrItsDeadline) {
  ThreadPool pool(1);
  std::atomic<bool> cancelled = false;
  EXPECT_TRUE(PoolExecutor(pool, cancelled, absl::InfinitePast()).Cancelled());
  const PoolExecutor executor(pool, cancelled, absl::InfiniteFuture());
  EXPECT_FALSE(executor.Cancelled());
  cancelled = true;
  EXPECT_TRUE(executor.Cancelled());
  EXPECT_FALSE(executor.OutOfTime());
}

std::vector<std::string> Shell(std::string script) { return {"sh", "-c", std::move(script)}; }

using Subprocesses = InAFolder;

TEST_F(Subprocesses, EndAsAShellWouldSay) {
  EXPECT_EQ(Subprocess::Run(Shell("exit 3")).value(), 3);
  EXPECT_EQ(Subprocess::Run(Shell("kill -KILL $$")).value(), 128 + SIGKILL);
  EXPECT_EQ(Subprocess::Run({Path("a")}).status(),
            absl::NotFoundError("cannot run " + Path("a") + ": No such file or directory"));
}

TEST_F(Subprocesses, OutputIsKeptInOrder) {
  Write("a", "from the folder\n");
  const ProgramResult result =
      RunProgram(Shell("cat a; echo oh >&2; exit 1"), folder_.path()).value();
  EXPECT_EQ(result.exit_status, 1);
  EXPECT_EQ(result.output, "from the folder\noh\n");
}

TEST_F(Subprocesses, AnInterruptedProgramCancelsItsCaller) {
  EXPECT_EQ(RunProgram(Shell("exit 130")).status(), absl::CancelledError());
}

TEST_F(Subprocesses, OneThatWaitsForInputIsStopped) {
  int ends[2];
  ASSERT_EQ(pipe2(ends, O_CLOEXEC), 0);
  Subprocess child = Subprocess::Start({"cat"}, {.descriptors = {{STDIN_FILENO, ends[0]}}}).value();
  EXPECT_TRUE(child.Alive());
  EXPECT_EQ(child.Stop().value().signal, SIGKILL);
  EXPECT_FALSE(child.Alive());
  EXPECT_FALSE(child.Wait().ok());
  for (const int end : ends) close(end);
}

TEST_F(Subprocesses, AnIsolatedOneInheritsNothing) {
  setenv("INGOT_TEST_VARIABLE", "set", /*replace=*/1);
  const int inherited = open("/dev/null", O_RDONLY);
  const auto probe =
      Shell(absl::StrCat("[ -n \"$INGOT_TEST_VARIABLE\" ] && status=1; [ -e /proc/$$/fd/",
                         inherited, " ] && status=$((status + 2)); exit $((status))"));
  EXPECT_EQ(Subprocess::Run(probe).value(), 3);
  EXPECT_EQ(Subprocess::Run(probe, {.isolated = true}).value(), 0);
  close(inherited);
}

TEST_F(Subprocesses, ADiscardedStatusIsNoSuccess) {
  signal(SIGCHLD, SIG_IGN);
  EXPECT_FALSE(Subprocess::Run(Shell("exit 3")).ok());
  KeepStatusesOfChildren();
  EXPECT_EQ(Subprocess::Run(Shell("exit 3")).value(), 3);
}

}  // namespace
}  // namespace ingot
