// Compares the analyses with their definitions, computed the slow way on random graphs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>
#include <vector>

#include "pipeline/analysis/analyses.h"
#include "pipeline/analysis/frequencies.h"
#include "pipeline/analysis/post_dominators.h"
#include "pipeline/formats/formats.h"

namespace ingot::analysis {
namespace {

using ir::Graph;
using Nodes = std::set<uint32_t>;

Graph RandomGraph(std::mt19937& random) {
  const uint32_t size = 2 + random() % 14;
  std::vector<Graph::Arc> arcs;
  for (uint32_t from = 0; from < size; ++from) {
    for (uint32_t count = random() % 4; count > 0; --count) {
      arcs.emplace_back(from, 1 + random() % (size - 1));
    }
  }
  return Graph(size, arcs);
}

// What one or more arcs lead to from a node, staying among `within`.
Nodes Reached(const Graph& graph, uint32_t from, const Nodes& within) {
  Nodes reached;
  for (std::vector<uint32_t> pending = {from}; !pending.empty();) {
    const uint32_t node = pending.back();
    pending.pop_back();
    for (const uint32_t next : graph.Successors(node)) {
      if (within.contains(next) && reached.insert(next).second) pending.push_back(next);
    }
  }
  return reached;
}

// Checks the loops among `within`, which are those directly inside `parent`, and counts them all.
size_t CheckLoops(const Graph& graph, const LoopForest& forest, Nodes within, uint32_t parent) {
  const ir::DepthFirstWalk walk(graph, 0);
  size_t count = 0;
  for (const uint32_t header : walk.preorder) {
    if (!within.contains(header)) continue;
    Nodes body;
    for (const uint32_t node : Reached(graph, header, within)) {
      if (Reached(graph, node, within).contains(header)) body.insert(node);
    }
    EXPECT_EQ(forest.IsHeader(header), !body.empty());
    if (body.empty() || !forest.IsHeader(header)) {
      EXPECT_EQ(forest.LoopOf(header), parent);
      continue;
    }
    const uint32_t loop = forest.LoopOf(header);
    EXPECT_EQ(forest.loops()[loop].parent, parent);
    EXPECT_THAT(forest.Nodes(loop), testing::UnorderedElementsAreArray(body));
    bool has_side_entry = false;
    for (const uint32_t from : walk.preorder) {
      EXPECT_EQ(forest.Contains(loop, from), body.contains(from));
      for (const uint32_t to : graph.Successors(from)) {
        has_side_entry |= !body.contains(from) && body.contains(to) && to != header;
      }
    }
    EXPECT_EQ(forest.loops()[loop].irreducible, has_side_entry);
    for (const uint32_t node : body) within.erase(node);
    body.erase(header);
    count += 1 + CheckLoops(graph, forest, body, loop);
  }
  return count;
}

TEST(LoopForest, IsTheNestOfStronglyConnectedSets) {
  std::mt19937 random(1);
  size_t irreducible = 0;
  for (int round = 0; round < 2000; ++round) {
    const Graph graph = RandomGraph(random);
    const LoopForest forest(graph, 0);
    const std::vector<uint32_t> nodes = ir::DepthFirstWalk(graph, 0).preorder;
    ASSERT_EQ(CheckLoops(graph, forest, {nodes.begin(), nodes.end()}, kNoLoop),
              forest.loops().size());
    for (const auto& loop : forest.loops()) irreducible += loop.irreducible ? 1 : 0;
  }
  EXPECT_GT(irreducible, 100);
}

TEST(LoopForest, TakesADeepNestWithSideEntries) {
  constexpr uint32_t kDepth = 100'000;
  std::vector<Graph::Arc> arcs;
  for (uint32_t node = 0; node < 2 * kDepth; ++node) arcs.emplace_back(node, node + 1);
  for (uint32_t node = 1; node <= kDepth; ++node) {
    arcs.emplace_back(2 * kDepth + 1 - node, node);
    arcs.emplace_back(0, kDepth);
  }
  const LoopForest forest(Graph(2 * kDepth + 1, arcs), 0);
  EXPECT_EQ(forest.Depth(kDepth), kDepth);
  EXPECT_TRUE(forest.loops().front().irreducible);
}

TEST(ControlDependence, LeadsFromABranchToWhatOnlySomeOfItsEdgesMustReach) {
  std::mt19937 random(2);
  for (int round = 0; round < 1000; ++round) {
    const Graph graph = RandomGraph(random);
    const ir::DominatorTree after = PostDominators(graph, LoopForest(graph, 0));
    const Graph dependence = ControlDependence(graph, after);
    for (const uint32_t branch : ir::DepthFirstWalk(graph, 0).preorder) {
      ASSERT_TRUE(after.IsReachable(branch)) << "even in a loop with no way out";
      if (graph.Successors(branch).size() < 2) continue;
      Nodes decided;
      for (uint32_t node = 0; node < graph.size(); ++node) {
        if (node != branch && after.Dominates(node, branch)) continue;
        for (const uint32_t next : graph.Successors(branch)) {
          if (after.Dominates(node, next)) decided.insert(node);
        }
      }
      ASSERT_THAT(dependence.Successors(branch), testing::UnorderedElementsAreArray(decided));
    }
  }
}

class NestTest : public testing::Test {
 protected:
  ir::BlockId Block(absl::string_view name) const {
    for (const ir::BlockId id : function_.blocks.ids()) {
      if (function_.blocks[id].name == name) return id;
    }
    return {};
  }

