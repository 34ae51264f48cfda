// The registers of x86-64, and what its instructions demand of their operands.
#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "codegen/direct/x86_64/x86_64.h"

namespace ingot::codegen::direct {
namespace x86_64 {
namespace {

// Those that carry the first arguments come late.
constexpr Reg kAllocatable[] = {kRbx,   kRax,   kRcx,   kRdx,    kRsi,    kR10,    kR9,
                                kR8,    kRdi,   kR15,   kR14,    kR13,    kR12,    kRbp,
                                Xmm(0), Xmm(1), Xmm(2), Xmm(3),  Xmm(4),  Xmm(5),  Xmm(6),
                                Xmm(7), Xmm(8), Xmm(9), Xmm(10), Xmm(11), Xmm(12), Xmm(13)};
constexpr Reg kFloats[] = {Xmm(0), Xmm(1), Xmm(2), Xmm(3), Xmm(4), Xmm(5), Xmm(6), Xmm(7)};
constexpr Reg kIngotArguments[] = {kR12, kR13, kR14, kR15, kRdi, kRsi, kRdx, kRcx, kR8, kR9};
constexpr Reg kCArguments[] = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
constexpr Reg kResults[] = {kRax, kRdx, kRcx};
constexpr Reg kPreservedByC[] = {kRbx, kRbp, kR12, kR13, kR14, kR15};
constexpr uint8_t kDwarfNumbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

constexpr Machine::Facts kFacts = {
    .registers = {.allocatable = kAllocatable,
                  .integer_scratch = kScratch,
                  .float_scratch = kFloatScratch,
                  .second_float_scratch = Xmm(14),
                  .stack_pointer = kRsp,
                  .link = kNoReg,
                  .callee = kRax,
                  .ingot = {{kIngotArguments, {kFloats, 6}}, {kResults, {kFloats, 2}}, Only(kRbp)},
                  .c = {{kCArguments, kFloats},
                        {{kResults, 2}, {kFloats, 2}},
                        SetOf(kPreservedByC)},
                  .preserved_by_slow_paths = kIntegerBank & ~Only(kR11),
                  .struct_result = kNoReg,
                  .float_count = kRax,
                  .dwarf_numbers = kDwarfNumbers,
                  .dwarf_first_float = 17,
                  .dwarf_return_address = 16},
    .absolute64_relocation = R_X86_64_64,
    .absolute32_relocation = R_X86_64_32,
    .loop_alignment = 16,
    .division_is_total = false,
    .has_checked_multiply = true,
    .code_marker = "",
};

class X86 final : public Machine {
 public:
  explicit X86(bool is_v2) : Machine(kFacts), is_v2_(is_v2) {}

  void Constrain(Instruction& instruction, absl::Span<Operand> operands) const override {
    using enum Op;
    const Op op = instruction.op;
    const bool is_checked = op >= kSAddChecked && op <= kSMulChecked;
    instruction.is_tied |= (op >= kAdd && op <= kRotr) || is_checked || op == kSelect;
    instruction.takes_load = (op >= kAdd && op <= kXor) || is_checked || op == kSignExtend ||
                             (op == kBranch && !ComparesFloats(instruction.condition));
    if (op >= kShl && op <= kRotr && operands[2].is_var()) {
      operands[2] = operands[2].FixedTo(kRcx);
      instruction.clobbers = Only(kRcx);
    } else if (op >= kSDiv && op <= kUMulHigh) {
      operands[0] = operands[0].FixedTo(op == kSDiv || op == kUDiv ? kRax : kRdx);
      operands[1] = operands[1].FixedTo(kRax);
      instruction.clobbers = Only(kRax) | Only(kRdx);
    }
  }

  Selected SelectBitCount(Builder& builder, ir::IntegerOp op, uint8_t size,
                          Operand value) const override {
    return x86_64::SelectBitCount(builder, is_v2_, op, size, value);
  }
  Selected SelectFloat(Builder& builder, ir::FloatOp op, ir::TypeId type,
                       Operands args) const override {
    return x86_64::SelectFloat(builder, is_v2_, op, type, args);
  }
  Selected SelectConversion(Builder& builder, ir::ConversionOp op, ir::TypeId from, ir::TypeId to,
                            Operand value) const override {
    return x86_64::SelectConversion(builder, op, from, to, value);
  }
  Selected SelectVector(Builder& builder, ir::Op op, ir::TypeId lane, uint32_t index,
                        Operands args) const override {
    return x86_64::SelectVector(builder, is_v2_, op, lane, index, args);
  }
  std::unique_ptr<Encoder> MakeEncoder(Code& code) const override {
    return x86_64::MakeEncoder(code);
  }

 private:
  const bool is_v2_;
};

// By the name of a level, or by the features that `--cpu native` lists. Only LLVM knows what other
// names stand for, and they get the instructions that every CPU has.
bool IsV2(const Target& target) {
  const bool by_name = absl::StartsWith(target.cpu, "x86-64-v");
  if (target.features.empty()) return by_name;
  const std::set<absl::string_view> features = absl::StrSplit(target.features, ',');
  const auto lacks = [&](const std::string& name) { return features.contains("-" + name); };
  constexpr const char* kNeeded[] = {"sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"};
  return std::ranges::none_of(kNeeded, lacks) &&
         (by_name || (features.contains("+sse4.2") && features.contains("+popcnt")));
}

}  // namespace
}  // namespace x86_64

const Machine& X86Machine(const Target& target) {
  static const auto& oldest = *new x86_64::X86(false);
  static const auto& v2 = *new x86_64::X86(true);
  return x86_64::IsV2(target) ? v2 : oldest;
}

}  // namespace ingot::codegen::direct
