#include "pipeline/formats/ssa2/declarations.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ingot::ssa2 {
namespace {

using ir::Value;
using Part = ir::Place::Kind;
using Initializer = ir::Global::Kind;

// Longer arrays are made when the program starts, and so take no room in its file.
constexpr uint64_t kMaxStaticArrayFields = 256;

bool IsBool(const Program& program, TypeRef reference) {
  const Type& type = program.types[reference];
  return type.kind == Type::Kind::kDatatype && program.Spelling(type.name) == "bool";
}

bool IsBoolCell(const Program& program, const Type& type) {
  return type.fields.size() == 1 && IsBool(program, type.fields[0].first) &&
         (type.kind == Type::Kind::kSequence ||
          (type.kind == Type::Kind::kTuple && type.fields[0].second));
}

bool PassesBoolCells(const Program& program) {
  return std::ranges::any_of(program.c_functions, [&](const CFunction& function) {
    return std::ranges::any_of(
        function.params, [&](TypeRef param) { return IsBoolCell(program, program.types[param]); });
  });
}

// The magnitude of a decimal number, from its lowest 64 bits up.
std::vector<uint64_t> Limbs(absl::string_view digits) {
  std::vector<uint64_t> limbs;
  while (!digits.empty()) {
    const absl::string_view chunk = digits.substr(0, std::numeric_limits<uint64_t>::digits10);
    digits.remove_prefix(chunk.size());
    uint64_t scale = 1, carry = 0;
    for (const char digit : chunk) {
      scale *= 10;
      carry = carry * 10 + (digit - '0');
    }
    for (uint64_t& limb : limbs) {
      const auto product = static_cast<unsigned __int128>(limb) * scale + carry;
      limb = static_cast<uint64_t>(product);
      carry = static_cast<uint64_t>(product >> 64);
    }
    if (carry != 0) limbs.push_back(carry);
  }
  return limbs;
}

}  // namespace

ir::TypeId WordType(uint32_t bits) {
  if (bits <= 16) return bits <= 8 ? ir::kI8 : ir::kI16;
  return bits <= 32 ? ir::kI32 : ir::kI64;
}

Declarations::Declarations(const Program& program, FirstError& error,
                           formats::SourceMap& source_map)
    : program_(program),
      error_(error),
      source_map_(source_map),
      wide_bools_(PassesBoolCells(program)),
      unit_type_(module_.types.Record({})),
      globals_(program.spellings.size()) {
  DeclareDatatypes();
  if (!error_.failed()) TranslateTypes();
  if (!error_.failed()) DeclareFunctions();
  if (!error_.failed()) TranslateGlobals();
}

void Declarations::FailAt(Name name, absl::string_view before, absl::string_view after) {
  error_.Report(name.offset, absl::StrCat(before, " `", program_.Spelling(name), "` ", after));
}

void Declarations::DeclareDatatypes() {
  for (const Datatype& datatype : program_.datatypes) {
    if (datatypes_.contains(datatype.name.symbol)) {
      return FailAt(datatype.name, "the datatype", "is declared twice");
    }
    const absl::string_view spelling = program_.Spelling(datatype.name);
    const ir::TypeId sum =
        spelling == "bool" ? ir::kBool : module_.types.Declare(std::string(spelling));
    datatypes_[datatype.name.symbol] = sum;
    source_map_.NoteDeclaration(Part::kType, sum.index, datatype.name.offset);
    for (uint32_t index = 0; index < datatype.constructors.size(); ++index) {
      const Type& type = program_.types[datatype.constructors[index]];
      const absl::string_view name = program_.Spelling(type.name);
      if (sum == ir::kBool && ((name != "true" && name != "false") || !type.fields.empty())) {
        return FailAt(type.name, "the constructor", "cannot belong to `bool`");
      }
      const uint32_t variant = sum == ir::kBool ? name == "true" : index;
      const Constructor constructor = {sum, variant, datatype.constructors[index]};
      if (!constructors_.emplace(type.name.symbol, constructor).second) {
        return FailAt({type.name.symbol, datatype.name.offset}, "the constructor",
                      "is declared twice");
      }
    }
  }
}

std::vector<ir::Field> Declarations::TranslateFields(const Type& type) {
  std::vector<ir::Field> fields;
  fields.reserve(type.fields.size());
  for (const auto& [field, is_mutable] : type.fields) fields.push_back({types_[field], is_mutable});
  if (wide_bools_ && IsBoolCell(program_, type)) fields[0].type = ir::kI32;
  return fields;
}

