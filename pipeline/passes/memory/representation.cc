#include "pipeline/passes/memory/representation.h"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <tuple>
#include <utility>

#include "pipeline/ir/graph.h"

namespace ingot::passes {
namespace {

constexpr uint32_t kWordBits = 64;

bool HoldsFieldsByValue(TypeKind kind) {
  return kind == TypeKind::kRecord || kind == TypeKind::kSum || kind == TypeKind::kCaptures;
}

uint32_t BitsToNumber(size_t count) { return count <= 1 ? 0 : std::bit_width(count - 1); }

TypeId IntegerOfBits(uint32_t bits) {
  if (bits == 0) return {};
  for (const TypeId type : {ir::kI8, ir::kI16, ir::kI32}) {
    if (bits <= ir::BitWidth(type)) return type;
  }
  return ir::kI64;
}

// Fields that may be one memory cell agree in all of `facts`. A collision only hides that two do
// not overlap. Class 0 is kept for immutable fields.
uint32_t AliasClass(std::initializer_list<uint32_t> facts) {
  constexpr uint32_t kFnvBasis = 2166136261, kFnvPrime = 16777619, kClassCount = 99991;
  uint32_t hash = kFnvBasis;
  for (const uint32_t fact : facts) hash = (hash ^ fact) * kFnvPrime;
  return hash % kClassCount + 1;
}

// Scalars by falling width, and then references. A vector counts as a word, so that a closure's
// code stays first.
void SortByWidth(Shape& shape) {
  std::ranges::sort(shape.order, {}, [&](uint32_t field) {
    const TypeId type = shape.fields[field].type;
    return std::tuple(type == ir::kRef, -int64_t{ir::AlignmentOf(type)}, field);
  });
}

// Finds room in an object that has some fields already: in the last gap between two, or at the end.
class FreeRoom {
 public:
  explicit FreeRoom(const Shape& shape) {
    for (const uint32_t field : shape.order) Occupy(shape.fields[field]);
  }

  uint32_t Take(TypeId type) {
    const uint32_t in_gap = ir::RoundUp(gap_start_, ir::AlignmentOf(type));
    if (in_gap + ir::ByteWidth(type) > gap_end_) {
      return Occupy({type, ir::RoundUp(end_, ir::AlignmentOf(type))});
    }
    gap_start_ = in_gap + ir::ByteWidth(type);
    return in_gap;
  }

 private:
  uint32_t Occupy(FieldPlace place) {
    if (place.offset > end_) std::tie(gap_start_, gap_end_) = std::pair(end_, place.offset);
    end_ = place.offset + ir::ByteWidth(place.type);
    return place.offset;
  }

  uint32_t gap_start_ = 0, gap_end_ = 0, end_ = 0;
};

class Chooser {
 public:
  explicit Chooser(const ir::TypeTable& types) : types_(types), chosen_(types.size()) {}

  IdVector<TypeId, Representation> Run() && {
    std::vector<ir::Graph::Arc> arcs;
    for (const TypeId id : types_.ids()) {
      if (!HoldsFieldsByValue(types_.kind(id))) continue;
      ir::ForEachPart(types_[id], [&](TypeId part) { arcs.emplace_back(id.index, part.index); });
    }
    const ir::Components components(ir::Graph(types_.size(), arcs));
    std::vector<bool> is_recursive(types_.size(), false);
    for (const auto& [from, to] : arcs) {
      if (components.of[from] == components.of[to]) is_recursive[from] = true;
    }
    // What is known of a type before its fields are looked at never changes, so the members of a
    // cycle can be taken in any order.
    for (const TypeId id : types_.ids()) Seed(id, is_recursive[id.index]);
    for (const uint32_t index : components.nodes) {
      const TypeId id(index);
      if (HoldsFieldsByValue(types_.kind(id))) ChooseForVariants(id, is_recursive[index]);
    }
    for (const TypeId id : types_.ids()) {
      if (types_.kind(id) == TypeKind::kSequence) {
        chosen_[id].shapes = {Start(id, 0)};
        Box(id, 0, chosen_[id].shapes[0]);
      }
    }
    IdVector<TypeId, bool> is_extended(types_.size(), false);
    for (const TypeId id : types_.ids()) Extend(id, is_extended);
    return std::move(chosen_);
  }

