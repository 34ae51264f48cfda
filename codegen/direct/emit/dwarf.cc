#include <dwarf.h>

#include <algorithm>
#include <map>

#include "codegen/direct/emit/bytes.h"
#include "codegen/direct/emit/tables.h"

namespace ingot::codegen::direct {
namespace {

constexpr uint16_t kVersion = 4;

enum Abbreviation : uint8_t { kEnd, kUnit, kAbstract, kConcrete, kInlined };

// Each has its number, its tag, whether it has children, and its attributes with their forms.
// clang-format off
constexpr uint8_t kAbbreviations[] = {
    kUnit, DW_TAG_compile_unit, DW_CHILDREN_yes,
        DW_AT_producer, DW_FORM_string, DW_AT_language, DW_FORM_data1, DW_AT_name, DW_FORM_string,
        DW_AT_stmt_list, DW_FORM_sec_offset, DW_AT_low_pc, DW_FORM_addr,
        DW_AT_high_pc, DW_FORM_data4, 0, 0,
    kAbstract, DW_TAG_subprogram, DW_CHILDREN_no,
        DW_AT_name, DW_FORM_string, DW_AT_decl_file, DW_FORM_udata, DW_AT_decl_line, DW_FORM_udata,
        DW_AT_inline, DW_FORM_data1, 0, 0,
    kConcrete, DW_TAG_subprogram, DW_CHILDREN_yes,
        DW_AT_name, DW_FORM_string, DW_AT_decl_file, DW_FORM_udata, DW_AT_decl_line, DW_FORM_udata,
        DW_AT_artificial, DW_FORM_flag, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4,
        0, 0,
    kInlined, DW_TAG_inlined_subroutine, DW_CHILDREN_yes,
        DW_AT_abstract_origin, DW_FORM_ref4, DW_AT_ranges, DW_FORM_sec_offset,
        DW_AT_call_file, DW_FORM_udata, DW_AT_call_line, DW_FORM_udata, 0, 0,
    kEnd};
// clang-format on

// How many operands each standard operation of a line program has.
constexpr uint8_t kOperandCounts[] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
// A special operation advances the line by as many as this, from the base on.
constexpr int8_t kLineBase = -5;
constexpr uint8_t kLineRange = 14, kFirstSpecial = std::size(kOperandCounts) + 1;

class Dwarf {
 public:
  Dwarf(const Emitted& code, absl::Span<const Location> locations, const SourceScopes& scopes,
        const ir::Module& module, ObjectWriter& object)
      : code_(code),
        locations_(locations),
        source_scopes_(scopes),
        scopes_(scopes.scopes()),
        module_(module),
        object_(object),
        ranges_(scopes_.size()),
        children_(scopes_.size()) {}

  void Write() {
    for (const Section section : {Section::kDebugAbbreviations, Section::kDebugInfo,
                                  Section::kDebugLines, Section::kDebugRanges}) {
      object_.StartOf(section);
    }
    Put(object_.Bytes(Section::kDebugAbbreviations), kAbbreviations);
    FindStretches();
    WriteLines();
    FindRanges();
    WriteInfo();
  }

 private:
  // Code from one location.
  struct Stretch {
    Range code;
    Location location;
  };

  Operand In(Section section, size_t offset = 0) {
    return Operand::Symbol(object_.StartOf(section), static_cast<int64_t>(offset));
  }
  // Files are numbered from 1, and the last stands for an unknown one.
  uint32_t FileOf(ir::Position position) const {
    return 1 + (position.line == 0 ? module_.source_files.size() : position.file);
  }
  absl::string_view NameOfFile(size_t index) const {
    const bool is_known =
        index < module_.source_files.size() && module_.source_files[index][0] != '\0';
    return is_known ? absl::string_view(module_.source_files[index]) : "<unknown>";
  }

  void FindStretches() {
    Emitted::Mark last = {code_.start, 0};
    const auto close = [&](Emitted::Mark next) {
      if (next.offset > last.offset) {
        stretches_.push_back({{last.offset, next.offset}, locations_[last.what]});
      }
      last = next;
    };
    close({code_.body, 0});
    std::ranges::for_each(code_.locations, close);
    close({code_.end, 0});
  }

  void WriteLineHeader(std::string& bytes) {
    Put(bytes, kVersion);
    const size_t header = OpenRecord(bytes);
    // The least size of an instruction, the operations in one, and that rows are statements.
    Put(bytes, std::array<uint8_t, 3>{1, 1, 1});
    Put(bytes, kLineBase);
    Put(bytes, kLineRange);
    Put(bytes, kFirstSpecial);
    Put(bytes, kOperandCounts);
    PutText(bytes, "");  // No folders.
    for (size_t file = 0; file <= module_.source_files.size(); ++file) {
      PutText(bytes, NameOfFile(file));
      Put(bytes, std::array<uint8_t, 3>{});  // No folder, time or size.
    }
    PutText(bytes, "");
    CloseRecord(bytes, header);
  }

  static void AddRow(std::string& bytes, uint32_t code_step, int64_t line_step) {
    const int64_t special = line_step - kLineBase + int64_t{kLineRange} * code_step + kFirstSpecial;
    if (line_step >= kLineBase && line_step < kLineBase + kLineRange && special <= UINT8_MAX) {
      return Put<uint8_t>(bytes, special);
    }
    Put<uint8_t>(bytes, DW_LNS_advance_pc);
    PutUnsigned(bytes, code_step);
    Put<uint8_t>(bytes, DW_LNS_advance_line);
    PutSigned(bytes, line_step);
    Put<uint8_t>(bytes, DW_LNS_copy);
  }

