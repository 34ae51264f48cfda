// The verifier's checks of everything but the bodies of functions.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "pipeline/ir/c_struct.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/ir/typing.h"
#include "pipeline/ir/verifier/verify_parts.h"
#include "pipeline/support/status_macros.h"

namespace ingot::ir {
namespace {

bool IsCSymbol(absl::string_view symbol) {
  return !symbol.empty() && !absl::ascii_isdigit(symbol[0]) && !absl::StartsWith(symbol, "llvm.") &&
         symbol[0] != '.' && std::ranges::all_of(symbol, [](char letter) {
           return absl::ascii_isalnum(letter) || letter == '_' || letter == '$' || letter == '.';
         });
}

class DeclarationChecker {
 public:
  explicit DeclarationChecker(const Module& module) : module_(module), types_(module.types) {}

  absl::Status Run() {
    using enum Place::Kind;
    INGOT_RETURN_IF_ERROR(CheckEach(kType, types_, &DeclarationChecker::CheckType));
    INGOT_RETURN_IF_ERROR(CheckEach(kType, types_, &DeclarationChecker::CheckParent));
    INGOT_RETURN_IF_ERROR(CheckEach(kForeign, module_.foreigns, &DeclarationChecker::CheckForeign));
    INGOT_RETURN_IF_ERROR(
        CheckEach(kFunction, module_.functions, &DeclarationChecker::CheckFunction));
    INGOT_RETURN_IF_ERROR(CheckEach(kGlobal, module_.globals, &DeclarationChecker::CheckGlobal));
    INGOT_RETURN_IF_ERROR(CheckGlobalCycles());
    prototypes_ = StructPrototypes(module_);
    INGOT_RETURN_IF_ERROR(
        CheckEach(kFunction, module_.functions, &DeclarationChecker::CheckPrototype));
    for (const SourceFunction& source : module_.source_functions) {
      INGOT_RETURN_IF_ERROR(CheckPosition(module_, source.position));
    }
    return CheckEntry();
  }

 private:
  template <typename Table, typename Check>
  absl::Status CheckEach(Place::Kind kind, const Table& table, Check check) {
    for (const auto id : table.ids()) {
      INGOT_RETURN_IF_ERROR(WithPlace((this->*check)(id), {kind, id.index}));
    }
    return absl::OkStatus();
  }

  absl::Status CheckType(TypeId id) {
    if (id.index < kPrimitiveTypeCount) return absl::OkStatus();
    const Type& type = types_[id];
    if (type.kind < TypeKind::kRecord || type.kind > TypeKind::kStack) {
      return Fault("a primitive type cannot be declared or tagged");
    }
    const bool is_named = !type.name.empty();
    absl::Status fault;
    ForEachPart(type, [&](TypeId part) {
      if (!types_.contains(part) || (part >= id && !is_named && types_[part].name.empty())) {
        fault = Fault("type ", part.index, " is not defined before this one");
      } else if (part == kRef && module_.stage < Stage::kLaidOut) {
        fault = Fault("`ref` exists only after layout");
      }
    });
    INGOT_RETURN_IF_ERROR(fault);
    if (is_named && !type_names_.insert(type.name).second) {
      return Fault("type ", type.name, " is defined twice");
    }
    INGOT_RETURN_IF_ERROR(CheckShape(type));
    return type.tag ? CheckTag(id, type) : absl::OkStatus();
  }

  absl::Status CheckTag(TypeId id, const Type& type) {
    if (type.kind != TypeKind::kRecord && type.kind != TypeKind::kSequence &&
        type.kind != TypeKind::kClosure) {
      return Fault("only a record, a sequence or a closure can have a tag");
    }
    if (*type.tag > INT32_MAX) return Fault("a tag must be below 2^31");
    // Converting closures gives the record of each set the tag of the closure type.
    if (*type.tag == 0 || module_.stage > Stage::kSource) return absl::OkStatus();
    const auto [owner, is_new] = tags_.try_emplace(*type.tag, id);
    // A sequence and its frozen form are the same object.
    const Type& other = types_[owner->second];
    const bool is_twin = type.kind == TypeKind::kSequence && other.kind == type.kind &&
                         HaveSameTypes(type.fields, other.fields) && type.parent == other.parent;
    if (is_new || is_twin) return absl::OkStatus();
    return Fault("tag ", *type.tag, " belongs to ", types_.Describe(owner->second));
  }

