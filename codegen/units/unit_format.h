// The bytes of a unit: code generation's options and a small lowered module. The service and its
// workers come from one build, so the format is no promise.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/units/unit.h"
#include "pipeline/ir/module.h"

namespace ingot::codegen {

// In its module the names of functions and globals are those of their symbols. What the unit does
// not define has imported linkage; an imported global keeps its kind.
struct UnitContents {
  Options options;
  ir::Module module;
  // With debug information: by function, the real names of those that it defines.
  std::vector<std::string> debug_names;
  ir::GlobalId profile_table, edge_table, fixup_table;  // If it defines them.
};

// Names of blocks and values are left out.
std::string EncodeUnit(const UnitContents& contents);
// Refuses bytes that end early or late. It does not verify the module.
absl::StatusOr<UnitContents> DecodeUnit(absl::string_view bytes);

}  // namespace ingot::codegen
