// The code for objects, the write barrier and the frames of the shadow stack.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/llvm/emitter.h"
#include "llvm/ADT/DenseSet.h"

namespace ingot::codegen {

// For one function. The heap pointer lives in a stack slot, which its owner promotes at the end.
class HeapEmitter {
 public:
  HeapEmitter(Emitter& emitter, llvm::AllocaInst* heap_pointer)
      : emitter_(emitter), heap_pointer_(heap_pointer) {}

  llvm::Value* HeapPointer();
  void SetHeapPointer(llvm::Value* value);

  // An operation of the family Object. Gives its result, if it has one.
  llvm::Value* EmitObjectOperation(const ir::Instruction& instruction, const ir::Function& function,
                                   llvm::ArrayRef<llvm::Value*> args);

  llvm::Value* SlotAddress(uint32_t slot);
  // The slots that are live at the next safepoint.
  void SetLiveSlots(std::vector<uint32_t> slots) { live_slots_ = std::move(slots); }
  // Describes the frame to the collector, and gives the shadow pointer for a callee.
  llvm::Value* PushFrame();
  // Around a call of C that may collect.
  void EnterRuntime();
  void LeaveRuntime();

 private:
  llvm::Value* NewObject(const ir::Instruction& instruction, const ir::Function& function,
                         llvm::ArrayRef<llvm::Value*> args);
  llvm::Value* NewSequence(const ir::Instruction& instruction, llvm::Value* length);
  llvm::Value* Element(llvm::Value* sequence, llvm::Value* index, uint32_t element_bytes,
                       uint32_t offset);
  llvm::Value* Access(const ir::Instruction& instruction, const ir::Function& function,
                      llvm::ArrayRef<llvm::Value*> args, bool is_element);
  // Whether the reference has the bits of `young_start` that the mask selects.
  llvm::Value* AgreesWith(llvm::Value* reference, llvm::Value* young_start, llvm::Value* mask);
  void Barrier(llvm::Value* object, llvm::Value* slot, llvm::Value* value, uint32_t alias_class);
  void CopyElements(const ir::Instruction& instruction, llvm::ArrayRef<llvm::Value*> args);

  Emitter& emitter_;
  llvm::AllocaInst* heap_pointer_;
  std::vector<uint32_t> live_slots_;
  llvm::DenseSet<llvm::Value*> integers_;  // References that were made of bits.
};

}  // namespace ingot::codegen
