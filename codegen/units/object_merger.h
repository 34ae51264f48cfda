// Joins the objects of a module's units into one relocatable ELF object.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "codegen/units/link_types.h"
#include "codegen/units/unit.h"

namespace ingot::codegen {

// Refuses an object that no unit compiles to, and above all one whose merging would take memory out
// of proportion to its size. Call it before a worker's object is stored; MergeObjects() checks too.
absl::Status CheckUnitObject(absl::string_view object);

// `objects[i]` is the output of `units.units[i]`, whose `bytes` are not needed any more. Sections
// of one name are joined in that order, and the units' symbols get their real names.
absl::StatusOr<std::string> MergeObjects(const Units& units,
                                         absl::Span<const absl::string_view> objects,
                                         const std::vector<LinkType>& types = {});

}  // namespace ingot::codegen