  std::set<std::string> Names(absl::Span<const ir::ValueId> values) const {
    std::set<std::string> names;
    for (const ir::ValueId value : values) names.insert(function_.value_names[value]);
    return names;
  }

  const ir::Module module_ = formats::ReadModule(formats::Format::kText, "nest.ing", R"(
    func @f(%flag: bool, %early: i64, %late: i64) -> i64 raises () {
      jump outer(%early)
    outer(%i: i64):
      if %flag then inner else done
    inner:
      if %flag then middle else latch
    middle:
      if %flag then checks else latch
    checks:
      if %flag then inner else fail
    latch:
      jump outer(%i)
    fail:
      raise
    done:
      return %late
    })")
                                 .value();
  const ir::Function& function_ = module_.functions.front();
  Analyses analyses_{function_};
};

TEST_F(NestTest, LivenessFollowsUsesAroundLoops) {
  using testing::ElementsAre;
  const Liveness& liveness = analyses_.liveness();
  EXPECT_THAT(Names(liveness.LiveIn(Block("outer"))), ElementsAre("flag", "late"));
  EXPECT_THAT(Names(liveness.LiveIn(Block("checks"))), ElementsAre("flag", "i", "late"));
  EXPECT_THAT(Names(liveness.LiveOut(function_.blocks[Block("latch")].terminator)),
              ElementsAre("flag", "late"));
  EXPECT_TRUE(liveness.LiveIn(Block("fail")).empty());
  const Liveness of_bools(function_, analyses_.graph(),
                          [&](ir::ValueId value) { return function_.TypeOf(value) == ir::kBool; });
  EXPECT_THAT(Names(of_bools.LiveIn(Block("checks"))), ElementsAre("flag"));
}

TEST_F(NestTest, ALoopMultipliesByTenAndGivesBackWhatEntered) {
  const Frequencies frequencies(module_, function_, analyses_.graph(), analyses_.loops());
  EXPECT_NEAR(frequencies.Of(Block("outer")), 10, 0.01);
  EXPECT_NEAR(frequencies.Of(Block("inner")), 90, 0.1);
  EXPECT_NEAR(frequencies.Of(Block("latch")), 9, 0.1);
  EXPECT_NEAR(frequencies.Of(Block("done")), 1, 0.01);
  EXPECT_LT(frequencies.Of(Block("fail")), 0.01);
}

}  // namespace
}  // namespace ingot::analysis
