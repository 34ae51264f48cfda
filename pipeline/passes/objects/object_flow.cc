#include "pipeline/passes/objects/object_flow.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "pipeline/ir/graph.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {

class ObjectFlow::Builder {
 public:
  Builder(const Module& module, ObjectFlow& flow)
      : module_(module), types_(module.types), flow_(flow), graph_(flow.graph_) {}

  void Run() {
    ListCode();
    AddGlobals();
    for (const FunctionId id : module_.functions.ids()) {
      const Function& function = module_.functions[id];
      const bool is_public = function.linkage == ir::Linkage::kExported || !function.c_name.empty();
      if (is_public || id == module_.entry) Expose(id);
    }
    do {
      while (!unread_.empty()) {
        id_ = unread_.back();
        unread_.pop_back();
        ReadBody();
      }
    } while (graph_.Step());
  }

 private:
  using Node = FlowGraph::Node;
  // One for each of some values, of which those that are not followed have none.
  using Nodes = std::vector<std::optional<Node>>;
  struct Ends {
    Nodes params, results;
    bool is_exposed = false;
  };
  // What a test has shown of a value, in the blocks that `from` dominates.
  struct Refinement {
    BlockId from;
    ValueId value;
    std::optional<Node> before;
  };

  const Function& function() const { return module_.functions[id_]; }

  bool IsFollowedObject(TypeId type) const {
    const TypeKind kind = types_.kind(type);
    return (kind == TypeKind::kRecord || kind == TypeKind::kSequence) && types_[type].tag > 0u;
  }
  bool IsCode(TypeId type) const { return types_.kind(type) == TypeKind::kCode; }
  bool IsFollowed(TypeId type) const {
    return type == ir::kAny || IsCode(type) || IsFollowedObject(type);
  }
  static Possibilities Anything(TypeId type) {
    const bool is_any = type == ir::kAny;
    return {true, is_any, true, is_any ? TypeId() : type};
  }
  Nodes NewNodes(absl::Span<const TypeId> types) {
    Nodes nodes(types.size());
    for (size_t index = 0; index < types.size(); ++index) {
      if (IsFollowed(types[index])) nodes[index] = graph_.NewNode();
    }
    return nodes;
  }
  void Connect(std::optional<Node> from, std::optional<Node> to) {
    if (from && to) graph_.Connect(*from, *to);
  }
  void Connect(const Nodes& from, const Nodes& to) {
    for (size_t index = 0; index < std::min(from.size(), to.size()); ++index) {
      Connect(from[index], to[index]);
    }
  }
  void MakeUnknown(const Nodes& nodes, absl::Span<const TypeId> types) {
    for (size_t index = 0; index < nodes.size(); ++index) {
      if (nodes[index]) graph_.Add(*nodes[index], Anything(types[index]));
    }
  }

  // Functions.

  void ListCode() {
    for (const Global& global : module_.globals) {
      if (global.kind == Global::Kind::kCode) code_of_type_[global.type].push_back(global.function);
    }
    for (const Function& function : module_.functions) {
      for (const Instruction& code : InstructionsOf(function)) {
        if (code.op != Op::kCode) continue;
        code_of_type_[function.TypeOf(code.result)].push_back(code.function());
      }
    }
  }

  Possibilities CodeOf(FunctionId id, TypeId type) {
    const auto [entry, is_new] = code_.try_emplace({id, type});
    if (is_new) entry->second = graph_.origins().Add({.type = type, .function = id});
    return {.origins = {entry->second}};
  }

  // Notes that the function may run.
  Ends& Enter(FunctionId id) {
    const auto [entry, is_new] = ends_.try_emplace(id);
    if (!is_new) return entry->second;
    const ir::Signature& signature = module_.functions[id].signature;
    entry->second = {NewNodes(signature.params), NewNodes(signature.results)};
    unread_.push_back(id);
    return entry->second;
  }

  // Notes that it may be called from a place that is not followed.
  void Expose(FunctionId id) {
    if (!std::exchange(Enter(id).is_exposed, true)) exposed_.push_back(id);
    if (is_exposing_) return;
    // Its results may be more code, in a chain too long to recurse along.
    is_exposing_ = true;
    while (!exposed_.empty()) {
      const ir::Signature& signature = module_.functions[exposed_.back()].signature;
      const Ends& ends = Enter(exposed_.back());
      exposed_.pop_back();
      MakeUnknown(ends.params, signature.params);
      Lose(ends.results, signature.results);
    }
    is_exposing_ = false;
  }

