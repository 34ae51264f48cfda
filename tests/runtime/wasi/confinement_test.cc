// No path leads out of the folder that it is relative to.
#include <atomic>
#include <thread>

#include "tests/runtime/wasi/fixture.h"

namespace wasi_test {
namespace {

class ConfinementTest : public WasiTest {
 protected:
  void SetUp() override {
    WasiTest::SetUp();
    MakeFile(outside_ / "secret", "secret");
    fs::create_directory(outside_ / "empty");
    fs::create_directory(root_ / "sub");
    MakeFile(root_ / "mine", "mine");
    secret_time_ = fs::last_write_time(outside_ / "secret");
  }

  void TearDown() override {
    EXPECT_EQ(Contents(outside_ / "secret"), "secret");
    EXPECT_TRUE(fs::last_write_time(outside_ / "secret") == secret_time_);
    EXPECT_EQ(fs::hard_link_count(outside_ / "secret"), 1u);
    EXPECT_TRUE(fs::is_directory(outside_ / "empty"));
    EXPECT_EQ(std::distance(fs::recursive_directory_iterator(outside_), {}), 2);
    WasiTest::TearDown();
  }

  void ExpectLookupsRefused(const std::string& path, uint32_t lookup = kLookupFollow) {
    SCOPED_TRACE(path);
    EXPECT_EQ(TryOpen(path, 0, kReading, kRoot, lookup), WASI_EPERM);
    EXPECT_EQ(TryOpen(path, kOpenCreate | kOpenTruncate, kAllRights, kRoot, lookup), WASI_EPERM);
    EXPECT_EQ(Stat(path, lookup), WASI_EPERM);
    EXPECT_EQ(SetModified(path, 1, lookup), WASI_EPERM);
    EXPECT_EQ(Link(path, "taken", lookup), WASI_EPERM);
  }

  // On the host, `way` would lead to `outside_`.
  void ExpectEveryCallRefused(const std::string& way) {
    SCOPED_TRACE(way);
    for (const char* rest : {"/", "/.", "/secret", "/new", "/../root/mine"}) {
      ExpectLookupsRefused(way + rest);
      ExpectLookupsRefused(way + rest, 0);
    }
    EXPECT_EQ(MakeFolder(way + "/new"), WASI_EPERM);
    EXPECT_EQ(RemoveFolder(way + "/empty"), WASI_EPERM);
    EXPECT_EQ(Unlink(way + "/secret"), WASI_EPERM);
    EXPECT_EQ(Rename(way + "/secret", "taken"), WASI_EPERM);
    EXPECT_EQ(Rename("mine", way + "/new"), WASI_EPERM);
    EXPECT_EQ(Link("mine", way + "/new"), WASI_EPERM);
    EXPECT_EQ(Symlink("mine", way + "/new"), WASI_EPERM);
    EXPECT_EQ(ReadLink(way + "/secret"), WASI_EPERM);
  }

