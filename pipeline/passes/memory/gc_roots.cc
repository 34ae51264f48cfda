// `gc-roots` lets the collector find and move what a function still needs. It saves the references
// that live across each safepoint in slots of the shadow stack.
//
//   call @work()      root.spill[0] %list
//   return %list  =>  root.frame %list
//                     call @work()
//                     root.reload[0] %list
//                     return %list
//
// A reference has one slot, is spilled at most once on a path, and is reloaded only where it is
// used again. Dead references are in no frame, so that the program is safe for space.
//
// Frames are as large as live sets, so long_lives.h bounds those first.
#include <algorithm>
#include <functional>
#include <iterator>
#include <queue>
#include <utility>

#include "pipeline/analysis/run_counts.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/long_lives.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"
#include "pipeline/support/status_macros.h"

namespace ingot::passes {
namespace {

struct GcRootsOptions : Options {
  uint64_t registers = Number("registers", 6, {.most = 1000},
                              "About how many references stay in registers across a heap check.");
  uint64_t max_live = Number("max-live", kDefaultMaxLive, {.most = 1'000'000}, kMaxLiveSummary);
};

// Where a live reference can be found: at least one of the two.
using Whereabouts = uint8_t;
constexpr Whereabouts kInRegister = 1, kInSlot = 2;

// The most that a block, a loop or a value's life holds. Calls are all safepoints but the slow
// paths of checks.
enum Safepoints : uint8_t { kNone, kChecks, kCalls };

enum class Rarity : uint8_t { kUsual, kExceptional, kCollecting };

// By the counts of a profile, which are all 0 without one.
bool IsSeldom(uint64_t count, uint64_t usual) {
  constexpr uint64_t kOdds = 8;
  return count * kOdds < usual;
}

// Calls `visit(instruction, index)` for each instruction of a block, last to first, with `live`
// holding the movable values that are needed after it.
class BackwardWalk {
 public:
  BackwardWalk(const IdVector<ValueId, bool>& movable, const analysis::Liveness& liveness)
      : movable_(movable), liveness_(liveness), index_(movable.size(), kAbsent) {}

  template <typename Visit>
  void Run(const Block& block, Visit visit) {
    while (!live_.empty()) Remove(live_.back());
    for (const ValueId value : liveness_.LiveOut(block.terminator)) Add(value);
    for (const Edge& edge : block.terminator.edges) {
      for (const ValueId arg : edge.args) Add(arg);
    }
    for (size_t index = block.instructions.size() + 1; index-- > 0;) {
      const Instruction& instruction =
          index == block.instructions.size() ? block.terminator : block.instructions[index];
      visit(instruction, index);
      if (instruction.result.valid()) Remove(instruction.result);
      for (const ValueId arg : instruction.args) Add(arg);
    }
  }

  const std::vector<ValueId>& live() const { return live_; }
  bool IsLive(ValueId value) const { return index_[value] != kAbsent; }

 private:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  void Add(ValueId value) {
    if (!movable_[value] || IsLive(value)) return;
    index_[value] = live_.size();
    live_.push_back(value);
  }

  void Remove(ValueId value) {
    if (!IsLive(value)) return;
    index_[live_.back()] = index_[value];
    live_[index_[value]] = live_.back();
    live_.pop_back();
    index_[value] = kAbsent;
  }

  const IdVector<ValueId, bool>& movable_;
  const analysis::Liveness& liveness_;
  IdVector<ValueId, uint32_t> index_;
  std::vector<ValueId> live_;
};

// The blocks are in reverse postorder.
class Rooter {
 public:
  Rooter(Function& function, FunctionContext& context, size_t registers)
      : function_(function), context_(context), registers_(registers) {}

  void Run() {
    FindFrames();
    Survey();
    for (const BlockId id : function_.blocks.ids()) Rewrite(id);
    for (const BlockId id : function_.blocks.ids()) {
      for (const Arrival& arrival : arrivals_[id]) Reconcile(arrival, id);
    }
  }

 private:
  // Many joins may lead to one block, and each must not read all of one as heavy as this.
  static constexpr size_t kHugeWeight = 4000;