  absl::Status CheckParent(TypeId id) const {
    const Type& type = types_[id];
    if (!type.parent.valid()) return absl::OkStatus();
    size_t ancestors = 0;
    for (TypeId above = type.parent; above.valid(); above = types_[above].parent) {
      if (!types_.contains(above)) return Fault("type ", above.index, " does not exist");
      if (++ancestors > kMaxAncestors) {
        return Fault("the type extends itself, or more than ", kMaxAncestors, " others");
      }
    }
    const Type& parent = types_[type.parent];
    const auto can_be_related = [&](const Type& each) {
      return !each.name.empty() && each.tag.value_or(0) != 0 && each.kind == type.kind &&
             each.kind != TypeKind::kClosure;
    };
    if (!can_be_related(type) || !can_be_related(parent) || type.tag == parent.tag) {
      return Fault(
          "a type and its parent must be named records, or named sequences, each with a "
          "tag of its own from 1 up");
    }
    if (type.kind == TypeKind::kSequence) {
      return Require(parent.fields.empty() || HaveSameTypes(type.fields, parent.fields),
                     "a sequence must have its parent's fields, unless that has none");
    }
    const auto inherited = absl::MakeConstSpan(type.fields).subspan(0, parent.fields.size());
    return Require(std::ranges::equal(inherited, parent.fields),
                   "a record must start with its parent's fields");
  }

  absl::Status CheckShape(const Type& type) const {
    const bool is_function = type.HasSignature();
    const bool is_sum = type.kind == TypeKind::kSum;
    if ((!is_function && type.signature != Signature()) || (!is_sum && !type.variants.empty()) ||
        ((is_function || is_sum || type.kind == TypeKind::kStack) && !type.fields.empty())) {
      return Fault("the type has parts that its kind does not take");
    }
    if (is_function) return CheckSignatureShape(type.signature);
    if (type.name.empty() && (is_sum || type.kind == TypeKind::kCaptures)) {
      return Fault("sums and captures must be named");
    }
    const size_t limit = type.kind == TypeKind::kSequence ? kMaxElementFields : kMaxFields;
    const auto too_many = [&] { return Fault("more than ", limit, " fields"); };
    if (type.fields.size() > limit) return too_many();
    const bool has_mutable = std::ranges::any_of(type.fields, &Field::is_mutable);
    if (type.kind == TypeKind::kCaptures && has_mutable) return Fault("captures cannot be mutable");
    if (type.kind == TypeKind::kWeak && (type.fields.size() != 1 || has_mutable)) {
      return Fault("a weak reference has one immutable target");
    }
    absl::flat_hash_set<absl::string_view> names;
    absl::flat_hash_set<uint32_t> numbers;
    for (const Variant& variant : type.variants) {
      if (variant.fields.size() > limit) return too_many();
      if (variant.name.empty()) return Fault("a variant needs a name");
      if (!names.insert(variant.name).second) {
        return Fault("variant ", variant.name, " is defined twice");
      }
      if (variant.number.has_value() != type.HasNumberedVariants()) {
        return Fault("either all variants have a number, or none has");
      }
      if (variant.number &&
          (variant.number >= kVariantNumbers || !numbers.insert(*variant.number).second)) {
        return Fault("variant ", variant.name, " needs a number of its own, below ",
                     kVariantNumbers);
      }
    }
    return absl::OkStatus();
  }

  static absl::Status CheckSignatureShape(const Signature& signature) {
    const auto words = [](const std::vector<TypeId>& types) {
      return types.size() + std::ranges::count(types, kV128);
    };
    if (std::max({words(signature.params), words(signature.results), words(signature.raised)}) >
        kMaxParams) {
      return Fault("more than ", kMaxParams, " parameters, results or raised values");
    }
    if (!signature.returns && !signature.results.empty()) {
      return Fault("a function that never returns has no results");
    }
    return Require(signature.raises || signature.raised.empty(),
                   "a function that does not raise has no raised values");
  }