  fs::file_time_type secret_time_;
};

TEST_F(ConfinementTest, ParentsAndAbsolutePaths) {
  ExpectEveryCallRefused("../outside");
  ExpectEveryCallRefused("sub/.././/../outside");
  ExpectEveryCallRefused(outside_);
  for (const char* path : {"..", "../", "sub/../.."}) {
    ExpectLookupsRefused(path, 0);
    EXPECT_EQ(Rename(path, "taken"), WASI_EPERM);
    EXPECT_EQ(RemoveFolder(path), WASI_EPERM);
  }
}

TEST_F(ConfinementTest, LinksOfTheHost) {
  fs::create_symlink(outside_, root_ / "absolute");
  fs::create_symlink("../../outside", root_ / "sub/relative");
  fs::create_symlink("sub/relative", root_ / "chained");
  fs::create_symlink(".", root_ / "self");
  for (const char* way : {"absolute", "sub/relative", "chained", "self/../outside"}) {
    ExpectEveryCallRefused(way);
    ExpectLookupsRefused(way);
  }
}

TEST_F(ConfinementTest, LinksThatTheModuleMakesOrMoves) {
  EXPECT_EQ(Symlink(outside_, "absolute"), WASI_EPERM);
  ASSERT_EQ(Symlink("../outside/new", "dangling"), WASI_OK);
  ExpectLookupsRefused("dangling");
  ASSERT_EQ(Symlink("../outside", "sub/link"), WASI_OK);
  EXPECT_EQ(Stat("sub/link"), WASI_ENOENT);
  ASSERT_EQ(Link("sub/link", "copied"), WASI_OK);
  ASSERT_EQ(Rename("sub/link", "moved"), WASI_OK);
  ExpectEveryCallRefused("copied");
  ExpectEveryCallRefused("moved");
}

TEST_F(ConfinementTest, ACallThatDoesNotFollowActsOnTheLinkItself) {
  fs::create_symlink("../outside/secret", root_ / "link");
  EXPECT_EQ(TryOpen("link", kOpenTruncate, kAllRights, kRoot, 0), WASI_ELOOP);
  EXPECT_EQ(SetModified("link", 1, 0), WASI_OK);
  EXPECT_EQ(Link("link", "copy"), WASI_OK);
  EXPECT_EQ(Stat("copy", 0), WASI_OK);
  EXPECT_EQ(status_.type, kTypeSymlink);
  EXPECT_EQ(Rename("mine", "link"), WASI_OK);
  EXPECT_EQ(Unlink("copy"), WASI_OK);
}

TEST_F(ConfinementTest, AFinalSlashDoesNotMakeAnEntryCallFollow) {
  fs::create_symlink("../outside/empty", root_ / "link");
  fs::create_symlink("../outside/new", root_ / "dangling");
  EXPECT_EQ(RemoveFolder("link/"), WASI_ENOTDIR);
  EXPECT_EQ(Unlink("link/"), WASI_ENOTDIR);
  EXPECT_EQ(Rename("link/", "taken"), WASI_ENOTDIR);
  EXPECT_EQ(Rename("sub", "link/"), WASI_ENOTDIR);
  EXPECT_EQ(MakeFolder("dangling/"), WASI_EEXIST);
  EXPECT_EQ(ReadLink("link/"), WASI_EPERM);
}

TEST_F(ConfinementTest, ANulDoesNotEndAPath) {
  using std::string_literals::operator""s;
  EXPECT_EQ(TryOpen("..\0x/outside/secret"s), WASI_EINVAL);
  EXPECT_EQ(TryOpen("mine\0"s), WASI_EINVAL);
  EXPECT_EQ(Symlink("a\0b"s, "link"), WASI_EINVAL);
}

TEST_F(ConfinementTest, AnOpenFolderHasNoParentWhereverItMoves) {
  fs::create_directory(root_ / "sub/deep");
  const uint32_t deep = Open("sub/deep");
  EXPECT_EQ(Stat("..", 0, deep), WASI_EPERM);
  ASSERT_EQ(Rename("sub/deep", "shallow"), WASI_OK);
  EXPECT_EQ(Stat("../../outside/secret", 0, deep), WASI_EPERM);
  EXPECT_EQ(Stat(".", 0, deep), WASI_OK);
}

TEST_F(ConfinementTest, AStreamThatIsAFolderIsNoBase) {
  UseAsStream(open(outside_.c_str(), O_RDONLY));
  EXPECT_EQ(TryOpen("secret", 0, 0, 0), WASI_ENOTCAPABLE);
  EXPECT_EQ(Stat("secret", 0, 0), WASI_ENOTCAPABLE);
  EXPECT_EQ(ingot_wasi_fd_readdir(memory(), 0, Reserve(100), 100, 0, result_at_), WASI_ENOTCAPABLE);
  ASSERT_EQ(ingot_wasi_fd_renumber(memory(), 0, kRoot), WASI_OK);
  EXPECT_EQ(Unlink("secret"), WASI_ENOTCAPABLE);
}

TEST_F(ConfinementTest, EntriesSwappedForLinksDuringTheWalk) {
  MakeFile(root_ / "sub/secret", "mine");
  fs::create_symlink("../outside", root_ / "folder-link");
  fs::create_symlink("../outside/secret", root_ / "file-link");
  const int root = CloseLater(open(root_.c_str(), O_RDONLY));
  std::atomic<int> swaps = 0;
  std::jthread swapper([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++swaps) {
      EXPECT_EQ(renameat2(root, "sub", root, "folder-link", RENAME_EXCHANGE), 0);
      EXPECT_EQ(renameat2(root, "mine", root, "file-link", RENAME_EXCHANGE), 0);
    }
  });
  while (swaps == 0) std::this_thread::yield();
  for (int round = 0; round < 5000; ++round) {
    for (const char* path : {"sub/secret", "mine"}) {
      if (TryOpen(path) != WASI_OK) continue;
      const uint32_t fd = Result();
      ASSERT_EQ(Read(fd), WASI_OK);
      ASSERT_EQ(text_, "mine");
      ASSERT_EQ(ingot_wasi_fd_close(memory(), fd), WASI_OK);
    }
  }
}

}  // namespace
}  // namespace wasi_test
