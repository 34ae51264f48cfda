#include "codegen/units/trace_order.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/target/target.h"
#include "ingot/abi.h"

namespace ingot::codegen {
namespace {

constexpr size_t kWord = sizeof(uint32_t);
// The function's place and size come before the runs.
constexpr size_t kHeadBytes = sizeof(IngotTrace) - offsetof(IngotTrace, function);

// The words from `first` up to `last` are places, and the word `last` is the index of their list.
struct Run {
  uint32_t list;
  size_t first, last;
  friend auto operator<=>(const Run&, const Run&) = default;
};

// By word of the runs: the relocation that names its instruction.
using Places = std::vector<std::optional<Elf64_Rela>>;

// Leaves only the head's relocations. RISC-V writes a distance as the instruction's label less a
// label on the word itself, and those second labels are dropped, since their numbers vary too.
Places TakePlaces(ElfObject& object, uint32_t trace, std::vector<Elf64_Rela>& relocations) {
  Places places((object.sections[trace].bytes.size() - kHeadBytes) / kWord);
  std::erase_if(relocations, [&](const Elf64_Rela& relocation) {
    if (relocation.r_offset < kHeadBytes) return false;
    const size_t word = (relocation.r_offset - kHeadBytes) / kWord;
    const Elf64_Sym& symbol = object.symbols[ELF64_R_SYM(relocation.r_info)].entry;
    if (word < places.size() && symbol.st_shndx != trace) places[word] = relocation;
    return true;
  });
  for (ElfObject::Symbol& symbol : object.symbols) {
    if (symbol.entry.st_shndx == trace && symbol.entry.st_value >= kHeadBytes) symbol = {};
  }
  return places;
}

std::vector<Run> RunsOf(absl::string_view words, const Places& places) {
  std::vector<Run> runs;
  for (size_t first = 0, word = 0; word < places.size(); ++word) {
    if (places[word]) continue;
    uint32_t list = 0;
    std::memcpy(&list, words.data() + word * kWord, kWord);
    runs.push_back({list, std::exchange(first, word + 1), word});
  }
  std::ranges::sort(runs);
  return runs;
}

}  // namespace

void OrderTrace(ElfObject& object, std::string& storage) {
  auto& sections = object.sections;
  const auto trace = std::ranges::find(sections, INGOT_TRACE_SECTION, &ElfObject::Section::name);
  if (trace == sections.end() || trace->bytes.size() <= kHeadBytes) return;
  const uint32_t number = trace - sections.begin();
  const auto table = std::ranges::find_if(sections, [&](const ElfObject::Section& section) {
    return section.header.sh_type == SHT_RELA && section.header.sh_info == number;
  });
  if (table == sections.end()) return;

  const uint32_t type = FindTargetOfElf(object.header.e_machine)->elf.distance_relocation;
  const Places places = TakePlaces(object, number, table->relocations);
  const absl::string_view words = trace->bytes.substr(kHeadBytes);
  storage = std::string(trace->bytes.substr(0, kHeadBytes));
  for (const Run& run : RunsOf(words, places)) {
    for (size_t word = run.first; word < run.last; ++word) {
      const Elf64_Rela place = places[word].value_or(Elf64_Rela());
      table->relocations.push_back(
          {storage.size(), ELF64_R_INFO(ELF64_R_SYM(place.r_info), type), place.r_addend});
      storage.append(kWord, '\0');
    }
    absl::StrAppend(&storage, words.substr(run.last * kWord, kWord));
  }
  trace->bytes = storage;
}

}  // namespace ingot::codegen
