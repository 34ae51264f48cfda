// Selects the instructions for operations on scalars and vectors, whose results follow from their
// operands alone.
#pragma once

#include "codegen/direct/builder.h"

namespace ingot::codegen::direct {

// In integers.cc. For an operation of one operand, `right` is ignored.
Operand SelectInteger(Builder& builder, ir::IntegerOp op, ir::TypeId type, Operand left,
                      Operand right);
Test SelectComparison(Builder& builder, ir::ComparisonOp op, ir::TypeId type, Operand left,
                      Operand right);
// Clears the bits above the type's.
Operand Narrowed(Builder& builder, ir::TypeId type, Operand value);
// Fills `size` bytes with the value and its sign.
Operand Signed(Builder& builder, ir::TypeId type, Operand value, uint8_t size);
// Of a signed word.
Operand Clamped(Builder& builder, Operand value, int64_t least, int64_t most);
// Ends the block for a terminator such as `sadd_checked`. `usual` gets the result and gives the
// first exit; it may add no instruction.
void SelectChecked(Builder& builder, ir::Op op, ir::TypeId type, Operand left, Operand right,
                   absl::FunctionRef<Exit(Operand)> usual, const Exit& overflow);

// In division.cc. `op` is one of the four that divide, and `size` is 4 or 8.
Operand SelectDivision(Builder& builder, Op op, uint8_t size, Operand left, Operand right);

// In floats.cc.
Operand SelectFloat(Builder& builder, ir::FloatOp op, ir::TypeId type, Operands args);
Operand SelectConversion(Builder& builder, ir::ConversionOp op, ir::TypeId from, ir::TypeId to,
                         Operand value);

// In vectors.cc. `lane` is the type of the lanes, and `index` that of one to extract or replace.
Operand SelectVector(Builder& builder, ir::Op op, ir::TypeId lane, uint32_t index, Operands args);

}  // namespace ingot::codegen::direct
