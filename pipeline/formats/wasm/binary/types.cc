#include "pipeline/formats/wasm/binary/types.h"

// OpenSSL's newer interface reads files at its first use, which a job's sandbox forbids.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <algorithm>
#include <cstring>

namespace ingot::formats::wasm {
namespace {

constexpr uint8_t kGroup = 0x4E, kFinalSubtype = 0x4F, kSubtype = 0x50, kContinuation = 0x5D,
                  kArray = 0x5E, kStruct = 0x5F, kFunction = 0x60, kReference = 0x64,
                  kNullableReference = 0x63, kShared = 0x65;
constexpr uint32_t kMostTypes = 1'000'000, kMostFields = 10'000, kMostParams = 1000, kDeepest = 63;

bool IsAbstract(uint8_t code) { return code >= INGOT_WASM_EXN && code <= INGOT_WASM_NOEXN; }

// Spells out a recursion group so that equal groups, and no others, give equal bytes.
class GroupWriter {
 public:
  GroupWriter(const std::vector<DefinedType>& types, size_t first) : types_(types), first_(first) {}

  std::string Run() && {
    for (size_t index = first_; index < types_.size(); ++index) Add(types_[index]);
    return std::move(bytes_);
  }

 private:
  void Add(const DefinedType& type) {
    absl::StrAppend(&bytes_, "(", type.code, type.is_final ? "final" : "open");
    if (type.parent) Add(ReferenceTo(*type.parent));
    bytes_ += ":";
    for (const FieldType& field : type.fields) {
      Add(field.type);
      if (field.is_mutable) bytes_ += "mut";
    }
    for (const ValueType param : type.params) Add(param);
    bytes_ += ">";
    for (const ValueType result : type.results) Add(result);
  }

  void Add(ValueType type) {
    absl::StrAppend(&bytes_, " ", type.code, type.is_nullable ? "?" : "!");
    if (!type.is_defined()) return;
    if (type.index >= first_) return absl::StrAppend(&bytes_, "own", type.index - first_);
    absl::StrAppend(&bytes_, types_[type.index].digest[0], "-", types_[type.index].digest[1]);
  }

