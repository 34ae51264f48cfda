#include "pipeline/formats/protobuf/reader.h"

#include <bit>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/arena.h"
#include "ingot/v1/ir.pb.h"
#include "pipeline/formats/draft.h"
#include "pipeline/formats/text/spelling.h"
#include "pipeline/support/diagnostic.h"
#include "pipeline/support/status_macros.h"

namespace ingot::formats {
namespace {

using google::protobuf::RepeatedPtrField;
using ir::Immediate;
using ir::TypeId;
using ir::TypeKind;
using ir::ValueId;
using PlaceKind = ir::Place::Kind;

class MessageReader {
 public:
  MessageReader(absl::string_view file, const v1::Module& message)
      : file_(file), message_(message) {}

  absl::StatusOr<ir::Module> Run(Executor& executor) {
    CheckVersion();
    if (!failed()) ReadDeclarations();
    for (const ir::FunctionId id : module_.functions.ids()) {
      if (!failed()) ReadBody(id, message_.functions(id.index));
    }
    const bool was_read = !failed();
    Complete(draft_, executor);
    INGOT_RETURN_IF_ERROR(draft_.error.Result(executor, [&](ReadError error) {
      if (was_read && error.place.kind == PlaceKind::kType) {
        error.place.index = std::ranges::find(types_, TypeId(error.place.index)) - types_.begin();
      }
      return Locate(error);
    }));
    return std::move(module_);
  }

 private:
  // Here a type's place holds its index in the message.
  Diagnostic Locate(const ReadError& error) const {
    const ir::Place& place = error.place;
    Diagnostic diagnostic{.message = error.message, .file = std::string(file_)};
    const auto prefix = [&](absl::string_view kind, const auto& list) {
      const bool is_named =
          place.index < static_cast<uint32_t>(list.size()) && !list.Get(place.index).name().empty();
      diagnostic.message = absl::StrCat(
          kind, " ", is_named ? list.Get(place.index).name() : absl::StrCat(place.index), ": ",
          error.message);
    };
    if (place.kind == PlaceKind::kType) prefix("type", message_.types());
    if (place.kind == PlaceKind::kForeign) prefix("foreign", message_.foreigns());
    if (place.kind == PlaceKind::kGlobal) prefix("global", message_.globals());
    if (place.kind == PlaceKind::kFunction) {
      diagnostic.function = message_.functions(place.index).name();
      if (diagnostic.function.empty()) prefix("function", message_.functions());
      if (place.block.valid()) diagnostic.block = place.block.index;
      diagnostic.instruction = place.instruction;
    }
    return diagnostic;
  }

  bool failed() const { return draft_.error.failed(); }
  void Fail(std::string message) { draft_.error.Report({place_, std::move(message)}); }

  uint32_t Index(uint32_t index, size_t count, absl::string_view what) {
    if (index < count) return index;
    Fail(absl::StrCat(what, " ", index, " is out of range: there are ", count));
    return 0;
  }

  // The schema's enumerations have the order of the IR's.
  template <typename Enum>
  Enum ToEnum(int value, Enum last, absl::string_view what) {
    if (value >= 0 && value <= static_cast<int>(last)) return static_cast<Enum>(value);
    Fail(absl::StrCat("unknown ", what, " ", value));
    return {};
  }

  template <typename Id>
  Id Find(const absl::flat_hash_map<absl::string_view, Id>& table, const std::string& name,
          absl::string_view what) {
    if (const auto found = table.find(name); found != table.end()) return found->second;
    Fail(absl::StrCat("no ", what, " is named ", Quoted(name)));
    return {};
  }

  void CheckVersion() {
    if (message_.format_version() == 0) {
      Fail("format_version is missing: the module is truncated, or its writer did not set it");
    }
    if (const auto refusal = CheckNotNewer(message_.format_version())) Fail(*refusal);
  }

  TypeId ReadType(const v1::Type& type) {
    if (type.has_defined()) {
      const uint32_t index = Index(type.defined(), types_.size(), "type");
      if (!failed() && types_[index].valid()) return types_[index];
      Fail(absl::StrCat("type ", index, " has no name, so it must come before this one"));
    } else if (type.primitive() >= v1::Type::BOOL && type.primitive() <= v1::Type::V128) {
      return TypeId(type.primitive() - v1::Type::BOOL);
    }
    Fail("a type is missing, or is an unknown primitive");
    return ir::kI64;
  }