  void ExposeAll(TypeId code) {
    for (const FunctionId id : std::exchange(code_of_type_[code], {})) Expose(id);
  }

  // Notes that a value goes to a place that is not followed.
  void Lose(std::optional<Node> node, TypeId type) {
    if (!node || !IsCode(type)) return;
    graph_.Watch(*node, [this, type](const Possibilities& code) {
      if (code.is_vague) ExposeAll(type);
      for (const uint32_t origin : code.origins) Expose(graph_.origins()[origin].function);
    });
  }
  void Lose(const Nodes& nodes, absl::Span<const TypeId> types) {
    for (size_t index = 0; index < nodes.size(); ++index) Lose(nodes[index], types[index]);
  }

  // Globals.

  void AddGlobals() {
    for (const Global& global : module_.globals) {
      globals_.Add(IsFollowed(global.type) ? std::optional(graph_.NewNode()) : std::nullopt);
    }
    for (const GlobalId id : module_.globals.ids()) {
      const Global& global = module_.globals[id];
      if (global.kind == Global::Kind::kClosure) Expose(global.function);
      if (global.linkage == ir::Linkage::kExported) Lose(globals_[id], global.type);
      if (globals_[id]) {
        AddGlobal(id, *globals_[id]);
      } else {
        for (const Value& arg : global.args) Lose(NodeOf(arg), arg.type);
      }
    }
  }

  std::optional<Node> NodeOf(const Value& value) const {
    return value.is_global() ? globals_[value.global()] : std::nullopt;
  }

  void AddGlobal(GlobalId id, Node node) {
    const Global& global = module_.globals[id];
    if (global.linkage == ir::Linkage::kImported) return graph_.Add(node, Anything(global.type));
    switch (global.kind) {
      case Global::Kind::kValue:
      case Global::Kind::kAny:
        return Wrap(NodeOf(global.args[0]), global.args[0].type, node);
      case Global::Kind::kBogus:
        return graph_.Add(node, {.may_be_bogus = true});
      case Global::Kind::kCode:
        return graph_.Add(node, CodeOf(global.function, global.type));
      default:
        break;
    }
    const uint32_t origin = graph_.origins().Add({.type = global.type, .global = id});
    graph_.Add(node, {.origins = {origin}});
    const size_t fields = types_.Fields(global.type).size();
    for (size_t index = 0; index < global.args.size(); ++index) {
      const std::optional<Node> arg = NodeOf(global.args[index]);
      if (arg) graph_.Connect(*arg, FirstContentsOf(origin, index % fields));
    }
  }

  // What this field of a static object, or of its elements, holds at the start.
  Node FirstContentsOf(uint32_t origin, uint32_t field) {
    if (const auto found = first_contents_.find({origin, field}); found != first_contents_.end()) {
      return found->second;
    }
    const Node node = graph_.NewNode();
    graph_.Connect(node, graph_.ReadsOf(graph_.origins()[origin].type, field));
    graph_.FieldOf(origin, field);
    return first_contents_[{origin, field}] = node;
  }

  void Wrap(std::optional<Node> wrapped, TypeId type, Node any) {
    if (wrapped) return graph_.Connect(*wrapped, any);
    graph_.Add(any, type == ir::kI64 ? Possibilities{.may_be_integer = true}
                                     : Possibilities{.may_be_bogus = true, .is_vague = true});
  }

  // Values.

