// What MLton's primitives, and the C functions that a program names, turn into.
#pragma once

#include <optional>

#include "absl/strings/string_view.h"
#include "pipeline/formats/ssa2/syntax.h"
#include "pipeline/formats/ssa2/writer.h"

namespace ingot::ssa2 {

bool IsPrimitive(absl::string_view name);

// These give the result. It is invalid if that is `unit`, or if an error was reported.
ir::ValueId EmitPrimitive(Writer& out, absl::string_view name, ir::TypeId result,
                          const ir::ValueList& args);
ir::ValueId EmitCCall(Writer& out, const CFunction& function, ir::TypeId result,
                      ir::ValueList args);

// A terminator that has no edges yet.
struct OverflowTest {
  ir::Op op;
  ir::ValueList args;
};
// For a well-typed use of a primitive such as `WordS32_addCheckP`, the checked operation.
std::optional<OverflowTest> AsOverflowTest(Writer& out, absl::string_view name,
                                           const ir::ValueList& args);

}  // namespace ingot::ssa2