  const std::vector<DefinedType>& types_;
  const size_t first_;
  std::string bytes_;
};

}  // namespace

Digest DigestOf(absl::string_view bytes) {
  SHA256_CTX context;
  unsigned char whole[SHA256_DIGEST_LENGTH];
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(whole, &context);
  Digest digest;
  std::memcpy(digest.data(), whole, sizeof(digest));
  return digest;
}

std::string ValueType::Describe() const {
  // By code, from INGOT_WASM_EXN on.
  constexpr absl::string_view kNames[] = {
      "exn",  "array",    "struct", "i31",   "eq",  "any", "extern", "func",
      "none", "noextern", "nofunc", "noexn", "",    "",    "i16",    "i8",
      "",     "",         "v128",   "f64",   "f32", "i64", "i32"};
  if (code == kAnyValueCode) return "any value";
  if (code == kAnyReferenceCode) return "a reference";
  const std::string name =
      is_defined() ? absl::StrCat(index) : std::string(kNames[code - INGOT_WASM_EXN]);
  return is_reference() ? absl::StrCat("(ref ", is_nullable ? "null " : "", name, ")") : name;
}

ValueType Types::ReadHeapType(Cursor& cursor) const {
  const size_t start = cursor.offset();
  if (IsAbstract(cursor.Peek())) return {cursor.Byte()};
  if (cursor.Peek() == kShared) RefuseAt(start, "threads, and this is a shared type");
  const int64_t index = cursor.Signed(33);
  if (index < 0) FailAt(start, "malformed heap type");
  if (static_cast<size_t>(index) >= visible_) FailAt(start, "unknown type ", index);
  return ReferenceTo(index);
}

ValueType Types::ReadValueType(Cursor& cursor) const {
  const size_t start = cursor.offset();
  const uint8_t code = cursor.Byte();
  if (code >= INGOT_WASM_V128 && code <= INGOT_WASM_I32) return {code};
  if (IsAbstract(code)) return {code, /*is_nullable=*/true};
  if (code == kReference) return ReadHeapType(cursor);
  if (code == kNullableReference) return ReadHeapType(cursor).OrNull();
  if (code == kShared) RefuseAt(start, "threads, and this is a shared type");
  FailAt(start, "malformed value type 0x", absl::Hex(code));
}

ValueType Types::ReadReferenceType(Cursor& cursor) const {
  const size_t start = cursor.offset();
  const ValueType type = ReadValueType(cursor);
  if (!type.is_reference()) FailAt(start, "malformed reference type ", type.Describe());
  return type;
}

bool Types::ReadMutability(Cursor& cursor) const {
  if (cursor.Peek() > 1) FailAt(cursor.offset(), "malformed mutability");
  return cursor.Byte() == 1;
}

FieldType Types::ReadField(Cursor& cursor) const {
  const ValueType type =
      ValueType{cursor.Peek()}.is_packed() ? ValueType{cursor.Byte()} : ReadValueType(cursor);
  return {type, ReadMutability(cursor)};
}

DefinedType Types::ReadDefinition(Cursor& cursor) const {
  DefinedType type{.offset = cursor.offset()};
  if (cursor.Peek() == kSubtype || cursor.Peek() == kFinalSubtype) {
    type.is_final = cursor.Byte() == kFinalSubtype;
    if (cursor.Count("supertypes", 1) == 1) type.parent = cursor.U32();
    if (type.parent >= types_.size()) FailAt(type.offset, "a supertype must be defined first");
    if (type.parent) type.depth = types_[*type.parent].depth + 1;
    if (type.depth > kDeepest)
      FailAt(type.offset, "more than the limit of ", kDeepest, " supertypes");
  }
  const size_t start = cursor.offset();
  const uint8_t form = cursor.Byte();
  if (form == kFunction) {
    for (std::vector<ValueType>* list : {&type.params, &type.results}) {
      list->resize(cursor.Count("parameters or results", kMostParams));
      for (ValueType& each : *list) each = ReadValueType(cursor);
    }
    return type;
  }
  if (form == kShared) RefuseAt(start, "threads, and this is a shared type");
  if (form == kContinuation) RefuseAt(start, "stack switching, and this is a continuation type");
  if (form != kStruct && form != kArray) FailAt(start, "malformed type definition");
  type.code = form == kStruct ? INGOT_WASM_STRUCT : INGOT_WASM_ARRAY;
  type.fields.resize(form == kStruct ? cursor.Count("fields", kMostFields) : 1);
  for (FieldType& field : type.fields) field = ReadField(cursor);
  return type;
}

void Types::ReadGroup(Cursor& cursor) {
  const size_t first = types_.size();
  visible_ = first + (cursor.Accept(kGroup) ? cursor.Count("types") : 1);
  if (visible_ > kMostTypes)
    FailAt(cursor.offset(), "more than the limit of ", kMostTypes, " types");
  while (types_.size() < visible_) types_.push_back(ReadDefinition(cursor));
  Canonicalize(first);
  for (size_t index = first; index < types_.size(); ++index) CheckParent(types_[index]);
}

void Types::Canonicalize(size_t first) {
  const Digest group = DigestOf(GroupWriter(types_, first).Run());
  for (size_t index = first; index < types_.size(); ++index) {
    DefinedType& type = types_[index];
    type.digest = DigestOf(absl::StrCat(group[0], "-", group[1], " ", index - first));
    type.canonical = by_digest_.try_emplace(type.digest, index).first->second;
  }
}

void Types::CheckParent(const DefinedType& type) const {
  if (!type.parent) return;
  const DefinedType& parent = types_[*type.parent];
  if (parent.is_final) FailAt(type.offset, "the supertype ", *type.parent, " is final");
  const auto is_subtype = [&](ValueType one, ValueType other) { return IsSubtype(one, other); };
  const auto refines = [&](FieldType inherited, FieldType own) {
    return own.is_mutable == inherited.is_mutable && IsSubtype(own.type, inherited.type) &&
           (!own.is_mutable || IsSubtype(inherited.type, own.type));
  };
  const bool matches =
      type.code == parent.code && type.fields.size() >= parent.fields.size() &&
      std::equal(parent.fields.begin(), parent.fields.end(), type.fields.begin(), refines) &&
      std::ranges::equal(parent.params, type.params, is_subtype) &&
      std::ranges::equal(type.results, parent.results, is_subtype);
  if (!matches) FailAt(type.offset, "the type does not match its supertype ", *type.parent);
}

const DefinedType& Types::Expect(uint32_t index, uint8_t code, size_t offset) const {
  if (index >= types_.size()) FailAt(offset, "unknown type ", index);
  if (types_[index].code == code) return types_[index];
  FailAt(offset, "type mismatch: type ", index, " is no subtype of ", ValueType{code}.Describe());
}

bool Types::IsSubtype(ValueType type, ValueType other) const {
  if (type.code == kAnyValueCode) return true;
  if (type.is_nullable && !other.is_nullable) return false;
  if (type.code == kAnyReferenceCode) return other.is_reference();
  if (!other.is_defined()) return ingot_wasm_is_below(AbstractCode(type), other.code);
  if (!type.is_defined()) {
    return ingot_wasm_is_bottom(type.code) && ingot_wasm_is_below(type.code, AbstractCode(other));
  }
  const DefinedType* above = &types_[type.index];
  while (above->parent && above->depth > types_[other.index].depth) above = &types_[*above->parent];
  return above->canonical == types_[other.index].canonical;
}

}  // namespace ingot::formats::wasm
