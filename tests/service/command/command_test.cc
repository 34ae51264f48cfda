// Exit statuses, outputs, reports and counts.
#include "service/command/command.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "pipeline/support/files.h"
#include "service/api/failure.h"
#include "service/command/reports.h"
#include "service/command/settings.h"
#include "service/command/stats_file.h"

namespace ingot::client {
namespace {

using ::testing::EndsWith;

TEST(Settings, AreReadAsPeopleWriteThem) {
  const Settings::Values expected = {
      {"server", "a:1, b:2"}, {"cache_dir", "/app/my #1"}, {"read_only", "yes"}, {"tls_ca", ""}};
  EXPECT_EQ(*Settings::Parse("/app/conf/file",
                             "\ufeff# Ours.\r\n server=a:1, b:2 # Both.\r\n\r\n"
                             "cache_dir = \"../my #1\"\r\nread_only\t= yes\r\ntls_ca ="),
            expected);
}

TEST(Settings, AFaultHasItsPlaceAndWhatWasExpected) {
  for (const auto& [text, start] : std::map<std::string, std::string>{
           {"\n  server", "file:2:3: error: expected NAME = VALUE"},
           {"token = secret", "file:1:1: error: expected one of the settings server, token_file"},
           {"tls = maybe", "file:1:7: error: expected true or false"},
           {"timeout = soon", "file:1:11: error: expected a time"}}) {
    const absl::Status status = Settings::Parse("file", text).status();
    EXPECT_EQ(ExitStatusOf(status), kWrongUsage);
    EXPECT_THAT(std::string(status.message()), ::testing::StartsWith(start));
  }
}

TEST(ExitStatus, FollowsFromTheKindOfError) {
  const absl::Status full = absl::ResourceExhaustedError("full");
  EXPECT_EQ(ExitStatusOf(absl::OkStatus()), 0);
  EXPECT_EQ(ExitStatusOf(BlameInput(absl::OkStatus())), 0);
  EXPECT_EQ(ExitStatusOf(BlameInput(full)), 1);
  EXPECT_EQ(ExitStatusOf(RequestError("a", "too large", full.code())), 1);
  EXPECT_EQ(ExitStatusOf(absl::NotFoundError("")), 1);
  EXPECT_EQ(ExitStatusOf(UsageError("")), 2);
  EXPECT_EQ(ExitStatusOf(full), 3);
  EXPECT_EQ(ExitStatusOf(absl::CancelledError("by the server")), 3);
  EXPECT_EQ(ExitStatusOf(absl::CancelledError()), 130);
}

TEST(WriteOutput, GoesThroughALinkAndBlamesTheUserForAFailure) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  const std::string file = folder.path() + "/file", link = folder.path() + "/link";
  ASSERT_TRUE(WriteOutput(file, "old").ok());
  std::filesystem::create_symlink(file, link);
  ASSERT_TRUE(WriteOutput(link, "new").ok());
  EXPECT_EQ(ReadFile(file).value(), "new");
  EXPECT_EQ(ExitStatusOf(CheckNotAnInput(link, {file})), kWrongUsage);
  EXPECT_EQ(ExitStatusOf(WriteOutput(file + "/below", "")), kInputRejected);
  EXPECT_EQ(ExitStatusOf(WriteOutput("/dev/full", "x")), kInputRejected);
}

TEST(Reports, JsonKeepsItsKeysInOrder) {
  v1::CompileResponse response;
  response.set_cache(v1::CACHE_RESULT_HIT);
  response.set_cache_tier("disk");
  response.set_key("k");
  EXPECT_EQ(JsonReport(response, {{"t", "\"\xff", 3}}),
            R"({"cache":"hit","cache_tier":"disk","artifacts":[{"target":"t","path":"\")"
            "\ufffd"
            R"(","bytes":3}],"passes":[],"functions":{"total":0,"reused":0},"key":"k",)"
            R"("queue_seconds":0.0,"compile_seconds":0.0})");
  EXPECT_THAT(JsonReport(response, {}, LaunchReport{.source_hit = true}),
              EndsWith(R"(,"source_hit":true,"local_fallback":null})"));
  EXPECT_THAT(JsonReport(response, {}, LaunchReport{.local_fallback = "not-clang"}),
              EndsWith(R"(,"source_hit":false,"local_fallback":"not-clang"})"));
}

TEST(Reports, ColumnsAreAsWideAsTheirPaddedCells) {
  EXPECT_EQ(FormatColumns({{"a", "b"}, {"long", "c"}, {"a lone cell"}}, " "),
            " a     b\n long  c\n a lone cell\n");
}

TEST(Stats, AreSummedInTheirFileAndShownWithEachServers) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  const std::string cache = folder.path() + "/new";
  v1::Stats one;
  (*one.mutable_hits())["disk"] = 1;
  AddToStatsFile(cache, one);
  AddToStatsFile(cache, one);
  const v1::Stats own = ReadStatsFile(cache, /*zero=*/true);
  EXPECT_TRUE(ReadStatsFile(cache, /*zero=*/false).hits().empty());

  const ServerStats servers = {{"a:1", absl::UnavailableError("down")}};
  EXPECT_EQ(StatsJson(own, servers),
            R"({"hits":2,"hits_by_tier":{"disk":2},"partial_hits":0,"misses":0,)"
            R"("seconds_saved":0.0,"source_hits":0,"local_fallbacks":0,)"
            R"("local_fallbacks_by_reason":{},"servers":{"a:1":{"error":"down"}}})"
            "\n");
  EXPECT_THAT(StatsTable(own, servers), EndsWith("0.0 s\nServer a:1\n  down\n"));
}

}  // namespace
}  // namespace ingot::client
