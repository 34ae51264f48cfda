// Exceptions, in the form of `try_table` and in the older one of `try`. A handler is a block that
// takes the exception, and tests its tag against one clause after another.
#include <algorithm>

#include "pipeline/formats/wasm/translator.h"

namespace ingot::formats::wasm {
namespace {

constexpr ValueType kExceptionType{INGOT_WASM_EXN};

}  // namespace

Translator::TypeList Translator::PayloadOf(uint32_t tag) const {
  return types_[Find(syntax_.tags, tag, "tag", instruction_.offset).type].params;
}

void Translator::Raise(ValueId exception, BlockId handler) {
  if (handler.valid()) return Jump(handler, {exception});
  Terminate(Op::kRaise, {exception});
}

void Translator::Throw() {
  ValueId exception;
  if (instruction_.opcode == kThrowRef) {
    exception = NonNull(PopOperand(kExceptionType.OrNull()), "null exception reference");
  } else {
    const TypeList payload = PayloadOf(instruction_.first);
    ValueList fields = PopAll(payload);
    fields.insert(fields.begin(), TagAt(instruction_.first));
    exception = Wrap(Emit(Op::kNew, declarations_.ExceptionOf(payload), std::move(fields)));
  }
  Raise(exception, frames_.back().handler);
  MarkUnreachable();
}

ValueList Translator::Match(ValueId exception, uint32_t tag, BlockId other) {
  const TypeList payload = PayloadOf(tag);
  declarations_.Spend(payload.size(), instruction_.offset);
  const ValueId own_tag = Get(Assume(exception, declarations_.ExceptionOf({})), 0);
  LeaveIf(Compare(Op::kSame, own_tag, TagAt(tag)), false, {other});
  const ValueId whole = Assume(exception, declarations_.ExceptionOf(payload));
  ValueList values;
  for (uint32_t field = 1; field <= payload.size(); ++field) values.push_back(Get(whole, field));
  return values;
}

void Translator::TryTable() {
  const BlockId start = block();
  const BlockId handler = AddBlock({ir::kAny});
  const ValueId exception = Param(handler, 0);
  SetBlock(handler);
  for (const Catch& clause : instruction_.catches) {
    const BlockId next_clause = AddBlock();
    std::vector<ValueType> given;
    ValueList values;
    if (clause.tag) {
      values = Match(exception, *clause.tag, next_clause);
      given.assign(PayloadOf(*clause.tag).begin(), PayloadOf(*clause.tag).end());
    }
    if (clause.gives_reference) {
      values.push_back(exception);
      given.push_back(kExceptionType);
    }
    const Frame& target = FrameAt(clause.label);
    const auto fits = [&](ValueType type, ValueType wanted) {
      return types_.IsSubtype(type, wanted);
    };
    if (!std::ranges::equal(given, target.label_types(), fits)) {
      Fail("type mismatch: label ", clause.label, " does not take what its clause catches");
    }
    Jump(target.label, std::move(values));
    SetBlock(next_clause);
  }
  Raise(exception, frames_.back().handler);
  SetBlock(start);
  OpenBlock().handler = handler;
}

void Translator::Try() {
  Frame& frame = OpenBlock();
  frame.handler = frame.other = AddBlock({ir::kAny});
  frame.exception = Param(frame.handler, 0);
}

void Translator::CatchArm() {
  Frame& frame = frames_.back();
  if (frame.opcode != kTry && frame.opcode != kCatch) Fail("`catch` outside a `try`");
  StartArm(instruction_.opcode, frame.other);
  frame.handler = FrameAt(1).handler;
  if (instruction_.opcode == kCatchAll) return;
  frame.other = AddBlock();
  const ValueList payload = Match(frame.exception, instruction_.first, frame.other);
  PushAll(PayloadOf(instruction_.first), payload);
}

void Translator::Delegate() {
  Frame& frame = frames_.back();
  if (frame.opcode != kTry) Fail("`delegate` outside a `try`");
  if (instruction_.first >= frames_.size() - 1) Fail("unknown label ", instruction_.first);
  const BlockId last = block();
  PassUncaughtOn(frame, FrameAt(instruction_.first + 1).handler);
  SetBlock(last);
  frame.opcode = kBlock;
  End();
}

void Translator::Rethrow() {
  const Frame& caught = FrameAt(instruction_.first);
  if (caught.opcode != kCatch && caught.opcode != kCatchAll) Fail("invalid rethrow label");
  Raise(caught.exception, frames_.back().handler);
  MarkUnreachable();
}

void Translator::PassUncaughtOn(const Frame& frame, BlockId handler) {
  SetBlock(frame.other);
  Raise(frame.exception, handler);
}

}  // namespace ingot::formats::wasm
