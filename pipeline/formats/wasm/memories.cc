// Memories, tables and their segments.
#include "ingot/traps.h"
#include "pipeline/formats/wasm/translator.h"

namespace ingot::formats::wasm {
namespace {

using ir::kF32, ir::kF64, ir::kI16, ir::kI32, ir::kI64, ir::kI8;

struct Access {
  ValueType type;
  TypeId stored;
  bool is_signed = false;
};

// By opcode: the loads, and then the stores.
// clang-format off
constexpr Access kAccesses[] = {
    {kI32Type, kI32}, {kI64Type, kI64}, {kF32Type, kF32}, {kF64Type, kF64},
    {kI32Type, kI8, true}, {kI32Type, kI8}, {kI32Type, kI16, true}, {kI32Type, kI16},
    {kI64Type, kI8, true}, {kI64Type, kI8}, {kI64Type, kI16, true}, {kI64Type, kI16},
    {kI64Type, kI32, true}, {kI64Type, kI32},
    {kI32Type, kI32}, {kI64Type, kI64}, {kF32Type, kF32}, {kF64Type, kF64},
    {kI32Type, kI8}, {kI32Type, kI16}, {kI64Type, kI8}, {kI64Type, kI16}, {kI64Type, kI32}};
// clang-format on
static_assert(kFirstLoad + std::size(kAccesses) == kLastStore + 1);

// A copy or a fill of a known length up to this is done in place.
constexpr uint64_t kMostInlineBytes = 128;

// Accesses of one type that cover so many bytes, and may overlap.
struct Pieces {
  explicit Pieces(uint64_t bytes) : last_byte(bytes - 1) {
    for (const TypeId wider : {kI16, kI32, kI64, ir::kV128}) {
      if (ir::ByteWidth(wider) <= bytes) type = wider;
    }
    const uint32_t width = ir::ByteWidth(type);
    for (uint32_t offset = 0; offset + width < bytes; offset += width) offsets.push_back(offset);
    offsets.push_back(bytes - width);
  }

