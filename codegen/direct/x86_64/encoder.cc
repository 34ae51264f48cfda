// Encodes for x86-64. A number that an instruction cannot hold goes through the scratch register.
#include <asmjit/x86.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "codegen/direct/assembler.h"
#include "codegen/direct/emit/code.h"
#include "codegen/direct/x86_64/x86_64.h"

namespace ingot::codegen::direct::x86_64 {
namespace {

namespace x86 = asmjit::x86;
using asmjit::Imm;
using asmjit::InstId;
using x86::CondCode;
namespace Inst = x86::Inst;
using Encoded = asmjit::Operand;

// Stands for the distance to a symbol until its place in the instruction has been found. The bytes
// before a displacement never look like it.
constexpr uint32_t kPlaceholder = 0xF1F1'F1F1;
constexpr uint8_t kShortJumpBytes = 2, kJumpBytes = 5, kConditionalJumpBytes = 6;

x86::Gp Gp(Reg reg, uint8_t size = 8) {
  if (size == 8) return x86::gpq(reg);
  if (size == 4) return x86::gpd(reg);
  return size == 2 ? x86::Gp(x86::gpw(reg)) : x86::Gp(x86::gpb_lo(reg));
}
x86::Xmm Vec(Reg reg) { return x86::xmm(reg - kFirstFloat); }

bool Fits32(int64_t number) { return number == static_cast<int32_t>(number); }
// As an instruction of this size extends it.
int64_t Extended(const Operand& number, uint8_t size) {
  const int unused = 64 - 8 * size;
  return number.number << unused >> unused;
}

CondCode CodeOf(Condition condition) {
  using enum CondCode;
  // A comparison of floats has its sides exchanged, so that a NaN makes it false.
  constexpr CondCode kCodes[] = {kE, kNE, kL,  kGE, kLE, kG, kB,  kAE, kBE,
                                 kA, kE,  kNE, kNE, kE,  kA, kBE, kAE, kB};
  return kCodes[static_cast<size_t>(condition)];
}

class X86Encoder final : public Encoder {
 public:
  explicit X86Encoder(Code& code) : code_(code), out_(asmjit::Arch::kX64) {}

  void Encode(const Instruction& instruction, Operands operands) override {
    instruction_ = &instruction;
    operands_ = operands;
    size_ = instruction.size;
    switch (instruction.op) {
      using enum Op;
        // clang-format off
      case kCopy: return Copy(operands[0].reg, operands[1], size_);
      case kAdd: return Add();
      case kSAddChecked: case kUAddChecked: return Binary(Inst::kIdAdd);
      case kSub: case kSSubChecked: case kUSubChecked: return Binary(Inst::kIdSub);
      case kMul: case kSMulChecked: return Multiply();
      case kAnd: return Binary(Inst::kIdAnd);
      case kOr: return Binary(Inst::kIdOr);
      case kXor: return Binary(Inst::kIdXor);
      case kNot: return Emit(Inst::kIdNot, Tie());
      case kNeg: return Emit(Inst::kIdNeg, Tie());
      case kShl: return Shift(Inst::kIdShl);
      case kLShr: return Shift(Inst::kIdShr);
      case kAShr: return Shift(Inst::kIdSar);
      case kRotr: return Shift(Inst::kIdRor);
      case kSDiv: case kSRem: return Divide(/*is_signed=*/true);
      case kUDiv: case kURem: return Divide(/*is_signed=*/false);
      case kSMulHigh: return Emit(Inst::kIdImul, x86::rdx, x86::rax, Gp(operands[2].reg));
      case kUMulHigh: return Emit(Inst::kIdMul, x86::rdx, x86::rax, Gp(operands[2].reg));
      case kZeroExtend: return ZeroExtend(instruction.code);
      case kSignExtend: return SignExtend(instruction.code);
      case kAddress: return Emit(Inst::kIdLea, Result(), Memory(0));
      case kLoad: return Load();
      case kStore: return Store();
      case kImport: return Emit(Inst::kIdMov, Result(), At(operands[1], R_X86_64_REX_GOTPCRELX));
      case kSet: return Set();
      case kSelect: return Select();
      case kNative: return Native();
      case kCall: return Transfer(Inst::kIdCall, operands[instruction.results]);
      case kTailCall: return Transfer(Inst::kIdJmp, operands[0]);
      case kReturn: return Emit(Inst::kIdRet);
      case kUnreachable: return Emit(Inst::kIdUd2);
      case kEntry: case kJump: case kBranch: case kOverflows: case kTable: break;
        // clang-format on
    }
    INGOT_UNREACHABLE("the emitter handles entries and edges");
  }