ir::TypeId Declarations::TranslateType(TypeRef reference) {
  const Type& type = program_.types[reference];
  switch (type.kind) {
    case Type::Kind::kWord:
      return WordType(type.bits);
    case Type::Kind::kReal:
      return RealType(type.bits);
    case Type::Kind::kPointer:
      return ir::kPtr;
    case Type::Kind::kIntInf:
    case Type::Kind::kThread:
      return ir::kAny;
    case Type::Kind::kTuple:
      return module_.types.Record(TranslateFields(type));
    case Type::Kind::kSequence:
      // An array whose elements are never read keeps its length and its identity.
      if (type.fields.empty()) return module_.types.Sequence({{unit_type_, true}});
      return module_.types.Sequence(TranslateFields(type));
    case Type::Kind::kWeak: {
      // A weak reference to what is no object is empty from the start.
      const ir::TypeId target = types_[type.fields[0].first];
      return ir::IsScalar(target) || target == unit_type_ ? unit_type_ : module_.types.Weak(target);
    }
    case Type::Kind::kDatatype:
      if (datatypes_.contains(type.name.symbol)) return datatypes_[type.name.symbol];
      if (IsBool(program_, reference)) return ir::kBool;
      FailAt(type.name, "the type", "is not declared");
      return unit_type_;
    case Type::Kind::kConstructed:
      const std::optional<Constructor> constructor = FindConstructor(type.name);
      if (!constructor) return unit_type_;
      if (constructor->type != reference) {
        FailAt(type.name, "the constructor", "is declared with other fields");
      }
      return constructor->sum;
  }
}

void Declarations::TranslateTypes() {
  for (const TypeRef reference : program_.types.ids()) {
    types_.push_back(TranslateType(reference));
    const uint32_t offset = program_.types[reference].name.offset;
    source_map_.NoteDeclaration(Part::kType, types_.back().index, offset);
  }
  for (const Datatype& datatype : program_.datatypes) {
    const ir::TypeId id = datatypes_[datatype.name.symbol];
    if (id == ir::kBool) continue;
    ir::Type sum = {.kind = ir::TypeKind::kSum};
    for (const TypeRef constructor : datatype.constructors) {
      const Type& type = program_.types[constructor];
      sum.variants.push_back({std::string(program_.Spelling(type.name)), TranslateFields(type)});
    }
    for (size_t index = 0; index < datatype.numbers.size(); ++index) {
      sum.variants[index].number = datatype.numbers[index];
    }
    if (sum.variants.empty()) sum.variants.push_back({"never"});
    module_.types.Define(id, std::move(sum));
  }
}

std::optional<uint32_t> Declarations::VariantOf(TypeRef type) const {
  if (program_.types[type].kind != Type::Kind::kConstructed) return std::nullopt;
  return constructors_.at(program_.types[type].name.symbol).variant;
}

std::optional<Constructor> Declarations::FindConstructor(Name name) {
  if (constructors_.contains(name.symbol)) return constructors_[name.symbol];
  FailAt(name, "the constructor", "is not declared");
  return std::nullopt;
}

ir::FunctionId Declarations::FindFunction(Name name) {
  if (functions_.contains(name.symbol)) return functions_[name.symbol];
  FailAt(name, "the function", "is not declared");
  return {};
}

void Declarations::DeclareFunctions() {
  const auto translate = [&](const std::optional<std::vector<TypeRef>>& types) {
    std::vector<ir::TypeId> translated;
    if (types) {
      for (const TypeRef type : *types) translated.push_back(types_[type]);
    }
    return translated;
  };
  for (const Function& source : program_.functions) {
    ir::Function function;
    function.name = names_.Take(std::string(program_.Spelling(source.name)));
    ir::Signature& signature = function.signature;
    for (const Param& param : source.params) signature.params.push_back(types_[param.type]);
    signature.results = translate(source.returns);
    signature.raised = translate(source.raises);
    signature.returns = source.returns.has_value();
    signature.raises = source.raises.has_value();
    const ir::FunctionId id = module_.functions.Add(std::move(function));
    source_map_.NoteDeclaration(Part::kFunction, id.index, source.name.offset);
    if (!functions_.emplace(source.name.symbol, id).second) {
      return FailAt(source.name, "the function", "is declared twice");
    }
  }
  source_map_.NoteDeclaration(Part::kModule, 0, program_.main.offset);
  module_.entry = FindFunction(program_.main);
  module_.reenters_stacks = std::ranges::count(program_.spellings, "Thread_copyCurrent") > 0;
  module_.handles_signals =
      std::ranges::count(program_.spellings, "MLton_installSignalHandler") > 0;
}

