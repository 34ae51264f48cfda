// The registers of AArch64.
#include "codegen/direct/aarch64/aarch64.h"

namespace ingot::codegen::direct {
namespace aarch64 {
namespace {

// Those that carry the first arguments come late. x18 may belong to the platform.
// clang-format off
constexpr Reg kAllocatable[] = {
    9, 10, 11, 12, 13, 14, 15, 8, 7, 6, 5, 4, 3, 2, 1, 0, 19, 28, 27, 26, 25, 24, 23, 22, 21, 20, 29,
    V(0), V(1), V(2), V(3), V(4), V(5), V(6), V(7), V(16), V(17), V(18), V(19), V(20), V(21), V(22),
    V(23), V(24), V(25), V(26), V(27), V(28), V(29), V(8), V(9), V(10), V(11), V(12), V(13), V(14),
    V(15)};
// clang-format on
constexpr Reg kFloats[] = {V(0), V(1), V(2), V(3), V(4), V(5), V(6), V(7)};
constexpr Reg kIntegers[] = {0, 1, 2, 3, 4, 5, 6, 7};
constexpr Reg kIngotArguments[] = {20, 21, 22, 23, 24, 25, 26, 27, 28, 0, 1, 2, 3, 4};
constexpr uint8_t kDwarfNumbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                     22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

constexpr RegSet Between(Reg first, Reg last) { return 2 * Only(last) - Only(first); }

constexpr Machine::Facts kFacts = {
    .registers = {.allocatable = kAllocatable,
                  .integer_scratch = kScratch,
                  .float_scratch = kFloatScratch,
                  .second_float_scratch = V(30),
                  .stack_pointer = kStackPointer,
                  .link = kLink,
                  .callee = 9,
                  .ingot = {{kIngotArguments, {kFloats, 6}},
                            {{kIntegers, 5}, {kFloats, 2}},
                            Only(29)},
                  .c = {{kIntegers, kFloats},
                        {{kIntegers, 2}, {kFloats, 4}},
                        Between(19, 29) | Between(V(8), V(15))},
                  .preserved_by_slow_paths = Between(9, 15) | Between(19, 29),
                  .struct_result = 8,
                  .float_count = kNoReg,
                  .dwarf_numbers = kDwarfNumbers,
                  .dwarf_first_float = 64,
                  .dwarf_return_address = kLink},
    .absolute64_relocation = R_AARCH64_ABS64,
    .absolute32_relocation = R_AARCH64_ABS32,
    .loop_alignment = 0,
    .division_is_total = true,
    .has_checked_multiply = false,
    .code_marker = "$x",
};

class Arm64 final : public Machine {
 public:
  Arm64() : Machine(kFacts) {}

  // Every instruction takes any registers, and none takes memory.
  void Constrain(Instruction&, absl::Span<Operand>) const override {}

  Selected SelectBitCount(Builder& builder, ir::IntegerOp op, uint8_t size,
                          Operand value) const override {
    return aarch64::SelectBitCount(builder, op, size, value);
  }
  Selected SelectFloat(Builder& builder, ir::FloatOp op, ir::TypeId type,
                       Operands args) const override {
    return aarch64::SelectFloat(builder, op, type, args);
  }
  Selected SelectConversion(Builder& builder, ir::ConversionOp op, ir::TypeId from, ir::TypeId to,
                            Operand value) const override {
    return aarch64::SelectConversion(builder, op, from, to, value);
  }
  Selected SelectVector(Builder& builder, ir::Op op, ir::TypeId lane, uint32_t index,
                        Operands args) const override {
    return aarch64::SelectVector(builder, op, lane, index, args);
  }
  std::unique_ptr<Encoder> MakeEncoder(Code& code) const override {
    return aarch64::MakeEncoder(code);
  }
};

}  // namespace
}  // namespace aarch64

const Machine& Arm64Machine(const Target&) {
  static const auto& machine = *new aarch64::Arm64;
  return machine;
}

}  // namespace ingot::codegen::direct