  std::vector<TypeId> ReadTypes(const RepeatedPtrField<v1::Type>& types) {
    std::vector<TypeId> ids;
    for (const v1::Type& type : types) ids.push_back(ReadType(type));
    return ids;
  }

  std::vector<ir::Field> ReadFields(const RepeatedPtrField<v1::Field>& fields) {
    std::vector<ir::Field> result;
    for (const v1::Field& field : fields) {
      result.push_back({ReadType(field.type()), field.is_mutable()});
    }
    return result;
  }

  ir::Signature ReadSignature(const v1::Signature& signature) {
    return {ReadTypes(signature.params()), ReadTypes(signature.results()),
            ReadTypes(signature.raised()), !signature.never_returns(), signature.may_raise()};
  }

  // All but the tag.
  ir::Type ReadStructure(const v1::TypeDefinition& definition) {
    switch (definition.kind_case()) {
      case v1::TypeDefinition::kRecord:
        return {.kind = TypeKind::kRecord, .fields = ReadFields(definition.record().fields())};
      case v1::TypeDefinition::kSequence:
        return {.kind = TypeKind::kSequence, .fields = ReadFields(definition.sequence().fields())};
      case v1::TypeDefinition::kCaptures:
        return {.kind = TypeKind::kCaptures, .fields = ReadFields(definition.captures().fields())};
      case v1::TypeDefinition::kSum: {
        ir::Type sum = {.kind = TypeKind::kSum};
        for (const v1::Sum::Variant& variant : definition.sum().variants()) {
          sum.variants.push_back({variant.name(), ReadFields(variant.fields())});
          if (variant.has_number()) sum.variants.back().number = variant.number();
        }
        return sum;
      }
      case v1::TypeDefinition::kWeak:
        return {.kind = TypeKind::kWeak, .fields = {{ReadType(definition.weak())}}};
      case v1::TypeDefinition::kCode:
        return {.kind = TypeKind::kCode, .signature = ReadSignature(definition.code())};
      case v1::TypeDefinition::kClosure:
        return {.kind = TypeKind::kClosure, .signature = ReadSignature(definition.closure())};
      case v1::TypeDefinition::kStack:
        return {.kind = TypeKind::kStack};
      case v1::TypeDefinition::KIND_NOT_SET:
        Fail("its kind is not set");
        return {};
    }
  }

  void ReadTypeTable() {
    for (const v1::TypeDefinition& definition : message_.types()) {
      types_.push_back(definition.name().empty() ? TypeId()
                                                 : module_.types.Declare(definition.name()));
    }
    // A named type can be used before it is defined, so those without a name come first.
    for (const bool named : {false, true}) {
      for (uint32_t index = 0; index < types_.size(); ++index) {
        const v1::TypeDefinition& definition = message_.types(index);
        if (definition.name().empty() == named) continue;
        place_ = {PlaceKind::kType, index};
        ir::Type type = ReadStructure(definition);
        if (definition.has_tag()) type.tag = definition.tag();
        if (definition.has_parent()) {
          const uint32_t parent = Index(definition.parent(), types_.size(), "type");
          if (!failed()) type.parent = types_[parent];
          if (!type.parent.valid()) Fail("its parent has no name");
        }
        if (named) {
          module_.types.Define(types_[index], std::move(type));
        } else {
          types_[index] = module_.types.Intern(type);
        }
      }
    }
  }

  ir::Position ReadPosition(const v1::Position& position) {
    if (position.line() == 0) return {};
    return {Index(position.file(), module_.source_files.size(), "source file"), position.line(),
            position.column()};
  }

  void Declare(const v1::Foreign& message) {
    const auto read_param = [&](const v1::Foreign::Param& param) {
      return ir::Foreign::Param{ReadType(param.type()), param.is_signed(), param.by_value()};
    };
    ir::Foreign foreign{
        .name = message.name(),
        .symbol = message.symbol().empty() ? message.name() : message.symbol(),
        .kind = ToEnum(message.kind(), ir::Foreign::Kind::kCollects, "kind of foreign"),
        .is_weak = message.is_weak()};
    for (const auto& param : message.params()) foreign.params.push_back(read_param(param));
    if (message.has_result()) foreign.result = read_param(message.result());
    if (message.has_fixed_params()) foreign.fixed_params = message.fixed_params();
    module_.foreigns.Add(std::move(foreign));
  }

