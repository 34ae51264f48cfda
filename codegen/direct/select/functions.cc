// The blocks, calls and roots of a function. Each block of Ingot's IR keeps its number.
#include "codegen/direct/select/functions.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/direct/select/c_calls.h"
#include "codegen/direct/select/calls.h"
#include "codegen/direct/select/heap.h"
#include "codegen/direct/select/scalars.h"
#include "codegen/direct/select/switches.h"
#include "codegen/units/runtime_forms.h"
#include "ingot/traps.h"
#include "pipeline/analysis/frequencies.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct {
namespace {

using ir::Family;
using ir::TypeId;
using ir::ValueId;

constexpr char kIsRooted[] = "an operation of a rooted function has its instructions";
// Sums of these stay within a float.
constexpr double kLeastFrequency = 1e-15, kGreatestFrequency = 1e15;

class FunctionSelector {
 public:
  FunctionSelector(Builder& builder, const UnitContents& unit, const UnitSymbols& symbols,
                   ir::FunctionId id, SourceScopes* scopes)
      : builder_(builder),
        module_(unit.module),
        source_(module_.functions[id]),
        symbols_(symbols),
        scopes_(scopes),
        graph_(ir::ControlFlowGraph(source_)),
        loops_(graph_, ir::kEntryBlock.index),
        frequencies_(module_, source_, graph_, loops_),
        heap_(builder, unit.options.runtime_abi),
        values_(source_.values.size(), Operand::Number(0)),
        root_slots_(source_.values.size(), 0),
        is_reloaded_(source_.values.size(), false),
        stand_in_(source_.blocks.size()) {}

  void Run() {
    Survey();
    MakeBlocks();
    builder_.Start(0);
    const OperandList params =
        ReceiveParams(builder_, heap_.Pointer(), heap_.shadow(), source_.signature.params);
    Bind(source_.blocks[ir::kEntryBlock], params);
    for (const ir::BlockId id : source_.blocks.ids()) {
      if (stand_in_[id.index] == id.index) SelectBlock(id);
    }
    if (propagate_ == kNone) return;
    builder_.Start(propagate_);
    builder_.SetLocation(0);
    Return(builder_, Operand::Number(0), {}, {});
  }

 private:
  bool IsJoin(ir::BlockId id) const { return graph_.Predecessors(id.index).size() > 1; }
  Kind KindOfValue(ValueId id) const { return KindOf(source_.TypeOf(id)); }

  void Survey() {
    size_t length = 0;
    for (const ir::Block& block : source_.blocks) {
      length += block.length();
      for (const ir::Instruction& instruction : block.instructions) {
        if (instruction.op == ir::Op::kRootSpill) {
          root_slots_[instruction.args[0]] = instruction.root_slot();
        }
        if (instruction.op == ir::Op::kRootReload) is_reloaded_[instruction.args[0]] = true;
      }
    }
    Function& function = builder_.function();
    function.instructions.reserve(3 * length);
    function.operands.reserve(8 * length);
  }

  bool OnlyTraps(const ir::Block& block) const {
    return block.terminator.op == ir::Op::kTrap && block.params.empty() &&
           block.instructions.empty() && source_.values[block.terminator.args[0]].is_global() &&
           scopes_ == nullptr;
  }

  void MakeBlocks() {
    Function& function = builder_.function();
    function.preserves = builder_.machine().registers().ingot.preserved;
    function.loops = loops_.loops();
    std::map<std::pair<ValueId, uint32_t>, BlockId> traps;
    for (const ir::BlockId id : source_.blocks.ids()) {
      const ir::Block& block = source_.blocks[id];
      Block& made = function.blocks[builder_.NewBlock()];
      made.frequency =
          static_cast<float>(std::clamp(frequencies_.Of(id), kLeastFrequency, kGreatestFrequency));
      made.loop = loops_.LoopOf(id.index);
      stand_in_[id.index] = id.index;
      if (id != ir::kEntryBlock && OnlyTraps(block)) {
        const std::pair trap = {block.terminator.args[0], block.terminator.position.inlined};
        stand_in_[id.index] = traps.try_emplace(trap, id.index).first->second;
      }
      if (!IsJoin(id)) continue;
      for (const ValueId param : block.params) {
        values_[param] = builder_.AddParam(id.index, KindOfValue(param));
        function.variables[values_[param].id].is_mutable = is_reloaded_[param];
      }
    }
  }

