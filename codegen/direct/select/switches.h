#pragma once

#include <vector>

#include "codegen/direct/builder.h"

namespace ingot::codegen::direct {

struct Case {
  uint64_t key;
  uint32_t exit;
  float weight;
};

// Ends the block with comparisons and tables that take the exit of the key's case, or else
// `otherwise`. If that is kNone, one of the cases holds. The exits' own weights are ignored.
void SelectSwitch(Builder& builder, uint8_t size, Operand key, std::vector<Case> cases,
                  absl::Span<const Exit> exits, Case otherwise);

}  // namespace ingot::codegen::direct
