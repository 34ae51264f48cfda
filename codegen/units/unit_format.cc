#include "codegen/units/unit_format.h"

#include <type_traits>
#include <utility>

namespace ingot::codegen {
namespace {

// One description of the format serves both directions: a Coder reads or writes each number.
template <typename Coder, typename Item>
void Code(Coder& coder, Item& item);

template <typename Coder, typename... Items>
void CodeAll(Coder& coder, Items&... items) {
  (Code(coder, items), ...);
}

template <typename Item, typename Wanted>
constexpr bool kIs = std::is_same_v<std::remove_const_t<Item>, Wanted>;

template <typename Coder, typename Item>
void Code(Coder& coder, Item& item) {
  if constexpr (std::is_scalar_v<Item>) {
    coder.Number(item);
  } else if constexpr (kIs<Item, std::string>) {
    coder.Text(item);
  } else if constexpr (requires { item.valid(); }) {
    coder.Number(item.index);
  } else if constexpr (requires { item.has_value(); }) {
    if (coder.Presence(item)) Code(coder, *item);
  } else if constexpr (requires { item.begin(); }) {
    if constexpr (!kIs<Item, ir::Immediates>) coder.Size(item);
    for (auto& element : item) Code(coder, element);
  } else if constexpr (kIs<Item, ir::Position>) {
    CodeAll(coder, item.file, item.line, item.column, item.inlined);
  } else if constexpr (kIs<Item, ir::Value>) {
    CodeAll(coder, item.type, item.kind, item.bits);
  } else if constexpr (kIs<Item, ir::Instruction>) {
    CodeAll(coder, item.op, item.result, item.args, item.immediates, item.position);
  } else if constexpr (kIs<Item, ir::Edge>) {
    CodeAll(coder, item.target, item.args, item.weight);
  } else if constexpr (kIs<Item, ir::Terminator>) {
    CodeAll(coder, item.op, item.args, item.immediates, item.position, item.edges, item.cases);
  } else if constexpr (kIs<Item, ir::Block>) {
    CodeAll(coder, item.params, item.instructions, item.terminator);
  } else if constexpr (kIs<Item, ir::Signature>) {
    CodeAll(coder, item.params, item.results, item.raised, item.returns, item.raises);
  } else if constexpr (kIs<Item, ir::Field>) {
    Code(coder, item.type);
  } else if constexpr (kIs<Item, ir::Type>) {
    CodeAll(coder, item.kind, item.fields, item.signature);
  } else if constexpr (kIs<Item, ir::Function>) {
    CodeAll(coder, item.name, item.signature, item.linkage, item.c_name, item.position, item.blocks,
            item.values);
  } else if constexpr (kIs<Item, ir::Global>) {
    CodeAll(coder, item.name, item.type, item.kind, item.linkage, item.args, item.bytes,
            item.function, item.variant, item.element_fields, item.is_mutable);
  } else if constexpr (kIs<Item, ir::Foreign::Param>) {
    CodeAll(coder, item.type, item.is_signed, item.by_value);
  } else if constexpr (kIs<Item, ir::Foreign>) {
    CodeAll(coder, item.symbol, item.params, item.result, item.fixed_params, item.kind,
            item.is_weak);
  } else if constexpr (kIs<Item, Options>) {
    CodeAll(coder, item.target.triple, item.target.cpu, item.target.features, item.level, item.emit,
            item.verify, item.debug_info, item.runtime_abi, item.generator);
  } else if constexpr (kIs<Item, ir::SourceFunction>) {
    CodeAll(coder, item.name, item.position);
  } else {
    static_assert(kIs<Item, UnitContents>);
    auto& module = item.module;
    CodeAll(coder, item.options, module.dynamic_rounding, module.keeps_frames, module.entry,
            module.foreigns, module.globals, module.functions, module.source_files,
            module.source_functions, item.debug_names, item.profile_table, item.edge_table,
            item.fixup_table);
  }
}

// Numbers are in LEB128.
struct Writer {
  template <typename Scalar>
  void Number(Scalar scalar) {
    auto number = static_cast<uint64_t>(scalar);
    for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
    bytes += static_cast<char>(number);
  }
  void Size(const auto& list) { Number(list.size()); }
  bool Presence(const auto& optional) {
    Number(optional.has_value());
    return optional.has_value();
  }
  void Text(const std::string& text) {
    Size(text);
    bytes += text;
  }

  std::string bytes;
};

// After a fault it gives zeros, so that every list ends.
struct Reader {
  uint64_t Next() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && !rest.empty() && !has_failed; shift += 7) {
      const auto byte = static_cast<uint8_t>(rest.front());
      rest.remove_prefix(1);
      number |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return number;
    }
    has_failed = true;
    return 0;
  }
  // Each element takes at least a byte.
  size_t NextSize() {
    const uint64_t size = Next();
    has_failed |= size > rest.size();
    return has_failed ? 0 : size;
  }
  template <typename Scalar>
  void Number(Scalar& scalar) {
    scalar = static_cast<Scalar>(Next());
  }
  void Size(auto& list) { list.resize(NextSize()); }
  template <typename Item>
  bool Presence(std::optional<Item>& optional) {
    if (Next() != 0) optional = Item();
    return optional.has_value();
  }
  void Text(std::string& text) {
    const size_t size = NextSize();
    text.assign(rest.data(), size);
    rest.remove_prefix(size);
  }

  absl::string_view rest;
  bool has_failed = false;
};

}  // namespace

// After layout the only types with parts are those of indirect calls, and C structs.
std::string EncodeUnit(const UnitContents& contents) {
  std::vector<ir::Type> types;
  for (const ir::TypeId id : contents.module.types.ids()) {
    if (id.index >= ir::kPrimitiveTypeCount) types.push_back(contents.module.types[id]);
  }
  Writer writer;
  CodeAll(writer, contents, types);
  return std::move(writer.bytes);
}

absl::StatusOr<UnitContents> DecodeUnit(absl::string_view bytes) {
  UnitContents contents{.module = {.stage = ir::Stage::kRooted}};
  std::vector<ir::Type> types;
  Reader reader{bytes};
  CodeAll(reader, contents, types);
  if (reader.has_failed || !reader.rest.empty()) return absl::InternalError("a unit is damaged");
  for (const ir::Type& type : types) contents.module.types.Intern(type);
  return contents;
}

}  // namespace ingot::codegen