// Each global is translated after those that it uses, wherever they stand.
void Declarations::TranslateGlobals() {
  const std::vector<Statement>& statements = program_.globals;
  absl::flat_hash_map<Symbol, uint32_t> definitions;
  for (uint32_t index = 0; index < statements.size(); ++index) {
    const Name variable = statements[index].variable;
    if (variable.symbol.valid() && !definitions.emplace(variable.symbol, index).second) {
      return FailAt(variable, "the global", "is declared twice");
    }
  }
  std::vector<bool> started(statements.size());
  std::vector<std::pair<uint32_t, uint32_t>> stack;  // A statement, and its next argument.
  for (uint32_t root = 0; root < statements.size(); ++root) {
    if (!started[root]) stack.emplace_back(root, 0);
    while (!stack.empty()) {
      if (error_.failed()) return;
      auto& [index, next_arg] = stack.back();
      started[index] = true;
      const Statement& statement = statements[index];
      if (next_arg == statement.args.size()) {
        TranslateGlobal(statement);
        stack.pop_back();
        continue;
      }
      const Name arg = statement.args[next_arg++];
      if (globals_[arg.symbol].kind != GlobalBinding::Kind::kNone) continue;
      const auto found = definitions.find(arg.symbol);
      if (found == definitions.end()) return FailAt(arg, "the variable", "is not defined");
      if (started[found->second]) return FailAt(arg, "the global", "depends on itself");
      stack.emplace_back(found->second, 0);
    }
  }
}

void Declarations::TranslateGlobal(const Statement& statement) {
  std::vector<Value> args;
  for (const Name arg : statement.args) {
    const GlobalBinding& binding = globals_[arg.symbol];
    if (binding.kind == GlobalBinding::Kind::kStatic) args.push_back(binding.value);
  }
  GlobalBinding binding = {.type = statement.type};
  if (statement.kind == Statement::Kind::kLiteral) {
    binding = LiteralValue(statement);
  } else if (args.size() == statement.args.size() && statement.type.valid()) {
    if (const std::optional<Value> value = StaticValue(statement, std::move(args))) {
      binding = {GlobalBinding::Kind::kStatic, statement.type, *value};
      if (value->type != types_[statement.type]) {
        error_.Report(statement.offset, "the value is not of the declared type");
      }
    }
  }
  if (binding.kind == GlobalBinding::Kind::kNone) computed_globals_.push_back(&statement);
  if (!statement.variable.symbol.valid()) return;
  if (binding.kind == GlobalBinding::Kind::kNone) {
    const ir::TypeId type = types_[statement.type];
    binding.kind = GlobalBinding::Kind::kCell;
    binding.value = AddGlobal({.type = module_.types.Record({{type, true}}),
                               .kind = Initializer::kObject,
                               .args = {Bogus(type)}},
                              &statement);
  }
  globals_[statement.variable.symbol] = binding;
}

uint32_t Declarations::CheckShape(const Statement& statement) {
  const Type& type = program_.types[statement.type];
  const bool is_sequence = statement.kind == Statement::Kind::kSequence;
  Type::Kind expected = is_sequence ? Type::Kind::kSequence : Type::Kind::kTuple;
  if (statement.name.symbol.valid()) expected = Type::Kind::kConstructed;
  const size_t fields = type.fields.size() * (is_sequence ? statement.index : 1);
  if (type.kind != expected || type.name.symbol != statement.name.symbol) {
    error_.Report(statement.offset, "the value is not of the declared type");
  } else if (statement.args.size() != fields) {
    error_.Report(statement.offset,
                  absl::StrCat("expected ", fields, " fields, but found ", statement.args.size()));
  }
  return VariantOf(statement.type).value_or(0);
}