  struct Frame {
    size_t index;  // Of the safepoint in its block.
    ValueList live;
  };
  // The state on an edge, in the order of the target's live values.
  struct Arrival {
    BlockId from;
    size_t edge;
    Rarity rarity;
    std::vector<Whereabouts> state;
  };

  void FindFrames() {
    // References that live across calls take the low slots, so that deep frames are small.
    ValueTable<Safepoints> saved(function_, kNone);
    for (const BlockId id : function_.blocks.ids()) {
      walk_.Run(function_.blocks[id], [&](const Instruction& instruction, size_t index) {
        if (!ir::IsSafepoint(context_.module, function_, instruction)) return;
        const Safepoints kind = instruction.op == Op::kHeapCollect ? kChecks : kCalls;
        safepoints_[id] = std::max(safepoints_[id], kind);
        Frame& frame = frames_[id].emplace_back(Frame{index});
        for (const ValueId value : walk_.live()) {
          if (value == instruction.result) continue;
          frame.live.push_back(value);
          saved[value] = std::max(saved[value], kind);
        }
        std::ranges::sort(frame.live);
      });
    }
    const uint32_t count = AssignSlots(0, [&](ValueId value) { return saved[value] == kCalls; });
    AssignSlots(count, [&](ValueId value) { return saved[value] == kChecks; });
  }

  // Colors live ranges in the order of their definitions, which in SSA form needs the fewest slots.
  // Gives the end of the slots.
  uint32_t AssignSlots(uint32_t first, absl::FunctionRef<bool(ValueId)> wants_slot) {
    uint32_t end = first;
    std::vector<BlockId> taken_in;  // By slot.
    for (const BlockId id : function_.blocks.ids()) {
      const Block& block = function_.blocks[id];
      // Backward: each value's last use, and then its definition.
      std::vector<std::pair<ValueId, bool>> events;
      walk_.Run(block, [&](const Instruction& instruction, size_t) {
        if (instruction.result.valid() && wants_slot(instruction.result)) {
          events.emplace_back(instruction.result, true);
        }
        for (const ValueId arg : instruction.args) {
          if (wants_slot(arg) && !walk_.IsLive(arg)) events.emplace_back(arg, false);
        }
      });
      for (const ValueId param : block.params) {
        if (wants_slot(param)) events.emplace_back(param, true);
      }
      if (events.empty()) continue;
      taken_in.resize(end);
      for (const ValueId value : liveness_.LiveIn(id)) {
        if (wants_slot(value)) taken_in[slots_[value]] = id;
      }
      std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> freed;
      uint32_t next = first;
      for (; !events.empty(); events.pop_back()) {
        const auto [value, is_definition] = events.back();
        if (!is_definition) {
          const bool was_taken = std::exchange(taken_in[slots_[value]], {}) == id;
          if (was_taken && slots_[value] < next) freed.push(slots_[value]);
          continue;
        }
        if (freed.empty()) {
          while (next < end && taken_in[next] == id) ++next;
          freed.push(next++);
          end = std::max(end, next);
          taken_in.resize(end);
        }
        slots_[value] = freed.top();
        freed.pop();
        taken_in[slots_[value]] = id;
      }
    }
    return end;
  }

  // Gathers what the choices at joins depend on.
  void Survey() {
    loop_safepoints_.assign(loops_.loops().size(), kNone);
    for (size_t index = function_.blocks.size(); index-- > 0;) {
      const BlockId id(index);
      const uint32_t loop = loops_.LoopOf(index);
      is_huge_[id] = WeightOf(function_.blocks[id]) > kHugeWeight;
      leads_to_call_[id] = safepoints_[id] == kCalls;
      for (const uint32_t next : graph_.Successors(index)) {
        if (next <= index || leads_to_call_[BlockId(next)]) leads_to_call_[id] = true;
      }
      ir::ForEachUse(function_.blocks[id], [&](ValueId value) {
        if (!movable_[value]) return;
        uses_in_blocks_.emplace_back(value, index);
        if (loop != analysis::kNoLoop) uses_in_loops_.emplace_back(value, loop);
      });
      if (loop == analysis::kNoLoop) continue;
      // The code around a call that a loop seldom makes need not keep its references in slots.
      const bool is_seldom =
          IsSeldom(counts_.Of(id), counts_.Of(BlockId(loops_.loops()[loop].header)));
      const Safepoints kind = is_seldom ? std::min(safepoints_[id], kChecks) : safepoints_[id];
      loop_safepoints_[loop] = std::max(loop_safepoints_[loop], kind);
    }
    std::ranges::sort(uses_in_blocks_);
    std::ranges::sort(uses_in_loops_);
    FoldIntoOuterLoops(loops_, loop_safepoints_, std::ranges::max);
  }

