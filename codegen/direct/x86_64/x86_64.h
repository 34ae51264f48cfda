// What the files for x86-64 share.
#pragma once

#include <memory>

#include "codegen/direct/builder.h"

namespace ingot::codegen::direct::x86_64 {

// clang-format off
enum : Reg {
  kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi, kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15,
};
// clang-format on
constexpr Reg Xmm(int number) { return kFirstFloat + number; }

inline constexpr Reg kScratch = kR11, kFloatScratch = Xmm(15);

// The shape of an integer operand of a native instruction is its size. The others have none.

// In encoder.cc.
std::unique_ptr<Encoder> MakeEncoder(Code& code);

// In scalars.cc and vectors.cc: see Machine. `is_v2` allows the instructions of x86-64-v2.
Machine::Selected SelectBitCount(Builder& builder, bool is_v2, ir::IntegerOp op, uint8_t size,
                                 Operand value);
Machine::Selected SelectFloat(Builder& builder, bool is_v2, ir::FloatOp op, ir::TypeId type,
                              Operands args);
Machine::Selected SelectConversion(Builder& builder, ir::ConversionOp op, ir::TypeId from,
                                   ir::TypeId to, Operand value);
Machine::Selected SelectVector(Builder& builder, bool is_v2, ir::Op op, ir::TypeId lane,
                               uint32_t index, Operands args);

}  // namespace ingot::codegen::direct::x86_64