std::optional<Value> Declarations::StaticValue(const Statement& statement,
                                               std::vector<Value> args) {
  if (statement.kind == Statement::Kind::kCopy) return args[0];
  if (statement.kind == Statement::Kind::kPrimitive) {
    return StaticPrimitive(statement, std::move(args));
  }
  const bool is_sequence = statement.kind == Statement::Kind::kSequence;
  if (!is_sequence && statement.kind != Statement::Kind::kObject) return std::nullopt;
  const ir::TypeId type = types_[statement.type];
  const uint32_t variant = CheckShape(statement);
  if (type == ir::kBool) return Value::Constant(type, variant);
  if (type == unit_type_) return Unit();
  if (wide_bools_ && IsBoolCell(program_, program_.types[statement.type])) {
    for (Value& arg : args) {
      if (arg.type == ir::kBool) arg.type = ir::kI32;
    }
  }
  if (is_sequence && args.empty()) args.assign(statement.index, Unit());
  return AddGlobal({.type = type,
                    .kind = is_sequence ? Initializer::kSequence : Initializer::kObject,
                    .args = std::move(args),
                    .variant = variant},
                   &statement);
}

std::optional<Value> Declarations::StaticPrimitive(const Statement& statement,
                                                   std::vector<Value> args) {
  const absl::string_view name = program_.Spelling(statement.name);
  const ir::TypeId type = types_[statement.type];
  if (name == "MLton_bogus" && args.empty()) return Bogus(type);
  if (name == "GC_state" && args.empty()) return Value::Constant(ir::kPtr, 0);
  if (args.size() != 1) return std::nullopt;
  if (name == "WordVector_toIntInf") {
    return AddGlobal({.type = ir::kAny, .kind = Initializer::kAny, .args = args}, &statement);
  }
  if (!args[0].is_constant() || args[0].type != ir::kI64) return std::nullopt;
  const uint64_t number = args[0].bits;
  if (name == "CPointer_fromWord") return Value::Constant(ir::kPtr, number);
  if (name != "Array_alloc" || module_.types.kind(type) != ir::TypeKind::kSequence) {
    return std::nullopt;
  }
  const std::vector<ir::Field> fields = module_.types[type].fields;
  if (number > kMaxStaticArrayFields / fields.size()) return std::nullopt;
  ir::Global array = {.type = type, .kind = Initializer::kSequence};
  for (uint64_t element = 0; element < number; ++element) {
    for (const ir::Field& field : fields) array.args.push_back(Bogus(field.type));
  }
  return AddGlobal(std::move(array), &statement);
}

Value Declarations::AddGlobal(ir::Global global, const Statement* statement) {
  const bool named = statement != nullptr && statement->variable.symbol.valid();
  global.name =
      names_.Take(named ? std::string(program_.Spelling(statement->variable)) : "constant");
  if (statement != nullptr)
    source_map_.NoteDeclaration(Part::kGlobal, module_.globals.size(), statement->offset);
  const ir::TypeId type = global.type;
  return Value::OfGlobal(type, module_.globals.Add(std::move(global)));
}

Value Declarations::Unit() {
  if (!unit_) unit_ = AddGlobal({.type = unit_type_, .kind = Initializer::kObject}, nullptr);
  return *unit_;
}

Value Declarations::Bogus(ir::TypeId type) {
  if (ir::IsScalar(type)) return Value::Constant(type, 0);
  if (type == unit_type_) return Unit();
  const auto [entry, added] = bogus_.try_emplace(type);
  if (added) entry->second = AddGlobal({.type = type, .kind = Initializer::kBogus}, nullptr);
  return entry->second;
}

// The Basis Library expects a 63-bit integer where the number fits, and otherwise a vector of its
// sign and its limbs.
Value Declarations::IntegerValue(absl::string_view decimal, const Statement& statement) {
  const bool negative = absl::ConsumePrefix(&decimal, "-");
  const std::vector<uint64_t> limbs = Limbs(decimal);
  const uint64_t low = limbs.empty() ? 0 : limbs[0];
  Value content = Value::Constant(ir::kI64, negative ? -low : low);
  const uint64_t least_large = (uint64_t{1} << 62) + negative;
  if (limbs.size() > 1 || low >= least_large) {
    ir::Global vector = {.type = module_.types.Sequence({{ir::kI64}}),
                         .kind = Initializer::kSequence,
                         .args = {Value::Constant(ir::kI64, negative)}};
    for (const uint64_t limb : limbs) vector.args.push_back(Value::Constant(ir::kI64, limb));
    content = AddGlobal(std::move(vector), nullptr);
  }
  return AddGlobal({.type = ir::kAny, .kind = Initializer::kAny, .args = {content}}, &statement);
}

