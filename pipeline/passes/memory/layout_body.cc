// The part of `layout` that rewrites one function's instructions.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "ingot/abi.h"
#include "pipeline/ir/builder.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/graph.h"
#include "pipeline/passes/memory/layout_plan.h"
#include "pipeline/passes/walks.h"
#include "pipeline/support/check.h"

namespace ingot::passes {
namespace {

using ir::kBool, ir::kI32, ir::kI64, ir::kPtr, ir::kRef;

// The collector clears a weak reference's target; no other field has this class.
constexpr uint32_t kWeakAliasClass = 100000;
// With more arms than this, a default that is never taken spares the range check of a jump table.
constexpr size_t kFewArms = 3;
// A sequence of up to so many listed fields is made as cheaply as a record.
constexpr size_t kMostListedFields = 256;

void CheckOutlivesLayout(Op op) {
  INGOT_CHECK(ir::InfoOf(op).last_stage >= ir::Stage::kLaidOut,
              "an operation that ends at `layout` has a lowering");
}

// A value that holds no information is lowered to the invalid id.
class BodyLowering {
 public:
  BodyLowering(const Module& module, const LayoutPlan& plan, const Function& source)
      : module_(module), plan_(plan), source_(source) {}

  Function Run() && {
    const std::vector<BlockId> order = ir::ReversePostorder(source_);
    for (const BlockId id : order) {
      blocks_[id] = builder_.AddBlock({}, source_.blocks[id].name);
      for (const ValueId param : source_.blocks[id].params) {
        if (!LoweredType(param).valid()) continue;
        Bind(param, lowered_.NewVariable(LoweredType(param)));
        lowered_.blocks[blocks_[id]].params.push_back(values_[param]);
      }
    }
    for (const BlockId id : order) {
      builder_.SetBlock(blocks_[id]);
      for (const Instruction& instruction : source_.blocks[id].instructions) {
        builder_.SetPosition(instruction.position);
        const ValueId result = Lower(instruction);
        if (instruction.result.valid()) Bind(instruction.result, result);
      }
      builder_.SetPosition(source_.blocks[id].terminator.position);
      LowerTerminator(source_.blocks[id].terminator);
    }
    return std::move(lowered_);
  }

 private:
  const Representation& RepresentationOf(ValueId value) const {
    return plan_.representations[source_.TypeOf(value)];
  }
  TypeId LoweredType(ValueId value) const { return RepresentationOf(value).type; }

  TypeId ResultType(const Instruction& instruction) const {
    return instruction.result.valid() ? LoweredType(instruction.result) : TypeId();
  }

  void Bind(ValueId source, ValueId lowered) {
    values_[source] = lowered;
    if (lowered.valid() && lowered_.values[lowered].is_variable() &&
        source_.value_names.contains(source) && !lowered_.value_names.contains(lowered)) {
      lowered_.value_names.resize(lowered.index);
      lowered_.value_names.push_back(source_.value_names[source]);
    }
  }

  ValueId Use(ValueId id) {
    const Value& value = source_.values[id];
    if (value.is_variable()) return values_[id];
    if (value.is_constant()) return lowered_.Intern(value);
    const std::optional<Value>& global = plan_.globals[value.global()];
    return global ? lowered_.Intern(*global) : ValueId();
  }

  ValueList Uses(const ValueList& ids) {
    ValueList lowered;
    for (const ValueId id : ids) {
      if (LoweredType(id).valid()) lowered.push_back(Use(id));
    }
    return lowered;
  }

  Edge LowerEdge(const Edge& edge) { return {blocks_[edge.target], Uses(edge.args), edge.weight}; }

  // Folds what it can, so that packing constants leaves no code.
  ValueId Compute(Op op, TypeId type, ValueList args) {
    ir::ConstantOperands operands{lowered_.TypeOf(args[0]), type, lowered_.values[args[0]].bits,
                                  lowered_.values[args.back()].bits};
    if (std::ranges::all_of(args,
                            [&](ValueId arg) { return lowered_.values[arg].is_constant(); })) {
      const uint64_t bits = *ir::InfoOf(op).evaluate(operands);
      return builder_.Constant(type, op == Op::kRefFromBits ? bits | 1 : bits);
    }
    return builder_.Emit(op, type, std::move(args));
  }