  uint32_t Test(const Instruction& instruction, Operands operands, bool to_first) override {
    instruction_ = &instruction;
    operands_ = operands;
    size_ = instruction.size;
    const auto checked = static_cast<Op>(instruction.code);
    const bool carries = checked == Op::kUAddChecked || checked == Op::kUSubChecked;
    const CondCode overflow = carries ? CondCode::kC : CondCode::kO;
    const CondCode condition = instruction.op == Op::kBranch ? Compare(0) : overflow;
    return static_cast<uint32_t>(to_first ? condition : x86::negateCond(condition));
  }

  void JumpThrough(Operands operands, const Operand& table, const Operand& origin) override {
    const x86::Gp scratch = Gp(kScratch);
    Copy(kScratch, table);
    Emit(Inst::kIdMov, Gp(operands[0].reg, 4), x86::dword_ptr(scratch, Gp(operands[1].reg), 2));
    Copy(kScratch, origin);
    Emit(Inst::kIdAdd, scratch, Gp(operands[0].reg));
    Emit(Inst::kIdJmp, scratch);
  }

  void MoveStack(int32_t bytes) override {
    Emit(bytes < 0 ? Inst::kIdSub : Inst::kIdAdd, x86::rsp, Imm(std::abs(bytes)));
  }

  uint32_t JumpBytes(uint32_t condition, int64_t distance) const override {
    distance -= kShortJumpBytes;
    if (distance == static_cast<int8_t>(distance)) return kShortJumpBytes;
    return condition == kAlways ? kJumpBytes : kConditionalJumpBytes;
  }

  void WriteJump(uint32_t condition, int64_t distance, absl::Span<char> bytes) const override {
    const auto rest = static_cast<int32_t>(distance - std::ssize(bytes));
    const bool is_short = bytes.size() == kShortJumpBytes;
    std::array<uint32_t, 2> opcode = {is_short ? 0xEBU : 0xE9U};
    if (condition != kAlways) opcode = {is_short ? 0x70 + condition : 0x0F, 0x80 + condition};
    const size_t length = bytes.size() - (is_short ? 1 : sizeof rest);
    for (size_t index = 0; index < length; ++index) bytes[index] = static_cast<char>(opcode[index]);
    std::memcpy(bytes.data() + length, &rest, bytes.size() - length);
  }

  void WritePadding(absl::Span<char> bytes) const override {
    // The instructions of 1 to 9 bytes that do nothing.
    constexpr uint8_t kNops[][9] = {{0x90},
                                    {0x66, 0x90},
                                    {0x0F, 0x1F, 0},
                                    {0x0F, 0x1F, 0x40, 0},
                                    {0x0F, 0x1F, 0x44, 0, 0},
                                    {0x66, 0x0F, 0x1F, 0x44, 0, 0},
                                    {0x0F, 0x1F, 0x80, 0, 0, 0, 0},
                                    {0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0},
                                    {0x66, 0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0}};
    while (!bytes.empty()) {
      const size_t length = std::min(bytes.size(), std::size(kNops));
      std::memcpy(bytes.data(), kNops[length - 1], length);
      bytes.remove_prefix(length);
    }
  }

  absl::string_view bytes() const override { return out_.bytes(); }

 private:
  struct Reference {
    Operand symbol;
    uint32_t type;
  };

  // Emits one instruction, with the relocation of the last call of At().
  template <typename... Args>
  void Emit(InstId id, const Args&... args) {
    const size_t start = out_.offset();
    out_.emit(id, args...);
    if (pending_) Relocate(start, *std::exchange(pending_, std::nullopt));
  }

  void Relocate(size_t start, Reference reference) {
    const absl::string_view placeholder(reinterpret_cast<const char*>(&kPlaceholder),
                                        sizeof kPlaceholder);
    const size_t field = bytes().find(placeholder, start);
    std::memset(out_.bufferData() + field, 0, sizeof kPlaceholder);
    reference.symbol.number -= static_cast<int64_t>(out_.offset() - field);
    code_.Relocate(field, reference.type, reference.symbol);
  }

