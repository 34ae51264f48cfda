#include "codegen/direct/select/heap.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "codegen/direct/select/c_calls.h"
#include "codegen/direct/select/calls.h"
#include "codegen/units/runtime_forms.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct {
namespace {

// Up to this many are cleared or copied without a call.
constexpr uint64_t kMostInlineBytes = 64;

}  // namespace

Operand Heap::Pointer() {
  if (allocated_ != 0) {
    builder_.Append({Op::kAdd}, {pointer_},
                    {pointer_, Operand::Number(std::exchange(allocated_, 0))});
  }
  return pointer_;
}

Test Heap::IsFull() {
  const Operand pointer = Pointer();
  const Address limit = InContext(builder_, offsetof(IngotContext, heap_limit));
  return builder_.Compare(Condition::kUGt, 8, pointer, builder_.Load(ir::kPtr, limit));
}

Operand Heap::PushFrame() {
  const FrameForm frame(live_slots_);
  live_slots_.clear();
  uint32_t next = frame.slots;
  for (const uint64_t word : frame.words) {
    builder_.Store(ir::kI64, SlotAddress(next++), Operand::Number(word));
  }
  return builder_.Binary(Op::kAdd, 8, shadow_, uint64_t{next} * kWordBytes);
}

void Heap::EnterRuntime() {
  builder_.Store(ir::kPtr, InContext(builder_, offsetof(IngotContext, shadow_pointer)),
                 PushFrame());
  builder_.Store(ir::kPtr, InContext(builder_, offsetof(IngotContext, heap_pointer)), Pointer());
}

void Heap::LeaveRuntime() {
  const Address address = InContext(builder_, offsetof(IngotContext, heap_pointer));
  builder_.Append({Op::kLoad}, {pointer_}, {}, &address);
}

Operand Heap::NewObject(const ir::Instruction& instruction, const ir::Function& function,
                        Operands args) {
  const ir::ObjectShape shape(function, instruction);
  if (!shape.bitmap.empty()) builder_.object().Hidden(kMixedRecords);
  const int64_t start = allocated_;
  allocated_ += int64_t{shape.allocated_words()} * kWordBytes;
  for (const auto& [offset, word] : DescriptionOf(shape, instruction.obj_new().tag)) {
    builder_.Store(ir::kI64, builder_.At(pointer_, start + offset), Operand::Number(word.bits));
  }
  for (size_t index = 0; index < args.size(); ++index) {
    const Address field = builder_.At(pointer_, start + kHeaderBytes + shape.offsets[index]);
    builder_.Store(function.TypeOf(instruction.args[index]), field, args[index]);
  }
  return builder_.Binary(Op::kAdd, 8, pointer_, start + kHeaderBytes);
}

Operand Heap::BumpSequence(uint64_t header, Operand length, uint32_t element_bytes,
                           bool is_zeroed) {
  constexpr uint64_t kLowBits = kWordBytes - 1;
  constexpr int64_t kHeadBytes = kHeaderBytes + INGOT_ELEMENTS_OFFSET;
  Operand bytes = Operand::Number((length.bits() * element_bytes + kLowBits) & ~kLowBits);
  if (!length.is_number()) {
    bytes = builder_.Binary(Op::kMul, 8, length, element_bytes);
    if (element_bytes % kWordBytes != 0) {
      bytes =
          builder_.Binary(Op::kAnd, 8, builder_.Binary(Op::kAdd, 8, bytes, kLowBits), ~kLowBits);
    }
  }
  builder_.Store(ir::kI64, builder_.At(pointer_), Operand::Number(header));
  builder_.Store(ir::kI64, builder_.At(pointer_, kHeaderBytes), length);
  const Operand fresh = builder_.Binary(Op::kAdd, 8, pointer_, kHeaderBytes);
  builder_.Assign(pointer_, builder_.AddressOf(builder_.At(pointer_, bytes, 1, kHeadBytes)));
  if (!is_zeroed) return fresh;
  const Operand zero = Operand::Number(0);
  if (!bytes.is_number() || bytes.bits() > kMostInlineBytes) {
    const Operand elements = builder_.Binary(Op::kAdd, 8, fresh, INGOT_ELEMENTS_OFFSET);
    CallHelper(builder_, "memset", {elements, zero, bytes}, Callee::kLibrary);
    return fresh;
  }
  for (int64_t offset = 0; offset < bytes.number; offset += kWordBytes) {
    builder_.Store(ir::kI64, builder_.At(fresh, INGOT_ELEMENTS_OFFSET + offset), zero);
  }
  return fresh;
}

