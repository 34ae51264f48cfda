// Encodes for AArch64. A number or an offset that an instruction cannot hold goes through one of
// the two scratch registers.
#include <asmjit/core.h>
// Debian leaves out the header that includes this one.
#include <asmjit/arm/a64assembler.h>
#include <asmjit/arm/a64utils.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "codegen/direct/aarch64/aarch64.h"
#include "codegen/direct/assembler.h"
#include "codegen/direct/emit/code.h"

namespace ingot::codegen::direct::aarch64 {
namespace {

namespace a64 = asmjit::a64;
using a64::CondCode;
using a64::Inst;
using asmjit::Imm;
using asmjit::InstId;
using Encoded = asmjit::Operand;

// asmjit cannot encode these without knowing where they lead. A jump's condition is its word with a
// distance of 0.
constexpr uint32_t kB = 0x1400'0000, kBl = 0x9400'0000, kAdrp = 0x9000'0000, kNop = 0xD503'201F;
constexpr uint32_t kBCond = 0x5400'0000, kCbz = 0x3400'0000, kTbz = 0x3600'0000;
constexpr uint32_t kIfNotZero = 1 << 24, kWide = 1U << 31, kFamilyMask = 0x7E00'0000;
constexpr uint32_t kInstructionBytes = 4;

a64::Gp Gp(Reg reg, uint8_t size = 8) {
  return size == 8 ? a64::Gp(a64::x(reg)) : a64::Gp(a64::w(reg));
}
a64::Gp Zero(uint8_t size) { return size == 8 ? a64::Gp(a64::xzr) : a64::Gp(a64::wzr); }

a64::Vec Scalar(Reg reg, uint8_t bytes) {
  const a64::VecV v = a64::v(reg - kFirstFloat);
  const a64::Vec views[] = {v.b(), v.h(), v.s(), v.d(), v.q()};
  return views[std::countr_zero(bytes)];
}

a64::Vec Shaped(Reg reg, uint8_t shape, uint32_t lane = 0) {
  const size_t size = shape & kLaneSizeMask;
  const a64::VecV v = a64::v(reg - kFirstFloat);
  switch (shape & ~kLaneSizeMask) {
    case kHalf:
      return std::array<a64::Vec, 4>{v.b8(), v.h4(), v.s2(), v.d()}[size];
    case kWhole:
      return std::array<a64::Vec, 4>{v.b16(), v.h8(), v.s4(), v.d2()}[size];
    case kOneLane:
      return std::array<a64::Vec, 4>{v.b(lane), v.h(lane), v.s(lane), v.d(lane)}[size];
    default:
      return Scalar(reg, 1 << size);
  }
}

bool FitsSum(uint64_t number) { return number < 1 << 12 || (number & ~uint64_t{0xFFF000}) == 0; }
uint64_t Negated(uint64_t number, uint8_t size) {
  return size == 8 ? -number : static_cast<uint32_t>(-number);
}
bool FitsBits(int64_t number, int bits) {
  return number >> (bits - 1) == 0 || number >> (bits - 1) == -1;
}

CondCode CodeOf(Condition condition) {
  using enum CondCode;
  constexpr CondCode kCodes[] = {kEQ, kNE, kLT, kGE, kLE, kGT, kLO, kHS, kLS,
                                 kHI, kEQ, kNE, kEQ, kNE, kMI, kPL, kLS, kHI};
  return kCodes[static_cast<size_t>(condition)];
}

// asmjit numbers the conditions from 2.
uint32_t JumpIf(CondCode condition) {
  return kBCond | (static_cast<uint32_t>(condition) - static_cast<uint32_t>(CondCode::kEQ));
}
uint32_t OppositeJump(uint32_t jump) {
  return jump ^ ((jump & kFamilyMask) == kBCond ? 1 : kIfNotZero);
}
int DistanceBits(uint32_t jump) { return (jump & kFamilyMask) == kTbz ? 14 : 19; }

class Arm64Encoder final : public Encoder {
 public:
  explicit Arm64Encoder(Code& code) : code_(code), out_(asmjit::Arch::kAArch64) {}

