#include "codegen/direct/emit/emitter.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "absl/container/inlined_vector.h"
#include "codegen/direct/emit/bytes.h"
#include "codegen/direct/emit/code.h"

namespace ingot::codegen::direct {
namespace {

constexpr uint32_t kStackAlignment = 16;
// A frame is touched this often from the top down, so that it cannot leap over the stack's guard.
constexpr int64_t kProbeStep = 1 << 20;
// A loop's header of up to this many instructions is repeated at its end, in place of a jump.
constexpr uint32_t kLongestRepeated = 4;
// A loop that runs less often than this is not worth aligning.
constexpr float kLeastAligned = 4;

class Emitter {
 public:
  Emitter(const Function& function, const Layout& layout, const Allocation& allocation,
          const Machine& machine, ObjectWriter& object)
      : function_(function),
        layout_(layout),
        allocation_(allocation),
        machine_(machine),
        registers_(machine.registers()),
        object_(object),
        frame_(function, allocation, registers_),
        code_(machine, function.blocks.size()),
        encoder_(code_.encoder()),
        landing_(function.blocks.size()),
        last_stub_(function.blocks.size(), kNone) {}

  Emitted Run() && {
    const std::vector<BlockId> order = SkipEmptyBlocks();
    const Code::Point start = code_.Here();
    MakeFrame();
    const Code::Point body = code_.Here();
    for (size_t index = 0; index < order.size(); ++index) {
      next_ = index + 1 < order.size() ? order[index + 1] : kNone;
      if (StartsRounds(order[index], index > 0 ? order[index - 1] : 0)) {
        code_.Align(machine_.facts().loop_alignment);
      }
      code_.Bind(order[index]);
      EmitBlock(order[index], /*may_repeat=*/true);
    }
    for (const Stub& stub : stubs_) EmitStub(stub);
    code_.Finish(object_);
    for (const Table& table : tables_) FillTable(table);
    return {frame_,
            code_.OffsetOf(start),
            code_.OffsetOf(code_.Here()),
            code_.OffsetOf(body),
            Resolved(changes_),
            Resolved(locations_),
            Resolved(inlinings_)};
  }

 private:
  struct Mark {
    Code::Point point;
    uint32_t what;
  };
  // The moves of an edge that is jumped to.
  struct Stub {
    Code::Label label;
    uint32_t edge, location;
  };
  struct Table {
    size_t offset;  // Among the constants.
    std::vector<Code::Label> labels;
  };

  std::vector<Emitted::Mark> Resolved(const std::vector<Mark>& marks) const {
    std::vector<Emitted::Mark> resolved;
    resolved.reserve(marks.size());
    for (const auto& [point, what] : marks) resolved.push_back({code_.OffsetOf(point), what});
    return resolved;
  }
  void Note(std::vector<Mark>& marks, uint32_t what) {
    if (what != (marks.empty() ? 0 : marks.back().what)) marks.push_back({code_.Here(), what});
  }
  void NoteChange(Emitted::Change change) { changes_.push_back({code_.Here(), change}); }

  bool HasMoves(uint32_t edge) const { return !allocation_.along[edge].empty(); }
  const Instruction& TerminatorOf(const Block& block) const {
    return function_.instructions[block.instructions.end - 1];
  }
  bool OnlyJumps(const Block& block) const {
    return block.instructions.size() == 1 && TerminatorOf(block).op == Op::kJump &&
           allocation_.before[block.instructions.begin].empty() && !HasMoves(block.edges.begin);
  }

  // Finds where a jump to each block lands, and gives the blocks that are left.
  std::vector<BlockId> SkipEmptyBlocks() {
    std::vector<BlockId> order;
    for (const BlockId id : std::views::reverse(layout_.order)) {
      landing_[id] = id;
      if (OnlyJumps(function_.blocks[id])) {
        const BlockId target = function_.edges[function_.blocks[id].edges.begin].to;
        if (layout_.rank[target] > layout_.rank[id]) {
          landing_[id] = landing_[target];
        } else if (!OnlyJumps(function_.blocks[target])) {
          landing_[id] = target;
        }
      }
      if (landing_[id] == id) order.push_back(id);
    }
    std::ranges::reverse(order);
    return order;
  }

  bool IsRepeatable(BlockId id) const {
    const Block& block = function_.blocks[id];
    const auto leaves = [&](const Edge& edge) { return !function_.InLoop(block.loop, edge.to); };
    return function_.IsHeader(id) && block.instructions.size() <= kLongestRepeated &&
           TerminatorOf(block).op == Op::kBranch &&
           std::ranges::any_of(Slice(function_.edges, block.edges), leaves);
  }
  bool WouldRepeat(BlockId target) const {
    return may_repeat_ && layout_.rank[target] < layout_.rank[block_] && IsRepeatable(target);
  }