  void WriteLines() {
    std::string& bytes = object_.Bytes(Section::kDebugLines);
    const size_t record = OpenRecord(bytes);
    WriteLineHeader(bytes);
    Put(bytes, std::array<uint8_t, 3>{0, 1 + kWordBytes, DW_LNE_set_address});
    object_.PutAddress(Section::kDebugLines, In(Section::kText, code_.start));
    ir::Position now = {.file = 1, .line = 1};
    uint32_t offset = code_.start;
    const auto set = [&](uint8_t operation, uint32_t& current, uint32_t wanted) {
      if (std::exchange(current, wanted) == wanted) return;
      Put(bytes, operation);
      PutUnsigned(bytes, wanted);
    };
    for (const auto& [code, location] : stretches_) {
      const ir::Position source = source_scopes_.PositionIn(location.scope, location.position);
      const ir::Position row = {FileOf(source), std::max(source.line, 1u), source.column};
      if (row == now && code.begin > code_.body) continue;
      set(DW_LNS_set_file, now.file, row.file);
      set(DW_LNS_set_column, now.column, row.column);
      if (code.begin == code_.body) Put<uint8_t>(bytes, DW_LNS_set_prologue_end);
      AddRow(bytes, code.begin - offset, int64_t{row.line} - now.line);
      offset = code.begin;
      now = row;
    }
    Put<uint8_t>(bytes, DW_LNS_advance_pc);
    PutUnsigned(bytes, code_.end - offset);
    Put(bytes, std::array<uint8_t, 3>{0, 1, DW_LNE_end_sequence});
    CloseRecord(bytes, record);
  }

  // A scope's code includes that of the scopes inside it.
  void FindRanges() {
    for (const auto& [code, location] : stretches_) {
      for (uint32_t scope = location.scope; scope != 0; scope = scopes_[scope].parent) {
        std::vector<Range>& ranges = ranges_[scope];
        if (ranges.empty()) children_[scopes_[scope].parent].push_back(scope);
        if (ranges.empty() || ranges.back().end != code.begin) ranges.push_back(code);
        ranges.back().end = code.end;
      }
    }
  }

  void PutDeclaration(std::string& bytes, const ir::SourceFunction& function) const {
    PutText(bytes, function.name);
    PutUnsigned(bytes, FileOf(function.position));
    PutUnsigned(bytes, function.position.line);
  }

  void PutExtent() {
    object_.PutAddress(Section::kDebugInfo, In(Section::kText, code_.start));
    Put<uint32_t>(object_.Bytes(Section::kDebugInfo), code_.end - code_.start);
  }

  void WriteInlined(std::string& bytes, uint32_t index) {
    const SourceScopes::Scope& scope = scopes_[index];
    std::string& lists = object_.Bytes(Section::kDebugRanges);
    Put(bytes, kInlined);
    Put(bytes, origins_[scope.source]);
    object_.PutOffset(Section::kDebugInfo, In(Section::kDebugRanges, lists.size()));
    PutUnsigned(bytes, FileOf(scope.call));
    PutUnsigned(bytes, scope.call_line);
    for (const Range range : ranges_[index]) {
      Put(lists, std::array<uint64_t, 2>{range.begin - code_.start, range.end - code_.start});
    }
    Put(lists, std::array<uint64_t, 2>{});
  }

  void WriteInfo() {
    std::string& bytes = object_.Bytes(Section::kDebugInfo);
    const size_t record = OpenRecord(bytes);
    Put(bytes, kVersion);
    object_.PutOffset(Section::kDebugInfo, In(Section::kDebugAbbreviations));
    Put<uint8_t>(bytes, kWordBytes);
    Put(bytes, kUnit);
    PutText(bytes, "Ingot");
    Put<uint8_t>(bytes, DW_LANG_C);
    PutText(bytes, NameOfFile(0));
    object_.PutOffset(Section::kDebugInfo, In(Section::kDebugLines));
    PutExtent();

    for (size_t scope = 1; scope < scopes_.size(); ++scope) {
      if (ranges_[scope].empty()) continue;
      if (!origins_.try_emplace(scopes_[scope].source, bytes.size()).second) continue;
      Put(bytes, kAbstract);
      PutDeclaration(bytes, scopes_[scope].function);
      Put<uint8_t>(bytes, DW_INL_inlined);
    }
    Put(bytes, kConcrete);
    PutDeclaration(bytes, scopes_[0].function);
    Put<uint8_t>(bytes, !scopes_[0].source);
    PutExtent();
    for (std::vector<absl::Span<const uint32_t>> open = {children_[0]}; !open.empty();) {
      if (open.back().empty()) {
        Put(bytes, kEnd);
        open.pop_back();
        continue;
      }
      const uint32_t scope = open.back().front();
      open.back().remove_prefix(1);
      WriteInlined(bytes, scope);
      open.emplace_back(children_[scope]);
    }
    Put(bytes, kEnd);
    CloseRecord(bytes, record);
  }

  const Emitted& code_;
  const absl::Span<const Location> locations_;
  const SourceScopes& source_scopes_;
  const std::vector<SourceScopes::Scope>& scopes_;
  const ir::Module& module_;
  ObjectWriter& object_;
  std::vector<Stretch> stretches_;
  std::vector<std::vector<Range>> ranges_;               // By scope.
  std::vector<std::vector<uint32_t>> children_;          // By scope: those that have code.
  std::map<std::optional<uint32_t>, uint32_t> origins_;  // By source function: its entry.
};

}  // namespace

void WriteDebugInfo(const Emitted& code, absl::Span<const Location> locations,
                    const SourceScopes& scopes, const ir::Module& module, ObjectWriter& object) {
  Dwarf(code, locations, scopes, module, object).Write();
}

}  // namespace ingot::codegen::direct