  ValueId Compute(Op op, ValueId left, uint64_t right) {
    const TypeId type = lowered_.TypeOf(left);
    if (right == 0 && op != Op::kAnd) return left;
    return Compute(op, type, {left, builder_.Constant(type, right)});
  }

  // Between any two of the scalars and `ref`, keeping the low bits.
  ValueId Convert(ValueId value, TypeId to) {
    const auto integer = [](TypeId type) {
      if (type == ir::kF32) return kI32;
      return type == ir::kF64 || type == kPtr || type == kRef ? kI64 : type;
    };
    const TypeId from = lowered_.TypeOf(value);
    if (from == to) return value;
    if (integer(from) != from) {
      value = Compute(from == kRef ? Op::kRefBits : Op::kBitcast, integer(from), {value});
    }
    if (integer(from) != integer(to)) {
      value = Compute(integer(to) > integer(from) ? Op::kZExt : Op::kTrunc, integer(to), {value});
    }
    if (integer(to) == to) return value;
    return Compute(to == kRef ? Op::kRefFromBits : Op::kBitcast, to, {value});
  }

  ValueId Word(ValueId packed) {
    return lowered_.TypeOf(packed) == kRef ? Convert(packed, kI64) : packed;
  }

  ValueId IsImmediate(ValueId reference) { return Convert(reference, kBool); }

  ValueId LowerNew(const Instruction& instruction) {
    const Representation& representation = RepresentationOf(instruction.result);
    const Shape& shape = representation.shapes[instruction.variant()];
    ValueList fields;
    for (const uint32_t field : shape.order) fields.push_back(Use(instruction.args[field]));
    if (shape.kind == Shape::Kind::kTransparent) return fields[0];
    if (shape.kind == Shape::Kind::kBoxed) {
      return builder_.Emit(Op::kObjNew, kRef, std::move(fields),
                           ir::ObjNew{shape.tag, shape.has_identity});
    }
    if (!representation.type.valid()) return {};
    const TypeId word_type = representation.type == kRef ? kI64 : representation.type;
    ValueId word;
    for (size_t index = 0; index < fields.size(); ++index) {
      const ValueId bits = Compute(Op::kShl, Convert(fields[index], word_type),
                                   shape.fields[shape.order[index]].offset);
      word = index == 0 ? bits : Compute(Op::kOr, word_type, {word, bits});
    }
    const uint64_t base = representation.PackedBase(shape);
    word = fields.empty() ? builder_.Constant(word_type, base) : Compute(Op::kOr, word, base);
    return Convert(word, representation.type);
  }

  ValueId LowerFieldAccess(const Instruction& instruction) {
    const Shape& shape = RepresentationOf(instruction.args[0]).shapes[instruction.variant()];
    const FieldPlace& place = shape.fields[instruction.field()];
    if (!place.type.valid()) return {};
    const ValueList args = Uses(instruction.args);
    const ir::ObjAccess in_object{place.offset, place.alias_class};
    const ir::ObjAccess in_element{place.offset, place.alias_class, shape.bytes};
    const Op op = instruction.op;
    if (op == Op::kSeqGet) return builder_.Emit(Op::kObjLoadElement, place.type, args, in_element);
    if (op == Op::kSeqSet) return builder_.Emit(Op::kObjStoreElement, {}, args, in_element);
    if (op == Op::kSet) return builder_.Emit(Op::kObjStore, {}, args, in_object);
    if (shape.kind == Shape::Kind::kTransparent) return args[0];
    if (shape.kind == Shape::Kind::kPacked) {
      return Convert(Compute(Op::kLShr, Word(args[0]), place.offset), place.type);
    }
    return builder_.Emit(Op::kObjLoad, place.type, args, in_object);
  }

  ValueId NewSequence(Op op, const Shape& shape, ValueId length) {
    return builder_.Emit(op, kRef, {length}, ir::ObjSequence{shape.tag, shape.bytes, shape.refs});
  }