  void Declare(const v1::Global& message) {
    using enum ir::Global::Kind;
    ir::Global global{.name = message.name(),
                      .type = ReadType(message.type()),
                      .kind = ToEnum(message.kind(), kClosure, "kind of global"),
                      .linkage = ToEnum(message.linkage(), ir::Linkage::kImported, "linkage"),
                      .bytes = message.data(),
                      .element_fields = message.element_fields(),
                      .is_mutable = message.is_mutable()};
    if (global.NamesFunction()) global.function = Find(functions_, message.function(), "function");
    if (global.kind != kBytes && !global.bytes.empty()) Fail("only the kind BYTES has data");
    GlobalDraft draft{.variant = Literal::Integer(message.variant())};
    for (const auto& operand : message.operands()) draft.operands.push_back(ReadLiteral(operand));
    module_.globals.Add(std::move(global));
    draft_.globals.Add(std::move(draft));
  }

  void Declare(const v1::Function& message) {
    ir::Function& function = module_.functions.emplace_back();
    function.name = message.name();
    function.signature = ReadSignature(message.signature());
    function.linkage = ToEnum(message.linkage(), ir::Linkage::kImported, "linkage");
    function.c_name = message.c_name();
    function.is_stub = message.is_stub();
    if (message.has_runs()) function.runs = message.runs();
    function.position = ReadPosition(message.position());
    function.locals = ReadTypes(message.locals());
    draft_.functions.emplace_back();
  }

  template <typename Message, typename Read>
  void ForEach(PlaceKind kind, const RepeatedPtrField<Message>& list, Read read) {
    place_ = {kind};
    for (const Message& item : list) {
      read(item);
      ++place_.index;
    }
    place_ = {};
  }

  template <typename Message, typename Id>
  void Register(PlaceKind kind, const RepeatedPtrField<Message>& list,
                absl::flat_hash_map<absl::string_view, Id>& table) {
    ForEach(kind, list, [&](const Message& item) {
      if (!table.try_emplace(item.name(), place_.index).second) Fail("the name is defined twice");
    });
  }

  void ReadDeclarations() {
    module_.stage = ToEnum(message_.stage(), ir::Stage::kRooted, "stage");
    module_.dynamic_rounding = message_.dynamic_rounding();
    module_.handles_signals = message_.handles_signals();
    module_.reenters_stacks = message_.reenters_stacks();
    module_.keeps_frames = message_.keeps_frames();
    module_.sealed = message_.sealed();
    module_.source_files.assign(message_.source_files().begin(), message_.source_files().end());
    for (const v1::SourceFunction& source : message_.source_functions()) {
      module_.source_functions.push_back({source.name(), ReadPosition(source.position())});
    }
    ReadTypeTable();
    Register(PlaceKind::kForeign, message_.foreigns(), foreigns_);
    Register(PlaceKind::kGlobal, message_.globals(), globals_);
    Register(PlaceKind::kFunction, message_.functions(), functions_);
    if (!message_.entry().empty()) module_.entry = Find(functions_, message_.entry(), "function");
    const auto declare = [&](const auto& item) { Declare(item); };
    ForEach(PlaceKind::kForeign, message_.foreigns(), declare);
    ForEach(PlaceKind::kGlobal, message_.globals(), declare);
    ForEach(PlaceKind::kFunction, message_.functions(), declare);
  }

  Literal ReadUntypedLiteral(const v1::Operand& operand) {
    using enum Literal::Kind;
    switch (operand.kind_case()) {
      case v1::Operand::kGlobalName:
        return {.kind = kGlobal, .bits = Find(globals_, operand.global_name(), "global").index};
      case v1::Operand::kInteger:
        return Literal::Integer(operand.integer());
      case v1::Operand::kReal:
        return {.kind = kReal,
                .bits = std::bit_cast<uint64_t>(operand.real()),
                .single = static_cast<float>(operand.real())};
      case v1::Operand::kBoolean:
        return {.kind = kBool, .bits = operand.boolean()};
      case v1::Operand::kBits:
        return {.kind = kBits, .bits = operand.bits()};
      case v1::Operand::kText:
        return {.kind = kString, .text = operand.text()};
      case v1::Operand::kVariable:
        Fail("a global's operand cannot be a variable");
        return {};
      case v1::Operand::KIND_NOT_SET:
        Fail("an operand is empty");
        return {};
    }
  }

