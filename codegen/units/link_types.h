// The types of a module's imports and exports, in a form that a linker can compare.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/units/elf_writer.h"
#include "pipeline/ir/module.h"

namespace ingot::codegen {

// How the symbol starts that a linker finds defined twice if two types differ.
inline constexpr char kTypeSymbolPrefix[] = "the type of ";

struct LinkType {
  std::string name;
  // Of the structure, without names. Objects keep it, so it must stay the same in every release.
  uint64_t hash;
  std::string description;
};

// Empty after the stage `source`, whose types the passes have changed.
std::vector<LinkType> LinkTypesOf(const ir::Module& module);

// Each type becomes a COMDAT group that is named after its hash, and that defines a symbol named
// after the import or export. A linker keeps one of equal groups. Of unequal ones it keeps both,
// and reports the symbol with the names of their sections, which are the descriptions.
void AddLinkTypes(const std::vector<LinkType>& types, ElfWriter& file);

}  // namespace ingot::codegen
