#include "pipeline/ir/typing.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pipeline/ir/c_struct.h"

namespace ingot::ir {
namespace {

// One word of an OpInfo::signature.
struct Slot {
  enum Class : uint8_t { kExact, kInt, kFloat, kBits, kScalar, kAnyType };
  Class type_class = kExact;
  TypeId type;           // For kExact.
  uint8_t variable = 0;  // Otherwise: an index below kVariables.
};
constexpr size_t kVariables = 12;

struct Pattern {
  bool is_special = false;
  std::vector<Slot> operands;
  std::optional<Slot> result;
};

Slot ParseSlot(absl::string_view word) {
  constexpr absl::string_view kClasses[] = {"", "int", "float", "bits", "scalar", "T"};
  const TypeTable primitives;
  for (const TypeId id : primitives.ids()) {
    if (word == primitives.Describe(id)) return {.type = id};
  }
  const bool is_second = absl::ConsumeSuffix(&word, "2");
  const size_t index = std::ranges::find(kClasses, word) - std::begin(kClasses);
  return {static_cast<Slot::Class>(index), {}, static_cast<uint8_t>(index * 2 + is_second)};
}

const Pattern& PatternOf(Op op) {
  static const auto kPatterns = [] {
    std::vector<Pattern> patterns;
    for (const OpInfo& info : AllOps()) {
      Pattern& pattern = patterns.emplace_back();
      pattern.is_special = absl::StartsWith(info.signature, "*");
      if (pattern.is_special) continue;
      bool after_arrow = false;
      for (const absl::string_view word : absl::StrSplit(info.signature, ' ')) {
        if (word == "->") {
          after_arrow = true;
        } else if (after_arrow) {
          pattern.result = ParseSlot(word);
        } else {
          pattern.operands.push_back(ParseSlot(word));
        }
      }
    }
    return patterns;
  }();
  return kPatterns[static_cast<size_t>(op)];
}

// What is wrong with a type for a class, or null.
const char* Unfit(Slot::Class type_class, TypeId type) {
  switch (type_class) {
    case Slot::kInt:
      return IsInteger(type) ? nullptr : "an integer";
    case Slot::kFloat:
      return IsFloat(type) ? nullptr : "a float";
    case Slot::kBits:
      return IsInteger(type) || type == kBool ? nullptr : "an integer or a bool";
    case Slot::kScalar:
      return IsScalar(type) ? nullptr : "a scalar";
    default:
      return nullptr;
  }
}

// Applies an operation's rule. A rule states what it needs of each operand in turn, and the first
// fault is kept. So one walk serves to check an instruction and to learn one operand's type.
class Rule {
 public:
  Rule(const Module& module, const Function& function, const Instruction& instruction,
       TypeId stated, size_t asked_operand)
      : module_(module),
        types_(module.types),
        function_(function),
        instruction_(instruction),
        info_(InfoOf(instruction.op)),
        stated_(stated),
        asked_operand_(asked_operand) {
    if (info_.states_type && !types_.contains(stated)) {
      Fail("must state the type of its result");
    } else if (ImmediatesAreInRange()) {
      const Pattern& pattern = PatternOf(instruction.op);
      result_ = pattern.is_special ? ApplySpecial() : Apply(pattern);
      if (next_ != instruction.args.size() && fault_.empty()) FailCount(next_);
      if (fault_.empty()) CheckWidths();
    }
  }

  const std::string& fault() const { return fault_; }
  TypeId result() const { return result_; }
  TypeId asked_type() const { return asked_type_; }

 private:
  template <typename... Parts>
  TypeId Fail(const Parts&... parts) {
    if (fault_.empty()) fault_ = absl::StrCat("`", info_.name, "` ", parts...);
    return {};
  }

  void FailCount(size_t wanted) {
    Fail("takes ", wanted, wanted == 1 ? " operand" : " operands", " here, but has ",
         instruction_.args.size());
  }

