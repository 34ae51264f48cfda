// What the calls on paths do inside a granted folder, and listing folders.
#include <climits>

#include "tests/runtime/wasi/fixture.h"

namespace wasi_test {
namespace {

class PathTest : public WasiTest {
 protected:
  struct Entry {
    WasiEntry header;
    std::string name;
  };

  // The whole entries that one call gives.
  std::vector<Entry> List(uint32_t fd, uint64_t cookie, uint32_t length = kListBytes) {
    EXPECT_EQ(ingot_wasi_fd_readdir(memory(), fd, list_at_, length, cookie, result_at_), WASI_OK);
    std::vector<Entry> entries;
    const uint32_t end = list_at_ + Result();
    for (uint32_t at = list_at_; at + sizeof(WasiEntry) <= end;) {
      const auto header = Load<WasiEntry>(at);
      at += sizeof(header) + header.name_length;
      if (at <= end) entries.push_back({header, Text(at - header.name_length, header.name_length)});
    }
    return entries;
  }

  static constexpr uint32_t kListBytes = 200;
  const uint32_t list_at_ = Reserve(kListBytes);
};

TEST_F(PathTest, OpenCreatesTruncatesAndRefuses) {
  EXPECT_EQ(TryOpen("file"), WASI_ENOENT);
  EXPECT_EQ(TryOpen(""), WASI_ENOENT);
  EXPECT_EQ(TryOpen("file/", kOpenCreate), WASI_EISDIR);
  EXPECT_EQ(TryOpen("file", kOpenCreate | kOpenFolder), WASI_EINVAL);
  EXPECT_EQ(TryOpen("file", kAllOpenFlags + 1), WASI_EINVAL);
  EXPECT_EQ(Write(Create("file"), "text"), WASI_OK);
  EXPECT_EQ(TryOpen("file", kOpenCreate | kOpenExclusive), WASI_EEXIST);
  EXPECT_EQ(TryOpen("file", kOpenFolder), WASI_ENOTDIR);
  EXPECT_EQ(TryOpen("file/"), WASI_ENOTDIR);
  EXPECT_EQ(TryOpen("file/../file"), WASI_ENOTDIR);
  EXPECT_EQ(TryOpen("x", 0, 0, Open("file")), WASI_ENOTDIR);
  EXPECT_EQ(TryOpen(".", kOpenFolder, kAllRights), WASI_EISDIR);
  EXPECT_EQ(Contents(root_ / "file"), "text");
  Open("file", kOpenTruncate, 0);
  EXPECT_EQ(Contents(root_ / "file"), "");
}

TEST_F(PathTest, LinksAndParentsResolveAsOnTheHost) {
  fs::create_directories(root_ / "a/b");
  MakeFile(root_ / "a/file", "four");
  ASSERT_EQ(Symlink("a/b/", "down"), WASI_OK);
  ASSERT_EQ(Symlink("../file", "a/b/up"), WASI_OK);
  for (const char* path : {"down/../file", "down/up", "./a//b/../../down/./up"}) {
    EXPECT_EQ(Stat(path), WASI_OK) << path;
    EXPECT_EQ(status_.size, 4u) << path;
  }
  EXPECT_EQ(Stat("down/up/"), WASI_ENOTDIR);
  EXPECT_EQ(Stat("down", 0), WASI_OK);
  EXPECT_EQ(status_.type, kTypeSymlink);
  EXPECT_EQ(Stat("down/", 0), WASI_OK);
  EXPECT_EQ(status_.type, kTypeFolder);
  EXPECT_EQ(Stat("down", kLookupFollow + 1), WASI_EINVAL);
}

TEST_F(PathTest, CreationFollowsADanglingLinkUnlessExclusive) {
  ASSERT_EQ(Symlink("target", "link"), WASI_OK);
  EXPECT_EQ(TryOpen("link", kOpenCreate | kOpenExclusive), WASI_EEXIST);
  EXPECT_FALSE(fs::exists(root_ / "target"));
  Create("link");
  EXPECT_TRUE(fs::exists(root_ / "target"));
}

TEST_F(PathTest, LinksAndLengthsHaveLimits) {
  MakeFile(root_ / "0");
  for (int link = 1; link <= 41; ++link) {
    fs::create_symlink(std::to_string(link - 1), root_ / std::to_string(link));
  }
  EXPECT_EQ(Stat("40"), WASI_OK);
  EXPECT_EQ(Stat("41"), WASI_ELOOP);
  fs::create_symlink("loop/loop", root_ / "loop");
  EXPECT_EQ(Stat("loop/x"), WASI_ELOOP);
  EXPECT_EQ(MakeFolder(std::string(NAME_MAX, 'n')), WASI_OK);
  EXPECT_EQ(MakeFolder(std::string(NAME_MAX + 1, 'n')), WASI_ENAMETOOLONG);
  EXPECT_EQ(Stat("." + std::string(PATH_MAX - 2, '/')), WASI_OK);
  EXPECT_EQ(Stat("." + std::string(PATH_MAX - 1, '/')), WASI_ENAMETOOLONG);
}

TEST_F(PathTest, MakesRenamesAndRemovesEntries) {
  ASSERT_EQ(MakeFolder("a/"), WASI_OK);
  MakeFile(root_ / "a/file");
  EXPECT_EQ(MakeFolder("a"), WASI_EEXIST);
  EXPECT_EQ(Rename("a/", "b/"), WASI_OK);
  EXPECT_EQ(Rename("b/file", "c/"), WASI_ENOTDIR);
  EXPECT_EQ(Link("b/file", "c/"), WASI_ENOENT);
  EXPECT_EQ(Symlink("x", "b/"), WASI_EEXIST);
  EXPECT_EQ(RemoveFolder("b"), WASI_ENOTEMPTY);
  EXPECT_EQ(RemoveFolder("b/file"), WASI_ENOTDIR);
  EXPECT_EQ(Unlink("b"), WASI_EISDIR);
  EXPECT_EQ(Unlink("b/"), WASI_EISDIR);
  EXPECT_EQ(Unlink("b/file/"), WASI_ENOTDIR);
  EXPECT_EQ(Unlink("b/file"), WASI_OK);
  EXPECT_EQ(RemoveFolder("b/."), WASI_EINVAL);
  EXPECT_EQ(RemoveFolder("b/"), WASI_OK);
  EXPECT_EQ(RemoveFolder("."), WASI_EINVAL);
  EXPECT_TRUE(fs::is_empty(root_));
}

TEST_F(PathTest, ReadsAndFollowsALink) {
  MakeFile(root_ / "target");
  ASSERT_EQ(Symlink("target", "link"), WASI_OK);
  EXPECT_EQ(ReadLink("link"), WASI_OK);
  EXPECT_EQ(text_, "target");
  EXPECT_EQ(ReadLink("link", 3), WASI_OK);
  EXPECT_EQ(text_, "tar");
  EXPECT_EQ(ReadLink("target"), WASI_EINVAL);
  EXPECT_EQ(Link("link", "hard", kLookupFollow), WASI_OK);
  EXPECT_EQ(SetModified("link", 5000 * kMillisecond), WASI_OK);
  EXPECT_EQ(Stat("hard", 0), WASI_OK);
  EXPECT_EQ(status_.links, 2u);
  EXPECT_EQ(status_.modified, 5000 * kMillisecond);
}

TEST_F(PathTest, AListingHasTypesAndInodes) {
  MakeFile(root_ / "file");
  fs::create_symlink("file", root_ / "link");
  const std::vector<Entry> entries = List(kRoot, 0);
  ASSERT_EQ(entries.size(), 4u);
  for (const Entry& entry : entries) {
    if (entry.name == "..") continue;
    ASSERT_EQ(Stat(entry.name, 0), WASI_OK);
    EXPECT_EQ(entry.header.type, status_.type);
    EXPECT_EQ(entry.header.inode, status_.inode);
  }
  EXPECT_EQ(List(kRoot, entries[1].header.next_cookie).at(0).name, entries[2].name);
  EXPECT_EQ(List(Open("."), entries[1].header.next_cookie).size(), 2u);
  EXPECT_TRUE(List(kRoot, UINT64_MAX).empty());
}

TEST_F(PathTest, AListingFillsASmallBufferAndStartsAnewAtCookieZero) {
  EXPECT_TRUE(List(kRoot, 0, 5).empty());
  EXPECT_EQ(Result(), 5u);
  MakeFile(root_ / "file");
  EXPECT_EQ(List(kRoot, 0).size(), 3u);
}

TEST_F(PathTest, ARemovedFolderIsEmpty) {
  ASSERT_EQ(MakeFolder("gone"), WASI_OK);
  const uint32_t folder = Open("gone");
  ASSERT_EQ(RemoveFolder("gone"), WASI_OK);
  EXPECT_TRUE(List(folder, 0).empty());
}

TEST_F(PathTest, RemovingEntriesWhileListingSkipsNone) {
  constexpr size_t kFiles = 3000;
  for (size_t index = 0; index < kFiles; ++index) MakeFile(root_ / std::to_string(index));
  size_t removed = 0;
  for (auto entries = List(kRoot, 0); !entries.empty();
       entries = List(kRoot, entries.back().header.next_cookie)) {
    for (const Entry& entry : entries) {
      ASSERT_LE(entry.header.next_cookie, uint64_t{INT32_MAX});
      if (entry.header.type != kTypeRegular) continue;
      ASSERT_EQ(Unlink(entry.name), WASI_OK);
      ++removed;
    }
  }
  EXPECT_EQ(removed, kFiles);
}

}  // namespace
}  // namespace wasi_test
