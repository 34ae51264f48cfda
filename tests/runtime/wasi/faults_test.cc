// Every address that a call takes is checked before the call has an effect.
#include <sys/socket.h>

#include "tests/runtime/wasi/fixture.h"

namespace wasi_test {
namespace {

// The parameter is an address at which not even two bytes fit.
class FaultTest : public WasiTest, public testing::WithParamInterface<uint32_t> {
 protected:
  const uint32_t bad_ = GetParam();
  const uint32_t good_ = Reserve(100);
};

INSTANTIATE_TEST_SUITE_P(Addresses, FaultTest,
                         testing::Values(kMemoryBytes - 1, kMemoryBytes + 1, UINT32_MAX));

#define EXPECT_FAULT(name, ...) EXPECT_EQ(ingot_wasi_##name(memory(), __VA_ARGS__), WASI_EFAULT)

TEST_P(FaultTest, CallsOnTheProcess) {
  ingot_wasi_grant_variable("A=1");
  EXPECT_FAULT(args_sizes_get, good_, bad_);
  EXPECT_FAULT(args_sizes_get, bad_, good_);
  EXPECT_FAULT(args_get, good_, bad_);
  EXPECT_FAULT(args_get, bad_, good_);
  EXPECT_FAULT(environ_sizes_get, good_, bad_);
  EXPECT_FAULT(environ_get, bad_, good_);
  EXPECT_FAULT(clock_res_get, kClockRealtime, bad_);
  EXPECT_FAULT(clock_time_get, kClockRealtime, 0, bad_);
  EXPECT_FAULT(random_get, bad_, 2);
  EXPECT_FAULT(random_get, good_, UINT32_MAX);
  EXPECT_FAULT(poll_oneoff, bad_, good_, 1, good_);
  EXPECT_FAULT(poll_oneoff, good_, bad_, 1, good_);
  EXPECT_FAULT(poll_oneoff, good_, good_, 1, bad_);
  EXPECT_FAULT(poll_oneoff, good_, good_, 1u << 28, good_);
  EXPECT_EQ(Text(good_, 100), std::string(100, '\0'));
}

TEST_P(FaultTest, CallsOnDescriptors) {
  MakeFile(root_ / "file", "old");
  const uint32_t fd = Create("file");
  const uint32_t fine = PutAll<Range>({Put("new")});
  const uint32_t last_is_bad = PutAll<Range>({Put("new"), {bad_, 2}});
  EXPECT_FAULT(fd_write, fd, bad_, 1, good_);
  EXPECT_FAULT(fd_write, fd, fine, 1, bad_);
  EXPECT_FAULT(fd_write, fd, fine, 1u << 29, good_);
  EXPECT_FAULT(fd_write, fd, last_is_bad, 2, good_);
  EXPECT_FAULT(fd_pwrite, fd, last_is_bad, 2, 0, good_);
  EXPECT_FAULT(fd_read, fd, last_is_bad, 2, good_);
  EXPECT_FAULT(fd_pread, fd, fine, 1, 0, bad_);
  EXPECT_FAULT(fd_seek, fd, 1, kFromStart, bad_);
  EXPECT_FAULT(fd_tell, fd, bad_);
  EXPECT_FAULT(fd_fdstat_get, fd, bad_);
  EXPECT_FAULT(fd_filestat_get, fd, bad_);
  EXPECT_FAULT(fd_prestat_get, kRoot, bad_);
  EXPECT_FAULT(fd_prestat_dir_name, kRoot, bad_, 2);
  EXPECT_FAULT(fd_readdir, kRoot, bad_, 2, 0, good_);
  EXPECT_FAULT(fd_readdir, kRoot, good_, 2, 0, bad_);
  EXPECT_EQ(Read(fd), WASI_OK);
  EXPECT_EQ(text_, "old");
}

TEST_P(FaultTest, CallsOnPaths) {
  const auto [at, length] = Put("name");
  EXPECT_FAULT(path_open, kRoot, 0, at, length, kOpenCreate, 0, 0, 0, bad_);
  EXPECT_FAULT(path_open, kRoot, 0, bad_, 2, kOpenCreate, 0, 0, 0, good_);
  EXPECT_FAULT(path_create_directory, kRoot, bad_, 2);
  EXPECT_FAULT(path_remove_directory, kRoot, bad_, 2);
  EXPECT_FAULT(path_unlink_file, kRoot, at, UINT32_MAX);
  EXPECT_FAULT(path_filestat_get, kRoot, 0, bad_, 2, good_);
  EXPECT_FAULT(path_filestat_get, kRoot, 0, at, length, bad_);
  EXPECT_FAULT(path_filestat_set_times, kRoot, 0, bad_, 2, 0, 0, 0);
  EXPECT_FAULT(path_link, kRoot, 0, bad_, 2, kRoot, at, length);
  EXPECT_FAULT(path_link, kRoot, 0, at, length, kRoot, bad_, 2);
  EXPECT_FAULT(path_rename, kRoot, bad_, 2, kRoot, at, length);
  EXPECT_FAULT(path_rename, kRoot, at, length, kRoot, bad_, 2);
  EXPECT_FAULT(path_symlink, bad_, 2, kRoot, at, length);
  EXPECT_FAULT(path_symlink, at, length, kRoot, bad_, 2);
  EXPECT_FAULT(path_readlink, kRoot, bad_, 2, good_, 2, good_);
  EXPECT_FAULT(path_readlink, kRoot, at, length, bad_, 2, good_);
  EXPECT_FAULT(path_readlink, kRoot, at, length, good_, 2, bad_);
  EXPECT_TRUE(fs::is_empty(root_));
}

TEST_P(FaultTest, CallsOnSockets) {
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  UseAsStream(ends[0]);
  ASSERT_EQ(write(CloseLater(ends[1]), "kept", 4), 4);
  const uint32_t fine = PutAll<Range>({Put("lost")});
  EXPECT_FAULT(sock_accept, 0, 0, bad_);
  EXPECT_FAULT(sock_send, 0, fine, 1, 0, bad_);
  EXPECT_FAULT(sock_recv, 0, bad_, 1, 0, good_, good_);
  EXPECT_FAULT(sock_recv, 0, fine, 1, 0, bad_, good_);
  EXPECT_FAULT(sock_recv, 0, fine, 1, 0, good_, bad_);
  EXPECT_EQ(Read(0), WASI_OK);
  EXPECT_EQ(text_, "kept");
  char byte;
  EXPECT_EQ(recv(ends[1], &byte, 1, MSG_DONTWAIT), -1);
}

TEST_P(FaultTest, AnEmptyMemoryHasOnlyTheEmptyRange) {
  SetMemoryBytes(0);
  EXPECT_FAULT(random_get, bad_, 0);
  EXPECT_FAULT(random_get, 0, 1);
  EXPECT_EQ(ingot_wasi_random_get(memory(), 0, 0), WASI_OK);
}

}  // namespace
}  // namespace wasi_test
