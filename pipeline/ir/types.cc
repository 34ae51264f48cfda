// Interning types, and spelling them for messages.
#include "pipeline/ir/types.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace ingot::ir {
namespace {

// Spells out a type until the text is long enough, which also bounds the depth of the recursion.
class Describer {
 public:
  explicit Describer(const TypeTable& types) : types_(types) {}

  std::string Run(TypeId id) {
    Add(id);
    if (text_.size() > kLimit) text_.replace(kLimit, std::string::npos, "...");
    return std::move(text_);
  }

 private:
  static constexpr size_t kLimit = 160;

  void Add(TypeId id) {
    if (text_.size() > kLimit) return;
    if (!types_.contains(id)) return absl::StrAppend(&text_, "no type");
    if (id.index < kPrimitiveTypeCount) return absl::StrAppend(&text_, kPrimitiveNames[id.index]);
    const Type& type = types_[id];
    if (!type.name.empty()) return absl::StrAppend(&text_, type.name);
    if (type.tag) absl::StrAppend(&text_, "tagged ", *type.tag, " ");
    if (type.kind == TypeKind::kStack) return absl::StrAppend(&text_, "stack");
    if (type.kind == TypeKind::kSequence) return AddFields("seq(", type.fields);
    if (type.kind == TypeKind::kWeak) return AddFields("weak(", type.fields);
    if (!type.HasSignature()) return AddFields("record(", type.fields);
    AddList(type.kind == TypeKind::kCode ? "code(" : "closure(", type.signature.params);
    if (type.signature.returns) AddList(" -> (", type.signature.results);
    if (!type.signature.returns) text_ += " -> never";
    if (type.signature.raises) AddList(" raises (", type.signature.raised);
  }

  void AddFields(const char* open, const std::vector<Field>& fields) {
    text_ += open;
    for (const Field& field : fields) {
      if (&field != fields.data()) text_ += ", ";
      if (field.is_mutable) text_ += "mut ";
      Add(field.type);
    }
    text_ += ")";
  }

  void AddList(const char* open, const std::vector<TypeId>& list) {
    std::vector<Field> fields;
    for (const TypeId type : list) fields.push_back({type});
    AddFields(open, fields);
  }

  const TypeTable& types_;
  std::string text_;
};

}  // namespace

bool HaveSameTypes(absl::Span<const Field> left, absl::Span<const Field> right) {
  return std::ranges::equal(left, right, {}, &Field::type, &Field::type);
}

TypeTable::TypeTable() {
  for (uint32_t index = 0; index < kPrimitiveTypeCount; ++index) {
    Intern({.kind = static_cast<TypeKind>(index)});
  }
}

TypeId TypeTable::Intern(const Type& type) {
  const auto [entry, is_new] = interned_.try_emplace(type, types_.size());
  if (is_new) types_.Add(entry->first);
  return entry->second;
}

void TypeTable::Define(TypeId id, Type type) {
  type.name = std::move(types_[id].name);
  types_[id] = std::move(type);
}

absl::Span<const Field> TypeTable::Fields(TypeId id, uint32_t variant) const {
  const Type& type = types_[id];
  return type.kind == TypeKind::kSum ? type.variants[variant].fields : type.fields;
}

bool TypeTable::HasIdentity(TypeId id, uint32_t variant) const {
  return (types_[id].tag && kind(id) != TypeKind::kClosure) || kind(id) == TypeKind::kStack ||
         std::ranges::any_of(Fields(id, variant), &Field::is_mutable);
}

bool TypeTable::IsSubtype(TypeId id, TypeId ancestor) const {
  const uint32_t tag = types_[ancestor].tag.value_or(0);
  for (; id.valid(); id = types_[id].parent) {
    if (id == ancestor || (tag != 0 && types_[id].tag == tag)) return true;
  }
  return false;
}

std::string TypeTable::Describe(TypeId id) const { return Describer(*this).Run(id); }

}  // namespace ingot::ir