  std::optional<Node> Defined(ValueId value) {
    if (!value.valid() || !IsFollowed(function().TypeOf(value))) return std::nullopt;
    if (!function().values[value].is_variable()) return NodeOf(function().values[value]);
    const auto [entry, is_new] = flow_.values_[id_].try_emplace(value);
    if (is_new) entry->second = graph_.NewNode();
    return entry->second;
  }
  std::optional<Node> Used(ValueId value) {
    const auto refined = refined_.find(value);
    return refined != refined_.end() && refined->second ? refined->second : Defined(value);
  }
  Nodes AllDefined(absl::Span<const ValueId> values) {
    Nodes nodes;
    for (const ValueId value : values) nodes.push_back(Defined(value));
    return nodes;
  }
  Nodes AllUsed(absl::Span<const ValueId> values) {
    Nodes nodes;
    for (const ValueId value : values) nodes.push_back(Used(value));
    return nodes;
  }
  void MakeUnknown(ValueId value) {
    if (const auto node = Defined(value)) graph_.Add(*node, Anything(function().TypeOf(value)));
  }
  void LoseOperands(const Instruction& instruction) {
    for (const ValueId arg : instruction.args) Lose(Used(arg), function().TypeOf(arg));
  }
  void KeepOperand(const Instruction& instruction, size_t index) {
    if (const auto node = Used(instruction.args[index])) {
      flow_.operands_[{&instruction, index}] = *node;
    }
  }

  // Gives `to` what `from` holds within a type, if that is valid.
  void Narrow(Node from, TypeId type, bool keeps_bogus, Node to) {
    graph_.Watch(from, [this, type, keeps_bogus, to](const Possibilities& all) {
      Possibilities part = type.valid() ? graph_.origins().Within(all, type) : all;
      part.may_be_bogus &= keeps_bogus;
      graph_.Add(to, part);
    });
  }

  // Bodies.

  void ReadBody() {
    const Ends& ends = Enter(id_);
    if (function().blocks.empty()) {
      Lose(ends.params, function().signature.params);
      return MakeUnknown(ends.results, function().signature.results);
    }
    Connect(ends.params, AllDefined(function().blocks[ir::kEntryBlock].params));
    const ir::Graph control = ir::ControlFlowGraph(function());
    const ir::DominatorTree dominators(control, ir::kEntryBlock.index);
    const auto definitions = DefinitionsOf(function());
    std::vector<Refinement> refinements;
    refined_.clear();
    for (const uint32_t index : dominators.preorder()) {
      while (!refinements.empty() && !dominators.Dominates(refinements.back().from.index, index)) {
        refined_[refinements.back().value] = refinements.back().before;
        refinements.pop_back();
      }
      if (const auto sources = control.Predecessors(index); sources.size() == 1) {
        const Terminator& test = function().blocks[BlockId(sources[0])].terminator;
        if (const auto shown = Refine(test, BlockId(index), definitions)) {
          refinements.push_back(*shown);
        }
      }
      const Block& block = function().blocks[BlockId(index)];
      for (const Instruction& instruction : block.instructions) Read(instruction);
      ReadTerminator(block.terminator);
    }
  }

  bool IsBogus(ValueId id) const {
    const Value& value = function().values[id];
    return value.is_global() && module_.globals[value.global()].kind == Global::Kind::kBogus;
  }

  // Only `test` leads to `target`. It may be a cast that passed, or a `same` with bogus that
  // failed.
  std::optional<Refinement> Refine(const Terminator& test, BlockId target,
                                   const IdVector<ValueId, const Instruction*>& definitions) {
    ValueId tested;
    TypeId type;
    if (test.op == Op::kAnyCast && test.edges[0].target == target) {
      tested = test.args[0];
      type = test.type();
    } else if (test.op == Op::kSwitch) {
      const Instruction* same = definitions[test.args[0]];
      if (same == nullptr || same->op != Op::kSame || !IsBogus(same->args[1])) return std::nullopt;
      const size_t if_false = std::ranges::find(test.cases, 0u) - test.cases.begin();
      if (test.edges[if_false].target == target) tested = same->args[0];
    }
    if (!tested.valid() || function().TypeOf(tested) != ir::kAny) return std::nullopt;
    const Node node = graph_.NewNode();
    Narrow(*Used(tested), type, /*keeps_bogus=*/false, node);
    return Refinement{target, tested, std::exchange(refined_[tested], node)};
  }

