// Waiting for clocks and descriptors with poll_oneoff.
#include <sys/socket.h>

#include "tests/runtime/wasi/fixture.h"

namespace wasi_test {
namespace {

constexpr uint64_t kShort = 20 * kMillisecond;

WasiSubscription Clock(uint64_t timeout, uint32_t clock = kClockMonotonic, uint16_t flags = 0) {
  return {.type = kEventClock, .subject = clock, .timeout = timeout, .clock_flags = flags};
}
WasiSubscription Readable(uint32_t fd) { return {.type = kEventRead, .subject = fd}; }
WasiSubscription Writable(uint32_t fd) { return {.type = kEventWrite, .subject = fd}; }

class PollTest : public WasiTest {
 protected:
  // An event's user data is the index of its subscription. The events overwrite the subscriptions.
  std::vector<WasiEvent> Poll(std::vector<WasiSubscription> subscriptions) {
    const size_t count = subscriptions.size();
    for (size_t index = 0; index < count; ++index) subscriptions[index].user_data = index;
    const uint32_t at = PutAll(subscriptions);
    EXPECT_EQ(ingot_wasi_poll_oneoff(memory(), at, at, count, result_at_), WASI_OK);
    std::vector<WasiEvent> events(Result());
    memcpy(events.data(), Bytes(at), events.size() * sizeof(WasiEvent));
    return events;
  }

  WasiEvent OnlyEvent(const std::vector<WasiSubscription>& subscriptions) {
    const std::vector<WasiEvent> events = Poll(subscriptions);
    EXPECT_EQ(events.size(), 1u);
    return events.at(0);
  }

  uint64_t Now(uint32_t clock) {
    EXPECT_EQ(ingot_wasi_clock_time_get(memory(), clock, 0, result_at_), WASI_OK);
    return Load<uint64_t>(result_at_);
  }
};

TEST_F(PollTest, TheEarliestClockEndsTheWaitAndSignalsDoNot) {
  const Interruptions interruptions;
  for (const uint32_t clock : {kClockRealtime, kClockMonotonic}) {
    const uint64_t start = Now(kClockMonotonic);
    const WasiEvent event = OnlyEvent({Clock(UINT64_MAX, clock), Clock(kShort, clock)});
    EXPECT_GE(Now(kClockMonotonic) - start, kShort);
    EXPECT_EQ(event.user_data, 1u);
    EXPECT_EQ(event.error, WASI_OK);
  }
}

TEST_F(PollTest, WaitsUntilAnAbsoluteTime) {
  for (const uint32_t clock : {kClockRealtime, kClockMonotonic}) {
    const uint64_t deadline = Now(clock) + kShort;
    EXPECT_EQ(OnlyEvent({Clock(deadline, clock, kClockIsAbsolute)}).error, WASI_OK);
    EXPECT_GE(Now(clock), deadline);
    EXPECT_EQ(Poll({Clock(deadline, clock, kClockIsAbsolute), Clock(0)}).size(), 2u);
  }
}

TEST_F(PollTest, APipeIsReadableWithBytesOrAHangup) {
  const int peer = PipeAsStream(/*module_writes=*/false);
  EXPECT_EQ(OnlyEvent({Readable(0), Clock(kShort)}).type, kEventClock);
  ASSERT_EQ(write(peer, "abc", 3), 3);
  const WasiEvent event = OnlyEvent({Clock(UINT64_MAX), Readable(0)});
  EXPECT_EQ(event.type, kEventRead);
  EXPECT_EQ(event.bytes, 3u);
  EXPECT_EQ(event.flags, 0);
  close(peer);
  EXPECT_EQ(OnlyEvent({Readable(0)}).flags, kEventHangup);
}

TEST_F(PollTest, TheDirectionsOfOneDescriptorAreSeparate) {
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  CloseLater(ends[1]);
  UseAsStream(ends[0]);
  EXPECT_EQ(OnlyEvent({Readable(0), Writable(0)}).type, kEventWrite);
}

TEST_F(PollTest, FilesAreAlwaysReadyHoweverManyTheSubscriptions) {
  MakeFile(root_ / "file", "abcde");
  const uint32_t fd = Create("file");
  ASSERT_EQ(Read(fd, 2), WASI_OK);
  EXPECT_EQ(OnlyEvent({Readable(fd)}).bytes, 3u);
  std::vector<WasiSubscription> many(50000, Writable(Create("other")));
  many.push_back(Readable(fd));
  EXPECT_EQ(Poll(many).size(), many.size());
}

TEST_F(PollTest, ABadSubscriptionIsAnEvent) {
  EXPECT_EQ(OnlyEvent({Clock(UINT64_MAX), Readable(99)}).error, WASI_EBADF);
  EXPECT_EQ(OnlyEvent({Readable(Open("file", kOpenCreate, kRightRead))}).error, WASI_ENOTCAPABLE);
  EXPECT_EQ(OnlyEvent({Clock(kShort, kClockCount)}).error, WASI_EINVAL);
  EXPECT_EQ(OnlyEvent({Clock(kShort, kClockProcess)}).error, WASI_ENOTSUP);
}

TEST_F(PollTest, RefusesAnEmptyOrMalformedList) {
  const uint32_t at = PutAll<WasiSubscription>({{.type = kEventTypeCount}});
  EXPECT_EQ(ingot_wasi_poll_oneoff(memory(), at, at, 0, result_at_), WASI_EINVAL);
  EXPECT_EQ(ingot_wasi_poll_oneoff(memory(), at, at, 1, result_at_), WASI_EINVAL);
}

}  // namespace
}  // namespace wasi_test
