// Writes a whole module in the text form.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pipeline/formats/draft.h"
#include "pipeline/formats/formats.h"
#include "pipeline/formats/printer.h"
#include "pipeline/formats/text/module_names.h"
#include "pipeline/formats/text/spelling.h"

namespace ingot::formats {
namespace {

std::string SpellForeign(ModuleNames& names, const ir::Foreign& foreign) {
  const auto spell = [&](const ir::Foreign::Param& param) {
    return absl::StrCat(param.is_signed ? "signed " : "", param.by_value ? "by_value " : "",
                        names.Spell(param.type));
  };
  std::vector<std::string> params;
  for (const ir::Foreign::Param& param : foreign.params) params.push_back(spell(param));
  if (foreign.fixed_params) params.insert(params.begin() + *foreign.fixed_params, "...");
  std::string out = "foreign " + WithSigil('@', foreign.name);
  out += "(" + absl::StrJoin(params, ", ") + ")";
  if (foreign.result) out += " -> " + spell(*foreign.result);
  if (foreign.symbol != foreign.name) out += " symbol " + Quoted(foreign.symbol);
  if (foreign.kind == ir::Foreign::Kind::kPure) out += " pure";
  if (foreign.kind == ir::Foreign::Kind::kCollects) out += " collects";
  if (foreign.is_weak) out += " weak";
  return out;
}

std::string SpellInitializer(const ir::Module& module, const ir::Global& global) {
  using enum ir::Global::Kind;
  std::string out(InitializerKeyword(global.kind));
  if (global.kind == kBytes) out += Quoted(global.bytes);
  const ir::Type& type = module.types[global.type];
  if (global.kind == kObject && type.kind == ir::TypeKind::kSum) {
    out += "[" + BareName(type.variants[global.variant].name) + "]";
  } else if (global.variant != 0 && global.kind != kValue) {
    absl::StrAppend(&out, "[", global.variant, "]");
  }
  size_t next = 0;
  const std::string args = List(global.args, [&](const ir::Value& arg) {
    return SpellConstantOrGlobal(module, arg, InitializerOperandType(module, global, next++));
  });
  if (global.NamesFunction()) {
    out += " " + WithSigil('@', module.functions[global.function].name);
    if (!args.empty()) out += "(" + args + ")";
  } else if (!args.empty()) {
    out += (global.kind == kValue ? "" : " ") + args;
  }
  if (global.element_fields != 0) absl::StrAppend(&out, " element_fields ", global.element_fields);
  return global.is_mutable ? out + " mutable" : out;
}

std::string SpellGlobal(const ir::Module& module, ModuleNames& names, const ir::Global& global) {
  const std::string head =
      "global " + WithSigil('@', global.name) + ": " + names.Spell(global.type);
  if (global.linkage == ir::Linkage::kImported) return "import " + head;
  const char* linkage = global.linkage == ir::Linkage::kExported ? "export " : "";
  return linkage + head + " = " + SpellInitializer(module, global);
}

std::string Settings(const ir::Module& module) {
  std::string out = absl::StrCat("ingot ", kFormatVersion, "\n");
  if (module.stage != ir::Stage::kSource) {
    absl::StrAppend(&out, "stage ", ir::StageName(module.stage), "\n");
  }
  if (module.dynamic_rounding) out += "dynamic_rounding\n";
  if (module.reenters_stacks) out += "reenters_stacks\n";
  if (module.handles_signals) out += "handles_signals\n";
  if (module.keeps_frames) out += "keeps_frames\n";
  if (module.sealed) out += "sealed\n";
  if (module.entry.valid()) {
    absl::StrAppend(&out, "entry ", WithSigil('@', module.functions[module.entry].name), "\n");
  }
  return out;
}

}  // namespace

std::string WriteText(const ir::Module& module) {
  ModuleNames names(module);
  std::string types, sources, foreigns, globals, functions;
  for (const ir::TypeId id : module.types.ids()) {
    if (module.types[id].name.empty()) continue;
    absl::StrAppend(&types, "type ", names.Spell(id), " = ", names.Definition(id), "\n");
  }
  for (uint32_t index = 0; index < module.source_functions.size(); ++index) {
    const ir::SourceFunction& source = module.source_functions[index];
    const std::string& label = names.SourceFunction(index);
    absl::StrAppend(&sources, "source ", BareName(label));
    if (label != source.name) absl::StrAppend(&sources, " = ", Quoted(source.name));
    sources += SpellPosition(module, source.position) + "\n";
  }
  for (const ir::Foreign& foreign : module.foreigns)
    foreigns += SpellForeign(names, foreign) + "\n";
  for (const ir::Global& global : module.globals)
    globals += SpellGlobal(module, names, global) + "\n";
  for (const ir::Function& function : module.functions) {
    absl::StrAppend(&functions, functions.empty() ? "" : "\n",
                    FunctionPrinter(module, function, &names).Whole());
  }
  std::string out = Settings(module);
  for (const absl::string_view section : std::initializer_list<absl::string_view>{
           types, names.aliases(), sources, foreigns, globals, functions}) {
    if (!section.empty()) absl::StrAppend(&out, "\n", section);
  }
  return out;
}

}  // namespace ingot::formats