  absl::Status CheckName(const std::string& name,
                         absl::flat_hash_set<absl::string_view>& names) const {
    if (name.empty()) return Fault("a name is missing");
    if (name.find('\0') != std::string::npos) return Fault("a name cannot hold a zero byte");
    return Require(names.insert(name).second, name, " is defined twice");
  }

  absl::Status CheckForeignParam(const Foreign::Param& param, bool is_result) const {
    if (param.type == kV128) return Fault("a vector cannot go to or come from C");
    if (!param.by_value || !types_.contains(param.type)) {
      INGOT_RETURN_IF_ERROR(CheckValueType(module_, param.type));
      return Require(!is_result || types_.kind(param.type) != TypeKind::kSequence,
                     "a C function cannot return a sequence; return an `any` and unwrap it");
    }
    const Type& type = types_[param.type];
    const bool is_struct = type.kind == TypeKind::kRecord && !type.fields.empty() &&
                           !types_.HasIdentity(param.type) &&
                           std::ranges::all_of(type.fields, IsScalar, &Field::type);
    return Require(is_struct, "only an untagged record of immutable scalars can go by value");
  }

  absl::Status CheckForeign(ForeignId id) {
    const Foreign& foreign = module_.foreigns[id];
    INGOT_RETURN_IF_ERROR(CheckName(foreign.name, foreign_names_));
    if (!IsCSymbol(foreign.symbol)) return Fault("\"", foreign.symbol, "\" is no C symbol");
    if (foreign.params.size() > kMaxParams) return Fault("too many parameters");
    if (foreign.fixed_params > foreign.params.size()) return Fault("too many fixed parameters");
    for (const Foreign::Param& param : foreign.params) {
      INGOT_RETURN_IF_ERROR(CheckForeignParam(param, false));
      if (foreign.kind == Foreign::Kind::kPure && !IsScalar(param.type) && !param.by_value) {
        return Fault("a pure foreign takes only scalars");
      }
    }
    return foreign.result ? CheckForeignParam(*foreign.result, true) : absl::OkStatus();
  }

  absl::Status CheckFunction(FunctionId id) {
    const Function& function = module_.functions[id];
    const Signature& signature = function.signature;
    INGOT_RETURN_IF_ERROR(CheckName(function.name, names_));
    INGOT_RETURN_IF_ERROR(CheckSignatureShape(signature));
    for (const auto* list :
         {&signature.params, &signature.results, &signature.raised, &function.locals}) {
      for (const TypeId type : *list) INGOT_RETURN_IF_ERROR(CheckValueType(module_, type));
    }
    if (function.linkage == Linkage::kImported && !function.blocks.empty()) {
      return Fault("an imported function has no body");
    }
    if (function.linkage != Linkage::kImported && function.blocks.empty()) {
      return Fault("the function has no blocks");
    }
    if (!function.c_name.empty()) {
      if (!IsCSymbol(function.c_name) || function.c_name == "ingot_main") {
        return Fault("\"", function.c_name, "\" cannot be the C symbol of a function");
      }
      INGOT_RETURN_IF_ERROR(CheckName(function.c_name, c_names_));
      if (signature.results.size() > 1)
        return Fault("a function that C calls has at most one result");
      if (std::ranges::count(signature.params, kV128) > 0 ||
          signature.results == std::vector{kV128}) {
        return Fault("a vector cannot go to or come from C");
      }
    }
    return CheckPosition(module_, function.position);
  }

  absl::Status CheckGlobal(GlobalId id) {
    using enum Global::Kind;
    const Global& global = module_.globals[id];
    INGOT_RETURN_IF_ERROR(CheckName(global.name, names_));
    INGOT_RETURN_IF_ERROR(CheckValueType(module_, global.type));
    for (const Value& arg : global.args) {
      if (arg.is_variable()) return Fault("a global is made of constants and globals");
      INGOT_RETURN_IF_ERROR(CheckValue(module_, arg));
    }
    if (global.NamesFunction() != global.function.valid() ||
        (global.kind != kBytes && !global.bytes.empty())) {
      return Fault("the global has parts that its kind does not take, or lacks one");
    }
    if (global.linkage == Linkage::kImported) {
      return Require(global.kind == kValue && global.args.empty(),
                     "an imported global has no initializer");
    }
    return CheckInitializer(global);
  }