  void Encode(const Instruction& instruction, Operands operands) override {
    instruction_ = &instruction;
    operands_ = operands;
    size_ = instruction.size;
    switch (instruction.op) {
      using enum Op;
        // clang-format off
      case kCopy: return Copy(operands[0].reg, operands[1], size_);
      case kAdd: return Sum(Inst::kIdAdd, Inst::kIdSub);
      case kSub: return Sum(Inst::kIdSub, Inst::kIdAdd);
      case kSAddChecked: case kUAddChecked: return Sum(Inst::kIdAdds, Inst::kIdNone);
      case kSSubChecked: case kUSubChecked: return Sum(Inst::kIdSubs, Inst::kIdNone);
      case kMul: return Binary(Inst::kIdMul, false);
      case kAnd: return Binary(Inst::kIdAnd, IsPattern(operands[2]));
      case kOr: return Binary(Inst::kIdOrr, IsPattern(operands[2]));
      case kXor: return Binary(Inst::kIdEor, IsPattern(operands[2]));
      case kNot: return Emit(Inst::kIdMvn, At(0), At(1));
      case kNeg: return Emit(Inst::kIdNeg, At(0), At(1));
      case kShl: return Binary(Inst::kIdLsl, true);
      case kLShr: return Binary(Inst::kIdLsr, true);
      case kAShr: return Binary(Inst::kIdAsr, true);
      case kRotr: return Binary(Inst::kIdRor, true);
      case kSDiv: return Binary(Inst::kIdSdiv, false);
      case kUDiv: return Binary(Inst::kIdUdiv, false);
      case kSRem: return Remainder(Inst::kIdSdiv);
      case kURem: return Remainder(Inst::kIdUdiv);
      case kSMulHigh: return Binary(Inst::kIdSmulh, false);
      case kUMulHigh: return Binary(Inst::kIdUmulh, false);
      case kZeroExtend: return Extend(Inst::kIdUxtb, Inst::kIdUxth, Inst::kIdMov);
      case kSignExtend: return Extend(Inst::kIdSxtb, Inst::kIdSxth, Inst::kIdSxtw);
      case kAddress: return Address();
      case kLoad: return Access(/*is_load=*/true);
      case kStore: return Access(/*is_load=*/false);
      case kImport: return Import();
      case kSet: return Emit(Inst::kIdCset, Gp(operands[0].reg, 4), Imm(Compare(1)));
      case kSelect: return Select();
      case kNative: return Native();
      case kCall: return Transfer(Inst::kIdBlr, kBl, R_AARCH64_CALL26, operands[instruction.results]);
      case kTailCall: return Transfer(Inst::kIdBr, kB, R_AARCH64_JUMP26, operands[0]);
      case kReturn: return Emit(Inst::kIdRet, Gp(kLink));
      case kUnreachable: return Emit(Inst::kIdBrk, Imm(1));
      case kSMulChecked: case kEntry: case kJump: case kBranch: case kOverflows: case kTable: break;
        // clang-format on
    }
    INGOT_UNREACHABLE("the emitter handles entries and edges");
  }

  uint32_t Test(const Instruction& instruction, Operands operands, bool to_first) override {
    instruction_ = &instruction;
    operands_ = operands;
    size_ = instruction.size;
    const uint32_t jump =
        instruction.op == Op::kBranch ? Branch() : Overflow(static_cast<Op>(instruction.code));
    return to_first ? jump : OppositeJump(jump);
  }

  void JumpThrough(Operands operands, const Operand& table, const Operand& origin) override {
    Copy(kScratch, table);
    Emit(Inst::kIdLdr, Gp(kSecondScratch, 4),
         a64::ptr(Gp(kScratch), Gp(operands[1].reg), a64::lsl(2)));
    Copy(kScratch, origin);
    Emit(Inst::kIdAdd, Gp(kScratch), Gp(kScratch), Gp(kSecondScratch));
    Emit(Inst::kIdBr, Gp(kScratch));
  }

  void MoveStack(int32_t bytes) override { AddNumber(kStackPointer, kStackPointer, bytes); }

  uint32_t JumpBytes(uint32_t condition, int64_t distance) const override {
    const bool reaches =
        condition == kAlways || FitsBits(distance / kInstructionBytes, DistanceBits(condition));
    return reaches ? kInstructionBytes : 2 * kInstructionBytes;
  }

