#include "pipeline/ir/c_struct.h"

#include <algorithm>
#include <map>

namespace ingot::ir {

CStruct::CStruct(const Type& record) {
  uint32_t alignment = 1;
  const auto align = [&](uint32_t unit) { bytes = (bytes + unit - 1) / unit * unit; };
  for (const Field& field : record.fields) {
    align(ByteWidth(field.type));
    fields.push_back({field.type, bytes});
    bytes += ByteWidth(field.type);
    alignment = std::max(alignment, ByteWidth(field.type));
  }
  align(alignment);
}

bool PassesStructs(const Foreign& foreign) {
  return std::ranges::any_of(foreign.params, &Foreign::Param::by_value) ||
         (foreign.result && foreign.result->by_value);
}

std::vector<TypeId> FlatParams(const TypeTable& types, const Foreign& foreign) {
  std::vector<TypeId> flat;
  for (const Foreign::Param& param : foreign.params) {
    if (!param.by_value) {
      flat.push_back(param.type);
      continue;
    }
    for (const Field& field : types[param.type].fields) flat.push_back(field.type);
  }
  return flat;
}

IdVector<FunctionId, ForeignId> StructPrototypes(const Module& module) {
  std::map<absl::string_view, ForeignId> by_symbol;
  for (const ForeignId id : module.foreigns.ids()) {
    if (PassesStructs(module.foreigns[id])) by_symbol.try_emplace(module.foreigns[id].symbol, id);
  }
  IdVector<FunctionId, ForeignId> prototypes;
  for (const Function& function : module.functions) {
    const auto found = by_symbol.find(function.c_name);
    prototypes.Add(found == by_symbol.end() ? ForeignId() : found->second);
  }
  return prototypes;
}

}  // namespace ingot::ir