  // Whether each round of an innermost loop jumps back to this block.
  bool StartsRounds(BlockId id, BlockId previous) const {
    const Block& block = function_.blocks[id];
    if (block.loop == analysis::kNoLoop || machine_.facts().loop_alignment == 0) return false;
    const auto& loop = function_.loops[block.loop];
    if (loop.end != block.loop + 1 || block.frequency < kLeastAligned) return false;
    const bool is_single =
        std::ranges::any_of(Slice(function_.edges, block.edges),
                            [&](const Edge& edge) { return landing_[edge.to] == id; });
    if (is_single || !IsRepeatable(loop.header)) return id == loop.header;
    return previous == loop.header;
  }

  Operand InFrame(int64_t offset) const {
    Operand base = Operand::OfReg(registers_.stack_pointer);
    base.number = offset;
    return base;
  }
  void Load(Reg reg, int64_t offset, uint8_t bytes) {
    encoder_.Encode({.op = Op::kLoad, .size = bytes, .results = 1, .has_address = true},
                    {Operand::OfReg(reg), InFrame(offset), {}});
  }
  void Store(const Operand& value, int64_t offset, uint8_t bytes) {
    encoder_.Encode({.op = Op::kStore, .size = bytes, .has_address = true, .sources = 1},
                    {value, InFrame(offset), {}});
  }

  template <typename Visit>
  void ForEachSaved(Visit visit) {
    uint32_t offset = frame_.saved;
    ForEachReg(frame_.saved_registers,
               [&](Reg reg) { visit(reg, std::exchange(offset, offset + kWordBytes)); });
  }

  void MakeFrame() {
    if (frame_.bytes == 0) return;
    for (int64_t depth = kProbeStep; depth <= frame_.bytes; depth += kProbeStep) {
      Store(Operand::Number(0), -depth, kWordBytes);
    }
    encoder_.MoveStack(-static_cast<int32_t>(frame_.bytes));
    NoteChange(Emitted::kFrameMade);
    ForEachSaved([&](Reg reg, uint32_t offset) { Store(Operand::OfReg(reg), offset, kWordBytes); });
    NoteChange(Emitted::kRegistersSaved);
  }

  void Leave(const Instruction& instruction) {
    if (frame_.bytes == 0) return Encode(instruction);
    ForEachSaved([&](Reg reg, uint32_t offset) { Load(reg, offset, kWordBytes); });
    encoder_.MoveStack(static_cast<int32_t>(frame_.bytes));
    NoteChange(Emitted::kFrameGone);
    Encode(instruction);
    NoteChange(Emitted::kFrameBack);
  }

  int64_t OffsetOf(Place slot) const { return frame_.slots + allocation_.slot_offsets[slot.index]; }

  void EmitMove(const Move& move) {
    const uint8_t bytes = BytesOf(move.kind);
    const bool to_slot = move.to.form == Place::kSlot;
    const Reg reg = to_slot ? registers_.second_float_scratch : move.to.index;
    Operand value = Operand::OfReg(reg);
    if (move.from.form == Place::kSlot) {
      Load(reg, OffsetOf(move.from), bytes);
    } else {
      const bool is_constant = move.from.form == Place::kConstant;
      const Operand source =
          is_constant ? function_.operands[move.from.index] : Operand::OfReg(move.from.index);
      if (to_slot && !(is_constant && move.kind == Kind::kVector)) {
        value = source;
      } else {
        encoder_.Encode({.op = Op::kCopy, .results = 1, .sources = 1}, {value, source});
      }
    }
    if (to_slot) Store(value, OffsetOf(move.to), bytes);
  }
  void EmitMoves(Range moves) {
    for (const Move& move : Slice(allocation_.moves, moves)) EmitMove(move);
  }

  // With the frame's areas as offsets from the stack pointer.
  Operands OperandsOf(const Instruction& instruction) {
    const Operands operands = function_.OperandsOf(instruction);
    if (!instruction.has_address || operands[operands.size() - 2].form != Operand::kFrame) {
      return operands;
    }
    placed_.assign(operands.begin(), operands.end());
    Operand& base = placed_[operands.size() - 2];
    const uint32_t starts[] = {0, frame_.locals, frame_.bytes + frame_.pushed_by_call};
    base = InFrame(base.number + starts[base.id]);
    return placed_;
  }
  void Encode(const Instruction& instruction) {
    encoder_.Encode(instruction, OperandsOf(instruction));
  }

  void EmitBlock(BlockId id, bool may_repeat) {
    const Block& block = function_.blocks[id];
    may_repeat_ = may_repeat && block.loop != analysis::kNoLoop &&
                  layout_.rarity[id] == layout_.rarity[function_.loops[block.loop].header];
    block_ = id;
    for (uint32_t index = block.instructions.begin; index < block.instructions.end; ++index) {
      const Instruction& instruction = function_.instructions[index];
      Note(locations_, instruction.location);
      EmitMoves(allocation_.before[index]);
      if (instruction.may_trap) {
        Note(inlinings_, function_.locations[instruction.location].position.inlined);
      }
      if (instruction.op == Op::kJump) {
        GoAlong(block.edges.begin);
      } else if (instruction.op == Op::kBranch || instruction.op == Op::kOverflows) {
        EmitBranch(instruction, block.edges.begin);
      } else if (instruction.op == Op::kTable) {
        EmitTable(instruction, block.edges);
      } else if (instruction.op == Op::kReturn || instruction.op == Op::kTailCall) {
        Leave(instruction);
      } else if (instruction.op != Op::kEntry) {
        Encode(instruction);
      }
    }
  }

