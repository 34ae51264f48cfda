// The form between Ingot's IR and machine code: three-address instructions on any number of
// variables, each of which a target encodes as one instruction or a few.
//
// An integer of any width fills its variable, with zeros above. Most variables are defined once.
// A *mutable* one, such as the heap pointer or a reference that is reloaded, is defined again.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "pipeline/analysis/loops.h"

namespace ingot::codegen::direct {

using Var = uint32_t;
using BlockId = uint32_t;
inline constexpr uint32_t kNone = UINT32_MAX;

// Integer registers are numbered from 0 as the target numbers them, and the others from 32.
using Reg = uint8_t;
using RegSet = uint64_t;
inline constexpr Reg kFirstFloat = 32, kRegisters = 64, kNoReg = 0xFF;
inline constexpr RegSet kIntegerBank = 0xFFFF'FFFF, kFloatBank = ~kIntegerBank;

constexpr RegSet Only(Reg reg) { return RegSet{1} << reg; }
constexpr bool Has(RegSet set, Reg reg) { return reg != kNoReg && (set >> reg & 1) != 0; }
constexpr bool IsFloatReg(Reg reg) { return reg >= kFirstFloat; }
constexpr RegSet SetOf(absl::Span<const Reg> regs) {
  RegSet set = 0;
  for (const Reg reg : regs) set |= Only(reg);
  return set;
}
template <typename Visit>
void ForEachReg(RegSet set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<Reg>(std::countr_zero(set)));
}

enum class Kind : uint8_t { kInteger, kFloat, kVector };
constexpr RegSet BankOf(Kind kind) { return kind == Kind::kInteger ? kIntegerBank : kFloatBank; }
// In a slot of the frame.
constexpr uint8_t BytesOf(Kind kind) { return kind == Kind::kVector ? 16 : 8; }

// The parts of a frame that instructions name.
enum class Area : uint8_t { kOutgoing, kLocal, kIncoming };

struct Operand {
  enum Form : uint8_t { kAbsent, kVar, kNumber, kSymbol, kFrame };

  static Operand OfVar(Var var) { return {.form = kVar, .id = var}; }
  static Operand Number(uint64_t bits) {
    return {.form = kNumber, .number = static_cast<int64_t>(bits)};
  }
  static Operand Symbol(uint32_t symbol, int64_t addend = 0) {
    return {.form = kSymbol, .id = symbol, .number = addend};
  }
  static Operand InFrame(Area area, int64_t offset) {
    return {.form = kFrame, .id = static_cast<uint32_t>(area), .number = offset};
  }
  // A variable that is known to be in this register.
  static Operand OfReg(Reg reg) { return {.form = kVar, .reg = reg}; }

  bool is_var() const { return form == kVar; }
  bool is_number() const { return form == kNumber; }
  bool Is(uint64_t wanted) const { return is_number() && bits() == wanted; }
  uint64_t bits() const { return number; }

  Operand FixedTo(Reg wanted) const {
    Operand fixed = *this;
    fixed.reg = wanted;
    fixed.is_fixed = true;
    return fixed;
  }
  Operand Shaped(uint8_t wanted) const {
    Operand shaped = *this;
    shaped.shape = wanted;
    return shaped;
  }

  Form form = kAbsent;
  Reg reg = kNoReg;   // The one that it must be in if it is fixed, or else the one that it got.
  uint8_t shape = 0;  // How a native instruction sees the register. The shift of an index.
  bool is_fixed : 1 = false;
  bool is_last : 1 = false;  // The variable is dead after this use, or this definition.
  uint32_t id = 0;           // A variable, a symbol of the object, or an Area.
  int64_t number = 0;        // In the base of an address, the displacement.
};

// base + base.number + (index << index.shape). Only a variable base has an index.
struct Address {
  Operand base, index;
};

// Each is next to its opposite.
enum class Condition : uint8_t {
  // clang-format off
  kEq, kNe, kSLt, kSGe, kSLe, kSGt, kULt, kUGe, kULe, kUGt,
  kNoBits, kSomeBits,  // That the two have in common.
  kFEq, kNotFEq, kFLt, kNotFLt, kFLe, kNotFLe,
  // clang-format on
};
constexpr Condition Opposite(Condition condition) {
  return static_cast<Condition>(static_cast<uint8_t>(condition) ^ 1);
}
constexpr bool ComparesFloats(Condition condition) { return condition >= Condition::kFEq; }
// The same condition of two integers, with its sides exchanged.
constexpr Condition Mirrored(Condition condition) {
  using enum Condition;
  constexpr Condition kMirrors[] = {kEq,  kNe,  kSGt, kSLe, kSGe,    kSLt,
                                    kUGt, kULe, kUGe, kULt, kNoBits, kSomeBits};
  return kMirrors[static_cast<uint8_t>(condition)];
}

