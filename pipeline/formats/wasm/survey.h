// What the translation of one function must know of all the others.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/formats/wasm/binary/syntax.h"

namespace ingot::formats::wasm {

struct Survey {
  // It throws a Fault if some code cannot be read, or an import of WASI is wrong.
  Survey(const Syntax& syntax, bool is_library);

  // Whether anything but the runtime may use this export. Only libraries are imported, and C has no
  // use for a table or a tag.
  bool IsOffered(const Link& exported) const;

  bool is_library;
  // Whether references may pass between this module and another, or C.
  bool is_open = false;
  bool may_throw = false;
  std::vector<bool> is_table_changed;  // By code, here or elsewhere.
};

// A run of locals of one type, up to but not including the index `end`.
struct LocalRun {
  uint64_t end = 0;
  ValueType type;
};

// Reads the start of a function's body. The runs begin with its parameters.
std::vector<LocalRun> ReadLocals(Cursor& cursor, const Types& types, const DefinedType& function);

// For a message: its index, with its name if it has one.
std::string DescribeFunction(const Syntax& syntax, uint32_t index);

// A function's name as it may stand in a symbol or a line of a message.
std::string PrintableName(absl::string_view name);

}  // namespace ingot::formats::wasm