  // A load of it comes before the stores, so that none is done in part.
  uint32_t last_byte;
  TypeId type = kI8;
  std::vector<uint32_t> offsets;
};

bool IsShort(std::optional<uint64_t> bytes) { return bytes > 0 && bytes <= kMostInlineBytes; }

ValueType NarrowerAddress(const Limits& one, const Limits& other) {
  return one.is_wide && other.is_wide ? kI64Type : kI32Type;
}

}  // namespace

const Memory& Translator::MemoryOf(uint32_t index) const {
  return Find(syntax_.memories, index, "memory", instruction_.offset);
}

const Table& Translator::TableOf(uint32_t index) const {
  return Find(syntax_.tables, index, "table", instruction_.offset);
}

// Gives the cell with the length that is left.
ValueId Translator::DataOf(uint32_t index) {
  if (!syntax_.has_data_count) Fail("data count section required");
  Find(syntax_.data, index, "data segment", instruction_.offset);
  return Static(declarations_.CellOfData(index));
}

TableView Translator::ElementsOf(uint32_t index, ValueType wanted) {
  ExpectSubtype(Find(syntax_.elements, index, "elem segment", instruction_.offset).type, wanted);
  const ValueId elements = Get(Static(declarations_.CellOfElements(index)), 0);
  return {Length(elements), elements};
}

ValueId Translator::AccessMemory(TypeId type, ValueId stored) {
  const Memory& memory = MemoryOf(instruction_.first);
  if (uint64_t{1} << instruction_.second > ir::ByteWidth(type))
    Fail("alignment must not be larger than natural");
  ValueId address = Pop(memory.address_type());
  uint64_t offset = instruction_.bits[0];
  if (offset > UINT32_MAX) {
    if (!memory.is_wide) Fail("offset out of range");
    address = Checked(Op::kUAddChecked, kI64, {address, I64(std::exchange(offset, 0))},
                      TrapBlock(INGOT_OUT_OF_BOUNDS));
  }
  const ir::Immediates immediates = {static_cast<uint32_t>(offset)};
  const ValueId base = MemoryAt(instruction_.first);
  if (!stored.valid()) return Emit(Op::kMemLoad, type, {base, address}, immediates);
  return Emit(Op::kMemStore, TypeId(), {base, address, stored}, immediates);
}

void Translator::LoadOrStore() {
  const auto [type, stored, is_signed] = kAccesses[instruction_.opcode - kFirstLoad];
  if (instruction_.opcode >= kFirstStore)
    return void(AccessMemory(stored, Resize(Pop(type), stored)));
  Push(type, Resize(AccessMemory(stored), Lower(type), is_signed));
}

void Translator::UseMemory() {
  const uint32_t opcode = instruction_.opcode;
  if (opcode == kDataDrop) return Set(DataOf(instruction_.first), 0, I64(0));
  const uint32_t index = opcode == kMemoryInit ? instruction_.second : instruction_.first;
  const ValueType address = MemoryOf(index).address_type();
  const ValueId memory = MemoryAt(index);
  if (opcode == kMemorySize) {
    const ValueId bytes =
        Emit(Op::kPtrLoad, kI64, {Binary(Op::kPtrAdd, memory, I64(INGOT_MEMORY_SIZE_OFFSET))});
    return Push(address,
                Resize(Binary(Op::kUDiv, bytes, I64(INGOT_MEMORY_PAGE_BYTES)), Lower(address)));
  }
  if (opcode == kMemoryGrow) {
    const ValueId before = CallC({.symbol = "ingot_grow_memory"}, {memory, PopWide(address)}, kI64);
    return Push(address, Resize(before, Lower(address)));
  }
  if (opcode == kMemoryInit) {
    const ValueList args = PopAll({address, kI32Type, kI32Type});
    const ValueId offset = Wide(args[1]), count = Wide(args[2]);
    CheckRange(offset, count, Get(DataOf(instruction_.first), 0), INGOT_OUT_OF_BOUNDS);
    const ValueId bytes = Static(declarations_.BytesOfData(instruction_.first));
    return void(
        CallC({.symbol = "ingot_wasm_init_v2"}, {memory, Wide(args[0]), bytes, offset, count}));
  }
  const ValueList args = PopAll({address, kI32Type, address});
  if (!IsShort(BitsOf(args[2]))) {
    return void(
        CallC({.symbol = "ingot_wasm_fill_v2"}, {memory, Wide(args[0]), args[1], Wide(args[2])}));
  }
  const Pieces pieces(*BitsOf(args[2]));
  ValueId piece = Emit(Op::kVecSplat, ir::kV128, {Resize(args[1], kI8)});
  if (pieces.type != ir::kV128) piece = Emit(Op::kVecExtract, pieces.type, {piece});
  Emit(Op::kMemLoad, kI8, {memory, args[0]}, {pieces.last_byte});
  for (const uint32_t offset : pieces.offsets)
    Emit(Op::kMemStore, TypeId(), {memory, args[0], piece}, {offset});
}

void Translator::CopyMemory() {
  const Memory& to = MemoryOf(instruction_.first);
  const Memory& from = MemoryOf(instruction_.second);
  const ValueList args =
      PopAll({to.address_type(), from.address_type(), NarrowerAddress(to, from)});
  const ValueId target = MemoryAt(instruction_.first), source = MemoryAt(instruction_.second);
  if (!IsShort(BitsOf(args[2]))) {
    CallC({.symbol = "ingot_wasm_copy_v2"},
          {target, Wide(args[0]), source, Wide(args[1]), Wide(args[2])});
    return;
  }
  const Pieces pieces(*BitsOf(args[2]));
  ValueList loaded;
  for (const uint32_t offset : pieces.offsets)
    loaded.push_back(Emit(Op::kMemLoad, pieces.type, {source, args[1]}, {offset}));
  Emit(Op::kMemLoad, kI8, {target, args[0]}, {pieces.last_byte});
  for (size_t index = 0; index < loaded.size(); ++index) {
    Emit(Op::kMemStore, TypeId(), {target, args[0], loaded[index]}, {pieces.offsets[index]});
  }
}

void Translator::UseTable() {
  const uint32_t opcode = instruction_.opcode;
  if (opcode == kElemDrop) {
    Find(syntax_.elements, instruction_.first, "elem segment", instruction_.offset);
    const ValueId cell = Static(declarations_.CellOfElements(instruction_.first));
    return Set(cell, 0, Emit(Op::kSeqOf, declarations_.ReferencesType(), {}));
  }
  const uint32_t index = opcode == kTableInit ? instruction_.second : instruction_.first;
  const Table& table = TableOf(index);
  const ValueType address = table.address_type();
  if (opcode == kTableSize) return Push(address, Resize(TableAt(index).size, Lower(address)));
  if (opcode == kTableGrow) {
    const ValueList args = PopAll({table.element, address});
    return Push(address, Resize(GrowTable(index, Wide(args[1]), args[0]), Lower(address)));
  }
  if (opcode == kTableInit) {
    const ValueList args = PopAll({address, kI32Type, kI32Type});
    const TableView segment = ElementsOf(instruction_.first, table.element);
    return CopyToTable(index, Wide(args[0]), segment, Wide(args[1]), Wide(args[2]));
  }
  if (opcode == kTableCopy) {
    const Table& from = TableOf(instruction_.second);
    ExpectSubtype(from.element, table.element);
    const ValueList args = PopAll({address, from.address_type(), NarrowerAddress(table, from)});
    return CopyToTable(index, Wide(args[0]), TableAt(instruction_.second), Wide(args[1]),
                       Wide(args[2]));
  }
  const TableView view = TableAt(index);
  if (opcode == kTableFill) {
    const ValueList args = PopAll({address, table.element, address});
    const ValueId start = Wide(args[0]), count = Wide(args[2]);
    CheckRange(start, count, view.size, kOutsideTable);
    return Fill(view.elements, start, count, args[1]);
  }
  const ValueId stored = opcode == kTableSet ? Pop(table.element) : ValueId();
  const ValueId place = PopWide(address);
  TrapUnless(Compare(Op::kULt, place, view.size), kOutsideTable);
  if (opcode == kTableSet) return SetElement(view.elements, place, stored);
  Push(table.element, GetElement(view.elements, place));
}

}  // namespace ingot::formats::wasm
