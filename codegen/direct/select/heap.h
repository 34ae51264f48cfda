// The code for objects, the write barrier and the frames of the shadow stack.
#pragma once

#include <vector>

#include "codegen/direct/builder.h"
#include "pipeline/ir/module.h"

namespace ingot::codegen::direct {

// For one function.
class Heap {
 public:
  Heap(Builder& builder, uint32_t runtime_abi)
      : builder_(builder),
        runtime_abi_(runtime_abi),
        pointer_(builder.NewVar(Kind::kInteger, /*is_mutable=*/true)),
        shadow_(builder.NewVar(Kind::kInteger)) {}

  // The heap pointer's variable. Allocations in a row move it only when this is asked for, which
  // must happen before the block ends.
  Operand Pointer();
  Operand shadow() const { return shadow_; }
  Test IsFull();

  // An operation of the family Object. Gives its result, if it has one.
  Operand SelectObjectOperation(const ir::Instruction& instruction, const ir::Function& function,
                                Operands args);

  Address SlotAddress(uint32_t slot) { return builder_.At(shadow_, int64_t{slot} * kWordBytes); }
  // The slots that are live at the next safepoint.
  std::vector<uint32_t>& live_slots() { return live_slots_; }
  // Describes the frame to the collector, and gives the shadow pointer for a callee.
  Operand PushFrame();
  // Around a call of C that may collect.
  void EnterRuntime();
  void LeaveRuntime();

 private:
  Operand NewObject(const ir::Instruction& instruction, const ir::Function& function,
                    Operands args);
  Operand NewSequence(const ir::Instruction& instruction, Operand length);
  Operand BumpSequence(uint64_t header, Operand length, uint32_t element_bytes, bool is_zeroed);
  Address Element(Operand sequence, Operand index, uint32_t element_bytes, uint32_t offset);
  Operand Access(const ir::Instruction& instruction, const ir::Function& function, Operands args,
                 bool is_element);
  void Barrier(Operand object, const Address& slot, Operand value);
  void CopyElements(const ir::Instruction& instruction, Operands args);
  void CopyBytes(Operands args, uint32_t element_bytes, uint32_t bytes);

  Builder& builder_;
  const uint32_t runtime_abi_;
  const Operand pointer_, shadow_;
  int64_t allocated_ = 0;  // Bytes that the variable has not yet been moved past.
  std::vector<uint32_t> live_slots_;
  std::vector<bool> is_integer_;  // By value: references that were made of bits.
};

}  // namespace ingot::codegen::direct
