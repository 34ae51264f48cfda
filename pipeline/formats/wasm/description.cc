#include "pipeline/formats/wasm/description.h"

#include <algorithm>

#include "pipeline/formats/wasm/symbols.h"

namespace ingot::formats::wasm {
namespace {

constexpr uint64_t kMostNarrowPages = 1 << 16;

template <typename Record>
absl::string_view BytesOf(absl::Span<const Record> records) {
  static_assert(std::has_unique_object_representations_v<Record>, "it has no padding");
  return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

class Describer {
 public:
  explicit Describer(Declarations& declarations) : declarations_(declarations) {}

  std::string Run(const std::vector<OfferedExport>& offered) && {
    const std::vector<IngotWasmLimits> memories = Memories();
    const std::vector<IngotWasmDefinedType> types = DefinedTypes();
    const std::vector<Link>& linked = declarations_.linked_imports();
    const IngotWasmDescription head = {
        static_cast<uint32_t>(linked.size()), static_cast<uint32_t>(offered.size()),
        static_cast<uint32_t>(memories.size()), static_cast<uint32_t>(types.size()),
        syntax_.start.has_value()};
    texts_start_ = sizeof(head) + head.imports * sizeof(IngotWasmImport) +
                   head.exports * sizeof(IngotWasmExport) +
                   head.memories * sizeof(IngotWasmLimits) +
                   head.types * sizeof(IngotWasmDefinedType);
    std::vector<IngotWasmImport> imports;
    for (const Link& link : linked) {
      imports.push_back(
          {Add(link.module), Add(link.name), Add(link.host_symbol), TypeOf(link), link.index});
    }
    std::vector<IngotWasmExport> exports;
    for (const auto& [link, request] : offered) {
      const std::string signature = SignatureOf(syntax_, link);
      declarations_.Spend(signature.size(), link.offset);
      exports.push_back({Add(link.name), Add(signature), TypeOf(link), request,
                         declarations_.SlotOf(syntax_.ItemOf(link)).value_or(UINT32_MAX),
                         link.index});
    }
    return absl::StrCat(BytesOf<IngotWasmDescription>({&head, 1}),
                        BytesOf<IngotWasmImport>(imports), BytesOf<IngotWasmExport>(exports),
                        BytesOf<IngotWasmLimits>(memories), BytesOf<IngotWasmDefinedType>(types),
                        texts_);
  }

 private:
  IngotWasmText Add(absl::string_view text) {
    const IngotWasmText added = {static_cast<uint32_t>(texts_start_ + texts_.size()),
                                 static_cast<uint32_t>(text.size())};
    absl::StrAppend(&texts_, text);
    return added;
  }

  IngotWasmType TypeOf(const Link& link) const {
    IngotWasmType type = {.kind = link.kind, .most = UINT64_MAX};
    const auto set_value = [&](ValueType value) {
      type.code = value.code;
      type.is_nullable = value.is_nullable;
      if (value.is_defined()) type.tag = declarations_.TagOf(value.index);
    };
    const auto set_limits = [&](const Limits& limits) {
      type.is_mutable_or_wide = limits.is_wide;
      type.least = limits.least;
      type.most = limits.most.value_or(UINT64_MAX);
    };
    if (link.kind == INGOT_WASM_FUNCTION)
      set_value(ReferenceTo(syntax_.functions[link.index].type));
    if (link.kind == INGOT_WASM_TAG) set_value(ReferenceTo(syntax_.tags[link.index].type));
    if (link.kind == INGOT_WASM_MEMORY) set_limits(syntax_.memories[link.index]);
    if (link.kind == INGOT_WASM_TABLE) {
      set_value(syntax_.tables[link.index].element);
      set_limits(syntax_.tables[link.index]);
    }
    if (link.kind == INGOT_WASM_GLOBAL) {
      set_value(syntax_.globals[link.index].type);
      type.is_mutable_or_wide = syntax_.globals[link.index].is_mutable;
    }
    return type;
  }

  // The last may be the empty one that stands in for WASI.
  std::vector<IngotWasmLimits> Memories() const {
    std::vector<IngotWasmLimits> all;
    for (const Memory& memory : syntax_.memories) {
      all.push_back(
          {memory.least, memory.most.value_or(memory.is_wide ? UINT64_MAX : kMostNarrowPages)});
    }
    all.resize(declarations_.module().globals[declarations_.memories().global()].args.size());
    return all;
  }

  // A module that shares no references shares only the types of its functions.
  std::vector<IngotWasmDefinedType> DefinedTypes() const {
    const Survey& survey = declarations_.survey();
    std::vector<IngotWasmDefinedType> all;
    for (uint32_t index = 0; index < syntax_.types.size(); ++index) {
      const DefinedType& type = syntax_.types[index];
      const bool is_shared = survey.is_open || (survey.is_library && type.code == INGOT_WASM_FUNC);
      if (type.canonical != index || !is_shared) continue;
      all.push_back({declarations_.TagOf(index),
                     type.parent ? declarations_.TagOf(*type.parent) : 0,
                     type.code,
                     {type.digest[0], type.digest[1]}});
    }
    return all;
  }

  Declarations& declarations_;
  const Syntax& syntax_ = declarations_.syntax();
  size_t texts_start_ = 0;
  std::string texts_;
};

}  // namespace

std::vector<OfferedExport> OfferedExports(const Declarations& declarations) {
  std::vector<OfferedExport> offered;
  for (const Link& link : declarations.syntax().exports) {
    if (declarations.survey().IsOffered(link)) offered.push_back({link});
  }
  std::ranges::sort(offered, {}, [](const OfferedExport& each) {
    return std::pair(each.link.name.size(), each.link.name);
  });
  return offered;
}

std::string Describe(Declarations& declarations, const std::vector<OfferedExport>& exports) {
  return Describer(declarations).Run(exports);
}

}  // namespace ingot::formats::wasm