  ValueId LowerSequenceOf(const Instruction& instruction) {
    const Shape& shape = RepresentationOf(instruction.result).shapes[0];
    const size_t length = instruction.args.size() / std::max<size_t>(shape.fields.size(), 1);
    if (length > 0 && !shape.order.empty() && instruction.args.size() <= kMostListedFields) {
      ValueList fields;
      for (size_t start = 0; start < instruction.args.size(); start += shape.fields.size()) {
        for (const uint32_t field : shape.order) {
          fields.push_back(Use(instruction.args[start + field]));
        }
      }
      const ir::ObjNew listed{shape.tag, true, static_cast<uint32_t>(shape.order.size())};
      return builder_.Emit(Op::kObjNew, kRef, std::move(fields), listed);
    }
    const ValueId sequence =
        NewSequence(Op::kObjAllocSequence, shape, builder_.Constant(kI64, length));
    for (size_t index = 0; index < length; ++index) {
      for (const uint32_t field : shape.order) {
        const FieldPlace& place = shape.fields[field];
        const ValueId value = Use(instruction.args[index * shape.fields.size() + field]);
        builder_.Emit(Op::kObjStoreElement, {}, {sequence, builder_.Constant(kI64, index), value},
                      ir::ObjAccess{place.offset, place.alias_class, shape.bytes});
      }
    }
    return sequence;
  }

  ValueId LowerForeignCall(const Instruction& instruction) {
    ValueList args;
    for (const ValueId arg : instruction.args) {
      if (module_.types.kind(source_.TypeOf(arg)) == TypeKind::kSequence) {
        args.push_back(builder_.Emit(Op::kObjAddress, kPtr, {Use(arg)},
                                     ir::ObjAccess{.offset = INGOT_ELEMENTS_OFFSET}));
      } else if (LoweredType(arg).valid()) {
        args.push_back(Use(arg));
      }
    }
    return builder_.Emit(Op::kForeignCall, ResultType(instruction), std::move(args),
                         instruction.immediates);
  }

  ValueId CallRuntime(ir::ForeignId foreign, ValueList args) {
    return builder_.Emit(Op::kForeignCall, kRef, std::move(args), {foreign.index});
  }

  ValueId Tag(ValueId integer) {
    return Convert(Compute(Op::kOr, Compute(Op::kShl, integer, 1), 1), kRef);
  }
  ValueId Untag(ValueId reference) { return Compute(Op::kAShr, Convert(reference, kI64), 1); }

  // Whether an `any` was made of something other than an integer.
  bool HoldsObject(ValueId any) const {
    const Instruction* made = definitions_[any];
    return made != nullptr && made->op == Op::kAnyFrom && source_.TypeOf(made->args[0]) != kI64;
  }

  ValueId LowerAnyTag(ValueId reference) {
    const BlockId object = builder_.AddBlock();
    const BlockId done = builder_.AddBlock({kI32});
    builder_.Branch(IsImmediate(reference), {done, {builder_.Constant(kI32, -1)}}, {object});
    builder_.SetBlock(object);
    builder_.Jump(done, {builder_.Emit(Op::kObjTag, kI32, {reference})});
    builder_.SetBlock(done);
    return builder_.Param(done, 0);
  }

  // The instruction's operands and result, lowered, under this operation.
  ValueId Emit(const Instruction& instruction, Op op, ir::Immediates immediates = {}) {
    return builder_.Emit(op, ResultType(instruction), Uses(instruction.args), immediates);
  }
  ValueId Keep(const Instruction& instruction) {
    return Emit(instruction, instruction.op, instruction.immediates);
  }

  ValueId Zero(TypeId type) { return type.valid() ? builder_.Constant(type, 0) : ValueId(); }

  ValueId LowerValue(const Instruction& instruction) {
    switch (ir::As<ir::ValueOp>(instruction.op)) {
      case ir::ValueOp::kCopy:
        return Use(instruction.args[0]);
      case ir::ValueOp::kBogus:
        return Zero(ResultType(instruction));
      case ir::ValueOp::kSelect:
        return ResultType(instruction).valid() ? Keep(instruction) : ValueId();
      case ir::ValueOp::kKeepAlive:
        return LoweredType(instruction.args[0]) == kRef ? Keep(instruction) : ValueId();
      case ir::ValueOp::kLocalGet:
      case ir::ValueOp::kLocalSet:
        break;
    }
    INGOT_UNREACHABLE("`layout` meets no mutable local");
  }

