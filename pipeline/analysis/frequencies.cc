// Guesses the weights of edges, and lets one run of the function flow along them.
#include "pipeline/analysis/frequencies.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "pipeline/ir/semantics.h"

namespace ingot::analysis {
namespace {

using ir::BlockId;
using ir::Op;

constexpr double kRoundsOfALoop = 10;
constexpr uint32_t kUsualWeight = 9000, kLoopExitWeight = 1000, kColdWeight = 1;
constexpr uint32_t kLessUsualWeight = 2250, kUnlikelyWeight = 500;
// A nest of some hundred loops would overflow a double, and as many branches underflow it.
constexpr double kLeastFrequency = 1e-100, kGreatestFrequency = 1e100;
// An edge may leave any number of loops, and looking at them all would not be linear.
constexpr int kMaxLoopsLeft = 16;

bool IsColdEdge(const ir::Terminator& terminator, size_t edge) {
  return edge == 1 && terminator.op != Op::kSwitch && terminator.op != Op::kAnyCast;
}

// An outcome of a test that comes less often than the other.
struct Seldom {
  bool outcome;
  uint32_t weight = kLessUsualWeight;
};

std::optional<int64_t> ConstantOf(const ir::Function& function, ir::ValueId id) {
  const ir::Value& value = function.values[id];
  if (!value.is_constant()) return std::nullopt;
  return ir::IsInteger(value.type) ? ir::SignExtend(value.bits, value.type) : value.bits;
}

// Of the test that `code` ends with. The rules come from edge profiles of Standard ML programs.
std::optional<Seldom> GuessOutcome(const ir::Function& function,
                                   absl::Span<const ir::Instruction> code) {
  const ir::Instruction& test = code.back();
  const auto constant = [&](size_t index) { return ConstantOf(function, test.args[index]); };
  switch (test.op) {
    case Op::kULt:  // An index is mostly in its bounds.
      return Seldom{false, kUnlikelyWeight};
    case Op::kEq:  // A number is seldom one particular constant, and a character least of all.
      if (constant(1) && function.TypeOf(test.args[1]) == ir::kI8) {
        return Seldom{true, kUnlikelyWeight};
      }
      [[fallthrough]];
    case Op::kSame:
      if (constant(1).value_or(0) != 0) return Seldom{true};
      break;
    case Op::kSLt:  // A number is mostly positive.
      if (constant(1) == 0 || constant(1) == 1) return Seldom{true};
      if (constant(0) == 0 || constant(0) == -1) return Seldom{false};
      break;
    case Op::kTrunc:  // A reference is mostly a pointer, and not an odd word such as an empty list.
      if (code.size() > 1 && code[code.size() - 2].op == Op::kRefBits) return Seldom{true};
      break;
    default:
      break;
  }
  return std::nullopt;
}

// By what the block's branch tests.
uint32_t GuessWeight(const ir::Function& function, const ir::Block& block, size_t edge) {
  const ir::Terminator& branch = block.terminator;
  if (branch.op != Op::kSwitch || branch.edges.size() != 2 || branch.cases.empty() ||
      block.instructions.empty() || block.instructions.back().result != branch.args[0]) {
    return kUsualWeight;
  }
  const bool is_true = (branch.cases[0] == 1) == (edge == 0);
  const std::optional<Seldom> seldom = GuessOutcome(function, block.instructions);
  return seldom && seldom->outcome == is_true ? seldom->weight : kUsualWeight;
}

}  // namespace

Frequencies::Frequencies(const ir::Module& module, const ir::Function& function,
                         const ir::Graph& graph, const LoopForest& loops)
    : weights_(function.blocks.size()), frequencies_(function.blocks.size(), 0.0) {
  Weigh(module, function, loops);
  Propagate(graph, loops);
}

void Frequencies::Weigh(const ir::Module& module, const ir::Function& function,
                        const LoopForest& loops) {
  // Whether a block is bound to fail. A loop is not, since its header is met last.
  ir::IdVector<BlockId, bool> fails(function.blocks.size(), false);
  const std::vector<BlockId> order = ir::ReversePostorder(function);
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    const ir::Terminator& terminator = function.blocks[*id].terminator;
    const bool is_stated = std::ranges::any_of(terminator.edges, &ir::Edge::weight);
    const auto leaves_loop = [&](const ir::Edge& edge) {
      return !loops.Contains(loops.LoopOf(id->index), edge.target.index);
    };
    const bool may_leave_loop = std::ranges::any_of(terminator.edges, leaves_loop);
    bool all_fail = terminator.op != Op::kReturn && !ir::IsTailCall(terminator.op);
    for (size_t index = 0; index < terminator.edges.size(); ++index) {
      const ir::Edge& edge = terminator.edges[index];
      const bool is_cold = IsColdEdge(terminator, index) || fails[edge.target];
      all_fail &= is_cold;
      uint32_t guess =
          may_leave_loop ? kUsualWeight : GuessWeight(function, function.blocks[*id], index);
      if (leaves_loop(edge)) guess = kLoopExitWeight;
      if (is_cold) guess = kColdWeight;
      weights_[*id].push_back(is_stated ? std::max(edge.weight, kColdWeight) : guess);
    }
    if (all_fail && !is_stated && terminator.edges.size() == 2 && IsColdEdge(terminator, 1)) {
      weights_[*id][0] = kUsualWeight;
    }
    // Where a function never returns, as in continuation-passing style, neither do its calls.
    fails[*id] = all_fail || (ir::IsCall(terminator.op) && function.signature.returns &&
                              terminator.edges.size() < 2 &&
                              !ir::CalleeSignature(module, function, terminator).returns);
  }
}

