// Reads a module's sections.
#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "pipeline/formats/wasm/binary/instructions.h"
#include "pipeline/formats/wasm/binary/syntax.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats::wasm {
namespace {

constexpr absl::string_view kMagic("\0asm", 4);
constexpr uint32_t kVersion = 1, kComponentLayer = 1;
constexpr uint32_t kMostItems = 1'000'000, kMostLinks = 100'000, kMostTables = 100'000,
                   kMostMemories = 100;
constexpr uint64_t kMostNarrowPages = 1 << 16, kMostWidePages = uint64_t{1} << 48;
constexpr uint8_t kCustomSection = 0, kFunctionNames = 1, kTableWithInitial = 0x40;

class Decoder {
 public:
  explicit Decoder(absl::string_view bytes) : syntax_{bytes}, cursor_(bytes, {0, bytes.size()}) {}

  Syntax Run() && {
    ReadPreamble();
    for (Cursor sections = cursor_; !sections.AtEnd();) {
      const size_t start = sections.offset();
      const uint8_t id = sections.Byte();
      cursor_ = Cursor(syntax_.bytes, sections.Sized());
      if (id != kCustomSection) {
        ReadSection(id, start);
      } else if (cursor_.Name() == "name") {
        names_ = cursor_;
      }
    }
    const size_t end = syntax_.bytes.size();
    if (next_body_ != syntax_.functions.size() - imported_functions_) {
      FailAt(end, "function and code section have inconsistent lengths");
    }
    if (syntax_.has_data_count && data_count_ != syntax_.data.size()) {
      FailAt(end, "data count and data section have inconsistent lengths");
    }
    if (names_) ReadNames(*names_);
    return std::move(syntax_);
  }

 private:
  void ReadPreamble() {
    if (!absl::StartsWith(syntax_.bytes, kMagic)) {
      const absl::string_view text =
          absl::StripLeadingAsciiWhitespace(WithoutByteOrderMark(syntax_.bytes));
      const bool is_text = absl::StartsWith(text, "(") || absl::StartsWith(text, ";;");
      FailAt(0, is_text ? "this is WebAssembly's text format; `wasm-tools parse` converts it"
                        : "magic header not detected: this is no WebAssembly module");
    }
    cursor_.Fixed(kMagic.size());
    const uint64_t version = cursor_.Fixed(4);
    if (version >> 16 == kComponentLayer) RefuseAt(kMagic.size(), "components, only core modules");
    if (version != kVersion) FailAt(kMagic.size(), "unknown binary version ", version);
  }

  void ReadSection(uint8_t id, size_t start) {
    struct Section {
      uint8_t id;
      void (Decoder::*read)();
      const char* entries;  // Null if it is no vector.
      uint32_t limit = kMostItems;
    };
    // In the order that they must have.
    static constexpr Section kSections[] = {
        {1, &Decoder::ReadType, "types"},          {2, &Decoder::ReadImport, "imports", kMostLinks},
        {3, &Decoder::ReadFunction, "functions"},  {4, &Decoder::ReadTable, "tables", kMostTables},
        {5, &Decoder::ReadMemory, "memories"},     {13, &Decoder::ReadTag, "tags"},
        {6, &Decoder::ReadGlobal, "globals"},      {7, &Decoder::ReadExport, "exports", kMostLinks},
        {8, &Decoder::ReadStart, nullptr},         {9, &Decoder::ReadElements, "element segments"},
        {12, &Decoder::ReadDataCount, nullptr},    {10, &Decoder::ReadBody, "functions"},
        {11, &Decoder::ReadData, "data segments"},
    };
    const Section* section = std::ranges::find(kSections, id, &Section::id);
    if (section == std::end(kSections)) FailAt(start, "malformed section id ", id);
    if (section - kSections < next_section_)
      FailAt(start, "section ", id, " is out of order, or repeated");
    next_section_ = section - kSections + 1;
    uint32_t count =
        section->entries != nullptr ? cursor_.Count(section->entries, section->limit) : 1;
    for (; count > 0; --count) (this->*section->read)();
    if (!cursor_.AtEnd()) FailAt(cursor_.offset(), "section size mismatch");
  }

  template <typename Element>
  uint32_t ReadIndex(const std::vector<Element>& all, absl::string_view what) {
    const size_t start = cursor_.offset();
    const uint32_t index = cursor_.U32();
    Find(all, index, what, start);
    return index;
  }

  uint32_t ReadFunctionType() {
    const size_t start = cursor_.offset();
    const uint32_t index = cursor_.U32();
    syntax_.types.Expect(index, INGOT_WASM_FUNC, start);
    return index;
  }

  uint32_t ReadDeclaredFunction() {
    const uint32_t index = ReadIndex(syntax_.functions, "function");
    syntax_.functions[index].is_declared = true;
    return index;
  }

  // Finds the end of a constant expression, which is checked when it is translated.
  Range ReadExpression() {
    const size_t start = cursor_.offset();
    for (Instruction instruction; instruction.opcode != kEnd;) {
      ReadInstruction(cursor_, syntax_.types, instruction);
      if (!IsConstant(instruction.opcode))
        FailAt(instruction.offset, "constant expression required");
      if (instruction.opcode != kRefFunc) continue;
      Find(syntax_.functions, instruction.first, "function", instruction.offset);
      syntax_.functions[instruction.first].is_declared = true;
    }
    return {start, cursor_.offset()};
  }

