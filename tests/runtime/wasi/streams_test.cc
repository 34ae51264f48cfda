// The standard streams as pipes, files, terminals and sockets.
#include <netinet/in.h>
#include <sys/socket.h>

#include <chrono>
#include <climits>
#include <thread>

#include "tests/runtime/wasi/fixture.h"

namespace wasi_test {
namespace {

constexpr std::chrono::milliseconds kPause(30);

class StreamTest : public WasiTest {
 protected:
  // Makes one of a pair of sockets descriptor 0, and gives the other.
  int SocketAsStream(int kind) {
    int ends[2];
    EXPECT_EQ(socketpair(AF_UNIX, kind, 0, ends), 0);
    UseAsStream(ends[0]);
    return ends[1];
  }

  // It leaves the bytes in `text_` and the flags in `received_flags_`.
  WasiError Receive(uint32_t length, uint32_t flags = 0) {
    const Range buffer = {Reserve(length), length};
    const uint32_t flags_at = Reserve(sizeof(uint16_t));
    const WasiError error =
        ingot_wasi_sock_recv(memory(), 0, PutAll<Range>({buffer}), 1, flags, result_at_, flags_at);
    text_ = error == WASI_OK ? Text(buffer.at, Result()) : "";
    received_flags_ = Load<uint16_t>(flags_at);
    return error;
  }

  WasiError Send(const std::vector<Range>& parts) {
    return ingot_wasi_sock_send(memory(), 0, PutAll(parts), parts.size(), 0, result_at_);
  }

  void StopBlocking() {
    ASSERT_EQ(ingot_wasi_fd_fdstat_set_flags(memory(), 0, kFlagNonblocking), WASI_OK);
  }

  static std::jthread WriteLater(int host, const std::string& text) {
    return std::jthread([=] {
      std::this_thread::sleep_for(kPause);
      EXPECT_EQ(write(host, text.data(), text.size()), std::ssize(text));
    });
  }

