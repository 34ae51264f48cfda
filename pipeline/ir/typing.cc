// Checks operands against the signature in an operation's row, or against a rule spelt out here.
#include "pipeline/ir/typing.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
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
  enum Class : uint8_t { kExact, kInt, kFloat, kBits, kNumber, kData, kScalar, kAnyType };
  Class type_class = kExact;
  TypeId type;           // For kExact.
  uint8_t variable = 0;  // Otherwise: an index below kVariables.
};
constexpr size_t kVariables = 2 * (Slot::kAnyType + 1);  // Each class has two, as `int` and `int2`.

struct Pattern {
  bool is_special = false;
  std::vector<Slot> operands;
  std::optional<Slot> result;
};

Slot ParseSlot(absl::string_view word) {
  constexpr absl::string_view kClasses[] = {"",       "int",  "float",  "bits",
                                            "number", "data", "scalar", "T"};
  for (const TypeId id : IdRange<TypeId>(kPrimitiveTypeCount)) {
    if (word == kPrimitiveNames[id.index]) return {.type = id};
  }
  const bool is_second = absl::ConsumeSuffix(&word, "2");
  const size_t index = std::ranges::find(kClasses, word) - std::begin(kClasses);
  INGOT_CHECK(index < std::size(kClasses), "a signature has only known words, or starts with `*`");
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
    case Slot::kNumber:
      return IsNumber(type) ? nullptr : "a number";
    case Slot::kData:
      return IsNumber(type) || type == kV128 ? nullptr : "a number or a vector";
    case Slot::kScalar:
      return IsScalar(type) ? nullptr : "a scalar";
    case Slot::kExact:
    case Slot::kAnyType:
      break;
  }
  return nullptr;
}

bool CanFreeze(const Type& sequence, const Type& frozen) {
  return sequence.tag.value_or(0) == frozen.tag.value_or(0) &&
         std::ranges::equal(sequence.fields, frozen.fields, [](Field from, Field to) {
           return from.type == to.type && from.is_mutable >= to.is_mutable;
         });
}

// Applies an operation's rule. A rule states what it needs of each operand in turn, and the first
// fault is kept. So one walk serves to check an instruction and to learn its operands' types.
class Rule {
 public:
  Rule(const Module& module, const Function& function, const Instruction& instruction,
       TypeId stated, absl::Span<TypeId> expected)
      : module_(module),
        types_(module.types),
        function_(function),
        instruction_(instruction),
        info_(InfoOf(instruction.op)),
        stated_(stated),
        expected_(expected) {
    if (info_.states_type && !types_.contains(stated)) {
      Fail("must state the type of its result");
    } else if (ImmediatesAreInRange()) {
      result_ = ApplyRule();
      if (next_ != instruction.args.size() && fault_.empty()) FailCount(next_);
      if (fault_.empty() && FamilyOf(instruction.op) == Family::kConversion && !WidthsFit()) {
        Fail("cannot make ", types_.Describe(result_), " of ", types_.Describe(OperandType(0)));
      }
    }
  }

  const std::string& fault() const { return fault_; }
  TypeId result() const { return result_; }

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

  bool HasOperandsLeft() const { return next_ < instruction_.args.size(); }

  // Takes the next operand. It gives no type, so a rule without a result can end with it.
  TypeId Take(TypeId type) {
    if (next_ < expected_.size()) expected_[next_] = type;
    // A missing operand is reported with the full count.
    if (next_++ < instruction_.args.size() && OperandType(next_ - 1) != type && fault_.empty()) {
      FailOperand(types_.Describe(type));
    }
    return {};
  }

  // Takes the next operand, and gives its type: an invalid one unless it is accepted.
  template <typename Accept>
  TypeId TakeIf(absl::string_view wanted, Accept accept) {
    const TypeId type = OperandType(next_++);
    return types_.contains(type) && accept(type) ? type : FailOperand(wanted);
  }

  TypeId TakeKind(absl::string_view wanted, std::initializer_list<TypeKind> kinds) {
    return TakeIf(wanted, [&](TypeId type) { return IsKind(type, kinds); });
  }

  TypeId TakeSequence() { return TakeKind("a sequence", {TypeKind::kSequence}); }

  template <typename Accept>
  TypeId TakeSequence(absl::string_view wanted, Accept accept) {
    return TakeIf(wanted, [&](TypeId type) {
      return types_.kind(type) == TypeKind::kSequence && accept(types_[type]);
    });
  }

