#include "codegen/units/object_merger.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "codegen/units/elf_object.h"
#include "codegen/units/elf_writer.h"
#include "codegen/units/trace_order.h"
#include "ingot/abi.h"
#include "pipeline/support/status_macros.h"

// All targets use little-endian ELF64 with explicit addends, so relocations are only moved.
namespace ingot::codegen {
namespace {

constexpr uint64_t kLargestAlignment = 4096;
// Each may bring a section of relocations, and all their numbers must fit a symbol's st_shndx.
constexpr size_t kMostSections = SHN_LORESERVE / 2 - 1;

absl::StatusOr<ElfObject> ReadUnitObject(absl::string_view bytes) {
  INGOT_ASSIGN_OR_RETURN(ElfObject object, ReadElfObject(bytes));
  if (FindTargetOfElf(object.header.e_machine) == nullptr) {
    return MalformedObject("it is for no target");
  }
  if (object.symbols.empty()) return MalformedObject("it has no symbols");
  // Only a global of one word can be all zeros, and its symbol takes more room than that.
  uint64_t zeros_left = bytes.size();
  for (const ElfObject::Section& section : object.sections) {
    const Elf64_Shdr& header = section.header;
    if (header.sh_addralign > kLargestAlignment || std::popcount(header.sh_addralign) > 1) {
      return MalformedObject("a section has a wrong alignment");
    }
    if (header.sh_type != SHT_NOBITS) continue;
    if (header.sh_size > zeros_left) return MalformedObject("it asks for too many zeros");
    zeros_left -= header.sh_size;
  }
  for (const auto& [entry, name] : object.symbols) {
    if (ELF64_ST_TYPE(entry.st_info) != STT_FILE && entry.st_shndx >= object.sections.size()) {
      return MalformedObject("a symbol is in no section");
    }
  }
  return object;
}

class Merger {
 public:
  explicit Merger(const Units& units) : units_(units), of_unit_symbol_(units.symbols.size(), 0) {}

  absl::Status Add(const Unit& unit, const ElfObject& object) {
    header_ = object.header;
    std::vector<Place> places;
    for (const ElfObject::Section& section : object.sections) {
      const uint32_t type = section.header.sh_type;
      const bool is_table = type == SHT_SYMTAB || type == SHT_STRTAB || type == SHT_RELA;
      if (type == SHT_NULL || is_table) {
        places.emplace_back();
      } else if (section.name == INGOT_TRACE_SECTION) {
        places.push_back(AddTrace(section, unit.frame_names));
      } else {
        places.push_back(AddSection(section));
      }
    }
    if (file_.section_count() > kMostSections) return MalformedObject("it has too many sections");

    std::vector<Reference> references;
    for (const auto& [entry, name] : object.symbols) {
      INGOT_ASSIGN_OR_RETURN(references.emplace_back(), AddSymbol(unit, name, entry, places));
    }
    for (const ElfObject::Section& section : object.sections) {
      for (Elf64_Rela relocation : section.relocations) {
        const Place& place = places[section.header.sh_info];
        const Reference& reference = references[ELF64_R_SYM(relocation.r_info)];
        relocation.r_offset += place.offset;
        relocation.r_addend += reference.addend;
        SetSymbol(relocation, reference.symbol);
        file_.section(place.section).relocations.push_back(relocation);
      }
    }
    return absl::OkStatus();
  }

  std::string Write(const std::vector<LinkType>& types) && {
    AddLinkTypes(types, file_);
    return std::move(file_).Write(header_);
  }

 private:
  // Where a section of one object went.
  struct Place {
    uint32_t section = 0;
    uint64_t offset = 0;
  };
  // What stands for a symbol of one object.
  struct Reference {
    uint32_t symbol = 0;
    uint64_t addend = 0;
  };

