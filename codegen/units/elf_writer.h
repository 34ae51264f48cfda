// Writes a relocatable, little-endian ELF64 object.
#pragma once

#include <elf.h>

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ingot::codegen {

// Sections and symbols are numbered from 1, in the order in which they are added.
class ElfWriter {
 public:
  struct Section {
    std::string name;
    Elf64_Shdr header;  // Its name, place and size are filled in at the end.
    std::string bytes = {};
    std::vector<Elf64_Rela> relocations = {};
  };

  uint16_t AddSection(absl::string_view name, const Elf64_Shdr& header);
  size_t section_count() const { return sections_.size(); }
  // A reference is good until the next is added.
  Section& section(uint32_t number) { return sections_[number]; }

  uint32_t AddSymbol(absl::string_view name, Elf64_Sym symbol);
  Elf64_Sym& symbol(uint32_t number) { return symbols_[number]; }

  // The file holds the sections, the symbols, the relocations, the names, and then the headers.
  // `header` says what the object is for.
  std::string Write(Elf64_Ehdr header) &&;

 private:
  uint32_t AddString(absl::string_view text);
  // Puts the local symbols first, as ELF wants, and gives their count. Their table is the next
  // section to be written.
  uint32_t OrderSymbols();
  // Gives the section's number.
  uint32_t WriteSection(absl::string_view name, Elf64_Shdr header, absl::string_view bytes);
  void WriteRelocations(uint32_t symbol_table);

  // The first of each of these four is ELF's null entry.
  std::vector<Section> sections_ = {{}};
  std::vector<Elf64_Sym> symbols_ = {{}};
  std::string strings_ = {'\0'};
  std::vector<Elf64_Shdr> headers_ = {{}};
  std::string file_;
};

inline bool IsLocal(const Elf64_Sym& symbol) { return ELF64_ST_BIND(symbol.st_info) == STB_LOCAL; }

inline void SetSymbol(Elf64_Rela& relocation, uint32_t symbol) {
  relocation.r_info = ELF64_R_INFO(symbol, ELF64_R_TYPE(relocation.r_info));
}

inline void PadTo(std::string& bytes, uint64_t alignment, char fill = '\0') {
  if (alignment > 1) bytes.append(-bytes.size() % alignment, fill);
}

template <typename Record>
absl::string_view BytesOf(const std::vector<Record>& records) {
  return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

}  // namespace ingot::codegen
