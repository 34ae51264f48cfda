#include "pipeline/formats/wasm/c_header.h"

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "pipeline/formats/wasm/symbols.h"

namespace ingot::formats::wasm {
namespace {

struct CType {
  absl::string_view name;
  absl::string_view member;  // Of an IngotWasmValue.
};

CType CTypeOf(ValueType type) {
  // By code, from INGOT_WASM_V128 on.
  constexpr CType kNumbers[] = {{"IngotWasmVector", "v128"},
                                {"double", "f64"},
                                {"float", "f32"},
                                {"int64_t", "i64"},
                                {"int32_t", "i32"}};
  return type.is_reference() ? CType{"IngotRef", "ref"} : kNumbers[type.code - INGOT_WASM_V128];
}

// Octal escapes have a fixed length, and leave no trigraph.
std::string Literal(absl::string_view bytes) {
  std::string literal = "\"";
  for (const char byte : bytes) {
    const bool is_plain = absl::ascii_isprint(byte) && byte != '"' && byte != '\\' && byte != '?';
    literal +=
        is_plain ? std::string(1, byte) : absl::StrFormat("\\%03o", static_cast<uint8_t>(byte));
  }
  return literal + "\"";
}

// One result is returned. Several go through pointers, after the parameters.
std::string Prototype(absl::string_view name, const DefinedType& type) {
  std::vector<std::string> params;
  for (const ValueType param : type.params)
    params.push_back(absl::StrCat(CTypeOf(param).name, " p", params.size()));
  for (size_t index = 0; type.results.size() > 1 && index < type.results.size(); ++index) {
    params.push_back(absl::StrCat(CTypeOf(type.results[index]).name, "* r", index));
  }
  return absl::StrCat(type.results.size() == 1 ? CTypeOf(type.results[0]).name : "void", " ", name,
                      "(", params.empty() ? "void" : absl::StrJoin(params, ", "), ")");
}

std::string CallOfItem(const DefinedType& type) {
  std::string code = absl::StrCat("  IngotWasmValue values[",
                                  1 + type.params.size() + type.results.size(), "];\n");
  size_t next = 1;
  const auto next_value = [&](ValueType each) {
    return absl::StrCat("values[", next++, "].", CTypeOf(each).member);
  };
  for (size_t index = 0; index < type.params.size(); ++index) {
    absl::StrAppend(&code, "  ", next_value(type.params[index]), " = p", index, ";\n");
  }
  code += "  ingot_wasm_call(item, values);\n";
  for (size_t index = 0; index < type.results.size(); ++index) {
    const std::string target =
        type.results.size() == 1 ? "return " : absl::StrCat("*r", index, " = ");
    absl::StrAppend(&code, "  ", target, next_value(type.results[index]), ";\n");
  }
  return code;
}

std::string DefineExport(const Syntax& syntax, const Link& link, absl::string_view name,
                         absl::string_view module) {
  std::string prototype = absl::StrCat("IngotMemory* ", name, "(void)");
  std::string use = "  return ingot_wasm_memory(item);\n";
  if (link.kind != INGOT_WASM_MEMORY) {
    const DefinedType type = link.kind == INGOT_WASM_FUNCTION
                                 ? syntax.TypeOfFunction(link.index)
                                 : DefinedType{.results = {syntax.globals[link.index].type}};
    prototype = Prototype(name, type);
    use = CallOfItem(type);
  }
  return absl::StrCat("static inline ", prototype, " {\n  static const IngotWasmItem* item;\n",
                      "  if (!item) item = ingot_wasm_export(", module, ", ", Literal(link.name),
                      ", ", link.name.size(), ", ", Literal(SignatureOf(syntax, link)), ");\n", use,
                      "}\n\n");
}

std::string DeclareImport(const Syntax& syntax, const Link& link, const std::string& symbol) {
  if (link.kind == INGOT_WASM_FUNCTION) return Prototype(symbol, syntax.TypeOfFunction(link.index));
  if (link.kind == INGOT_WASM_MEMORY) return absl::StrCat("IngotMemory* ", symbol, "(void)");
  return absl::StrCat("extern const ", CTypeOf(syntax.globals[link.index].type).name, " ", symbol);
}

}  // namespace

std::string WriteHeader(const Syntax& syntax, absl::string_view prefix,
                        absl::string_view library_name) {
  const std::string module = ModuleSymbol(library_name);
  std::string stem = Mangle(prefix);
  if (stem.empty() || absl::ascii_isdigit(stem[0])) stem.insert(0, "wasm");
  std::set<std::string> taken;
  std::string imports, exports;
  for (const Link& link : syntax.imports) {
    const std::string& symbol = link.host_symbol;
    if (symbol.empty() || !taken.insert(symbol).second) continue;
    absl::StrAppend(&imports, DeclareImport(syntax, link, symbol), ";\n");
  }
  for (size_t index = 0; index < syntax.exports.size(); ++index) {
    const Link& link = syntax.exports[index];
    if (link.kind == INGOT_WASM_TABLE || link.kind == INGOT_WASM_TAG) continue;
    std::string name = absl::StrCat(stem, "_", Mangle(link.name));
    while (!taken.insert(name).second) absl::StrAppend(&name, "_", index);
    exports += DefineExport(syntax, link, name, module);
  }
  if (!imports.empty())
    imports = "/* The imports. Define those that no other module exports. */\n" + imports + "\n";
  constexpr absl::string_view kIfCpp = "#ifdef __cplusplus\n";
  return absl::StrCat(
      "/* Written by Ingot: the interface of a WebAssembly module. */\n#pragma once\n\n",
      "#include <ingot/wasm.h>\n\n", kIfCpp, "extern \"C\" {\n#endif\n\nIngotWasmModule ", module,
      ";\n\n", imports, exports, kIfCpp, "}\n#endif\n");
}

}  // namespace ingot::formats::wasm
