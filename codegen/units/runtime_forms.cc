#include "codegen/units/runtime_forms.h"

#include <algorithm>
#include <utility>

#include "codegen/units/unit.h"

namespace ingot::codegen {
namespace {

static_assert(kLatestRuntimeAbi == INGOT_ABI_VERSION);
static_assert(ir::ObjectShape::kHeaderBitmapWords == INGOT_HEADER_BITMAP_WORDS);
static_assert(ir::kMaxParams <= INGOT_TRANSFER_WORDS);

Member Word(size_t index, uint64_t bits) {
  return {static_cast<uint32_t>(index * kWordBytes), ir::Value::Constant(ir::kI64, bits)};
}

uint64_t HeaderOf(const ir::ObjectShape& shape, uint32_t tag) {
  if (shape.length > 0) {
    return ingot_header(INGOT_KIND_SEQUENCE, shape.element_bytes, shape.refs, tag);
  }
  if (shape.bitmap.empty()) return ingot_header(INGOT_KIND_RECORD, shape.words, shape.refs, tag);
  const uint64_t bitmap = shape.ends_with_bitmap() ? 0 : shape.bitmap[0];
  return ingot_header(INGOT_KIND_RECORD, shape.words, bitmap, tag) |
         uint64_t{1} << INGOT_HEADER_MIXED_SHIFT;
}

}  // namespace

absl::InlinedVector<Member, 2> DescriptionOf(const ir::ObjectShape& shape, uint32_t tag) {
  absl::InlinedVector<Member, 2> words = {Word(0, HeaderOf(shape, tag))};
  if (shape.element_bytes > 0 || shape.length > 0) words.push_back(Word(1, shape.length));
  const size_t bitmap_words = shape.ends_with_bitmap() ? shape.bitmap.size() : 0;
  for (size_t index = 0; index < bitmap_words; ++index) {
    words.push_back(Word(shape.allocated_words() - bitmap_words + index, shape.bitmap[index]));
  }
  return words;
}

StaticForm::StaticForm(const ir::Global& global) {
  using Kind = ir::Global::Kind;
  if (global.kind == Kind::kValue) {
    members = {{0, global.args[0]}};
    size = ir::ByteWidth(global.args[0].type);
    return;
  }
  if (global.kind == Kind::kBytes) {
    members = {Word(0, ingot_header(INGOT_KIND_SEQUENCE, 1, 0, global.variant)),
               Word(1, global.bytes.size())};
    // The zero after the last byte is a courtesy to C.
    size = kHeaderBytes + INGOT_ELEMENTS_OFFSET + global.bytes.size() + 1;
    return;
  }
  absl::InlinedVector<ir::TypeId, 8> types;
  for (const ir::Value& arg : global.args) types.push_back(arg.type);
  const ir::ObjectShape shape(types, global.kind == Kind::kObject ? 0 : global.element_fields);
  for (const Member& word : DescriptionOf(shape, global.variant)) members.push_back(word);
  for (size_t index = 0; index < global.args.size(); ++index) {
    members.push_back(
        {static_cast<uint32_t>(kHeaderBytes + shape.offsets[index]), global.args[index]});
  }
  std::ranges::sort(members, {}, &Member::offset);
  size = shape.allocated_words() * kWordBytes;
  is_mixed = !shape.bitmap.empty();
  is_root = global.is_mutable && std::ranges::count(types, ir::kRef) > 0;
}

FrameForm::FrameForm(absl::Span<const uint32_t> live_slots) {
  if (live_slots.empty()) return;
  slots = std::ranges::max(live_slots) + 1;
  words.resize((slots + 63) / 64);
  for (const uint32_t slot : live_slots) words[slot / 64] |= uint64_t{1} << slot % 64;
  const uint64_t size = uint64_t{slots} << INGOT_FRAME_SIZE_SHIFT;
  if (slots <= INGOT_FRAME_SHORT_SLOTS) {
    words[0] = words[0] << INGOT_FRAME_BITMAP_SHIFT | size;
  } else {
    words.push_back(size | INGOT_FRAME_LONG);
  }
}

std::optional<uint32_t> Places::NextRegister(bool is_float) {
  if (is_float && used_.floats < end_.floats) return end_.integers + used_.floats++;
  if (!is_float && used_.integers < end_.integers) return used_.integers++;
  return std::nullopt;
}

uint32_t Places::NextTransfer(bool is_vector) {
  const uint32_t first = std::exchange(words_, words_ + (is_vector ? 2 : 1));
  return offsetof(IngotContext, transfer) + size_t{first} * kWordBytes;
}

}  // namespace ingot::codegen
