#include "codegen/units/object_merger.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "codegen/units/elf_object.h"
#include "codegen/units/trace_order.h"
#include "ingot/abi.h"
#include "pipeline/support/status_macros.h"

// All targets use little-endian ELF64 with explicit addends, so relocations are only moved.
namespace ingot::codegen {
namespace {

constexpr uint64_t kLargestAlignment = 4096;
constexpr uint64_t kTableAlignment = 8;
// Each may bring a section of relocations, and all their numbers must fit a symbol's st_shndx.
constexpr size_t kMostSections = SHN_LORESERVE / 2 - 1;

template <typename Record>
absl::string_view BytesOf(const std::vector<Record>& records) {
  return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

void Align(std::string& bytes, uint64_t alignment, char fill = '\0') {
  if (alignment > 1) bytes.append(-bytes.size() % alignment, fill);
}

bool IsLocal(const Elf64_Sym& symbol) { return ELF64_ST_BIND(symbol.st_info) == STB_LOCAL; }

void SetSymbol(Elf64_Rela& relocation, uint32_t symbol) {
  relocation.r_info = ELF64_R_INFO(symbol, ELF64_R_TYPE(relocation.r_info));
}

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
    if (sections_.size() > kMostSections) return MalformedObject("it has too many sections");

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
        sections_[place.section].relocations.push_back(relocation);
      }
    }
    return absl::OkStatus();
  }

  // The file holds the sections, the symbols, the relocations, the names, and then the headers.
  std::string Write() && {
    for (size_t index = 1; index < sections_.size(); ++index) {
      WriteSection(sections_[index].header, sections_[index].bytes);
    }
    const uint32_t first_global = OrderSymbols();
    const uint32_t symbol_table = WriteSection({.sh_name = AddString(".symtab"),
                                                .sh_type = SHT_SYMTAB,
                                                .sh_info = first_global,
                                                .sh_addralign = kTableAlignment,
                                                .sh_entsize = sizeof(Elf64_Sym)},
                                               BytesOf(symbols_));
    WriteRelocations(symbol_table);
    const uint32_t own_name = AddString(".strtab");
    const uint32_t string_table =
        WriteSection({.sh_name = own_name, .sh_type = SHT_STRTAB, .sh_addralign = 1}, strings_);
    headers_[symbol_table].sh_link = string_table;
    WriteHeaders(string_table);
    return std::move(file_);
  }

 private:
  struct Section {
    std::string name;
    Elf64_Shdr header;
    uint32_t symbol;
    std::string bytes;
    std::vector<Elf64_Rela> relocations;
  };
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

  uint32_t AddString(absl::string_view text) {
    const size_t offset = strings_.size();
    strings_.append(text.data(), text.size()).push_back('\0');
    return offset;
  }

  uint32_t NewSymbol(absl::string_view name, Elf64_Sym symbol) {
    symbol.st_name = name.empty() ? 0 : AddString(name);
    symbols_.push_back(symbol);
    return symbols_.size() - 1;
  }

  Place AddSection(const ElfObject::Section& piece) {
    const absl::string_view name = piece.name;
    Elf64_Shdr header = piece.header;
    const auto& elf = FindTargetOfElf(header_.e_machine)->elf;
    const auto [entry, is_new] = section_named_.try_emplace(name, sections_.size());
    if (is_new) {
      header.sh_name = AddString(name);
      const uint32_t symbol = NewSymbol("", {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                                             .st_shndx = static_cast<uint16_t>(entry->second)});
      sections_.push_back({std::string(name), header, symbol});
    } else if (header.sh_type == elf.attributes_section || header.sh_type == SHT_NOTE) {
      return {entry->second};  // They describe the whole object, and are the same in each.
    }
    Section& section = sections_[entry->second];
    section.header.sh_addralign = std::max(section.header.sh_addralign, header.sh_addralign);
    const char padding = (header.sh_flags & SHF_EXECINSTR) != 0 ? elf.code_padding : '\0';
    // A gap would end the list of frame descriptions.
    if (name != ".eh_frame") Align(section.bytes, header.sh_addralign, padding);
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
    Align(names, alignof(IngotTrace));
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
    if (type == STT_SECTION) return Reference{sections_[place.section].symbol, place.offset};
    symbol.st_shndx = place.section;
    symbol.st_value += place.offset;
    if (IsLocal(symbol)) return Reference{NewSymbol(name, symbol)};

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
      *known = NewSymbol(name, symbol);
    } else if (is_defined) {
      symbol.st_name = symbols_[*known].st_name;
      symbols_[*known] = symbol;
    } else if (ELF64_ST_BIND(symbols_[*known].st_info) == STB_WEAK) {
      symbols_[*known].st_info = symbol.st_info;
    }
    return Reference{*known};
  }

  // Puts the local symbols first, as ELF wants, and gives their count.
  uint32_t OrderSymbols() {
    const uint32_t locals = std::ranges::count_if(symbols_, IsLocal);
    uint32_t next_local = 0;
    uint32_t next_global = locals;
    std::vector<uint32_t> new_numbers;
    std::vector<Elf64_Sym> ordered(symbols_.size());
    for (const Elf64_Sym& symbol : symbols_) {
      new_numbers.push_back(IsLocal(symbol) ? next_local++ : next_global++);
      ordered[new_numbers.back()] = symbol;
    }
    symbols_ = std::move(ordered);
    for (Section& section : sections_) {
      for (Elf64_Rela& relocation : section.relocations) {
        SetSymbol(relocation, new_numbers[ELF64_R_SYM(relocation.r_info)]);
      }
    }
    return locals;
  }

  // Gives the section's number.
  uint32_t WriteSection(Elf64_Shdr header, absl::string_view bytes) {
    Align(file_, header.sh_addralign);
    header.sh_offset = file_.size();
    header.sh_size = bytes.size();
    if (header.sh_type != SHT_NOBITS) absl::StrAppend(&file_, bytes);
    headers_.push_back(header);
    return headers_.size() - 1;
  }

  void WriteRelocations(uint32_t symbol_table) {
    for (uint32_t index = 1; index < sections_.size(); ++index) {
      const Section& section = sections_[index];
      if (section.relocations.empty()) continue;
      WriteSection({.sh_name = AddString(".rela" + section.name),
                    .sh_type = SHT_RELA,
                    .sh_flags = SHF_INFO_LINK,
                    .sh_link = symbol_table,
                    .sh_info = index,
                    .sh_addralign = kTableAlignment,
                    .sh_entsize = sizeof(Elf64_Rela)},
                   BytesOf(section.relocations));
    }
  }

  void WriteHeaders(uint32_t string_table) {
    Align(file_, kTableAlignment);
    header_.e_shoff = file_.size();
    header_.e_shnum = headers_.size();
    header_.e_shstrndx = string_table;
    absl::StrAppend(&file_, BytesOf(headers_));
    std::memcpy(file_.data(), &header_, sizeof(header_));
  }

  const Units& units_;
  Elf64_Ehdr header_ = {};
  // The first of each of these four is ELF's null entry.
  std::vector<Section> sections_ = {{}};
  std::vector<Elf64_Sym> symbols_ = {{}};
  std::string strings_ = {'\0'};
  std::vector<Elf64_Shdr> headers_ = {{}};
  std::string file_ = std::string(sizeof(header_), '\0');
  absl::flat_hash_map<std::string, uint32_t> section_named_, of_c_symbol_;
  std::vector<uint32_t> of_unit_symbol_;
};

}  // namespace

absl::Status CheckUnitObject(absl::string_view object) { return ReadUnitObject(object).status(); }

absl::StatusOr<std::string> MergeObjects(const Units& units,
                                         absl::Span<const absl::string_view> objects) {
  Merger merger(units);
  for (size_t index = 0; index < objects.size(); ++index) {
    INGOT_ASSIGN_OR_RETURN(ElfObject object, ReadUnitObject(objects[index]));
    std::string trace;
    OrderTrace(object, trace);
    INGOT_RETURN_IF_ERROR(merger.Add(units.units[index], object));
  }
  return std::move(merger).Write();
}

}  // namespace ingot::codegen
