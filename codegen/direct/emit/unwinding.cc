#include <dwarf.h>

#include "codegen/direct/emit/bytes.h"
#include "codegen/direct/emit/tables.h"

namespace ingot::codegen::direct {
namespace {

class Unwinding {
 public:
  Unwinding(const Emitted& code, const RegisterFile& registers, ObjectWriter& object)
      : code_(code),
        frame_(code.frame),
        registers_(registers),
        object_(object),
        start_(Operand::Symbol(object.StartOf(Section::kText), code.start)),
        bytes_(object.Bytes(Section::kUnwinding)) {}

  void Write() {
    const size_t common = object_.Align(Section::kUnwinding, kWordBytes);
    WriteCommonEntry();
    const size_t record = OpenRecord(bytes_);
    Put<uint32_t>(bytes_, record - common);
    object_.PutDistance(Section::kUnwinding, start_);
    Put<uint32_t>(bytes_, code_.end - code_.start);
    PutUnsigned(bytes_, 0);  // The length of the augmentation.
    uint32_t offset = code_.start;
    for (const Emitted::Mark& change : code_.changes) {
      Advance(change.offset - std::exchange(offset, change.offset));
      Describe(static_cast<Emitted::Change>(change.what));
    }
    Close(record);
  }

 private:
  void Do(uint8_t operation, std::initializer_list<uint64_t> operands = {}) {
    Put(bytes_, operation);
    for (const uint64_t operand : operands) PutUnsigned(bytes_, operand);
  }

  void Close(size_t record) {
    PadTo(bytes_, kWordBytes, DW_CFA_nop);
    CloseRecord(bytes_, record);
  }

  uint64_t NumberOf(Reg reg) const {
    return IsFloatReg(reg) ? registers_.dwarf_first_float + reg - kFirstFloat
                           : registers_.dwarf_numbers[reg];
  }

  void WriteCommonEntry() {
    const size_t record = OpenRecord(bytes_);
    Put<uint32_t>(bytes_, 0);
    Put<uint8_t>(bytes_, 1);  // The version.
    PutText(bytes_, "zR");
    PutUnsigned(bytes_, 1);  // The units of code and of data.
    PutSigned(bytes_, -int64_t{kWordBytes});
    Put(bytes_, registers_.dwarf_return_address);
    PutUnsigned(bytes_, 1);
    Put<uint8_t>(bytes_, DW_EH_PE_pcrel | DW_EH_PE_sdata4);
    Do(DW_CFA_def_cfa, {NumberOf(registers_.stack_pointer), frame_.pushed_by_call});
    if (frame_.pushed_by_call > 0) Do(DW_CFA_offset | registers_.dwarf_return_address, {1});
    Close(record);
  }

  void Advance(uint32_t distance) {
    constexpr uint32_t kFarthestInOperation = 63;
    if (distance == 0) return;
    if (distance <= kFarthestInOperation) return Do(DW_CFA_advance_loc | distance);
    Do(DW_CFA_advance_loc4);
    Put(bytes_, distance);
  }

  void Describe(Emitted::Change change) {
    const uint32_t whole = frame_.bytes + frame_.pushed_by_call;
    uint64_t depth = (whole - frame_.saved) / kWordBytes;
    switch (change) {
      case Emitted::kFrameMade:
        return Do(DW_CFA_def_cfa_offset, {whole});
      case Emitted::kRegistersSaved:
        return ForEachReg(frame_.saved_registers,
                          [&](Reg reg) { Do(DW_CFA_offset_extended, {NumberOf(reg), depth--}); });
      case Emitted::kFrameGone:
        Do(DW_CFA_remember_state);
        Do(DW_CFA_def_cfa_offset, {frame_.pushed_by_call});
        return ForEachReg(frame_.saved_registers,
                          [&](Reg reg) { Do(DW_CFA_restore_extended, {NumberOf(reg)}); });
      case Emitted::kFrameBack:
        return Do(DW_CFA_restore_state);
    }
  }

  const Emitted& code_;
  const Frame& frame_;
  const RegisterFile& registers_;
  ObjectWriter& object_;
  const Operand start_;
  std::string& bytes_;
};

}  // namespace

void WriteUnwinding(const Emitted& code, const RegisterFile& registers, ObjectWriter& object) {
  Unwinding(code, registers, object).Write();
}

void WriteTrace(const Emitted& code, ObjectWriter& object) {
  const auto put_place = [&](uint32_t offset, uint32_t word) {
    object.PutDistance(Section::kTraces, Operand::Symbol(object.StartOf(Section::kText), offset));
    Put(object.Bytes(Section::kTraces), word);
  };
  put_place(code.start, code.end - code.start);
  for (const auto& [offset, list] : code.inlinings) put_place(offset, list);
}

}  // namespace ingot::codegen::direct
