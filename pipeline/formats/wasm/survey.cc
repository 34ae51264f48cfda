#include "pipeline/formats/wasm/survey.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "pipeline/formats/wasm/binary/instructions.h"
#include "pipeline/formats/wasm/symbols.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats::wasm {
namespace {

constexpr uint64_t kMostLocals = 50'000;
constexpr size_t kLongestName = 200;

bool PassesReferences(const Syntax& syntax, const Link& link) {
  if (link.kind == INGOT_WASM_GLOBAL) return syntax.globals[link.index].type.is_reference();
  if (link.kind != INGOT_WASM_FUNCTION) return link.kind != INGOT_WASM_MEMORY;
  const DefinedType& type = syntax.TypeOfFunction(link.index);
  return std::ranges::any_of(type.params, &ValueType::is_reference) ||
         std::ranges::any_of(type.results, &ValueType::is_reference);
}

void SurveyCode(const Syntax& syntax, uint32_t function, Survey& survey) try {
  Cursor cursor(syntax.bytes, syntax.functions[function].body);
  ReadLocals(cursor, syntax.types, DefinedType());
  for (Instruction instruction; !cursor.AtEnd();) {
    ReadInstruction(cursor, syntax.types, instruction);
    const uint32_t opcode = instruction.opcode;
    survey.may_throw |= IsWithin(opcode, kThrow, kThrowRef);
    const bool changes_table = opcode == kTableSet || opcode == kTableInit ||
                               opcode == kTableCopy || opcode == kTableGrow || opcode == kTableFill;
    const uint32_t table = opcode == kTableInit ? instruction.second : instruction.first;
    if (changes_table && table < syntax.tables.size()) survey.is_table_changed[table] = true;
  }
} catch (Fault& fault) {
  fault.function = DescribeFunction(syntax, function);
  throw;
}

}  // namespace

Survey::Survey(const Syntax& syntax, bool is_a_library) : is_library(is_a_library) {
  for (const Link& import : syntax.imports) {
    if (IsWasi(import)) WasiSymbol(syntax, import);
  }
  // Even a function of numbers may be put in a table, and cast there to its real type.
  is_open = !std::ranges::all_of(syntax.imports, [](const Link& link) {
    return IsWasi(link) || link.kind == INGOT_WASM_MEMORY;
  });
  is_open |= std::ranges::any_of(syntax.exports, [&](const Link& link) {
    return IsOffered(link) && PassesReferences(syntax, link);
  });
  may_throw = is_open;
  for (const Table& table : syntax.tables) {
    is_table_changed.push_back(table.import || (table.is_exported && is_library));
  }
  for (uint32_t index = 0; index < syntax.functions.size(); ++index) {
    if (!syntax.functions[index].import) SurveyCode(syntax, index, *this);
  }
}

bool Survey::IsOffered(const Link& exported) const {
  return is_library || (exported.kind != INGOT_WASM_TABLE && exported.kind != INGOT_WASM_TAG);
}

std::vector<LocalRun> ReadLocals(Cursor& cursor, const Types& types, const DefinedType& function) {
  std::vector<LocalRun> runs;
  uint64_t end = 0;
  for (const ValueType param : function.params) runs.push_back({++end, param});
  for (uint32_t count = cursor.Count("runs of locals"); count > 0; --count) {
    const size_t start = cursor.offset();
    end += cursor.U32();
    if (end > kMostLocals) FailAt(start, "too many locals: the limit is ", kMostLocals);
    runs.push_back({end, types.ReadValueType(cursor)});
  }
  return runs;
}

std::string DescribeFunction(const Syntax& syntax, uint32_t index) {
  const absl::string_view name = syntax.functions[index].name;
  return name.empty() ? absl::StrCat(index) : absl::StrCat(index, " (", PrintableName(name), ")");
}

std::string PrintableName(absl::string_view name) {
  std::string printable = ReplaceInvalidUtf8(name.substr(0, kLongestName), "?");
  std::ranges::replace_if(printable, absl::ascii_iscntrl, '?');
  return printable;
}

}  // namespace ingot::formats::wasm
