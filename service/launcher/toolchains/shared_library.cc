#include "service/launcher/toolchains/shared_library.h"

#include <elf.h>

#include <cstring>
#include <optional>
#include <string>

#include "absl/strings/match.h"

namespace ingot::launcher {
namespace {

template <typename Header>
std::optional<Header> HeaderAt(absl::string_view file, uint64_t offset) {
  if (offset > file.size() || file.size() - offset < sizeof(Header)) return std::nullopt;
  Header header;
  std::memcpy(&header, file.data() + offset, sizeof header);
  return header;
}

}  // namespace

bool MayImport(absl::string_view library, absl::string_view name) {
  const auto file = HeaderAt<Elf64_Ehdr>(library, 0);
  if (!file || !absl::StartsWith(library, ELFMAG) || file->e_ident[EI_CLASS] != ELFCLASS64) {
    return true;
  }
  for (uint64_t index = 0; index < file->e_shnum; ++index) {
    const auto section = HeaderAt<Elf64_Shdr>(library, file->e_shoff + index * sizeof(Elf64_Shdr));
    if (!section || section->sh_offset > library.size()) break;
    // Of the tables of names, only that of the dynamic symbols is loaded.
    if (section->sh_type != SHT_STRTAB || (section->sh_flags & SHF_ALLOC) == 0) continue;
    const absl::string_view names = library.substr(section->sh_offset, section->sh_size);
    return absl::StrContains(names, std::string(name) + '\0');
  }
  return true;
}

}  // namespace ingot::launcher