  absl::Status CheckInitializer(const Global& global) const {
    using enum Global::Kind;
    const bool laid_out = module_.stage >= Stage::kLaidOut;
    switch (global.kind) {
      case kValue:
        return laid_out && global.IsAssembled() ? CheckAssembled(global)
                                                : CheckAsOperation(global, Op::kCopy);
      case kObject:
        return laid_out ? CheckAsOperation(global, Op::kObjNew)
                        : CheckAsOperation(global, Op::kNew, {global.variant});
      case kSequence:
        return laid_out ? CheckLaidOutSequence(global) : CheckAsOperation(global, Op::kSeqOf);
      case kBytes: {
        const bool holds_bytes =
            laid_out ? global.type == kRef : types_[global.type].IsByteSequence();
        return Require(global.args.empty() && holds_bytes, "bytes need a sequence of i8");
      }
      case kBogus:
        return CheckAsOperation(global, Op::kBogus);
      case kAny:
        return CheckAsOperation(global, Op::kAnyFrom);
      case kCode:
        return CheckAsOperation(global, Op::kCode, {global.function.index});
      case kClosure:
        return CheckAsOperation(global, Op::kClosure, {global.function.index});
    }
    return Fault("unknown kind of global");
  }

  absl::Status CheckAssembled(const Global& global) const {
    const std::vector<Value>& args = global.args;
    bool is_right = args.size() % 2 == 1 && args[0].is_constant() && args[0].type == global.type;
    for (size_t part = 1; is_right && part < args.size(); part += 2) {
      const Value &source = args[part], &shift = args[part + 1];
      is_right = source.is_global() && source.type != kV128 && shift.is_constant() &&
                 shift.bits < BitWidth(global.type) && shift.bits < 64;
      if (!is_right) break;
      const Global& cell = module_.globals[source.global()];
      is_right = cell.linkage == Linkage::kImported || cell.IsAssembled();
    }
    return Require(is_right,
                   "expected a constant, and then pairs of an imported global and a shift");
  }

  // An initializer obeys the rule of the operation that would make the same value.
  absl::Status CheckAsOperation(const Global& global, Op op, Immediates immediates = {}) const {
    INGOT_RETURN_IF_ERROR(CheckStage(module_, op));
    Function scratch;
    Instruction instruction{.op = op, .immediates = immediates};
    for (const Value& arg : global.args) instruction.args.push_back(scratch.values.Add(arg));
    INGOT_ASSIGN_OR_RETURN(const TypeId type,
                           ResultType(module_, scratch, instruction, global.type));
    if (type == global.type) return absl::OkStatus();
    return Fault("the global is declared ", types_.Describe(global.type), ", but is ",
                 types_.Describe(type));
  }

  absl::Status CheckLaidOutSequence(const Global& global) const {
    const size_t fields = global.element_fields;
    if (fields == 0 || fields > kMaxElementFields || global.args.empty() ||
        global.args.size() % fields != 0) {
      return Fault("the sequence does not hold a whole number of elements");
    }
    for (size_t index = fields; index < global.args.size(); ++index) {
      if (global.args[index].type != global.args[index - fields].type) {
        return Fault("the elements of the sequence differ in their types");
      }
    }
    return CheckAsOperation(
        {.type = global.type, .args = {global.args.begin(), global.args.begin() + fields}},
        Op::kObjNew, ObjNew{.element_fields = global.element_fields});
  }

  // A function that C calls with structs must agree with the foreign that describes them.
  absl::Status CheckPrototype(FunctionId id) const {
    if (!prototypes_[id].valid()) return absl::OkStatus();
    const Foreign& foreign = module_.foreigns[prototypes_[id]];
    std::vector<TypeId> params = FlatParams(types_, foreign), results;
    const bool returns_struct = ReturnsStruct(foreign);
    if (params.size() + returns_struct > kMaxParams)
      return Fault("its structs have too many fields");
    const bool laid_out = module_.stage >= Stage::kLaidOut;
    if (!laid_out) {
      params.clear();
      for (const Foreign::Param& param : foreign.params) params.push_back(param.type);
    }
    if (laid_out && returns_struct) {
      params.push_back(kPtr);
    } else if (foreign.result) {
      results = {foreign.result->type};
    }
    const Signature& own = module_.functions[id].signature;
    const auto is_sequence = [&](TypeId type) { return types_.kind(type) == TypeKind::kSequence; };
    const bool agrees = own.params == params && own.results == results && !foreign.fixed_params &&
                        std::ranges::none_of(params, is_sequence);
    return Require(agrees, "C calls this function as the foreign ", foreign.name,
                   ", which needs the same types, no sequence and no `...`");
  }