  x86::Mem At(const Operand& symbol, uint32_t type = R_X86_64_PC32, uint8_t size = 0) {
    pending_ = {symbol, type};
    return x86::ptr(x86::rip, static_cast<int32_t>(kPlaceholder), size);
  }

  // The instruction's address. The very next one to be emitted must use it.
  x86::Mem Memory(uint8_t size) {
    const Operand& base = operands_[operands_.size() - 2];
    const Operand& index = operands_.back();
    if (!base.is_var()) return At(base, R_X86_64_PC32, size);
    const auto offset = static_cast<int32_t>(base.number);
    if (!index.is_var()) return x86::ptr(Gp(base.reg), offset, size);
    return x86::ptr(Gp(base.reg), Gp(index.reg), index.shape, offset, size);
  }

  x86::Gp Result() const { return Gp(operands_[0].reg, size_); }
  bool IsInMemory(size_t index) const {
    return instruction_->has_address && index + 2 == operands_.size();
  }
  bool Reads(size_t index, Reg reg) const {
    return (operands_[index].is_var() && operands_[index].reg == reg) ||
           (IsInMemory(index) && operands_.back().is_var() && operands_.back().reg == reg);
  }

  // An integer as a register, as memory or as 32 bits.
  Encoded Source(size_t index, uint8_t size) {
    if (IsInMemory(index)) return Memory(size);
    const Operand& source = operands_[index];
    if (source.is_var()) return Gp(source.reg, size);
    if (source.is_number() && Fits32(Extended(source, size))) return Imm(Extended(source, size));
    Copy(kScratch, source);
    return Gp(kScratch, size);
  }

  // It leaves the flags alone.
  void CopyNumber(Reg to, int64_t number) {
    if (number == static_cast<uint32_t>(number)) {
      Emit(Inst::kIdMov, Gp(to, 4), Imm(number));
    } else {
      Emit(Inst::kIdMov, Gp(to), Imm(number));
    }
  }

  void CopyRegister(Reg to, Reg from, uint8_t size = 8) {
    if (to == from) return;
    const InstId across = size == 8 ? Inst::kIdMovq : Inst::kIdMovd;
    if (IsFloatReg(to)) {
      return IsFloatReg(from) ? Emit(Inst::kIdMovaps, Vec(to), Vec(from))
                              : Emit(across, Vec(to), Gp(from, size));
    }
    if (IsFloatReg(from)) return Emit(across, Gp(to, size), Vec(from));
    Emit(Inst::kIdMov, Gp(to, size), Gp(from, size));
  }

  void Copy(Reg to, const Operand& from, uint8_t size = 8) {
    if (from.is_var()) return CopyRegister(to, from.reg, size);
    if (!from.is_number()) return Emit(Inst::kIdLea, Gp(to), At(from));
    if (from.Is(0)) {
      return IsFloatReg(to) ? Emit(Inst::kIdXorps, Vec(to), Vec(to))
                            : Emit(Inst::kIdXor, Gp(to, 4), Gp(to, 4));
    }
    CopyNumber(IsFloatReg(to) ? kScratch : to, from.number);
    if (IsFloatReg(to)) CopyRegister(to, kScratch);
  }

  // Brings the first source to the result's register.
  x86::Gp Tie() {
    CopyRegister(operands_[0].reg, operands_[1].reg, size_);
    return Result();
  }

  void Binary(InstId id) {
    const Reg result = operands_[0].reg, left = operands_[1].reg;
    if (result == left || !Reads(2, result)) {
      Tie();
      return Emit(id, Result(), Source(2, size_));
    }
    if (instruction_->commutes) {
      if (IsInMemory(2)) Emit(Inst::kIdMov, Result(), Memory(size_));
      return Emit(id, Result(), Gp(left, size_));
    }
    CopyRegister(kScratch, left, size_);
    Emit(id, Gp(kScratch, size_), Source(2, size_));
    CopyRegister(result, kScratch, size_);
  }

