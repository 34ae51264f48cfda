#include "codegen/llvm/heap_emitter.h"

#include <algorithm>

#include "ingot/abi.h"
#include "pipeline/ir/object_shape.h"

namespace ingot::codegen {

using llvm::Value;

Value* HeapEmitter::HeapPointer() {
  return emitter_.CreateLoad(emitter_.getPtrTy(), heap_pointer_);
}

void HeapEmitter::SetHeapPointer(Value* value) { emitter_.CreateStore(value, heap_pointer_); }

Value* HeapEmitter::SlotAddress(uint32_t slot) {
  return emitter_.Offset(emitter_.function().getArg(kShadowPointer),
                         int64_t{slot} * sizeof(IngotRef));
}

Value* HeapEmitter::PushFrame() {
  const FrameForm frame(live_slots_);
  uint32_t next = frame.slots;
  for (const uint64_t word : frame.words) {
    emitter_.Store(emitter_.getInt64(word), SlotAddress(next++), kFrameClass);
  }
  live_slots_.clear();
  return SlotAddress(next);
}

void HeapEmitter::EnterRuntime() {
  emitter_.StoreContext(PushFrame(), offsetof(IngotContext, shadow_pointer));
  emitter_.StoreContext(HeapPointer(), offsetof(IngotContext, heap_pointer));
}

void HeapEmitter::LeaveRuntime() {
  SetHeapPointer(emitter_.LoadContext(ir::kPtr, offsetof(IngotContext, heap_pointer)));
}

Value* HeapEmitter::NewObject(const ir::Instruction& instruction, const ir::Function& function,
                              llvm::ArrayRef<Value*> args) {
  const ir::ObjectShape shape(function, instruction);
  const auto [tag, has_identity, element_fields] = instruction.obj_new();
  // The classes of mutable fields are not known here.
  const auto alias_class = has_identity ? std::nullopt : std::optional<uint32_t>(kImmutableClass);
  Value* start = HeapPointer();
  if (!shape.bitmap.empty()) emitter_.module().Require(kMixedRecords);
  for (const auto& [offset, word] : DescriptionOf(shape, tag)) {
    emitter_.Store(emitter_.getInt64(word.bits), emitter_.Offset(start, offset), kImmutableClass);
  }
  for (size_t index = 0; index < args.size(); ++index) {
    emitter_.Store(args[index], emitter_.Offset(start, kHeaderBytes + shape.offsets[index]),
                   alias_class);
  }
  SetHeapPointer(emitter_.Offset(start, kWordBytes * shape.allocated_words()));
  return emitter_.Offset(start, kHeaderBytes);
}

// Like a fixed allocation it may pass the limit, but only if it starts below it.
Value* HeapEmitter::NewSequence(const ir::Instruction& instruction, Value* length) {
  const auto [tag, element_bytes, refs] = instruction.obj_sequence();
  const bool is_zeroed = instruction.op == ir::Op::kObjNewSequence || refs > 0;
  Value* header = emitter_.getInt64(ingot_header(INGOT_KIND_SEQUENCE, element_bytes, refs, tag));
  llvm::BasicBlock* slow = emitter_.NewBlock();
  llvm::BasicBlock* done = emitter_.NewBlock();
  Value* start = HeapPointer();
  const uint64_t longest = (INGOT_LARGE_BYTES - kWordBytes) / std::max(element_bytes, 1u);
  emitter_.BranchRarely(emitter_.CreateICmpUGT(length, emitter_.getInt64(longest)), slow);
  emitter_.BranchRarely(emitter_.CreateICmpUGT(start, emitter_.LoadHeapLimit()), slow);

  Value* bytes = emitter_.CreateMul(length, emitter_.getInt64(element_bytes));
  if (element_bytes % kWordBytes != 0) {
    constexpr uint64_t kLowBits = kWordBytes - 1;
    bytes = emitter_.CreateAnd(emitter_.CreateAdd(bytes, emitter_.getInt64(kLowBits)), ~kLowBits);
  }
  Value* fresh = emitter_.Offset(start, kHeaderBytes);
  Value* elements = emitter_.Offset(fresh, INGOT_ELEMENTS_OFFSET);
  emitter_.Store(header, start, kImmutableClass);
  emitter_.Store(length, fresh, kImmutableClass);
  if (is_zeroed)
    emitter_.CreateMemSet(elements, emitter_.getInt8(0), bytes, llvm::Align(kWordBytes));
  SetHeapPointer(emitter_.CreatePtrAdd(elements, bytes));
  llvm::BasicBlock* fast = emitter_.GetInsertBlock();
  emitter_.CreateBr(done);

  emitter_.SetInsertPoint(slow);
  EnterRuntime();
  Value* allocated = emitter_.CallRuntime("ingot_allocate_sequence", emitter_.getPtrTy(),
                                          {header, length, emitter_.getInt64(is_zeroed)});
  LeaveRuntime();
  emitter_.CreateBr(done);

  emitter_.SetInsertPoint(done);
  llvm::PHINode* sequence = emitter_.CreatePHI(emitter_.getPtrTy(), 2);
  sequence->addIncoming(fresh, fast);
  sequence->addIncoming(allocated, slow);
  return sequence;
}

Value* HeapEmitter::Element(Value* sequence, Value* index, uint32_t element_bytes,
                            uint32_t offset) {
  Value* first =
      emitter_.CreateInBoundsPtrAdd(sequence, emitter_.getInt64(INGOT_ELEMENTS_OFFSET + offset));
  return emitter_.CreateInBoundsGEP(llvm::ArrayType::get(emitter_.getInt8Ty(), element_bytes),
                                    first, index);
}

Value* HeapEmitter::AgreesWith(Value* reference, Value* young_start, Value* mask) {
  Value* word = emitter_.CreatePtrToInt(reference, emitter_.getInt64Ty());
  return emitter_.CreateIsNull(emitter_.CreateAnd(emitter_.CreateXor(word, young_start), mask));
}

// A slot of an old object that holds a young reference has been remembered already.
void HeapEmitter::Barrier(Value* object, Value* slot, Value* value, uint32_t alias_class) {
  if (llvm::isa<llvm::Constant>(value) || integers_.contains(value)) return;
  llvm::BasicBlock* done = emitter_.NewBlock();
  const auto skip_if = [&](Value* condition) {
    llvm::BasicBlock* next = emitter_.NewBlock();
    emitter_.CreateCondBr(condition, done, next);
    emitter_.SetInsertPoint(next);
  };
  Value* young_start = emitter_.LoadContext(ir::kI64, offsetof(IngotContext, young_start));
  Value* young_mask = emitter_.getInt64(int64_t{INGOT_YOUNG_MASK});
  if (!llvm::isa<llvm::Constant>(object)) skip_if(AgreesWith(object, young_start, young_mask));
  const bool has_mask = emitter_.module().options().runtime_abi >= 2;
  Value* mask =
      has_mask ? emitter_.LoadContext(ir::kI64, offsetof(IngotContext, barrier_mask)) : young_mask;
  skip_if(emitter_.CreateNot(AgreesWith(value, young_start, mask)));
  skip_if(AgreesWith(emitter_.Load(ir::kRef, slot, alias_class), young_start, young_mask));
  llvm::CallInst* call = emitter_.CallRuntime(has_mask ? "ingot_remember_v2" : "ingot_remember",
                                              emitter_.getVoidTy(), {slot}, true);
  call->setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly());
  call->addFnAttr(llvm::Attribute::Cold);
  emitter_.CreateBr(done);
  emitter_.SetInsertPoint(done);
}

