// WebAssembly's types, and subtyping between them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ingot/wasm_abi.h"
#include "pipeline/formats/wasm/binary/cursor.h"

namespace ingot::formats::wasm {

// The validator's own codes, for what unreachable code takes from an empty stack.
inline constexpr uint8_t kAnyValueCode = 0x02, kAnyReferenceCode = 0x03;

struct ValueType {
  uint8_t code =
      INGOT_WASM_I32;  // One of ingot/wasm_abi.h. For a reference, that of its heap type.
  bool is_nullable = false;
  uint32_t index = 0;  // Of a defined type.

  bool is_defined() const { return code == INGOT_WASM_DEFINED; }
  bool is_packed() const { return code == INGOT_WASM_I8 || code == INGOT_WASM_I16; }
  bool is_reference() const { return code < INGOT_WASM_I16 && code != kAnyValueCode; }
  bool has_default() const { return !is_reference() || is_nullable; }
  ValueType Unpacked() const { return is_packed() ? ValueType() : *this; }
  ValueType NonNull() const { return {code, false, index}; }
  ValueType OrNull() const { return {code, true, index}; }
  // As the text format writes it.
  std::string Describe() const;
};

inline constexpr ValueType kI32Type{INGOT_WASM_I32}, kI64Type{INGOT_WASM_I64},
    kF32Type{INGOT_WASM_F32}, kF64Type{INGOT_WASM_F64}, kV128Type{INGOT_WASM_V128};
constexpr ValueType ReferenceTo(uint32_t index) { return {INGOT_WASM_DEFINED, false, index}; }

struct FieldType {
  ValueType type;
  bool is_mutable = false;
};

// Half of a SHA-256, so that no module can make two types share one.
using Digest = std::array<uint64_t, 2>;
Digest DigestOf(absl::string_view bytes);

struct DefinedType {
  uint8_t code = INGOT_WASM_FUNC;  // Or INGOT_WASM_STRUCT, or INGOT_WASM_ARRAY.
  bool is_final = true;
  std::optional<uint32_t> parent;
  std::vector<FieldType> fields;  // An array has one.
  std::vector<ValueType> params, results;

  size_t offset = 0;
  uint32_t depth = 0;
  Digest digest = {};      // Equal types have the same one, in every module.
  uint32_t canonical = 0;  // The first type of the module that it equals.
};

// The types that a module defines.
class Types {
 public:
  // Reads and checks one recursion group.
  void ReadGroup(Cursor& cursor);

  // These read a type, which may name those that are defined so far.
  ValueType ReadValueType(Cursor& cursor) const;
  ValueType ReadReferenceType(Cursor& cursor) const;
  ValueType ReadHeapType(Cursor& cursor) const;
  bool ReadMutability(Cursor& cursor) const;

  size_t size() const { return types_.size(); }
  const DefinedType& operator[](uint32_t index) const { return types_[index]; }
  // The type of that index, which must exist and have that code.
  const DefinedType& Expect(uint32_t index, uint8_t code, size_t offset) const;

  bool IsSubtype(ValueType type, ValueType other) const;
  // For a defined type, that of its kind.
  uint8_t AbstractCode(ValueType type) const {
    return type.is_defined() ? types_[type.index].code : type.code;
  }

 private:
  FieldType ReadField(Cursor& cursor) const;
  DefinedType ReadDefinition(Cursor& cursor) const;
  void Canonicalize(size_t first);
  void CheckParent(const DefinedType& type) const;

  std::vector<DefinedType> types_;
  size_t visible_ = 0;  // While a group is read, it counts too.
  absl::flat_hash_map<Digest, uint32_t> by_digest_;
};

}  // namespace ingot::formats::wasm
