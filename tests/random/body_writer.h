// Writes the body of one random function.
#pragma once

#include <concepts>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "pipeline/ir/builder.h"
#include "tests/random/program.h"

namespace ingot::random {

// Control flow nests, so every value in scope dominates the current block. A value that nothing
// has used by the end of its region goes into the region's digest, and digests end up printed.
class BodyWriter {
 public:
  // `budget` is about how many statements it may write. No function may be added meanwhile.
  BodyWriter(Program& program, ir::FunctionId function, int budget);

  void WriteEntry();
  void WriteMember(const Group& group);
  void WriteCallback(const Group& group);
  void WriteCoroutine(const Group& body);

 private:
  using BlockId = ir::BlockId;
  using Op = ir::Op;
  using TypeId = ir::TypeId;
  using ValueId = ir::ValueId;
  using ValueList = ir::ValueList;
  using Types = std::vector<TypeId>;
  using Action = absl::FunctionRef<void()>;

  struct Binding {
    ValueId value;
    bool is_used = false;
  };
  struct Handler {
    BlockId block;
    size_t open_markers = 0;
  };

  // Values, in values.cc.
  TypeId TypeOf(ValueId value) const { return function_.TypeOf(value); }
  ValueId Integer(int64_t value) { return builder_.Constant(ir::kI64, value); }
  ValueId Emit(Op op, ValueList args, ir::Immediates immediates = {});
  // A template, so that empty braces are never taken for a type.
  ValueId Emit(Op op, std::same_as<TypeId> auto type, ValueList args,
               ir::Immediates immediates = {}) {
    return builder_.Emit(op, type, std::move(args), immediates);
  }
  ValueId Bind(ValueId value);
  void StartBlock(BlockId block);
  void BindParams(BlockId block, size_t count = SIZE_MAX);
  // These favour the newest values.
  ValueId Find(absl::FunctionRef<bool(TypeId)> accept);
  ValueId Pick(TypeId type, int depth = 0);
  ValueId PickOfKind(std::initializer_list<ir::TypeKind> kinds);
  ValueList PickAll(absl::Span<const TypeId> types);
  ValueList PickFields(absl::Span<const ir::Field> fields, int depth);
  ValueId Make(TypeId type, int depth);
  ValueId MakeAny(int depth);
  ValueId Condition();
  ValueId WithoutNan(ValueId value);
  ValueId Mix(ValueId digest, ValueId more);
  ValueId Digest(ValueId value, int depth = 0);
  ValueId DigestFields(ValueId object, uint32_t variant, int depth);
  ValueId DigestSequence(ValueId sequence, int depth);
  ValueId DigestSince(size_t scope_start);
  void Print(ValueId integer);

  // Control flow, in control.cc.
  void Statements(size_t most);
  // Runs `first` and then some statements in `block`, and leaves for `join` with their digest and
  // values for its other parameters.
  void Arm(BlockId block, BlockId join, Action first);
  BlockId AddJoin();
  void Guarded(ValueId condition, Action action);
  // Calls `body` with each index below `count` and the values that it gave the time before.
  ValueList Repeat(ValueId count, ValueList start,
                   absl::FunctionRef<ValueList(ValueId, ValueList)> body);
  void LeaveMarkers(size_t keep);
  void Exit();
  void Return(ValueList results);
  void If();
  void Switch();
  void Optional();
  void Loop();
  void Tangle();
  void LeaveTangle(const std::vector<BlockId>& blocks, ValueId digest, const ValueList& rest);
  void WalkList();
  void Checked();
  void Ranges();
  void Cast();
  void Try();
  void ExitEarly();
  void Trap();
  void Marked();

  // What particular passes rewrite, in shapes.cc.
  void JoinedTest();
  void RetryLoop();
  void RepeatedCast();
  void FullSwitch();

  // Calls, in calls.cc.
  const Group* SomeCallee();
  ValueList Arguments(const Group& group, ValueId fuel = {});
  ir::Terminator CallOf(const Group& group, ValueId fuel = {});
  ValueList Finish(const Group& group, ir::Terminator call);
  bool FinishAsTailCall(const Group& group, ir::Terminator call);
  void Call();
  void Recurse(const Group& group, ValueId fuel);
  void RunCoroutine();
  void Yield();

  // Statements without control flow of their own, in operations.cc.
  // One of the operations of the table, so that a new one is tested without a change here.
  Op SomeOp(bool (*accept)(Op));
  void Arithmetic();
  void FloatArithmetic();
  void Convert();
  void Choose();
  void Allocate();
  void Access();
  void AccessFields(ValueId object, uint32_t variant);
  void AccessSequence();
  void AccessBytes(ValueId sequence, ValueId length);
  void CopyElements(ValueId sequence, ValueId length);
  void FillSequence();
  void AccessLocal();
  void UseAny();
  void UseWeak();

  // Records that extend each other, in families.cc.
  ValueId SomeMember();
  void CastMember();
  void AccessNullable();
  void HashMember();

  // Vectors and guarded memories, in vectors.cc.
  ValueId MakeVector();
  ValueId WithoutNanLanes(ValueId vector, TypeId lane);
  void VectorArithmetic();
  void AccessGuardedMemory();

  // C and raw memory, in c_calls.cc.
  ValueId CallForeign(ir::ForeignId foreign, ValueList args);
  ValueId DigestWhole(const ValueList& scalars_and_structs);
  void CallRuntime();
  void CallSomeC();
  void CallC(CCallee callee);
  void AccessMemory();

  Program& program_;
  Dice& dice_;
  ir::TypeTable& types_;
  ir::Function& function_;
  ir::Builder builder_;
  int budget_;
  int nesting_ = 0;
  std::vector<Binding> scope_;
  std::vector<uint32_t> markers_;
  std::optional<Handler> handler_;
  ValueId captures_;
  ValueId parent_stack_;
  ValueId memory_;
};

}  // namespace ingot::random
