#include "codegen/units/elf_writer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"

namespace ingot::codegen {
namespace {

constexpr uint64_t kTableAlignment = 8;
// For the headers, names and padding of a section and its relocations.
constexpr size_t kRoomPerSection = 256;

}  // namespace

uint16_t ElfWriter::AddSection(absl::string_view name, const Elf64_Shdr& header) {
  sections_.push_back({std::string(name), header});
  return sections_.size() - 1;
}

uint32_t ElfWriter::AddSymbol(absl::string_view name, Elf64_Sym symbol) {
  symbol.st_name = name.empty() ? 0 : AddString(name);
  symbols_.push_back(symbol);
  return symbols_.size() - 1;
}

uint32_t ElfWriter::AddString(absl::string_view text) {
  const size_t offset = strings_.size();
  strings_.append(text.data(), text.size()).push_back('\0');
  return offset;
}

uint32_t ElfWriter::OrderSymbols() {
  const uint32_t locals = std::ranges::count_if(symbols_, IsLocal);
  uint32_t next_local = 0;
  uint32_t next_global = locals;
  std::vector<uint32_t> new_numbers(symbols_.size());
  std::vector<Elf64_Sym> ordered(symbols_.size());
  for (size_t index = 0; index < symbols_.size(); ++index) {
    new_numbers[index] = IsLocal(symbols_[index]) ? next_local++ : next_global++;
    ordered[new_numbers[index]] = symbols_[index];
  }
  symbols_ = std::move(ordered);
  for (Elf64_Shdr& header : headers_) {
    if (header.sh_type != SHT_GROUP) continue;
    header.sh_info = new_numbers[header.sh_info];
    header.sh_link = headers_.size();
  }
  for (Section& section : sections_) {
    for (Elf64_Rela& relocation : section.relocations) {
      SetSymbol(relocation, new_numbers[ELF64_R_SYM(relocation.r_info)]);
    }
  }
  return locals;
}

uint32_t ElfWriter::WriteSection(absl::string_view name, Elf64_Shdr header,
                                 absl::string_view bytes) {
  PadTo(file_, header.sh_addralign);
  if (!name.empty()) header.sh_name = AddString(name);
  header.sh_offset = file_.size();
  header.sh_size = bytes.size();
  if (header.sh_type != SHT_NOBITS) absl::StrAppend(&file_, bytes);
  headers_.push_back(header);
  return headers_.size() - 1;
}

void ElfWriter::WriteRelocations(uint32_t symbol_table) {
  for (uint32_t index = 1; index < sections_.size(); ++index) {
    const Section& section = sections_[index];
    if (section.relocations.empty()) continue;
    WriteSection(".rela" + section.name,
                 {.sh_type = SHT_RELA,
                  .sh_flags = SHF_INFO_LINK,
                  .sh_link = symbol_table,
                  .sh_info = index,
                  .sh_addralign = kTableAlignment,
                  .sh_entsize = sizeof(Elf64_Rela)},
                 BytesOf(section.relocations));
  }
}

std::string ElfWriter::Write(Elf64_Ehdr header) && {
  size_t size = sizeof header + BytesOf(symbols_).size() + strings_.size();
  for (const Section& section : sections_) {
    size += kRoomPerSection + section.bytes.size() + BytesOf(section.relocations).size();
  }
  file_.reserve(size);
  file_.resize(sizeof header);
  for (size_t index = 1; index < sections_.size(); ++index) {
    sections_[index].header.sh_name = 0;
    WriteSection(sections_[index].name, sections_[index].header, sections_[index].bytes);
  }
  const uint32_t first_global = OrderSymbols();
  const uint32_t symbol_table = WriteSection(".symtab",
                                             {.sh_type = SHT_SYMTAB,
                                              .sh_info = first_global,
                                              .sh_addralign = kTableAlignment,
                                              .sh_entsize = sizeof(Elf64_Sym)},
                                             BytesOf(symbols_));
  WriteRelocations(symbol_table);
  const uint32_t own_name = AddString(".strtab");
  header.e_shstrndx = headers_[symbol_table].sh_link =
      WriteSection("", {.sh_name = own_name, .sh_type = SHT_STRTAB, .sh_addralign = 1}, strings_);

  PadTo(file_, kTableAlignment);
  header.e_shoff = file_.size();
  header.e_shnum = headers_.size();
  absl::StrAppend(&file_, BytesOf(headers_));
  std::memcpy(file_.data(), &header, sizeof header);
  return std::move(file_);
}

}  // namespace ingot::codegen