  void Add() {
    const Operand& right = operands_[2];
    if (IsInMemory(2) || operands_[0].reg == operands_[1].reg || Reads(2, operands_[0].reg)) {
      return Binary(Inst::kIdAdd);
    }
    const x86::Gp left = Gp(operands_[1].reg);
    if (right.is_var()) return Emit(Inst::kIdLea, Result(), x86::ptr(left, Gp(right.reg)));
    const int64_t number = Extended(right, size_);
    if (!Fits32(number)) return Binary(Inst::kIdAdd);
    Emit(Inst::kIdLea, Result(), x86::ptr(left, static_cast<int32_t>(number)));
  }

  void Multiply() {
    const Operand& right = operands_[2];
    if (!right.is_number() || !Fits32(Extended(right, size_))) return Binary(Inst::kIdImul);
    const x86::Gp left = Gp(operands_[1].reg);
    if (instruction_->op == Op::kMul && (right.Is(3) || right.Is(5) || right.Is(9))) {
      return Emit(Inst::kIdLea, Result(), x86::ptr(left, left, std::countr_zero(right.bits() - 1)));
    }
    Emit(Inst::kIdImul, Result(), Gp(operands_[1].reg, size_), Imm(Extended(right, size_)));
  }

  void Shift(InstId id) {
    if (operands_[2].is_number()) return Emit(id, Tie(), Imm(operands_[2].number));
    Emit(id, Tie(), x86::cl);
  }

  void Divide(bool is_signed) {
    const x86::Gp high = Gp(kRdx, size_), low = Gp(kRax, size_);
    if (is_signed) {
      Emit(size_ == 8 ? Inst::kIdCqo : Inst::kIdCdq, high, low);
    } else {
      Copy(kRdx, Operand::Number(0));
    }
    Emit(is_signed ? Inst::kIdIdiv : Inst::kIdDiv, high, low, Gp(operands_[2].reg, size_));
  }

  void ZeroExtend(uint8_t from) {
    Emit(from == 4 ? Inst::kIdMov : Inst::kIdMovzx, Result(), Gp(operands_[1].reg, from));
  }
  void SignExtend(uint8_t from) {
    Emit(from == 4 ? Inst::kIdMovsxd : Inst::kIdMovsx, Result(), Source(1, from));
  }

  InstId FloatMove() const {
    if (size_ == ir::kVectorBytes) return Inst::kIdMovups;
    return size_ == 8 ? Inst::kIdMovsd : Inst::kIdMovss;
  }

  void Load() {
    const Reg to = operands_[0].reg;
    if (IsFloatReg(to)) return Emit(FloatMove(), Vec(to), Memory(size_));
    if (size_ < 4) return Emit(Inst::kIdMovzx, Gp(to, 4), Memory(size_));
    Emit(Inst::kIdMov, Result(), Memory(size_));
  }

  void Store() {
    const Operand& value = operands_[0];
    if (value.is_var() && IsFloatReg(value.reg)) {
      return Emit(FloatMove(), Memory(size_), Vec(value.reg));
    }
    const Encoded source = Source(0, size_);
    Emit(Inst::kIdMov, Memory(size_), source);
  }

  void CompareFloats(Condition condition, Reg left, Reg right) {
    if (condition != Condition::kFEq && condition != Condition::kNotFEq) {
      return Emit(size_ == 8 ? Inst::kIdUcomisd : Inst::kIdUcomiss, Vec(right), Vec(left));
    }
    CopyRegister(kFloatScratch, left);
    Emit(size_ == 8 ? Inst::kIdCmpsd : Inst::kIdCmpss, Vec(kFloatScratch), Vec(right), Imm(0));
    CopyRegister(kScratch, kFloatScratch, 4);
    Emit(Inst::kIdTest, Gp(kScratch, 4), Gp(kScratch, 4));
  }