  ValueId LowerRecord(const Instruction& instruction) {
    switch (ir::As<ir::RecordOp>(instruction.op)) {
      case ir::RecordOp::kNew:
        return LowerNew(instruction);
      case ir::RecordOp::kGet:
      case ir::RecordOp::kSet:
        return LowerFieldAccess(instruction);
      case ir::RecordOp::kSame:
        return Use(instruction.args[0]).valid() ? Keep(instruction) : builder_.Constant(kBool, 1);
    }
    INGOT_UNREACHABLE("the switch covers its family");
  }

  ValueId LowerSequence(const Instruction& instruction) {
    const auto element_of = [&](ValueId sequence) -> const Shape& {
      return RepresentationOf(sequence).shapes[0];
    };
    const ValueId first = instruction.args.empty() ? ValueId() : instruction.args[0];
    const auto at_any_byte = [&] {
      return ir::ObjAccess{.alias_class = element_of(first).fields[0].alias_class,
                           .element_bytes = 1};
    };
    switch (ir::As<ir::SequenceOp>(instruction.op)) {
      using enum ir::SequenceOp;
      case kSeqNew:
        return NewSequence(Op::kObjNewSequence, element_of(instruction.result), Use(first));
      case kSeqAlloc:
        return NewSequence(Op::kObjAllocSequence, element_of(instruction.result), Use(first));
      case kSeqOf:
        return LowerSequenceOf(instruction);
      case kSeqLength:
        return Emit(instruction, Op::kObjLoad);
      case kSeqGet:
      case kSeqSet:
        return LowerFieldAccess(instruction);
      case kSeqCopy:
        return Emit(instruction, Op::kObjCopyElements,
                    ir::ObjCopy{element_of(first).bytes, element_of(first).refs});
      case kSeqFreeze:
        return Use(first);
      case kSeqLoad:
        return Emit(instruction, Op::kObjLoadElement, at_any_byte());
      case kSeqStore:
        return Emit(instruction, Op::kObjStoreElement, at_any_byte());
    }
    INGOT_UNREACHABLE("the switch covers its family");
  }

  ValueId LowerAny(const Instruction& instruction) {
    const ValueId operand = Use(instruction.args[0]);
    switch (ir::As<ir::AnyOp>(instruction.op)) {
      case ir::AnyOp::kAnyFrom:
        return source_.TypeOf(instruction.args[0]) == kI64 ? Tag(operand) : operand;
      case ir::AnyOp::kAnyAssume:
        return ResultType(instruction) == kI64 ? Untag(operand) : operand;
      case ir::AnyOp::kAnyTag:
        if (HoldsObject(instruction.args[0])) return Emit(instruction, Op::kObjTag);
        return LowerAnyTag(operand);
      case ir::AnyOp::kAnyHash:
        return Emit(instruction, Op::kForeignCall, {plan_.identity_hash.index});
      case ir::AnyOp::kAnyBits:
      case ir::AnyOp::kAnyFromBits:
        return Convert(operand, ResultType(instruction));
    }
    INGOT_UNREACHABLE("the switch covers its family");
  }

  // A target that is no reference has nothing to wait for, and counts as collected at once.
  ValueId LowerWeak(const Instruction& instruction) {
    const ValueList args = Uses(instruction.args);
    const ValueId null = builder_.Constant(kRef, 0);
    const auto target = [&] {
      return builder_.Emit(Op::kObjLoad, kRef, args, ir::ObjAccess{.alias_class = kWeakAliasClass});
    };
    switch (ir::As<ir::WeakOp>(instruction.op)) {
      case ir::WeakOp::kWeakNew:
        return CallRuntime(plan_.weak_new,
                           {LoweredType(instruction.args[0]) == kRef ? args[0] : null});
      case ir::WeakOp::kWeakGet:
        return ResultType(instruction) == kRef ? target() : Zero(ResultType(instruction));
      case ir::WeakOp::kWeakAlive:
        return builder_.Emit(Op::kNot, kBool, {builder_.Emit(Op::kSame, kBool, {target(), null})});
    }
    INGOT_UNREACHABLE("the switch covers its family");
  }