 private:
  // A record keeps its parent's fields in their places. It recurses only through the ancestors.
  void Extend(TypeId id, IdVector<TypeId, bool>& is_extended) {
    const ir::Type& type = types_[id];
    if (!type.parent.valid() || type.kind != TypeKind::kRecord || is_extended[id]) return;
    is_extended[id] = true;
    Extend(type.parent, is_extended);
    const Shape& parent = chosen_[type.parent].shapes[0];
    Shape& shape = chosen_[id].shapes[0];
    std::ranges::copy(parent.fields, shape.fields.begin());
    FreeRoom room(parent);
    for (const uint32_t field : shape.order) {
      if (field < parent.fields.size()) continue;
      FieldPlace& place = shape.fields[field];
      place.offset = room.Take(place.type);
      if (type.fields[field].is_mutable) place.alias_class = AliasClass({shape.tag, field});
    }
    std::ranges::sort(shape.order, {}, [&](uint32_t field) { return shape.fields[field].offset; });
  }

  bool IsLikeRecord(TypeId id) const {
    const ir::Type& type = types_[id];
    return type.kind != TypeKind::kSum ||
           (type.variants.size() == 1 && !type.HasNumberedVariants());
  }

  void Seed(TypeId id, bool is_recursive) {
    const TypeKind kind = types_.kind(id);
    Representation& chosen = chosen_[id];
    const TypeId pointer = kind == TypeKind::kCode ? ir::kPtr : ir::kRef;
    chosen.type = ir::IsScalar(id) || id == ir::kV128 ? id : pointer;
    chosen.is_always_pointer = kind == TypeKind::kSequence || kind == TypeKind::kWeak ||
                               kind == TypeKind::kStack || (is_recursive && IsLikeRecord(id));
  }

  Shape Start(TypeId id, uint32_t variant) const {
    Shape shape{.tag = types_[id].tag.value_or(0), .has_identity = types_.HasIdentity(id, variant)};
    for (const ir::Field& field : types_.Fields(id, variant)) {
      const TypeId lowered = chosen_[field.type].type;
      if (lowered.valid()) shape.order.push_back(shape.fields.size());
      shape.fields.push_back({lowered});
    }
    return shape;
  }

  static bool FitsInBits(const Shape& shape, uint32_t room) {
    uint64_t bits = 0;
    for (const uint32_t field : shape.order) {
      if (shape.fields[field].type == ir::kRef) return false;
      bits += ir::BitWidth(shape.fields[field].type);
    }
    return !shape.has_identity && bits <= room;
  }

  // Gives the end of the bits.
  static uint32_t Pack(Shape& shape, uint32_t offset) {
    for (const uint32_t field : shape.order) {
      shape.fields[field].offset = offset;
      offset += ir::BitWidth(shape.fields[field].type);
    }
    return offset;
  }

  void Box(TypeId id, uint32_t variant, Shape& shape) const {
    shape.kind = Shape::Kind::kBoxed;
    SortByWidth(shape);
    uint32_t alignment = 1;
    for (const uint32_t field : shape.order) {
      FieldPlace& place = shape.fields[field];
      place.offset = ir::RoundUp(shape.bytes, ir::AlignmentOf(place.type));
      shape.bytes = place.offset + ir::ByteWidth(place.type);
      shape.refs += place.type == ir::kRef;
      alignment = std::max(alignment, ir::AlignmentOf(place.type));
    }
    shape.bytes = ir::RoundUp(shape.bytes, alignment);
    // An immutable sequence may be a frozen one, which was written under its mutable type.
    const bool is_sequence = types_.kind(id) == TypeKind::kSequence;
    for (const uint32_t field : shape.order) {
      FieldPlace& place = shape.fields[field];
      if (!is_sequence && !types_.Fields(id, variant)[field].is_mutable) continue;
      place.alias_class =
          AliasClass({is_sequence, shape.bytes, shape.refs, place.offset, place.type.index});
    }
  }