  TypeId TakeAll(absl::Span<const TypeId> types) {
    for (const TypeId type : types) Take(type);
    return {};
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
        case Immediate::kVariant:  // The rules check these against a type.
        case Immediate::kField:
        case Immediate::kNumber:
          break;
      }
    }
    return fault_.empty();
  }

  TypeId ApplySignature() {
    const Pattern& pattern = PatternOf(instruction_.op);
    INGOT_CHECK(!pattern.is_special, "an operation whose signature has a `*` has its own rule");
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

  bool WidthsFit() const {
    using enum ConversionOp;
    const TypeId from = OperandType(0);
    switch (As<ConversionOp>(instruction_.op)) {
      case kZExt:
      case kSExt:
        return BitWidth(result_) > BitWidth(from);
      case kTrunc:
        return BitWidth(result_) < BitWidth(from);
      case kFConvert:
        return result_ != from;
      case kBitcast:
        return BitWidth(result_) == BitWidth(from);
      case kSToF:
      case kUToF:
      case kFToS:
      case kFToU:
        break;
    }
    return true;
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

  void TakeBytes(bool is_written) {
    TakeIf(is_written ? "a sequence of mutable i8" : "a sequence of i8", [&](TypeId id) {
      return types_[id].IsByteSequence() && (types_[id].fields[0].is_mutable || !is_written);
    });
    Take(kI64);
  }

  bool FitsInAny(TypeId type) const {
    return type == kI64 || types_[type].tag || types_.kind(type) == TypeKind::kSequence;
  }

  TypeId TakeArguments(const Signature& callee) {
    TakeAll(callee.params);
    const Signature& caller = function_.signature;
    const bool results_agree = caller.returns && callee.results == caller.results;
    if (!IsTailCall(instruction_.op) || !callee.returns || results_agree) return {};
    return Fail("needs a callee with the results of this function");
  }

  TypeId ApplyRule() {
    const Op op = instruction_.op;
    switch (FamilyOf(op)) {
      case Family::kInteger:
      case Family::kComparison:
      case Family::kFloat:
      case Family::kConversion:
      case Family::kMemory:
      case Family::kMarker:
        return ApplySignature();
      case Family::kLanewise:
      case Family::kVector:
        return ApplyToVector();
      case Family::kValue:
        if (op == Op::kLocalGet) return function_.locals[instruction_.local()];
        if (op == Op::kLocalSet) return Take(function_.locals[instruction_.local()]);
        return ApplySignature();
      case Family::kRecord:
        return Apply(As<RecordOp>(op));
      case Family::kSequence:
        return Apply(As<SequenceOp>(op));
      case Family::kAny:
        return Apply(As<AnyOp>(op));
      case Family::kWeak:
        return Apply(As<WeakOp>(op));
      case Family::kFunction:
        return Apply(As<FunctionOp>(op));
      case Family::kStack:
        return Apply(As<StackOp>(op));
      case Family::kForeign:
        return op == Op::kForeignCall ? ApplyToForeignCall() : ApplySignature();
      case Family::kObject:
        return op == Op::kObjNew ? ApplyToObjNew() : ApplySignature();
      case Family::kGc:
        if (op != Op::kRootFrame) return ApplySignature();
        while (HasOperandsLeft()) Take(kRef);
        return {};
      case Family::kTerminator:
        return Apply(As<TerminatorOp>(op));
    }
  }

  TypeId ApplyToVector() {
    const TypeId result = ApplySignature();
    if (!fault_.empty()) return {};
    const TypeId named = instruction_.type();
    if (info_.lane_types != 0 && !(IsNumber(named) && (info_.lane_types >> named.index & 1) != 0)) {
      return Fail("has no form for lanes of ", types_.Describe(named));
    }
    if (!info_.Names(Immediate::kNumber)) return result;
    const TypeId lane = instruction_.op == Op::kVecExtract ? result : OperandType(1);
    if (instruction_.lane() < kVectorBytes / ByteWidth(lane)) return result;
    return Fail("names lane ", instruction_.lane(), ", which a vector of ", types_.Describe(lane),
                " lacks");
  }

  TypeId Apply(RecordOp op) {
    constexpr absl::string_view kWanted = "a record, a sum or captures";
    const auto kinds = {TypeKind::kRecord, TypeKind::kSum, TypeKind::kCaptures};
    switch (op) {
      case RecordOp::kNew:
        if (StatedIs(kWanted, kinds) && VariantExists(stated_)) {
          TakeFields(types_.Fields(stated_, instruction_.variant()));
        }
        return stated_;
      case RecordOp::kGet:
        return FieldType(TakeKind(kWanted, kinds), /*is_written=*/false);
      case RecordOp::kSet:
        return Take(FieldType(TakeKind(kWanted, kinds), /*is_written=*/true));
      case RecordOp::kSame:
        return ApplySignature();
    }
  }

  TypeId Apply(SequenceOp op) {
    using enum SequenceOp;
    const auto states_sequence = [&] { return StatedIs("a sequence", {TypeKind::kSequence}); };
    switch (op) {
      case kSeqNew:
      case kSeqAlloc:
        states_sequence();
        Take(kI64);
        return stated_;
      case kSeqOf:
        if (states_sequence() && !types_[stated_].fields.empty()) {
          while (HasOperandsLeft()) TakeFields(types_[stated_].fields);
        }
        return stated_;
      case kSeqLength:
        TakeSequence();
        return kI64;
      case kSeqGet:
      case kSeqSet: {
        const TypeId field = FieldType(TakeSequence(), /*is_written=*/op == kSeqSet);
        Take(kI64);
        return op == kSeqGet ? field : Take(field);
      }
      case kSeqCopy: {
        const TypeId to = TakeSequence("a sequence with mutable fields", [](const Type& type) {
          return std::ranges::all_of(type.fields, &Field::is_mutable);
        });
        Take(kI64);
        TakeSequence("a sequence with the same field types", [&](const Type& type) {
          return to.valid() && HaveSameTypes(type.fields, types_[to].fields);
        });
        return TakeAll({kI64, kI64});
      }
      case kSeqFreeze:
        if (!states_sequence()) return {};
        TakeSequence("a sequence with the tag and field types of the result, and no less mutable",
                     [&](const Type& type) { return CanFreeze(type, types_[stated_]); });
        return stated_;
      case kSeqLoad:
        TakeBytes(/*is_written=*/false);
        return IsNumber(stated_) ? stated_ : Fail("gives a number");
      case kSeqStore:
        TakeBytes(/*is_written=*/true);
        TakeIf("a number", IsNumber);
        return {};
    }
  }

  TypeId Apply(AnyOp op) {
    constexpr absl::string_view kWrappable = "an i64, a sequence or a tagged type";
    switch (op) {
      case AnyOp::kAnyFrom:
        if (!expected_.empty()) expected_[0] = kI64;
        TakeIf(kWrappable, [&](TypeId type) { return FitsInAny(type); });
        return kAny;
      case AnyOp::kAnyAssume:
        Take(kAny);
        return FitsInAny(stated_) ? stated_ : Fail("gives ", kWrappable);
      case AnyOp::kAnyTag:
      case AnyOp::kAnyBits:
      case AnyOp::kAnyHash:
      case AnyOp::kAnyFromBits:
        return ApplySignature();
    }
  }

  TypeId Apply(WeakOp op) {
    switch (op) {
      case WeakOp::kWeakNew:
        if (StatedIs("a weak reference", {TypeKind::kWeak})) TakeFields(types_[stated_].fields);
        return stated_;
      case WeakOp::kWeakGet:
      case WeakOp::kWeakAlive: {
        const TypeId weak = TakeKind("a weak reference", {TypeKind::kWeak});
        return op == WeakOp::kWeakGet && weak.valid() ? types_[weak].fields[0].type : kBool;
      }
    }
  }

  TypeId Apply(FunctionOp op) {
    const Signature& named = module_.functions[instruction_.function()].signature;
    switch (op) {
      case FunctionOp::kCode:
        if (module_.stage >= Stage::kLaidOut) {
          StatedIs("a ptr", {TypeKind::kPtr});
        } else if (StatedIs("a code", {TypeKind::kCode}) && types_[stated_].signature != named) {
          Fail("names a function that is no ", types_.Describe(stated_));
        }
        return stated_;
      case FunctionOp::kClosure: {
        if (!StatedIs("a closure", {TypeKind::kClosure})) return {};
        const TypeId captures = TakeKind("captures", {TypeKind::kCaptures});
        Signature wanted = types_[stated_].signature;
        wanted.params.insert(wanted.params.begin(), captures);
        if (wanted == named) return stated_;
        return Fail("needs a function that takes ", types_.Describe(captures), " and then is a ",
                    types_.Describe(stated_));
      }
    }
  }

  TypeId Apply(StackOp op) {
    switch (op) {
      case StackOp::kStackNew:
        TakeIf("a code(any, any) -> (any)", [&](TypeId type) {
          return types_.kind(type) == TypeKind::kCode &&
                 types_[type].signature == Signature{{kAny, kAny}, {kAny}};
        });
        Take(kAny);
        [[fallthrough]];
      case StackOp::kStackCurrent:
        StatedIs("a stack", {TypeKind::kStack});
        return stated_;
      case StackOp::kStackSwitch:
        TakeKind("a stack", {TypeKind::kStack});
        Take(kAny);
        return kAny;
    }
  }

  TypeId ApplyToForeignCall() {
    const Foreign& foreign = module_.foreigns[instruction_.foreign()];
    if (module_.stage >= Stage::kLaidOut) {
      TakeAll(FlatParams(types_, foreign));
      if (ReturnsStruct(foreign)) return kPtr;
    } else {
      for (const Foreign::Param& param : foreign.params) Take(param.type);
    }
    return foreign.result ? foreign.result->type : TypeId();
  }

  TypeId ApplyToObjNew() {
    const uint32_t element_fields = instruction_.obj_new().element_fields;
    if (instruction_.args.size() > kMaxFields) return Fail("has more than ", kMaxFields, " fields");
    if (element_fields > kMaxElementFields) return Fail("has too many fields in an element");
    uint32_t last_width = kWordBytes;
    while (next_ < element_fields && fault_.empty()) {
      TakeIf("no scalar after a reference or a narrower scalar", [&](TypeId type) {
        const uint32_t width = type == kRef ? 0 : AlignmentOf(type);
        return width <= std::exchange(last_width, width);
      });
    }
    if (element_fields == 0) next_ = instruction_.args.size();
    while (HasOperandsLeft() && fault_.empty()) {
      for (size_t field = 0; field < element_fields; ++field) Take(OperandType(field));
    }
    return kRef;
  }

  TypeId Apply(TerminatorOp op) {
    using enum TerminatorOp;
    const Signature& own = function_.signature;
    switch (op) {
      case kSwitch:
        TakeIf("an integer, a bool or a sum", [&](TypeId type) {
          return IsInteger(type) || type == kBool || types_.kind(type) == TypeKind::kSum;
        });
        return {};
      case kReturn:
        if (!own.returns) Fail("is in a function that never returns");
        return TakeAll(own.results);
      case kRaise:
        if (!own.raises) Fail("is in a function that does not declare what it raises");
        return TakeAll(own.raised);
      case kTrap:
        if (module_.stage >= Stage::kLaidOut) return Take(kRef);
        TakeSequence("a sequence of i8", [](const Type& type) { return type.IsByteSequence(); });
        return {};
      case kCall:
      case kTailCall:
        return TakeArguments(module_.functions[instruction_.function()].signature);
      case kCallIndirect:
      case kTailCallIndirect:
        return ApplyToIndirectCall();
      case kAnyCast:
        if (instruction_.type() != kI64 && types_[instruction_.type()].tag.value_or(0) == 0) {
          Fail("tests for an i64 or a type with a tag from 1 up, not ",
               types_.Describe(instruction_.type()));
        }
        return Take(kAny);
      case kJump:
      case kUnreachable:
      case kSAddChecked:
      case kSSubChecked:
      case kSMulChecked:
      case kSDivChecked:
      case kUAddChecked:
      case kUSubChecked:
      case kUMulChecked:
      case kHeapCheck:
        return ApplySignature();
    }
  }

  TypeId ApplyToIndirectCall() {
    if (module_.stage < Stage::kLaidOut) {
      const TypeId callee = TakeKind("a code or a closure", {TypeKind::kCode, TypeKind::kClosure});
      return callee.valid() ? TakeArguments(types_[callee].signature) : TypeId();
    }
    if (types_.kind(instruction_.type()) != TypeKind::kCode) return Fail("must name a code type");
    Take(kPtr);
    return TakeArguments(types_[instruction_.type()].signature);
  }

  const Module& module_;
  const TypeTable& types_;
  const Function& function_;
  const Instruction& instruction_;
  const OpInfo& info_;
  const TypeId stated_;
  const absl::Span<TypeId> expected_;  // Gets the types that the first operands must have.
  size_t next_ = 0;
  TypeId result_;
  std::string fault_;
};

}  // namespace

absl::StatusOr<TypeId> ResultType(const Module& module, const Function& function,
                                  const Instruction& instruction, TypeId stated) {
  const Rule rule(module, function, instruction, stated, {});
  if (!rule.fault().empty()) return absl::InvalidArgumentError(rule.fault());
  return rule.result();
}

absl::InlinedVector<TypeId, 4> ExpectedOperandTypes(const Module& module, const Function& function,
                                                    const Instruction& instruction, TypeId stated) {
  absl::InlinedVector<TypeId, 4> expected(instruction.args.size());
  const Rule rule(module, function, instruction, stated, absl::MakeSpan(expected));
  return expected;
}

}  // namespace ingot::ir
