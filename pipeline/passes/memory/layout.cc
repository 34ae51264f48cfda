// `layout` gives each type a representation, and rewrites the module to scalars and references,
// which are all that the code generators know. Values that hold no information vanish, and constant
// globals become static objects.
//
//   %list: List = new[Cons] %n, @nil      %list = obj.new[0, 0] %n, ref 1
//   %head = get[Cons, 0] %list        =>  %head: i64 = obj.load[0, 0] %list
//
// representation.cc makes the choices, this file lowers the declarations, and layout_body.cc the
// instructions.
#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/memory/layout_plan.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/support/check.h"
#include "pipeline/support/status_macros.h"

namespace ingot::passes {
namespace {

void LowerSignature(const LayoutPlan& plan, ir::Signature& signature) {
  for (std::vector<TypeId>* list : {&signature.params, &signature.results, &signature.raised}) {
    for (TypeId& type : *list) type = plan.Lowered(type);
    std::erase(*list, TypeId());
  }
}

void LowerPrototype(const ir::TypeTable& types, const LayoutPlan& plan,
                    ir::TypeTable& lowered_types, ir::Foreign& foreign) {
  const auto lower = [&](const ir::Foreign::Param& param) {
    return param.by_value ? lowered_types.Record(types[param.type].fields)
                          : plan.Lowered(param.type);
  };
  std::vector<ir::Foreign::Param> params;
  for (size_t index = 0; index < foreign.params.size(); ++index) {
    ir::Foreign::Param param = foreign.params[index];
    const bool is_sequence = types.kind(param.type) == TypeKind::kSequence;
    param.type = is_sequence ? ir::kPtr : lower(param);
    if (param.type.valid()) params.push_back(param);
    if (!param.type.valid() && foreign.fixed_params > params.size()) --*foreign.fixed_params;
  }
  foreign.params = std::move(params);
  if (foreign.result) foreign.result->type = lower(*foreign.result);
  if (foreign.result && !foreign.result->type.valid()) foreign.result.reset();
}

void DeclareRuntimeFunctions(Module& module, LayoutPlan& plan) {
  const auto declare = [&](const char* symbol, std::vector<ir::Foreign::Param> params) {
    const ir::Foreign foreign{.symbol = symbol,
                              .params = std::move(params),
                              .result = {{ir::kRef}},
                              .kind = ir::Foreign::Kind::kCollects};
    return AddRuntimeForeign(module, foreign, '\'');
  };
  plan.weak_new = declare("ingot_weak_new", {{ir::kRef}});
  plan.stack_new = declare("ingot_stack_new", {{ir::kPtr}, {ir::kRef}, {ir::kPtr}});
  // The code generator defines it wherever it is named.
  plan.coroutine_entry = declare("ingot_coroutine_entry", {{ir::kPtr}, {ir::kRef}, {ir::kRef}});
  plan.stack_current = declare("ingot_stack_current", {});
  plan.stack_switch = declare("ingot_stack_switch", {{ir::kRef}, {ir::kRef}});
  plan.identity_hash = AddRuntimeForeign(
      module, {.symbol = "ingot_identity_hash_v2", .params = {{ir::kRef}}, .result = {{ir::kI64}}},
      '\'');
}

// Fills LayoutPlan::globals, and makes the globals of the lowered module.
class GlobalLowering {
 public:
  GlobalLowering(const Module& module, LayoutPlan& plan) : module_(module), plan_(plan) {
    for (const Global& global : module.globals) names_.insert(global.name);
    for (const Function& function : module.functions) names_.insert(function.name);
  }

  IdVector<GlobalId, Global> Run() && {
    plan_.globals.resize(module_.globals.size());
    for (const GlobalId id : ir::GlobalsInDependencyOrder(module_)) {
      const Global& global = module_.globals[id];
      const TypeId type = plan_.Lowered(global.type);
      if (!type.valid()) continue;
      const Global cell{.name = global.name, .type = type, .linkage = global.linkage};
      if (global.linkage == ir::Linkage::kImported) {
        plan_.globals[id] = Value::OfGlobal(type, lowered_.Add(cell));
        continue;
      }
      plan_.globals[id] = Lower(global, type);
      // Other modules read the value from a cell, since they cannot know what kind it is.
      if (global.linkage == ir::Linkage::kExported) {
        lowered_[lowered_.Add(cell)].args = {*plan_.globals[id]};
      }
    }
    return std::move(lowered_);
  }

 private:
  Value Operand(const Value& value) const {
    return value.is_global() ? *plan_.globals[value.global()] : value;
  }

  Value Add(const Global& source, Global lowered) {
    lowered.name = source.name;
    // The cell of an exported global has its name.
    while (source.linkage != ir::Linkage::kLocal && !names_.insert(lowered.name).second) {
      lowered.name += '\'';
    }
    const TypeId type = lowered.type;
    return Value::OfGlobal(type, lowered_.Add(std::move(lowered)));
  }

  struct Part {
    Value value;
    uint32_t shift;
  };