Value Declarations::VectorValue(const Literal& literal, const Statement& statement) {
  const ir::TypeId element = WordType(literal.bits);
  const ir::TypeId type = module_.types.Sequence({{element}});
  if (element == ir::kI8) {
    return AddGlobal({.type = type, .kind = Initializer::kBytes, .bytes = literal.bytes},
                     &statement);
  }
  ir::Global vector = {.type = type, .kind = Initializer::kSequence};
  const size_t width = ir::ByteWidth(element);
  for (size_t start = 0; start < literal.bytes.size(); start += width) {
    uint64_t bits = 0;
    std::memcpy(&bits, &literal.bytes[start], width);  // Every host is little-endian.
    vector.args.push_back(Value::Constant(element, bits));
  }
  return AddGlobal(std::move(vector), &statement);
}

GlobalBinding Declarations::LiteralValue(const Statement& statement) {
  const Literal& literal = program_.literals[statement.index];
  GlobalBinding binding = {GlobalBinding::Kind::kStatic, statement.type,
                           Value::Constant(ir::kPtr, 0)};
  switch (literal.kind) {
    case Literal::Kind::kWord:
      binding.value = Value::Constant(WordType(literal.bits), literal.value);
      break;
    case Literal::Kind::kReal:
      binding.value = Value::Constant(RealType(literal.bits), literal.value);
      break;
    case Literal::Kind::kNull:
      break;
    case Literal::Kind::kIntInf:
      binding.value = IntegerValue(literal.bytes, statement);
      break;
    case Literal::Kind::kVector:
      binding.value = VectorValue(literal, statement);
      break;
    case Literal::Kind::kSymbol:
      if (literal.is_private && IsMissingBasisSymbol(literal.bytes)) {
        error_.Report(statement.offset, absl::StrCat("the Basis Library's C symbol `",
                                                     literal.bytes, "` is not supported"));
      }
      binding.kind = GlobalBinding::Kind::kAddress;
      binding.symbol = InternForeign({.symbol = literal.bytes}, statement.offset);
      break;
  }
  if (binding.value.type != types_[statement.type]) {
    error_.Report(statement.offset, "the value is not of the declared type");
  }
  return binding;
}

ir::ForeignId Declarations::InternForeign(ir::Foreign foreign, uint32_t offset) {
  const auto [entry, added] =
      foreigns_.try_emplace({foreign.symbol, foreign.params, foreign.result, foreign.kind});
  if (added) {
    if (foreign.symbol == "IEEEReal_setRoundingMode") module_.dynamic_rounding = true;
    foreign.name = foreign_names_.Take(foreign.symbol);
    source_map_.NoteDeclaration(Part::kForeign, module_.foreigns.size(), offset);
    entry->second = module_.foreigns.Add(std::move(foreign));
  }
  return entry->second;
}

// The description is `name file: line`, `file: line` for an anonymous function, or `<name>`.
uint32_t Declarations::InternSourceFunction(Symbol description) {
  const auto [entry, added] =
      source_functions_.try_emplace(description, module_.source_functions.size());
  if (!added) return entry->second;
  absl::string_view name = program_.spellings[description];
  // It is "NAME FILE: LINE". For call stacks it is "NAME FILE LINE.COLUMN", and the program prints
  // the whole.
  const size_t last_space = name.rfind(' ');
  const absl::string_view place = name.substr(last_space + 1);
  ir::Position position;
  if (last_space != name.npos &&
      absl::SimpleAtoi(place.substr(0, place.find('.')), &position.line)) {
    absl::string_view file = name.substr(0, last_space);
    const bool is_whole = !absl::ConsumeSuffix(&file, ":");
    const size_t space = file.find(' ');
    if (!is_whole) name = space == file.npos ? "fn" : file.substr(0, space);
    file.remove_prefix(space + 1);
    const auto [file_entry, new_file] = source_files_.try_emplace(file, source_files_.size());
    if (new_file) module_.source_files.emplace_back(file);
    position.file = file_entry->second;
  }
  module_.source_functions.push_back(
      {std::string(name), position.line == 0 ? ir::Position() : position});
  return entry->second;
}

}  // namespace ingot::ssa2
