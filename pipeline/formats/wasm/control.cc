// Blocks, branches and calls.
#include <algorithm>

#include "pipeline/formats/wasm/translator.h"

namespace ingot::formats::wasm {

Translator::Frame& Translator::Open(uint32_t opcode, TypeList params, TypeList results) {
  declarations_.Spend(results.size(), instruction_.offset);
  const BlockId handler = frames_.empty() ? BlockId() : frames_.back().handler;
  const BlockId end = AddBlock(Lower(results));
  return frames_.emplace_back(Frame{.opcode = opcode,
                                    .params = params,
                                    .results = results,
                                    .height = stack_.size(),
                                    .locals_set = locals_set_.size(),
                                    .label = end,
                                    .end = end,
                                    .handler = handler});
}

Translator::Frame& Translator::OpenBlock() {
  const uint32_t opcode = instruction_.opcode;
  const ValueId condition = opcode == kIf ? PopCondition() : ValueId();
  TypeList params, results;
  if (instruction_.block_type) {
    params = types_[*instruction_.block_type].params;
    results = types_[*instruction_.block_type].results;
  }
  if (instruction_.type) results = {&*instruction_.type, 1};
  ValueList arguments = PopAll(params);
  Frame& frame = Open(opcode, params, results);
  if (instruction_.type) frame.results = {&(frame.only_result = *instruction_.type), 1};
  if (opcode == kLoop) {
    frame.label = AddBlock(Lower(params));
    Jump(frame.label, std::exchange(arguments, ParamsOf(frame.label)));
    Enter(frame.label);
  } else if (opcode == kIf) {
    frame.other = AddBlock();
    frame.arguments = arguments;
    frame.fork = block();
    LeaveIf(condition, false, {frame.other});
  }
  PushAll(params, arguments);
  return frame;
}

// Control may come there from elsewhere, so nothing is known of the locals.
void Translator::Enter(BlockId block) {
  SetBlock(block);
  ++labels_passed_;
}

void Translator::EndArm() {
  const Frame& frame = frames_.back();
  Jump(frame.end, PopAll(frame.results));
  if (stack_.size() != frame.height) Fail("type mismatch: the block leaves values on the stack");
  for (; locals_set_.size() > frame.locals_set; locals_set_.pop_back()) {
    locals_[locals_set_.back()].is_set = false;
  }
}

void Translator::StartArm(uint32_t opcode, BlockId block) {
  EndArm();
  frames_.back().opcode = opcode;
  frames_.back().is_unreachable = false;
  Enter(block);
}

void Translator::Else() {
  const Frame& frame = frames_.back();
  if (frame.opcode != kIf) Fail("`else` outside an `if`");
  StartArm(kElse, frame.other);
  PushAll(frame.params, frame.arguments);
}

void Translator::End() {
  const Frame& frame = frames_.back();
  if (frame.opcode == kIf) {
    Else();
    // The missing arm needs no block unless it passes values on.
    if (frame.results.empty()) function_.blocks[frame.fork].terminator.edges[1].target = frame.end;
  }
  EndArm();
  if (frame.opcode == kTry || frame.opcode == kCatch) {
    PassUncaughtOn(frame, frames_[frames_.size() - 2].handler);
  }
  Enter(frame.end);
  PushAll(frame.results, ParamsOf(frame.end));
  frames_.pop_back();
}

void Translator::MarkUnreachable() {
  frames_.back().is_unreachable = true;
  stack_.resize(frames_.back().height);
  Enter(AddBlock());
}

Translator::Frame& Translator::FrameAt(uint32_t label) {
  if (label >= frames_.size()) Fail("unknown label ", label);
  return frames_[frames_.size() - 1 - label];
}

ir::Edge Translator::EdgeKeepingOperands(uint32_t label) {
  const Frame& target = FrameAt(label);
  ValueList values = PopAll(target.label_types());
  PushAll(target.label_types(), values);
  return {target.label, std::move(values)};
}

void Translator::BranchByTable() {
  const ValueId index = Pop(kI32Type);
  const std::vector<uint32_t>& labels = instruction_.labels;
  const size_t arity = FrameAt(labels.back()).label_types().size();
  declarations_.Spend(arity, instruction_.offset);
  std::vector<Operand> operands(arity);
  for (size_t place = arity; place-- > 0;) operands[place] = PopAny();

  // The cases of one label share a block, so that the label's own gets one more edge and not many.
  const BlockId start = block();
  absl::flat_hash_map<uint32_t, BlockId> ways;
  const auto way_to = [&](uint32_t label) {
    BlockId& way = ways[label];
    if (way.valid()) return way;
    const Frame& target = FrameAt(label);
    if (target.label_types().size() != arity) Fail("type mismatch: the labels differ in arity");
    declarations_.Spend(arity, instruction_.offset);
    SetBlock(way = AddBlock());
    ValueList values;
    for (size_t place = 0; place < arity; ++place) {
      ExpectSubtype(operands[place].type, target.label_types()[place]);
      values.push_back(ValueOf(operands[place], target.label_types()[place]));
    }
    Jump(target.label, std::move(values));
    return way;
  };
  absl::InlinedVector<ir::Edge, 2> edges;
  std::vector<uint64_t> cases;
  for (size_t value = 0; value < labels.size(); ++value) {
    if (labels[value] == labels.back()) continue;
    cases.push_back(value);
    edges.push_back({way_to(labels[value])});
  }
  edges.push_back({way_to(labels.back())});
  SetBlock(start);
  Terminate(Op::kSwitch, {index}, std::move(edges)).cases = std::move(cases);
  MarkUnreachable();
}

void Translator::CallDirectly() {
  const Function& callee =
      Find(syntax_.functions, instruction_.first, "function", instruction_.offset);
  FinishCall(types_[callee.type], {.function = ir::FunctionId(instruction_.first)});
}

void Translator::CallThroughTable() {
  const uint32_t type = instruction_.first;
  const DefinedType& signature = types_.Expect(type, INGOT_WASM_FUNC, instruction_.offset);
  const Table& table = TableOf(instruction_.second);
  ExpectSubtype(table.element, ValueType{INGOT_WASM_FUNC}.OrNull());
  const ValueId index = PopWide(table.address_type());
  const TableView view = TableAt(instruction_.second);
  TrapUnless(Compare(Op::kULt, index, view.size), "undefined element");
  const ValueId element =
      NonNull({table.element, GetElement(view.elements, index)}, "uninitialized element");
  Test({table.element.NonNull(), element}, ReferenceTo(type),
       [&] { return ir::Edge{TrapBlock("indirect call type mismatch")}; });
  FinishCall(signature, {.object = Assume(element, declarations_.TypeOf(type))});
}

void Translator::CallReference() {
  const DefinedType& signature =
      types_.Expect(instruction_.first, INGOT_WASM_FUNC, instruction_.offset);
  FinishCall(signature, {.object = PopObject(instruction_.first)});
}

void Translator::FinishCall(const DefinedType& type, Callee callee) {
  const uint32_t opcode = instruction_.opcode;
  ValueList args = PopAll(type.params);
  if (opcode == kCall || opcode == kCallIndirect || opcode == kCallRef) {
    return PushAll(type.results, Call(callee, std::move(args), frames_.back().handler));
  }
  declarations_.Spend(type.results.size(), instruction_.offset);
  const auto fits = [&](ValueType result, ValueType own) { return types_.IsSubtype(result, own); };
  if (!std::ranges::equal(type.results, frames_.front().results, fits)) {
    Fail("type mismatch: a tail call must give this function's results");
  }
  TailCall(callee, std::move(args));
  MarkUnreachable();
}

}  // namespace ingot::formats::wasm
