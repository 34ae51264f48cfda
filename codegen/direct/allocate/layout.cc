#include "codegen/direct/allocate/layout.h"

#include <algorithm>
#include <queue>
#include <tuple>

#include "absl/container/inlined_vector.h"

namespace ingot::codegen::direct {
namespace {

// An edge is rare if a sibling is this much likelier, and its target runs seldom too. The second
// test spares the exit of a loop that a profile saw go round many times.
constexpr float kRareEdge = 32, kRareTarget = 16;

std::vector<uint32_t> RarityOf(const Function& function) {
  std::vector<uint32_t> rarity(function.blocks.size(), kNone);
  std::vector<BlockId> open, rarer = {0};
  for (uint32_t level = 0; !rarer.empty(); ++level) {
    open.swap(rarer);
    while (!open.empty()) {
      const BlockId id = open.back();
      open.pop_back();
      if (rarity[id] != kNone) continue;
      rarity[id] = level;
      const auto edges = Slice(function.edges, function.blocks[id].edges);
      float likeliest = 0;
      for (const Edge& edge : edges) likeliest = std::max(likeliest, edge.frequency);
      for (const Edge& edge : edges) {
        const bool is_rare =
            edge.frequency * kRareEdge < likeliest &&
            function.blocks[edge.to].frequency * kRareTarget < function.blocks[id].frequency;
        if (rarity[edge.to] == kNone) (is_rare ? rarer : open).push_back(edge.to);
      }
    }
  }
  return rarity;
}

class Placer {
 public:
  Placer(const Function& function, Layout& layout)
      : function_(function), layout_(layout), waiting_(function.blocks.size(), 0) {
    for (const Edge& edge : function.edges) waiting_[edge.to] += IsAwaited(edge) ? 1 : 0;
  }

  void Run() {
    Place(0);
    // Where a loop has several entries, the blocks that were reached may all still be waiting.
    for (size_t next = 0; next < reached_.size();) {
      if (ready_.empty()) {
        Place(reached_[next++]);
      } else {
        const BlockId best = ready_.top().block;
        ready_.pop();
        Place(best);
      }
    }
  }

 private:
  // The greatest is placed next: the least rare, then the deepest in loops, then the latest.
  struct Ready {
    int64_t commonness;
    uint32_t depth, sequence;
    BlockId block;
    friend auto operator<=>(const Ready&, const Ready&) = default;
  };

  bool IsAwaited(const Edge& edge) const {
    return layout_.rarity[edge.from] <= layout_.rarity[edge.to] &&
           layout_.rarity[edge.from] != kNone && !function_.IsBackEdge(edge);
  }

  // A header counts as outside its loop, so that one loop is finished before the next begins.
  uint32_t DepthOf(BlockId id) const {
    const uint32_t loop = function_.blocks[id].loop;
    if (loop == analysis::kNoLoop) return 0;
    return function_.loops[loop].depth - (function_.IsHeader(id) ? 1 : 0);
  }

  void Place(BlockId id) {
    if (layout_.rank[id] != kNone) return;
    layout_.rank[id] = layout_.order.size();
    layout_.order.push_back(id);
    absl::InlinedVector<const Edge*, 4> edges;
    for (const Edge& edge : Slice(function_.edges, function_.blocks[id].edges)) {
      edges.push_back(&edge);
    }
    std::ranges::sort(edges, [](const Edge* left, const Edge* right) {
      return std::tie(left->frequency, right) < std::tie(right->frequency, left);
    });
    for (const Edge* edge : edges) {
      if (layout_.rank[edge->to] != kNone) continue;
      reached_.push_back(edge->to);
      if (IsAwaited(*edge)) --waiting_[edge->to];
      if (waiting_[edge->to] > 0) continue;
      ready_.push({-int64_t{layout_.rarity[edge->to]}, DepthOf(edge->to),
                   static_cast<uint32_t>(reached_.size()), edge->to});
    }
  }

  const Function& function_;
  Layout& layout_;
  std::vector<uint32_t> waiting_;  // By block: the awaited edges from blocks not yet placed.
  std::vector<BlockId> reached_;
  std::priority_queue<Ready> ready_;
};

}  // namespace

Layout::Layout(const Function& function)
    : rank(function.blocks.size(), kNone), rarity(RarityOf(function)) {
  Placer(function, *this).Run();
  Lists<uint32_t>::Entries entries;
  entries.reserve(function.edges.size());
  for (const BlockId id : order) {
    const Range edges = function.blocks[id].edges;
    for (uint32_t edge = edges.begin; edge < edges.end; ++edge) {
      entries.emplace_back(function.edges[edge].to, edge);
    }
  }
  arrivals = {function.blocks.size(), entries};
}

}  // namespace ingot::codegen::direct