  void Read(const Instruction& instruction) {
    const ValueList& args = instruction.args;
    const std::optional<Node> result = Defined(instruction.result);
    const bool is_on_object = !args.empty() && IsFollowedObject(function().TypeOf(args[0]));
    switch (instruction.op) {
      case Op::kCopy:
      case Op::kSelect:
      case Op::kSeqFreeze:
        for (const ValueId arg : args) Connect(Used(arg), result);
        return;
      case Op::kSame:
        KeepOperand(instruction, 1);
        [[fallthrough]];
      case Op::kAnyBits:
        return KeepOperand(instruction, 0);
      case Op::kBogus:
        if (result) graph_.Add(*result, {.may_be_bogus = true});
        return;
      case Op::kAnyFrom:
        return Wrap(Used(args[0]), function().TypeOf(args[0]), *result);
      case Op::kAnyFromBits:
        return Wrap(std::nullopt, ir::kI64, *result);
      case Op::kAnyAssume:
        if (result) Narrow(*Used(args[0]), function().TypeOf(instruction.result), true, *result);
        return;
      case Op::kCode:
        return graph_.Add(*result,
                          CodeOf(instruction.function(), function().TypeOf(instruction.result)));
      case Op::kClosure:
        return Expose(instruction.function());
      case Op::kNew:
      case Op::kSeqOf:
      case Op::kSeqNew:
      case Op::kSeqAlloc:
        if (!result) break;
        return Make(instruction, *result);
      case Op::kGet:
      case Op::kSeqGet:
        if (!is_on_object) break;
        if (result) Load(args[0], instruction.field(), ElementRead(instruction), *result);
        return;
      case Op::kSet:
      case Op::kSeqSet:
        if (!is_on_object) break;
        if (const auto stored = Used(args.back())) Store(args[0], instruction.field(), *stored);
        return;
      case Op::kSeqCopy:
        return Copy(args[2], args[0]);
      default:
        break;
    }
    LoseOperands(instruction);
    MakeUnknown(instruction.result);
  }

  void Make(const Instruction& made, Node result) {
    const TypeId type = function().TypeOf(made.result);
    const absl::Span<const ir::Field> fields = types_.Fields(type);
    Value first;
    if (made.op == Op::kNew && !fields.empty() && function().values[made.args[0]].is_global()) {
      first = function().values[made.args[0]];
    }
    const auto [entry, is_new] = kinds_.try_emplace({type, first});
    if (is_new) entry->second = graph_.origins().Add({.type = type});
    const uint32_t origin = entry->second;
    graph_.Add(result, {.origins = {origin}});
    if (made.op == Op::kNew || made.op == Op::kSeqOf) {
      for (size_t index = 0; index < made.args.size(); ++index) {
        const std::optional<Node> arg = Used(made.args[index]);
        if (arg) graph_.Connect(*arg, graph_.FieldOf(origin, index % fields.size()));
      }
      return;
    }
    if (!zeroed_.insert(origin).second) return;
    for (uint32_t field = 0; field < fields.size(); ++field) {
      if (!IsFollowed(fields[field].type)) continue;
      graph_.Add(graph_.FieldOf(origin, field), {.may_be_bogus = true});
    }
  }

  std::optional<uint64_t> ElementRead(const Instruction& get) const {
    if (get.op == Op::kGet) return 0;
    const Value& index = function().values[get.args[1]];
    return index.is_constant() ? std::optional(index.bits) : std::nullopt;
  }

  void Load(ValueId object, uint32_t field, std::optional<uint64_t> element, Node to) {
    graph_.Watch(*Used(object), [this, field, element, to](const Possibilities& objects) {
      if (objects.is_vague) graph_.Connect(graph_.ReadsOf(objects.bound, field), to);
      for (const uint32_t origin : objects.origins) {
        graph_.Connect(graph_.FieldOf(origin, field), to);
        const GlobalId id = graph_.origins()[origin].global;
        if (!id.valid()) continue;
        const Global& global = module_.globals[id];
        const size_t fields = types_.Fields(global.type).size();
        if (!element) {
          graph_.Connect(FirstContentsOf(origin, field), to);
        } else if (*element < global.args.size() / fields) {
          Connect(NodeOf(global.args[*element * fields + field]), to);
        }
      }
    });
  }

  void Store(ValueId object, uint32_t field, Node from) {
    graph_.Watch(*Used(object), [this, field, from](const Possibilities& objects) {
      if (objects.is_vague) graph_.Connect(from, graph_.WritesOf(objects.bound, field));
      for (const uint32_t origin : objects.origins) {
        graph_.Connect(from, graph_.FieldOf(origin, field));
      }
    });
  }