  Limits ReadLimits(uint64_t narrow_bound, uint64_t wide_bound) {
    constexpr uint8_t kHasMost = 1, kIsShared = 2, kIsWide = 4, kHasPageSize = 8;
    const size_t start = cursor_.offset();
    const uint8_t flags = cursor_.Byte();
    if (flags >= 2 * kHasPageSize) FailAt(start, "malformed limits flags");
    if ((flags & kIsShared) != 0) RefuseAt(start, "threads, and this memory or table is shared");
    if ((flags & kHasPageSize) != 0) RefuseAt(start, "custom page sizes");
    Limits limits{.least = cursor_.Unsigned(64), .is_wide = (flags & kIsWide) != 0};
    if ((flags & kHasMost) != 0) limits.most = cursor_.Unsigned(64);
    const uint64_t bound = limits.is_wide ? wide_bound : narrow_bound;
    if (limits.least > bound || limits.most > bound)
      FailAt(start, "the size must be at most ", bound);
    if (limits.least > limits.most.value_or(bound)) {
      FailAt(start, "size minimum must not be greater than maximum");
    }
    return limits;
  }

  void ReadType() { syntax_.types.ReadGroup(cursor_); }
  void ReadFunction() { syntax_.functions.emplace_back().type = ReadFunctionType(); }

  Table& ReadTableType() {
    const ValueType element = syntax_.types.ReadReferenceType(cursor_);
    return syntax_.tables.emplace_back(Table{{}, ReadLimits(UINT32_MAX, UINT64_MAX), element});
  }

  void ReadTable() {
    const size_t start = cursor_.offset();
    const bool has_initial = cursor_.Accept(kTableWithInitial);
    if (has_initial && cursor_.Byte() != 0) FailAt(start, "malformed table");
    Table& table = ReadTableType();
    if (has_initial) table.initial = ReadExpression();
    if (!has_initial && !table.element.is_nullable) {
      FailAt(start, "type mismatch: a table of ", table.element.Describe(),
             " needs an initial value");
    }
  }

  void ReadMemory() {
    if (syntax_.memories.size() == kMostMemories) {
      FailAt(cursor_.offset(), "more than the limit of ", kMostMemories, " memories");
    }
    syntax_.memories.push_back({{}, ReadLimits(kMostNarrowPages, kMostWidePages)});
  }

  void ReadTag() {
    const size_t start = cursor_.offset();
    if (cursor_.Byte() != 0) FailAt(start, "malformed tag attribute");
    const uint32_t type = syntax_.tags.emplace_back().type = ReadFunctionType();
    if (!syntax_.types[type].results.empty()) FailAt(start, "non-empty tag result type");
  }

  Global& ReadGlobalType() {
    Global& global = syntax_.globals.emplace_back();
    global.type = syntax_.types.ReadValueType(cursor_);
    global.is_mutable = syntax_.types.ReadMutability(cursor_);
    return global;
  }

  void ReadGlobal() {
    Global& global = ReadGlobalType();
    global.initial = ReadExpression();
  }

  void ReadImport() {
    Link link{.offset = cursor_.offset()};
    link.module = cursor_.Name();
    link.name = cursor_.Name();
    link.kind = cursor_.Byte();
    const auto import_last = [&](auto& items) {
      link.index = items.size() - 1;
      items.back().import = syntax_.imports.size();
      syntax_.imports.push_back(link);
    };
    switch (link.kind) {
      case INGOT_WASM_FUNCTION:
        ReadFunction();
        syntax_.functions.back().name = link.name;
        ++imported_functions_;
        return import_last(syntax_.functions);
      case INGOT_WASM_TABLE:
        ReadTableType();
        return import_last(syntax_.tables);
      case INGOT_WASM_MEMORY:
        ReadMemory();
        return import_last(syntax_.memories);
      case INGOT_WASM_GLOBAL:
        ReadGlobalType();
        return import_last(syntax_.globals);
      case INGOT_WASM_TAG:
        ReadTag();
        return import_last(syntax_.tags);
      default:
        FailAt(cursor_.offset() - 1, "malformed import kind");
    }
  }

  void ReadExport() {
    Link& link = syntax_.exports.emplace_back(Link{.offset = cursor_.offset()});
    link.name = cursor_.Name();
    link.kind = cursor_.Byte();
    if (!export_names_.insert(link.name).second) {
      FailAt(link.offset, "duplicate export name \"", absl::CHexEscape(link.name.substr(0, 100)),
             "\"");
    }
    const auto export_one = [&](auto& items, absl::string_view what) {
      link.index = ReadIndex(items, what);
      items[link.index].is_exported = true;
    };
    switch (link.kind) {
      case INGOT_WASM_FUNCTION:
        export_one(syntax_.functions, "function");
        syntax_.functions[link.index].is_declared = true;
        syntax_.functions[link.index].name = link.name;
        return;
        // clang-format off
      case INGOT_WASM_TABLE: return export_one(syntax_.tables, "table");
      case INGOT_WASM_MEMORY: return export_one(syntax_.memories, "memory");
      case INGOT_WASM_GLOBAL: return export_one(syntax_.globals, "global");
      case INGOT_WASM_TAG: return export_one(syntax_.tags, "tag");
      default: FailAt(cursor_.offset() - 1, "malformed export kind");
        // clang-format on
    }
  }

