// How a body finds, makes and looks at values of any type.
#include <algorithm>

#include "tests/random/body_writer.h"

namespace ingot::random {

using ir::kI64;
using ir::TypeId;
using ir::TypeKind;
using ir::ValueId;
using ir::ValueList;

BodyWriter::BodyWriter(Program& program, ir::FunctionId function, int budget)
    : program_(program),
      dice_(program.dice),
      types_(program.module.types),
      function_(program.module.functions[function]),
      builder_(program.module, function_),
      budget_(budget) {
  builder_.SetBlock(builder_.AddBlock(function_.signature.params));
}

ValueId BodyWriter::Emit(Op op, ValueList args, ir::Immediates immediates) {
  return builder_.Emit(op, std::move(args), immediates);
}

ValueId BodyWriter::Bind(ValueId value) {
  scope_.push_back({value});
  return value;
}

void BodyWriter::StartBlock(BlockId block) {
  builder_.SetBlock(block);
  BindParams(block);
}

void BodyWriter::BindParams(BlockId block, size_t count) {
  const ValueList& params = function_.blocks[block].params;
  for (size_t index = 0; index < std::min(count, params.size()); ++index) Bind(params[index]);
}

ValueId BodyWriter::Find(absl::FunctionRef<bool(TypeId)> accept) {
  Binding* found = nullptr;
  for (auto binding = scope_.rbegin(); binding != scope_.rend(); ++binding) {
    if (!accept(TypeOf(binding->value))) continue;
    found = &*binding;
    if (dice_.OneIn(binding->is_used ? 3 : 2)) break;
  }
  if (found == nullptr) return {};
  // An object is looked at again, since one use seldom shows all of it.
  if (ir::IsScalar(TypeOf(found->value)) || dice_.OneIn(2)) found->is_used = true;
  return found->value;
}

ValueId BodyWriter::Pick(TypeId type, int depth) {
  if (depth > 1 || !dice_.OneIn(4)) {
    const ValueId found = Find([&](TypeId other) { return other == type; });
    if (found.valid()) return found;
    // A narrow integer is seldom at hand, and a constant in its place would only test the folder.
    if (type < kI64 && dice_.OneIn(2)) {
      const ValueId wide = Find([](TypeId other) { return other == kI64; });
      if (wide.valid()) return Emit(Op::kTrunc, type, {wide});
    }
  }
  for (const ir::GlobalId id : program_.module.globals.ids()) {
    const bool fits = program_.module.globals[id].type == type && id != program_.null;
    if (fits && dice_.OneIn(3)) return builder_.GlobalValue(id);
  }
  return Make(type, depth);
}

ValueId BodyWriter::PickOfKind(std::initializer_list<TypeKind> kinds) {
  const auto accept = [&](TypeId type) {
    return std::ranges::count(kinds, types_.kind(type)) != 0;
  };
  if (const ValueId found = Find(accept); found.valid() && !dice_.OneIn(6)) return found;
  Types candidates;
  std::ranges::copy_if(program_.types, std::back_inserter(candidates), accept);
  return candidates.empty() ? ValueId() : Bind(Pick(dice_.From(candidates)));
}

ValueList BodyWriter::PickAll(absl::Span<const TypeId> types) {
  ValueList values;
  for (const TypeId type : types) values.push_back(Pick(type));
  return values;
}

ValueList BodyWriter::PickFields(absl::Span<const ir::Field> fields, int depth) {
  ValueList values;
  for (const ir::Field& field : fields) values.push_back(Pick(field.type, depth + 1));
  return values;
}

ValueId BodyWriter::Make(TypeId id, int depth) {
  if (ir::IsScalar(id)) return function_.Intern(program_.SomeConstant(id));
  const ir::Type& type = types_[id];
  switch (type.kind) {
    case TypeKind::kV128:
      return MakeVector();
    case TypeKind::kAny:
      return MakeAny(depth);
    case TypeKind::kCode:
    case TypeKind::kClosure: {
      const Group& group = program_.SomeGroupOf(id);
      const ir::Immediates function = {dice_.From(group.functions).index};
      if (type.kind == TypeKind::kCode) return Emit(Op::kCode, id, {}, function);
      return Emit(Op::kClosure, id, {Pick(group.captures, depth)}, function);
    }
    case TypeKind::kSequence: {
      if (std::ranges::all_of(type.fields, ir::IsScalar, &ir::Field::type) && dice_.OneIn(3)) {
        return Emit(Op::kSeqNew, id, {Integer(dice_.OneIn(40) ? 40000 : dice_.Below(20))});
      }
      ValueList fields;
      for (size_t count = dice_.Below(depth == 0 ? 4 : 2); count > 0; --count) {
        for (const ValueId field : PickFields(type.fields, depth)) fields.push_back(field);
      }
      return Emit(Op::kSeqOf, id, fields);
    }
    default: {
      const uint32_t variant =
          type.kind == TypeKind::kSum && depth < 2 ? dice_.Below(type.variants.size()) : 0;
      return Emit(Op::kNew, id, PickFields(types_.Fields(id, variant), depth), {variant});
    }
  }
}

ValueId BodyWriter::MakeAny(int depth) {
  const TypeId inner = program_.types.empty() ? kI64 : dice_.From(program_.types);
  return Emit(Op::kAnyFrom,
              {Pick(depth < 2 && program_.FitsInAny(inner) ? inner : kI64, depth + 1)});
}

ValueId BodyWriter::Condition() {
  if (dice_.OneIn(4)) return Pick(ir::kBool);
  ValueId left = Find([](TypeId type) { return ir::IsInteger(type) || ir::IsFloat(type); });
  if (!left.valid()) left = Pick(kI64);
  const ValueId right = Pick(TypeOf(left));
  const Op op = ir::IsFloat(TypeOf(left))
                    ? dice_.From({Op::kFEq, Op::kFLt, Op::kFLe})
                    : dice_.From({Op::kEq, Op::kNe, Op::kSLt, Op::kSLe, Op::kULt, Op::kULe});
  const ValueId condition = Emit(op, {left, right});
  scope_.push_back({condition, true});
  return condition;
}

// The sign and payload of a computed NaN are unspecified, so its bits must not show.
ValueId BodyWriter::WithoutNan(ValueId value) {
  if (!ir::IsFloat(TypeOf(value))) return value;
  return Emit(Op::kSelect,
              {Emit(Op::kFEq, {value, value}), value, builder_.Constant(TypeOf(value), 7)});
}

ValueId BodyWriter::Mix(ValueId digest, ValueId more) {
  if (!digest.valid()) return more;
  return Emit(Op::kAdd, {Emit(Op::kMul, {digest, Integer(1000003)}), more});
}

ValueId BodyWriter::Digest(ValueId value, int depth) {
  const TypeId type = TypeOf(value);
  if (type == kI64) return value;
  if (type < kI64)
    return Emit(type == ir::kBool || dice_.OneIn(2) ? Op::kZExt : Op::kSExt, kI64, {value});
  if (ir::IsScalar(type)) {
    return Digest(Emit(Op::kBitcast, type == ir::kF32 ? ir::kI32 : kI64, {WithoutNan(value)}));
  }
  if (type == ir::kV128) {
    return Mix(Emit(Op::kVecExtract, kI64, {value}, {0}),
               Emit(Op::kVecExtract, kI64, {value}, {1}));
  }
  if (depth > 2) return Integer(0);
  const auto join_arms = [&](size_t count, absl::FunctionRef<ValueId(size_t)> arm) {
    const BlockId from = builder_.block();
    const BlockId join = builder_.AddBlock({kI64});
    for (size_t index = 0; index < count; ++index) {
      builder_.SetBlock(function_.blocks[from].terminator.edges[index].target);
      builder_.Jump(join, {arm(index)});
    }
    builder_.SetBlock(join);
    return builder_.Param(join, 0);
  };
  switch (types_.kind(type)) {
    case TypeKind::kRecord:
      return DigestFields(value, 0, depth);
    case TypeKind::kSequence:
      return DigestSequence(value, depth);
    case TypeKind::kSum: {
      ir::Terminator choice{{.op = Op::kSwitch, .args = {value}}};
      for (size_t variant = 0; variant < types_[type].variants.size(); ++variant) {
        choice.cases.push_back(variant);
        choice.edges.push_back({builder_.AddBlock()});
      }
      function_.blocks[builder_.block()].terminator = choice;
      return join_arms(choice.cases.size(), [&](size_t variant) {
        if (types_.Fields(type, variant).empty() || depth > 1) return Integer(variant + 11);
        return DigestFields(value, variant, depth + 1);
      });
    }
    case TypeKind::kAny: {
      const BlockId integer = builder_.AddBlock({kI64});
      builder_.Terminate(Op::kAnyCast, {value}, {{integer}, {builder_.AddBlock()}}, {kI64.index});
      return join_arms(2, [&](size_t index) {
        return index == 0 ? builder_.Param(integer, 0) : Digest(Emit(Op::kAnyTag, {value}));
      });
    }
    default:
      return Integer(0);
  }
}

ValueId BodyWriter::DigestFields(ValueId object, uint32_t variant, int depth) {
  const size_t count = types_.Fields(TypeOf(object), variant).size();
  if (count == 0) return Integer(0);
  ValueId digest;
  const size_t first = dice_.Below(count);
  for (size_t step = 0; step < std::min<size_t>(count, depth == 0 ? 3 : 2); ++step) {
    const uint32_t field = (first + step) % count;
    digest = Mix(digest, Digest(Emit(Op::kGet, {object}, ir::Member{variant, field}), depth + 1));
  }
  return digest;
}

ValueId BodyWriter::DigestSequence(ValueId sequence, int depth) {
  const ValueId length = Emit(Op::kSeqLength, {sequence});
  if (depth > 1) return length;
  const uint32_t field = dice_.Below(types_[TypeOf(sequence)].fields.size());
  return Repeat(
      Emit(Op::kAnd, {length, Integer(31)}), {length}, [&](ValueId index, ValueList state) {
        const ValueId element = Emit(Op::kSeqGet, {sequence, index}, ir::Member{.field = field});
        return ValueList{Mix(state[0], Digest(element, depth + 1))};
      })[0];
}

ValueId BodyWriter::DigestSince(size_t scope_start) {
  ValueId digest;
  int objects = 0;
  for (size_t index = scope_.size(); index-- > scope_start;) {
    const Binding binding = scope_[index];
    const bool is_scalar =
        ir::IsScalar(TypeOf(binding.value)) || TypeOf(binding.value) == ir::kV128;
    // Some values stay dead, for the passes that delete them.
    if (binding.is_used || dice_.OneIn(6) || (!is_scalar && ++objects > 2)) continue;
    digest = Mix(digest, Digest(binding.value));
  }
  return digest.valid() ? digest : Pick(kI64);
}

void BodyWriter::Print(ValueId integer) {
  Emit(Op::kForeignCall, {integer}, {program_.Foreign("ingot_print_i64", {kI64}).index});
}

}  // namespace ingot::random