  BlockId TargetOf(uint32_t edge) const { return landing_[function_.edges[edge].to]; }

  void GoAlong(uint32_t edge) {
    EmitMoves(allocation_.along[edge]);
    const BlockId target = TargetOf(edge);
    if (target == next_) return;
    if (WouldRepeat(target)) return EmitBlock(target, /*may_repeat=*/false);
    code_.Jump(Encoder::kAlways, target);
  }

  bool MoveAlike(uint32_t left, uint32_t right) const {
    return std::ranges::equal(Slice(allocation_.moves, allocation_.along[left]),
                              Slice(allocation_.moves, allocation_.along[right]));
  }

  // Edges to one block that follow each other often have the same moves, and then share them.
  Code::Label LabelOf(uint32_t edge, const Instruction& terminator) {
    if (!HasMoves(edge)) return TargetOf(edge);
    uint32_t& last = last_stub_[TargetOf(edge)];
    if (last == kNone || !MoveAlike(stubs_[last].edge, edge)) {
      last = stubs_.size();
      stubs_.push_back({code_.NewLabel(), edge, terminator.location});
    }
    return stubs_[last].label;
  }

  void EmitStub(const Stub& stub) {
    code_.Bind(stub.label);
    Note(locations_, stub.location);
    EmitMoves(allocation_.along[stub.edge]);
    code_.Jump(Encoder::kAlways, TargetOf(stub.edge));
  }

  // The likelier edge goes straight on if it has moves, or its target's code can follow at once.
  void EmitBranch(const Instruction& instruction, uint32_t first) {
    const auto rank = [&](uint32_t edge) {
      return std::pair(function_.edges[edge].frequency, TargetOf(edge) == next_);
    };
    uint32_t jumped = first, straight = first + 1;
    if (rank(jumped) > rank(straight)) std::swap(jumped, straight);
    if (!HasMoves(straight) && TargetOf(straight) != next_ && !WouldRepeat(TargetOf(straight)))
      std::swap(jumped, straight);
    const uint32_t condition = encoder_.Test(instruction, OperandsOf(instruction), jumped == first);
    code_.Jump(condition, LabelOf(jumped, instruction));
    GoAlong(straight);
  }

  void EmitTable(const Instruction& instruction, Range edges) {
    std::vector<Code::Label> of_edge;
    for (uint32_t edge = edges.begin; edge < edges.end; ++edge) {
      of_edge.push_back(LabelOf(edge, instruction));
    }
    Table& table =
        tables_.emplace_back(Table{object_.Align(Section::kConstants, sizeof(uint32_t))});
    for (const uint32_t edge : function_.tables[instruction.code])
      table.labels.push_back(of_edge[edge]);
    object_.Bytes(Section::kConstants).append(table.labels.size() * sizeof(uint32_t), '\0');
    encoder_.JumpThrough(
        OperandsOf(instruction),
        Operand::Symbol(object_.StartOf(Section::kConstants), static_cast<int64_t>(table.offset)),
        Operand::Symbol(object_.StartOf(Section::kText)));
  }

  void FillTable(const Table& table) {
    std::string& bytes = object_.Bytes(Section::kConstants);
    for (size_t index = 0; index < table.labels.size(); ++index) {
      PutAt(bytes, table.offset + index * sizeof(uint32_t), code_.OffsetOf(table.labels[index]));
    }
  }

  const Function& function_;
  const Layout& layout_;
  const Allocation& allocation_;
  const Machine& machine_;
  const RegisterFile& registers_;
  ObjectWriter& object_;
  const Frame frame_;
  Code code_;
  Encoder& encoder_;
  std::vector<BlockId> landing_;
  std::vector<uint32_t> last_stub_;  // By block.
  std::vector<Stub> stubs_;
  std::vector<Table> tables_;
  std::vector<Mark> changes_, locations_, inlinings_;
  absl::InlinedVector<Operand, 6> placed_;
  BlockId block_ = 0, next_ = kNone;
  bool may_repeat_ = false;
};

}  // namespace

Frame::Frame(const Function& function, const Allocation& allocation, const RegisterFile& registers)
    : locals(function.outgoing_bytes),
      slots(locals + function.local_bytes),
      saved(slots + allocation.slot_bytes),
      pushed_by_call(registers.link == kNoReg ? kWordBytes : 0),
      saved_registers(function.preserves & allocation.written) {
  if (allocation.makes_calls && registers.link != kNoReg) saved_registers |= Only(registers.link);
  bytes = saved + std::popcount(saved_registers) * kWordBytes;
  if (bytes == 0 && !allocation.makes_calls) return;
  bytes = ir::RoundUp(bytes + pushed_by_call, kStackAlignment) - pushed_by_call;
}

Emitted Emit(const Function& function, const Layout& layout, const Allocation& allocation,
             const Machine& machine, ObjectWriter& object) {
  return Emitter(function, layout, allocation, machine, object).Run();
}

}  // namespace ingot::codegen::direct
