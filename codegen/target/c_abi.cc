#include "codegen/target/c_abi.h"

#include <algorithm>

namespace ingot::codegen {

bool Registers::Reserve(Registers wanted) {
  if (wanted.integers > integers || wanted.floats > floats) return false;
  integers -= wanted.integers;
  floats -= wanted.floats;
  return true;
}

void CAbi::TakeScalar(ir::TypeId type, bool is_variadic, Registers& free) const {
  const bool is_moved = floats_use_integer_registers && (is_variadic || free.floats == 0);
  int& left = ir::IsFloat(type) && !is_moved ? free.floats : free.integers;
  left = std::max(left - 1, 0);
}

bool IsVariadic(const ir::Foreign& foreign, size_t index) {
  return index >= foreign.fixed_params.value_or(foreign.params.size());
}

bool IsSigned(const ir::Foreign::Param& param) {
  return param.is_signed && param.type != ir::kBool;
}

ir::TypeId PromotedType(const ir::Foreign& foreign, size_t index) {
  const ir::TypeId type = foreign.params[index].type;
  if (!IsVariadic(foreign, index)) return type;
  if (type == ir::kF32) return ir::kF64;
  return ir::BitWidth(type) < 32 ? ir::kI32 : type;
}

Passing TakeAsWords(const ir::CStruct& shape, Registers& free) {
  const bool is_large = shape.bytes > 2 * kWordBytes;
  const bool is_pair = shape.bytes > kWordBytes && !is_large;
  free.integers = std::max(free.integers - (is_pair ? 2 : 1), 0);
  if (is_large) return {.kind = Passing::kByAddress};
  return {.pieces = {{.type = ir::kI64, .array_length = is_pair ? 2u : 0}}};
}

}  // namespace ingot::codegen