  uint16_t received_flags_ = 0;
};

TEST_F(StreamTest, TheHostKeepsItsErrorStream) {
  const auto replace_stream = [&] {
    ingot_wasi_fd_renumber(memory(), Create("renumbered"), STDERR_FILENO);
    Write(STDERR_FILENO, "module");
    ingot_wasi_fd_close(memory(), STDERR_FILENO);
    Create("reopened");
    fputs("host", stderr);
    _exit(0);
  };
  EXPECT_EXIT(replace_stream(), testing::ExitedWithCode(0), "^host$");
  EXPECT_EQ(Contents(root_ / "renumbered"), "module");
  EXPECT_EQ(Contents(root_ / "reopened"), "");
}

TEST_F(StreamTest, NoFileTakesTheHostsNumberOfAMissingStream) {
  close(STDIN_FILENO);
  Restart();
  EXPECT_EQ(Read(0), WASI_EBADF);
  EXPECT_EQ(Write(Create("file"), "module"), WASI_OK);
  EXPECT_EQ(fcntl(STDIN_FILENO, F_GETFD), -1);
  EXPECT_EQ(Contents(root_ / "file"), "module");
}

TEST_F(StreamTest, ALogCanOnlyGrow) {
  MakeFile(outside_ / "log", "old ");
  UseAsStream(open((outside_ / "log").c_str(), O_WRONLY | O_APPEND));
  StopBlocking();
  EXPECT_EQ(DescriptorStatus(0).flags, kFlagAppend | kFlagNonblocking);
  EXPECT_EQ(ingot_wasi_fd_filestat_set_size(memory(), 0, 0), WASI_ENOTCAPABLE);
  EXPECT_EQ(ingot_wasi_fd_seek(memory(), 0, 0, kFromStart, result_at_), WASI_OK);
  EXPECT_EQ(Write(0, "new"), WASI_OK);
  EXPECT_EQ(Contents(outside_ / "log"), "old new");
}

TEST_F(StreamTest, OnlyATerminalLooksLikeOne) {
  UseAsStream(posix_openpt(O_RDWR | O_NOCTTY));
  EXPECT_EQ(DescriptorStatus(0).type, kTypeCharacterDevice);
  EXPECT_EQ(DescriptorStatus(0).rights & (kRightSeek | kRightTell), 0u);
  UseAsStream(open("/dev/null", O_RDONLY));
  EXPECT_EQ(DescriptorStatus(0).type, kTypeCharacterDevice);
  EXPECT_NE(DescriptorStatus(0).rights & kRightSeek, 0u);
}

TEST_F(StreamTest, APipeIsNeitherAFileNorASocket) {
  CloseLater(PipeAsStream(/*module_writes=*/true));
  EXPECT_EQ(Read(0), WASI_EBADF);
  EXPECT_EQ(ingot_wasi_fd_tell(memory(), 0, result_at_), WASI_ESPIPE);
  EXPECT_EQ(Send({Put("x")}), WASI_ENOTSOCK);
  EXPECT_EQ(ingot_wasi_sock_shutdown(memory(), 0, kShutRead), WASI_ENOTSOCK);
}

TEST_F(StreamTest, ANonblockingReadLeavesTheHostsFlagsAlone) {
  const int peer = PipeAsStream(/*module_writes=*/false);
  StopBlocking();
  EXPECT_EQ(fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK, 0);
  EXPECT_EQ(Read(0), WASI_EAGAIN);
  close(peer);
  EXPECT_EQ(Read(0), WASI_OK);
  EXPECT_EQ(text_, "");
}

TEST_F(StreamTest, ANonblockingWriteStopsWhenThePipeIsFull) {
  const int peer = CloseLater(PipeAsStream(/*module_writes=*/true));
  StopBlocking();
  const uint32_t list = PutAll<Range>({Put(std::string(2 << 20, 'x'))});
  int written = 0;
  WasiError error;
  while ((error = ingot_wasi_fd_write(memory(), 0, list, 1, result_at_)) == WASI_OK) {
    written += Result();
  }
  EXPECT_EQ(error, WASI_EAGAIN);
  EXPECT_GT(written, 0);
  EXPECT_LE(written, fcntl(peer, F_GETPIPE_SZ));
}

TEST_F(StreamTest, ABlockingReadOutlastsSignalsAndTheHostsFlags) {
  for (const int host_flags : {0, O_NONBLOCK}) {
    const auto writer = WriteLater(CloseLater(PipeAsStream(false, host_flags)), "late");
    const Interruptions interruptions;
    EXPECT_EQ(Read(0), WASI_OK);
    EXPECT_EQ(text_, "late");
  }
}

TEST_F(StreamTest, ABlockingWriteIsWholeDespiteSignalsAndTheHostsFlags) {
  std::string half;
  for (int number = 0; number < 50000; ++number) half += std::to_string(number);
  const uint32_t list = PutAll<Range>({Put(half), Put(half)});
  for (const int host_flags : {0, O_NONBLOCK}) {
    const int peer = CloseLater(PipeAsStream(/*module_writes=*/true, host_flags));
    std::string received;
    std::jthread reader([&] {
      std::this_thread::sleep_for(kPause);
      char buffer[PIPE_BUF];
      for (ssize_t bytes; (bytes = TEMP_FAILURE_RETRY(read(peer, buffer, sizeof(buffer)))) > 0;) {
        received.append(buffer, bytes);
      }
    });
    const Interruptions interruptions;
    EXPECT_EQ(ingot_wasi_fd_write(memory(), 0, list, 2, result_at_), WASI_OK);
    EXPECT_EQ(Result(), 2 * half.size());
    UseAsStream(open("/dev/null", O_RDONLY));
    reader.join();
    EXPECT_TRUE(received == half + half);
  }
}

TEST_F(StreamTest, ReceivesByPeekingAndWaiting) {
  const int peer = CloseLater(SocketAsStream(SOCK_STREAM));
  EXPECT_EQ(DescriptorStatus(0).type, kTypeStreamSocket);
  EXPECT_EQ(Read(0, 0), WASI_OK);
  ASSERT_EQ(write(peer, "ab", 2), 2);
  EXPECT_EQ(Receive(4, kReceivePeek), WASI_OK);
  EXPECT_EQ(text_, "ab");
  const auto writer = WriteLater(peer, "cd");
  const Interruptions interruptions;
  EXPECT_EQ(Receive(4, kReceiveAll), WASI_OK);
  EXPECT_EQ(text_, "abcd");
  StopBlocking();
  EXPECT_EQ(Receive(4), WASI_EAGAIN);
  EXPECT_EQ(Receive(4, kReceiveAll << 1), WASI_EINVAL);
}

TEST_F(StreamTest, ADatagramStaysOneMessage) {
  const int peer = CloseLater(SocketAsStream(SOCK_DGRAM));
  EXPECT_EQ(DescriptorStatus(0).type, kTypeDatagramSocket);
  char buffer[3 * IOV_MAX];
  ASSERT_EQ(Send(std::vector<Range>(2 * IOV_MAX, Put("x"))), WASI_OK);
  EXPECT_EQ(recv(peer, buffer, sizeof(buffer), MSG_DONTWAIT), 2 * IOV_MAX);
  ASSERT_EQ(Send({Put("")}), WASI_OK);
  EXPECT_EQ(recv(peer, buffer, sizeof(buffer), MSG_DONTWAIT), 0);
  ASSERT_EQ(write(peer, "long", 4), 4);
  EXPECT_EQ(Receive(2), WASI_OK);
  EXPECT_EQ(text_, "lo");
  EXPECT_EQ(received_flags_, kReceivedTruncated);
}

TEST_F(StreamTest, SendingToAClosedPeerRaisesNoSignal) {
  close(SocketAsStream(SOCK_STREAM));
  EXPECT_EQ(Send({Put("x")}), WASI_EPIPE);
  EXPECT_EQ(Write(0, "x"), WASI_EPIPE);
}

TEST_F(StreamTest, AcceptsAndShutsDownAConnection) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* address = reinterpret_cast<sockaddr*>(&loopback);
  socklen_t length = sizeof(loopback);
  ASSERT_EQ(bind(listener, address, length), 0);
  ASSERT_EQ(listen(listener, 1), 0);
  ASSERT_EQ(getsockname(listener, address, &length), 0);
  UseAsStream(listener);
  StopBlocking();
  EXPECT_EQ(ingot_wasi_sock_accept(memory(), 0, 0, result_at_), WASI_EAGAIN);
  EXPECT_EQ(ingot_wasi_sock_accept(memory(), 0, kFlagAppend, result_at_), WASI_EINVAL);
  ASSERT_EQ(ingot_wasi_fd_fdstat_set_flags(memory(), 0, 0), WASI_OK);

  const int client = CloseLater(socket(AF_INET, SOCK_STREAM, 0));
  ASSERT_EQ(connect(client, address, length), 0);
  ASSERT_EQ(ingot_wasi_sock_accept(memory(), 0, kFlagNonblocking, result_at_), WASI_OK);
  const uint32_t connection = Result();
  EXPECT_EQ(Read(connection), WASI_EAGAIN);
  EXPECT_EQ(Write(connection, "bye"), WASI_OK);
  EXPECT_EQ(ingot_wasi_sock_shutdown(memory(), connection, 0), WASI_EINVAL);
  ASSERT_EQ(ingot_wasi_sock_shutdown(memory(), connection, kShutWrite), WASI_OK);
  char buffer[10];
  EXPECT_EQ(recv(client, buffer, sizeof(buffer), MSG_WAITALL), 3);
}

}  // namespace
}  // namespace wasi_test