  ValueId LowerStack(const Instruction& instruction) {
    ValueList args = Uses(instruction.args);
    switch (ir::As<ir::StackOp>(instruction.op)) {
      case ir::StackOp::kStackNew:
        args.push_back(builder_.Emit(Op::kForeignAddress, kPtr, {}, {plan_.coroutine_entry.index}));
        return CallRuntime(plan_.stack_new, args);
      case ir::StackOp::kStackCurrent:
        return CallRuntime(plan_.stack_current, args);
      case ir::StackOp::kStackSwitch:
        return CallRuntime(plan_.stack_switch, args);
    }
    INGOT_UNREACHABLE("the switch covers its family");
  }

  ValueId Lower(const Instruction& instruction) {
    const ir::Family family = ir::FamilyOf(instruction.op);
    if (family == ir::Family::kValue) return LowerValue(instruction);
    if (family == ir::Family::kRecord) return LowerRecord(instruction);
    if (family == ir::Family::kSequence) return LowerSequence(instruction);
    if (family == ir::Family::kAny) return LowerAny(instruction);
    if (family == ir::Family::kWeak) return LowerWeak(instruction);
    if (family == ir::Family::kStack) return LowerStack(instruction);
    if (instruction.op == Op::kForeignCall) return LowerForeignCall(instruction);
    CheckOutlivesLayout(instruction.op);
    return Keep(instruction);
  }

  // The arms of a switch for either the packed variants or the pointers.
  struct Side {
    std::vector<uint64_t> cases;
    absl::InlinedVector<Edge, 2> edges;
  };

  // Gives an edge to what decides among one side's arms; `key` emits the number to switch on.
  template <typename Key>
  Edge Decide(Side side, Key key) {
    if (side.edges.size() == 1) return side.edges[0];
    Edge entry{builder_.AddBlock()};
    for (const Edge& edge : side.edges) {
      entry.weight = std::min<uint64_t>(uint64_t{entry.weight} + edge.weight, UINT32_MAX);
    }
    const bool has_default = side.edges.size() > side.cases.size();
    if (!has_default && side.cases.size() > kFewArms) {
      // It is never taken, but one edge without a weight would hide those of the others.
      side.edges.push_back({builder_.AddBlock(), {}, std::min(entry.weight, 1u)});
    } else if (!has_default) {
      side.cases.pop_back();
    }
    builder_.SetBlock(entry.target);
    builder_.Terminate(Op::kSwitch, {key()}, std::move(side.edges)).cases = std::move(side.cases);
    return entry;
  }

  void LowerSwitchOnSum(const Terminator& terminator) {
    const Representation& sum = RepresentationOf(terminator.args[0]);
    if (sum.shapes.size() <= 1 && !sum.is_numbered) {
      if (terminator.edges.empty()) return;
      builder_.Terminate(Op::kJump, {}, {LowerEdge(terminator.edges[0])});
      return;
    }
    Side packed, pointers;
    for (size_t index = 0; index < terminator.cases.size(); ++index) {
      const Shape& shape = sum.shapes[terminator.cases[index]];
      Side& side = shape.kind == Shape::Kind::kPacked ? packed : pointers;
      side.cases.push_back(shape.tag);
      side.edges.push_back(LowerEdge(terminator.edges[index]));
    }
    const bool is_open = sum.is_numbered && terminator.has_default();
    if (is_open || packed.cases.size() < sum.packed_count) {
      packed.edges.push_back(LowerEdge(terminator.edges.back()));
    }
    if (is_open || pointers.cases.size() < sum.pointer_count) {
      pointers.edges.push_back(LowerEdge(terminator.edges.back()));
    }
    const ValueId value = Use(terminator.args[0]);
    const BlockId start = builder_.block();
    absl::InlinedVector<Edge, 2> sides;
    if (!packed.edges.empty()) {
      sides.push_back(Decide(std::move(packed), [&] {
        const ValueId number = Compute(Op::kLShr, Word(value), sum.type == kRef ? 1 : 0);
        return Compute(Op::kAnd, number, (uint64_t{1} << sum.tag_bits) - 1);
      }));
    }
    if (!pointers.edges.empty()) {
      sides.push_back(
          Decide(std::move(pointers), [&] { return builder_.Emit(Op::kObjTag, kI32, {value}); }));
    }
    builder_.SetBlock(start);
    if (sides.size() == 2) return builder_.Branch(IsImmediate(value), sides[0], sides[1]);
    builder_.Terminate(Op::kJump, {}, std::move(sides));
  }

