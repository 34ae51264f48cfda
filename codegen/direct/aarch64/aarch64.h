// What the files for AArch64 share.
#pragma once

#include <memory>

#include "codegen/direct/builder.h"

namespace ingot::codegen::direct::aarch64 {

constexpr Reg V(int number) { return kFirstFloat + number; }

inline constexpr Reg kScratch = 16, kSecondScratch = 17, kLink = 30, kStackPointer = 31;
inline constexpr Reg kFloatScratch = V(31);

// The shape of an operand of a native instruction is the logarithm of the bytes in a lane, and one
// of these.
enum Arrangement : uint8_t {
  kScalar = 0 << 2,
  kHalf = 1 << 2,
  kWhole = 2 << 2,
  kOneLane = 3 << 2,  // The operand's number says which.
};
inline constexpr uint8_t kLaneSizeMask = 3;

// In encoder.cc.
std::unique_ptr<Encoder> MakeEncoder(Code& code);

// In selector.cc: see Machine.
Operand SelectBitCount(Builder& builder, ir::IntegerOp op, uint8_t size, Operand value);
Operand SelectFloat(Builder& builder, ir::FloatOp op, ir::TypeId type, Operands args);
Operand SelectConversion(Builder& builder, ir::ConversionOp op, ir::TypeId from, ir::TypeId to,
                         Operand value);
Machine::Selected SelectVector(Builder& builder, ir::Op op, ir::TypeId lane, uint32_t index,
                               Operands args);

}  // namespace ingot::codegen::direct::aarch64
