// Open files: their bytes, positions, flags, rights and numbers.
#include <climits>

#include "tests/runtime/wasi/fixture.h"

namespace wasi_test {
namespace {

class FileTest : public WasiTest {
 protected:
  uint64_t Seek(uint32_t fd, int64_t offset, uint32_t whence) {
    EXPECT_EQ(ingot_wasi_fd_seek(memory(), fd, offset, whence, result_at_), WASI_OK);
    return Load<uint64_t>(result_at_);
  }

  WasiFileStatus Status(uint32_t fd) {
    EXPECT_EQ(ingot_wasi_fd_filestat_get(memory(), fd, result_at_), WASI_OK);
    return Load<WasiFileStatus>(result_at_);
  }

  // Grants the folder anew, and takes away some of its rights.
  void RestrictRoot(WasiRights without, WasiRights without_inheriting = 0) {
    Restart();
    const WasiRights rights = DescriptorStatus(kRoot).rights & ~without;
    ASSERT_EQ(
        ingot_wasi_fd_fdstat_set_rights(memory(), kRoot, rights, kAllRights & ~without_inheriting),
        WASI_OK);
  }
};

TEST_F(FileTest, SeeksAndTransfersAtOffsets) {
  const uint32_t fd = Create("file");
  ASSERT_EQ(Write(fd, "abcdef"), WASI_OK);
  EXPECT_EQ(Seek(fd, -2, kFromEnd), 4u);
  EXPECT_EQ(Seek(fd, -3, kFromCurrent), 1u);
  const uint32_t parts = PutAll<Range>({Put("X"), Put(""), Put("Y")});
  EXPECT_EQ(ingot_wasi_fd_pwrite(memory(), fd, parts, 3, 2, result_at_), WASI_OK);
  EXPECT_EQ(Contents(root_ / "file"), "abXYef");
  const Range buffer = Put("....");
  EXPECT_EQ(ingot_wasi_fd_pread(memory(), fd, PutAll<Range>({buffer}), 1, 3, result_at_), WASI_OK);
  EXPECT_EQ(Result(), 3u);
  EXPECT_EQ(Text(buffer.at, buffer.length), "Yef.");
  EXPECT_EQ(ingot_wasi_fd_tell(memory(), fd, result_at_), WASI_OK);
  EXPECT_EQ(Load<uint64_t>(result_at_), 1u);
  EXPECT_EQ(Seek(fd, 1LL << 33, kFromStart), 1ULL << 33);
  EXPECT_EQ(ingot_wasi_fd_seek(memory(), fd, -1, kFromStart, result_at_), WASI_EINVAL);
  EXPECT_EQ(ingot_wasi_fd_seek(memory(), fd, 0, kWhenceCount, result_at_), WASI_EINVAL);
  EXPECT_EQ(ingot_wasi_fd_pwrite(memory(), fd, parts, 3, UINT64_MAX, result_at_), WASI_EINVAL);
}

TEST_F(FileTest, TransfersAnyNumberOfBuffers) {
  const uint32_t fd = Create("file");
  for (const uint32_t count : {0, 9, IOV_MAX, IOV_MAX + 1, 5 * IOV_MAX}) {
    std::string expected;
    std::vector<Range> sources, targets;
    for (uint32_t index = 0; index < count; ++index) {
      expected += std::to_string(index);
      sources.push_back(Put(std::to_string(index)));
      targets.push_back({Reserve(sources.back().length), sources.back().length});
    }
    ASSERT_EQ(ingot_wasi_fd_pwrite(memory(), fd, PutAll(sources), count, 0, result_at_), WASI_OK);
    EXPECT_EQ(Contents(root_ / "file"), expected);
    ASSERT_EQ(ingot_wasi_fd_pread(memory(), fd, PutAll(targets), count, 0, result_at_), WASI_OK);
    EXPECT_EQ(Result(), expected.size());
    std::string found;
    for (const Range& target : targets) found += Text(target.at, target.length);
    EXPECT_EQ(found, expected);
  }
}

TEST_F(FileTest, AReadMayOverwriteItsOwnListOfBuffers) {
  MakeFile(root_ / "file", std::string(2 * sizeof(Range), '\xff') + "tail");
  const Range tail = Put("....");
  const uint32_t list_at = Reserve(2 * sizeof(Range));
  const Range list[] = {{list_at, 2 * sizeof(Range)}, tail};
  memcpy(Bytes(list_at), list, sizeof(list));
  ASSERT_EQ(ingot_wasi_fd_read(memory(), Open("file"), list_at, 2, result_at_), WASI_OK);
  EXPECT_EQ(Text(tail.at, tail.length), "tail");
}

TEST_F(FileTest, ResizesAllocatesAdvisesAndSynchronizes) {
  const uint32_t fd = Create("file");
  EXPECT_EQ(ingot_wasi_fd_filestat_set_size(memory(), fd, 10), WASI_OK);
  EXPECT_EQ(ingot_wasi_fd_allocate(memory(), fd, 0, 5), WASI_OK);
  EXPECT_EQ(Status(fd).size, 10u);
  EXPECT_EQ(ingot_wasi_fd_allocate(memory(), fd, 5, 20), WASI_OK);
  EXPECT_EQ(Status(fd).size, 25u);
  EXPECT_EQ(ingot_wasi_fd_allocate(memory(), fd, UINT64_MAX, 1), WASI_EINVAL);
  EXPECT_EQ(ingot_wasi_fd_filestat_set_size(memory(), fd, UINT64_MAX), WASI_EINVAL);
  EXPECT_EQ(ingot_wasi_fd_advise(memory(), fd, 0, 25, kAdviceNoReuse), WASI_OK);
  EXPECT_EQ(ingot_wasi_fd_advise(memory(), fd, 0, 25, kAdviceCount), WASI_EINVAL);
  EXPECT_EQ(ingot_wasi_fd_datasync(memory(), fd), WASI_OK);
  EXPECT_EQ(ingot_wasi_fd_sync(memory(), kRoot), WASI_OK);
}

TEST_F(FileTest, SetsEachTimeByItself) {
  constexpr uint64_t kEarly = 1000 * kMillisecond, kLate = 2000 * kMillisecond;
  const uint32_t fd = Create("file");
  const auto set = [&](uint32_t flags) {
    return ingot_wasi_fd_filestat_set_times(memory(), fd, kEarly, kLate, flags);
  };
  EXPECT_EQ(set(kTimeAccessed | kTimeModified), WASI_OK);
  EXPECT_EQ(Status(fd).modified, kLate);
  EXPECT_EQ(set(kTimeModifiedNow), WASI_OK);
  EXPECT_EQ(Status(fd).accessed, kEarly);
  EXPECT_GT(Status(fd).modified, kLate);
  EXPECT_EQ(set(kTimeAccessed | kTimeAccessedNow), WASI_EINVAL);
  EXPECT_EQ(set(kAllTimeFlags + 1), WASI_EINVAL);
}

TEST_F(FileTest, AppendsUntilTheFlagIsCleared) {
  MakeFile(root_ / "file", "ab");
  const uint32_t fd = Open("file", 0, kAllRights, kFlagAppend | kFlagSync);
  EXPECT_EQ(Write(fd, "c"), WASI_OK);
  EXPECT_EQ(ingot_wasi_fd_fdstat_set_flags(memory(), fd, kFlagNonblocking), WASI_OK);
  EXPECT_EQ(DescriptorStatus(fd).flags, kFlagNonblocking | kFlagSync);
  Seek(fd, 0, kFromStart);
  EXPECT_EQ(Write(fd, "A"), WASI_OK);
  EXPECT_EQ(Contents(root_ / "file"), "Abc");
  EXPECT_EQ(ingot_wasi_fd_fdstat_set_flags(memory(), Open("file"), kFlagSync), WASI_ENOTSUP);
  EXPECT_EQ(ingot_wasi_fd_fdstat_set_flags(memory(), fd, kAllFlags + 1), WASI_EINVAL);
}

TEST_F(FileTest, RightsOnlyShrink) {
  const uint32_t fd = Open("file", kOpenCreate, UINT64_MAX);
  EXPECT_EQ(DescriptorStatus(fd).rights & (kRightOpen | kRightAccept), 0u);
  ASSERT_EQ(ingot_wasi_fd_fdstat_set_rights(memory(), fd, kRightRead | kRightTell, 0), WASI_OK);
  EXPECT_EQ(Write(fd, "x"), WASI_EBADF);
  EXPECT_EQ(Seek(fd, 0, kFromCurrent), 0u);
  EXPECT_EQ(ingot_wasi_fd_seek(memory(), fd, 1, kFromCurrent, result_at_), WASI_ENOTCAPABLE);
  EXPECT_EQ(ingot_wasi_fd_pread(memory(), fd, 0, 0, 0, result_at_), WASI_ENOTCAPABLE);
  EXPECT_EQ(ingot_wasi_fd_filestat_set_size(memory(), fd, 0), WASI_ENOTCAPABLE);
  EXPECT_EQ(ingot_wasi_fd_fdstat_set_rights(memory(), fd, kRightWrite, 0), WASI_ENOTCAPABLE);
  EXPECT_EQ(ingot_wasi_fd_fdstat_set_rights(memory(), fd, 0, kRightRead), WASI_ENOTCAPABLE);
  EXPECT_EQ(Read(kRoot), WASI_EISDIR);
}

TEST_F(FileTest, AFolderLimitsWhatIsOpenedThroughIt) {
  MakeFile(root_ / "file");
  RestrictRoot(kRightCreateFile, kRightWrite);
  EXPECT_EQ(TryOpen("file", 0, kRightWrite), WASI_ENOTCAPABLE);
  EXPECT_EQ(TryOpen("new", kOpenCreate), WASI_ENOTCAPABLE);
  EXPECT_EQ(TryOpen("file"), WASI_OK);
  RestrictRoot(kRightPathSetSize);
  EXPECT_EQ(TryOpen("file", kOpenTruncate, 0), WASI_OK);
  RestrictRoot(kRightPathSetSize, kRightSetSize);
  EXPECT_EQ(TryOpen("file", kOpenTruncate, 0), WASI_ENOTCAPABLE);
  RestrictRoot(kRightSync, kRightSync);
  EXPECT_EQ(TryOpen("file", 0, 0, kRoot, 0, kFlagSync), WASI_ENOTCAPABLE);
  EXPECT_EQ(TryOpen("file", 0, 0, kRoot, 0, kFlagDataSync), WASI_OK);
}

TEST_F(FileTest, EachCallOnAPathNeedsItsRight) {
  const auto expect_needs = [&](WasiRights right, auto call) {
    RestrictRoot(right);
    EXPECT_EQ(call(), WASI_ENOTCAPABLE) << right;
  };
  expect_needs(kRightOpen, [&] { return TryOpen("a"); });
  expect_needs(kRightCreateFolder, [&] { return MakeFolder("a"); });
  expect_needs(kRightRemoveFolder, [&] { return RemoveFolder("a"); });
  expect_needs(kRightUnlink, [&] { return Unlink("a"); });
  expect_needs(kRightRenameSource, [&] { return Rename("a", "b"); });
  expect_needs(kRightRenameTarget, [&] { return Rename("a", "b"); });
  expect_needs(kRightLinkSource, [&] { return Link("a", "b"); });
  expect_needs(kRightLinkTarget, [&] { return Link("a", "b"); });
  expect_needs(kRightSymlink, [&] { return Symlink("a", "b"); });
  expect_needs(kRightReadLink, [&] { return ReadLink("a"); });
  expect_needs(kRightPathStatus, [&] { return Stat("a"); });
  expect_needs(kRightPathSetTimes, [&] { return SetModified("a", 0); });
}

TEST_F(FileTest, TheLeastFreeNumberIsNext) {
  for (uint32_t expected = kRoot + 1; expected < 100; ++expected) ASSERT_EQ(Open("."), expected);
  for (const uint32_t fd : {50, 20}) EXPECT_EQ(ingot_wasi_fd_close(memory(), fd), WASI_OK);
  for (const uint32_t fd : {50u, 100u, UINT32_MAX}) {
    EXPECT_EQ(ingot_wasi_fd_close(memory(), fd), WASI_EBADF);
  }
  for (const uint32_t expected : {20, 50, 100}) EXPECT_EQ(Open("."), expected);
}

TEST_F(FileTest, RenumberingReplacesAnOpenDescriptor) {
  const uint32_t from = Create("from"), to = Create("to");
  EXPECT_EQ(ingot_wasi_fd_renumber(memory(), from, from), WASI_OK);
  EXPECT_EQ(ingot_wasi_fd_renumber(memory(), from, to), WASI_OK);
  EXPECT_EQ(Write(from, "x"), WASI_EBADF);
  EXPECT_EQ(ingot_wasi_fd_renumber(memory(), to, from), WASI_EBADF);
  EXPECT_EQ(Write(to, "x"), WASI_OK);
  EXPECT_EQ(Contents(root_ / "from"), "x");
}

}  // namespace
}  // namespace wasi_test