  Literal ReadLiteral(const v1::Operand& operand) {
    Literal literal = ReadUntypedLiteral(operand);
    if (operand.has_type()) literal.type = ReadType(operand.type());
    return literal;
  }

  void DefineVariable(ir::Function& function, const v1::Variable& variable) {
    const ValueId id =
        function.NewVariable(variable.has_type() ? ReadType(variable.type()) : TypeId());
    function.SetName(id, variable.name());
    if (!variables_.try_emplace(variable.id(), id).second) {
      Fail(absl::StrCat("variable ", variable.id(), " is defined twice"));
    }
  }

  ir::ValueList ReadOperands(FunctionDraft& draft, const RepeatedPtrField<v1::Operand>& operands) {
    ir::ValueList values;
    for (const v1::Operand& operand : operands) {
      if (!operand.has_variable()) {
        values.push_back(draft.Operand(ReadLiteral(operand)));
      } else if (const auto found = variables_.find(operand.variable());
                 found != variables_.end()) {
        values.push_back(found->second);
      } else {
        Fail(absl::StrCat("variable ", operand.variable(), " is not defined"));
      }
    }
    return values;
  }

  // `numbers` counts those of the message's numbers that have been taken.
  uint32_t ReadImmediate(Immediate kind, ir::FunctionId id, const v1::Instruction& message,
                         int& numbers) {
    switch (kind) {
      case Immediate::kNone:
        return 0;
      case Immediate::kVariant:
        return draft_.functions[id].Add(Literal::Integer(message.variant()));
      case Immediate::kField:
        return message.field();
      case Immediate::kType:
        return message.has_type() ? ReadType(message.type()).index : 0;
      case Immediate::kFunction:
        return Find(functions_, message.function(), "function").index;
      case Immediate::kForeign:
        return Find(foreigns_, message.foreign(), "foreign").index;
      case Immediate::kLocal:
        return Index(message.local(), module_.functions[id].locals.size(), "local");
      case Immediate::kSourceFunction:
        return Index(message.source_function(), module_.source_functions.size(), "source function");
      case Immediate::kNumber:
        return numbers < message.numbers_size() ? message.numbers(numbers++) : 0;
    }
  }

  // An immediate that the operation does not have is refused, since ignoring it would change what
  // the writer meant.
  void ReadImmediates(ir::FunctionId id, const v1::Instruction& message,
                      ir::Instruction& instruction) {
    const ir::OpInfo& info = ir::InfoOf(instruction.op);
    int numbers = 0;
    for (size_t slot = 0; slot < info.immediates.size(); ++slot) {
      instruction.immediates[slot] = ReadImmediate(info.immediates[slot], id, message, numbers);
    }
    const auto refuse = [&](bool is_set, Immediate kind, absl::string_view name) {
      if (!is_set || std::ranges::count(info.immediates, kind) != 0) return;
      Fail(absl::StrCat(info.name, " does not take the immediate `", name, "`"));
    };
    refuse(message.variant() != 0, Immediate::kVariant, "variant");
    refuse(message.field() != 0, Immediate::kField, "field");
    refuse(message.has_type(), Immediate::kType, "type");
    refuse(!message.function().empty(), Immediate::kFunction, "function");
    refuse(!message.foreign().empty(), Immediate::kForeign, "foreign");
    refuse(message.local() != 0, Immediate::kLocal, "local");
    refuse(message.source_function() != 0, Immediate::kSourceFunction, "source_function");
    if (numbers < message.numbers_size()) Fail(absl::StrCat(info.name, " takes fewer numbers"));
  }

  void ReadEdges(FunctionDraft& draft, const v1::Instruction& message, size_t block_count,
                 ir::Terminator& terminator) {
    for (const v1::Edge& edge : message.edges()) {
      if (terminator.op != ir::Op::kSwitch) {
        if (edge.has_case_value()) Fail("only a switch has cases");
      } else if (terminator.has_default()) {
        Fail("only the last edge of a switch can be without a case_value");
      } else if (edge.has_case_value()) {
        terminator.cases.push_back(draft.Add(Literal::Integer(edge.case_value())));
      }
      terminator.edges.push_back({ir::BlockId(Index(edge.block(), block_count, "block")),
                                  ReadOperands(draft, edge.args()), edge.weight()});
    }
  }

