// How the values of each type are held in machine words: the choices that `layout` applies.
//
// A type's representation follows from its own structure alone, never from the rest of the module
// or from names, so separately compiled modules agree. docs/runtime.md lists the rules.
#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

struct FieldPlace {
  TypeId type;          // Lowered. Invalid if the field takes no room.
  uint32_t offset = 0;  // In bytes in an object or an element, in bits in a packed word.
  uint32_t alias_class = 0;
};

// The form of a record, of a sequence's element or of one variant.
struct Shape {
  enum class Kind : uint8_t {
    kPacked,       // Bits of an integer, or of an odd reference. Nothing at all if it has no bits.
    kTransparent,  // The value of its one field that takes room.
    kBoxed,        // An object.
  };
  Kind kind = Kind::kPacked;
  // A boxed variant's number among the boxed ones, a packed variant's among the packed ones, or the
  // number or tag that the type states.
  uint32_t tag = 0;
  bool has_identity = false;
  std::vector<FieldPlace> fields;
  std::vector<uint32_t> order;  // The fields that take room, by rising offset.
  uint32_t bytes = 0;           // Of a sequence's element.
  uint32_t refs = 0;
};

struct Representation {
  TypeId type;  // A scalar or `ref`. Invalid if values of the type hold no information.
  bool is_always_pointer = false;
  std::vector<Shape> shapes;  // By variant; other types with fields have one.
  // Of a sum: the variants that are packed, and those that are pointers.
  uint32_t packed_count = 0;
  uint32_t pointer_count = 0;
  // A packed variant has its number in `tag_bits` bits, above a 1 if `type` is `ref`.
  uint32_t tag_bits = 0;
  bool is_numbered =
      false;  // The variants state their numbers, and code must not rely on the counts.

  // The word of a packed shape whose fields are all zero.
  uint64_t PackedBase(const Shape& shape) const {
    return type == ir::kRef ? uint64_t{shape.tag} << 1 | 1 : shape.tag;
  }
};

// Of every type in the table.
IdVector<TypeId, Representation> ChooseRepresentations(const ir::TypeTable& types);

}  // namespace ingot::passes