  bool IsUsedIn(uint32_t loop, ValueId value) const {
    const auto use = std::ranges::lower_bound(uses_in_loops_, std::pair(value, loop));
    return use != uses_in_loops_.end() && *use < std::pair(value, loops_.loops()[loop].end);
  }

  // The first block from this one on that uses the value, if the way there is no back edge.
  uint32_t NextUse(BlockId from, ValueId value) const {
    const auto use = std::ranges::lower_bound(uses_in_blocks_, std::pair(value, from.index));
    return use != uses_in_blocks_.end() && use->first == value ? use->second : UINT32_MAX;
  }

  // Of the values that are live at a block, at least those that the next few blocks may use before
  // a call, sorted.
  std::vector<ValueId> UsedSoon(BlockId from) const {
    constexpr size_t kMostBlocks = 12;
    std::vector<BlockId> blocks = {from};
    std::vector<ValueId> used;
    for (size_t next = 0; next < blocks.size(); ++next) {
      if (is_huge_[blocks[next]]) {
        std::ranges::copy_if(liveness_.LiveIn(from), std::back_inserter(used), [&](ValueId value) {
          return NextUse(blocks[next], value) == blocks[next].index;
        });
        continue;
      }
      const Block& block = function_.blocks[blocks[next]];
      ir::ForEachInstruction(block, [&](const Instruction& instruction) {
        if (instruction.op == Op::kRootSpill || instruction.op == Op::kRootFrame) return;
        Append(used, instruction.args);
      });
      if (safepoints_[blocks[next]] != kNone) continue;
      for (const Edge& edge : block.terminator.edges) {
        if (blocks.size() == kMostBlocks) break;
        Append(used, edge.args);
        if (std::ranges::count(blocks, edge.target) == 0) blocks.push_back(edge.target);
      }
    }
    std::ranges::sort(used);
    return used;
  }

  uint64_t CountOf(const Arrival& arrival) const {
    return counts_.Along(arrival.from, function_.blocks[arrival.from].terminator, arrival.edge);
  }

  // Any choice is correct, as Reconcile() mends each edge. This one leaves the hot edges alone, and
  // moves spills and reloads out of loops.
  std::vector<Whereabouts> ChooseAtEntry(BlockId id, Rarity rarity) const {
    const absl::Span<const ValueId> live = liveness_.LiveIn(id);
    std::vector<Whereabouts> chosen(live.size(), kInRegister | kInSlot);
    uint64_t commonest = 0;
    for (const Arrival& arrival : arrivals_[id]) commonest = std::max(commonest, CountOf(arrival));
    for (const Arrival& arrival : arrivals_[id]) {
      if (commonest > 0 ? IsSeldom(CountOf(arrival), commonest) : arrival.rarity > rarity) continue;
      for (size_t index = 0; index < live.size(); ++index) chosen[index] &= arrival.state[index];
    }
    if (std::ranges::count(chosen, 0) > 0) {
      const std::vector<ValueId> soon = UsedSoon(id);
      for (size_t index = 0; index < live.size(); ++index) {
        if (chosen[index] != 0) continue;
        const bool is_needed = !leads_to_call_[id] || std::ranges::binary_search(soon, live[index]);
        chosen[index] = is_needed ? kInRegister : kInSlot;
      }
    }
    if (!loops_.IsHeader(id.index)) return chosen;
    const uint32_t loop = loops_.LoopOf(id.index);
    const bool is_crowded = loop_safepoints_[loop] == kChecks && live.size() > registers_;
    size_t room = is_crowded ? registers_ : SIZE_MAX;
    for (size_t index = 0; index < live.size(); ++index) {
      if (is_crowded || loop_safepoints_[loop] == kCalls) chosen[index] = kInSlot;
      if (loop_safepoints_[loop] != kCalls && room > 0 && IsUsedIn(loop, live[index])) {
        chosen[index] |= kInRegister;
        --room;
      } else if ((chosen[index] & kInSlot) != 0) {
        chosen[index] = kInSlot;
      }
    }
    return chosen;
  }

