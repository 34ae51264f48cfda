// `flatten` stores a small immutable record inside the variant that holds it, as for a list of
// pairs. That saves an object, and a load on the way to its fields. It applies only where `unbox`,
// which should follow, can keep every record that is read back out of the heap.
//
//   type List = sum { Nil, Cons(record(i64, f64), List) }  =>  sum { Nil, Cons(i64, f64, List) }
//
//   %list: List = new[Cons] %pair, %rest     %0 = get[0] %pair
//                                            %1 = get[1] %pair
//                                        =>  %list: List = new[Cons] %0, %1, %rest
#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "pipeline/passes/calls/unbox_plan.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

struct FlattenOptions : Options {
  uint64_t max_fields =
      Number("max-fields", 4, {.most = 100}, "The most fields in a record that is flattened.");
};

// Making a variant copies all its fields, so a wide one gains little.
constexpr size_t kWidestVariant = 12;

// An arc leads from each type to those of the values that one of it may hold.
ir::Graph WhatTypesHold(const Module& module) {
  std::vector<ir::Graph::Arc> arcs;
  const auto add = [&](TypeId outer, TypeId inner) { arcs.emplace_back(outer.index, inner.index); };
  for (const TypeId type : module.types.ids()) {
    ir::ForEachPart(module.types[type], [&](TypeId part) { add(type, part); });
    if (module.types.kind(type) == TypeKind::kStack) add(type, ir::kAny);
    if (module.types[type].tag) add(ir::kAny, type);
  }
  for (const Global& global : module.globals) {
    if (global.kind == Global::Kind::kAny) add(ir::kAny, global.args[0].type);
  }
  for (const Function& function : module.functions) {
    for (const Instruction& instruction : InstructionsOf(function)) {
      if (instruction.op == Op::kAnyFrom) add(ir::kAny, function.TypeOf(instruction.args[0]));
      if (instruction.op == Op::kAnyAssume) add(ir::kAny, function.TypeOf(instruction.result));
    }
  }
  return ir::Graph(module.types.size(), arcs);
}

// By type: whether C or another module may see a value of it.
std::vector<bool> TypesSeenOutside(const Module& module) {
  std::vector<bool> is_seen(module.types.size(), false);
  const auto see = [&](TypeId type) { is_seen[type.index] = true; };
  for (const ir::Foreign& foreign : module.foreigns) {
    for (const ir::Foreign::Param& param : foreign.params) see(param.type);
    if (foreign.result) see(foreign.result->type);
  }
  for (const Global& global : module.globals) {
    if (global.linkage != ir::Linkage::kLocal) see(global.type);
  }
  for (const Function& function : module.functions) {
    if (function.linkage == ir::Linkage::kLocal && function.c_name.empty()) continue;
    const ir::Type code{.signature = function.signature};
    ir::ForEachPart(code, see);
  }
  Spread(WhatTypesHold(module), Direction::kForward, is_seen);
  return is_seen;
}

// `layout` represents such a sum, as it does an option, by the record itself.
bool IsOneFieldInAll(const ir::Type& sum) {
  size_t fields = 0;
  for (const ir::Variant& variant : sum.variants) fields += variant.fields.size();
  return fields == 1;
}

std::set<VariantField> Candidates(const Module& module, size_t max_fields) {
  const std::vector<bool> is_seen = TypesSeenOutside(module);
  std::set<VariantField> candidates;
  for (const TypeId sum : module.types.ids()) {
    if (is_seen[sum.index] || IsOneFieldInAll(module.types[sum])) continue;
    for (uint32_t variant = 0; variant < module.types[sum].variants.size(); ++variant) {
      const absl::Span<const ir::Field> fields = module.types.Fields(sum, variant);
      size_t width = fields.size();
      for (uint32_t index = 0; index < fields.size(); ++index) {
        const ir::Type& record = module.types[fields[index].type];
        const size_t parts = record.fields.size();
        const bool is_small_record = record.kind == TypeKind::kRecord && parts >= 2 &&
                                     parts <= max_fields && width + parts - 1 <= kWidestVariant;
        if (fields[index].is_mutable || !is_small_record) continue;
        if (module.types.HasIdentity(fields[index].type)) continue;
        candidates.insert({sum, variant, index});
        width += parts - 1;
      }
    }
  }
  // A global can only be flattened if the record in it is spelled out.
  for (const Global& global : module.globals) {
    if (global.kind != Global::Kind::kObject) continue;
    for (uint32_t index = 0; index < global.args.size(); ++index) {
      const Value& arg = global.args[index];
      if (arg.is_global() && module.globals[arg.global()].kind == Global::Kind::kObject) continue;
      candidates.erase({global.type, global.variant, index});
    }
  }
  return candidates;
}