  void SelectBlock(ir::BlockId id) {
    const ir::Block& block = source_.blocks[id];
    block_ = id;
    if (!std::exchange(is_open_, false)) builder_.Start(id.index);
    builder_.ForgetDefinitions();
    if (scopes_ != nullptr) scopes_->StartBlock(id);
    if (!IsJoin(id)) {
      for (const ValueId param : block.params) Define(param, values_[param]);
    }
    for (const ir::Instruction& instruction : block.instructions) {
      Locate(instruction);
      const Operand result = Select(instruction);
      if (instruction.result.valid()) Define(instruction.result, result);
    }
    Locate(block.terminator);
    heap_.Pointer();
    SelectTerminator(block.terminator);
  }

  void Locate(const ir::Instruction& instruction) {
    if (scopes_ == nullptr && instruction.position.inlined == 0) return builder_.SetLocation(0);
    std::vector<Location>& locations = builder_.function().locations;
    builder_.SetLocation(locations.size());
    locations.push_back({instruction.position, scopes_ ? scopes_->Locate(instruction) : 0});
  }

  // A value shares the variable of another only if neither is ever defined again.
  void Define(ValueId id, Operand value) {
    if (is_reloaded_[id]) {
      values_[id] = builder_.NewVar(Kind::kInteger, /*is_mutable=*/true);
      builder_.Assign(values_[id], value);
    } else {
      values_[id] = builder_.IsMutable(value) ? builder_.Copy(value, Kind::kInteger) : value;
    }
  }

  // Gives a block with one way in its parameters. They are defined when it starts.
  void Bind(const ir::Block& block, Operands values) {
    for (size_t index = 0; index < values.size(); ++index)
      values_[block.params[index]] = values[index];
  }

  Operand Use(ValueId id) {
    const ir::Value& value = source_.values[id];
    if (value.is_variable()) return values_[id];
    const Operand constant = symbols_.ConstantOf(value);
    const bool is_cell =
        value.is_global() && module_.globals[value.global()].kind == ir::Global::Kind::kValue;
    return is_cell ? builder_.Load(value.type, {constant}) : constant;
  }

  OperandList Uses(const ir::ValueList& ids) {
    OperandList values;
    for (const ValueId id : ids) values.push_back(Use(id));
    return values;
  }

  Operand SelectValue(const ir::Instruction& instruction, Operands args) {
    if (instruction.op == ir::Op::kCopy) return args[0];
    if (instruction.op == ir::Op::kKeepAlive) return {};
    INGOT_CHECK(instruction.op == ir::Op::kSelect, kIsRooted);
    return builder_.Select(builder_.IsTrue(args[0]), KindOfValue(instruction.result), args[1],
                           args[2]);
  }

  Operand SelectSame(TypeId type, Operand left, Operand right) {
    if (type == ir::kV128) {
      const Operand bits = SelectVector(builder_, ir::Op::kVecXor, ir::kI64, 0, {left, right});
      const Operand low = SelectVector(builder_, ir::Op::kVecExtract, ir::kI64, 0, {bits});
      const Operand high = SelectVector(builder_, ir::Op::kVecExtract, ir::kI64, 1, {bits});
      return SelectSame(ir::kI64, builder_.Binary(Op::kOr, 8, low, high), Operand::Number(0));
    }
    for (Operand* side : {&left, &right}) {
      if (ir::IsFloat(type) && side->is_var())
        *side = builder_.Copy(*side, Kind::kInteger, SizeOf(type));
    }
    return builder_.Set(builder_.Compare(Condition::kEq, SizeOf(type), left, right));
  }

  Operand SelectVectorOperation(const ir::Instruction& instruction, Operands args) {
    TypeId lane = source_.TypeOf(instruction.args.back());
    if (instruction.op == ir::Op::kVecExtract) lane = source_.TypeOf(instruction.result);
    if (instruction.Names(ir::Immediate::kType)) lane = instruction.type();
    return SelectVector(builder_, instruction.op, lane, instruction.lane(), args);
  }

  Operand CallForeign(const ir::Foreign& foreign, Operands args) {
    const bool collects = foreign.kind == ir::Foreign::Kind::kCollects;
    if (collects) heap_.EnterRuntime();
    const Operand result = CallC(builder_, foreign, &module_.types, args);
    if (collects) heap_.LeaveRuntime();
    return result;
  }

