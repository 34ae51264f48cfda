#include "pipeline/formats/text/module_names.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "pipeline/formats/text/spelling.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats {
namespace {

using ir::TypeId;
using ir::TypeKind;

constexpr uint32_t kLargestSpelledOut = 12;

template <typename Float, typename Bits>
std::string SpellFloat(Bits bits) {
  const auto value = std::bit_cast<Float>(bits);
  if (bits == std::bit_cast<Bits>(std::numeric_limits<Float>::quiet_NaN())) return "nan";
  if (std::isnan(value)) return absl::StrCat("nan(0x", absl::Hex(bits), ")");
  char buffer[32];
  const std::string text(buffer, std::to_chars(buffer, std::end(buffer), value).ptr);
  const bool looks_whole = text.find_first_of(".ei") == text.npos;
  return looks_whole ? text + ".0" : text;
}

}  // namespace

ModuleNames::ModuleNames(const ir::Module& module) : module_(module) {
  for (const TypeId id : module.types.ids()) {
    const ir::Type& type = module.types[id];
    names_.Add(type.name);
    uint32_t size = 1;
    if (type.name.empty()) {
      ir::ForEachPart(type, [&](TypeId part) {
        size += part < id && sizes_[part] <= kLargestSpelledOut ? sizes_[part] : 1;
      });
    }
    sizes_.Add(size);
  }
  // A type that has the name of the vector would hide it.
  names_[ir::kV128] = std::string(kVectorWord);
  MakeUnique(names_);
  const auto looks_like_alias = [&](absl::string_view name) {
    return absl::ConsumePrefix(&name, alias_prefix_) && !name.empty() &&
           absl::ascii_isdigit(name[0]);
  };
  while (std::ranges::any_of(names_, looks_like_alias)) alias_prefix_ += '_';
  for (const TypeId id : module.types.ids()) {
    if (id.index < ir::kPrimitiveTypeCount) {
      names_[id] = std::string(ir::kPrimitiveNames[id.index]);
    } else if (!names_[id].empty()) {
      names_[id] = BareName(names_[id]);
    }
  }
  for (const ir::SourceFunction& function : module.source_functions) {
    source_functions_.push_back(function.name.empty() || !IsUtf8(function.name) ? "unnamed"
                                                                                : function.name);
  }
  MakeUnique(source_functions_);
}

bool ModuleNames::NeedsAlias(TypeId type) const {
  return names_[type].empty() && sizes_[type] > kLargestSpelledOut;
}

void ModuleNames::DeclareAlias(TypeId root) {
  // Each entry says whether its parts have their aliases already.
  std::vector<std::pair<TypeId, bool>> stack = {{root, false}};
  while (!stack.empty()) {
    const auto [type, is_ready] = stack.back();
    stack.pop_back();
    if (!names_[type].empty()) continue;
    if (!is_ready) {
      if (NeedsAlias(type)) stack.emplace_back(type, true);
      ir::ForEachPart(module_.types[type], [&](TypeId part) { stack.emplace_back(part, false); });
      continue;
    }
    const std::string definition = Definition(type);
    names_[type] = absl::StrCat(alias_prefix_, alias_count_++);
    absl::StrAppend(&aliases_, "alias ", names_[type], " = ", definition, "\n");
  }
}

std::string ModuleNames::Spell(TypeId type) {
  if (NeedsAlias(type)) DeclareAlias(type);
  return names_[type].empty() ? Definition(type) : names_[type];
}

std::string ModuleNames::Definition(TypeId id) {
  const ir::Type& type = module_.types[id];
  const auto spell = [&](TypeId part) { return Spell(part); };
  const auto spell_field = [&](const ir::Field& field) {
    return (field.is_mutable ? "mut " : "") + Spell(field.type);
  };
  std::string out = type.tag ? absl::StrCat("tagged ", *type.tag, " ") : "";
  absl::StrAppend(&out, TypeKeyword(type.kind));
  if (type.kind == TypeKind::kStack) return out;
  if (type.HasSignature()) {
    out += "(" + List(type.signature.params, spell) + ")";
    return out + SpellOutcomes(module_.types, type.signature, spell);
  }
  if (type.kind != TypeKind::kSum) {
    out += "(" + List(type.fields, spell_field) + ")";
    return type.parent.valid() ? out + " extends " + Spell(type.parent) : out;
  }

  const bool is_long = type.variants.size() > kMostCasesOnALine;
  const char* separator = is_long ? "\n  " : " ";
  out += " {";
  for (const ir::Variant& variant : type.variants) {
    out += separator + BareName(variant.name);
    if (!variant.fields.empty()) out += "(" + List(variant.fields, spell_field) + ")";
    if (variant.number) absl::StrAppend(&out, " = ", *variant.number);
    if (!is_long) separator = ", ";
  }
  return out + (is_long ? "\n}" : " }");
}

std::string SpellOutcomes(const ir::TypeTable& types, const ir::Signature& signature,
                          absl::FunctionRef<std::string(TypeId)> spell_type) {
  const auto spell_list = [&](const std::vector<TypeId>& list) {
    // A signature as the only result would take the `raises` that follows for its own.
    const bool is_bare =
        list.size() == 1 && !(types[list[0]].name.empty() && types[list[0]].HasSignature());
    return is_bare ? spell_type(list[0]) : "(" + List(list, spell_type) + ")";
  };
  std::string out = signature.returns ? "" : " -> never";
  if (!signature.results.empty()) out += " -> " + spell_list(signature.results);
  if (signature.raises) out += " raises " + spell_list(signature.raised);
  return out;
}

std::string SpellPosition(const ir::Module& module, const ir::Position& position) {
  if (position.line == 0) return "";
  const std::string column = position.column == 0 ? "" : absl::StrCat(":", position.column);
  return absl::StrCat(" at ", Quoted(module.source_files[position.file]), ":", position.line,
                      column);
}

std::string SpellConstantOrGlobal(const ir::Module& module, const ir::Value& value,
                                  TypeId expected) {
  if (value.is_global()) return WithSigil('@', module.globals[value.global()].name);
  if (value.type == ir::kBool) return value.bits != 0 ? "true" : "false";
  if (!expected.valid()) expected = ir::IsFloat(value.type) ? ir::kF64 : ir::kI64;
  const std::string type =
      value.type == expected ? "" : absl::StrCat(ir::kPrimitiveNames[value.type.index], " ");
  if (value.type == ir::kF32) return type + SpellFloat<float>(static_cast<uint32_t>(value.bits));
  if (value.type == ir::kF64) return type + SpellFloat<double>(value.bits);
  return absl::StrCat(type, value.type == ir::kV128 ? 0 : ir::SignExtend(value.bits, value.type));
}

}  // namespace ingot::formats