  // `base` with the bits of the parts. It is a constant, unless a part depends on an import.
  Value Assemble(const Global& source, Value base, const std::vector<Part>& parts) {
    Global word{.type = base.type, .args = {base}};
    for (const auto& [value, shift] : parts) {
      if (value.is_global()) {
        word.args.insert(word.args.end(), {value, Value::Constant(ir::kI64, shift)});
      } else {
        word.args[0] = Value::Constant(base.type, word.args[0].bits | value.bits << shift);
      }
    }
    return word.IsAssembled() ? Add(source, std::move(word)) : word.args[0];
  }

  Value Lower(const Global& global, TypeId type) {
    switch (global.kind) {
      case Global::Kind::kValue:
        return Operand(global.args[0]);
      case Global::Kind::kAny:
        if (global.args[0].type != ir::kI64) return Operand(global.args[0]);
        return Assemble(global, Value::Constant(ir::kRef, 1), {{Operand(global.args[0]), 1}});
      case Global::Kind::kCode:
        return Add(global, {.type = type, .kind = global.kind, .function = global.function});
      case Global::Kind::kObject:
      case Global::Kind::kSequence:
      case Global::Kind::kBytes:
        return LowerAggregate(global, type);
      case Global::Kind::kBogus:
        return Value::Constant(type, 0);
      case Global::Kind::kClosure:
        break;
    }
    INGOT_UNREACHABLE("closures are converted before `layout`");
  }

  Value LowerAggregate(const Global& global, TypeId type) {
    const Representation& representation = plan_.representations[global.type];
    const Shape& shape = representation.shapes[global.variant];
    if (shape.kind == Shape::Kind::kTransparent) return Operand(global.args[shape.order[0]]);
    if (shape.kind == Shape::Kind::kPacked) {
      std::vector<Part> parts;
      for (const uint32_t field : shape.order) {
        parts.push_back({Operand(global.args[field]), shape.fields[field].offset});
      }
      return Assemble(global, Value::Constant(type, representation.PackedBase(shape)), parts);
    }
    Global object{.type = type,
                  .kind = global.kind,
                  .bytes = global.bytes,
                  .variant = shape.tag,
                  .is_mutable = shape.has_identity};
    for (size_t start = 0; start < global.args.size(); start += shape.fields.size()) {
      for (const uint32_t field : shape.order) {
        object.args.push_back(Operand(global.args[start + field]));
      }
    }
    if (global.kind == Global::Kind::kSequence && object.args.empty()) {
      // Only the length of such a sequence can be seen.
      object.kind = Global::Kind::kBytes;
      object.bytes.resize(global.args.size() / std::max<size_t>(shape.fields.size(), 1));
    } else if (global.kind == Global::Kind::kSequence) {
      object.element_fields = shape.order.size();
    }
    return Add(global, std::move(object));
  }

  const Module& module_;
  LayoutPlan& plan_;
  absl::flat_hash_set<std::string> names_;
  IdVector<GlobalId, Global> lowered_;
};

void CountShapes(const LayoutPlan& plan, Changes& changes) {
  constexpr absl::string_view kNames[] = {"packed", "transparent", "boxed"};  // By Shape::Kind.
  for (const Representation& representation : plan.representations) {
    for (const Shape& shape : representation.shapes) {
      changes.Add(kNames[static_cast<size_t>(shape.kind)]);
    }
  }
}

absl::Status Layout(Module& module, ModuleContext& context) {
  FlattenStructs(module);
  LayoutPlan plan{ChooseRepresentations(module.types)};
  CountShapes(plan, context.changes);
  ir::TypeTable lowered_types;
  plan.code_types.resize(module.types.size());
  for (const TypeId id : module.types.ids()) {
    if (module.types.kind(id) != TypeKind::kCode) continue;
    ir::Signature signature = module.types[id].signature;
    LowerSignature(plan, signature);
    plan.code_types[id] = lowered_types.Code(std::move(signature));
  }
  IdVector<GlobalId, Global> globals = GlobalLowering(module, plan).Run();
  plan.tag_tests = PlanTagTests(module, globals);
  const size_t own_foreigns = module.foreigns.size();
  DeclareRuntimeFunctions(module, plan);

  INGOT_RETURN_IF_ERROR(context.ForEachFunction([&](Function& function, FunctionContext&) {
    if (!function.locals.empty()) {
      return absl::InvalidArgumentError("it has mutable locals: run build-ssa first");
    }
    LayOutBody(module, plan, function);
    return absl::OkStatus();
  }));

  for (Function& function : module.functions) LowerSignature(plan, function.signature);
  for (const ir::ForeignId id : ir::IdRange<ir::ForeignId>(own_foreigns)) {
    LowerPrototype(module.types, plan, lowered_types, module.foreigns[id]);
  }
  module.globals = std::move(globals);
  module.types = std::move(lowered_types);
  context.changes.Add("unused-declarations",
                      ir::RemoveUnusedDeclarations(module, context.executor()));
  return absl::OkStatus();
}

}  // namespace

INGOT_EXPORT_PASS(Layout);

}  // namespace ingot::passes
