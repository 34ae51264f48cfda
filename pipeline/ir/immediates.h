// The numbers that an instruction carries, with names where an operation has several. Instruction
// reads each struct, and each converts to Immediates:
//
//   builder.Emit(Op::kObjLoad, type, {object}, ObjAccess{.offset = 8, .alias_class = 3});
//   instruction.obj_access().offset
#pragma once

#include <array>
#include <cstdint>

namespace ingot::ir {

using Immediates = std::array<uint32_t, 3>;

// Of `get` and `set`, and with variant 0 of `seq.get` and `seq.set`.
struct Member {
  uint32_t variant = 0;
  uint32_t field = 0;
  operator Immediates() const { return {variant, field}; }
};

// Of `obj.new`.
struct ObjNew {
  uint32_t tag = 0;
  bool has_identity = false;
  uint32_t element_fields = 0;  // If not 0, it makes a sequence, with so many operands an element.
  operator Immediates() const { return {tag, has_identity, element_fields}; }
};

// Of `obj.new_sequence` and `obj.alloc_sequence`.
struct ObjSequence {
  uint32_t tag = 0;
  uint32_t element_bytes = 0;
  uint32_t element_refs = 0;  // How many references an element ends with.
  operator Immediates() const { return {tag, element_bytes, element_refs}; }
};

// Of `obj.load`, `obj.store`, their `_element` forms, and `obj.address`, which has only an offset.
struct ObjAccess {
  uint32_t offset = 0;         // In bytes, within the object or the element.
  uint32_t alias_class = 0;    // Different classes never overlap. Class 0 is immutable.
  uint32_t element_bytes = 0;  // Only for an element.
  operator Immediates() const { return {offset, alias_class, element_bytes}; }
};

// Of `obj.copy_elements`.
struct ObjCopy {
  uint32_t element_bytes = 0;
  uint32_t element_refs = 0;
  operator Immediates() const { return {element_bytes, element_refs}; }
};

}  // namespace ingot::ir