// Like a fixed allocation it may pass the limit, but only if it starts below it.
Operand Heap::NewSequence(const ir::Instruction& instruction, Operand length) {
  const auto [tag, element_bytes, refs] = instruction.obj_sequence();
  const bool is_zeroed = instruction.op == ir::Op::kObjNewSequence || refs > 0;
  const uint64_t header = ingot_header(INGOT_KIND_SEQUENCE, element_bytes, refs, tag);
  const uint64_t longest = (INGOT_LARGE_BYTES - kWordBytes) / std::max(element_bytes, 1u);
  const Exit slow = {builder_.NewBlock(kRarely), kRarely};
  const BlockId done = builder_.NewBlock();
  const Operand sequence = builder_.AddParam(done, Kind::kInteger);
  builder_.LeaveIf(IsFull(), slow);
  if (!length.is_number() || length.bits() > longest) {
    builder_.LeaveIf(builder_.Compare(Condition::kUGt, 8, length, longest), slow);
  }
  builder_.Jump({done, 1, {BumpSequence(header, length, element_bytes, is_zeroed)}});

  builder_.Start(slow.block);
  EnterRuntime();
  const Operand allocated = CallHelper(
      builder_, "ingot_allocate_sequence",
      {Operand::Number(header), length, Operand::Number(is_zeroed)}, Callee::kRuntimeWithResult);
  LeaveRuntime();
  builder_.Jump({done, 1, {allocated}});
  builder_.Start(done);
  return sequence;
}

Address Heap::Element(Operand sequence, Operand index, uint32_t element_bytes, uint32_t offset) {
  return builder_.At(sequence, index, element_bytes, int64_t{offset} + INGOT_ELEMENTS_OFFSET);
}

// A slot of an old object that holds a young reference has been remembered already.
void Heap::Barrier(Operand object, const Address& slot, Operand value) {
  const Exit done = {builder_.NewBlock()};
  const auto from_context = [&](size_t offset) {
    return builder_.Load(ir::kI64, InContext(builder_, offset));
  };
  const auto difference = [&](Operand reference) {
    const Operand young_start = from_context(offsetof(IngotContext, young_start));
    return builder_.Binary(Op::kXor, 8, reference, young_start);
  };
  const Operand young_mask = Operand::Number(int64_t{INGOT_YOUNG_MASK});
  const auto is_young = [&](Operand reference) {
    return builder_.Compare(Condition::kNoBits, 8, difference(reference), young_mask);
  };
  const bool has_mask = runtime_abi_ >= 2;
  if (object.is_var()) builder_.LeaveIf(is_young(object), done);
  const Operand of_value = difference(value);
  const Operand mask = has_mask ? from_context(offsetof(IngotContext, barrier_mask)) : young_mask;
  builder_.LeaveIf(builder_.Compare(Condition::kSomeBits, 8, of_value, mask), done);
  const BlockId remember = builder_.NewBlock(kRarely);
  builder_.Branch(is_young(builder_.Load(ir::kRef, slot)), done, {remember, kRarely});
  builder_.Start(remember);
  CallHelper(builder_, has_mask ? "ingot_remember_v2" : "ingot_remember",
             {builder_.AddressOf(slot)}, Callee::kSlowPath);
  builder_.Jump(done);
  builder_.Start(done.block);
}

