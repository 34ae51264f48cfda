#include "pipeline/ir/object_shape.h"

#include <algorithm>

namespace ingot::ir {
namespace {

constexpr uint32_t kBitsInWord = 64;

absl::InlinedVector<TypeId, 8> TypesOf(const Function& function, const ValueList& values) {
  absl::InlinedVector<TypeId, 8> types;
  for (const ValueId value : values) types.push_back(function.TypeOf(value));
  return types;
}

uint32_t WordsFor(uint32_t bytes) { return RoundUp(bytes, kWordBytes) / kWordBytes; }

}  // namespace

ObjectShape::ObjectShape(absl::Span<const TypeId> fields, uint32_t element_fields) {
  if (element_fields == 0) {
    words = std::max(WordsFor(Place(fields)), 1U);
    const auto is_raw = [](TypeId type) { return type != kRef; };
    if (!std::ranges::is_partitioned(fields, is_raw)) AddBitmap(fields);
    return;
  }
  const absl::Span<const TypeId> element = fields.first(element_fields);
  const TypeId widest = std::ranges::max(element, {}, AlignmentOf);
  element_bytes = RoundUp(Place(element), AlignmentOf(widest));
  length = fields.size() / element_fields;
  words = 1 + WordsFor(length * element_bytes);
  // The length comes first.
  for (uint32_t& offset : offsets) offset += kWordBytes;
  while (offsets.size() < fields.size()) {
    offsets.push_back(offsets[offsets.size() - element_fields] + element_bytes);
  }
}

ObjectShape::ObjectShape(const Function& function, const Instruction& allocation)
    : ObjectShape(TypesOf(function, allocation.args), allocation.obj_new().element_fields) {}

uint32_t ObjectShape::Place(absl::Span<const TypeId> fields) {
  uint32_t end = 0;
  for (const TypeId type : fields) {
    offsets.push_back(RoundUp(end, AlignmentOf(type)));
    end = offsets.back() + ByteWidth(type);
    refs += type == kRef;
  }
  return end;
}

void ObjectShape::AddBitmap(absl::Span<const TypeId> fields) {
  // A bitmap in the record also covers its own words.
  const uint32_t field_words = words;
  if (words > kHeaderBitmapWords) words += RoundUp(words, kBitsInWord - 1) / (kBitsInWord - 1);
  bitmap.resize(std::max(words - field_words, 1U));
  for (size_t index = 0; index < fields.size(); ++index) {
    const uint32_t word = offsets[index] / kWordBytes;
    if (fields[index] == kRef) bitmap[word / kBitsInWord] |= uint64_t{1} << word % kBitsInWord;
  }
}

}  // namespace ingot::ir