  absl::Status CheckGlobalCycles() const {
    IdVector<GlobalId, bool> ordered(module_.globals.size(), false);
    for (const GlobalId id : GlobalsInDependencyOrder(module_)) ordered[id] = true;
    const uint32_t first_left = std::find(ordered.begin(), ordered.end(), false) - ordered.begin();
    return WithPlace(
        Require(first_left == ordered.size(), "the global depends on a cycle of globals"),
        {Place::Kind::kGlobal, first_left});
  }

  absl::Status CheckEntry() const {
    if (!module_.entry.valid()) return absl::OkStatus();
    if (!module_.functions.contains(module_.entry))
      return Fault("the entry function does not exist");
    const Signature& signature = module_.functions[module_.entry].signature;
    const bool gives_status = signature.results.empty() || signature.results == std::vector{kI32};
    if (signature.params.empty() && gives_status) return absl::OkStatus();
    return WithPlace(Fault("the entry function takes no parameters, and gives nothing or an i32"),
                     {Place::Kind::kFunction, module_.entry.index});
  }

  const Module& module_;
  const TypeTable& types_;
  absl::flat_hash_set<absl::string_view> type_names_, foreign_names_, names_, c_names_;
  absl::flat_hash_map<uint32_t, TypeId> tags_;
  IdVector<FunctionId, ForeignId> prototypes_;
};

}  // namespace

absl::Status CheckValueType(const Module& module, TypeId type) {
  if (!module.types.contains(type)) return Fault("type ", type.index, " does not exist");
  const TypeKind kind = module.types.kind(type);
  const bool fits =
      module.stage >= Stage::kLaidOut
          ? IsScalar(type) || type == kRef || type == kV128
          : type != kRef && (kind != TypeKind::kClosure || module.stage == Stage::kSource);
  if (fits) return absl::OkStatus();
  return Fault("no value has the type ", module.types.Describe(type), " at stage ",
               StageName(module.stage));
}

absl::Status CheckValue(const Module& module, const Value& value) {
  INGOT_RETURN_IF_ERROR(CheckValueType(module, value.type));
  if (value.is_constant()) {
    if (value.type == kV128 && module.stage >= Stage::kLaidOut) {
      return Require(value.bits == 0, "a constant vector must be zero; `vec.make` makes others");
    }
    if (!IsScalar(value.type) && value.type != kRef) return Fault("a constant must be a scalar");
    if (value.bits != Truncate(value.bits, value.type)) return Fault("a constant exceeds its type");
    if (value.type == kRef && value.bits != 0 && value.bits % 2 == 0) {
      return Fault("a constant reference must be odd or zero");
    }
  } else if (value.is_global()) {
    if (value.bits >= module.globals.size()) return Fault("global ", value.bits, " does not exist");
    const Global& global = module.globals[value.global()];
    if (global.type != value.type) return Fault("global ", global.name, " has another type");
  }
  return absl::OkStatus();
}

absl::Status CheckStage(const Module& module, Op op) {
  const OpInfo& info = InfoOf(op);
  if (module.stage >= info.first_stage && module.stage <= info.last_stage) return absl::OkStatus();
  return Fault("`", info.name, "` does not exist at stage ", StageName(module.stage));
}

absl::Status CheckPosition(const Module& module, const Position& position) {
  if (position.line == 0 || position.file < module.source_files.size()) return absl::OkStatus();
  return Fault("source file ", position.file, " does not exist");
}

absl::Status VerifyDeclarations(const Module& module) { return DeclarationChecker(module).Run(); }

}  // namespace ingot::ir
