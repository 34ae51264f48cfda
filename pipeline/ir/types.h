// The types of the IR, and the table that interns them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "pipeline/ir/ids.h"

namespace ingot::ir {

enum class TypeKind : uint8_t {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kF32,
  kF64,
  kPtr,       // An address that the collector ignores.
  kAny,       // A 63-bit integer, or a reference to a sequence or to a value of a tagged type.
  kRef,       // From `layout` on: a word that the collector scans. Odd or zero is no pointer.
  kV128,      // 128 bits, which each operation reads as lanes of its own choice.
  kRecord,    // `fields`.
  kSequence,  // Any number of elements, each made of `fields`, stored flat.
  kSum,       // One of `variants`.
  kWeak,      // A weak reference to a value of the type of `fields[0]`.
  kCode,      // The address of a function of `signature`.
  kClosure,   // A function of `signature` together with its captures.
  kCaptures,  // The immutable `fields` that one set of closures shares. Always named.
  kStack,     // A coroutine.
};

// Every table starts with the types that have no parts, at these ids.
inline constexpr TypeId kBool{0}, kI8{1}, kI16{2}, kI32{3}, kI64{4}, kF32{5}, kF64{6}, kPtr{7},
    kAny{8}, kRef{9}, kV128{10};
inline constexpr uint32_t kPrimitiveTypeCount = 11;
inline constexpr absl::string_view kPrimitiveNames[kPrimitiveTypeCount] = {
    "bool", "i8", "i16", "i32", "i64", "f32", "f64", "ptr", "any", "ref", "v128"};

constexpr bool IsInteger(TypeId type) { return type >= kI8 && type <= kI64; }
constexpr bool IsFloat(TypeId type) { return type == kF32 || type == kF64; }
constexpr bool IsNumber(TypeId type) { return IsInteger(type) || IsFloat(type); }
// A bool, a number or a raw pointer.
constexpr bool IsScalar(TypeId type) { return type <= kPtr; }

// The bits in a value of a primitive type: 1 for bool.
constexpr uint32_t BitWidth(TypeId type) {
  constexpr uint32_t kWidths[] = {1, 8, 16, 32, 64, 32};
  if (type == kV128) return 128;
  return type <= kF32 ? kWidths[type.index] : 64;
}
constexpr uint32_t ByteWidth(TypeId type) { return (BitWidth(type) + 7) / 8; }
inline constexpr uint32_t kWordBytes = 8;
inline constexpr uint32_t kVectorBytes = 16;
constexpr uint32_t AlignmentOf(TypeId type) { return type == kV128 ? kWordBytes : ByteWidth(type); }
constexpr uint32_t RoundUp(uint32_t bytes, uint32_t unit) {
  return (bytes + unit - 1) / unit * unit;
}
// Constants are kept zero-extended to 64 bits.
constexpr uint64_t Truncate(uint64_t bits, TypeId type) {
  return type == kV128 ? bits : bits & (~uint64_t{0} >> (64 - BitWidth(type)));
}
constexpr int64_t SignExtend(uint64_t bits, TypeId type) {
  const uint32_t unused = 64 - BitWidth(type);
  return static_cast<int64_t>(bits << unused) >> unused;
}

// The most fields in a record, a variant or a set's captures, and in a sequence's element.
inline constexpr size_t kMaxFields = 8000;
inline constexpr size_t kMaxElementFields = 1000;
// The most parameters, results or raised values of a function. A vector counts as two.
inline constexpr size_t kMaxParams = 4000;
// The most types that one type may extend, directly or not.
inline constexpr size_t kMaxAncestors = 64;

// A variant's number is below this.
inline constexpr uint32_t kVariantNumbers = 1 << 30;

struct Field {
  TypeId type;
  bool is_mutable = false;
  friend auto operator<=>(const Field&, const Field&) = default;
};

// Whether two lists of fields differ at most in what is mutable.
bool HaveSameTypes(absl::Span<const Field> left, absl::Span<const Field> right);

struct Variant {
  std::string name;
  std::vector<Field> fields;
  // All the variants of a sum have one, or none has. With numbers, a variant's representation does
  // not depend on the others.
  std::optional<uint32_t> number;
  friend auto operator<=>(const Variant&, const Variant&) = default;
};

struct Signature {
  std::vector<TypeId> params;
  std::vector<TypeId> results;  // Empty unless `returns`.
  std::vector<TypeId> raised;   // Empty unless `raises`.
  bool returns = true;
  bool raises = false;
  friend auto operator<=>(const Signature&, const Signature&) = default;
};

struct Type {
  TypeKind kind = TypeKind::kRecord;
  // A named type equals only itself, and only named types can be recursive. Sums are named.
  std::string name;
  std::vector<Field> fields;
  std::vector<Variant> variants;
  Signature signature;
  // For records, sequences and closures. A tagged value is always an object with an identity, and
  // can be put in an `any`. `any.cast` and `any.tag` test tags from 1 up, each of which belongs to
  // one type; any number of types may have tag 0.
  std::optional<uint32_t> tag;
  // The type that this one extends, if any. Both are named, and have tags from 1 up. A record
  // starts with its parent's fields. A sequence has its parent's, unless that has none.
  TypeId parent;