// Arithmetic has a size of 4 or 8 bytes. Its first source is a variable, and its second a variable
// or a number. A result may get the register of a source that dies.
enum class Op : uint8_t {
  kCopy,  // Of a variable, a number or a symbol. Between banks it moves `size` bytes of bits.
  // clang-format off
  kAdd, kSub, kMul, kAnd, kOr, kXor, kNot, kNeg,
  kShl, kLShr, kAShr, kRotr,            // By the count modulo the width.
  kSDiv, kUDiv, kSRem, kURem,           // Of variables. See Machine::division_is_total.
  kSMulHigh, kUMulHigh,                 // Of variables of 8 bytes.
  // clang-format on
  kZeroExtend,  // From `code` bytes.
  kSignExtend,  // From `code` bytes to `size`.
  kAddress,     // Gives the address.
  kLoad,        // Reads `size` bytes at the address.
  kImport,      // Gives the address of a symbol that may be in a shared library.
  kSet,         // 1 if the condition holds of the two sources, and else 0.
  kSelect,      // The first source if the condition holds of the last two, and else the second.
  kNative,      // The target's instruction `code`.

  // From here on they have effects.
  kStore,  // Writes a variable, a number or a symbol at the address.
  // clang-format off
  kSAddChecked, kUAddChecked, kSSubChecked, kUSubChecked, kSMulChecked,  // Before kOverflows.
  // clang-format on
  kEntry,  // Defines the parameters.
  kCall,   // Of the first source, which is a symbol or is fixed. All other operands are fixed.

  // From here on they end a block.
  kJump,
  kBranch,     // Takes the first edge if the condition holds of the two sources.
  kOverflows,  // Takes the first edge if the instruction before, the Op `code`, overflowed.
  kTable,      // Takes the edge that table `code` has at the source. It defines a temporary.
  kReturn,
  kTailCall,
  kUnreachable,
};

// Its operands are its results, its sources, and then the two of an address if it has one. In any
// but kAddress, kLoad and kStore, what is at the address stands for one more source.
struct Instruction {
  uint32_t count() const { return results + sources + (has_address ? 2 : 0); }

  Op op;
  uint8_t size = 8;
  Condition condition = Condition::kEq;
  uint8_t results = 0;
  bool has_address : 1 = false;
  bool may_trap : 1 = false;  // It is kept even if unused, and a trace can name its place.
  bool is_tied : 1 = false;   // It is cheapest if the result has the first source's register.
  bool commutes : 1 = false;
  bool takes_load : 1 = false;  // Its last source may be `size` bytes of memory.
  uint16_t sources = 0;
  uint32_t first = 0;  // In Function::operands.
  uint32_t code = 0;
  uint32_t location = 0;  // In Function::locations.
  RegSet clobbers = 0;    // Includes the registers of fixed sources.
};

struct Range {
  uint32_t begin = 0, end = 0;
  uint32_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
};

template <typename Items>
auto Slice(Items& items, Range range) {
  return absl::Span<std::remove_reference_t<decltype(items[0])>>(items.data() + range.begin,
                                                                 range.size());
}

struct Edge {
  BlockId from, to;
  Range args;       // In Function::operands: one for each parameter of the target.
  float frequency;  // For each run of the function.
};

struct Block {
  Range params;  // In Function::operands.
  Range instructions;
  Range edges;
  float frequency = 1;
  uint32_t loop = analysis::kNoLoop;  // The innermost.
};

struct Variable {
  Kind kind;
  bool is_mutable = false;
  // It goes from block to block only in a slot of its own, and is in no live set.
  bool is_homed = false;
};

// Where an instruction came from.
struct Location {
  ir::Position position;
  uint32_t scope = 0;  // Among the function's SourceScopes.
};

struct Function {
  absl::Span<Operand> OperandsOf(const Instruction& instruction) {
    return {operands.data() + instruction.first, instruction.count()};
  }
  absl::Span<const Operand> OperandsOf(const Instruction& instruction) const {
    return {operands.data() + instruction.first, instruction.count()};
  }
  absl::Span<Operand> ResultsOf(const Instruction& instruction) {
    return {operands.data() + instruction.first, instruction.results};
  }
  // The sources and the address.
  absl::Span<Operand> UsesOf(const Instruction& instruction) {
    return {operands.data() + instruction.first + instruction.results,
            instruction.count() - instruction.results};
  }

  bool InLoop(uint32_t loop, BlockId block) const {
    return loop <= blocks[block].loop && blocks[block].loop < loops[loop].end;
  }
  bool IsHeader(BlockId block) const {
    return blocks[block].loop != analysis::kNoLoop && loops[blocks[block].loop].header == block;
  }
  bool IsBackEdge(const Edge& edge) const {
    return IsHeader(edge.to) && InLoop(blocks[edge.to].loop, edge.from);
  }

  std::vector<Block> blocks;  // The first is the entry, which no edge leads to.
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<Edge> edges;
  std::vector<Variable> variables;
  std::vector<analysis::LoopForest::Loop> loops;
  std::vector<std::vector<uint32_t>> tables;  // Each entry counts among the edges of its block.
  std::vector<Location> locations = {{}};
  uint32_t outgoing_bytes = 0, local_bytes = 0;
  RegSet preserves = 0;  // What its callers expect to find unchanged.
};

}  // namespace ingot::codegen::direct