// Goes through the blocks in topological order, finishing each loop before what follows it. By then
// the loop's exits can be scaled, so that as much leaves it as entered.
void Frequencies::Propagate(const ir::Graph& graph, const LoopForest& loops) {
  struct Flow {
    uint32_t from;
    double amount;
  };
  std::vector<absl::InlinedVector<Flow, 1>> inflows(graph.size());
  std::vector<uint32_t> waiting_for(graph.size(), 0);
  for (const BlockId from : weights_.ids()) {
    if (weights_[from].empty()) continue;
    for (const uint32_t to : graph.Successors(from.index)) {
      waiting_for[to] += loops.IsBackArc(from.index, to) ? 0 : 1;
    }
  }
  std::vector<double> entering(loops.loops().size(), 0), leaving(loops.loops().size(), 0);
  const auto arriving = [&](Flow flow, uint32_t to) {
    uint32_t loop = loops.LoopOf(flow.from);
    if (loops.Contains(loop, to)) return flow.amount;
    double amount = flow.amount / leaving[loop] * entering[loop];
    for (int left = 0; left < kMaxLoopsLeft && !loops.Contains(loop, to); ++left) {
      amount = std::min(amount, entering[loop]);
      loop = loops.loops()[loop].parent;
    }
    return amount;
  };

  std::priority_queue<std::pair<uint32_t, uint32_t>> ready;  // By depth.
  ready.emplace(0, ir::kEntryBlock.index);
  while (!ready.empty()) {
    const uint32_t node = ready.top().second, loop = loops.LoopOf(node);
    ready.pop();
    double frequency = node == ir::kEntryBlock.index ? 1 : 0;
    for (const Flow& flow : inflows[node]) frequency += arriving(flow, node);
    frequency = std::clamp(frequency, kLeastFrequency, kGreatestFrequency);
    if (loops.IsHeader(node)) entering[loop] = std::exchange(frequency, frequency * kRoundsOfALoop);
    frequencies_[BlockId(node)] = frequency;

    const Weights& weights = weights_[BlockId(node)];
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (size_t edge = 0; edge < weights.size(); ++edge) {
      const uint32_t to = graph.Successors(node)[edge];
      const double amount = frequency * weights[edge] / total;
      if (!loops.Contains(loop, to)) leaving[loop] += amount;
      if (loops.IsBackArc(node, to)) continue;
      inflows[to].push_back({node, amount});
      if (--waiting_for[to] == 0) ready.emplace(loops.Depth(to) - (loops.IsHeader(to) ? 1 : 0), to);
    }
  }
}

}  // namespace ingot::analysis