  TypeId OperandType(size_t index) const {
    if (index >= instruction_.args.size()) return {};
    const ValueId value = instruction_.args[index];
    return function_.values.contains(value) ? function_.TypeOf(value) : TypeId();
  }

  TypeId FailOperand(absl::string_view wanted) {
    if (next_ > instruction_.args.size()) return Fail("needs ", wanted, " as operand ", next_);
    return Fail("needs ", wanted, " as operand ", next_, ", but it is ",
                types_.Describe(OperandType(next_ - 1)));
  }

  // These take the next operand. Those that give a type give an invalid one after a fault.
  void Take(TypeId type) {
    if (next_ == asked_operand_) asked_type_ = type;
    // A missing operand is reported with the full count.
    if (next_++ < instruction_.args.size() && OperandType(next_ - 1) != type && fault_.empty()) {
      FailOperand(types_.Describe(type));
    }
  }

  template <typename Accept>
  TypeId TakeIf(absl::string_view wanted, Accept accept) {
    const TypeId type = OperandType(next_++);
    return types_.contains(type) && accept(type) ? type : FailOperand(wanted);
  }

  TypeId TakeKind(absl::string_view wanted, std::initializer_list<TypeKind> kinds) {
    return TakeIf(wanted, [&](TypeId type) { return IsKind(type, kinds); });
  }

  TypeId TakeSequence() { return TakeKind("a sequence", {TypeKind::kSequence}); }

  void TakeAll(absl::Span<const TypeId> types) {
    for (const TypeId type : types) Take(type);
  }

  void TakeFields(absl::Span<const Field> fields) {
    for (const Field& field : fields) Take(field.type);
  }

  bool IsKind(TypeId type, std::initializer_list<TypeKind> kinds) const {
    return std::ranges::find(kinds, types_.kind(type)) != kinds.end();
  }

  bool StatedIs(absl::string_view wanted, std::initializer_list<TypeKind> kinds) {
    if (IsKind(stated_, kinds)) return true;
    Fail("gives ", wanted, ", not ", types_.Describe(stated_));
    return false;
  }

  bool ImmediatesAreInRange() {
    for (size_t index = 0; index < info_.immediates.size(); ++index) {
      const uint32_t value = instruction_.immediates[index];
      const auto check = [&](absl::string_view what, size_t count) {
        if (value >= count) Fail("names ", what, " ", value, ", which does not exist");
      };
      switch (info_.immediates[index]) {
        case Immediate::kNone:
          if (value != 0) Fail("takes no immediate at index ", index);
          break;
        case Immediate::kType:
          check("type", types_.size());
          break;
        case Immediate::kFunction:
          check("function", module_.functions.size());
          break;
        case Immediate::kForeign:
          check("foreign", module_.foreigns.size());
          break;
        case Immediate::kLocal:
          check("local", function_.locals.size());
          break;
        case Immediate::kSourceFunction:
          check("source function", module_.source_functions.size());
          break;
        default:
          break;
      }
    }
    return fault_.empty();
  }

  TypeId Apply(const Pattern& pattern) {
    TypeId bound[kVariables];
    for (size_t index = 0; index < pattern.operands.size(); ++index) {
      const Slot& slot = pattern.operands[index];
      if (slot.type_class != Slot::kExact && !bound[slot.variable].valid()) {
        bound[slot.variable] = OperandType(index);
      }
    }
    for (const Slot& slot : pattern.operands) {
      const TypeId type = slot.type_class == Slot::kExact ? slot.type : bound[slot.variable];
      Take(type);
      const char* wanted = Unfit(slot.type_class, type);
      if (wanted != nullptr) FailOperand(wanted);
    }
    if (!pattern.result) return {};
    const Slot& slot = *pattern.result;
    if (slot.type_class == Slot::kExact) return slot.type;
    if (!info_.states_type) return bound[slot.variable];
    const char* wanted = Unfit(slot.type_class, stated_);
    return wanted == nullptr ? stated_ : Fail("gives ", wanted, ", not ", types_.Describe(stated_));
  }

