#include "pipeline/ir/types.h"

#include <algorithm>
#include <utility>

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
    constexpr const char* kPrimitives[] = {"bool", "i8",  "i16", "i32", "i64",
                                           "f32",  "f64", "ptr", "any", "ref"};
    if (text_.size() > kLimit) return;
    if (!types_.contains(id)) return absl::StrAppend(&text_, "no type");
    if (id.index < kPrimitiveTypeCount) return absl::StrAppend(&text_, kPrimitives[id.index]);
    const Type& type = types_[id];
    if (!type.name.empty()) return absl::StrAppend(&text_, type.name);
    if (type.tag) absl::StrAppend(&text_, "tagged ", *type.tag, " ");
    switch (type.kind) {
      case TypeKind::kSequence:
        AddFields("seq(", type.fields, ")");
        break;
      case TypeKind::kWeak:
        AddFields("weak(", type.fields, ")");
        break;
      case TypeKind::kCode:
      case TypeKind::kClosure:
        AddList(type.kind == TypeKind::kCode ? "code(" : "closure(", type.signature.params);
        if (type.signature.returns) AddList(" -> (", type.signature.results);
        if (!type.signature.returns) text_ += " -> never";
        if (type.signature.raises) AddList(" raises (", type.signature.raised);
        break;
      case TypeKind::kStack:
        text_ += "stack";
        break;
      default:
        AddFields("record(", type.fields, ")");
    }
  }

  void AddFields(const char* open, const std::vector<Field>& fields, const char* close) {
    text_ += open;
    for (const Field& field : fields) {
      if (&field != fields.data()) text_ += ", ";
      if (field.is_mutable) text_ += "mut ";
      Add(field.type);
    }
    text_ += close;
  }

  void AddList(const char* open, const std::vector<TypeId>& list) {
    std::vector<Field> fields;
    for (const TypeId type : list) fields.push_back({type});
    AddFields(open, fields, ")");
  }

  const TypeTable& types_;
  std::string text_;
};

}  // namespace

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

TypeId TypeTable::Declare(std::string name) { return types_.Add({.name = std::move(name)}); }

void TypeTable::Define(TypeId id, Type type) {
  type.name = std::move(types_[id].name);
  types_[id] = std::move(type);
}

TypeId TypeTable::Record(std::vector<Field> fields) {
  return Intern({.kind = TypeKind::kRecord, .fields = std::move(fields)});
}

TypeId TypeTable::Sequence(std::vector<Field> fields) {
  return Intern({.kind = TypeKind::kSequence, .fields = std::move(fields)});
}

TypeId TypeTable::Weak(TypeId target) {
  return Intern({.kind = TypeKind::kWeak, .fields = {{target}}});
}

TypeId TypeTable::Code(Signature signature) {
  return Intern({.kind = TypeKind::kCode, .signature = std::move(signature)});
}

absl::Span<const Field> TypeTable::Fields(TypeId id, uint32_t variant) const {
  const Type& type = types_[id];
  return type.kind == TypeKind::kSum ? type.variants[variant].fields : type.fields;
}

bool TypeTable::HasIdentity(TypeId id, uint32_t variant) const {
  return (types_[id].tag && kind(id) != TypeKind::kClosure) || kind(id) == TypeKind::kStack ||
         std::ranges::any_of(Fields(id, variant), &Field::is_mutable);
}

std::string TypeTable::Describe(TypeId id) const { return Describer(*this).Run(id); }

}  // namespace ingot::ir
