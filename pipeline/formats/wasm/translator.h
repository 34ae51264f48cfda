// Validates code and translates it, in one walk. Each operand on the stack has its type for the
// first job, and its value for the second. Unreachable code is translated like any other, into
// blocks that nothing leads to.
#pragma once

#include <deque>
#include <initializer_list>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "pipeline/formats/wasm/binary/instructions.h"
#include "pipeline/formats/wasm/writer.h"

namespace ingot::formats::wasm {

// Its methods throw a Fault.
class Translator : public Writer {
 public:
  // With `positions`, the line of each instruction is its offset in the module.
  Translator(Declarations& declarations, ir::Function& function, bool positions = false)
      : Writer(declarations, function), types_(syntax_.types), has_positions_(positions) {}

  void TranslateFunction(uint32_t index);
  // A constant expression, which may read the first `globals` globals.
  ValueId TranslateExpression(Range code, ValueType type, size_t globals);

 private:
  using TypeList = absl::Span<const ValueType>;

  struct Operand {
    ValueType type;
    ValueId value;  // An i32 may be held as a bool. None if the type is unknown.
  };

  struct Frame {
    uint32_t opcode = kBlock;  // That began it, or its present arm.
    TypeList params, results;
    ValueType only_result;  // What `results` may point to.
    size_t height = 0;      // Of the stack, below its parameters.
    size_t locals_set = 0;
    bool is_unreachable = false;
    BlockId label, end;
    // Of an `if`, the other arm and its parameters. Of a `try`, where the next clause is tested.
    BlockId other;
    ValueList arguments;
    BlockId fork;       // Of an `if`, the block that ends in its branch.
    BlockId handler;    // Of the code in it. None if an exception leaves the function.
    ValueId exception;  // That a `try` has caught.

    TypeList label_types() const { return opcode == kLoop ? params : results; }
  };

  struct Local {
    ValueType type;
    uint32_t index = 0;  // In the IR.
    bool is_set = false;
    // What it holds, if no label has been passed since that was learned.
    ValueId value;
    uint32_t labels_passed = 0;
  };

  // The stack and the locals, in translator.cc.
  template <typename... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    FailAt(instruction_.offset, parts...);
  }
  void Run(Cursor& cursor);
  void Translate();
  void Push(ValueType type, ValueId value) { stack_.push_back({type, value}); }
  void PushAll(TypeList types, const ValueList& values);
  Operand PopAny();
  Operand PopOperand(ValueType wanted);
  ValueId ValueOf(Operand operand, ValueType wanted);
  ValueId Pop(ValueType wanted) { return ValueOf(PopOperand(wanted), wanted); }
  ValueId PopWide(ValueType wanted) { return Wide(Pop(wanted)); }
  ValueId PopCondition();
  Operand PopReference();
  ValueList PopAll(TypeList types);
  void ExpectSubtype(ValueType type, ValueType wanted) const;
  void Select();
  Local& LocalAt(uint32_t index);
  void SetLocal(uint32_t index, ValueId value);
  void GetLocal();
  void AccessGlobal();

  // Blocks and branches, in control.cc.
  Frame& Open(uint32_t opcode, TypeList params, TypeList results);
  Frame& OpenBlock();
  void Enter(BlockId block);
  void EndArm();
  void StartArm(uint32_t opcode, BlockId block);
  void Else();
  void End();
  void MarkUnreachable();
  Frame& FrameAt(uint32_t label);
  // Takes the operands of a label, leaves them on the stack with its types, and gives the edge.
  ir::Edge EdgeKeepingOperands(uint32_t label);
  void BranchByTable();
  void CallDirectly();
  void CallThroughTable();
  void CallReference();
  void FinishCall(const DefinedType& type, Callee callee);

  // Exceptions, in exceptions.cc.
  TypeList PayloadOf(uint32_t tag) const;
  void Raise(ValueId exception, BlockId handler);
  void Throw();
  // Goes to `other` unless the exception has this tag, and gives its payload.
  ValueList Match(ValueId exception, uint32_t tag, BlockId other);
  void TryTable();
  void Try();
  void CatchArm();
  void Delegate();
  void Rethrow();
  void PassUncaughtOn(const Frame& frame, BlockId handler);

  // In numbers.cc.
  void Numeric();
  void Arithmetic(ValueType type, Op op);
  void Convert();
  // These two take a popped value. If the last instruction defines it, it has no other use.
  std::optional<ir::Instruction> TakeBack(ValueId popped, std::initializer_list<Op> ops);
  ValueId LowHalf(ValueId popped);
  ValueId Divide(Op op, ValueId left, ValueId right);
  void CheckTruncation(ValueId real, TypeId integer, bool is_signed);

  // In vectors.cc.
  void Vector();
  void AccessLane();
  void AccessVectorInMemory();
  uint32_t LaneIndex(TypeId lane) const;

  // Memories and tables, in memories.cc.
  const Memory& MemoryOf(uint32_t index) const;
  const Table& TableOf(uint32_t index) const;
  ValueId DataOf(uint32_t index);
  TableView ElementsOf(uint32_t index, ValueType wanted);
  // Pops the address of the present instruction's access. With no value it loads.
  ValueId AccessMemory(TypeId type, ValueId stored = {});
  void LoadOrStore();
  void UseMemory();
  void CopyMemory();
  void UseTable();

  // References and casts, in references.cc.
  ValueId NonNull(Operand reference, absl::string_view message);
  // Goes on in a new block if the reference has the type, and otherwise to a block from `failure`.
  void Test(Operand reference, ValueType type, absl::FunctionRef<ir::Edge()> failure);
  void TestNonNull(Operand reference, ValueType type, absl::FunctionRef<ir::Edge()> failure);
  void TestDefined(Operand reference, uint32_t type, absl::FunctionRef<ir::Edge()> failure);
  void Cast();
  void BranchOnCast();
  void BranchOnNull();
  void UseReference();

  // Structs and arrays, in objects.cc.
  ValueId PopField(ValueType type);
  void PushField(ValueType type, ValueId value, uint32_t first_get);
  ValueId PopObject(uint32_t type);
  void UseStruct();
  void NewArray();
  void UseArray();
  void CopyFromSegment(ValueType element, ValueId from_start, ValueId count,
                       absl::FunctionRef<std::pair<ValueId, ValueId>()> target);

  const Types& types_;
  const bool has_positions_;
  Instruction instruction_;
  std::vector<Operand> stack_;
  std::deque<Frame> frames_;
  std::vector<LocalRun> local_runs_;
  absl::flat_hash_map<uint32_t, Local> locals_;  // Those that the code names.
  std::vector<uint32_t> locals_set_;             // Those that must be set before they are read.
  uint32_t labels_passed_ = 0;
  std::optional<size_t> constant_globals_;  // In a constant expression, how many it may read.
};

}  // namespace ingot::formats::wasm
