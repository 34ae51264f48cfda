// The symbols of the functions and globals that a unit names.
#pragma once

#include "codegen/direct/emit/object_writer.h"
#include "codegen/units/runtime_forms.h"
#include "pipeline/ir/module.h"

namespace ingot::codegen::direct {

class UnitSymbols {
 public:
  UnitSymbols(const ir::Module& module, ObjectWriter& object) : module_(module) {
    for (const ir::Function& function : module.functions) {
      functions_.push_back(object.NewHidden(function.name));
    }
    for (const ir::Global& global : module.globals) {
      const bool is_code = global.kind == ir::Global::Kind::kCode;
      globals_.push_back(is_code ? functions_[global.function] : object.NewHidden(global.name));
    }
  }

  uint32_t Of(ir::FunctionId id) const { return functions_[id]; }
  uint32_t Of(ir::GlobalId id) const { return globals_[id]; }
  Operand CodeOf(ir::FunctionId id) const { return Operand::Symbol(Of(id)); }

  // Of a constant or a global. For a global that is a cell, it is the cell's address.
  Operand ConstantOf(const ir::Value& value) const {
    if (value.is_constant()) return Operand::Number(value.type == ir::kV128 ? 0 : value.bits);
    const ir::Global::Kind kind = module_.globals[value.global()].kind;
    const bool is_object = kind != ir::Global::Kind::kCode && kind != ir::Global::Kind::kValue;
    return Operand::Symbol(Of(value.global()), is_object ? kHeaderBytes : 0);
  }

 private:
  const ir::Module& module_;
  ir::IdVector<ir::FunctionId, uint32_t> functions_;
  ir::IdVector<ir::GlobalId, uint32_t> globals_;
};

}  // namespace ingot::codegen::direct
