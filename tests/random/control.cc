// The statements that branch and loop.
#include <algorithm>
#include <utility>

#include "tests/random/body_writer.h"

namespace ingot::random {

using ir::BlockId;
using ir::kI64;
using ir::TypeKind;
using ir::ValueId;
using ir::ValueList;

void BodyWriter::Statements(size_t most) {
  using Writer = BodyWriter;
  // A kind that is listed twice is twice as likely. Those that nest come last.
  static constexpr void (Writer::* kKinds[])() = {&Writer::Arithmetic,
                                                  &Writer::Arithmetic,
                                                  &Writer::Arithmetic,
                                                  &Writer::Arithmetic,
                                                  &Writer::FloatArithmetic,
                                                  &Writer::FloatArithmetic,
                                                  &Writer::Convert,
                                                  &Writer::Choose,
                                                  &Writer::Allocate,
                                                  &Writer::Allocate,
                                                  &Writer::Access,
                                                  &Writer::Access,
                                                  &Writer::Access,
                                                  &Writer::AccessSequence,
                                                  &Writer::AccessSequence,
                                                  &Writer::AccessLocal,
                                                  &Writer::AccessLocal,
                                                  &Writer::UseAny,
                                                  &Writer::VectorArithmetic,
                                                  &Writer::VectorArithmetic,
                                                  &Writer::CallRuntime,
                                                  &Writer::CallSomeC,
                                                  &Writer::CallSomeC,
                                                  &Writer::CallSomeC,
                                                  &Writer::Call,
                                                  &Writer::Call,
                                                  &Writer::Call,
                                                  &Writer::Yield,
                                                  &Writer::Yield,
                                                  &Writer::Checked,
                                                  &Writer::Checked,
                                                  &Writer::ExitEarly,
                                                  &Writer::If,
                                                  &Writer::If,
                                                  &Writer::Switch,
                                                  &Writer::Switch,
                                                  &Writer::Loop,
                                                  &Writer::Loop,
                                                  &Writer::Tangle,
                                                  &Writer::Ranges,
                                                  &Writer::Ranges,
                                                  &Writer::Optional,
                                                  &Writer::WalkList,
                                                  &Writer::Cast,
                                                  &Writer::RepeatedCast,
                                                  &Writer::JoinedTest,
                                                  &Writer::RetryLoop,
                                                  &Writer::Try,
                                                  &Writer::FullSwitch,
                                                  &Writer::AccessMemory,
                                                  &Writer::Marked,
                                                  &Writer::Marked,
                                                  &Writer::FillSequence,
                                                  &Writer::UseWeak,
                                                  &Writer::CastMember,
                                                  &Writer::CastMember,
                                                  &Writer::AccessNullable,
                                                  &Writer::HashMember,
                                                  &Writer::AccessGuardedMemory,
                                                  &Writer::Trap,
                                                  &Writer::RunCoroutine};
  static_assert(std::size(kKinds) <= 64, "each has a bit in `enabled_statements`");
  const size_t flat_count = std::ranges::find(kKinds, &Writer::If) - kKinds;
  ++nesting_;
  for (; most > 0 && budget_ > 0; --most) {
    --budget_;
    // A statement that the program has no type or function for writes nothing.
    const auto progress = [&] {
      return std::pair(builder_.block(), function_.blocks[builder_.block()].instructions.size());
    };
    for (const auto before = progress(); progress() == before;) {
      const size_t kind = dice_.Below(nesting_ > 4 ? flat_count : std::size(kKinds));
      if (kind == 0 || (program_.enabled_statements >> kind & 1) != 0) (this->*kKinds[kind])();
    }
  }
  --nesting_;
}

BlockId BodyWriter::AddJoin() {
  Types params = {kI64};
  for (size_t count = dice_.Below(3); count > 0; --count) {
    params.push_back(dice_.OneIn(4) ? ir::kBool : program_.SomeType());
  }
  return builder_.AddBlock(params);
}

void BodyWriter::Arm(BlockId block, BlockId join, Action first) {
  const size_t scope_start = scope_.size();
  StartBlock(block);
  first();
  Statements(dice_.Below(3));
  ValueList args(1);
  for (size_t index = 1; index < function_.blocks[join].params.size(); ++index) {
    const TypeId type = TypeOf(builder_.Param(join, index));
    // A known constant or constructor lets a switch after the join be threaded.
    args.push_back(dice_.OneIn(2) ? Make(type, 1) : Pick(type));
  }
  args[0] = DigestSince(scope_start);
  builder_.Jump(join, args);
  scope_.resize(scope_start);
}

void BodyWriter::Guarded(ValueId condition, Action action) {
  const BlockId yes = builder_.AddBlock(), no = builder_.AddBlock();
  const BlockId join = builder_.AddBlock({kI64});
  builder_.Branch(condition, {yes}, {no});
  Arm(yes, join, action);
  builder_.SetBlock(no);
  builder_.Jump(join, {Integer(-1)});
  StartBlock(join);
}

ValueList BodyWriter::Repeat(ValueId count, ValueList start,
                             absl::FunctionRef<ValueList(ValueId, ValueList)> body) {
  Types params = {kI64};
  for (const ValueId value : start) params.push_back(TypeOf(value));
  const BlockId head = builder_.AddBlock(params);
  const BlockId again = builder_.AddBlock(), done = builder_.AddBlock();
  start.insert(start.begin(), Integer(0));
  builder_.Jump(head, start);
  builder_.SetBlock(head);
  ValueList state = function_.blocks[head].params;
  const ValueId index = state[0];
  state.erase(state.begin());
  builder_.Branch(Emit(dice_.From({Op::kSLt, Op::kULt, Op::kNe}), {index, count}), {again}, {done});
  builder_.SetBlock(again);
  const size_t scope_start = scope_.size();
  ValueList next = body(index, state);
  scope_.resize(scope_start);
  next.insert(next.begin(), Emit(Op::kAdd, {index, Integer(1)}));
  builder_.Jump(head, next);
  builder_.SetBlock(done);
  return state;
}

void BodyWriter::LeaveMarkers(size_t keep) {
  for (size_t index = markers_.size(); index-- > keep;) Emit(Op::kLeave, {}, {markers_[index]});
}

void BodyWriter::Return(ValueList results) {
  LeaveMarkers(0);
  builder_.Terminate(Op::kReturn, std::move(results));
}

// Ends the block in some way that leaves the function, or reaches a handler.
void BodyWriter::Exit() {
  const ir::Signature& own = function_.signature;
  const bool is_last = nesting_ == 0;
  const bool raises = !own.returns || (own.raises && dice_.OneIn(is_last ? 6 : 2));
  const bool is_caught = handler_ && !dice_.OneIn(4);
  const Types& types = raises || is_caught ? program_.exception : own.results;
  const Group* callee = is_caught || dice_.OneIn(2) ? nullptr : SomeCallee();
  const bool carries_digest = !types.empty() && types[0] == kI64 && callee == nullptr;
  ValueList values = PickAll(types);
  const ValueId digest =
      DigestSince(is_last ? 0 : scope_.size() - std::min<size_t>(scope_.size(), 2));
  if (carries_digest) {
    values[0] = Mix(values[0], digest);
  } else {
    Print(digest);
  }
  if (callee != nullptr && FinishAsTailCall(*callee, CallOf(*callee))) return;
  if (!raises && !is_caught) return Return(values);
  LeaveMarkers(is_caught ? handler_->open_markers : 0);
  if (is_caught) return builder_.Jump(handler_->block, values);
  builder_.Terminate(Op::kRaise, values);
}

void BodyWriter::ExitEarly() {
  const ValueId rare = Emit(Op::kEq, {Emit(Op::kAnd, {Pick(kI64), Integer(7)}), Integer(3)});
  const BlockId leave = builder_.AddBlock(), stay = builder_.AddBlock();
  builder_.Branch(rare, {leave}, {stay});
  const std::vector<Binding> scope = scope_;
  builder_.SetBlock(leave);
  Exit();
  scope_ = scope;
  builder_.SetBlock(stay);
}

void BodyWriter::Trap() {
  const ValueId rare = Emit(Op::kEq, {Emit(Op::kAnd, {Pick(kI64), Integer(15)}), Integer(5)});
  const BlockId stop = builder_.AddBlock(), stay = builder_.AddBlock();
  builder_.Branch(rare, {stop}, {stay});
  builder_.SetBlock(stop);
  const ValueId letter = builder_.Constant(ir::kI8, 't');
  builder_.Terminate(Op::kTrap, {Emit(Op::kSeqOf, types_.Sequence({{ir::kI8}}), {letter})});
  builder_.SetBlock(stay);
}

void BodyWriter::If() {
  const ValueId condition = Condition();
  const BlockId yes = builder_.AddBlock(), no = builder_.AddBlock(), join = AddJoin();
  const auto weight = [&] { return static_cast<uint32_t>(dice_.OneIn(8) ? dice_.Below(100) : 0); };
  builder_.Branch(condition, {yes, {}, weight()}, {no, {}, weight()});
  Arm(yes, join, [] {});
  Arm(no, join, [] {});
  StartBlock(join);
}

// A value that is `bogus` unless a flag is set, passed along or stored before it is looked into.
void BodyWriter::Optional() {
  const TypeId type = dice_.From(program_.types);
  const ValueId flag = Condition();
  const BlockId join = builder_.AddBlock({type});
  builder_.Branch(flag, {join, {Pick(type)}}, {join, {Emit(Op::kBogus, type, {})}});
  builder_.SetBlock(join);
  const ValueId value = builder_.Param(join, 0);
  const TypeId box_type = types_.Record({{type, dice_.OneIn(2)}, {ir::kBool}});
  const ValueId box = dice_.OneIn(2) ? Emit(Op::kNew, box_type, {value, flag}) : ValueId();
  Statements(dice_.Below(2));
  Guarded(flag, [&] { Bind(box.valid() ? Emit(Op::kGet, {box}) : value); });
}

void BodyWriter::Switch() {
  ValueId value = dice_.OneIn(3) ? ValueId() : PickOfKind({TypeKind::kSum});
  if (!value.valid()) value = Pick(dice_.OneIn(5) ? ir::kBool : program_.SomeInteger());
  const TypeId type = TypeOf(value);
  const bool is_sum = !ir::IsScalar(type);
  const size_t choices = is_sum ? types_[type].variants.size() : type == ir::kBool ? 2 : 0;
  if (choices == 0 && dice_.OneIn(2)) value = Emit(Op::kAnd, {value, builder_.Constant(type, 3)});
  ir::Terminator choice{{.op = Op::kSwitch, .args = {value}}};
  for (size_t count = dice_.Between(1, 5); count > 0; --count) {
    const uint64_t bits = choices != 0     ? dice_.Below(choices)
                          : dice_.OneIn(3) ? program_.SomeConstant(type).bits
                                           : dice_.Below(4);
    if (std::ranges::count(choice.cases, bits) == 0) choice.cases.push_back(bits);
  }
  const BlockId from = builder_.block(), join = AddJoin();
  const bool has_default = choice.cases.size() != choices || dice_.OneIn(8);
  for (size_t index = 0; index < choice.cases.size() + has_default; ++index) {
    const bool knows_variant = is_sum && index < choice.cases.size();
    if (!is_sum && index > 0 && dice_.OneIn(3)) {
      choice.edges.push_back(dice_.From(choice.edges));
      continue;
    }
    choice.edges.push_back({builder_.AddBlock()});
    Arm(choice.edges.back().target, join, [&] {
      if (knows_variant) AccessFields(value, choice.cases[index]);
    });
  }
  function_.blocks[from].terminator = std::move(choice);
  StartBlock(join);
}

void BodyWriter::Loop() {
  const bool is_long = nesting_ == 1 && dice_.OneIn(6);
  const ValueId count = dice_.OneIn(3) ? Emit(Op::kAnd, {Pick(kI64), Integer(3)})
                                       : Integer(dice_.Below(is_long ? 300 : 6));
  Types carried = {kI64};
  for (size_t extra = dice_.Below(3); extra > 0; --extra) carried.push_back(program_.SomeType());
  const ValueList last = Repeat(count, PickAll(carried), [&](ValueId index, ValueList state) {
    for (const ValueId value : state) Bind(value);
    Bind(index);
    const size_t scope_start = scope_.size();
    Statements(dice_.Between(1, 3));
    ValueList next;
    for (const TypeId type : carried) {
      next.push_back(!ir::IsScalar(type) && dice_.OneIn(2) ? Make(type, 1) : Pick(type));
    }
    next[0] = Mix(state[0], DigestSince(scope_start));
    return next;
  });
  for (const ValueId value : last) Bind(value);
}

// Blocks that jump among each other at random, and so make irreducible loops. Each takes a digest,
// the fuel that is left, and one more value.
void BodyWriter::Tangle() {
  const Types params = {kI64, kI64, program_.SomeType()};
  std::vector<BlockId> blocks(dice_.Between(2, 3));
  for (BlockId& block : blocks) block = builder_.AddBlock(params);
  const BlockId done = builder_.AddBlock({kI64, params[2]});
  const ValueList start = {Pick(kI64), Integer(dice_.Below(12)), Pick(params[2])};
  builder_.Branch(Condition(), {blocks[0], start}, {blocks[1], start});
  for (const BlockId block : blocks) {
    const size_t scope_start = scope_.size();
    builder_.SetBlock(block);
    const ValueList state = function_.blocks[block].params;
    for (const ValueId value : state) scope_.push_back({value, true});
    const BlockId go_on = builder_.AddBlock();
    builder_.Branch(Emit(Op::kSLe, {state[1], Integer(0)}), {done, {state[0], state[2]}}, {go_on});
    builder_.SetBlock(go_on);
    Statements(dice_.Below(3));
    const ValueList rest = {Emit(Op::kSub, {state[1], Integer(1)}), Pick(params[2])};
    LeaveTangle(blocks, Mix(state[0], DigestSince(scope_start)), rest);
    scope_.resize(scope_start);
  }
  StartBlock(done);
}

// The way back may be any kind of edge.
void BodyWriter::LeaveTangle(const std::vector<BlockId>& blocks, ValueId digest,
                             const ValueList& rest) {
  const auto producing = [&] { return ir::Edge{dice_.From(blocks), rest}; };
  const auto plain = [&] { return ir::Edge{dice_.From(blocks), {digest, rest[0], rest[1]}}; };
  const Group* callee = SomeCallee();
  if (callee != nullptr && callee->signature.results == Types{kI64} &&
      (!callee->signature.raises || program_.exception == Types{kI64})) {
    Print(digest);
    ir::Terminator call = CallOf(*callee);
    call.edges = {producing()};
    if (callee->signature.raises) call.edges.push_back(producing());
    function_.blocks[builder_.block()].terminator = std::move(call);
  } else if (dice_.OneIn(3)) {
    builder_.Terminate(Op::kSMulChecked, {digest, Integer(3)}, {producing(), plain()});
  } else {
    const ValueId choice = Emit(Op::kURem, {digest, Integer(3)});
    builder_.Terminate(Op::kSwitch, {choice}, {plain(), plain(), plain()}).cases = {0, 2};
  }
}

void BodyWriter::WalkList() {
  const ValueId list =
      Find([&](TypeId type) { return program_.RecursiveField(type, 1).has_value(); });
  if (!list.valid()) return;
  const TypeId type = TypeOf(list);
  const BlockId head = builder_.AddBlock({kI64, type});
  const BlockId more = builder_.AddBlock(), done = builder_.AddBlock({kI64});
  builder_.Jump(head, {Integer(0), list});
  builder_.SetBlock(head);
  const ValueId digest = builder_.Param(head, 0), cell = builder_.Param(head, 1);
  builder_.Terminate(Op::kSwitch, {cell}, {{more}, {done, {digest}}}).cases = {1};
  builder_.SetBlock(more);
  const size_t scope_start = scope_.size();
  Bind(DigestFields(cell, 1, 2));
  Statements(dice_.Below(2));
  const ValueId tail = Emit(Op::kGet, {cell}, ir::Member{1, *program_.RecursiveField(type, 1)});
  builder_.Jump(head, {Mix(digest, DigestSince(scope_start)), tail});
  scope_.resize(scope_start);
  StartBlock(done);
}

void BodyWriter::Checked() {
  const TypeId type = program_.SomeInteger();
  const Op op = SomeOp(ir::IsChecked);
  const ValueList operands = PickAll({type, type});
  const BlockId good = builder_.AddBlock({type});
  if ((!handler_ && !function_.signature.raises) || dice_.OneIn(2)) {
    const ValueId fallback = Pick(type);
    builder_.Terminate(op, operands, {{good}, {good, {fallback}}});
    return StartBlock(good);
  }
  const BlockId overflow = builder_.AddBlock();
  builder_.Terminate(op, operands, {{good}, {overflow}});
  const std::vector<Binding> scope = scope_;
  builder_.SetBlock(overflow);
  Exit();
  scope_ = scope;
  StartBlock(good);
}

// A chain of tests and checked operations on a few related integers, perhaps in a loop that steps
// one of them, so that earlier outcomes nearly decide later ones. The digest tells where it ended.
void BodyWriter::Ranges() {
  const TypeId type = dice_.From({ir::kI8, ir::kI8, ir::kI32, kI64});
  const auto small = [&] {
    return builder_.Constant(type, dice_.From({-2, -1, -1, 0, 1, 1, 1, 2, 7}));
  };
  const BlockId head = builder_.AddBlock({type, kI64}), done = builder_.AddBlock({kI64});
  ValueList related = {Pick(type), Make(type, 0), builder_.Param(head, 0)};
  const ValueId near = Emit(Op::kAdd, {related[dice_.Below(2)], small()});
  builder_.Jump(head, {dice_.OneIn(2) ? near : small(), Integer(0)});
  builder_.SetBlock(head);
  const ValueId turn = builder_.Param(head, 1);
  const auto some = [&] { return dice_.OneIn(2) ? related.back() : dice_.From(related); };
  for (size_t count = dice_.Between(2, 5); count > 0; --count) {
    const ir::Edge out{done, {Emit(Op::kAdd, {turn, Integer(count * 100)})}};
    if (dice_.OneIn(4)) {
      const Op op = dice_.From(
          {Op::kAdd, Op::kAdd, Op::kSub, Op::kAnd, Op::kLShr, Op::kURem, Op::kSRem, Op::kSDiv});
      related.push_back(Emit(op, {some(), dice_.OneIn(4) ? some() : small()}));
    }
    if (dice_.OneIn(3)) {
      const BlockId next = builder_.AddBlock({type});
      const Op op = dice_.From({Op::kSAddChecked, Op::kSAddChecked, Op::kSSubChecked,
                                Op::kSMulChecked, Op::kUAddChecked, Op::kUSubChecked});
      builder_.Terminate(op, {some(), dice_.OneIn(3) ? some() : small()}, {{next}, out});
      builder_.SetBlock(next);
      related.push_back(builder_.Param(next, 0));
      continue;
    }
    ValueList sides = {some(), dice_.OneIn(4) ? small() : dice_.From(related)};
    if (dice_.OneIn(2)) std::swap(sides[0], sides[1]);
    const ValueId test =
        Emit(dice_.From({Op::kSLt, Op::kSLt, Op::kSLe, Op::kULt, Op::kULe, Op::kNe}), sides);
    const ir::Edge next{builder_.AddBlock()};
    dice_.OneIn(2) ? builder_.Branch(test, next, out) : builder_.Branch(test, out, next);
    builder_.SetBlock(next.target);
  }
  const ValueId stepped = dice_.OneIn(2) ? related.back() : Emit(Op::kAdd, {related[2], small()});
  builder_.Branch(Emit(Op::kSLt, {turn, Integer(dice_.From({0, 5, 5, 140}))}),
                  {head, {stepped, Emit(Op::kAdd, {turn, Integer(1)})}}, {done, {Digest(stepped)}});
  StartBlock(done);
}

void BodyWriter::Cast() {
  const TypeId candidate = program_.SomeType();
  const TypeId type = types_[candidate].tag ? candidate : kI64;
  const ValueId any = dice_.OneIn(3) ? Emit(Op::kAnyFrom, {Pick(type)}) : Pick(ir::kAny);
  if (dice_.OneIn(3)) {
    const ValueId tag = builder_.Constant(ir::kI32, types_[type].tag.value_or(-1));
    return Guarded(Emit(Op::kEq, {Emit(Op::kAnyTag, {any}), tag}),
                   [&] { Bind(Emit(Op::kAnyAssume, type, {any})); });
  }
  const BlockId good = builder_.AddBlock({type}), bad = builder_.AddBlock(), join = AddJoin();
  builder_.Terminate(Op::kAnyCast, {any}, {{good}, {bad}}, {type.index});
  Arm(good, join, [] {});
  Arm(bad, join, [] {});
  StartBlock(join);
}

void BodyWriter::Try() {
  const BlockId body = builder_.AddBlock(), join = AddJoin();
  const BlockId handler = builder_.AddBlock(program_.exception);
  builder_.Jump(body);
  const auto outer = std::exchange(handler_, Handler{handler, markers_.size()});
  Arm(body, join, [&] { dice_.OneIn(3) ? ExitEarly() : Call(); });
  handler_ = outer;
  Arm(handler, join, [] {});
  StartBlock(join);
}

void BodyWriter::Marked() {
  if (program_.module.source_functions.empty()) return;
  markers_.push_back(dice_.Below(program_.module.source_functions.size()));
  Emit(Op::kEnter, {}, {markers_.back()});
  if (dice_.OneIn(3)) Emit(Op::kCount, {}, {markers_.back()});
  Statements(dice_.Below(3));
  LeaveMarkers(markers_.size() - 1);
  markers_.pop_back();
}

}  // namespace ingot::random