  Operand ForeignAddress(const ir::Foreign& foreign) {
    ObjectWriter& object = builder_.object();
    if (foreign.symbol == kProfileField) return Operand::Symbol(object.Hidden(kProfileField));
    const Operand symbol = Operand::Symbol(object.Foreign(foreign.symbol, foreign.is_weak));
    if (foreign.symbol == kCoroutineEntry) return symbol;
    return builder_.Make({Op::kImport}, Kind::kInteger, {symbol});
  }

  Operand SelectForeign(const ir::Instruction& instruction, Operands args) {
    switch (ir::As<ir::ForeignOp>(instruction.op)) {
      using enum ir::ForeignOp;
      case kForeignCall:
        return CallForeign(module_.foreigns[instruction.foreign()], args);
      case kForeignAddress:
        return ForeignAddress(module_.foreigns[instruction.foreign()]);
      case kPtrAdd:
        return builder_.Binary(Op::kAdd, 8, args[0], args[1]);
      case kPtrLoad:
        return builder_.Load(source_.TypeOf(instruction.result), builder_.At(args[0]));
      case kPtrStore:
        builder_.Store(source_.TypeOf(instruction.args[1]), builder_.At(args[0]), args[1]);
    }
    return {};
  }

  // Pages that fault follow the memory, for more than any 32-bit address and offset reach.
  Operand SelectMemory(const ir::Instruction& instruction, Operands args) {
    builder_.object().Hidden(kGuardedMemories);
    Operand start = args[1];
    if (source_.TypeOf(instruction.args[1]) == ir::kI64) {
      const Operand size = builder_.Load(ir::kI64, builder_.At(args[0], INGOT_MEMORY_SIZE_OFFSET));
      start = builder_.Select(builder_.Compare(Condition::kULt, 8, start, size), Kind::kInteger,
                              start, size);
    }
    const Address address = builder_.At(args[0], start, 1, instruction.offset());
    Operand result;
    if (instruction.result.valid()) {
      result = builder_.Load(source_.TypeOf(instruction.result), address);
    } else {
      builder_.Store(source_.TypeOf(instruction.args[2]), address, args[2]);
    }
    builder_.MayTrap();
    return result;
  }

  void SelectGc(const ir::Instruction& instruction) {
    switch (ir::As<ir::GcOp>(instruction.op)) {
      using enum ir::GcOp;
      case kHeapCollect:
        heap_.EnterRuntime();
        CallHelper(builder_, "ingot_heap_collect", {}, Callee::kSlowPath);
        return heap_.LeaveRuntime();
      case kRootSpill:
        return builder_.Store(ir::kRef, heap_.SlotAddress(instruction.root_slot()),
                              Use(instruction.args[0]));
      case kRootReload: {
        const Address slot = heap_.SlotAddress(instruction.root_slot());
        builder_.Append({Op::kLoad}, {values_[instruction.args[0]]}, {}, &slot);
        return;
      }
      case kRootFrame:
        heap_.live_slots().clear();
        for (const ValueId root : instruction.args) heap_.live_slots().push_back(root_slots_[root]);
    }
  }

  // Gives the result, if there is one.
  Operand Select(const ir::Instruction& instruction) {
    const ir::Op op = instruction.op;
    const Family family = ir::FamilyOf(op);
    const OperandList args = family == Family::kGc ? OperandList() : Uses(instruction.args);
    const TypeId type = args.empty() ? TypeId() : source_.TypeOf(instruction.args[0]);
    switch (family) {
      case Family::kInteger:
        return SelectInteger(builder_, ir::As<ir::IntegerOp>(op), type, args.front(), args.back());
      case Family::kComparison:
        return builder_.Set(
            SelectComparison(builder_, ir::As<ir::ComparisonOp>(op), type, args[0], args[1]));
      case Family::kFloat:
        return SelectFloat(builder_, ir::As<ir::FloatOp>(op), type, args);
      case Family::kConversion:
        return SelectConversion(builder_, ir::As<ir::ConversionOp>(op), type,
                                source_.TypeOf(instruction.result), args[0]);
      case Family::kLanewise:
      case Family::kVector:
        return SelectVectorOperation(instruction, args);
      case Family::kMemory:
        return SelectMemory(instruction, args);
      case Family::kValue:
        return SelectValue(instruction, args);
      case Family::kRecord:
        INGOT_CHECK(op == ir::Op::kSame, kIsRooted);
        return SelectSame(type, args[0], args[1]);
      case Family::kFunction:
        INGOT_CHECK(op == ir::Op::kCode, kIsRooted);
        return symbols_.CodeOf(instruction.function());
      case Family::kForeign:
        return SelectForeign(instruction, args);
      case Family::kObject:
        return heap_.SelectObjectOperation(instruction, source_, args);
      case Family::kGc:
        SelectGc(instruction);
        return {};
      case Family::kMarker:
        return {};
      case Family::kSequence:
      case Family::kAny:
      case Family::kWeak:
      case Family::kStack:
      case Family::kTerminator:
        break;
    }
    INGOT_UNREACHABLE(kIsRooted);
  }

