// The meaning of the instructions that do not transfer control.
#include <cstring>

#include "absl/strings/str_cat.h"
#include "ingot/traps.h"
#include "pipeline/interpreter/foreign_calls.h"
#include "pipeline/interpreter/machine.h"
#include "pipeline/interpreter/vectors.h"

namespace ingot::ir::interpreter {
namespace {

// Whether an object of another type may come out of an `any` as the type `wanted`.
bool CanStandFor(const Module& module, const Shape& shape, const Type& wanted) {
  if (shape.kind != wanted.kind) return false;
  if (wanted.kind == TypeKind::kSequence) {
    // A sequence and its frozen form are one object, and C knows no types at all.
    return shape.tag == wanted.tag.value_or(0) &&
           (!shape.type.valid() || HaveSameTypes(wanted.fields, module.types[shape.type].fields));
  }
  // A converted closure starts with the one field of its closure type, the code.
  const bool was_closure = module.stage > Stage::kSource && wanted.kind == TypeKind::kRecord &&
                           wanted.fields.size() == 1 &&
                           module.types.kind(wanted.fields[0].type) == TypeKind::kCode;
  if (!was_closure) return false;
  const Type& actual = module.types[shape.type];
  return actual.tag == wanted.tag && !actual.fields.empty() && actual.fields[0] == wanted.fields[0];
}

// `bogus` is the vector of zeros.
Vector VectorAt(Word box) {
  return box == 0 ? Vector() : Vector{Heap::Words(box)[0], Heap::Words(box)[1]};
}

}  // namespace

std::optional<Word> Machine::EvaluateConstants(const Instruction& instruction) const {
  const auto evaluate = InfoOf(instruction.op).evaluate;
  INGOT_CHECK(evaluate != nullptr, "the row of an arithmetic operation gives its meaning");
  const TypeId operand_type = TypeOf(instruction.args[0]);
  const TypeId result_type = instruction.result.valid() ? TypeOf(instruction.result) : operand_type;
  const auto arg = [&](size_t index) {
    return index < instruction.args.size() ? Arg(instruction, index) : 0;
  };
  return evaluate({operand_type, result_type, arg(0), arg(1), arg(2)});
}

bool Machine::IsThere(Word object) {
  if (object == 0) Undefined("`bogus` is looked into");
  return object != 0;
}

Word Machine::NewObject(TypeId type, uint32_t variant, absl::Span<const Word> fields) {
  Shape& shape = heap_.ShapeOf(type, variant);
  const Word object = heap_.New(shape);
  if (object == 0) return Stop(Trap::Kind::kLimit, "out of memory");
  for (size_t index = 0; index < fields.size(); ++index) {
    const Shape::Slot& slot = shape.slots[index];
    Store(Heap::Fields(object) + slot.offset, slot.bytes, fields[index]);
  }
  return object;
}

Word Machine::NewSequence(TypeId type, uint64_t length) {
  const Word sequence = heap_.NewSequence(heap_.ShapeOf(type), length);
  return sequence != 0 ? sequence : Stop(Trap::Kind::kLimit, "out of memory");
}

Word Machine::SequenceOf(TypeId type, absl::Span<const Word> fields) {
  const Shape& shape = heap_.ShapeOf(type);
  const size_t count = shape.slots.size();
  const Word sequence = NewSequence(type, fields.empty() ? 0 : fields.size() / count);
  for (size_t index = 0; sequence != 0 && index < fields.size(); ++index) {
    const Shape::Slot& slot = shape.slots[index % count];
    char* element = Heap::Elements(sequence) + index / count * shape.bytes;
    Store(element + slot.offset, slot.bytes, fields[index]);
  }
  return sequence;
}

const Shape::Slot* Machine::FieldOf(const Instruction& instruction) {
  if (!IsThere(Arg(instruction, 0))) return nullptr;
  const Shape& shape = *Heap::ShapeAt(Arg(instruction, 0));
  if (shape.variant == instruction.variant()) return &shape.slots[instruction.field()];
  const std::vector<Variant>& variants = module_.types[shape.type].variants;
  Undefined(absl::StrCat("the value is the variant ", variants[shape.variant].name, ", not ",
                         variants[instruction.variant()].name));
  return nullptr;
}

char* Machine::Range(Word sequence, uint64_t start, uint64_t count) {
  if (!IsThere(sequence)) return nullptr;
  const uint64_t length = Heap::Length(sequence);
  if (start <= length && count <= length - start) {
    return Heap::Elements(sequence) + start * Heap::ShapeAt(sequence)->bytes;
  }
  const auto first = static_cast<int64_t>(start);
  Undefined(absl::StrCat(
      count == 1 ? absl::StrCat("index ", first, " is")
                 : absl::StrCat(static_cast<int64_t>(count), " elements from ", first, " are"),
      " out of range for the length ", length));
  return nullptr;
}

bool Machine::IsWritable(Word sequence, size_t field) {
  const std::vector<Shape::Slot>& slots = Heap::ShapeAt(sequence)->slots;
  if (slots.empty() || slots[field].is_mutable) return true;
  Undefined("a frozen sequence is written");
  return false;
}

std::optional<Word> Machine::Unwrap(Word any, TypeId id) const {
  if (IsWrappedInteger(any) != (id == kI64)) return std::nullopt;
  if (id == kI64) return static_cast<int64_t>(any) >> 1;
  const Shape& shape = *Heap::ShapeAt(any);
  const bool is_one = shape.type.valid() && module_.types.IsSubtype(shape.type, id);
  return is_one || CanStandFor(module_, shape, module_.types[id]) ? std::optional(any)
                                                                  : std::nullopt;
}

Word Machine::Evaluate(const Instruction& instruction) {
  const Op op = instruction.op;
  switch (FamilyOf(op)) {
    case Family::kInteger:
    case Family::kComparison:
    case Family::kFloat:
    case Family::kConversion:
      return *EvaluateConstants(instruction);
    case Family::kLanewise:
    case Family::kVector:
      return EvaluateVector(instruction);
    case Family::kMemory:
      return Evaluate(As<MemoryOp>(op), instruction);
    case Family::kValue:
      return Evaluate(As<ValueOp>(op), instruction);
    case Family::kRecord:
      return Evaluate(As<RecordOp>(op), instruction);
    case Family::kSequence:
      return Evaluate(As<SequenceOp>(op), instruction);
    case Family::kAny:
      return Evaluate(As<AnyOp>(op), instruction);
    case Family::kWeak:
      return Evaluate(As<WeakOp>(op), instruction);
    case Family::kFunction:
      return Evaluate(As<FunctionOp>(op), instruction);
    case Family::kStack:
      return Evaluate(As<StackOp>(op), instruction);
    case Family::kForeign:
      return Evaluate(As<ForeignOp>(op), instruction);
    case Family::kMarker:
      return 0;
    case Family::kObject:
    case Family::kGc:
    case Family::kTerminator:
      INGOT_UNREACHABLE("only instructions from before layout are evaluated");
  }
}

Word Machine::Evaluate(ValueOp op, const Instruction& instruction) {
  switch (op) {
    case ValueOp::kCopy:
      return Arg(instruction, 0);
    case ValueOp::kSelect:
      return Arg(instruction, Arg(instruction, 0) != 0 ? 1 : 2);
    case ValueOp::kBogus:
    case ValueOp::kKeepAlive:
      return 0;
    case ValueOp::kLocalGet:
      return procedure_->locals()[instruction.local()];
    case ValueOp::kLocalSet:
      return procedure_->locals()[instruction.local()] = Arg(instruction, 0);
  }
}

Word Machine::Evaluate(RecordOp op, const Instruction& instruction) {
  switch (op) {
    case RecordOp::kNew:
      return NewObject(TypeOf(instruction.result), instruction.variant(), Args(instruction));
    case RecordOp::kGet:
    case RecordOp::kSet: {
      const Shape::Slot* slot = FieldOf(instruction);
      if (slot == nullptr) return 0;
      char* address = Heap::Fields(Arg(instruction, 0)) + slot->offset;
      if (op == RecordOp::kSet) Store(address, slot->bytes, Arg(instruction, 1));
      return Load(address, slot->bytes);
    }
    case RecordOp::kSame:
      return Arg(instruction, 0) == Arg(instruction, 1);
  }
}

Word Machine::Evaluate(SequenceOp op, const Instruction& instruction) {
  using enum SequenceOp;
  const auto arg = [&](size_t index) { return Arg(instruction, index); };
  switch (op) {
    case kSeqNew:
    case kSeqAlloc:
      return NewSequence(TypeOf(instruction.result), arg(0));
    case kSeqOf:
      return SequenceOf(TypeOf(instruction.result), Args(instruction));
    case kSeqLength:
      return IsThere(arg(0)) ? Heap::Length(arg(0)) : 0;
    case kSeqGet:
    case kSeqSet: {
      const auto& slot = heap_.ShapeOf(TypeOf(instruction.args[0])).slots[instruction.field()];
      char* element = Range(arg(0), arg(1), 1);
      if (element == nullptr) return 0;
      if (op == kSeqGet) return Load(element + slot.offset, slot.bytes);
      if (IsWritable(arg(0), instruction.field())) Store(element + slot.offset, slot.bytes, arg(2));
      return 0;
    }
    case kSeqCopy: {
      const Word count = arg(4);
      char* to = Range(arg(0), arg(1), count);
      const char* from = Range(arg(2), arg(3), count);
      const bool has_fields = !module_.types.Fields(TypeOf(instruction.args[0])).empty();
      if (!stopped() && has_fields && count != 0 && IsWritable(arg(0), 0)) {
        std::memmove(to, from, count * Heap::ShapeAt(arg(0))->bytes);
      }
      return 0;
    }
    case kSeqFreeze:
      if (arg(0) != 0) Heap::ShapeAt(arg(0)) = &heap_.ShapeOf(TypeOf(instruction.result));
      return arg(0);
    case kSeqLoad: {
      const size_t bytes = ByteWidth(TypeOf(instruction.result));
      const char* address = Range(arg(0), arg(1), bytes);
      return address != nullptr ? Load(address, bytes) : 0;
    }
    case kSeqStore: {
      const size_t bytes = ByteWidth(TypeOf(instruction.args[2]));
      char* address = Range(arg(0), arg(1), bytes);
      if (address != nullptr && IsWritable(arg(0), 0)) Store(address, bytes, arg(2));
      return 0;
    }
  }
}

Word Machine::Evaluate(AnyOp op, const Instruction& instruction) {
  const Word operand = Arg(instruction, 0);
  switch (op) {
    case AnyOp::kAnyFrom:
      return Wrap(operand, TypeOf(instruction.args[0]));
    case AnyOp::kAnyAssume: {
      const TypeId type = TypeOf(instruction.result);
      // `bogus` may go into an `any`, and so may come out again.
      if (operand == 0 && type != kI64) return 0;
      if (const auto value = Unwrap(operand, type)) return *value;
      return Undefined(absl::StrCat("the `any` holds no ", module_.types.Describe(type)));
    }
    case AnyOp::kAnyTag:
      if (!IsThere(operand)) return 0;
      return IsWrappedInteger(operand) ? Truncate(-1, kI32) : Heap::ShapeAt(operand)->tag;
    case AnyOp::kAnyBits:
    case AnyOp::kAnyHash:  // Its objects never move.
      return operand;
    case AnyOp::kAnyFromBits:
      if (IsWrappedInteger(operand)) return operand;
      return Undefined("`any.from_bits` is given an even number");
  }
}

Word Machine::Evaluate(WeakOp op, const Instruction& instruction) {
  const Word operand = Arg(instruction, 0);
  switch (op) {
    case WeakOp::kWeakNew:
      return NewObject(TypeOf(instruction.result), 0, {operand});
    case WeakOp::kWeakGet:
    case WeakOp::kWeakAlive: {
      if (!IsThere(operand)) return 0;
      const Shape& shape = *Heap::ShapeAt(operand);
      const Word target = Load(Heap::Fields(operand), shape.bytes);
      return op == WeakOp::kWeakGet ? target : target != 0 || shape.traced == 0;
    }
  }
}

Word Machine::Evaluate(FunctionOp op, const Instruction& instruction) {
  const Word code = CodeOf(instruction.function());
  switch (op) {
    case FunctionOp::kCode:
      return code;
    case FunctionOp::kClosure:
      return NewObject(TypeOf(instruction.result), 0, {code, Arg(instruction, 0)});
  }
}

Word Machine::Evaluate(StackOp op, const Instruction& instruction) {
  switch (op) {
    case StackOp::kStackNew: {
      if (!IsThere(Arg(instruction, 0))) return 0;
      const Word stack = heap_.NewCoroutine();
      Heap::CoroutineAt(stack).code = Arg(instruction, 0);
      Heap::CoroutineAt(stack).argument = Arg(instruction, 1);
      return stack;
    }
    case StackOp::kStackCurrent:
      return CurrentStack();
    case StackOp::kStackSwitch:
      INGOT_UNREACHABLE("Run() makes the switches of stacks");
  }
}

Word Machine::Evaluate(ForeignOp op, const Instruction& instruction) {
  switch (op) {
    case ForeignOp::kForeignCall:
      INGOT_UNREACHABLE("Run() makes the calls of C");
    case ForeignOp::kForeignAddress:
      return reinterpret_cast<Word>(foreign_->Address(instruction.foreign()));
    case ForeignOp::kPtrAdd:
      return *EvaluateConstants(instruction);
    case ForeignOp::kPtrLoad:
    case ForeignOp::kPtrStore: {
      char* address = reinterpret_cast<char*>(Arg(instruction, 0));
      if (address == nullptr) return Undefined("a null pointer is followed");
      if (op == ForeignOp::kPtrStore) {
        Store(address, ByteWidth(TypeOf(instruction.args[1])), Arg(instruction, 1));
        return 0;
      }
      const TypeId type = TypeOf(instruction.result);
      const Word loaded = Load(address, ByteWidth(type));
      return type == kBool ? loaded != 0 : loaded;
    }
  }
}

Word Machine::Evaluate(MemoryOp op, const Instruction& instruction) {
  auto* memory = reinterpret_cast<IngotMemory*>(Arg(instruction, 0));
  if (memory == nullptr) return Undefined("a null pointer is followed");
  const TypeId type = TypeOf(op == MemoryOp::kMemLoad ? instruction.result : instruction.args[2]);
  const uint64_t start = Arg(instruction, 1);
  if (!ingot_memory_has(memory, start, uint64_t{instruction.offset()} + ByteWidth(type))) {
    return Stop(Trap::Kind::kTrapped, INGOT_OUT_OF_BOUNDS);
  }
  char* address = reinterpret_cast<char*>(memory) + start + instruction.offset();
  Vector bits = {};
  switch (op) {
    case MemoryOp::kMemLoad:
      std::memcpy(bits.data(), address, ByteWidth(type));
      return type == kV128 ? NewObject(kV128, 0, bits) : bits[0];
    case MemoryOp::kMemStore:
      bits = type == kV128 ? VectorAt(Arg(instruction, 2)) : Vector{Arg(instruction, 2)};
      std::memcpy(address, bits.data(), ByteWidth(type));
      return 0;
  }
}

Word Machine::EvaluateVector(const Instruction& instruction) {
  absl::InlinedVector<Vector, 4> operands;
  for (const ValueId arg : instruction.args) {
    const Word word = registers_[arg.index];
    operands.push_back(TypeOf(arg) == kV128 ? VectorAt(word) : Vector{word});
  }
  const Vector result = ComputeVector(procedure_->function(), instruction, operands);
  return TypeOf(instruction.result) == kV128 ? NewObject(kV128, 0, result) : result[0];
}

}  // namespace ingot::ir::interpreter
