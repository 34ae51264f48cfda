#include "codegen/units/link_types.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ingot::codegen {
namespace {

using ir::TypeId;
using Hashes = ir::IdVector<TypeId, uint64_t>;

// Types may be recursive, so they are compared to this depth.
constexpr int kDepth = 32;
// Each takes two sections, whose numbers have 16 bits.
constexpr size_t kMostTypes = 30'000;
constexpr size_t kMostDefinitions = 4, kLongestDescription = 400;

class Hasher {
 public:
  // `parts` has the hashes of the types to one level less.
  explicit Hasher(const Hashes& parts) : parts_(parts) {}

  uint64_t Of(const ir::Type& type) && {
    Add(static_cast<uint64_t>(type.kind));
    Add(type.tag ? uint64_t{*type.tag} + 1 : 0);
    Add(type.parent.valid() ? parts_[type.parent] : 0);
    Add(type.fields);
    if (type.HasSignature()) Add(type.signature);
    // Each module may know other variants of a sum with numbers.
    if (type.HasNumberedVariants()) return state_;
    Add(type.variants.size());
    for (const ir::Variant& variant : type.variants) Add(variant.fields);
    return state_;
  }

 private:
  void Add(uint64_t word) {
    state_ = (state_ ^ word) * 0x9E3779B97F4A7C15;
    state_ ^= state_ >> 29;
  }
  void Add(const std::vector<ir::Field>& fields) {
    Add(fields.size());
    for (const ir::Field& field : fields) Add(parts_[field.type] + field.is_mutable);
  }
  void Add(const ir::Signature& signature) {
    for (const auto* types : {&signature.params, &signature.results, &signature.raised}) {
      Add(types->size());
      for (const TypeId type : *types) Add(parts_[type]);
    }
    Add(2 * signature.returns + signature.raises);
  }

  const Hashes& parts_;
  uint64_t state_ = 1;
};

Hashes HashTypes(const ir::TypeTable& types) {
  Hashes hashes(types.size(), 0);
  for (int depth = 0; depth < kDepth; ++depth) {
    const Hashes parts = hashes;
    for (const TypeId id : types.ids()) hashes[id] = Hasher(parts).Of(types[id]);
  }
  return hashes;
}

std::string DescribeFields(const ir::TypeTable& types, const std::vector<ir::Field>& fields) {
  const auto append = [&](std::string* text, const ir::Field& field) {
    if (text->size() > kLongestDescription) return;
    absl::StrAppend(text, field.is_mutable ? "mut " : "", types.Describe(field.type));
  };
  return absl::StrCat("(", absl::StrJoin(fields, ", ", append), ")");
}

std::string DescribeDefinition(const ir::TypeTable& types, const ir::Type& type) {
  std::string text = absl::StrCat(", with ", type.name, " = ");
  if (type.tag) absl::StrAppend(&text, "tagged ", *type.tag, " ");
  if (type.kind != ir::TypeKind::kSum) {
    const char* const kind = type.kind == ir::TypeKind::kSequence ? "seq" : "record";
    return absl::StrCat(text, kind, DescribeFields(types, type.fields));
  }
  const auto append = [&](std::string* list, const ir::Variant& variant) {
    absl::StrAppend(list, variant.name, DescribeFields(types, variant.fields));
  };
  return absl::StrCat(text, "sum { ", absl::StrJoin(type.variants, ", ", append), " }");
}

// Two modules may mean different things by one name, so the nearest names are explained.
std::string Describe(const ir::TypeTable& types, TypeId whole) {
  std::string text = types.Describe(whole);
  std::vector<TypeId> met = {whole};
  size_t definitions = 0;
  for (size_t next = 0; next < met.size() && definitions < kMostDefinitions; ++next) {
    const ir::Type& type = types[met[next]];
    const bool has_fields = !type.HasSignature() && type.kind != ir::TypeKind::kWeak;
    if (met[next].index >= ir::kPrimitiveTypeCount && !type.name.empty() && has_fields) {
      text += DescribeDefinition(types, type);
      ++definitions;
    }
    ir::ForEachPart(type, [&](TypeId part) {
      if (met.size() < kDepth && std::ranges::count(met, part) == 0) met.push_back(part);
    });
  }
  std::ranges::replace(text, '\0', '?');
  return text.substr(0, kLongestDescription);
}

}  // namespace

std::vector<LinkType> LinkTypesOf(const ir::Module& module) {
  const auto is_shared = [](const auto& each) { return each.linkage != ir::Linkage::kLocal; };
  const bool shares = std::ranges::any_of(module.functions, is_shared) ||
                      std::ranges::any_of(module.globals, is_shared);
  if (module.stage != ir::Stage::kSource || !shares) return {};

  ir::TypeTable types = module.types;
  ir::IdVector<ir::FunctionId, TypeId> code_types;
  for (const ir::Function& function : module.functions) {
    code_types.Add(is_shared(function) ? types.Code(function.signature) : TypeId());
  }
  const Hashes hashes = HashTypes(types);
  std::vector<LinkType> result;
  for (const ir::FunctionId id : module.functions.ids()) {
    const TypeId type = code_types[id];
    if (!type.valid()) continue;
    result.push_back({module.functions[id].name, hashes[type], "func " + Describe(types, type)});
  }
  for (const ir::Global& global : module.globals) {
    if (!is_shared(global)) continue;
    // A global that holds code is no function.
    result.push_back({global.name, ~hashes[global.type], "global " + Describe(types, global.type)});
  }
  return result;
}

void AddLinkTypes(const std::vector<LinkType>& types, ElfWriter& file) {
  const size_t room =
      (SHN_LORESERVE - std::min<size_t>(2 * file.section_count() + 2, SHN_LORESERVE)) / 2;
  for (size_t index = 0; index < std::min({types.size(), kMostTypes, room}); ++index) {
    const auto& [name, hash, description] = types[index];
    // The group comes before its member.
    const uint16_t group = file.AddSection(
        ".group", {.sh_type = SHT_GROUP, .sh_addralign = sizeof(Elf64_Word), .sh_entsize = 4});
    const uint16_t member =
        file.AddSection(absl::StrCat(".rodata. ", description, " "),
                        {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_GROUP});
    file.section(group).bytes = std::string(BytesOf(std::vector<Elf64_Word>{GRP_COMDAT, member}));
    file.section(group).header.sh_info =
        file.AddSymbol(absl::StrCat("ingot-type.", name, ".", absl::Hex(hash, absl::kZeroPad16)),
                       {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE), .st_shndx = group});
    file.AddSymbol(kTypeSymbolPrefix + name, {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE),
                                              .st_other = STV_HIDDEN,
                                              .st_shndx = member});
  }
}

}  // namespace ingot::codegen