  float WeightOf(size_t edge) const {
    return static_cast<float>(frequencies_.weights(block_)[edge]);
  }
  // Of the second edge, where that of the first is 1.
  float OddsOfSecond() const { return WeightOf(1) / WeightOf(0); }

  // `values` are those that the terminator produces, and then the edge's own.
  Exit ExitAlong(const ir::Edge& edge, OperandList values, float weight = 1) {
    if (IsJoin(edge.target)) return {stand_in_[edge.target.index], weight, std::move(values)};
    Bind(source_.blocks[edge.target], values);
    return {stand_in_[edge.target.index], weight};
  }
  Exit Follow(const ir::Edge& edge, float weight = 1) {
    return ExitAlong(edge, Uses(edge.args), weight);
  }
  Exit FollowWith(const ir::Edge& edge, OperandList produced) {
    for (const ValueId arg : edge.args) produced.push_back(Use(arg));
    return ExitAlong(edge, std::move(produced));
  }

  // The next block just goes on, if nothing else leads to it.
  void Leave(const ir::Edge& edge, const Exit& exit) {
    const BlockId next = block_.index + 1;
    is_open_ = edge.target.index == next && !IsJoin(edge.target) &&
               !OnlyTraps(source_.blocks[edge.target]) &&
               loops_.LoopOf(next) == loops_.LoopOf(block_.index);
    if (!is_open_) builder_.Jump(exit);
  }

  bool IsNeverReached(const ir::Edge& edge) const {
    const ir::Block& target = source_.blocks[edge.target];
    return target.terminator.op == ir::Op::kUnreachable && target.instructions.empty();
  }

  void SelectBranch(const ir::Terminator& terminator, Operand key) {
    const TypeId type = source_.TypeOf(terminator.args[0]);
    const bool is_truth = type == ir::kBool && terminator.cases[0] == 1;
    const Exit first = Follow(terminator.edges[0], WeightOf(0));
    const Exit second = Follow(terminator.edges[1], WeightOf(1));
    if (IsNeverReached(terminator.edges[0])) return builder_.Jump(second);
    if (IsNeverReached(terminator.edges[1])) return builder_.Jump(first);
    builder_.Branch(is_truth
                        ? builder_.IsTrue(key)
                        : builder_.Compare(Condition::kEq, SizeOf(type), key, terminator.cases[0]),
                    first, second);
  }

  void SelectChoice(const ir::Terminator& terminator, Operand key) {
    if (terminator.edges.size() == 2) return SelectBranch(terminator, key);
    std::vector<Exit> exits;
    std::vector<Case> cases;
    std::map<std::pair<ir::BlockId, ir::ValueList>, uint32_t> shared;
    Case otherwise = {.exit = kNone};
    for (size_t index = 0; index < terminator.edges.size(); ++index) {
      const ir::Edge& edge = terminator.edges[index];
      if (IsNeverReached(edge)) continue;
      const auto [entry, is_new] = shared.try_emplace({edge.target, edge.args}, exits.size());
      if (is_new) exits.push_back(Follow(edge));
      if (index < terminator.cases.size()) {
        cases.push_back({terminator.cases[index], entry->second, WeightOf(index)});
      } else {
        otherwise = {0, entry->second, WeightOf(index)};
      }
    }
    if (exits.empty()) return builder_.End({Op::kUnreachable}, {}, {}, {});
    SelectSwitch(builder_, SizeOf(source_.TypeOf(terminator.args[0])), key, std::move(cases), exits,
                 otherwise);
  }

  // One block that passes an exception on serves all calls.
  BlockId Propagate() {
    if (propagate_ == kNone) {
      propagate_ = builder_.NewBlock();
      builder_.function().blocks[propagate_] = {.frequency = kLeastFrequency};
    }
    return propagate_;
  }

  void Catch(const ir::Edge& handler, const ir::Signature& callee) {
    heap_.LeaveRuntime();
    builder_.Jump(FollowWith(handler, ReceiveRaised(builder_, callee.raised)));
  }

