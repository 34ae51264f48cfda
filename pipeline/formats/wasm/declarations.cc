#include "pipeline/formats/wasm/declarations.h"

#include <algorithm>
#include <utility>

#include "pipeline/formats/wasm/symbols.h"

namespace ingot::formats::wasm {
namespace {

using ir::TypeId;
using ir::TypeKind;
using ir::Value;
using Kind = ir::Global::Kind;

constexpr uint64_t kFreeOperands = 1'000'000, kOperandsForAByte = 64;

// The tags of the roots, and of exceptions that carry nothing.
enum : uint32_t { kStructTag = INGOT_WASM_HOST_TAG + 1, kArrayTag, kFunctionTag, kExceptionTag };

// What `make` gives, which is called only the first time for each key.
template <typename Map, typename Make>
Map::mapped_type Once(Map& made, const typename Map::key_type& key, Make make) {
  if (const auto found = made.find(key); found != made.end()) return found->second;
  return made.emplace(key, make()).first->second;
}

}  // namespace

TypeId Lower(ValueType type) {
  // By code, from INGOT_WASM_I16 on.
  constexpr TypeId kNumbers[] = {ir::kI16, ir::kI8,  {},       {},      ir::kV128,
                                 ir::kF64, ir::kF32, ir::kI64, ir::kI32};
  return type.code < INGOT_WASM_I16 ? ir::kAny : kNumbers[type.code - INGOT_WASM_I16];
}

std::vector<TypeId> Lower(absl::Span<const ValueType> types) {
  std::vector<TypeId> lowered;
  for (const ValueType type : types) lowered.push_back(Lower(type));
  return lowered;
}

Declarations::Declarations(const Syntax& syntax, const Survey& survey)
    : syntax_(syntax),
      survey_(survey),
      module_{.keeps_frames = true, .sealed = !survey.is_open},
      operands_left_(kFreeOperands + kOperandsForAByte * syntax.bytes.size()) {
  for (uint32_t index = 0; index < syntax.types.size(); ++index) {
    const DefinedType& type = syntax.types[index];
    tags_.push_back(type.canonical == index ? TakeTag(type.digest, type.code == INGOT_WASM_ARRAY)
                                            : 0);
  }
  for (uint32_t index = 0; index < syntax.functions.size(); ++index) {
    const DefinedType& type = syntax.TypeOfFunction(index);
    const absl::string_view name = syntax.functions[index].name;
    Spend(type.params.size() + type.results.size(), syntax.functions[index].body.begin);
    ir::Function function;
    function.name = name.empty() ? absl::StrCat("function.", index) : PrintableName(name);
    function.signature = SignatureOf(type.params, type.results);
    AddFunction(std::move(function));
  }
  for (const Link& import : syntax.imports) {
    slots_.push_back(IsWasi(import) ? std::nullopt
                                    : std::optional<uint32_t>(linked_imports_.size()));
    if (!IsWasi(import)) linked_imports_.push_back(import);
  }
  imported_objects_ = References(std::vector(linked_imports_.size(), Null()), /*is_mutable=*/true);
  // WASI needs a memory, if only an empty one.
  const bool uses_wasi = linked_imports_.size() < syntax.imports.size();
  const size_t memories = std::max<size_t>(syntax.memories.size(), uses_wasi ? 1 : 0);
  memories_ = Add("memories", {.type = module_.types.Sequence({{ir::kPtr, true}}),
                               .kind = Kind::kSequence,
                               .args = std::vector(memories, Zero(ir::kPtr))});
}

void Declarations::Spend(size_t operands, size_t offset) {
  if (operands > operands_left_) {
    FailAt(offset, "the module passes more than the limit of ", kOperandsForAByte,
           " values for each of its bytes");
  }
  operands_left_ -= operands;
}

// Two types of one module seldom want the same tag. Then the later gets the next free one.
uint32_t Declarations::TakeTag(const Digest& digest, bool is_array) {
  const uint32_t first = is_array ? INGOT_WASM_FIRST_ARRAY_TAG : INGOT_WASM_FIRST_RECORD_TAG;
  const uint32_t end = is_array ? INT32_MAX : INGOT_WASM_FIRST_ARRAY_TAG;
  for (uint64_t wanted = digest[0];; ++wanted) {
    const uint32_t tag = first + wanted % (end - first);
    if (taken_tags_.insert(tag).second) return tag;
  }
}

TypeId Declarations::Define(absl::string_view name, ir::Type type) {
  const TypeId id = module_.types.Declare(names_.Take(std::string(name)));
  module_.types.Define(id, std::move(type));
  return id;
}

TypeId Declarations::RootOf(uint8_t code) {
  return Once(roots_, code, [&] {
    if (code == INGOT_WASM_ARRAY)
      return Define("Array", {.kind = TypeKind::kSequence, .tag = kArrayTag});
    return code == INGOT_WASM_STRUCT ? Define("Struct", {.tag = kStructTag})
                                     : Define("Function", {.tag = kFunctionTag});
  });
}

// All references are one type, so a function type and its subtypes have one signature.
TypeId Declarations::CodeOf(uint32_t index) {
  const DefinedType& type = syntax_.types[index];
  if (type.parent) return CodeOf(*type.parent);
  return Once(codes_, type.canonical, [&] {
    return Define(absl::StrCat("Code", type.canonical),
                  {.kind = TypeKind::kCode, .signature = SignatureOf(type.params, type.results)});
  });
}

TypeId Declarations::TypeOf(uint32_t index) {
  const DefinedType& defined = syntax_.types[index];
  return Once(types_, defined.canonical, [&] {
    if (defined.fields.size() > ir::kMaxFields) {
      FailAt(defined.offset, "more than the limit of ", ir::kMaxFields, " fields");
    }
    ir::Type type{
        .kind = defined.code == INGOT_WASM_ARRAY ? TypeKind::kSequence : TypeKind::kRecord,
        .tag = TagOf(index),
        .parent = defined.parent ? TypeOf(*defined.parent) : RootOf(defined.code)};
    for (const FieldType& field : defined.fields)
      type.fields.push_back({Lower(field.type), field.is_mutable});
    if (defined.code == INGOT_WASM_FUNC) type.fields = {{CodeOf(index)}};
    return Define(absl::StrCat("Type", defined.canonical), std::move(type));
  });
}

TypeId Declarations::WritableArrayOf(uint32_t index) {
  const DefinedType& defined = syntax_.types[index];
  const TypeId declared = TypeOf(index);
  if (defined.fields[0].is_mutable) return declared;
  return Once(writable_arrays_, defined.canonical, [&] {
    ir::Type type = module_.types[declared];
    type.fields[0].is_mutable = true;
    return Define(absl::StrCat("Type", defined.canonical, ".writable"), std::move(type));
  });
}

ir::Signature Declarations::SignatureOf(absl::Span<const ValueType> params,
                                        absl::Span<const ValueType> results) const {
  ir::Signature signature{Lower(params), Lower(results), {}, true, survey_.may_throw};
  if (signature.raises) signature.raised = {ir::kAny};
  return signature;
}

TypeId Declarations::ExceptionOf(absl::Span<const ValueType> payload) {
  const std::vector<TypeId> lowered = Lower(payload);
  return Once(exceptions_, lowered, [&] {
    ir::Type type{.fields = {{ir::kAny}}, .tag = kExceptionTag};
    std::string name = "Exception";
    for (const TypeId field : lowered) {
      type.fields.push_back({field});
      absl::StrAppend(&name, ".", ir::kPrimitiveNames[field.index]);
    }
    if (!payload.empty()) {
      type.tag = TakeTag(DigestOf(name), /*is_array=*/false);
      type.parent = ExceptionOf({});
    }
    return Define(name, std::move(type));
  });
}

TypeId Declarations::SharedCellOf(TypeId content) {
  return module_.types.Intern({.fields = {{content, true}}, .tag = 0});
}

TypeId Declarations::ReferencesType() { return module_.types.Sequence({{ir::kAny, true}}); }

TypeId Declarations::TableType() {
  return module_.types.Intern(
      {.fields = {{ir::kI64, true}, {ir::kI64}, {ReferencesType(), true}}, .tag = 0});
}

Value Declarations::Add(absl::string_view name, ir::Global global) {
  global.name = names_.Take(std::string(name));
  const TypeId type = global.type;
  return Value::OfGlobal(type, module_.globals.Add(std::move(global)));
}

Value Declarations::Wrap(const Value& value) {
  return Once(wrapped_, value, [&] {
    return Add("reference", {.type = ir::kAny, .kind = Kind::kAny, .args = {value}});
  });
}

Value Declarations::Zero(TypeId type) {
  if (ir::IsScalar(type)) return Value::Constant(type, 0);
  return Once(zeros_, type, [&] {
    return Add(type == ir::kAny ? "null" : "zeros", {.type = type, .kind = Kind::kBogus});
  });
}

Value Declarations::Bytes(absl::string_view bytes) {
  return Once(bytes_, std::string(bytes), [&] {
    return Add("bytes", {.type = module_.types.Sequence({{ir::kI8}}),
                         .kind = Kind::kBytes,
                         .bytes = std::string(bytes)});
  });
}

Value Declarations::BytesOfData(uint32_t index) {
  return Once(data_, index, [&] { return Bytes(syntax_.data[index].bytes); });
}

Value Declarations::References(std::vector<Value> elements, bool is_mutable) {
  return Add("references", {.type = module_.types.Sequence({{ir::kAny, is_mutable}}),
                            .kind = Kind::kSequence,
                            .args = std::move(elements)});
}

Value Declarations::Reference(uint32_t type, ir::FunctionId code) {
  const std::string name = module_.functions[code].name;
  const Value address =
      Add(name + ".code", {.type = CodeOf(type), .kind = Kind::kCode, .function = code});
  return Wrap(
      Add(name + ".object", {.type = TypeOf(type), .kind = Kind::kObject, .args = {address}}));
}

std::optional<Value> Declarations::ReferenceToFunction(uint32_t index) {
  const Function& function = syntax_.functions[index];
  if (SlotOf(function)) return std::nullopt;
  return Once(functions_, index, [&] { return Reference(function.type, ir::FunctionId(index)); });
}

Value Declarations::IdentityOfTag(uint32_t index) {
  return Once(tag_identities_, index, [&] {
    return Wrap(Add("tag", {.type = module_.types.Intern({.tag = 0}), .kind = Kind::kObject}));
  });
}

Value Declarations::NewCell(absl::string_view name, const Value& content) {
  return Add(name, {.type = SharedCellOf(content.type), .kind = Kind::kObject, .args = {content}});
}

Value Declarations::CellOfGlobal(uint32_t index) {
  return Once(global_cells_, index, [&] {
    const Global& global = syntax_.globals[index];
    const std::string name = absl::StrCat("global.", index);
    const Value content =
        initial_globals[index] ? *initial_globals[index] : Zero(Lower(global.type));
    if (global.import || global.is_exported || content.type != ir::kAny)
      return NewCell(name, content);
    // With a type of its own, the passes can tell what this one global may hold.
    const TypeId type =
        Define(absl::StrCat("Global", index),
               {.fields = {{ir::kAny, true}}, .tag = TakeTag(DigestOf(name), false)});
    return Add(name, {.type = type, .kind = Kind::kObject, .args = {content}});
  });
}

Value Declarations::RecordOfTable(uint32_t index) {
  return Once(tables_, index, [&] {
    const Value most = Value::Constant(ir::kI64, syntax_.tables[index].most.value_or(UINT64_MAX));
    return Add(absl::StrCat("table.", index),
               {.type = TableType(),
                .kind = Kind::kObject,
                .args = {Zero(ir::kI64), most, References({}, true)}});
  });
}

Value Declarations::CellOfElements(uint32_t index) {
  return Once(element_cells_, index, [&] {
    const bool is_known = syntax_.elements[index].is_passive && initial_elements[index];
    return NewCell(absl::StrCat("elements.", index),
                   is_known ? *initial_elements[index] : References({}, true));
  });
}

Value Declarations::CellOfData(uint32_t index) {
  return Once(data_cells_, index, [&] {
    const DataSegment& segment = syntax_.data[index];
    return NewCell(absl::StrCat("data.", index),
                   Value::Constant(ir::kI64, segment.placement ? 0 : segment.bytes.size()));
  });
}

std::optional<uint32_t> Declarations::SlotOf(const Item& item) const {
  return item.import ? slots_[*item.import] : std::nullopt;
}

ir::ForeignId Declarations::Foreign(const ir::Foreign& prototype) {
  std::vector<ir::Foreign::Param> types = prototype.params;
  types.push_back(prototype.result.value_or(ir::Foreign::Param()));
  return Once(foreigns_, {prototype.symbol, types}, [&] {
    ir::Foreign foreign = prototype;
    foreign.name = foreign_names_.Take(foreign.symbol);
    return module_.foreigns.Add(std::move(foreign));
  });
}

ir::FunctionId Declarations::AddFunction(ir::Function function) {
  function.name = names_.Take(function.name);
  return module_.functions.Add(std::move(function));
}

}  // namespace ingot::formats::wasm
