// The messages between the daemon and a job, which the daemon does not trust.
#include "service/job/job_messages.h"

#include <rapidcheck.h>

#include "pipeline/support/diagnostic.h"
#include "service/api/failure.h"
#include "tests/service/testing.h"

namespace ingot::server {
namespace {

using Code = absl::StatusCode;

std::string BytesOf(const codegen::Payload& payload) {
  std::string bytes;
  const auto append = [&](absl::string_view piece) {
    bytes += std::string(piece);
    return absl::OkStatus();
  };
  EXPECT_THAT(payload.Read(append), IsOk());
  EXPECT_EQ(bytes.size(), payload.size());
  return bytes;
}

TEST(JobMessagesTest, AJobArrivesWithItsContent) {
  const auto request = FromText<v1::CompileRequest>("inputs { name: 'a' } options { passes: 'p' }");
  const Spool content("content");
  const v1::CompileRequest job = DecodeJob(BytesOf(EncodeJob(request, {&content})));
  EXPECT_EQ(job.ShortDebugString(),
            R"(inputs { name: "a" content: "content" } options { passes: "p" })");
}

TEST(JobMessagesTest, UnitsArriveWholeOrAreRefused) {
  const codegen::Options options{.target = {.triple = "triple"}};
  const std::vector<codegen::Symbol> symbols = {{"other"}, {"own"}};
  const codegen::Unit unit{
      "bytes", {1, 0}, /*is_function=*/true, /*is_direct=*/true, /*instructions=*/7, {1, 2, 3}};
  const std::string bytes = EncodeUnits({options, {&unit}, symbols}, /*with_names=*/true);
  const ReceivedUnits received = DecodeUnits(bytes).value();
  EXPECT_EQ(received.triple, "triple");
  const codegen::Unit& copy = received.units.at(0);
  EXPECT_EQ(std::tie(copy.bytes, copy.is_function, copy.instructions, copy.fingerprint.layout),
            std::tie(unit.bytes, unit.is_function, unit.instructions, unit.fingerprint.layout));
  EXPECT_EQ(received.symbols.at(copy.symbols.at(0)).name, "own");

  for (size_t size = 0; size < bytes.size(); ++size) {
    const absl::StatusOr<ReceivedUnits> cut = DecodeUnits(bytes.substr(0, size));
    EXPECT_TRUE(!cut.ok() || cut->units.empty()) << size;
  }
  EXPECT_THAT(DecodeUnits(std::string(64, '\xff')), Fails(Code::kInternal, "malformed"));
}

TEST(JobMessagesTest, OutputsArriveWithTheirTimingsAndTheirTrace) {
  driver::Trace daemons, jobs;
  {
    const driver::Trace::Span span(&daemons, "llvm");
  }
  const CompiledBatch sent{{{std::make_shared<std::string>("object"), /*reused=*/true}},
                           {{.name = "stage", .user_seconds = 2}}};
  const CompiledBatch got = DecodeCompiled(BytesOf(EncodeCompiled(sent, &daemons)), &jobs);
  EXPECT_EQ(*got.units.at(0).output, "object");
  EXPECT_TRUE(got.units[0].reused);
  EXPECT_EQ(got.stages.at(0).user_seconds, 2);
  EXPECT_EQ(jobs.Events().at(0).end, daemons.Events().at(0).end);
}

TEST(JobMessagesTest, AnErrorKeepsItsPlaceButCannotAskForARetry) {
  const absl::Status fault = ToStatus({.message = "bad", .file = "f", .line = 3, .column = 4});
  EXPECT_EQ(DecodeOutcome(EncodeOutcome(fault)).status(), fault);
  const absl::Status busy = DecodeOutcome(EncodeOutcome(BusyError("b", absl::Seconds(1)))).status();
  EXPECT_FALSE(RetryDelay(busy).has_value());
  for (const Code code : {Code::kUnavailable, Code::kNotFound, Code::kCancelled}) {
    EXPECT_THAT(DecodeOutcome(EncodeOutcome(absl::Status(code, "x"))), Fails(Code::kInternal, "x"));
  }
  const absl::Status wordy = absl::InvalidArgumentError(std::string(3 << 20, 'x'));
  EXPECT_THAT(DecodeOutcome(EncodeOutcome(wordy)), Fails(Code::kInvalidArgument, "xxx"));
}

TEST(JobMessagesTest, AStageIsAShortWord) {
  EXPECT_EQ(DecodeStage("gc-roots").value(), "gc-roots");
  EXPECT_FALSE(DecodeStage("two\nlines").ok());
  EXPECT_FALSE(DecodeStage(std::string(100, 'x')).ok());
}

TEST(JobMessagesTest, AnyBytesGiveAResultOrAnErrorThatIsFinal) {
  EXPECT_TRUE(rc::check([](const std::string& bytes, char code) {
    const absl::Status status = DecodeOutcome(bytes + codegen::AsTail({code})).status();
    RC_ASSERT(!status.ok());
    RC_ASSERT(!absl::IsUnavailable(status) && !RetryDelay(status));
    const absl::StatusOr<ReceivedUnits> received = DecodeUnits(bytes);
    if (received.ok()) RC_ASSERT(received->units.size() <= bytes.size() / 48);
  }));
}

}  // namespace
}  // namespace ingot::server
