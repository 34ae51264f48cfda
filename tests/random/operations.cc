// The statements that compute, allocate, read and write.
#include <algorithm>

#include "absl/strings/match.h"
#include "tests/random/body_writer.h"

namespace ingot::random {

using ir::kI64;
using ir::TypeKind;
namespace {

bool IsIntegerArithmetic(ir::Op op) {
  return ir::FamilyOf(op) == ir::Family::kInteger || ir::FamilyOf(op) == ir::Family::kComparison;
}

// The words before the arrow of a signature such as "int int -> bool".
size_t OperandCount(ir::Op op) {
  const absl::string_view signature = ir::InfoOf(op).signature;
  return std::ranges::count(signature.substr(0, signature.find("->")), ' ');
}

}  // namespace

ir::Op BodyWriter::SomeOp(bool (*accept)(Op)) {
  std::vector<Op> candidates;
  for (const ir::OpInfo& info : ir::AllOps()) {
    if (accept(info.op)) candidates.push_back(info.op);
  }
  return dice_.From(candidates);
}

void BodyWriter::Arithmetic() {
  // A chain, so that one result meets the next operation's identities.
  ValueId value = dice_.OneIn(3) ? ValueId() : Find([](TypeId type) { return type <= kI64; });
  if (!value.valid()) value = Pick(program_.SomeInteger());
  for (size_t count = dice_.Between(1, 3); count > 0; --count) {
    const TypeId type = TypeOf(value);
    const Op op = type == ir::kBool
                      ? dice_.From({Op::kAnd, Op::kOr, Op::kXor, Op::kNot, Op::kEq, Op::kNe})
                      : SomeOp(IsIntegerArithmetic);
    const bool is_shift = absl::StrContains(ir::InfoOf(op).signature, "int2");
    const TypeId other_type = is_shift && dice_.OneIn(2) ? program_.SomeInteger() : type;
    ValueList args = {value};
    if (OperandCount(op) > 1) {
      args.push_back(dice_.OneIn(2) ? Make(other_type, 0) : Pick(other_type));
      if (other_type == type && dice_.OneIn(4)) std::swap(args[0], args[1]);
    }
    value = Emit(op, args);
    scope_.push_back({value, count > 1});
  }
}

void BodyWriter::FloatArithmetic() {
  ValueId value = Find(ir::IsFloat);
  if (!value.valid()) value = Emit(Op::kSToF, dice_.From({ir::kF32, ir::kF64}), {Pick(kI64)});
  const Op op = SomeOp([](Op candidate) { return ir::FamilyOf(candidate) == ir::Family::kFloat; });
  ValueList args = {value};
  while (args.size() < OperandCount(op)) {
    args.push_back(dice_.OneIn(2) ? Make(TypeOf(value), 0) : Pick(TypeOf(value)));
  }
  if (dice_.OneIn(4)) std::swap(args.front(), args.back());
  if (op == Op::kFCopySign) args[1] = WithoutNan(args[1]);
  Bind(Emit(op, args));
}

void BodyWriter::Convert() {
  const ValueId value = Find(ir::IsScalar);
  if (!value.valid()) return;
  const TypeId from = TypeOf(value), to = program_.SomeScalar();
  const uint32_t from_width = ir::BitWidth(from), to_width = ir::BitWidth(to);
  if (from == to) {
    Bind(Emit(Op::kCopy, {value}));
  } else if (from_width == to_width && (from == ir::kPtr || to == ir::kPtr || dice_.OneIn(2))) {
    Bind(Emit(Op::kBitcast, to, {WithoutNan(value)}));
  } else if (from == ir::kPtr) {
    Bind(Emit(Op::kPtrAdd, {value, Pick(kI64)}));
  } else if (ir::IsFloat(from) && ir::IsFloat(to)) {
    Bind(Emit(Op::kFConvert, to, {value}));
  } else if (ir::IsFloat(from) && ir::IsInteger(to)) {
    Bind(Emit(dice_.From({Op::kFToS, Op::kFToU}), to, {value}));
  } else if (ir::IsInteger(from) && ir::IsFloat(to)) {
    Bind(Emit(dice_.From({Op::kSToF, Op::kUToF}), to, {value}));
  } else if (from <= kI64 && to <= kI64) {
    const Op widen = from == ir::kBool || dice_.OneIn(2) ? Op::kZExt : Op::kSExt;
    Bind(Emit(to_width < from_width ? Op::kTrunc : widen, to, {value}));
  }
}

void BodyWriter::Choose() {
  const TypeId type = program_.SomeType();
  const bool is_exact =
      type <= kI64 || (types_.kind(type) != TypeKind::kSum &&
                       types_.kind(type) != TypeKind::kClosure && types_.HasIdentity(type));
  if (is_exact && dice_.OneIn(2)) {
    Bind(Emit(Op::kSame, PickAll({type, type})));
  } else if (types_.kind(type) == TypeKind::kSum && types_.Fields(type, 0).empty() &&
             dice_.OneIn(2)) {
    Bind(Emit(Op::kSame, {Pick(type), Emit(Op::kNew, type, {})}));
  } else {
    Bind(Emit(Op::kSelect, {Condition(), Pick(type), Pick(type)}));
  }
}

void BodyWriter::Allocate() { Bind(Make(dice_.From(program_.types), 0)); }

void BodyWriter::Access() {
  const ValueId record = PickOfKind({TypeKind::kRecord});
  if (record.valid()) AccessFields(record, 0);
}

void BodyWriter::AccessFields(ValueId object, uint32_t variant) {
  const absl::Span<const ir::Field> fields = types_.Fields(TypeOf(object), variant);
  const bool rebuilds = dice_.OneIn(6);
  ValueList values;
  for (uint32_t field = 0; field < fields.size(); ++field) {
    if (rebuilds) {
      values.push_back(Emit(Op::kGet, {object}, ir::Member{variant, field}));
      continue;
    }
    if (!dice_.OneIn(3)) Bind(Emit(Op::kGet, {object}, ir::Member{variant, field}));
    if (fields[field].is_mutable && dice_.OneIn(2)) {
      const TypeId type = fields[field].type;
      Emit(Op::kSet, {object, dice_.OneIn(2) ? Make(type, 1) : Pick(type)},
           ir::Member{variant, field});
    }
  }
  if (rebuilds) Bind(Emit(Op::kNew, TypeOf(object), values, {variant}));
}

void BodyWriter::AccessSequence() {
  const ValueId sequence = PickOfKind({TypeKind::kSequence});
  if (!sequence.valid()) return;
  const std::vector<ir::Field> fields = types_[TypeOf(sequence)].fields;
  const ValueId length = Emit(Op::kSeqLength, {sequence});
  if (fields.size() == 1 && fields[0].type == ir::kI8 && dice_.OneIn(2)) {
    return AccessBytes(sequence, length);
  }
  if (std::ranges::all_of(fields, &ir::Field::is_mutable) && dice_.OneIn(3)) {
    return CopyElements(sequence, length);
  }
  const auto access = [&](ValueId index) {
    Guarded(Emit(Op::kULt, {index, length}), [&] {
      const uint32_t field = dice_.Below(fields.size());
      Bind(Emit(Op::kSeqGet, {sequence, index}, ir::Member{.field = field}));
      if (!fields[field].is_mutable || dice_.OneIn(3)) return;
      Emit(Op::kSeqSet, {sequence, index, Pick(fields[field].type)}, ir::Member{.field = field});
    });
  };
  if (dice_.OneIn(2)) {
    return access(dice_.OneIn(3) ? Pick(kI64) : Emit(Op::kAnd, {Pick(kI64), Integer(1)}));
  }
  // A loop with a bounds check, which may run past the end.
  const ValueId count =
      dice_.OneIn(2) ? Integer(dice_.Below(5)) : Emit(Op::kAnd, {length, Integer(15)});
  Bind(Repeat(count, {length}, [&](ValueId index, ValueList state) {
    Bind(index);
    access(dice_.OneIn(3) ? Emit(Op::kAdd, {index, Integer(dice_.From({-1, 1}))}) : index);
    return ValueList{Mix(state[0], scope_.back().value)};
  })[0]);
}

void BodyWriter::AccessBytes(ValueId sequence, ValueId length) {
  const TypeId type = dice_.From({ir::kI16, ir::kI32, kI64, ir::kF32, ir::kF64});
  const size_t offset = dice_.Below(4);
  Guarded(Emit(Op::kULe, {Integer(offset + ir::ByteWidth(type)), length}), [&] {
    Bind(Emit(Op::kSeqLoad, type, {sequence, Integer(offset)}));
    if (!types_[TypeOf(sequence)].fields[0].is_mutable) return;
    Emit(Op::kSeqStore, {sequence, Integer(dice_.Below(offset + 1)), WithoutNan(Pick(type))});
    Bind(Emit(Op::kSeqGet, {sequence, Integer(offset)}));
  });
}

void BodyWriter::CopyElements(ValueId sequence, ValueId length) {
  const ValueId source = Pick(TypeOf(sequence));
  const size_t to = dice_.Below(2), from = dice_.Below(2), count = dice_.Below(3);
  const ValueId fits = Emit(Op::kULe, {Integer(to + count), length});
  const ValueId exists = Emit(Op::kULe, {Integer(from + count), Emit(Op::kSeqLength, {source})});
  Guarded(Emit(Op::kAnd, {fits, exists}), [&] {
    Emit(Op::kSeqCopy, {sequence, Integer(to), source, Integer(from), Integer(count)});
    Bind(sequence);
  });
}

void BodyWriter::FillSequence() {
  const TypeId frozen = dice_.From(program_.types);
  if (types_.kind(frozen) != TypeKind::kSequence) return;
  ir::Type type = types_[frozen];
  type.name.clear();
  for (ir::Field& field : type.fields) field.is_mutable = true;
  const TypeId open = types_.Intern(type);
  const ValueId length = Emit(Op::kAnd, {Pick(kI64), Integer(dice_.From({3, 15}))});
  const ValueId sequence = Emit(dice_.From({Op::kSeqNew, Op::kSeqAlloc}), open, {length});
  Repeat(length, {}, [&](ValueId index, ValueList) {
    Bind(index);
    Statements(dice_.Below(2));
    for (uint32_t field = 0; field < type.fields.size(); ++field) {
      Emit(Op::kSeqSet, {sequence, index, Pick(type.fields[field].type)},
           ir::Member{.field = field});
    }
    return ValueList();
  });
  Bind(Emit(Op::kSeqFreeze, frozen, {sequence}));
}

void BodyWriter::AccessLocal() {
  // Only a scalar may be read before it is written, so another local is given a global at once.
  if (function_.locals.empty() || dice_.OneIn(4)) {
    const auto& globals = program_.module.globals;
    const ir::GlobalId global(dice_.Below(2 * globals.size() + 1));
    if (!globals.contains(global) || global == program_.null) {
      function_.locals.push_back(program_.SomeScalar());
    } else {
      const ValueId start = builder_.GlobalValue(global);
      auto& first = function_.blocks[ir::kEntryBlock].instructions;
      first.insert(first.begin(),
                   {Op::kLocalSet, {}, {start}, {static_cast<uint32_t>(function_.locals.size())}});
      function_.locals.push_back(TypeOf(start));
    }
  }
  const uint32_t local = dice_.Below(function_.locals.size());
  const ValueId before = Emit(Op::kLocalGet, {}, {local});
  if (!dice_.OneIn(4)) Emit(Op::kLocalSet, {Pick(function_.locals[local])}, {local});
  Bind(before);
}

void BodyWriter::UseAny() {
  if (dice_.OneIn(2)) {
    Bind(MakeAny(0));
  } else if (dice_.OneIn(2)) {
    Bind(Emit(Op::kAnyFromBits, {Emit(Op::kOr, {Pick(kI64), Integer(1)})}));
  } else {
    Bind(Emit(Op::kAnd, {Emit(Op::kAnyBits, {Pick(ir::kAny)}), Integer(1)}));
  }
}

// When a dead target goes is unspecified, so this one is kept alive.
void BodyWriter::UseWeak() {
  const ValueId target = PickOfKind({TypeKind::kRecord, TypeKind::kSequence});
  if (!target.valid() || !types_.HasIdentity(TypeOf(target))) return;
  const ValueId weak = Emit(Op::kWeakNew, types_.Weak(TypeOf(target)), {target});
  Statements(1);
  Bind(Emit(Op::kWeakGet, {weak}));
  Bind(Emit(Op::kWeakAlive, {weak}));
  Emit(Op::kKeepAlive, {target});
}

}  // namespace ingot::random
