// Where the fields of a laid-out object lie.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "pipeline/ir/module.h"

namespace ingot::ir {

struct ObjectShape {
  // The fields are in memory order, as `obj.new` takes them.
  explicit ObjectShape(absl::Span<const TypeId> fields);
  // Of an `obj.new`.
  ObjectShape(const Function& function, const Instruction& allocation);

  // What a record takes in the heap, with its header.
  uint32_t allocated_words() const { return 1 + words; }

  absl::InlinedVector<uint32_t, 8> offsets;
  uint32_t refs = 0;
  uint32_t element_bytes = 0;  // Padded for use as a sequence's element.
  uint32_t words = 1;          // As a record, without the header.
};

}  // namespace ingot::ir