  void LowerCast(const Terminator& terminator) {
    const ValueId value = Use(terminator.args[0]);
    const Edge failure = LowerEdge(terminator.edges[1]);
    Edge success = LowerEdge(terminator.edges[0]);
    if (terminator.type() == kI64) {
      success.args.insert(success.args.begin(), Untag(value));
      return builder_.Branch(IsImmediate(value), success, failure);
    }
    success.args.insert(success.args.begin(), value);
    if (!HoldsObject(terminator.args[0])) {
      const BlockId object = builder_.AddBlock();
      builder_.Branch(IsImmediate(value), failure, {object, {}, success.weight});
      builder_.SetBlock(object);
    }
    const ValueId tag = builder_.Emit(Op::kObjTag, kI32, {value});
    const TagTest& test = plan_.tag_tests.at(terminator.type());
    if (test.table.valid()) {
      const BlockId second_try = builder_.AddBlock();
      builder_.Branch(IsInTable(test, tag, 0), success, {second_try, {}, failure.weight});
      builder_.SetBlock(second_try);
      return builder_.Branch(IsInTable(test, tag, 1), success, failure);
    }
    absl::InlinedVector<Edge, 2> edges(test.tags.size(), success);
    edges.push_back(failure);
    builder_.Terminate(Op::kSwitch, {tag}, std::move(edges)).cases = test.tags;
  }

  ValueId IsInTable(const TagTest& test, ValueId tag, size_t attempt) {
    const ValueId slot =
        Compute(Op::kLShr, Compute(Op::kMul, tag, test.multipliers[attempt]), test.shift);
    const ValueId table = lowered_.Intern(Value::OfGlobal(kRef, test.table));
    const ValueId found = builder_.Emit(Op::kObjLoadElement, kI32, {table, Convert(slot, kI64)},
                                        ir::ObjAccess{.element_bytes = ir::ByteWidth(kI32)});
    return builder_.Emit(Op::kEq, kBool, {found, tag});
  }

  void LowerTerminator(const Terminator& terminator) {
    if (terminator.op == Op::kAnyCast) return LowerCast(terminator);
    if (terminator.op == Op::kSwitch && !ir::IsScalar(source_.TypeOf(terminator.args[0]))) {
      return LowerSwitchOnSum(terminator);
    }
    CheckOutlivesLayout(terminator.op);
    absl::InlinedVector<Edge, 2> edges;
    for (const Edge& edge : terminator.edges) edges.push_back(LowerEdge(edge));
    Terminator& lowered = builder_.Terminate(terminator.op, Uses(terminator.args), std::move(edges),
                                             terminator.immediates);
    lowered.cases = terminator.cases;
    if (IsIndirectCall(terminator.op)) {
      lowered.set_type(plan_.code_types[source_.TypeOf(terminator.args[0])]);
    }
  }

  const Module& module_;
  const LayoutPlan& plan_;
  const Function& source_;
  Function lowered_;
  ir::Builder builder_{module_, lowered_};
  ValueTable<ValueId> values_{source_};
  BlockTable<BlockId> blocks_{source_};
  const IdVector<ValueId, const Instruction*> definitions_ = DefinitionsOf(source_);
};

}  // namespace

void LayOutBody(const Module& module, const LayoutPlan& plan, Function& function) {
  Function lowered = BodyLowering(module, plan, function).Run();
  // Other threads read the declaration meanwhile, so only the body is replaced.
  function.ClearValues();
  function.blocks = std::move(lowered.blocks);
  function.values = std::move(lowered.values);
  function.value_names = std::move(lowered.value_names);
  ir::Compact(function);
}

}  // namespace ingot::passes