  void CheckWidths() {
    const TypeId from = OperandType(0);
    const auto require = [&](bool holds) {
      if (!holds) Fail("cannot make ", types_.Describe(result_), " of ", types_.Describe(from));
    };
    switch (instruction_.op) {
      case Op::kZExt:
      case Op::kSExt:
        return require(BitWidth(result_) > BitWidth(from));
      case Op::kTrunc:
        return require(BitWidth(result_) < BitWidth(from));
      case Op::kFConvert:
        return require(result_ != from);
      case Op::kBitcast:
        return require(BitWidth(result_) == BitWidth(from));
      default:
        return;
    }
  }

  bool VariantExists(TypeId type) {
    const size_t count = types_.kind(type) == TypeKind::kSum ? types_[type].variants.size() : 1;
    if (instruction_.variant() < count) return true;
    Fail("names variant ", instruction_.variant(), ", which ", types_.Describe(type), " lacks");
    return false;
  }

  // The type of the named field of an object or an element.
  TypeId FieldType(TypeId type, bool is_written) {
    if (!type.valid() || !VariantExists(type)) return {};
    const absl::Span<const Field> fields = types_.Fields(type, instruction_.variant());
    if (instruction_.field() >= fields.size()) {
      return Fail("names field ", instruction_.field(), ", which ", types_.Describe(type),
                  " lacks");
    }
    if (is_written && !fields[instruction_.field()].is_mutable) {
      Fail("writes field ", instruction_.field(), " of ", types_.Describe(type),
           ", which is immutable");
    }
    return fields[instruction_.field()].type;
  }

  TypeId TakeObject() {
    return TakeKind("a record, a sum or captures",
                    {TypeKind::kRecord, TypeKind::kSum, TypeKind::kCaptures});
  }

  bool HaveSameFieldTypes(TypeId left, TypeId right) const {
    return std::ranges::equal(types_[left].fields, types_[right].fields, {}, &Field::type,
                              &Field::type);
  }

  TypeId TakeBytes(bool is_written) {
    const TypeId bytes =
        TakeIf(is_written ? "a sequence of mutable i8" : "a sequence of i8", [&](TypeId id) {
          const Type& type = types_[id];
          return type.kind == TypeKind::kSequence && type.fields.size() == 1 &&
                 type.fields[0].type == kI8 && (type.fields[0].is_mutable || !is_written);
        });
    Take(kI64);
    return bytes;
  }

  bool FitsInAny(TypeId type) const {
    return type == kI64 || types_[type].tag || types_.kind(type) == TypeKind::kSequence;
  }

  void CheckCall(const Signature& callee) {
    TakeAll(callee.params);
    const Signature& caller = function_.signature;
    if (IsTailCall(instruction_.op) && callee.returns &&
        (!caller.returns || callee.results != caller.results)) {
      Fail("needs a callee with the results of this function");
    }
  }

  TypeId ApplySpecial() {
    switch (instruction_.op) {
      case Op::kLocalGet:
        return function_.locals[instruction_.immediates[0]];
      case Op::kLocalSet:
        Take(function_.locals[instruction_.immediates[0]]);
        return {};
      case Op::kNew:
        if (StatedIs("a record, a sum or captures",
                     {TypeKind::kRecord, TypeKind::kSum, TypeKind::kCaptures}) &&
            VariantExists(stated_)) {
          TakeFields(types_.Fields(stated_, instruction_.variant()));
        }
        return stated_;
      case Op::kGet:
        return FieldType(TakeObject(), false);
      case Op::kSet:
        Take(FieldType(TakeObject(), true));
        return {};
      case Op::kForeignCall: {
        const Foreign& foreign = module_.foreigns[instruction_.foreign()];
        if (module_.stage >= Stage::kLaidOut) {
          TakeAll(FlatParams(types_, foreign));
          if (foreign.result && foreign.result->by_value) return kPtr;
        } else {
          for (const Foreign::Param& param : foreign.params) Take(param.type);
        }
        return foreign.result ? foreign.result->type : TypeId();
      }
      case Op::kObjNew:
        for (uint32_t width = 64; next_ < instruction_.args.size() && fault_.empty();) {
          TakeIf("no scalar after a reference or a narrower scalar", [&](TypeId type) {
            const uint32_t rank = type == kRef ? 0 : ByteWidth(type);
            return rank <= std::exchange(width, rank);
          });
        }
        if (next_ > kMaxFields) Fail("has more than ", kMaxFields, " fields");
        return kRef;
      case Op::kRootFrame:
        while (next_ < instruction_.args.size()) Take(kRef);
        return {};
      default:
        if (IsTerminator(instruction_.op)) return ApplyToTerminator(), TypeId();
        return instruction_.op <= Op::kSeqStore ? ApplyToSequence() : ApplyToOtherValues();
    }
  }