  // Each reference that stays in a register across a check costs code on its slow path. Those that
  // would not fit in real registers anyway wait in their slots.
  void EvictBeforeCheck(BlockId id, std::vector<Instruction>& code) {
    const Terminator& check = function_.blocks[id].terminator;
    std::vector<std::pair<uint32_t, ValueId>> held;
    for (const Frame& frame : frames_[check.edges[1].target]) {
      for (const ValueId value : frame.live) {
        if (!liveness_.IsLiveIn(check.edges[1].target, value)) continue;
        if ((now_[value] & kInRegister) != 0) held.emplace_back(NextUse(id, value), value);
      }
    }
    std::ranges::sort(held);
    constexpr size_t kSpareRegisters = 2;
    for (size_t index = registers_ + kSpareRegisters; index < held.size(); ++index) {
      Evict(held[index].second, check.position, code);
    }
  }

  // Leaves a value in its slot alone.
  void Evict(ValueId value, ir::Position position, std::vector<Instruction>& code) {
    Provide(value, now_[value], kInSlot, position, code);
    now_[value] = kInSlot;
  }

  // Brings a value to where it is wanted, and appends what that takes.
  void Provide(ValueId value, Whereabouts& has, Whereabouts wanted, ir::Position position,
               std::vector<Instruction>& code) {
    const Whereabouts missing = wanted & ~has;
    if (missing == 0) return;
    const Op op = missing == kInSlot ? Op::kRootSpill : Op::kRootReload;
    code.push_back(
        {.op = op, .args = {value}, .immediates = {slots_[value]}, .position = position});
    context_.changes.Add(missing == kInSlot ? "spills" : "reloads");
    has |= wanted;
  }

  void Rewrite(BlockId id) {
    Block& block = function_.blocks[id];
    Rarity rarity = id == ir::kEntryBlock ? Rarity::kUsual : Rarity::kCollecting;
    for (const Arrival& arrival : arrivals_[id]) rarity = std::min(rarity, arrival.rarity);
    at_entry_[id] = ChooseAtEntry(id, rarity);
    const absl::Span<const ValueId> live = liveness_.LiveIn(id);
    for (size_t index = 0; index < live.size(); ++index) now_[live[index]] = at_entry_[id][index];
    for (const ValueId param : block.params) now_[param] = kInRegister;

    std::vector<Instruction> code;
    std::vector<Frame>& frames = frames_[id];
    size_t index = 0;
    ir::ForEachInstruction(block, [&](Instruction& instruction) {
      const auto load = [&](ValueId value) {
        if (movable_[value]) Provide(value, now_[value], kInRegister, instruction.position, code);
      };
      std::ranges::for_each(instruction.args, load);
      if (&instruction == &block.terminator) ir::ForEachTerminatorUse(block.terminator, load);
      if (!frames.empty() && frames.back().index == index) {
        const ValueList& roots = frames.back().live;
        for (const ValueId value : roots) Evict(value, instruction.position, code);
        if (!roots.empty()) code.push_back({Op::kRootFrame, {}, roots, {}, instruction.position});
        frames.pop_back();
      }
      if (instruction.result.valid()) now_[instruction.result] = kInRegister;
      if (instruction.op == Op::kHeapCollect) rarity = Rarity::kCollecting;
      if (&instruction != &block.terminator) code.push_back(std::move(instruction));
      ++index;
    });
    if (block.terminator.op == Op::kHeapCheck && block.terminator.edges[0].args.empty() &&
        block.terminator.edges[1].args.empty()) {
      EvictBeforeCheck(id, code);
    }
    block.instructions = std::move(code);
    NoteArrivals(id, rarity);
  }

  void NoteArrivals(BlockId id, Rarity rarity) {
    const Terminator& terminator = function_.blocks[id].terminator;
    for (size_t edge = 0; edge < terminator.edges.size(); ++edge) {
      const BlockId target = terminator.edges[edge].target;
      // The second edge of all but a switch is for an exception, an overflow or a full heap.
      const bool is_usual = edge == 0 || terminator.op == Op::kSwitch;
      Arrival arrival{id, edge, is_usual ? rarity : std::max(rarity, Rarity::kExceptional)};
      for (const ValueId value : liveness_.LiveIn(target)) arrival.state.push_back(now_[value]);
      arrivals_[target].push_back(std::move(arrival));
    }
  }