  // One that does not reach becomes the opposite jump over one that does.
  void WriteJump(uint32_t condition, int64_t distance, absl::Span<char> bytes) const override {
    const auto with = [](uint32_t jump, int64_t words) {
      if (jump == kAlways) return kB | (static_cast<uint32_t>(words) & 0x03FF'FFFF);
      return jump | (static_cast<uint32_t>(words) & ((1U << DistanceBits(jump)) - 1)) << 5;
    };
    const int64_t words = distance / kInstructionBytes;
    std::array<uint32_t, 2> code = {with(condition, words)};
    if (bytes.size() > kInstructionBytes)
      code = {with(OppositeJump(condition), 2), with(kAlways, words - 1)};
    std::memcpy(bytes.data(), code.data(), bytes.size());
  }

  void WritePadding(absl::Span<char> bytes) const override {
    for (; !bytes.empty(); bytes.remove_prefix(kInstructionBytes))
      std::memcpy(bytes.data(), &kNop, kInstructionBytes);
  }

  absl::string_view bytes() const override { return out_.bytes(); }

 private:
  template <typename... Args>
  void Emit(InstId id, const Args&... args) {
    out_.emit(id, args...);
  }
  // For the next instruction.
  void Relocate(uint32_t type, const Operand& symbol) {
    code_.Relocate(out_.offset(), type, symbol);
  }

  void Page(Reg to, const Operand& symbol, uint32_t type = R_AARCH64_ADR_PREL_PG_HI21) {
    Relocate(type, symbol);
    out_.embedUInt32(kAdrp | to);
  }

  a64::Gp At(size_t index) const { return Gp(operands_[index].reg, size_); }
  uint64_t BitsOf(const Operand& number) const {
    return size_ == 8 ? number.bits() : static_cast<uint32_t>(number.bits());
  }
  bool IsPattern(const Operand& value) const {
    return value.is_number() && a64::Utils::isLogicalImm(BitsOf(value), 8 * size_);
  }

  a64::Gp InRegister(const Operand& value, uint8_t size, Reg scratch = kScratch) {
    if (value.is_var()) return Gp(value.reg, size);
    if (value.Is(0)) return Zero(size);
    Copy(scratch, value);
    return Gp(scratch, size);
  }

  void CopyRegister(Reg to, Reg from, uint8_t size = 8) {
    if (to == from) return;
    if (IsFloatReg(to) && IsFloatReg(from)) {
      return Emit(Inst::kIdMov_v, Shaped(to, kWhole), Shaped(from, kWhole));
    }
    if (IsFloatReg(to)) return Emit(Inst::kIdFmov_v, Scalar(to, size), Gp(from, size));
    if (IsFloatReg(from)) return Emit(Inst::kIdFmov_v, Gp(to, size), Scalar(from, size));
    Emit(Inst::kIdMov, Gp(to), Gp(from));
  }

  // It leaves the flags alone.
  void Copy(Reg to, const Operand& from, uint8_t size = 8) {
    if (from.is_var()) return CopyRegister(to, from.reg, size);
    if (IsFloatReg(to)) return Emit(Inst::kIdFmov_v, Scalar(to, 8), InRegister(from, 8));
    if (from.is_number()) return Emit(Inst::kIdMov, Gp(to), Imm(from.number));
    Page(to, from);
    Relocate(R_AARCH64_ADD_ABS_LO12_NC, from);
    Emit(Inst::kIdAdd, Gp(to), Gp(to), Imm(0));
  }

  void AddNumber(Reg to, Reg from, int64_t number) {
    const uint64_t magnitude = std::abs(number);
    const InstId id = number < 0 ? Inst::kIdSub : Inst::kIdAdd;
    if (FitsSum(magnitude)) return Emit(id, Gp(to), Gp(from), Imm(magnitude));
    Emit(id, Gp(to), Gp(from), InRegister(Operand::Number(magnitude), 8, kSecondScratch));
  }

  void Binary(InstId id, bool takes_number) {
    const Operand& right = operands_[2];
    if (right.is_number() && takes_number) return Emit(id, At(0), At(1), Imm(BitsOf(right)));
    Emit(id, At(0), At(1), InRegister(right, size_));
  }

  void Sum(InstId id, InstId opposite) {
    const Operand& right = operands_[2];
    const uint64_t negated = Negated(right.bits(), size_);
    if (right.is_number() && opposite != Inst::kIdNone && FitsSum(negated)) {
      return Emit(opposite, At(0), At(1), Imm(negated));
    }
    Binary(id, FitsSum(BitsOf(right)));
  }

  void Remainder(InstId division) {
    Emit(division, Gp(kScratch, size_), At(1), At(2));
    Emit(Inst::kIdMsub, At(0), Gp(kScratch, size_), At(2), At(1));
  }

  void Extend(InstId from_byte, InstId from_half, InstId from_word) {
    const InstId ids[] = {from_byte, from_half, from_word};
    Emit(ids[std::countr_zero(instruction_->code)], At(0), Gp(operands_[1].reg, 4));
  }

  const Operand& Base() const { return operands_[operands_.size() - 2]; }
  const Operand& Index() const { return operands_.back(); }

  // Gives the register that holds the base plus the index.
  Reg AddIndex(Reg to) {
    if (!Index().is_var()) return Base().reg;
    Emit(Inst::kIdAdd, Gp(to), Gp(Base().reg), Gp(Index().reg), Imm(a64::lsl(Index().shape)));
    return to;
  }

  void Address() {
    const Reg result = operands_[0].reg, sum = AddIndex(result);
    if (sum != result || Base().number != 0) AddNumber(result, sum, Base().number);
  }

  bool FitsOffset(int64_t offset) const {
    return FitsBits(offset, 9) || (offset >= 0 && offset % size_ == 0 && offset / size_ < 1 << 12);
  }

  // It may take the first scratch register if there is an index, and else the second.
  a64::Mem Memory() {
    const Operand &base = Base(), &index = Index();
    if (!base.is_var()) {
      Copy(kSecondScratch, base);
      return a64::ptr(Gp(kSecondScratch));
    }
    if (index.is_var() && base.number == 0 && (index.shape == 0 || 1 << index.shape == size_)) {
      return a64::ptr(Gp(base.reg), Gp(index.reg), a64::lsl(index.shape));
    }
    const Reg sum = AddIndex(kScratch);
    if (FitsOffset(base.number)) return a64::ptr(Gp(sum), static_cast<int32_t>(base.number));
    const Reg scratch = index.is_var() ? kScratch : kSecondScratch;
    AddNumber(scratch, sum, base.number);
    return a64::ptr(Gp(scratch));
  }

  void Access(bool is_load) {
    const Operand& value = operands_[0];
    // Every symbol lies at a multiple of a word.
    const bool is_in_page = !Base().is_var() && size_ == 8 && Base().number % 8 == 0;
    if (is_in_page) Page(kSecondScratch, Base());
    const a64::Mem memory = is_in_page ? a64::ptr(Gp(kSecondScratch)) : Memory();
    constexpr InstId kLoads[] = {Inst::kIdLdrb, Inst::kIdLdrh, Inst::kIdLdr, Inst::kIdLdr};
    constexpr InstId kStores[] = {Inst::kIdStrb, Inst::kIdStrh, Inst::kIdStr, Inst::kIdStr};
    InstId id = is_load ? Inst::kIdLdr_v : Inst::kIdStr_v;
    Encoded data;
    if (value.is_var() && IsFloatReg(value.reg)) {
      data = Scalar(value.reg, size_);
    } else {
      id = (is_load ? kLoads : kStores)[std::countr_zero(size_)];
      data = InRegister(value, size_, Index().is_var() ? kSecondScratch : kScratch);
    }
    if (is_in_page) Relocate(R_AARCH64_LDST64_ABS_LO12_NC, Base());
    Emit(id, data, memory);
  }

  void Import() {
    Page(operands_[0].reg, operands_[1], R_AARCH64_ADR_GOT_PAGE);
    Relocate(R_AARCH64_LD64_GOT_LO12_NC, operands_[1]);
    Emit(Inst::kIdLdr, At(0), a64::ptr(At(0)));
  }

  // Compares the operand of this index with the next, and gives the flags of the condition.
  CondCode Compare(size_t index) {
    const Condition condition = instruction_->condition;
    const Operand& right = operands_[index + 1];
    const auto compare = [&](InstId id, bool takes_number) {
      if (right.is_number() && takes_number) return Emit(id, At(index), Imm(BitsOf(right)));
      Emit(id, At(index), InRegister(right, size_));
    };
    const uint64_t negated = Negated(right.bits(), size_);
    if (ComparesFloats(condition)) {
      Emit(Inst::kIdFcmp_v, Scalar(operands_[index].reg, size_), Scalar(right.reg, size_));
    } else if (condition == Condition::kNoBits || condition == Condition::kSomeBits) {
      compare(Inst::kIdTst, IsPattern(right));
    } else if (right.is_number() && negated != 0 && FitsSum(negated)) {
      Emit(Inst::kIdCmn, At(index), Imm(negated));
    } else {
      compare(Inst::kIdCmp, FitsSum(BitsOf(right)));
    }
    return CodeOf(condition);
  }

  uint32_t Branch() {
    using enum Condition;
    const Condition condition = instruction_->condition;
    const Reg left = operands_[0].reg;
    const Operand& right = operands_[1];
    if (right.Is(0) && (condition == kEq || condition == kNe)) {
      return kCbz | (condition == kNe ? kIfNotZero : 0) | (size_ == 8 ? kWide : 0) | left;
    }
    if ((condition == kNoBits || condition == kSomeBits) && right.is_number() &&
        std::has_single_bit(BitsOf(right))) {
      const uint32_t bit = std::countr_zero(BitsOf(right));
      return kTbz | (condition == kSomeBits ? kIfNotZero : 0) | (bit >= 32 ? kWide : 0) |
             bit % 32 << 19 | left;
    }
    return JumpIf(Compare(0));
  }

  static uint32_t Overflow(Op checked) {
    if (checked == Op::kUAddChecked) return JumpIf(CondCode::kCS);
    return JumpIf(checked == Op::kUSubChecked ? CondCode::kCC : CondCode::kVS);
  }

  void Select() {
    const CondCode condition = Compare(3);
    const Reg result = operands_[0].reg;
    if (!IsFloatReg(result)) {
      const a64::Gp yes = InRegister(operands_[1], 8),
                    no = InRegister(operands_[2], 8, kSecondScratch);
      return Emit(Inst::kIdCsel, Gp(result), yes, no, Imm(condition));
    }
    // This serves vectors too.
    const a64::Vec mask = Shaped(kFloatScratch, kWhole);
    Emit(Inst::kIdCsetm, Gp(kScratch), Imm(condition));
    Emit(Inst::kIdDup_v, Shaped(kFloatScratch, kWhole | 3), Gp(kScratch));
    Emit(Inst::kIdBsl_v, mask, Shaped(operands_[1].reg, kWhole), Shaped(operands_[2].reg, kWhole));
    CopyRegister(result, kFloatScratch);
  }

  static Encoded NativeOperand(const Operand& operand) {
    if (operand.is_number()) return Imm(operand.number);
    if (IsFloatReg(operand.reg)) return Shaped(operand.reg, operand.shape, operand.number);
    return Gp(operand.reg, 1 << (operand.shape & kLaneSizeMask));
  }

  // A tied one changes a part of its first source.
  void Native() {
    absl::InlinedVector<Operand, 4> operands(operands_.begin(), operands_.end());
    if (instruction_->is_tied) {
      const Reg result = operands[0].reg;
      if (operands[2].reg == result && operands[1].reg != result) {
        CopyRegister(kFloatScratch, std::exchange(operands[2].reg, kFloatScratch));
      }
      CopyRegister(result, operands[1].reg);
      operands.erase(operands.begin() + 1);
    }
    std::array<Encoded, 4> encoded;
    std::ranges::transform(operands, encoded.begin(), NativeOperand);
    Emit(instruction_->code, encoded[0], encoded[1], encoded[2], encoded[3]);
  }

  void Transfer(InstId indirect, uint32_t direct, uint32_t relocation, const Operand& callee) {
    if (callee.is_fixed) return Emit(indirect, Gp(callee.reg));
    Relocate(relocation, callee);
    out_.embedUInt32(direct);
  }

  Code& code_;
  Assembler<a64::Assembler> out_;
  // Of the instruction at hand.
  const Instruction* instruction_ = nullptr;
  Operands operands_;
  uint8_t size_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> MakeEncoder(Code& code) { return std::make_unique<Arm64Encoder>(code); }

}  // namespace ingot::codegen::direct::aarch64