  void SelectCall(const ir::Terminator& terminator, Operand code, Operands args) {
    const ir::Signature& callee = ir::CalleeSignature(module_, source_, terminator);
    const Operand heap = heap_.Pointer();
    const IngotCall call = {code, heap, heap_.PushFrame(), callee.params, args};
    if (ir::IsTailCall(terminator.op)) return TailCall(builder_, call);
    const OperandList results = Call(builder_, call, heap, callee.results);
    const bool has_handler = terminator.edges.size() > 1 && callee.raises;
    if (!callee.returns) {
      if (has_handler) return Catch(terminator.edges[1], callee);
      if (callee.raises) return builder_.Jump({Propagate()});
      return builder_.End({Op::kUnreachable}, {}, {}, {});
    }
    const Exit returned = FollowWith(terminator.edges[0], results);
    if (!callee.raises) return Leave(terminator.edges[0], returned);
    const Test raised = builder_.Compare(Condition::kEq, 8, heap, 0);
    if (!has_handler) return builder_.Branch(raised, {Propagate(), kRarely}, returned);
    const BlockId handler = builder_.NewBlock(OddsOfSecond() / (1 + OddsOfSecond()));
    builder_.Branch(raised, {handler, OddsOfSecond()}, returned);
    builder_.Start(handler);
    Catch(terminator.edges[1], callee);
  }

  void SelectCheckedOperation(const ir::Terminator& terminator, Operands args) {
    OperandList values = Uses(terminator.edges[0].args);
    const auto usual = [&](Operand result) {
      values.insert(values.begin(), result);
      return ExitAlong(terminator.edges[0], values);
    };
    SelectChecked(builder_, terminator.op, source_.TypeOf(terminator.args[0]), args[0], args[1],
                  usual, Follow(terminator.edges[1], OddsOfSecond()));
  }

  void SelectTerminator(const ir::Terminator& terminator) {
    const OperandList args = Uses(terminator.args);
    switch (ir::As<ir::TerminatorOp>(terminator.op)) {
      using enum ir::TerminatorOp;
      case kJump:
        return Leave(terminator.edges[0], Follow(terminator.edges[0]));
      case kSwitch:
        return SelectChoice(terminator, args[0]);
      case kReturn:
        return Return(builder_, heap_.Pointer(), source_.signature.results, args);
      case kRaise:
        StoreRaised(builder_, heap_.Pointer(), source_.signature.raised, args);
        return builder_.Jump({Propagate()});
      case kTrap:
        CallHelper(builder_, "ingot_trap_v2", args);
        [[fallthrough]];
      case kUnreachable:
        return builder_.End({Op::kUnreachable}, {}, {}, {});
      case kCall:
      case kTailCall:
        return SelectCall(terminator, symbols_.CodeOf(terminator.function()), args);
      case kCallIndirect:
      case kTailCallIndirect:
        return SelectCall(terminator, args[0], absl::MakeSpan(args).subspan(1));
      case kSAddChecked:
      case kSSubChecked:
      case kSMulChecked:
      case kSDivChecked:
      case kUAddChecked:
      case kUSubChecked:
      case kUMulChecked:
        return SelectCheckedOperation(terminator, args);
      case kHeapCheck: {
        const Exit room = Follow(terminator.edges[0]), full = Follow(terminator.edges[1], kRarely);
        return builder_.Branch(heap_.IsFull(), full, room);
      }
      case kAnyCast:
        INGOT_UNREACHABLE(kIsRooted);
    }
  }

  Builder& builder_;
  const ir::Module& module_;
  const ir::Function& source_;
  const UnitSymbols& symbols_;
  SourceScopes* const scopes_;
  const ir::Graph graph_;
  const analysis::LoopForest loops_;
  const analysis::Frequencies frequencies_;
  Heap heap_;
  ir::IdVector<ValueId, Operand> values_;
  ir::IdVector<ValueId, uint32_t> root_slots_;
  ir::IdVector<ValueId, bool> is_reloaded_;
  std::vector<BlockId>
      stand_in_;  // By block: itself, or an earlier one that traps in the same way.
  ir::BlockId block_;
  bool is_open_ = true;  // The block before has not ended.
  BlockId propagate_ = kNone;
};

}  // namespace

void BuildFunction(Builder& builder, const UnitContents& unit, const UnitSymbols& symbols,
                   ir::FunctionId id, SourceScopes* scopes) {
  FunctionSelector(builder, unit, symbols, id, scopes).Run();
}

}  // namespace ingot::codegen::direct
