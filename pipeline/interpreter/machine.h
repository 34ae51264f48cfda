// The state of one interpreted program.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "pipeline/interpreter/heap.h"
#include "pipeline/interpreter/interpreter.h"
#include "pipeline/interpreter/procedure.h"

namespace ingot::ir::interpreter {

class ForeignCalls;

// The module and the options must outlive it. Thread-compatible.
class Machine {
 public:
  Machine(const Module& module, const InterpreterOptions& options);
  ~Machine();

  // A continuation copies the native stack from this frame down, which must not hold the Machine.
  [[gnu::noinline]] absl::StatusOr<InterpreterResult> RunEntry();

  // For C functions, which run with their caller suspended on the stack.

  // Runs a function to its end, and gives its first result, if it has one.
  Word Call(FunctionId function, absl::Span<const Word> arguments);
  void Collect();
  // Ends the program at the current instruction, unless it has ended already. Gives 0.
  Word Stop(Trap::Kind kind, std::string message);
  Word Undefined(std::string message) { return Stop(Trap::Kind::kUndefined, std::move(message)); }
  bool stopped() const { return trap_.has_value(); }
  const Module& module() const { return module_; }
  const InterpreterOptions& options() const { return options_; }
  Heap& heap() { return heap_; }
  Frames& frames() { return frames_; }
  // Makes the program call `handler` at the start of its next block. Safe in a signal handler.
  void RequestPoll(void (*handler)()) { poll_ = handler; }

 private:
  Word Arg(const Instruction& instruction, size_t index) const {
    return registers_[instruction.args[index].index];
  }
  TypeId TypeOf(ValueId value) const { return procedure_->function().TypeOf(value); }

  // Control, in machine.cc. Parameters, results and raised values travel in `values_`.
  Word MakeGlobal(const Global& global);
  void Run();
  void StartBlock();
  void Terminate(const Terminator& terminator);
  void TakeEdge(const Edge& edge);
  void Gather(absl::Span<const ValueId> operands);
  absl::Span<const Word> Args(const Instruction& instruction);
  void Branch(const Terminator& test, std::optional<Word> result);
  void CallFrom(const Terminator& terminator);
  void Enter(FunctionId function);
  void Return();
  void Raise();
  void Push(uint32_t instruction);
  bool Pop();
  Word CurrentStack();
  void SwitchStack(const Instruction& instruction);
  void Transfer(Word target, Word value);
  void Resume(Word result);
  void CallForeign(const Instruction& instruction);

  // Operations on values, in operations.cc. After a trap they give 0 or null.
  Word Evaluate(const Instruction& instruction);
  Word Evaluate(ValueOp op, const Instruction& instruction);
  Word Evaluate(RecordOp op, const Instruction& instruction);
  Word Evaluate(SequenceOp op, const Instruction& instruction);
  Word Evaluate(AnyOp op, const Instruction& instruction);
  Word Evaluate(WeakOp op, const Instruction& instruction);
  Word Evaluate(FunctionOp op, const Instruction& instruction);
  Word Evaluate(StackOp op, const Instruction& instruction);
  Word Evaluate(ForeignOp op, const Instruction& instruction);
  Word Evaluate(MemoryOp op, const Instruction& instruction);
  Word EvaluateVector(const Instruction& instruction);
  std::optional<Word> EvaluateConstants(const Instruction& instruction) const;
  bool IsThere(Word object);
  Word NewObject(TypeId type, uint32_t variant, absl::Span<const Word> fields);
  Word NewSequence(TypeId type, uint64_t length);
  Word SequenceOf(TypeId type, absl::Span<const Word> fields);
  const Shape::Slot* FieldOf(const Instruction& instruction);
  char* Range(Word sequence, uint64_t start, uint64_t count);
  bool IsWritable(Word sequence, size_t field);
  std::optional<Word> Unwrap(Word any, TypeId type) const;

  const Module& module_;
  const InterpreterOptions& options_;
  Heap heap_;
  std::unique_ptr<ForeignCalls> foreign_;
  std::vector<Word> globals_;
  IdVector<FunctionId, std::unique_ptr<Procedure>> procedures_;

  Procedure* procedure_ = nullptr;
  Word* registers_ = nullptr;
  const Block* block_ = nullptr;
  uint32_t next_ = 0;  // The running instruction is the one before this.
  bool is_running_ = false;
  Frames frames_;
  std::vector<Word> values_;
  Word main_stack_ = 0;
  Word current_stack_ = 0;
  uint32_t entries_ = 0;  // How many calls of Call() are under way.
  void (*volatile poll_)() = nullptr;
  uint64_t steps_ = 0;
  std::optional<Trap> trap_;
};

}  // namespace ingot::ir::interpreter
