#include "pipeline/passes/scalar/simplify.h"

#include "absl/container/inlined_vector.h"
#include "pipeline/ir/semantics.h"

namespace ingot::passes {
namespace {

// Every use of a global follows its aliases anew, so a long chain must not be followed to its end.
constexpr int kMaxAliases = 32;
// The same for an object's ways into an `any` and out again.
constexpr int kMaxRewraps = 16;

// The operation that gives the same as a checked one that does not overflow, if one is known.
std::optional<Op> WrappingTwin(Op checked) {
  if (checked == Op::kSAddChecked || checked == Op::kUAddChecked) return Op::kAdd;
  if (checked == Op::kSSubChecked || checked == Op::kUSubChecked) return Op::kSub;
  if (checked == Op::kSMulChecked || checked == Op::kUMulChecked) return Op::kMul;
  return std::nullopt;
}

// The result of an instruction whose operands are these constants, if it can be had now.
std::optional<uint64_t> FoldConstants(const Module& module, Op op, TypeId result_type,
                                      absl::Span<const Value> constants) {
  if (op == Op::kSame) return constants[0].bits == constants[1].bits;
  // It can have an even operand on a path that never runs, and no constant is a pointer.
  if (op == Op::kRefFromBits && constants[0].bits % 2 == 0) return std::nullopt;
  return ir::Fold(module, op, result_type, constants);
}

}  // namespace

const Instruction* Simplifier::DefinedBy(ValueId value, Op op) {
  const Instruction* definition = Definition(value);
  return definition != nullptr && definition->op == op ? definition : nullptr;
}

ValueId Simplifier::OperandOf(ValueId value, Op op) {
  const Instruction* definition = DefinedBy(value, op);
  return definition == nullptr ? ValueId() : Canonical(definition->args[0]);
}

const Global* Simplifier::GlobalOf(ValueId value, Global::Kind kind) const {
  if (!fold_globals_ || !function_.values[value].is_global()) return nullptr;
  const Global& global = module_.globals[function_.values[value].global()];
  return global.kind == kind && global.linkage != ir::Linkage::kImported ? &global : nullptr;
}

std::optional<uint64_t> Simplifier::Bits(ValueId value) const {
  const Value& known = function_.values[value];
  return known.is_constant() ? std::optional(known.bits) : std::nullopt;
}

ValueId Simplifier::SeeThroughGlobal(ValueId value) {
  for (int step = 0; step < kMaxAliases; ++step) {
    const Global* alias = GlobalOf(value, Global::Kind::kValue);
    if (alias == nullptr || alias->IsAssembled()) break;
    value = function_.Intern(alias->args[0]);
  }
  return value;
}

std::optional<uint64_t> Simplifier::KnownCase(ValueId value) {
  if (const Instruction* made = DefinedBy(value, Op::kNew)) return made->variant();
  if (const Global* global = GlobalOf(value, Global::Kind::kObject)) return global->variant;
  return Bits(value);
}

FunctionId Simplifier::KnownCode(ValueId value) {
  // After layout a call states its own signature, which on a dead path may not be the function's.
  if (module_.stage >= ir::Stage::kLaidOut) return {};
  if (const Instruction* code = DefinedBy(value, Op::kCode)) return code->function();
  const Global* global = GlobalOf(value, Global::Kind::kCode);
  return global == nullptr ? FunctionId() : global->function;
}

std::pair<FunctionId, ValueId> Simplifier::KnownClosure(ValueId value) {
  if (const Instruction* made = DefinedBy(value, Op::kClosure)) {
    return {made->function(), Canonical(made->args[0])};
  }
  const Global* global = GlobalOf(value, Global::Kind::kClosure);
  if (global == nullptr) return {};
  return {global->function, Import(global->args[0])};
}

ValueId Simplifier::Wrapped(ValueId any) {
  const Global* global = GlobalOf(any, Global::Kind::kAny);
  return global != nullptr ? Import(global->args[0]) : OperandOf(any, Op::kAnyFrom);
}

ValueId Simplifier::Earlier(ValueId object) {
  const ValueId any = OperandOf(object, Op::kAnyAssume);
  const ValueId wrapped = any.valid() ? Wrapped(any) : ValueId();
  if (!wrapped.valid()) return {};
  // On a path that never runs, the two may have nothing in common.
  const TypeId before = function_.TypeOf(wrapped), after = function_.TypeOf(object);
  const bool is_related =
      module_.types.IsSubtype(before, after) || module_.types.IsSubtype(after, before);
  const bool has_family =
      module_.types[before].parent.valid() || module_.types[after].parent.valid();
  return is_related && has_family ? wrapped : ValueId();
}

ValueId Simplifier::Earliest(ValueId object) {
  for (int step = 0; step < kMaxRewraps; ++step) {
    const ValueId earlier = Earlier(object);
    if (!earlier.valid()) break;
    object = earlier;
  }
  return object;
}

ValueId Simplifier::Unwrap(ValueId any, TypeId type) {
  ValueId wrapped = Wrapped(any);
  for (int step = 0; wrapped.valid() && function_.TypeOf(wrapped) != type; ++step) {
    wrapped = step < kMaxRewraps ? Earlier(wrapped) : ValueId();
  }
  if (!wrapped.valid() || type != ir::kI64) return wrapped;
  // An integer loses its top bit in an `any`.
  const std::optional<uint64_t> bits = Bits(wrapped);
  return bits ? function_.Constant(type, static_cast<int64_t>(*bits << 1) >> 1) : ValueId();
}

std::optional<bool> Simplifier::IsBogus(ValueId any) {
  if (DefinedBy(any, Op::kBogus) != nullptr || GlobalOf(any, Global::Kind::kBogus) != nullptr) {
    return true;
  }
  if (DefinedBy(any, Op::kAnyFromBits) != nullptr) return false;
  const ValueId wrapped = Wrapped(any);
  if (!wrapped.valid()) return std::nullopt;
  const ValueId object = Earliest(wrapped);
  const Instruction* made = Definition(object);
  const bool is_there = function_.TypeOf(object) == ir::kI64 ||
                        (made != nullptr && (ir::InfoOf(made->op).effects & ir::kFresh) != 0) ||
                        GlobalOf(object, Global::Kind::kObject) != nullptr ||
                        GlobalOf(object, Global::Kind::kSequence) != nullptr ||
                        GlobalOf(object, Global::Kind::kBytes) != nullptr;
  return is_there ? std::optional(false) : std::nullopt;
}

ValueId Simplifier::Simplify(const Instruction& instruction) {
  if (!instruction.result.valid()) return {};
  const Op op = instruction.op;
  const TypeId type = function_.TypeOf(instruction.result);
  const ValueList& args = instruction.args;
  if (ir::InfoOf(op).evaluate != nullptr || op == Op::kSame) {
    absl::InlinedVector<Value, 3> constants;
    for (const ValueId arg : args) {
      if (Bits(arg)) constants.push_back(function_.values[arg]);
    }
    if (constants.size() == args.size()) {
      const std::optional<uint64_t> bits = FoldConstants(module_, op, type, constants);
      return bits ? function_.Constant(type, *bits) : ValueId();
    }
  }
  const auto if_same_type = [&](ValueId value) {
    return value.valid() && function_.TypeOf(value) == type ? value : ValueId();
  };
  // No identity of floats holds for NaN and both zeros.
  const ir::Family family = ir::FamilyOf(op);
  const bool is_on_integers = family == ir::Family::kInteger || family == ir::Family::kComparison;
  if (is_on_integers && args.size() == 2) return Binary(op, args[0], args[1]);
  switch (op) {
    case Op::kCopy:
      return args[0];
    case Op::kNot:
    case Op::kNeg:
    case Op::kFNeg:
      return OperandOf(args[0], op);
    case Op::kFAbs:
      return DefinedBy(args[0], op) != nullptr ? args[0] : ValueId();
    case Op::kTrunc: {
      const ValueId narrow = OperandOf(args[0], Op::kZExt);
      return if_same_type(narrow.valid() ? narrow : OperandOf(args[0], Op::kSExt));
    }
    case Op::kBitcast:
      return if_same_type(function_.TypeOf(args[0]) == type ? args[0] : OperandOf(args[0], op));
    case Op::kRefBits:
      return OperandOf(args[0], Op::kRefFromBits);
    case Op::kAnyBits:
      if (const ValueId integer = Unwrap(args[0], ir::kI64); integer.valid()) {
        return function_.Constant(type, *Bits(integer) << 1 | 1);
      }
      return OperandOf(args[0], Op::kAnyFromBits);
    case Op::kAnyAssume:
      return Unwrap(args[0], type);
    case Op::kSelect:
      if (const auto condition = Bits(args[0])) return args[*condition != 0 ? 1 : 2];
      if (type == ir::kBool && Bits(args[1]) == 1 && Bits(args[2]) == 0) return args[0];
      return args[1] == args[2] ? args[1] : ValueId();
    case Op::kBogus:
      return ir::IsScalar(type) ? function_.Constant(type, 0) : ValueId();
    case Op::kSame:
      return Same(args[0], args[1]);
    case Op::kGet:
      return Field(instruction);
    case Op::kNew:
      return Rebuilt(instruction);
    case Op::kSeqLength:
      return Length(args[0]);
    case Op::kSeqGet:
      return Element(instruction);
    case Op::kPtrAdd:
      return Bits(args[1]) == 0 ? args[0] : ValueId();
    default:  // An instruction may always stay as it is.
      return {};
  }
}

ValueId Simplifier::Binary(Op op, ValueId left, ValueId right) {
  if (ir::InfoOf(op).commutative && Bits(left)) std::swap(left, right);
  const TypeId type = function_.TypeOf(left);
  const std::optional<uint64_t> bits = Bits(right);
  const uint64_t ones = ir::Truncate(~uint64_t{0}, type);
  const auto zero = [&] { return function_.Constant(type, 0); };
  const auto truth = [&](bool value) { return function_.Constant(ir::kBool, value); };
  switch (op) {
    case Op::kAdd:
      return bits == 0 ? left : ValueId();
    case Op::kSub:
    case Op::kXor:
      if (left == right) return zero();
      return bits == 0 ? left : ValueId();
    case Op::kMul:
    case Op::kSDiv:
    case Op::kUDiv:
      if (bits == 0 || Bits(left) == 0) return zero();
      return bits == 1 ? left : ValueId();
    case Op::kSRem:
    case Op::kURem:
      if (bits == 1 || left == right) return zero();
      return bits == 0 ? left : ValueId();
    case Op::kAnd:
      if (bits == 0) return right;
      return bits == ones || left == right ? left : ValueId();
    case Op::kOr:
      if (bits == ones) return right;
      return bits == 0 || left == right ? left : ValueId();
    case Op::kShl:
    case Op::kLShr:
    case Op::kAShr:
    case Op::kRotl:
    case Op::kRotr:
      return Bits(left) == 0 || (bits && *bits % ir::BitWidth(type) == 0) ? left : ValueId();
    case Op::kEq:
    case Op::kNe: {
      if (left == right) return truth(op == Op::kEq);
      if (bits != uint64_t{op == Op::kEq}) return {};
      const ValueId flag = type == ir::kBool ? left : OperandOf(left, Op::kZExt);
      return flag.valid() && function_.TypeOf(flag) == ir::kBool ? flag : ValueId();
    }
    case Op::kSLt:
    case Op::kSLe:
      return left == right ? truth(op == Op::kSLe) : ValueId();
    case Op::kULt:
      return left == right || bits == 0 || Bits(left) == ones ? truth(false) : ValueId();
    case Op::kULe:
      return left == right || bits == ones || Bits(left) == 0 ? truth(true) : ValueId();
    default:  // It has no known identity.
      return {};
  }
}

ValueId Simplifier::Same(ValueId left, ValueId right) {
  if (left == right) return function_.Constant(ir::kBool, true);
  const TypeId type = function_.TypeOf(left);
  if (type == ir::kAny) {
    const std::optional<bool> first = IsBogus(left), second = IsBogus(right);
    if (first && second && (*first || *second))
      return function_.Constant(ir::kBool, first == second);
  }
  if (module_.types.kind(type) != TypeKind::kSum) return {};
  const std::optional<uint64_t> variant = KnownCase(left);
  const std::optional<uint64_t> other = KnownCase(right);
  if (!variant || !other) return {};
  if (variant != other) return function_.Constant(ir::kBool, false);
  const bool has_fields = !module_.types.Fields(type, *variant).empty();
  return has_fields ? ValueId() : function_.Constant(ir::kBool, true);
}

ValueId Simplifier::Field(const Instruction& get) {
  const ValueId object = Earliest(get.args[0]);
  if (!module_.types.IsSubtype(function_.TypeOf(object), function_.TypeOf(get.args[0]))) return {};
  if (KnownCase(object) != get.variant()) return {};
  if (module_.types.Fields(function_.TypeOf(object), get.variant())[get.field()].is_mutable) {
    return {};
  }
  if (const Instruction* made = Definition(object)) return Canonical(made->args[get.field()]);
  return Import(GlobalOf(object, Global::Kind::kObject)->args[get.field()]);
}

ValueId Simplifier::Rebuilt(const Instruction& made) {
  const TypeId type = function_.TypeOf(made.result);
  ValueId whole;
  for (size_t index = 0; index < made.args.size(); ++index) {
    const Instruction* get = DefinedBy(made.args[index], Op::kGet);
    if (get == nullptr || get->variant() != made.variant() || get->field() != index) return {};
    const ValueId object = Canonical(get->args[0]);
    if (function_.TypeOf(object) != type || (index > 0 && object != whole)) return {};
    whole = object;
  }
  return module_.types.HasIdentity(type, made.variant()) ? ValueId() : whole;
}

ValueId Simplifier::Length(ValueId sequence) {
  sequence = Earliest(sequence);
  if (const ValueId thawed = OperandOf(sequence, Op::kSeqFreeze); thawed.valid()) sequence = thawed;
  for (const Op op : {Op::kSeqNew, Op::kSeqAlloc}) {
    if (const ValueId length = OperandOf(sequence, op); length.valid()) return length;
  }
  if (const Global* global = GlobalOf(sequence, Global::Kind::kBytes)) {
    return function_.Constant(ir::kI64, global->bytes.size());
  }
  const size_t width = module_.types.Fields(function_.TypeOf(sequence)).size();
  if (width == 0) return {};
  if (const Instruction* listed = DefinedBy(sequence, Op::kSeqOf)) {
    return function_.Constant(ir::kI64, listed->args.size() / width);
  }
  const Global* global = GlobalOf(sequence, Global::Kind::kSequence);
  return global == nullptr ? ValueId() : function_.Constant(ir::kI64, global->args.size() / width);
}

ValueId Simplifier::Element(const Instruction& get) {
  const ValueId sequence = get.args[0];
  const std::optional<uint64_t> index = Bits(get.args[1]);
  const absl::Span<const ir::Field> fields = module_.types.Fields(function_.TypeOf(sequence));
  if (!index || *index > UINT32_MAX || fields[get.field()].is_mutable) return {};
  const uint64_t at = *index * fields.size() + get.field();
  if (const Instruction* listed = DefinedBy(sequence, Op::kSeqOf)) {
    if (at < listed->args.size()) return Canonical(listed->args[at]);
  } else if (const Global* global = GlobalOf(sequence, Global::Kind::kSequence)) {
    if (at < global->args.size()) return Import(global->args[at]);
  } else if (const Global* text = GlobalOf(sequence, Global::Kind::kBytes)) {
    if (at < text->bytes.size()) return function_.Constant(ir::kI8, text->bytes[at]);
  }
  return {};
}

std::optional<Decision> Simplifier::Decide(const Instruction& terminator) {
  constexpr Decision kFails{.edge = 1};
  const Op op = terminator.op;
  if (op == Op::kAnyCast) {
    const ValueId wrapped = Wrapped(terminator.args[0]);
    // A frozen sequence shares its tag with another type, and so does a converted closure.
    const auto key = [&](TypeId type) {
      return std::pair(type == ir::kI64, module_.types[type].tag);
    };
    const auto may_be = [&](TypeId type) {
      return key(type) == key(terminator.type()) ||
             module_.types.IsSubtype(type, terminator.type()) ||
             module_.types.IsSubtype(terminator.type(), type);
    };
    if (wrapped.valid() && !may_be(function_.TypeOf(Earliest(wrapped)))) return kFails;
    const ValueId value = Unwrap(terminator.args[0], terminator.type());
    return value.valid() ? std::optional(Decision{0, value}) : std::nullopt;
  }
  if (!ir::IsChecked(op)) return std::nullopt;
  const ValueId left = terminator.args[0];
  const ValueId right = terminator.args[1];
  const TypeId type = function_.TypeOf(left);
  if (Bits(left) && Bits(right)) {
    const auto bits =
        ir::Fold(module_, op, type, {function_.values[left], function_.values[right]});
    return bits ? Decision{0, function_.Constant(type, *bits)} : kFails;
  }
  if (op == Op::kSDivChecked) {
    if (Bits(right) == 0) return kFails;
    return Bits(right) == 1 ? std::optional(Decision{0, left}) : std::nullopt;
  }
  // Where the wrapping operation is an identity, the exact one is too.
  const std::optional<Op> wrapping = WrappingTwin(op);
  const ValueId value = wrapping ? Binary(*wrapping, left, right) : ValueId();
  return value.valid() ? std::optional(Decision{0, value}) : std::nullopt;
}

}  // namespace ingot::passes
