// A module as its sections declare it. Code stays as bytes, which instructions.h reads.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "pipeline/formats/wasm/binary/types.h"

namespace ingot::formats::wasm {

// What a function, a table, a memory, a global and a tag have in common.
struct Item {
  std::optional<uint32_t> import;  // An index into Syntax::imports.
  bool is_exported = false;
};

struct Limits {
  uint64_t least = 0;
  std::optional<uint64_t> most;
  bool is_wide = false;  // It has 64-bit addresses.

  ValueType address_type() const { return is_wide ? kI64Type : kI32Type; }
};

struct Function : Item {
  uint32_t type = 0;
  Range body;
  absl::string_view name;    // From the name section, or else an export or the import.
  bool is_declared = false;  // It is named outside code, and so `ref.func` may name it.
};

struct Table : Item, Limits {
  ValueType element;
  std::optional<Range> initial;
};

struct Memory : Item, Limits {};

struct Global : Item, FieldType {
  Range initial;
};

struct Tag : Item {
  uint32_t type = 0;
};

// Of an import or an export.
struct Link {
  absl::string_view module, name;  // An export has no module.
  uint8_t kind = INGOT_WASM_FUNCTION;
  uint32_t index = 0;  // Among the items of that kind.
  size_t offset = 0;
  std::string host_symbol;  // Of an import, once NameHostSymbols has run.
};

// A segment that is copied when the module is instantiated.
struct Placement {
  uint32_t target = 0;  // A table or a memory.
  Range address;
};

struct ElementSegment {
  ValueType type;
  std::optional<Placement> placement;
  bool is_passive = false;
  // It has one or the other.
  std::vector<uint32_t> functions;
  std::vector<Range> expressions;

  size_t size() const { return functions.size() + expressions.size(); }
};

struct DataSegment {
  std::optional<Placement> placement;
  absl::string_view bytes;
};

// Its indexes are in range. The module's bytes must outlive it.
struct Syntax {
  absl::string_view bytes;
  Types types;
  std::vector<Link> imports, exports;
  std::vector<Function> functions;
  std::vector<Table> tables;
  std::vector<Memory> memories;
  std::vector<Global> globals;
  std::vector<Tag> tags;
  std::optional<uint32_t> start;
  std::vector<ElementSegment> elements;
  std::vector<DataSegment> data;
  bool has_data_count = false;

  const DefinedType& TypeOfFunction(uint32_t index) const { return types[functions[index].type]; }
  const Item& ItemOf(const Link& link) const;
  // Null if there is none.
  const Link* FindExport(absl::string_view name, uint8_t kind) const;
};

// Checks all but the code. It throws a Fault.
Syntax Decode(absl::string_view bytes);

template <typename Element>
const Element& Find(const std::vector<Element>& all, uint64_t index, absl::string_view what,
                    size_t offset) {
  if (index >= all.size()) FailAt(offset, "unknown ", what, " ", index);
  return all[index];
}

}  // namespace ingot::formats::wasm