// The pieces may overlap, and all are read before any is written.
void Heap::CopyBytes(Operands args, uint32_t element_bytes, uint32_t bytes) {
  const uint32_t width = std::min(std::bit_floor(bytes), ir::kVectorBytes);
  const Kind kind = width == ir::kVectorBytes ? Kind::kVector : Kind::kInteger;
  absl::InlinedVector<std::pair<uint32_t, Operand>, 4> pieces;
  for (uint32_t next = 0; next < bytes; next += width) {
    const uint32_t offset = std::min(next, bytes - width);
    pieces.emplace_back(
        offset, builder_.Load(kind, width, Element(args[2], args[3], element_bytes, offset)));
  }
  for (const auto& [offset, piece] : pieces) {
    builder_.Store(kind, width, Element(args[0], args[1], element_bytes, offset), piece);
  }
}

void Heap::CopyElements(const ir::Instruction& instruction, Operands args) {
  const auto [element_bytes, refs] = instruction.obj_copy();
  const Operand count = args[4];
  if (refs == 0 && count.is_number() && count.bits() <= kMostInlineBytes &&
      count.bits() * element_bytes <= kMostInlineBytes) {
    return CopyBytes(args, element_bytes, count.bits() * element_bytes);
  }
  const Operand to = builder_.AddressOf(Element(args[0], args[1], element_bytes, 0));
  const Operand from = builder_.AddressOf(Element(args[2], args[3], element_bytes, 0));
  if (refs == 0) {
    const Operand bytes = builder_.Binary(Op::kMul, 8, count, element_bytes);
    CallHelper(builder_, "memmove", {to, from, bytes}, Callee::kLibrary);
  } else {
    CallHelper(builder_, "ingot_copy_elements",
               {to, from, count, Operand::Number(element_bytes), Operand::Number(refs)});
  }
}

Operand Heap::Access(const ir::Instruction& instruction, const ir::Function& function,
                     Operands args, bool is_element) {
  const auto [offset, alias_class, element_bytes] = instruction.obj_access();
  const Address address =
      is_element ? Element(args[0], args[1], element_bytes, offset) : builder_.At(args[0], offset);
  if (instruction.result.valid())
    return builder_.Load(function.TypeOf(instruction.result), address);
  const ir::ValueId stored = instruction.args.back();
  const bool is_integer = stored.index < is_integer_.size() && is_integer_[stored.index];
  if (function.TypeOf(stored) == ir::kRef && args.back().is_var() && !is_integer) {
    Barrier(args[0], address, args.back());
  }
  builder_.Store(function.TypeOf(stored), address, args.back());
  return {};
}

Operand Heap::SelectObjectOperation(const ir::Instruction& instruction,
                                    const ir::Function& function, Operands args) {
  switch (ir::As<ir::ObjectOp>(instruction.op)) {
    using enum ir::ObjectOp;
    case kObjNew:
      return NewObject(instruction, function, args);
    case kObjNewSequence:
    case kObjAllocSequence:
      return NewSequence(instruction, args[0]);
    case kObjTag:
      return builder_.Load(ir::kI32, builder_.At(args[0], kTagOffset));
    case kObjLoad:
    case kObjStore:
      return Access(instruction, function, args, /*is_element=*/false);
    case kObjLoadElement:
    case kObjStoreElement:
      return Access(instruction, function, args, /*is_element=*/true);
    case kObjCopyElements:
      CopyElements(instruction, args);
      return {};
    case kObjAddress:
      return builder_.Binary(Op::kAdd, 8, args[0], instruction.obj_access().offset);
    case kRefFromBits:
      is_integer_.resize(function.values.size());
      is_integer_[instruction.result.index] = true;
      return args[0];
    case kObjFreeze:
    case kRefBits:
      return args[0];
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

}  // namespace ingot::codegen::direct