  TypeId ApplyToSequence() {
    switch (instruction_.op) {
      case Op::kSeqNew:
      case Op::kSeqAlloc:
        StatedIs("a sequence", {TypeKind::kSequence});
        Take(kI64);
        return stated_;
      case Op::kSeqOf:
        if (StatedIs("a sequence", {TypeKind::kSequence}) && !types_[stated_].fields.empty()) {
          while (next_ < instruction_.args.size()) TakeFields(types_[stated_].fields);
        }
        return stated_;
      case Op::kSeqLength:
        TakeSequence();
        return kI64;
      case Op::kSeqGet:
      case Op::kSeqSet: {
        const TypeId field = FieldType(TakeSequence(), instruction_.op == Op::kSeqSet);
        Take(kI64);
        if (instruction_.op == Op::kSeqGet) return field;
        Take(field);
        return {};
      }
      case Op::kSeqCopy: {
        const TypeId to = TakeIf("a sequence with mutable fields", [&](TypeId type) {
          return types_.kind(type) == TypeKind::kSequence &&
                 std::ranges::all_of(types_[type].fields, &Field::is_mutable);
        });
        Take(kI64);
        TakeIf("a sequence with the same field types", [&](TypeId type) {
          return types_.kind(type) == TypeKind::kSequence && to.valid() &&
                 HaveSameFieldTypes(type, to);
        });
        TakeAll({kI64, kI64});
        return {};
      }
      case Op::kSeqFreeze:
        if (!StatedIs("a sequence", {TypeKind::kSequence})) return {};
        TakeIf("a sequence with the tag and field types of the result, and no less mutable",
               [&](TypeId type) {
                 return types_.kind(type) == TypeKind::kSequence &&
                        types_[type].tag.value_or(0) == types_[stated_].tag.value_or(0) &&
                        std::ranges::equal(types_[type].fields, types_[stated_].fields,
                                           [](const Field& from, const Field& to) {
                                             return from.type == to.type &&
                                                    from.is_mutable >= to.is_mutable;
                                           });
               });
        return stated_;
      case Op::kSeqLoad:
        TakeBytes(false);
        return IsInteger(stated_) || IsFloat(stated_) ? stated_ : Fail("gives a number");
      default:
        TakeBytes(true);
        TakeIf("a number", [](TypeId type) { return IsInteger(type) || IsFloat(type); });
        return {};
    }
  }