// Where an old field of a variant goes.
struct Place {
  uint32_t first;
  bool is_flat;
};
// By sum and variant, for those that change.
using Places = std::map<std::pair<TypeId, uint32_t>, std::vector<Place>>;

Places RedefineSums(ir::TypeTable& types, const std::set<VariantField>& chosen) {
  Places all;
  for (auto next = chosen.begin(); next != chosen.end();) {
    const TypeId id = next->sum;
    ir::Type sum = types[id];
    for (; next != chosen.end() && next->sum == id; ++next) {
      std::vector<Place>& places = all[{id, next->variant}];
      if (!places.empty()) continue;
      std::vector<ir::Field>& fields = sum.variants[next->variant].fields;
      for (const ir::Field& field : std::exchange(fields, {})) {
        const bool is_flat =
            chosen.contains({id, next->variant, static_cast<uint32_t>(places.size())});
        places.push_back({static_cast<uint32_t>(fields.size()), is_flat});
        Append(fields, is_flat ? types[field.type].fields : std::vector{field});
      }
    }
    types.Define(id, std::move(sum));
  }
  return all;
}

void RewriteGlobals(Module& module, const Places& all) {
  for (Global& global : module.globals) {
    const auto found = all.find({global.type, global.variant});
    if (global.kind != Global::Kind::kObject || found == all.end()) continue;
    const std::vector<Value> old_args = std::exchange(global.args, {});
    for (size_t index = 0; index < old_args.size(); ++index) {
      const Value& arg = old_args[index];
      Append(global.args,
             found->second[index].is_flat ? module.globals[arg.global()].args : std::vector{arg});
    }
  }
}

class Rewriter {
 public:
  Rewriter(const Module& module, const Places& all, Function& function)
      : types_(module.types), all_(all), function_(function) {}

  void Run() {
    for (Block& block : function_.blocks) {
      for (Instruction& instruction : std::exchange(block.instructions, {})) {
        Rewrite(instruction, block.instructions);
        block.instructions.push_back(std::move(instruction));
      }
    }
  }

 private:
  // What must come before the instruction goes in `code`.
  void Rewrite(Instruction& instruction, std::vector<Instruction>& code) {
    const Op op = instruction.op;
    if (op != Op::kNew && op != Op::kGet && op != Op::kSet) return;
    const ValueId object = op == Op::kNew ? instruction.result : instruction.args[0];
    const auto found = all_.find({function_.TypeOf(object), instruction.variant()});
    if (found == all_.end()) return;
    const std::vector<Place>& places = found->second;
    if (op == Op::kNew) {
      const ValueList old_args = std::exchange(instruction.args, {});
      for (size_t index = 0; index < old_args.size(); ++index) {
        const ValueId arg = old_args[index];
        Append(instruction.args, places[index].is_flat
                                     ? ReadParts(arg, {0, 0}, arg, instruction.position, code)
                                     : ValueList{arg});
      }
      return;
    }
    const Place place = places[instruction.field()];
    instruction.set_field(place.first);
    if (!place.is_flat) return;
    instruction.args =
        ReadParts(object, instruction.member(), instruction.result, instruction.position, code);
    instruction.op = Op::kNew;
    instruction.immediates = {};
  }

  // Reads as many fields of `object`, from `first` on, as `record` has.
  ValueList ReadParts(ValueId object, ir::Member first, ValueId record, ir::Position position,
                      std::vector<Instruction>& code) {
    ValueList parts;
    for (const ir::Field& field : types_.Fields(function_.TypeOf(record))) {
      parts.push_back(function_.NewVariable(field.type));
      code.push_back({Op::kGet, parts.back(), {object}, first, position});
      ++first.field;
    }
    return parts;
  }

  const ir::TypeTable& types_;
  const Places& all_;
  Function& function_;
};

void Flatten(Module& module, ModuleContext& context, const FlattenOptions& options) {
  const std::set<VariantField> candidates = Candidates(module, options.max_fields);
  if (candidates.empty()) return;
  const std::set<VariantField> chosen = ChooseFlatFields(module, context, candidates);
  context.changes.Add("fields", chosen.size());
  if (chosen.empty()) return;
  const Places places = RedefineSums(module.types, chosen);
  RewriteGlobals(module, places);
  // A function that optimizations leave alone must follow its types too.
  context.executor().ParallelFor(module.functions.size(), [&](size_t index) {
    Rewriter(module, places, module.functions[FunctionId(index)]).Run();
  });
}

}  // namespace

INGOT_EXPORT_PASS(Flatten);

}  // namespace ingot::passes