  const Representation& OfOnlyField(TypeId id, uint32_t variant, const Shape& shape) const {
    return chosen_[types_.Fields(id, variant)[shape.order[0]].type];
  }

  void ChooseForRecord(TypeId id, bool is_recursive) {
    Representation& chosen = chosen_[id];
    Shape shape = Start(id, 0);
    if (!is_recursive && !shape.has_identity && shape.order.size() == 1 &&
        shape.fields[shape.order[0]].type != ir::kV128) {
      shape.kind = Shape::Kind::kTransparent;
      chosen.type = shape.fields[shape.order[0]].type;
      chosen.is_always_pointer = OfOnlyField(id, 0, shape).is_always_pointer;
    } else if (FitsInBits(shape, kWordBits)) {
      chosen.type = IntegerOfBits(Pack(shape, 0));
    } else {
      Box(id, 0, shape);
      chosen.is_always_pointer = true;
    }
    chosen.shapes = {std::move(shape)};
  }

  void ChooseForNumberedVariants(TypeId id) {
    Representation& chosen = chosen_[id];
    chosen.tag_bits = BitsToNumber(ir::kVariantNumbers);
    chosen.is_numbered = true;
    for (const ir::Variant& variant : types_[id].variants) {
      const uint32_t index = chosen.shapes.size();
      Shape& shape = chosen.shapes.emplace_back(Start(id, index));
      shape.tag = *variant.number;
      if (FitsInBits(shape, kWordBits - 1 - chosen.tag_bits)) {
        ++chosen.packed_count;
        Pack(shape, 1 + chosen.tag_bits);
      } else {
        ++chosen.pointer_count;
        Box(id, index, shape);
      }
    }
  }

  void ChooseForVariants(TypeId id, bool is_recursive) {
    if (IsLikeRecord(id)) return ChooseForRecord(id, is_recursive);
    if (types_[id].HasNumberedVariants()) return ChooseForNumberedVariants(id);
    const size_t count = types_[id].variants.size();
    Representation& chosen = chosen_[id];
    for (uint32_t variant = 0; variant < count; ++variant) {
      Shape& shape = chosen.shapes.emplace_back(Start(id, variant));
      if (FitsInBits(shape, kWordBits - 1 - BitsToNumber(count))) {
        shape.tag = chosen.packed_count++;
      } else {
        shape.tag = chosen.pointer_count++;
        Box(id, variant, shape);
      }
    }
    chosen.tag_bits = BitsToNumber(chosen.packed_count);
    uint32_t bits = 0;
    for (uint32_t variant = 0; variant < count; ++variant) {
      Shape& shape = chosen.shapes[variant];
      if (shape.kind == Shape::Kind::kPacked) {
        bits = std::max(bits, Pack(shape, chosen.tag_bits + (chosen.pointer_count > 0)));
      } else if (chosen.pointer_count == 1 && !shape.has_identity && shape.order.size() == 1 &&
                 OfOnlyField(id, variant, shape).is_always_pointer) {
        // No other variant is a pointer, so the field's own pointer tells this one apart.
        shape.kind = Shape::Kind::kTransparent;
      }
    }
    if (chosen.pointer_count == 0) chosen.type = IntegerOfBits(bits);
    if (!is_recursive) chosen.is_always_pointer = count > 0 && chosen.packed_count == 0;
  }

  const ir::TypeTable& types_;
  IdVector<TypeId, Representation> chosen_;
};

}  // namespace

IdVector<TypeId, Representation> ChooseRepresentations(const ir::TypeTable& types) {
  return Chooser(types).Run();
}

}  // namespace ingot::passes