  TypeId ApplyToOtherValues() {
    constexpr absl::string_view kWrappable = "an i64, a sequence or a tagged type";
    switch (instruction_.op) {
      case Op::kAnyFrom:
        if (asked_operand_ == 0) asked_type_ = kI64;
        TakeIf(kWrappable, [&](TypeId type) { return FitsInAny(type); });
        return kAny;
      case Op::kAnyAssume:
        Take(kAny);
        return FitsInAny(stated_) ? stated_ : Fail("gives ", kWrappable);
      case Op::kWeakNew:
        if (StatedIs("a weak reference", {TypeKind::kWeak})) TakeFields(types_[stated_].fields);
        return stated_;
      case Op::kWeakGet:
      case Op::kWeakAlive: {
        const TypeId weak = TakeKind("a weak reference", {TypeKind::kWeak});
        return instruction_.op == Op::kWeakGet && weak.valid() ? types_[weak].fields[0].type
                                                               : kBool;
      }
      case Op::kCode:
        if (module_.stage >= Stage::kLaidOut) {
          StatedIs("a ptr", {TypeKind::kPtr});
        } else if (StatedIs("a code", {TypeKind::kCode}) &&
                   types_[stated_].signature !=
                       module_.functions[instruction_.function()].signature) {
          Fail("names a function that is no ", types_.Describe(stated_));
        }
        return stated_;
      case Op::kClosure: {
        if (!StatedIs("a closure", {TypeKind::kClosure})) return {};
        const TypeId captures = TakeKind("captures", {TypeKind::kCaptures});
        Signature wanted = types_[stated_].signature;
        wanted.params.insert(wanted.params.begin(), captures);
        if (wanted != module_.functions[instruction_.function()].signature) {
          Fail("needs a function that takes ", types_.Describe(captures), " and then is a ",
               types_.Describe(stated_));
        }
        return stated_;
      }
      case Op::kStackNew:
        TakeIf("a code(any, any) -> (any)", [&](TypeId type) {
          return types_.kind(type) == TypeKind::kCode &&
                 types_[type].signature == Signature{{kAny, kAny}, {kAny}};
        });
        Take(kAny);
        [[fallthrough]];
      case Op::kStackCurrent:
        StatedIs("a stack", {TypeKind::kStack});
        return stated_;
      default:
        TakeKind("a stack", {TypeKind::kStack});
        Take(kAny);
        return kAny;
    }
  }

  void ApplyToTerminator() {
    const Signature& own = function_.signature;
    switch (instruction_.op) {
      case Op::kSwitch:
        TakeIf("an integer, a bool or a sum", [&](TypeId type) {
          return IsInteger(type) || type == kBool || types_.kind(type) == TypeKind::kSum;
        });
        return;
      case Op::kReturn:
        if (!own.returns) Fail("is in a function that never returns");
        return TakeAll(own.results);
      case Op::kRaise:
        if (!own.raises) Fail("is in a function that does not declare what it raises");
        return TakeAll(own.raised);
      case Op::kCall:
      case Op::kTailCall:
        return CheckCall(module_.functions[instruction_.function()].signature);
      case Op::kAnyCast:
        if (instruction_.type() != kI64 && types_[instruction_.type()].tag.value_or(0) == 0) {
          Fail("tests for an i64 or a type with a tag from 1 up, not ",
               types_.Describe(instruction_.type()));
        }
        return Take(kAny);
      default:
        if (module_.stage < Stage::kLaidOut) {
          const TypeId callee =
              TakeKind("a code or a closure", {TypeKind::kCode, TypeKind::kClosure});
          if (callee.valid()) CheckCall(types_[callee].signature);
        } else if (types_.kind(instruction_.type()) == TypeKind::kCode) {
          Take(kPtr);
          CheckCall(types_[instruction_.type()].signature);
        } else {
          Fail("must name a code type");
        }
    }
  }

  const Module& module_;
  const TypeTable& types_;
  const Function& function_;
  const Instruction& instruction_;
  const OpInfo& info_;
  const TypeId stated_;
  const size_t asked_operand_;
  size_t next_ = 0;
  TypeId result_;
  TypeId asked_type_;
  std::string fault_;
};

}  // namespace

absl::StatusOr<TypeId> ResultType(const Module& module, const Function& function,
                                  const Instruction& instruction, TypeId stated) {
  const Rule rule(module, function, instruction, stated, SIZE_MAX);
  if (!rule.fault().empty()) return absl::InvalidArgumentError(rule.fault());
  return rule.result();
}

TypeId ExpectedOperandType(const Module& module, const Function& function,
                           const Instruction& instruction, TypeId stated, size_t operand) {
  return Rule(module, function, instruction, stated, operand).asked_type();
}

}  // namespace ingot::ir
