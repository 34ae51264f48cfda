// The meaning of the operations on vectors.
#pragma once

#include <array>
#include <cstdint>

#include "absl/types/span.h"
#include "pipeline/ir/module.h"

namespace ingot::ir::interpreter {

// The low half and the high half. A scalar is a low half.
using Vector = std::array<uint64_t, 2>;

// For an instruction of the families Lanewise and Vector.
Vector ComputeVector(const Function& function, const Instruction& instruction,
                     absl::Span<const Vector> operands);

}  // namespace ingot::ir::interpreter