  bool HasSignature() const { return kind == TypeKind::kCode || kind == TypeKind::kClosure; }
  bool HasNumberedVariants() const { return !variants.empty() && variants[0].number.has_value(); }
  bool IsByteSequence() const {
    return kind == TypeKind::kSequence && fields.size() == 1 && fields[0].type == kI8;
  }
  friend auto operator<=>(const Type&, const Type&) = default;
};

// Thread-compatible. Function passes run in parallel, so only module passes add types.
class TypeTable {
 public:
  TypeTable();

  // The id of this unnamed type, whose parts must be in the table already.
  TypeId Intern(const Type& type);
  // A new named type. It is an empty record until it is defined, so that it can refer to itself.
  TypeId Declare(std::string name) { return types_.Add({.name = std::move(name)}); }
  // Gives a declared type its definition, or another one. It keeps its name.
  void Define(TypeId id, Type type);

  TypeId Record(std::vector<Field> fields) { return Intern({.fields = std::move(fields)}); }
  TypeId Sequence(std::vector<Field> fields) {
    return Intern({.kind = TypeKind::kSequence, .fields = std::move(fields)});
  }
  TypeId Weak(TypeId target) { return Intern({.kind = TypeKind::kWeak, .fields = {{target}}}); }
  TypeId Code(Signature signature) {
    return Intern({.kind = TypeKind::kCode, .signature = std::move(signature)});
  }

  // The reference is invalidated by adding a type.
  const Type& operator[](TypeId id) const { return types_[id]; }
  TypeKind kind(TypeId id) const { return types_[id].kind; }
  size_t size() const { return types_.size(); }
  bool contains(TypeId id) const { return types_.contains(id); }
  IdRange<TypeId> ids() const { return types_.ids(); }

  // The fields of a sum's variant; for every other kind, with variant 0, the type's own.
  absl::Span<const Field> Fields(TypeId id, uint32_t variant = 0) const;
  // Whether two values made alike can be told apart: they have a mutable field, or a tag.
  bool HasIdentity(TypeId id, uint32_t variant = 0) const;
  // Whether a value of `id` may come out of an `any` as `ancestor`: it has that type or its tag, or
  // extends one that has.
  bool IsSubtype(TypeId id, TypeId ancestor) const;
  // The type as the text form writes it, cut short if it is huge. For messages.
  std::string Describe(TypeId id) const;

 private:
  IdVector<TypeId, Type> types_;
  std::map<Type, TypeId> interned_;
};

// Calls `visit(TypeId&)`, or with a const type, on each type that `type` mentions directly, but
// for its parent.
template <typename MaybeConstType, typename Visit>
void ForEachPart(MaybeConstType& type, Visit visit) {
  for (auto& field : type.fields) visit(field.type);
  for (auto& variant : type.variants) {
    for (auto& field : variant.fields) visit(field.type);
  }
  for (auto& part : type.signature.params) visit(part);
  for (auto& part : type.signature.results) visit(part);
  for (auto& part : type.signature.raised) visit(part);
}

}  // namespace ingot::ir
