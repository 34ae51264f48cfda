#include "codegen/direct/emit/object_writer.h"

#include <algorithm>

#include "codegen/direct/emit/bytes.h"
#include "ingot/abi.h"

namespace ingot::codegen::direct {
namespace {

// They agree with LLVM's, since the merger joins sections by their names.
struct SectionKind {
  absl::string_view name;
  uint32_t type;
  uint64_t flags;
};
constexpr SectionKind kKinds[] = {
    {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR},
    {".rodata", SHT_PROGBITS, SHF_ALLOC},
    {".data.rel.ro", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE},
    {".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE},
    {".init_array", SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE},
    {".eh_frame", SHT_PROGBITS, SHF_ALLOC},
    {INGOT_TRACE_SECTION, SHT_PROGBITS, SHF_ALLOC},
    {".debug_abbrev", SHT_PROGBITS, 0},
    {".debug_info", SHT_PROGBITS, 0},
    {".debug_line", SHT_PROGBITS, 0},
    {".debug_ranges", SHT_PROGBITS, 0},
    {".note.GNU-stack", SHT_PROGBITS, 0},
};

void SetBinding(Elf64_Sym& symbol, uint8_t binding) {
  symbol.st_info = ELF64_ST_INFO(binding, ELF64_ST_TYPE(symbol.st_info));
}

}  // namespace

ObjectWriter::ObjectWriter(const TargetInfo& target, const Machine& machine)
    : target_(target), machine_(machine) {
  static_assert(std::size(kKinds) == kSections);
  NumberOf(Section::kText);
  NumberOf(Section::kStackNote);
}

uint16_t ObjectWriter::NumberOf(Section section) {
  uint16_t& number = numbers_[static_cast<size_t>(section)];
  if (number == 0) {
    const auto& [name, type, flags] = kKinds[static_cast<size_t>(section)];
    number = file_.AddSection(name, {.sh_type = type, .sh_flags = flags, .sh_addralign = 1});
  }
  return number;
}

uint32_t ObjectWriter::NewSymbol(absl::string_view name, uint8_t binding) {
  return file_.AddSymbol(name,
                         {.st_info = static_cast<uint8_t>(ELF64_ST_INFO(binding, STT_NOTYPE))});
}

uint32_t ObjectWriter::Foreign(absl::string_view name, bool is_weak) {
  uint32_t& symbol = named_[name];
  if (symbol == 0) symbol = NewSymbol(name, STB_WEAK);
  if (!is_weak && !IsLocal(file_.symbol(symbol))) SetBinding(file_.symbol(symbol), STB_GLOBAL);
  return symbol;
}

uint32_t ObjectWriter::Hidden(absl::string_view name) {
  const uint32_t symbol = Foreign(name, /*is_weak=*/false);
  file_.symbol(symbol).st_other = STV_HIDDEN;
  return symbol;
}

uint32_t ObjectWriter::NewHidden(absl::string_view name) {
  const uint32_t symbol = NewSymbol(name, STB_GLOBAL);
  file_.symbol(symbol).st_other = STV_HIDDEN;
  return symbol;
}

uint32_t ObjectWriter::NewLocal(absl::string_view name) { return NewSymbol(name, STB_LOCAL); }

uint32_t ObjectWriter::Context() {
  if (context_ == 0) context_ = Hidden("ingot_context");
  return context_;
}

uint32_t ObjectWriter::StartOf(Section section) {
  uint32_t& symbol = starts_[static_cast<size_t>(section)];
  if (symbol == 0) {
    symbol = NewLocal("");
    Define(symbol, STT_SECTION, section, 0, 0);
  }
  return symbol;
}

void ObjectWriter::MakeLocal(uint32_t symbol) { SetBinding(file_.symbol(symbol), STB_LOCAL); }

void ObjectWriter::Define(uint32_t symbol, uint8_t type, Section section, uint64_t offset,
                          uint64_t size) {
  Elf64_Sym& entry = file_.symbol(symbol);
  entry.st_info = ELF64_ST_INFO(ELF64_ST_BIND(entry.st_info), type);
  entry.st_shndx = NumberOf(section);
  entry.st_value = offset;
  entry.st_size = size;
}

std::string& ObjectWriter::Bytes(Section section) { return file_.section(NumberOf(section)).bytes; }

size_t ObjectWriter::Align(Section section, uint32_t alignment) {
  ElfWriter::Section& contents = file_.section(NumberOf(section));
  contents.header.sh_addralign = std::max<uint64_t>(contents.header.sh_addralign, alignment);
  PadTo(contents.bytes, alignment, section == Section::kText ? target_.elf.code_padding : '\0');
  return contents.bytes.size();
}

void ObjectWriter::Relocate(Section section, uint64_t offset, uint32_t type,
                            const Operand& symbol) {
  file_.section(NumberOf(section))
      .relocations.push_back({offset, ELF64_R_INFO(symbol.id, type), symbol.number});
}

void ObjectWriter::PutAddress(Section section, const Operand& symbol) {
  Relocate(section, Bytes(section).size(), machine_.facts().absolute64_relocation, symbol);
  Put<uint64_t>(Bytes(section), 0);
}

void ObjectWriter::PutOffset(Section section, const Operand& symbol) {
  Relocate(section, Bytes(section).size(), machine_.facts().absolute32_relocation, symbol);
  Put<uint32_t>(Bytes(section), 0);
}

void ObjectWriter::PutDistance(Section section, const Operand& symbol) {
  Relocate(section, Bytes(section).size(), target_.elf.distance_relocation, symbol);
  Put<uint32_t>(Bytes(section), 0);
}

Operand ObjectWriter::Constant(uint64_t low, uint64_t high) {
  const auto [entry, is_new] = constants_.try_emplace({low, high});
  if (is_new) {
    entry->second = static_cast<int64_t>(Align(Section::kConstants, ir::kVectorBytes));
    Put(Bytes(Section::kConstants), std::array{low, high});
  }
  return Operand::Symbol(StartOf(Section::kConstants), entry->second);
}

std::string ObjectWriter::Finish() && {
  return std::move(file_).Write(
      {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
       .e_type = ET_REL,
       .e_machine = target_.elf.machine,
       .e_version = EV_CURRENT,
       .e_ehsize = sizeof(Elf64_Ehdr),
       .e_shentsize = sizeof(Elf64_Shdr)});
}

}  // namespace ingot::codegen::direct