  void Copy(ValueId from, ValueId to) {
    const absl::Span<const ir::Field> fields = types_.Fields(function().TypeOf(to));
    for (uint32_t field = 0; field < fields.size(); ++field) {
      if (!IsFollowed(fields[field].type)) continue;
      const Node copied = graph_.NewNode();
      if (Used(from)) {
        Load(from, field, std::nullopt, copied);
      } else {
        graph_.Add(copied, Anything(fields[field].type));
      }
      if (Used(to)) {
        Store(to, field, copied);
      } else {
        Lose(copied, fields[field].type);
      }
    }
  }

  void ReadTerminator(const Terminator& terminator) {
    for (const Edge& edge : terminator.edges) {
      Connect(AllUsed(edge.args), AllDefined(Receivers(function(), edge)));
    }
    if (ir::IsCall(terminator.op)) return ReadCall(terminator);
    if (terminator.op == Op::kReturn) return Connect(AllUsed(terminator.args), Enter(id_).results);
    LoseOperands(terminator);
    if (terminator.op != Op::kAnyCast) return;
    KeepOperand(terminator, 0);
    if (const auto passed = Defined(Produced(function(), terminator.edges[0])[0])) {
      Narrow(*Used(terminator.args[0]), terminator.type(), /*keeps_bogus=*/true, *passed);
    }
  }

  void ReadCall(const Terminator& call) {
    const bool is_direct = ir::IsDirectCall(call.op);
    const Nodes args = AllUsed(absl::MakeConstSpan(call.args).subspan(is_direct ? 0 : 1));
    const Nodes results = ir::IsTailCall(call.op) ? Enter(id_).results
                                                  : AllDefined(Produced(function(), call.edges[0]));
    if (call.edges.size() > 1) {
      for (const ValueId raised : Produced(function(), call.edges[1])) MakeUnknown(raised);
    }
    const auto enter = [this, args, results](FunctionId callee) {
      Connect(args, Enter(callee).params);
      Connect(Enter(callee).results, results);
    };
    if (is_direct) return enter(call.function());
    KeepOperand(call, 0);
    const TypeId type = function().TypeOf(call.args[0]);
    const auto enter_unknown = [this, args, results, type] {
      const ir::Signature& signature = types_[type].signature;
      ExposeAll(type);
      Lose(args, signature.params);
      if (signature.returns) MakeUnknown(results, signature.results);
    };
    if (!IsCode(type)) return enter_unknown();
    graph_.Watch(*Used(call.args[0]), [this, enter, enter_unknown](const Possibilities& code) {
      if (code.is_vague) enter_unknown();
      for (const uint32_t origin : code.origins) enter(graph_.origins()[origin].function);
    });
  }

  const Module& module_;
  const ir::TypeTable& types_;
  ObjectFlow& flow_;
  FlowGraph& graph_;
  IdVector<GlobalId, std::optional<Node>> globals_;
  std::map<FunctionId, Ends> ends_;
  std::vector<FunctionId> unread_, exposed_;
  bool is_exposing_ = false;
  std::map<TypeId, std::vector<FunctionId>> code_of_type_;  // Until all of them are exposed.
  std::map<std::pair<FunctionId, TypeId>, uint32_t> code_;
  std::map<std::pair<TypeId, Value>, uint32_t> kinds_;
  absl::flat_hash_set<uint32_t> zeroed_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Node> first_contents_;
  // Of the body that is being read.
  FunctionId id_;
  absl::flat_hash_map<ValueId, std::optional<Node>> refined_;
};

ObjectFlow::ObjectFlow(const Module& module, size_t most_origins)
    : graph_(module.types, most_origins), values_(module.functions.size()) {
  Builder(module, *this).Run();
}

const Possibilities* ObjectFlow::OfValue(FunctionId function, ValueId value) const {
  const auto found = values_[function].find(value);
  return found == values_[function].end() ? nullptr : &graph_.At(found->second);
}

const Possibilities* ObjectFlow::OfOperand(const Instruction& instruction, size_t index) const {
  const auto found = operands_.find({&instruction, index});
  return found == operands_.end() ? nullptr : &graph_.At(found->second);
}

}  // namespace ingot::passes
