// Appends to a function of the machine IR. It folds addresses and conditions as it goes, by looking
// back at the instructions that gave their parts. Those that end up unused are removed later.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "codegen/direct/emit/object_writer.h"
#include "codegen/direct/machine.h"

namespace ingot::codegen::direct {

using OperandList = absl::InlinedVector<Operand, 6>;

Kind KindOf(ir::TypeId type);
// The size of the arithmetic on a scalar.
inline uint8_t SizeOf(ir::TypeId type) { return ir::BitWidth(type) > 32 ? 8 : 4; }

struct Test {
  Condition condition;
  uint8_t size;
  Operand left, right;

  Test operator!() const { return {Opposite(condition), size, left, right}; }
};

// A way out of the current block.
struct Exit {
  BlockId block;
  float weight = 1;  // Relative to its siblings.
  OperandList args = {};
};
inline constexpr float kRarely = 1.0F / 4096;

class Builder {
 public:
  Builder(Function& function, const Machine& machine, ObjectWriter& object)
      : function_(function), machine_(machine), object_(object) {}

  Function& function() const { return function_; }
  const Machine& machine() const { return machine_; }
  ObjectWriter& object() const { return object_; }

  Operand NewVar(Kind kind, bool is_mutable = false);
  bool IsMutable(const Operand& operand) const {
    return operand.is_var() && function_.variables[operand.id].is_mutable;
  }
  // Gives the start of that many bytes of the frame.
  Operand Reserve(uint32_t bytes);
  // The same 48 bytes at each call, for what is needed within one operation.
  Operand Workspace();
  void SetLocation(uint32_t location) { location_ = location; }

  // Blocks. A new one is in the current loop, and runs this share of the current block's runs.
  BlockId NewBlock(float share = 1);
  // All of a block's are added together.
  Operand AddParam(BlockId block, Kind kind);
  void Start(BlockId block);
  // Nothing before here is folded into what follows, so that folding makes no life much longer.
  void ForgetDefinitions() { horizon_ = function_.instructions.size(); }

  // Any instruction. The reference is good until the next one.
  Instruction& Append(Instruction instruction, Operands results, Operands sources,
                      const Address* address = nullptr);
  // One with a new result.
  Operand Make(Instruction instruction, Kind kind, Operands sources,
               const Address* address = nullptr);

  Operand InVar(Operand value, Kind kind = Kind::kInteger);
  Operand Copy(Operand value, Kind kind, uint8_t size = 8);
  void Assign(Operand mutable_var, Operand value);
  // A vector of constant halves.
  Operand Constant(uint64_t low, uint64_t high);
  // One with these bits in every lane.
  Operand Splat(ir::TypeId lane, uint64_t bits);

  Operand Unary(Op op, uint8_t size, Operand value);
  Operand Binary(Op op, uint8_t size, Operand left, Operand right);
  Operand Binary(Op op, uint8_t size, Operand left, uint64_t right) {
    return Binary(op, size, left, Operand::Number(right));
  }
  Operand ZeroExtend(Operand value, uint8_t from_bytes);
  Operand SignExtend(Operand value, uint8_t from_bytes, uint8_t size);

  Address At(Operand base, int64_t offset = 0);
  // The index has 64 bits.
  Address At(Operand base, Operand index, uint64_t scale, int64_t offset);
  Operand AddressOf(const Address& address);
  Operand Load(Kind kind, uint8_t bytes, const Address& address);
  void Store(Kind kind, uint8_t bytes, const Address& address, Operand value);
  // The same for a type, where a bool is any byte.
  Operand Load(ir::TypeId type, const Address& address);
  void Store(ir::TypeId type, const Address& address, Operand value);
  // Marks the last instruction.
  void MayTrap() { function_.instructions.back().may_trap = true; }

  Test Compare(Condition condition, uint8_t size, Operand left, Operand right);
  Test Compare(Condition condition, uint8_t size, Operand left, uint64_t right) {
    return Compare(condition, size, left, Operand::Number(right));
  }
  Test IsTrue(Operand truth) { return Compare(Condition::kNe, 4, truth, 0); }
  Operand Set(const Test& test);
  Operand Select(const Test& test, Kind kind, Operand yes, Operand no);

  // These end the block.
  void End(Instruction terminator, Operands results, Operands sources,
           absl::Span<const Exit> exits);
  void Jump(const Exit& exit) { End({Op::kJump}, {}, {}, {&exit, 1}); }
  void Branch(const Test& test, const Exit& yes, const Exit& no);

  // Takes the exit if the test holds, and otherwise goes on in a new block. The exit's weight is
  // relative to 1.
  void LeaveIf(const Test& test, const Exit& exit);
  // The result of `rare` if the test holds, and else of `usual`.
  Operand Either(const Test& test, Kind kind, absl::FunctionRef<Operand()> rare,
                 absl::FunctionRef<Operand()> usual);

 private:
  // The instruction that gave a variable, if its sources still have the values that it saw.
  const Instruction* DefinitionOf(const Operand& value) const;
  const Instruction* DefinitionOf(const Operand& value, Op op, uint8_t size) const;
  Operand SourceOf(const Instruction& instruction, size_t index) const {
    Operand source = function_.operands[instruction.first + instruction.results + index];
    source.reg = kNoReg;
    source.is_fixed = false;
    return source;
  }
  Operand SkipCopies(Operand value) const;
  // Moves a constant that was added to `value` into `sum`, times the scale.
  void TakeAddend(Operand& value, uint64_t scale, int64_t& sum) const;
  std::optional<Test> CompareWithZero(Condition condition, Operand value);

  Function& function_;
  const Machine& machine_;
  ObjectWriter& object_;
  BlockId current_ = kNone;
  uint32_t location_ = 0;
  std::optional<Operand> workspace_;
  uint32_t horizon_ = 0;
  std::vector<uint32_t> last_definition_;  // By variable: an instruction's index plus 1.
};

}  // namespace ingot::codegen::direct
