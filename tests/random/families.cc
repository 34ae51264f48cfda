// The statements on tagged records that extend each other, as the objects of a language do.
#include "tests/random/body_writer.h"

namespace ingot::random {

using ir::kAny;

// An object of some type of the families, or one that was at hand.
ir::ValueId BodyWriter::SomeMember() {
  const TypeId type = dice_.From(program_.members);
  const ValueId made = Emit(Op::kAnyFrom, {dice_.OneIn(2) ? Make(type, 0) : Pick(type)});
  if (dice_.OneIn(2)) return made;
  return Emit(Op::kSelect, {Condition(), made, dice_.OneIn(2) ? SomeMember() : Pick(kAny)});
}

void BodyWriter::CastMember() {
  if (program_.members.empty()) return;
  const TypeId type = dice_.From(program_.members);
  const BlockId good = builder_.AddBlock({type}), bad = builder_.AddBlock(), join = AddJoin();
  const ValueId any = SomeMember();
  builder_.Terminate(Op::kAnyCast, {any}, {{good}, {bad}}, {type.index});
  Arm(good, join, [&] {
    AccessFields(dice_.OneIn(2) ? builder_.Param(good, 0) : Emit(Op::kAnyAssume, type, {any}), 0);
  });
  Arm(bad, join, [] {});
  StartBlock(join);
  if (dice_.OneIn(2)) Bind(any);
}

// A field that may hold `bogus`, as a null reference. Only a value that is not comes into scope.
void BodyWriter::AccessNullable() {
  if (!program_.null.valid()) return;
  const ValueId null = builder_.GlobalValue(program_.null);
  const auto maybe_null = [&] {
    if (dice_.OneIn(2)) return dice_.OneIn(3) ? null : SomeMember();
    return Emit(Op::kSelect, {Condition(), null, SomeMember()});
  };
  const ValueId cell = Emit(Op::kNew, program_.nullable_cell, {maybe_null()});
  if (dice_.OneIn(2)) Guarded(Condition(), [&] { Emit(Op::kSet, {cell, maybe_null()}); });
  const ValueId held = Emit(Op::kGet, {cell});
  const BlockId none = builder_.AddBlock(), some = builder_.AddBlock(), join = AddJoin();
  builder_.Branch(Emit(Op::kSame, {held, null}), {none}, {some});
  Arm(none, join, [] {});
  Arm(some, join, [&] {
    Bind(held);
    Bind(Emit(Op::kSame, {held, null}));
  });
  StartBlock(join);
}

// The hash itself is unspecified, but it must outlast a collection.
void BodyWriter::HashMember() {
  if (program_.members.empty()) return;
  const ValueId any = Emit(Op::kAnyFrom, {Pick(dice_.From(program_.members))});
  const ValueId before = Emit(Op::kAnyHash, {any});
  Statements(dice_.Below(3));
  Bind(Emit(Op::kEq, {before, Emit(Op::kAnyHash, {any})}));
}

}  // namespace ingot::random
