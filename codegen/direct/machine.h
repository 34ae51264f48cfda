// What the direct generator asks of a target: its registers, the instructions that it selects for
// itself, and their encoding. All else is shared.
#pragma once

#include <memory>
#include <optional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "codegen/direct/machine_ir.h"
#include "codegen/target/target.h"
#include "pipeline/ir/ops.h"

namespace ingot::codegen::direct {

class Builder;
class Code;
using Operands = absl::Span<const Operand>;

// The registers that carry a list of values, in order.
struct Carriers {
  absl::Span<const Reg> integers, floats;
};

struct CallingRules {
  Carriers arguments, results;
  RegSet preserved;
};

struct RegisterFile {
  absl::Span<const Reg> allocatable;  // In the order of preference.
  // Any instruction may overwrite these. The second float is for moves from slot to slot.
  Reg integer_scratch, float_scratch, second_float_scratch;
  Reg stack_pointer;
  Reg link;    // Gets the return address, or kNoReg if a call pushes it.
  Reg callee;  // Holds the target of an indirect call.
  // As LLVM assigns them for the target's Convention, with the heap and shadow pointers first.
  CallingRules ingot;
  CallingRules c;
  RegSet preserved_by_slow_paths;
  Reg struct_result;  // Where to write one, or kNoReg if that is the first argument and result.
  Reg float_count;    // Tells a variadic function how many floats are in registers, or kNoReg.
  absl::Span<const uint8_t> dwarf_numbers;  // Of the integer registers.
  uint8_t dwarf_first_float, dwarf_return_address;
};

// Turns instructions whose operands have their registers into bytes.
class Encoder {
 public:
  virtual ~Encoder() = default;

  // Any but those that choose an edge. No operand is of the form kFrame.
  virtual void Encode(const Instruction& instruction, Operands operands) = 0;
  // Sets the flags for a kBranch or kOverflows, and gives the condition of a jump to its first
  // edge, or to the other.
  virtual uint32_t Test(const Instruction& instruction, Operands operands, bool to_first) = 0;
  // `table` holds 32-bit distances from `origin`.
  virtual void JumpThrough(Operands operands, const Operand& table, const Operand& origin) = 0;
  virtual void MoveStack(int32_t bytes) = 0;

  // Jumps get their sizes and bytes last. A distance counts from the jump's start.
  static constexpr uint32_t kAlways = UINT32_MAX;
  virtual uint32_t JumpBytes(uint32_t condition, int64_t distance) const = 0;
  virtual void WriteJump(uint32_t condition, int64_t distance, absl::Span<char> bytes) const = 0;
  virtual void WritePadding(absl::Span<char> bytes) const = 0;

  // All that was encoded so far.
  virtual absl::string_view bytes() const = 0;
};

// Immutable.
class Machine {
 public:
  struct Facts {
    RegisterFile registers;
    uint32_t absolute64_relocation, absolute32_relocation;
    uint32_t loop_alignment;
    bool division_is_total;  // Its instructions give what Ingot's give, for 0 and -1 too.
    bool has_checked_multiply;
    absl::string_view code_marker;  // A symbol that says where instructions start, if any.
  };

  explicit Machine(const Facts& facts) : facts_(facts) {}
  virtual ~Machine() = default;

  const Facts& facts() const { return facts_; }
  const RegisterFile& registers() const { return facts_.registers; }

  // Sets the flags, fixed registers and clobbers of an instruction that is not native.
  virtual void Constrain(Instruction& instruction, absl::Span<Operand> operands) const = 0;

  // These give nothing to leave the operation to shared code. Integers have 32 or 64 bits.
  using Selected = std::optional<Operand>;
  virtual Selected SelectBitCount(Builder& builder, ir::IntegerOp op, uint8_t size,
                                  Operand value) const = 0;
  // Only rounding and `fma` may be left, to the C library. It is never asked for a comparison.
  virtual Selected SelectFloat(Builder& builder, ir::FloatOp op, ir::TypeId type,
                               Operands args) const = 0;
  // To or from a float. Only those of unsigned integers may be left.
  virtual Selected SelectConversion(Builder& builder, ir::ConversionOp op, ir::TypeId from,
                                    ir::TypeId to, Operand value) const = 0;
  // `lane` is the type of the lanes, and `index` that of the one to extract or replace.
  virtual Selected SelectVector(Builder& builder, ir::Op op, ir::TypeId lane, uint32_t index,
                                Operands args) const = 0;

  virtual std::unique_ptr<Encoder> MakeEncoder(Code& code) const = 0;

 private:
  const Facts facts_;
};

// One for each target that has a direct generator.
const Machine& X86Machine(const Target& target);
const Machine& Arm64Machine(const Target& target);

}  // namespace ingot::codegen::direct
