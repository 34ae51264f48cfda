#include "codegen/direct/emit/static_data.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/direct/emit/bytes.h"

namespace ingot::codegen::direct {
namespace {

Section SectionOf(const ir::Global& global) {
  if (global.is_mutable) return Section::kData;
  return std::ranges::any_of(global.args, &ir::Value::is_global) ? Section::kRelocatedConstants
                                                                 : Section::kConstants;
}

void WriteGlobal(const ir::Global& global, const StaticForm& form, uint32_t symbol,
                 const UnitSymbols& symbols, ObjectWriter& object) {
  const Section section = SectionOf(global);
  const size_t start = object.Align(section, kWordBytes);
  std::string& bytes = object.Bytes(section);
  for (const auto& [offset, value] : form.members) {
    bytes.resize(start + offset);
    const Operand constant = symbols.ConstantOf(value);
    if (constant.is_number()) {
      Put(bytes, constant.bits());
    } else {
      object.PutAddress(section, constant);
    }
  }
  absl::StrAppend(&bytes, global.bytes);
  bytes.resize(start + form.size);
  object.Define(symbol, STT_OBJECT, section, start, form.size);
}

Operand WriteRoots(Operands roots, ObjectWriter& object) {
  constexpr Section kData = Section::kData;
  const Operand head =
      Operand::Symbol(object.StartOf(kData), static_cast<int64_t>(object.Align(kData, kWordBytes)));
  Put<uint64_t>(object.Bytes(kData), 0);
  Put<uint64_t>(object.Bytes(kData), roots.size());
  object.PutAddress(kData,
                    Operand::Symbol(head.id, head.number + int64_t{sizeof(IngotStaticRoots)}));
  for (const Operand& root : roots) object.PutAddress(kData, root);
  return head;
}

}  // namespace

std::optional<Operand> WriteGlobals(const ir::Module& module, const UnitSymbols& symbols,
                                    ObjectWriter& object) {
  std::vector<Operand> roots;
  for (const ir::GlobalId id : module.globals.ids()) {
    const ir::Global& global = module.globals[id];
    if (global.linkage == ir::Linkage::kImported) continue;
    const StaticForm form(global);
    if (form.is_mixed) object.Hidden(kMixedRecords);
    WriteGlobal(global, form, symbols.Of(id), symbols, object);
    if (form.is_root) roots.push_back(Operand::Symbol(symbols.Of(id), kHeaderBytes));
  }
  if (roots.empty()) return std::nullopt;
  return WriteRoots(roots, object);
}

}  // namespace ingot::codegen::direct
