// Reads one instruction with its immediates.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "pipeline/formats/wasm/binary/types.h"

namespace ingot::formats::wasm {

// A byte, or a prefix above the number that follows it. The instructions that only compute have no
// names here: numbers.cc and vectors.cc have them in tables.
// clang-format off
enum Opcode : uint32_t {
  kUnreachable = 0x00, kNop, kBlock, kLoop, kIf, kElse, kTry, kCatch, kThrow, kRethrow, kThrowRef,
  kEnd, kBr, kBrIf, kBrTable, kReturn, kCall, kCallIndirect, kReturnCall, kReturnCallIndirect,
  kCallRef, kReturnCallRef,
  kDelegate = 0x18, kCatchAll, kDrop, kSelect, kSelectTyped,
  kTryTable = 0x1F, kLocalGet, kLocalSet, kLocalTee, kGlobalGet, kGlobalSet, kTableGet, kTableSet,
  kFirstLoad = 0x28, kFirstStore = 0x36, kLastStore = 0x3E,
  kMemorySize, kMemoryGrow, kI32Const, kI64Const, kF32Const, kF64Const,
  kFirstNumeric, kI32Add = 0x6A, kI32Mul = 0x6C, kI64Add = 0x7C, kI64Mul = 0x7E, kLastNumeric = 0xC4,
  kRefNull = 0xD0, kRefIsNull, kRefFunc, kRefEq, kRefAsNonNull, kBrOnNull, kBrOnNonNull,

  kStructNew = 0xFB000, kStructNewDefault, kStructGet, kStructGetS, kStructGetU, kStructSet,
  kArrayNew, kArrayNewDefault, kArrayNewFixed, kArrayNewData, kArrayNewElem, kArrayGet, kArrayGetS,
  kArrayGetU, kArraySet, kArrayLen, kArrayFill, kArrayCopy, kArrayInitData, kArrayInitElem,
  kRefTest, kRefTestNull, kRefCast, kRefCastNull, kBrOnCast, kBrOnCastFail, kAnyConvertExtern,
  kExternConvertAny, kRefI31, kI31GetS, kI31GetU,

  kFirstSaturating = 0xFC000, kLastSaturating = 0xFC007,
  kMemoryInit, kDataDrop, kMemoryCopy, kMemoryFill, kTableInit, kElemDrop, kTableCopy, kTableGrow,
  kTableSize, kTableFill,

  kV128Load = 0xFD000, kFirstWideningLoad, kFirstSplatLoad = 0xFD007,
  kV128Store = 0xFD00B, kV128Const, kShuffle,
  kFirstLaneAccess = 0xFD015, kLastLaneAccess = 0xFD022,
  kFirstLaneLoad = 0xFD054, kFirstLaneStore = 0xFD058, kLoad32Zero = 0xFD05C, kLoad64Zero,
  kLastVector = 0xFD113,
};
// clang-format on

// A clause of `try_table`.
struct Catch {
  std::optional<uint32_t> tag;  // None for `catch_all`.
  bool gives_reference = false;
  uint32_t label = 0;
};

// Each opcode sets the fields that it has, and leaves the others as they were.
struct Instruction {
  uint32_t opcode = kNop;
  size_t offset = 0;
  // Indexes, in the order of the binary format. For an access to memory, the memory and the
  // logarithm of the alignment.
  uint32_t first = 0, second = 0;
  std::array<uint64_t, 2> bits = {};  // A constant; or an access's offset, and a lane.
  std::optional<ValueType> type;      // Of a block it is the one result.
  std::optional<uint32_t> block_type;
  ValueType source_type;         // Of `br_on_cast` and its twin.
  std::vector<uint32_t> labels;  // Of `br_table`, with the default last.
  std::vector<Catch> catches;

  uint8_t lane() const { return bits[1]; }
};

// Takes the one before to fill, so that its lists keep their room.
void ReadInstruction(Cursor& cursor, const Types& types, Instruction& instruction);

// Whether a constant expression may hold it.
bool IsConstant(uint32_t opcode);

[[noreturn]] void FailOnOpcode(const Instruction& instruction);

constexpr bool IsWithin(uint32_t opcode, Opcode first, Opcode last) {
  return opcode >= first && opcode <= last;
}

}  // namespace ingot::formats::wasm