void HeapEmitter::CopyElements(const ir::Instruction& instruction, llvm::ArrayRef<Value*> args) {
  const auto [element_bytes, refs] = instruction.obj_copy();
  Value* to = Element(args[0], args[1], element_bytes, 0);
  Value* from = Element(args[2], args[3], element_bytes, 0);
  Value* size = emitter_.getInt64(element_bytes);
  if (refs == 0) {
    emitter_.CreateMemMove(to, llvm::Align(1), from, llvm::Align(1),
                           emitter_.CreateMul(args[4], size));
  } else {
    emitter_.CallRuntime("ingot_copy_elements", emitter_.getVoidTy(),
                         {to, from, args[4], size, emitter_.getInt64(refs)});
  }
}

Value* HeapEmitter::Access(const ir::Instruction& instruction, const ir::Function& function,
                           llvm::ArrayRef<Value*> args, bool is_element) {
  const auto [offset, alias_class, element_bytes] = instruction.obj_access();
  const bool is_load = instruction.result.valid();
  const ir::TypeId type = function.TypeOf(is_load ? instruction.result : instruction.args.back());
  Value* address = is_element ? Element(args[0], args[1], element_bytes, offset)
                              : emitter_.Offset(args[0], offset);
  const bool is_aligned = (offset | element_bytes) % ir::AlignmentOf(type) == 0;
  if (is_load) return emitter_.Load(type, address, alias_class, is_aligned);
  if (type == ir::kRef) Barrier(args[0], address, args.back(), alias_class);
  emitter_.Store(args.back(), address, alias_class, is_aligned);
  return nullptr;
}

Value* HeapEmitter::EmitObjectOperation(const ir::Instruction& instruction,
                                        const ir::Function& function, llvm::ArrayRef<Value*> args) {
  switch (ir::As<ir::ObjectOp>(instruction.op)) {
    using enum ir::ObjectOp;
    case kObjNew:
      return NewObject(instruction, function, args);
    case kObjNewSequence:
    case kObjAllocSequence:
      return NewSequence(instruction, args[0]);
    case kObjTag:
      return emitter_.Load(ir::kI32, emitter_.Offset(args[0], kTagOffset), kImmutableClass);
    case kObjLoad:
    case kObjStore:
      return Access(instruction, function, args, /*is_element=*/false);
    case kObjLoadElement:
    case kObjStoreElement:
      return Access(instruction, function, args, /*is_element=*/true);
    case kObjCopyElements:
      CopyElements(instruction, args);
      return nullptr;
    case kObjAddress:
      return emitter_.Offset(args[0], instruction.obj_access().offset);
    case kObjFreeze:
      return args[0];
    case kRefBits:
      return emitter_.CreatePtrToInt(args[0], emitter_.getInt64Ty());
    case kRefFromBits:
      return *integers_.insert(emitter_.CreateIntToPtr(args[0], emitter_.getPtrTy())).first;
  }
  INGOT_UNREACHABLE("an operation is of its family");
}

}  // namespace ingot::codegen
