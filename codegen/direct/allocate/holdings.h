// Which variable each register holds at one place in the code.
#pragma once

#include <array>
#include <vector>

#include "codegen/direct/machine_ir.h"

namespace ingot::codegen::direct {

// A live variable that has no register is in its slot. One that has is *dirty* unless it is known
// to be in its slot too.
class Holdings {
 public:
  struct Entry {
    Var var;
    Reg reg;
    bool is_dirty;
  };

  explicit Holdings(size_t variables) : reg_of_(variables, kNoReg) {}

  RegSet used() const { return used_; }
  Reg RegOf(Var var) const { return reg_of_[var]; }
  Var VarIn(Reg reg) const { return var_in_[reg]; }
  bool IsDirty(Reg reg) const { return Has(dirty_, reg); }

  void Bind(Var var, Reg reg, bool is_dirty) {
    var_in_[reg] = var;
    reg_of_[var] = reg;
    used_ |= Only(reg);
    if (is_dirty) dirty_ |= Only(reg);
  }
  void Free(Reg reg) {
    reg_of_[var_in_[reg]] = kNoReg;
    used_ &= ~Only(reg);
    dirty_ &= ~Only(reg);
  }
  void FreeAll(RegSet set = ~RegSet{0}) {
    ForEachReg(used_ & set, [&](Reg reg) { Free(reg); });
  }
  void MarkDirty(Reg reg) { dirty_ |= Only(reg); }
  void MarkStored(Reg reg) { dirty_ &= ~Only(reg); }

  // Appends the entries to a log, and gives their range.
  Range Save(std::vector<Entry>& log) const {
    const uint32_t first = log.size();
    ForEachReg(used_, [&](Reg reg) { log.push_back({var_in_[reg], reg, IsDirty(reg)}); });
    return {first, static_cast<uint32_t>(log.size())};
  }
  void Restore(absl::Span<const Entry> entries) {
    FreeAll();
    for (const Entry& entry : entries) Bind(entry.var, entry.reg, entry.is_dirty);
  }

 private:
  std::array<Var, kRegisters> var_in_ = {};
  std::vector<Reg> reg_of_;
  RegSet used_ = 0, dirty_ = 0;
};

}  // namespace ingot::codegen::direct