  // Compares the operand of this index with the next, and gives the flags of the condition.
  CondCode Compare(size_t index) {
    Condition condition = instruction_->condition;
    size_t left = index, right = index + 1;
    if (ComparesFloats(condition)) {
      CompareFloats(condition, operands_[left].reg, operands_[right].reg);
      return CodeOf(condition);
    }
    const bool tests_bits = condition == Condition::kNoBits || condition == Condition::kSomeBits;
    if (IsInMemory(right) && (tests_bits || operands_[left].is_number())) {
      std::swap(left, right);
      condition = Mirrored(condition);
    }
    const Operand& number = operands_[right];
    const bool is_number = number.is_number() && !IsInMemory(right);
    if (is_number && number.Is(0) && !tests_bits && !IsInMemory(left)) {
      Emit(Inst::kIdTest, Source(left, size_), Source(left, size_));
      return CodeOf(condition);
    }
    // A narrower access to a guarded memory might not trap.
    const bool in_low_byte =
        tests_bits && is_number && number.bits() <= INT8_MAX && !instruction_->may_trap;
    const uint8_t size = in_low_byte ? 1 : size_;
    const Encoded second = Source(right, size);
    Emit(tests_bits ? Inst::kIdTest : Inst::kIdCmp, Source(left, size), second);
    return CodeOf(condition);
  }

  void Set() {
    const Reg result = operands_[0].reg;
    if (Reads(1, result) || Reads(2, result)) {
      Emit(Inst::setccFromCond(Compare(1)), Gp(result, 1));
      return Emit(Inst::kIdMovzx, Gp(result, 4), Gp(result, 1));
    }
    Copy(result, Operand::Number(0));
    Emit(Inst::setccFromCond(Compare(1)), Gp(result, 1));
  }

  void Select() {
    CondCode condition = Compare(3);
    const Reg result = operands_[0].reg;
    Operand yes = operands_[1], no = operands_[2];
    if (Reads(1, result) || (yes.is_number() && !Reads(2, result))) {
      std::swap(yes, no);
      condition = x86::negateCond(condition);
    }
    if (no.is_var()) {
      CopyRegister(result, no.reg);
    } else {
      CopyNumber(result, no.number);
    }
    if (IsFloatReg(result)) {
      const asmjit::Label done = out_.newLabel();
      out_.short_().j(x86::negateCond(condition), done);
      CopyRegister(result, yes.reg);
      out_.bind(done);
      return;
    }
    if (yes.is_number()) CopyNumber(kScratch, yes.number);
    Emit(Inst::cmovccFromCond(condition), Gp(result), Gp(yes.is_var() ? yes.reg : kScratch));
  }

  Encoded NativeOperand(const Operand& operand) {
    if (operand.is_number()) return Imm(operand.number);
    if (IsFloatReg(operand.reg)) return Vec(operand.reg);
    return Gp(operand.reg, operand.shape);
  }

  // A tied one works on floats, and takes its first source in the result's register.
  void Native() {
    const Instruction& instruction = *instruction_;
    absl::InlinedVector<Operand, 4> operands(operands_.begin(),
                                             operands_.begin() + 1 + instruction.sources);
    if (instruction.is_tied) {
      const Reg result = operands[0].reg;
      const bool is_in_the_way =
          operands.size() > 2 && operands[2].reg == result && operands[1].reg != result;
      if (is_in_the_way && instruction.commutes) {
        std::swap(operands[1], operands[2]);
      } else if (is_in_the_way) {
        CopyRegister(kFloatScratch, std::exchange(operands[2].reg, kFloatScratch));
      }
      CopyRegister(result, operands[1].reg);
      operands.erase(operands.begin() + 1);
    }
    std::array<Encoded, 3> encoded;
    std::ranges::transform(operands, encoded.begin(),
                           [&](const Operand& each) { return NativeOperand(each); });
    if (instruction.has_address) encoded[operands.size()] = Memory(size_);
    Emit(instruction.code, encoded[0], encoded[1], encoded[2]);
  }

  // asmjit has no call of a symbol that it cannot place.
  void Transfer(InstId id, const Operand& callee) {
    if (callee.is_fixed) return Emit(id, Gp(callee.reg));
    const size_t start = out_.offset();
    out_.embedUInt8(id == Inst::kIdCall ? 0xE8 : 0xE9);
    out_.embedUInt32(kPlaceholder);
    Relocate(start, {callee, R_X86_64_PLT32});
  }

  Code& code_;
  Assembler<x86::Assembler> out_;
  std::optional<Reference> pending_;
  // Of the instruction at hand.
  const Instruction* instruction_ = nullptr;
  Operands operands_;
  uint8_t size_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> MakeEncoder(Code& code) { return std::make_unique<X86Encoder>(code); }

}  // namespace ingot::codegen::direct::x86_64
