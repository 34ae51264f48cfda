// Profiles of edges: their format, and how they find their way into a module, also a changed one.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "pipeline/analysis/run_counts.h"
#include "pipeline/passes/profile/count_edges.h"
#include "pipeline/passes/profile/edge_sites.h"
#include "pipeline/passes/profile/use_profile.h"
#include "tests/pipeline/ir/read.h"
#include "tests/pipeline/passes/run_passes.h"

namespace ingot::tests {
namespace {

using absl::StrCat;
using passes::EdgeProfile;
using passes::EdgeSites;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kLoop[] = R"(
export func @count(%n: i64) -> i64 {
  %start = add %n, 100
  jump first
first:
  jump loop(%start, 0)
loop(%i: i64, %odd: i64):
  %done = eq %i, 0
  if %done then stop else body
body:
  %next = sub %i, 1
  %bit = and %i, 1
  switch %bit { 0: loop(%next, %odd), default: found }
found:
  %more = add %odd, 1
  jump loop(%next, %more)
stop:
  return %odd
})";

// What two runs of the loop, of 500 turns each, would write, with `zeros` after each count.
std::string ProfileOfLoop(absl::string_view zeros = "") {
  const EdgeSites sites(ir::MustRead(kLoop).functions.front());
  return StrCat("ingot-edges 1\nfunction ", absl::Hex(sites.hash), " 2\nbranch ",
                absl::Hex(sites.branches.at(0).hash), " 2 1000", zeros, "\nbranch ",
                absl::Hex(sites.branches.at(1).hash), " 400", zeros, " 600", zeros, "\nend\n");
}

struct Steered {
  Steered(absl::string_view program, absl::string_view text) : module(ir::MustRead(program)) {
    EdgeProfile profile;
    EXPECT_EQ(profile.Add("a.prof", text), absl::OkStatus());
    match = passes::UseProfile(module, profile);
  }

  std::vector<uint32_t> WeightsOf(const char* block) const {
    std::vector<uint32_t> weights;
    for (const ir::Edge& edge : function.blocks[ir::BlockNamed(function, block)].terminator.edges) {
      weights.push_back(edge.weight);
    }
    return weights;
  }

  ir::Module module;
  const ir::Function& function = module.functions.front();
  passes::ProfileMatch match;
};

TEST(EdgeProfileTest, CountsBecomeWeightsWhateverThingsAreCalled) {
  const Steered steered(absl::StrReplaceAll(kLoop, {{"@count", "@other"}, {"%i", "%index"}}),
                        ProfileOfLoop());
  EXPECT_EQ(steered.match.same_functions, 1);
  EXPECT_EQ(steered.function.runs, 2);
  EXPECT_THAT(steered.WeightsOf("loop"), ElementsAre(3, 1001));
  EXPECT_THAT(steered.WeightsOf("body"), ElementsAre(401, 601));
}

TEST(EdgeProfileTest, TheCountsOfBlocksFollow) {
  const Steered steered(kLoop, ProfileOfLoop());
  const analysis::RunCounts counts(steered.function);
  const auto count_of = [&](const char* name) {
    return counts.Of(ir::BlockNamed(steered.function, name));
  };
  EXPECT_EQ(count_of("first"), 2);
  EXPECT_EQ(count_of("loop"), 1002);
  EXPECT_EQ(count_of("found"), 600);
  EXPECT_EQ(analysis::LeastHotCount(steered.module), 600);
  EXPECT_EQ(analysis::LeastHotCount(ir::MustRead(kLoop)), UINT64_MAX);
}

TEST(EdgeProfileTest, AChangedFunctionKeepsTheBranchesAwayFromTheEdit) {
  const Steered steered(absl::StrReplaceAll(kLoop, {{"add %odd, 1", "mul %odd, 3"}}),
                        ProfileOfLoop());
  EXPECT_EQ(steered.match.changed_functions, 1);
  EXPECT_THAT(steered.WeightsOf("loop"), ElementsAre(3, 1001));
  EXPECT_THAT(steered.WeightsOf("body"), ElementsAre(0, 0));
}

TEST(EdgeProfileTest, AnUnknownFunctionIsNotTakenForCold) {
  const Steered steered("export func @f() {\n  return\n}", ProfileOfLoop());
  EXPECT_EQ(steered.match.unknown_functions, 1);
  EXPECT_EQ(steered.function.runs, std::nullopt);
}

TEST(EdgeProfileTest, ProfilesInARowAreSummedWithAnyLineEnds) {
  const std::string windows = absl::StrReplaceAll(ProfileOfLoop(), {{"\n", "\r\n"}});
  const Steered steered(kLoop, StrCat("\xEF\xBB\xBF", windows, ProfileOfLoop()));
  EXPECT_EQ(steered.function.runs, 4);
  EXPECT_THAT(steered.WeightsOf("body"), ElementsAre(801, 1201));
}

TEST(EdgeProfileTest, HugeCountsKeepTheirRatio) {
  const Steered steered(kLoop, ProfileOfLoop("000000000000"));
  const std::vector<uint32_t> weights = steered.WeightsOf("body");
  EXPECT_NEAR(1.0 * weights[1] / weights[0], 1.5, 0.001);
  EXPECT_EQ(steered.function.runs, 1);
}

// Stored profiles hold these numbers.
TEST(EdgeProfileTest, TheHashesStay) {
  EXPECT_EQ(ProfileOfLoop(),
            "ingot-edges 1\nfunction f8decf00a636fb12 2\nbranch 45f895d424530226 2 1000\n"
            "branch bb29a71ba04b7fb3 400 600\nend\n");
}

TEST(EdgeProfileTest, ABadFileIsRefusedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "a.prof:1:1: error: the profile is truncated"},
      {"ingot-edges 1\nfunction 1f 2\n", "the profile is truncated"},
      {"ingot-profile 1\n", "a.prof:1:1: error: this is no profile of edges"},
      {"ingot-edges 2\nend\n", "not version 1"},
      {"ingot-edges 1\nbranch 1f 2 3\nend\n", "a.prof:2:1: error: expected"},
      {"ingot-edges 1\nfunction 1f 2\nbranch 1f -2 3\nend\n", "a.prof:3:1: error: expected"},
      {"ingot-edges 1\nend\nend\n", "a.prof:3:1"},
  };
  for (const auto& [text, words] : cases) {
    EXPECT_THAT(RefusalOf(EdgeProfile().Add("a.prof", text)), HasSubstr(words));
  }
}

TEST(EdgeProfileTest, CountingTakesAModuleOnceAndBeforeLayout) {
  ir::Module module = ir::MustRead(kLoop);
  ASSERT_EQ(passes::CountEdges(module), absl::OkStatus());
  EXPECT_THAT(RefusalOf(passes::CountEdges(module)), HasSubstr("instrumented already"));
  module = RunPasses("shrink,layout", std::move(module)).value();
  EXPECT_THAT(std::string(passes::CountEdges(module).message()), HasSubstr("before layout"));
}

}  // namespace
}  // namespace ingot::tests