  void ReadBlock(ir::FunctionId id, const v1::Block& message, ir::Block& block) {
    const size_t block_count = module_.functions[id].blocks.size();
    FunctionDraft& draft = draft_.functions[id];
    block.name = message.name();
    for (const auto& param : message.params()) block.params.push_back(variables_[param.id()]);
    if (message.instructions().empty()) Fail("the block has no terminator");
    for (int index = 0; index < message.instructions_size(); ++index) {
      place_.instruction = index;
      const v1::Instruction& source = message.instructions(index);
      const bool is_last = index + 1 == message.instructions_size();
      const auto op = ir::FindOp(source.op());
      if (!op) return Fail(absl::StrCat("unknown operation ", Quoted(source.op())));
      if (ir::IsTerminator(*op) != is_last) {
        return Fail(is_last ? "the block has no terminator"
                            : absl::StrCat(source.op(), " is a terminator, so it must come last"));
      }
      if (is_last && source.has_result()) Fail("a terminator has no result of its own");
      if (!is_last && !source.edges().empty()) Fail("only a terminator has edges");
      ir::Instruction& instruction = is_last ? block.terminator : block.instructions.emplace_back();
      instruction.op = *op;
      if (source.has_result()) instruction.result = variables_[source.result().id()];
      instruction.args = ReadOperands(draft, source.operands());
      instruction.position = ReadPosition(source.position());
      ReadImmediates(id, source, instruction);
      if (is_last) ReadEdges(draft, source, block_count, block.terminator);
    }
  }

  void ReadBody(ir::FunctionId id, const v1::Function& message) {
    ir::Function& function = module_.functions[id];
    function.blocks.resize(message.blocks_size());
    variables_.clear();
    for (const ir::BlockId block : function.blocks.ids()) {
      place_ = {PlaceKind::kFunction, id.index, block};
      const v1::Block& source = message.blocks(block.index);
      for (const v1::Variable& param : source.params()) DefineVariable(function, param);
      for (int index = 0; index < source.instructions_size(); ++index) {
        place_.instruction = index;
        const v1::Instruction& instruction = source.instructions(index);
        if (instruction.has_result()) DefineVariable(function, instruction.result());
      }
    }
    for (const ir::BlockId block : function.blocks.ids()) {
      place_ = {PlaceKind::kFunction, id.index, block};
      if (!failed()) ReadBlock(id, message.blocks(block.index), function.blocks[block]);
    }
    if (failed() || function.blocks.empty()) return;
    const ir::ValueList& params = function.blocks[ir::kEntryBlock].params;
    const std::vector<TypeId>& types = function.signature.params;
    place_ = {PlaceKind::kFunction, id.index, ir::kEntryBlock};
    if (params.size() != types.size()) return Fail("its parameters are not the function's");
    for (size_t index = 0; index < params.size(); ++index) {
      TypeId& type = function.values[params[index]].type;
      if (!type.valid()) type = types[index];
    }
  }

  const absl::string_view file_;
  const v1::Module& message_;
  ModuleDraft draft_;
  ir::Module& module_ = draft_.module;
  ir::Place place_;
  std::vector<TypeId> types_;
  absl::flat_hash_map<absl::string_view, ir::FunctionId> functions_;
  absl::flat_hash_map<absl::string_view, ir::GlobalId> globals_;
  absl::flat_hash_map<absl::string_view, ir::ForeignId> foreigns_;
  absl::flat_hash_map<uint32_t, ValueId> variables_;
};

}  // namespace

absl::StatusOr<ir::Module> ReadModule(absl::string_view file, const v1::Module& message,
                                      const ReadOptions& options) {
  return MessageReader(file, message).Run(*options.executor);
}

absl::StatusOr<ir::Module> ReadProtobuf(absl::string_view file, absl::string_view bytes,
                                        const ReadOptions& options) {
  google::protobuf::Arena arena;
  auto* message = google::protobuf::Arena::CreateMessage<v1::Module>(&arena);
  if (!message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return ToStatus({.message = "this is not a serialized ingot.v1.Module, or it is truncated",
                     .file = std::string(file)});
  }
  return ReadModule(file, *message, options);
}

}  // namespace ingot::formats
