// Where the fields of a laid-out object lie.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "pipeline/ir/module.h"

namespace ingot::ir {

struct ObjectShape {
  // How many words of a record the bitmap in its header covers.
  static constexpr uint32_t kHeaderBitmapWords = 13;

  // The fields are in memory order, as `obj.new` takes them. For a sequence they are those of all
  // its elements.
  explicit ObjectShape(absl::Span<const TypeId> fields, uint32_t element_fields = 0);
  // Of an `obj.new`.
  ObjectShape(const Function& function, const Instruction& allocation);

  // What it takes in the heap, with its header.
  uint32_t allocated_words() const { return 1 + words; }

  absl::InlinedVector<uint32_t, 8> offsets;
  uint32_t words = 1;  // Without the header.
  uint32_t refs = 0;   // In a record, or in one element.
  // Of a sequence.
  uint32_t length = 0;
  uint32_t element_bytes = 0;
  // Of a record with a scalar after a reference: a bit for each word that is a reference. Unless it
  // fits in the header, it is the record's last words.
  absl::InlinedVector<uint64_t, 1> bitmap;

  bool ends_with_bitmap() const { return !bitmap.empty() && words > kHeaderBitmapWords; }

 private:
  // Gives the end of the last.
  uint32_t Place(absl::Span<const TypeId> fields);
  void AddBitmap(absl::Span<const TypeId> fields);
};

}  // namespace ingot::ir
