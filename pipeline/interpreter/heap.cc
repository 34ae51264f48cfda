// Laying out, allocating and collecting the interpreter's objects.
#include "pipeline/interpreter/heap.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ingot/abi.h"

namespace ingot::ir::interpreter {
namespace {

constexpr size_t kLeastThreshold = 4 << 20;

bool IsAddress(Word word) { return word != 0 && !IsWrappedInteger(word); }

uint64_t NativeKind(TypeKind kind) {
  if (kind == TypeKind::kSequence) return INGOT_KIND_SEQUENCE;
  if (kind == TypeKind::kWeak) return INGOT_KIND_WEAK;
  return kind == TypeKind::kStack ? INGOT_KIND_FRAMES : INGOT_KIND_RECORD;
}

}  // namespace

Heap::Heap(const TypeTable& types, size_t max_bytes)
    : types_(types),
      max_bytes_(max_bytes),
      shapes_(types.size()),
      threshold_(std::min(kLeastThreshold, max_bytes)) {}

Heap::~Heap() { std::ranges::for_each(objects_, Free); }

void Heap::Free(Word object) {
  if (ShapeAt(object)->kind == TypeKind::kStack) std::destroy_at(&CoroutineAt(object));
  std::free(HeaderOf(object));
}

void Heap::MakeShapes(TypeId id) {
  const Type& type = types_[id];
  static constexpr Field kClosureFields[] = {{kI64}, {kAny}}, kVectorHalves[] = {{kI64}, {kI64}};
  for (uint32_t variant = 0; variant < std::max<size_t>(type.variants.size(), 1); ++variant) {
    absl::Span<const Field> fields = types_.Fields(id, variant);
    if (type.kind == TypeKind::kClosure) fields = kClosureFields;
    if (id == kV128) fields = kVectorHalves;
    Shape shape{.kind = type.kind, .type = id, .variant = variant, .tag = type.tag.value_or(0)};
    shape.slots.resize(fields.size());
    // Scalars by falling width, then references, which the width 0 stands for.
    for (const uint32_t width : {8, 4, 2, 1, 0}) {
      for (size_t index = 0; index < fields.size(); ++index) {
        const bool is_traced = IsTraced(types_, fields[index].type);
        const uint32_t bytes = is_traced ? sizeof(Word) : ByteWidth(fields[index].type);
        if (width != (is_traced ? 0 : bytes)) continue;
        shape.bytes = RoundUp(shape.bytes, bytes);
        shape.slots[index] = {shape.bytes, bytes, fields[index].is_mutable};
        shape.bytes += bytes;
        shape.traced += is_traced;
      }
    }
    shapes_[id].push_back(std::move(shape));
  }
}

const Shape& Heap::ShapeOfForeignSequence(uint32_t tag, uint32_t element_bytes, uint32_t traced) {
  const Shape shape{
      .kind = TypeKind::kSequence, .tag = tag, .bytes = element_bytes, .traced = traced};
  return foreign_shapes_.try_emplace({tag, element_bytes, traced}, shape).first->second;
}

Word Heap::Allocate(const Shape& shape, size_t bytes) {
  bytes = sizeof(Header) + std::max(bytes, sizeof(Word));
  auto* header = static_cast<Header*>(std::calloc(1, bytes));
  if (header == nullptr) return 0;
  *header = {.shape = &shape, .kind = NativeKind(shape.kind), .is_marked = false, .bytes = bytes};
  bytes_ += bytes;
  return objects_.emplace_back(reinterpret_cast<Word>(header + 1));
}

Word Heap::New(Shape& shape) {
  if (!shape.slots.empty() || types_[shape.type].tag) return Allocate(shape, shape.bytes);
  if (shape.singleton == 0) shape.singleton = singletons_.emplace_back(Allocate(shape, 0));
  return shape.singleton;
}

Word Heap::NewSequence(const Shape& shape, uint64_t length) {
  if (length > (shape.bytes == 0 ? INT64_MAX : max_bytes_ / shape.bytes)) return 0;
  const Word sequence = Allocate(shape, sizeof(Word) + length * shape.bytes);
  if (sequence != 0) Words(sequence)[0] = length;
  return sequence;
}

Word Heap::NewCoroutine() {
  const Word stack = Allocate(coroutine_shape_, sizeof(Coroutine));
  std::construct_at(&CoroutineAt(stack));
  return stack;
}

IngotStatistics Heap::statistics() const {
  return {.bytes_allocated = freed_bytes_ + bytes_,
          .bytes_live = live_bytes_,
          .max_bytes_live = max_live_bytes_,
          .major_collections = collections_};
}

void Heap::Mark(Word word) {
  if (!IsAddress(word) || HeaderOf(word)->is_marked) return;
  HeaderOf(word)->is_marked = true;
  unscanned_.push_back(word);
}

void Heap::MarkFrames(const Frames& frames) {
  live_bytes_ += frames.size() * sizeof(Word);
  for (size_t top = frames.size(); top > 0;) {
    const auto* point = reinterpret_cast<const SavePoint*>(frames[--top]);
    if (point == nullptr) continue;
    top -= point->registers.size();
    for (size_t index = 0; index < point->traced; ++index) Mark(frames[top + index]);
  }
}

void Heap::Scan(Word object) {
  const Shape& shape = *ShapeAt(object);
  live_bytes_ += HeaderOf(object)->bytes;
  if (shape.kind == TypeKind::kStack) {
    const Coroutine& coroutine = CoroutineAt(object);
    Mark(coroutine.argument);
    Mark(coroutine.resumer);
    for (const auto& root : coroutine.roots) Mark(root.second);
    return MarkFrames(coroutine.frames);
  }
  if (shape.traced == 0) return;
  if (shape.kind == TypeKind::kWeak) return weak_.push_back(object);
  const bool is_sequence = shape.kind == TypeKind::kSequence;
  const Word* end = Words(object) + is_sequence;
  for (uint64_t count = is_sequence ? Length(object) : 1; count > 0; --count) {
    end += shape.bytes / sizeof(Word);
    std::for_each(end - shape.traced, end, [&](Word word) { Mark(word); });
  }
}

void Heap::Collect(absl::FunctionRef<void()> mark_roots) {
  live_bytes_ = 0;
  mark_roots();
  for (const Word singleton : singletons_) Mark(singleton);
  while (!unscanned_.empty()) {
    const Word object = unscanned_.back();
    unscanned_.pop_back();
    Scan(object);
  }
  for (const Word weak : std::exchange(weak_, {})) {
    Word& target = Words(weak)[0];
    if (IsAddress(target) && !HeaderOf(target)->is_marked) target = 0;
  }
  freed_bytes_ += std::exchange(bytes_, 0);
  std::erase_if(objects_, [&](Word object) {
    Header& header = *HeaderOf(object);
    if (!header.is_marked) return Free(object), true;
    header.is_marked = false;
    bytes_ += header.bytes;
    return false;
  });
  freed_bytes_ -= bytes_;
  // The next collection waits for as much allocation as this one had to scan, frames included.
  threshold_ = bytes_ + std::min(std::max(live_bytes_, kLeastThreshold), max_bytes_ / 2);
  max_live_bytes_ = std::max(max_live_bytes_, live_bytes_);
  ++collections_;
}

}  // namespace ingot::ir::interpreter
