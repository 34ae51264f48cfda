// Collects the sections and symbols of one unit, and writes them as a relocatable ELF object.
#pragma once

#include <array>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "codegen/direct/machine.h"
#include "codegen/units/elf_writer.h"

namespace ingot::codegen::direct {

enum class Section : uint8_t {
  kText,
  kConstants,
  kRelocatedConstants,
  kData,
  kConstructors,
  kUnwinding,
  kTraces,
  kDebugAbbreviations,
  kDebugInfo,
  kDebugLines,
  kDebugRanges,
  kStackNote,  // Says that the stack need not be executable.
};

class ObjectWriter {
 public:
  ObjectWriter(const TargetInfo& target, const Machine& machine);

  const TargetInfo& target() const { return target_; }

  // Symbols. One that has a name is undefined until Define().
  // Of C, and perhaps in a shared library. It is weak only if every request says so.
  uint32_t Foreign(absl::string_view name, bool is_weak);
  // Known to be in the same linked program. The link fails without it, even if nothing uses it.
  uint32_t Hidden(absl::string_view name);
  // The same, for a name that is asked for only once.
  uint32_t NewHidden(absl::string_view name);
  uint32_t NewLocal(absl::string_view name);
  uint32_t Context();
  uint32_t StartOf(Section section);
  void MakeLocal(uint32_t symbol);
  void Define(uint32_t symbol, uint8_t type, Section section, uint64_t offset, uint64_t size);

  // A section is in the object once it has been named. A reference to its bytes is good until
  // another is first named.
  std::string& Bytes(Section section);
  // Pads the section, and gives its new size.
  size_t Align(Section section, uint32_t alignment);
  void Relocate(Section section, uint64_t offset, uint32_t type, const Operand& symbol);
  // These append a symbol's address, its offset in its section, or the distance to it.
  void PutAddress(Section section, const Operand& symbol);
  void PutOffset(Section section, const Operand& symbol);
  void PutDistance(Section section, const Operand& symbol);

  // The address of 16 constant bytes.
  Operand Constant(uint64_t low, uint64_t high);

  std::string Finish() &&;

 private:
  static constexpr size_t kSections = static_cast<size_t>(Section::kStackNote) + 1;

  uint16_t NumberOf(Section section);
  uint32_t NewSymbol(absl::string_view name, uint8_t binding);

  const TargetInfo& target_;
  const Machine& machine_;
  ElfWriter file_;
  // By section, or 0 until there is one.
  std::array<uint16_t, kSections> numbers_ = {};
  std::array<uint32_t, kSections> starts_ = {};
  absl::flat_hash_map<std::string, uint32_t> named_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, int64_t> constants_;
  uint32_t context_ = 0;
};

}  // namespace ingot::codegen::direct
