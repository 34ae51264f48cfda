#include "pipeline/formats/wasm/binary/instructions.h"

namespace ingot::formats::wasm {
namespace {

constexpr uint8_t kFirstPrefix = 0xFB, kAtomicPrefix = 0xFE, kEmptyBlock = 0x40;
constexpr uint32_t kPrefixShift = 12;

uint32_t ReadOpcode(Cursor& cursor) {
  const size_t start = cursor.offset();
  const uint8_t byte = cursor.Byte();
  if (byte == kAtomicPrefix) RefuseAt(start, "threads, and this is an atomic instruction");
  if (byte < kFirstPrefix || byte > kAtomicPrefix) return byte;
  const uint32_t number = cursor.U32();
  if (number >> kPrefixShift != 0) FailAt(start, "illegal opcode 0x", absl::Hex(byte), " ", number);
  return byte << kPrefixShift | number;
}

void ReadBlockType(Cursor& cursor, const Types& types, Instruction& instruction) {
  instruction.type.reset();
  instruction.block_type.reset();
  if (cursor.Accept(kEmptyBlock)) return;
  // A value type starts as a negative number of one byte.
  if (cursor.Peek() > kEmptyBlock && cursor.Peek() < 2 * kEmptyBlock) {
    instruction.type = types.ReadValueType(cursor);
    return;
  }
  const int64_t index = cursor.Signed(33);
  if (index < 0) FailAt(instruction.offset, "malformed block type");
  types.Expect(index, INGOT_WASM_FUNC, instruction.offset);
  instruction.block_type = index;
}

void ReadCatches(Cursor& cursor, Instruction& instruction) {
  constexpr uint8_t kGivesReference = 1, kCatchesAll = 2;
  instruction.catches.assign(cursor.Count("catch clauses"), {});
  for (Catch& clause : instruction.catches) {
    const uint8_t kind = cursor.Byte();
    if (kind >= 2 * kCatchesAll) FailAt(cursor.offset() - 1, "malformed catch clause");
    if ((kind & kCatchesAll) == 0) clause.tag = cursor.U32();
    clause.gives_reference = (kind & kGivesReference) != 0;
    clause.label = cursor.U32();
  }
}

void ReadAccess(Cursor& cursor, Instruction& instruction) {
  constexpr uint32_t kHasMemory = 0x40;
  const uint32_t flags = cursor.U32();
  if (flags >= 2 * kHasMemory) FailAt(instruction.offset, "malformed memop flags");
  instruction.first = (flags & kHasMemory) != 0 ? cursor.U32() : 0;
  instruction.second = flags & ~kHasMemory;
  instruction.bits[0] = cursor.Unsigned(64);
}

void ReadCast(Cursor& cursor, const Types& types, Instruction& instruction) {
  constexpr uint8_t kSourceIsNullable = 1, kTargetIsNullable = 2;
  const uint8_t flags = cursor.Byte();
  if (flags >= 2 * kTargetIsNullable) FailAt(instruction.offset, "malformed cast flags");
  instruction.first = cursor.U32();
  instruction.source_type = types.ReadHeapType(cursor);
  instruction.source_type.is_nullable = (flags & kSourceIsNullable) != 0;
  instruction.type = types.ReadHeapType(cursor);
  instruction.type->is_nullable = (flags & kTargetIsNullable) != 0;
}

// For the opcodes that come in ranges.
void ReadOtherImmediates(Cursor& cursor, Instruction& instruction) {
  const uint32_t opcode = instruction.opcode;
  if (IsWithin(opcode, kFirstLoad, kLastStore) || IsWithin(opcode, kV128Load, kV128Store) ||
      IsWithin(opcode, kFirstLaneLoad, kLoad64Zero)) {
    ReadAccess(cursor, instruction);
  }
  if (IsWithin(opcode, kFirstLaneAccess, kLastLaneAccess) ||
      (opcode >= kFirstLaneLoad && opcode < kLoad32Zero)) {
    instruction.bits[1] = cursor.Byte();
  }
}

}  // namespace

void ReadInstruction(Cursor& cursor, const Types& types, Instruction& instruction) {
  instruction.offset = cursor.offset();
  instruction.opcode = ReadOpcode(cursor);
  // clang-format off
  switch (instruction.opcode) {
    case kCatch: case kThrow: case kRethrow: case kBr: case kBrIf: case kCall: case kReturnCall:
    case kCallRef: case kReturnCallRef: case kDelegate: case kLocalGet: case kLocalSet:
    case kLocalTee: case kGlobalGet: case kGlobalSet: case kTableGet: case kTableSet:
    case kMemorySize: case kMemoryGrow: case kRefFunc: case kBrOnNull: case kBrOnNonNull:
    case kStructNew: case kStructNewDefault: case kArrayNew: case kArrayNewDefault: case kArrayGet:
    case kArrayGetS: case kArrayGetU: case kArraySet: case kArrayFill: case kDataDrop:
    case kMemoryFill: case kElemDrop: case kTableGrow: case kTableSize: case kTableFill:
      instruction.first = cursor.U32();
      return;
    case kCallIndirect: case kReturnCallIndirect: case kStructGet: case kStructGetS:
    case kStructGetU: case kStructSet: case kArrayNewFixed: case kArrayNewData: case kArrayNewElem:
    case kArrayCopy: case kArrayInitData: case kArrayInitElem: case kMemoryInit: case kMemoryCopy:
    case kTableInit: case kTableCopy:
      instruction.first = cursor.U32();
      instruction.second = cursor.U32();
      return;
    case kBlock: case kLoop: case kIf: case kTry:
      return ReadBlockType(cursor, types, instruction);
    case kTryTable:
      ReadBlockType(cursor, types, instruction);
      return ReadCatches(cursor, instruction);
    case kBrTable:
      instruction.labels.resize(size_t{cursor.Count("labels")} + 1);
      for (uint32_t& label : instruction.labels) label = cursor.U32();
      return;
    case kSelectTyped:
      if (cursor.U32() != 1) FailAt(instruction.offset, "invalid result arity");
      instruction.type = types.ReadValueType(cursor);
      return;
    case kRefNull: case kRefTestNull: case kRefCastNull:
      instruction.type = types.ReadHeapType(cursor).OrNull();
      return;
    case kRefTest: case kRefCast:
      instruction.type = types.ReadHeapType(cursor);
      return;
    case kBrOnCast: case kBrOnCastFail:
      return ReadCast(cursor, types, instruction);
    case kI32Const: instruction.bits[0] = cursor.Signed(32); return;
    case kI64Const: instruction.bits[0] = cursor.Signed(64); return;
    case kF32Const: instruction.bits[0] = cursor.Fixed(sizeof(float)); return;
    case kF64Const: instruction.bits[0] = cursor.Fixed(sizeof(double)); return;
    case kV128Const: case kShuffle:
      for (uint64_t& half : instruction.bits) half = cursor.Fixed(sizeof(half));
      return;
    default:
      return ReadOtherImmediates(cursor, instruction);
  }
  // clang-format on
}

bool IsConstant(uint32_t opcode) {
  return opcode == kEnd || opcode == kGlobalGet || opcode == kV128Const || opcode == kRefNull ||
         opcode == kRefFunc || IsWithin(opcode, kI32Const, kF64Const) ||
         IsWithin(opcode, kI32Add, kI32Mul) || IsWithin(opcode, kI64Add, kI64Mul) ||
         IsWithin(opcode, kStructNew, kStructNewDefault) ||
         IsWithin(opcode, kArrayNew, kArrayNewFixed) ||
         IsWithin(opcode, kAnyConvertExtern, kRefI31);
}

void FailOnOpcode(const Instruction& instruction) {
  const uint32_t prefix = instruction.opcode >> kPrefixShift;
  const uint32_t number = instruction.opcode - (prefix << kPrefixShift);
  if (prefix == 0) FailAt(instruction.offset, "illegal opcode 0x", absl::Hex(number));
  FailAt(instruction.offset, "illegal opcode 0x", absl::Hex(prefix), " ", number);
}

}  // namespace ingot::formats::wasm
