#include "service/cli/mlton/translation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_split.h"

namespace ingot::mlton {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using Words = std::vector<std::string>;

Arguments Parse(absl::string_view line) { return *ParseArguments(absl::StrSplit(line, ' ')); }
Words Translate(absl::string_view line) { return *TranslateToBuild(Parse(line)); }
std::string Refusal(absl::string_view line) {
  return std::string(TranslateToBuild(Parse(line)).status().message());
}

TEST(Arguments, AreSpelledAsTheyWereRead) {
  const Words words =
      absl::StrSplit("@MLton ram-slop 0.7 -- -const x -target-link-opt linux -lm a.mlb b.c", ' ');
  EXPECT_EQ(ParseArguments(words)->Spell(), words);
}

TEST(Arguments, AFlagWithoutItsValueIsNamed) {
  EXPECT_THAT(std::string(ParseArguments({"-output"}).status().message()),
              HasSubstr("-output needs a value"));
}

TEST(Translation, OutputsLandWhereMltonPutsThem) {
  EXPECT_THAT(Translate("src/a.mlb"), Contains("--output=src/a"));
  EXPECT_THAT(Translate("-format archive src/a.mlb"), Contains("--output=src/a.a"));
  EXPECT_THAT(Translate("-output one -output two a.sml"), Contains("--output=two"));
}

TEST(Translation, AnOptionIsSplitUnlessQuoted) {
  EXPECT_THAT(Translate("-link-opt -la\t-lb a.sml"),
              IsSupersetOf({"--cc-arg=-la", "--cc-arg=-lb"}));
  EXPECT_THAT(Translate("-link-opt-quote -la\t-lb a.sml"), Contains("--cc-arg=-la\t-lb"));
}

TEST(Translation, EachOptionGoesToItsOwnStep) {
  EXPECT_THAT(Translate("-cc-opt -DC -as-opt -DA -link-opt -lb a.sml"),
              IsSupersetOf({"--c-arg=-DC", "--as-arg=-DA", "--cc-arg=-lb"}));
}

TEST(Translation, MltonListsSourcesWithoutTheTarget) {
  EXPECT_EQ(TranslateToMlton(Parse("-target riscv64-linux-gnu -stop f a.mlb")),
            (Words{"-stop", "f", "a.mlb"}));
}

TEST(Translation, AnOptionForAnotherPlatformIsLeftOut) {
  const Words words = Translate("-target-link-opt darwin -la -target-link-opt linux -lb a.sml");
  EXPECT_THAT(words, Not(Contains("--cc-arg=-la")));
  EXPECT_THAT(words, Contains("--cc-arg=-lb"));
}

TEST(Translation, WhatTunesMltonsBackEndChangesNothing) {
  EXPECT_EQ(Translate("-codegen c a.sml"), Translate("a.sml"));
}

TEST(Translation, WhatCannotBeHonouredIsRefusedByName) {
  EXPECT_THAT(Refusal("-stop g a.sml"), HasSubstr("-stop g is not supported"));
  EXPECT_THAT(Refusal("-outptu a a.sml"), HasSubstr("no flag -outptu"));
  EXPECT_THAT(Refusal("a.sml b.sml"), HasSubstr("not b.sml"));
}

TEST(Translation, ModesWithoutABackEndAreMltons) {
  EXPECT_TRUE(NeedsBackEnd(Parse("a.sml b.c")));
  for (const char* line : {"-stop tc a.sml", "-stop f a.mlb", "-show path-map", "-stop o b.c"}) {
    EXPECT_FALSE(NeedsBackEnd(Parse(line))) << line;
  }
}

}  // namespace
}  // namespace ingot::mlton