  void ReadStart() {
    const size_t start = cursor_.offset();
    syntax_.start = ReadIndex(syntax_.functions, "function");
    const DefinedType& type = syntax_.TypeOfFunction(*syntax_.start);
    if (!type.params.empty() || !type.results.empty()) {
      FailAt(start, "the start function must take and give nothing");
    }
  }

  template <typename Target>
  Placement ReadPlacement(const std::vector<Target>& all, absl::string_view what, bool has_index) {
    const size_t start = cursor_.offset();
    const uint32_t target = has_index ? cursor_.U32() : 0;
    Find(all, target, what, start);
    return {target, ReadExpression()};
  }

  void ReadElements() {
    constexpr uint32_t kIsInactive = 1, kHasIndexOrDeclares = 2, kHasExpressions = 4;
    const size_t start = cursor_.offset();
    const uint32_t flags = cursor_.U32();
    if (flags >= 2 * kHasExpressions) FailAt(start, "malformed elements segment kind");
    const uint32_t mode = flags & ~kHasExpressions;
    const bool has_expressions = flags != mode;
    ElementSegment segment{.type = {INGOT_WASM_FUNC, has_expressions},
                           .is_passive = mode == kIsInactive};
    if ((mode & kIsInactive) == 0) {
      segment.placement = ReadPlacement(syntax_.tables, "table", mode == kHasIndexOrDeclares);
    }
    if (mode != 0 && has_expressions) segment.type = syntax_.types.ReadReferenceType(cursor_);
    if (mode != 0 && !has_expressions && cursor_.Byte() != 0)
      FailAt(start, "malformed element kind");
    for (uint32_t count = cursor_.Count("elements"); count > 0; --count) {
      if (has_expressions) {
        segment.expressions.push_back(ReadExpression());
      } else {
        segment.functions.push_back(ReadDeclaredFunction());
      }
    }
    if (segment.placement &&
        !syntax_.types.IsSubtype(segment.type, syntax_.tables[segment.placement->target].element)) {
      FailAt(start, "type mismatch: the table cannot hold ", segment.type.Describe());
    }
    syntax_.elements.push_back(std::move(segment));
  }

  void ReadDataCount() {
    syntax_.has_data_count = true;
    data_count_ = cursor_.U32();
  }

  void ReadBody() {
    const size_t index = imported_functions_ + next_body_++;
    if (index >= syntax_.functions.size()) {
      FailAt(cursor_.offset(), "function and code section have inconsistent lengths");
    }
    syntax_.functions[index].body = cursor_.Sized();
  }

  void ReadData() {
    constexpr uint32_t kPassive = 1, kActiveWithIndex = 2;
    const size_t start = cursor_.offset();
    const uint32_t mode = cursor_.U32();
    if (mode > kActiveWithIndex) FailAt(start, "malformed data segment kind");
    DataSegment& segment = syntax_.data.emplace_back();
    if (mode != kPassive) {
      segment.placement = ReadPlacement(syntax_.memories, "memory", mode == kActiveWithIndex);
    }
    segment.bytes = cursor_.Bytes();
  }

  // A fault in a custom section does not make a module invalid, so the names up to it are kept.
  void ReadNames(Cursor subsections) try {
    while (subsections.Byte() != kFunctionNames) subsections.Sized();
    cursor_ = Cursor(syntax_.bytes, subsections.Sized());
    for (uint32_t count = cursor_.Count("names"); count > 0; --count) {
      const uint32_t index = ReadIndex(syntax_.functions, "function");
      syntax_.functions[index].name = cursor_.Name();
    }
  } catch (const Fault&) {
    return;
  }

  Syntax syntax_;
  Cursor cursor_;
  std::optional<Cursor> names_;
  ptrdiff_t next_section_ = 0;
  size_t imported_functions_ = 0, next_body_ = 0, data_count_ = 0;
  absl::flat_hash_set<absl::string_view> export_names_;
};

}  // namespace

Syntax Decode(absl::string_view bytes) { return Decoder(bytes).Run(); }

const Item& Syntax::ItemOf(const Link& link) const {
  if (link.kind == INGOT_WASM_FUNCTION) return functions[link.index];
  if (link.kind == INGOT_WASM_TABLE) return tables[link.index];
  if (link.kind == INGOT_WASM_MEMORY) return memories[link.index];
  if (link.kind == INGOT_WASM_GLOBAL) return globals[link.index];
  return tags[link.index];
}

const Link* Syntax::FindExport(absl::string_view name, uint8_t kind) const {
  const auto found = std::ranges::find(exports, name, &Link::name);
  return found != exports.end() && found->kind == kind ? &*found : nullptr;
}

}  // namespace ingot::formats::wasm
