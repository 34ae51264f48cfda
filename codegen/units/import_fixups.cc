#include "codegen/units/import_fixups.h"

#include <algorithm>

#include "codegen/units/runtime_forms.h"
#include "ingot/abi.h"

namespace ingot::codegen {
namespace {

using ir::Value;
using Kind = ir::Global::Kind;

Value Word(uint64_t bits) { return Value::Constant(ir::kPtr, bits); }

}  // namespace

void TakeFixups(const ir::Module& module, ir::GlobalId id, ir::Global& global,
                std::vector<Fixup>& fixups) {
  const auto is_cell = [&](const Value& value) {
    return value.is_global() && module.globals[value.global()].kind == Kind::kValue;
  };
  if (std::ranges::none_of(global.args, is_cell)) return;
  const auto add = [&](const Value& source, uint64_t offset, uint64_t shift) {
    fixups.push_back({id, source.global(), offset, ir::ByteWidth(source.type), shift});
  };
  if (global.IsAssembled()) {
    for (size_t part = 1; part < global.args.size(); part += 2) {
      add(global.args[part], 0, global.args[part + 1].bits);
    }
    global.args.resize(1);
  } else {
    const uint32_t start = global.kind == Kind::kValue ? 0 : kHeaderBytes;
    for (const auto& [offset, value] : StaticForm(global).members) {
      if (is_cell(value)) add(value, offset - start, 0);
    }
    for (Value& arg : global.args) {
      if (is_cell(arg)) arg = Value::Constant(arg.type, 0);
    }
  }
  global.is_mutable = true;
}

ir::Global MakeFixupTable(const std::vector<Fixup>& fixups) {
  ir::Global table{.type = ir::kRef, .kind = Kind::kSequence, .element_fields = 1};
  table.is_mutable = true;
  table.args = {Word(0), Word(fixups.size())};
  for (const auto& [place, source, offset, bytes, shift] : fixups) {
    table.args.insert(table.args.end(),
                      {Value::OfGlobal(ir::kPtr, place), Value::OfGlobal(ir::kPtr, source),
                       Word(offset), Word(bytes), Word(shift)});
  }
  return table;
}

}  // namespace ingot::codegen
