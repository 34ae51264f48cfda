// Control in the interpreter: blocks, calls, exceptions and coroutines.
#include "pipeline/interpreter/machine.h"

#include <algorithm>
#include <cfenv>
#include <utility>

#include "absl/strings/str_cat.h"
#include "pipeline/interpreter/foreign_calls.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/support/status_macros.h"

namespace ingot::ir {

absl::StatusOr<InterpreterResult> Interpret(const Module& module,
                                            const InterpreterOptions& options) {
  if (module.stage >= Stage::kLaidOut) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the interpreter runs modules before layout, not at stage ", StageName(module.stage)));
  }
  if (!module.entry.valid()) return absl::InvalidArgumentError("the module has no entry function");
  for (const Global& global : module.globals) {
    if (global.linkage != Linkage::kImported) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the interpreter runs one module, but the global ", global.name, " is imported"));
  }
  const int rounding = std::fegetround();
  auto result = interpreter::Machine(module, options).RunEntry();
  std::fesetround(rounding);
  return result;
}

namespace interpreter {

using State = Coroutine::State;

Machine::Machine(const Module& module, const InterpreterOptions& options)
    : module_(module),
      options_(options),
      heap_(module.types, options.max_heap_bytes),
      foreign_(std::make_unique<ForeignCalls>(*this)),
      globals_(module.globals.size()),
      procedures_(module.functions.size()) {}

Machine::~Machine() = default;

absl::StatusOr<InterpreterResult> Machine::RunEntry() {
  INGOT_RETURN_IF_ERROR(foreign_->Open(__builtin_frame_address(0)));
  for (const GlobalId id : GlobalsInDependencyOrder(module_)) {
    globals_[id.index] = MakeGlobal(module_.globals[id]);
  }
  const Word status = Call(module_.entry, {});
  return InterpreterResult{stopped() ? 1 : static_cast<int32_t>(status), trap_, steps_};
}

Word Machine::MakeGlobal(const Global& global) {
  std::vector<Word> args;
  for (const Value& arg : global.args) {
    args.push_back(arg.is_global() ? globals_[arg.bits] : arg.bits);
  }
  switch (global.kind) {
    case Global::Kind::kValue:
      return args[0];
    case Global::Kind::kObject:
      return NewObject(global.type, global.variant, args);
    case Global::Kind::kBytes:
      args.assign(global.bytes.begin(), global.bytes.end());
      [[fallthrough]];
    case Global::Kind::kSequence:
      return SequenceOf(global.type, args);
    case Global::Kind::kBogus:
      return 0;
    case Global::Kind::kAny:
      return Wrap(args[0], global.args[0].type);
    case Global::Kind::kCode:
      return CodeOf(global.function);
    case Global::Kind::kClosure:
      return NewObject(global.type, 0, {CodeOf(global.function), args[0]});
  }
}

Word Machine::Stop(Trap::Kind kind, std::string message) {
  is_running_ = false;
  if (stopped()) return 0;
  trap_ = Trap{kind, std::move(message)};
  if (block_ == nullptr) return 0;
  const size_t index = std::clamp<size_t>(next_, 1, block_->instructions.size() + 1) - 1;
  trap_->place = {Place::Kind::kFunction, procedure_->id().index,
                  BlockId(block_ - procedure_->function().blocks.data()), index};
  trap_->position = block_->At(index).position;
  return 0;
}

Word Machine::Call(FunctionId function, absl::Span<const Word> arguments) {
  if (stopped()) return 0;
  frames_.push_back(0);
  values_.assign(arguments.begin(), arguments.end());
  ++entries_;
  is_running_ = true;
  Enter(function);
  Run();
  --entries_;
  is_running_ = !stopped();
  return stopped() || values_.empty() ? 0 : values_[0];
}

void Machine::Run() {
  while (is_running_) {
    if (next_ == 0) StartBlock();
    if (!is_running_) return;
    if (next_++ == block_->instructions.size()) {
      Terminate(block_->terminator);
      continue;
    }
    const Instruction& instruction = block_->instructions[next_ - 1];
    if (instruction.op == Op::kStackSwitch) {
      SwitchStack(instruction);
    } else if (instruction.op == Op::kForeignCall) {
      CallForeign(instruction);
    } else {
      const Word result = Evaluate(instruction);
      if (instruction.result.valid()) registers_[instruction.result.index] = result;
    }
  }
}

void Machine::StartBlock() {
  if (++steps_ > options_.max_steps) Stop(Trap::Kind::kLimit, "the program ran out of steps");
  if (!heap_.WantsCollection() && poll_ == nullptr) return;
  Push(0);
  if (void (*handler)() = poll_) {
    poll_ = nullptr;
    handler();
  } else {
    Collect();
  }
  if (stopped()) return;
  Pop();
  if (heap_.IsOverLimit()) Stop(Trap::Kind::kLimit, "out of memory");
}

void Machine::Collect() {
  heap_.Collect([&] {
    for (const GlobalId id : module_.globals.ids()) {
      if (IsTraced(module_.types, module_.globals[id].type)) heap_.Mark(globals_[id.index]);
    }
    heap_.Mark(main_stack_);
    heap_.Mark(current_stack_);
    heap_.MarkFrames(frames_);
    foreign_->MarkRoots();
  });
  foreign_->ReportCollection();
}

void Machine::Gather(absl::Span<const ValueId> operands) {
  for (const ValueId operand : operands) values_.push_back(registers_[operand.index]);
}

absl::Span<const Word> Machine::Args(const Instruction& instruction) {
  values_.clear();
  Gather(instruction.args);
  return values_;
}

void Machine::Terminate(const Terminator& terminator) {
  using enum TerminatorOp;
  values_.clear();
  switch (As<TerminatorOp>(terminator.op)) {
    case kJump:
      return TakeEdge(terminator.edges[0]);
    case kSwitch: {
      Word value = Arg(terminator, 0);
      if (!IsScalar(TypeOf(terminator.args[0]))) {
        if (!IsThere(value)) return;
        value = Heap::ShapeAt(value)->variant;
      }
      return TakeEdge(terminator.edges[SwitchEdge(terminator, value)]);
    }
    case kReturn:
      Gather(terminator.args);
      return Return();
    case kRaise:
      Gather(terminator.args);
      return Raise();
    case kUnreachable:
      Undefined("`unreachable` was reached");
      return;
    case kTrap: {
      const Word message = Arg(terminator, 0);
      if (!IsThere(message)) return;
      Stop(Trap::Kind::kTrapped, std::string(Heap::Elements(message), Heap::Length(message)));
      return;
    }
    case kCall:
    case kTailCall:
    case kCallIndirect:
    case kTailCallIndirect:
      return CallFrom(terminator);
    case kSAddChecked:
    case kSSubChecked:
    case kSMulChecked:
    case kSDivChecked:
    case kUAddChecked:
    case kUSubChecked:
    case kUMulChecked:
      return Branch(terminator, EvaluateConstants(terminator));
    case kAnyCast:
      if (!IsThere(Arg(terminator, 0))) return;
      return Branch(terminator, Unwrap(Arg(terminator, 0), terminator.type()));
    case kHeapCheck:
      INGOT_UNREACHABLE("heap checks come after layout");
  }
}

void Machine::Branch(const Terminator& test, std::optional<Word> result) {
  if (result) values_.push_back(*result);
  TakeEdge(test.edges[result ? 0 : 1]);
}

void Machine::TakeEdge(const Edge& edge) {
  Gather(edge.args);
  block_ = &procedure_->function().blocks[edge.target];
  next_ = 0;
  for (size_t index = 0; index < values_.size(); ++index) {
    registers_[block_->params[index].index] = values_[index];
  }
}

void Machine::CallFrom(const Terminator& terminator) {
  absl::Span<const ValueId> args = terminator.args;
  FunctionId callee = terminator.function();
  if (!IsDirectCall(terminator.op)) {
    Word code = Arg(terminator, 0);
    if (!IsThere(code)) return;
    if (module_.types.kind(TypeOf(args[0])) == TypeKind::kClosure) {
      values_.push_back(Heap::Words(code)[1]);
      code = Heap::Words(code)[0];
    }
    callee = FunctionAt(code);
    args.remove_prefix(1);
  }
  Gather(args);
  if (!IsTailCall(terminator.op)) Push(next_);
  if (!stopped()) Enter(callee);
}

void Machine::Enter(FunctionId id) {
  const Function& function = module_.functions[id];
  if (function.linkage == Linkage::kImported) {
    Stop(Trap::Kind::kUnavailable,
         absl::StrCat("the interpreter runs one module, but ", function.name, " is imported"));
    return;
  }
  if (procedures_[id] == nullptr) {
    procedures_[id] = std::make_unique<Procedure>(module_, id, globals_);
  }
  procedure_ = procedures_[id].get();
  registers_ = procedure_->registers();
  std::fill_n(procedure_->locals(), function.locals.size(), 0);
  TakeEdge({kEntryBlock});
}

void Machine::Return() {
  if (frames_.empty()) {
    Coroutine& ended = Heap::CoroutineAt(current_stack_);
    ended.state = State::kEnded;
    if (Heap::CoroutineAt(ended.resumer).state == State::kEnded) {
      Undefined("a coroutine returns to one that has ended");
      return;
    }
    return Transfer(std::exchange(ended.resumer, 0), values_[0]);
  }
  if (Pop()) return TakeEdge(block_->terminator.edges[0]);
  is_running_ = false;
}

void Machine::Raise() {
  Procedure* const raiser = procedure_;
  const Block* const block = block_;
  // A coroutine's function does not raise, so its frames hold a handler.
  while (Pop()) {
    if (block_->terminator.edges.size() > 1) return TakeEdge(block_->terminator.edges[1]);
  }
  procedure_ = raiser;
  block_ = block;
  next_ = block->instructions.size() + 1;
  Stop(Trap::Kind::kUncaught, "uncaught exception");
}

void Machine::Push(uint32_t instruction) {
  const SavePoint& point = procedure_->SavePointAt(*block_, instruction);
  for (const uint32_t index : point.registers) frames_.push_back(registers_[index]);
  frames_.push_back(reinterpret_cast<Word>(&point));
  if (frames_.size() > options_.max_stack_bytes / sizeof(Word)) {
    Stop(Trap::Kind::kLimit, "stack overflow");
  }
}

// Gives false where the interpreter was entered.
bool Machine::Pop() {
  const auto* point = reinterpret_cast<const SavePoint*>(frames_.back());
  frames_.pop_back();
  if (point == nullptr) return false;
  procedure_ = point->procedure;
  registers_ = procedure_->registers();
  block_ = point->block;
  next_ = point->instruction;
  const size_t bottom = frames_.size() - point->registers.size();
  for (size_t index = 0; index < point->registers.size(); ++index) {
    registers_[point->registers[index]] = frames_[bottom + index];
  }
  frames_.resize(bottom);
  return true;
}

Word Machine::CurrentStack() {
  if (current_stack_ == 0) {
    main_stack_ = heap_.NewCoroutine();
    current_stack_ = main_stack_;
    Heap::CoroutineAt(current_stack_).state = State::kRunning;
  }
  return current_stack_;
}

void Machine::SwitchStack(const Instruction& instruction) {
  const Word target = Arg(instruction, 0);
  if (!IsThere(target)) return;
  Coroutine& coroutine = Heap::CoroutineAt(target);
  if (coroutine.state == State::kRunning || coroutine.state == State::kEnded) {
    Undefined(coroutine.state == State::kRunning ? "a switch to the running coroutine"
                                                 : "a switch to a coroutine that has ended");
  } else if (entries_ > 1) {
    Stop(Trap::Kind::kUnavailable, "the interpreter cannot switch stacks inside a call from C");
  } else {
    Push(next_ - 1);
    coroutine.resumer = CurrentStack();
    Coroutine& suspended = Heap::CoroutineAt(current_stack_);
    suspended.state = State::kSuspended;
    suspended.frames = std::move(frames_);
    Transfer(target, Arg(instruction, 1));
  }
}

void Machine::Transfer(Word target, Word value) {
  Coroutine& coroutine = Heap::CoroutineAt(target);
  current_stack_ = target;
  frames_ = std::exchange(coroutine.frames, {});
  if (std::exchange(coroutine.state, State::kRunning) == State::kNew) {
    values_ = {std::exchange(coroutine.argument, 0), value};
    return Enter(FunctionAt(coroutine.code));
  }
  Resume(value);
}

// Goes on after the `stack.switch` or `ccall` at which the top frame was suspended.
void Machine::Resume(Word result) {
  Pop();
  const ValueId variable = block_->instructions[next_++].result;
  if (variable.valid()) registers_[variable.index] = result;
}

// C may reinstate another stack, so only the frame tells where the call returns to.
void Machine::CallForeign(const Instruction& instruction) {
  Push(next_ - 1);
  const Word result = foreign_->Call(instruction.foreign(), Args(instruction));
  if (!stopped()) Resume(result);
}

}  // namespace interpreter
}  // namespace ingot::ir