  Place AddSection(const ElfObject::Section& piece) {
    const absl::string_view name = piece.name;
    const Elf64_Shdr& header = piece.header;
    const auto& elf = FindTargetOfElf(header_.e_machine)->elf;
    const auto [entry, is_new] = section_named_.try_emplace(name, file_.section_count());
    if (is_new) {
      section_symbols_.push_back(
          file_.AddSymbol("", {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                               .st_shndx = file_.AddSection(name, header)}));
    } else if (header.sh_type == elf.attributes_section || header.sh_type == SHT_NOTE) {
      return {entry->second};  // They describe the whole object, and are the same in each.
    }
    ElfWriter::Section& section = file_.section(entry->second);
    section.header.sh_addralign = std::max(section.header.sh_addralign, header.sh_addralign);
    const char padding = (header.sh_flags & SHF_EXECINSTR) != 0 ? elf.code_padding : '\0';
    // A gap would end the list of frame descriptions.
    if (name != ".eh_frame") PadTo(section.bytes, header.sh_addralign, padding);
    const Place place{entry->second, section.bytes.size()};
    if (header.sh_type == SHT_NOBITS) {
      section.bytes.append(header.sh_size, '\0');
    } else {
      absl::StrAppend(&section.bytes, piece.bytes);
    }
    return place;
  }

  // Makes an IngotTrace of a function's places and its names.
  Place AddTrace(ElfObject::Section piece, std::string names) {
    PadTo(names, alignof(IngotTrace));
    const std::vector<uint32_t> head = {static_cast<uint32_t>(piece.bytes.size()),
                                        static_cast<uint32_t>(names.size())};
    const std::string whole = absl::StrCat(BytesOf(head), piece.bytes, names);
    piece.bytes = whole;
    piece.header = {
        .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_addralign = alignof(IngotTrace)};
    Place place = AddSection(piece);
    place.offset += offsetof(IngotTrace, function);
    return place;
  }

  absl::StatusOr<Reference> AddSymbol(const Unit& unit, absl::string_view name, Elf64_Sym symbol,
                                      const std::vector<Place>& places) {
    const uint32_t type = ELF64_ST_TYPE(symbol.st_info);
    const bool is_defined = symbol.st_shndx != SHN_UNDEF;
    if (type == STT_FILE || (IsLocal(symbol) && !is_defined)) return Reference();
    const Place& place = places[symbol.st_shndx];
    if (type == STT_SECTION) return Reference{section_symbols_[place.section], place.offset};
    symbol.st_shndx = place.section;
    symbol.st_value += place.offset;
    if (IsLocal(symbol)) return Reference{file_.AddSymbol(name, symbol)};

    uint32_t* known = nullptr;
    if (absl::ConsumePrefix(&name, kUnitSymbolPrefix)) {
      uint32_t number = 0;
      if (!absl::SimpleAtoi(name, &number) || number >= unit.symbols.size()) {
        return MalformedObject("it names a symbol that its unit lacks");
      }
      const Symbol& real = units_.symbols[unit.symbols[number]];
      known = &of_unit_symbol_[unit.symbols[number]];
      name = real.name;
      if (real.is_local) {
        symbol.st_info = ELF64_ST_INFO(STB_LOCAL, type);
        symbol.st_other = STV_DEFAULT;
      }
    } else {
      known = &of_c_symbol_[name];
    }
    if (*known == 0) {
      *known = file_.AddSymbol(name, symbol);
    } else if (is_defined) {
      symbol.st_name = file_.symbol(*known).st_name;
      file_.symbol(*known) = symbol;
    } else if (ELF64_ST_BIND(file_.symbol(*known).st_info) == STB_WEAK) {
      file_.symbol(*known).st_info = symbol.st_info;
    }
    return Reference{*known};
  }

  const Units& units_;
  Elf64_Ehdr header_ = {};
  ElfWriter file_;
  std::vector<uint32_t> section_symbols_ = {0};
  absl::flat_hash_map<std::string, uint32_t> section_named_, of_c_symbol_;
  std::vector<uint32_t> of_unit_symbol_;
};

}  // namespace

absl::Status CheckUnitObject(absl::string_view object) { return ReadUnitObject(object).status(); }

absl::StatusOr<std::string> MergeObjects(const Units& units,
                                         absl::Span<const absl::string_view> objects,
                                         const std::vector<LinkType>& types) {
  Merger merger(units);
  for (size_t index = 0; index < objects.size(); ++index) {
    INGOT_ASSIGN_OR_RETURN(ElfObject object, ReadUnitObject(objects[index]));
    std::string trace;
    OrderTrace(object, trace);
    INGOT_RETURN_IF_ERROR(merger.Add(units.units[index], object));
  }
  return std::move(merger).Write(types);
}

}  // namespace ingot::codegen