  void Reconcile(const Arrival& arrival, BlockId target) {
    const Terminator& terminator = function_.blocks[arrival.from].terminator;
    const absl::Span<const ValueId> live = liveness_.LiveIn(target);
    std::vector<Instruction> code;
    for (size_t index = 0; index < live.size(); ++index) {
      Whereabouts has = arrival.state[index];
      Provide(live[index], has, at_entry_[target][index], terminator.position, code);
    }
    if (code.empty()) return;
    const BlockId place = terminator.op == Op::kJump
                              ? arrival.from
                              : ir::SplitEdge(function_, arrival.from, arrival.edge);
    Append(function_.blocks[place].instructions, code);
  }

  Function& function_;
  FunctionContext& context_;
  const ir::Graph& graph_ = context_.analyses.graph();
  const analysis::LoopForest& loops_ = context_.analyses.loops();
  const analysis::RunCounts counts_{function_};
  const IdVector<ValueId, bool> movable_ = MovableValues(function_);
  const analysis::Liveness liveness_{function_, graph_,
                                     [this](ValueId value) -> bool { return movable_[value]; }};
  BackwardWalk walk_{movable_, liveness_};
  BlockTable<std::vector<Frame>> frames_{function_};  // Last to first.
  BlockTable<std::vector<Arrival>> arrivals_{function_};
  BlockTable<std::vector<Whereabouts>> at_entry_{function_};
  ValueTable<Whereabouts> now_{function_};
  ValueTable<uint32_t> slots_{function_};
  BlockTable<Safepoints> safepoints_{function_, kNone};
  BlockTable<bool> leads_to_call_{function_}, is_huge_{function_};
  std::vector<Safepoints> loop_safepoints_;
  std::vector<std::pair<ValueId, uint32_t>> uses_in_blocks_, uses_in_loops_;
  // About how many references the machine's registers can hold beside all else.
  const size_t registers_;
};

// The arguments of a call's edges are used after the call, so they need a place for reloads.
void SplitEdgesOfCalls(Function& function) {
  for (const BlockId id : function.blocks.ids()) {
    if (!ir::IsCall(function.blocks[id].terminator.op)) continue;
    for (size_t edge = 0; edge < function.blocks[id].terminator.edges.size(); ++edge) {
      const bool has_args = !function.blocks[id].terminator.edges[edge].args.empty();
      if (has_args) ir::SplitEdge(function, id, edge);
    }
  }
}

absl::Status GcRoots(Module& module, ModuleContext& context, const GcRootsOptions& options) {
  const auto root = [&](Function& function, FunctionContext& own) {
    Rooter(function, own, options.registers).Run();
    ir::Compact(function);
  };
  // The rare function that has some waits for a fact about the whole module.
  IdVector<FunctionId, std::vector<ValueId>> long_lives(module.functions.size());
  INGOT_RETURN_IF_ERROR(context.ForEachFunction([&](Function& function, FunctionContext& own) {
    SplitEdgesOfCalls(function);
    ir::Compact(function);
    if (!HasSafepoints(module, function)) return;
    long_lives[own.id] = FindLongLives(module, function, MovableValues(function),
                                       Crossing::kSafepoints, options.max_live);
    if (long_lives[own.id].empty()) root(function, own);
  }));
  if (std::ranges::all_of(long_lives, &std::vector<ValueId>::empty)) return absl::OkStatus();
  const ir::Loans loans(module, context.executor());
  return context.ForEachFunction([&](Function& function, FunctionContext& own) {
    if (long_lives[own.id].empty()) return;
    if (CanKeepInHeap(module, loans, own.id)) {
      KeepInHeap(function, long_lives[own.id]);
      own.changes.Add("kept-in-heap", long_lives[own.id].size());
    }
    root(function, own);
  });
}

}  // namespace

INGOT_EXPORT_PASS(GcRoots);

}  // namespace ingot::passes
