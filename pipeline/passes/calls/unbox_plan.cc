#include "pipeline/passes/calls/unbox_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

// Whether the module shares a function or a global with others.
bool IsOpen(const Module& module) {
  const auto is_shared = [](const auto& each) { return each.linkage != ir::Linkage::kLocal; };
  return std::ranges::any_of(module.globals, is_shared) ||
         std::ranges::any_of(module.functions, is_shared);
}

// By type: whether a value of it may be `bogus`, and so must not be read before the program does.
IdVector<TypeId, bool> MayBeBogus(const Module& module) {
  IdVector<TypeId, bool> bogus = TypesMadeBogus(module);
  for (const ir::Foreign& foreign : module.foreigns) {
    if (foreign.result) bogus[foreign.result->type] = true;
  }
  for (const Function& function : module.functions) {
    if (function.c_name.empty()) continue;
    for (const TypeId type : function.signature.params) bogus[type] = true;
  }
  if (IsOpen(module)) bogus.assign(bogus.size(), true);
  return bogus;
}

// Every value and every result of the module is a node. A slot is a node that could be unboxed, and
// a web is a set of unboxed slots that pass values to each other, and so share one form. A
// field of a variant that may be flattened is a slot too, and so is each value read from it.
class Planner {
 public:
  Planner(const Module& module, ModuleContext& context, const UnboxOptions& options)
      : module_(module), context_(context), options_(options) {
    for (const TypeId type : module.types.ids()) is_plain_.Add(IsPlain(type));
  }

  UnboxPlan Run() {
    Analyze();
    return Finish();
  }

  // Only parameters and results can be unboxed.
  bool HasCandidates() const {
    const auto is_plain = [&](TypeId type) -> bool { return is_plain_[type]; };
    return std::ranges::any_of(module_.functions, [&](const Function& function) {
      const auto takes_one = [&](const Block& block) {
        return std::ranges::any_of(block.params, is_plain,
                                   [&](ValueId param) { return function.TypeOf(param); });
      };
      return std::ranges::any_of(function.signature.results, is_plain) ||
             std::ranges::any_of(function.blocks, takes_one);
    });
  }

  std::set<VariantField> ChooseFlatFields(const std::set<VariantField>& candidates) {
    for (const VariantField& field : candidates) {
      field_nodes_[field] = nodes_.size();
      const TypeId record = module_.types.Fields(field.sum, field.variant)[field.index].type;
      nodes_.push_back({.type = record, .is_slot = true});
    }
    Analyze();
    std::set<VariantField> chosen;
    for (const auto& [field, node] : field_nodes_) {
      const Web* web = WebOf(node);
      if (web != nullptr && !web->is_dropped) chosen.insert(field);
    }
    return chosen;
  }

 private:
  struct Node {
    TypeId type;
    bool is_slot = false;
    bool is_made = false;    // By `new`, or a global object: its variant is known.
    bool allocates = false;  // By `new`.
    bool is_used_whole = false;
    bool is_read_first = false;  // Before any effect, so that it cannot be `bogus`.
  };
  struct Flow {
    uint32_t from, to;
    bool is_tied = false;       // Nothing can be put between the two: both are unboxed or neither.
    bool is_recursive = false;  // The argument of a call within a cycle of calls.
  };
  struct Web {
    Unboxed form;
    bool saves = false;
    bool saves_in_recursion = false, is_passed_in_recursion = false;
    bool is_dropped = false;
    size_t width() const { return form.fields.size() + (form.has_tag ? 1 : 0); }
  };

  void Analyze() {
    const IdVector<FunctionId, bool> escapes = ir::EscapingFunctions(module_);
    for (const FunctionId id : module_.functions.ids()) AddNodes(id, escapes[id]);
    for (const FunctionId id : module_.functions.ids()) {
      for (const Block& block : module_.functions[id].blocks) Scan(id, block);
    }
    SpreadBoxes();
    FormWebs();
    DropUnprofitableWebs();
  }

  std::optional<uint32_t> NodeOf(VariantField field) const {
    const auto found = field_nodes_.find(field);
    return found == field_nodes_.end() ? std::nullopt : std::optional(found->second);
  }

  bool IsSum(TypeId type) const { return module_.types.kind(type) == TypeKind::kSum; }

  bool IsPlain(TypeId type) const {
    if (module_.types.kind(type) == TypeKind::kRecord) return !module_.types.HasIdentity(type);
    if (!IsSum(type) || !options_.sums) return false;
    for (uint32_t variant = 0; variant < module_.types[type].variants.size(); ++variant) {
      if (module_.types.HasIdentity(type, variant)) return false;
    }
    return !module_.types[type].variants.empty();
  }

  uint32_t NodeOf(FunctionId id, ValueId value) const { return first_node_[id] + value.index; }
  uint32_t ResultNode(FunctionId id, size_t index) const {
    return NodeOf(id, ValueId(module_.functions[id].values.size())) + index;
  }

  void AddNodes(FunctionId id, bool escapes) {
    const Function& function = module_.functions[id];
    const bool may_change = !context_.Skips(function);
    first_node_.Add(nodes_.size());
    for (const Value& value : function.values) {
      const Global* global = value.is_global() ? &module_.globals[value.global()] : nullptr;
      nodes_.push_back({.type = value.type,
                        .is_made = global != nullptr && global->kind == Global::Kind::kObject});
    }
    for (const TypeId type : function.signature.results) {
      nodes_.push_back({.type = type, .is_slot = may_change && !escapes && is_plain_[type]});
    }
    for (const BlockId block : function.blocks.ids()) {
      if (!may_change || (escapes && block == ir::kEntryBlock)) continue;
      for (const ValueId param : function.blocks[block].params) {
        nodes_[NodeOf(id, param)].is_slot = is_plain_[function.TypeOf(param)];
      }
    }
  }

  void AddFlow(Flow flow) {
    if (is_plain_[nodes_[flow.to].type]) flows_.push_back(flow);
  }

  void Scan(FunctionId id, const Block& block) {
    const Function& function = module_.functions[id];
    bool has_written = false;
    for (const Instruction& instruction : block.instructions) {
      has_written |= (ir::InfoOf(instruction.op).effects & ir::kWrites) != 0;
      if (instruction.op == Op::kGet) {
        const ValueId object = instruction.args[0];
        if (const auto field =
                NodeOf({function.TypeOf(object), instruction.variant(), instruction.field()})) {
          const uint32_t read = NodeOf(id, instruction.result);
          nodes_[read].is_slot = !context_.Skips(function);
          AddFlow({.from = *field, .to = read, .is_tied = true});
        }
        if (!is_plain_[function.TypeOf(object)]) continue;
        reads_.emplace_back(NodeOf(id, object),
                            Unboxed::Field{instruction.variant(), instruction.field(),
                                           function.TypeOf(instruction.result)});
        constexpr size_t kMaxSearched = 32;
        const auto params = absl::MakeConstSpan(block.params).subspan(0, kMaxSearched);
        if (!has_written && std::ranges::count(params, object) > 0) {
          nodes_[NodeOf(id, object)].is_read_first = true;
        }
        continue;
      }
      for (uint32_t index = 0; index < instruction.args.size(); ++index) {
        const uint32_t arg = NodeOf(id, instruction.args[index]);
        const auto field =
            instruction.op == Op::kNew
                ? NodeOf({function.TypeOf(instruction.result), instruction.variant(), index})
                : std::nullopt;
        if (field) AddFlow({arg, *field});
        nodes_[arg].is_used_whole |= !field;
      }
      if (instruction.op != Op::kNew) continue;
      Node& made = nodes_[NodeOf(id, instruction.result)];
      made.is_made = true;
      made.allocates = !instruction.args.empty();
    }
    ScanTerminator(id, block.terminator);
  }

  void ScanTerminator(FunctionId id, const Terminator& terminator) {
    const Function& function = module_.functions[id];
    const Op op = terminator.op;
    const bool is_direct = ir::IsDirectCall(terminator.op);
    const Function* callee = is_direct ? &module_.functions[terminator.function()] : nullptr;
    const bool has_body = is_direct && !callee->blocks.empty();
    for (size_t index = 0; index < terminator.args.size() && op != Op::kSwitch; ++index) {
      const uint32_t arg = NodeOf(id, terminator.args[index]);
      if (op == Op::kReturn) {
        AddFlow({arg, ResultNode(id, index)});
      } else if (has_body) {
        const uint32_t param =
            NodeOf(terminator.function(), callee->blocks[ir::kEntryBlock].params[index]);
        if (context_.Skips(function)) nodes_[param].is_slot = false;
        const bool is_recursive = cycles_.of[id.index] == cycles_.of[terminator.function().index];
        AddFlow({.from = arg, .to = param, .is_recursive = is_recursive});
      } else {
        nodes_[arg].is_used_whole = true;
      }
    }
    const auto receive = [&](uint32_t node, size_t result) {
      if (!is_direct) return void(nodes_[node].is_slot = false);
      AddFlow({.from = ResultNode(terminator.function(), result), .to = node, .is_tied = true});
    };
    if (ir::IsTailCall(op)) {
      const size_t count = ir::CalleeSignature(module_, function, terminator).results.size();
      for (size_t index = 0; index < count; ++index) receive(ResultNode(id, index), index);
    }
    for (const Edge& edge : terminator.edges) {
      const ValueList& params = function.blocks[edge.target].params;
      const size_t produced = ir::ProducedCount(function, edge);
      for (size_t index = 0; index < params.size(); ++index) {
        const uint32_t param = NodeOf(id, params[index]);
        if (index >= produced) {
          AddFlow({NodeOf(id, edge.args[index - produced]), param});
        } else if (&edge == &terminator.edges[0]) {
          receive(param, index);
        } else {
          nodes_[param].is_slot = false;
        }
      }
    }
  }

  void SpreadBoxes() {
    std::vector<ir::Graph::Arc> forces;
    for (const Flow& flow : flows_) {
      const Node& to = nodes_[flow.to];
      forces.emplace_back(flow.to, flow.from);
      const bool can_be_read = nodes_[flow.from].is_made ||
                               (!IsSum(to.type) && (!may_be_bogus_[to.type] || to.is_read_first));
      if (flow.is_tied || !can_be_read) forces.emplace_back(flow.from, flow.to);
    }
    std::vector<bool> is_boxed;
    for (const Node& node : nodes_) is_boxed.push_back(node.is_used_whole || !node.is_slot);
    Spread(ir::Graph(nodes_.size(), forces), Direction::kForward, is_boxed);
    for (size_t node = 0; node < nodes_.size(); ++node) nodes_[node].is_slot = !is_boxed[node];
    for (const Flow& flow : flows_) nodes_[flow.from].is_used_whole |= !nodes_[flow.to].is_slot;
  }

  uint32_t Leader(uint32_t node) {
    while (leaders_[node] != node) {
      leaders_[node] = leaders_[leaders_[node]];
      node = leaders_[node];
    }
    return node;
  }

  Web* WebOf(uint32_t node) { return nodes_[node].is_slot ? &webs_[Leader(node)] : nullptr; }

  void FormWebs() {
    leaders_.resize(nodes_.size());
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (const Flow& flow : flows_) {
      if (!nodes_[flow.from].is_slot) continue;
      const uint32_t leader = Leader(flow.to);
      leaders_[Leader(flow.from)] = leader;
    }
    for (const auto& [node, field] : reads_) {
      if (Web* web = WebOf(node)) web->form.fields.push_back(field);
    }
    for (const Flow& flow : flows_) {
      Web* web = WebOf(flow.to);
      if (web == nullptr) continue;
      const Node& from = nodes_[flow.from];
      const bool saves = from.allocates && !from.is_used_whole;
      web->form.has_tag = IsSum(from.type);
      web->saves |= saves;
      web->saves_in_recursion |= saves && flow.is_recursive;
      web->is_passed_in_recursion |= from.is_slot && flow.is_recursive;
    }
  }

  void DropUnprofitableWebs() {
    for (auto& [leader, web] : webs_) {
      std::vector<Unboxed::Field>& fields = web.form.fields;
      std::ranges::sort(fields);
      fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
      // An environment that is made once and handed down a recursion is best kept in one register.
      const bool is_environment =
          web.is_passed_in_recursion && !web.saves_in_recursion && web.width() > 1;
      // Each variant pays for the fields of all, also one that would have cost nothing as a word.
      constexpr size_t kWidestSum = 5;
      const bool is_too_wide =
          web.width() > options_.max_fields || (web.form.has_tag && web.width() > kWidestSum);
      web.is_dropped = !web.saves || is_environment || is_too_wide;
    }
    // All are judged before any is dropped, so that the order of the functions does not matter.
    std::vector<uint32_t> too_wide;
    const auto check = [&](const std::vector<uint32_t>& nodes) {
      size_t width = 0;
      for (const uint32_t node : nodes) {
        const Web* web = WebOf(node);
        width += web == nullptr || web->is_dropped ? 1 : web->width();
      }
      if (width > options_.max_params) Append(too_wide, nodes);
    };
    for (const FunctionId id : module_.functions.ids()) {
      check(ParamNodes(id));
      check(ResultNodes(id));
    }
    for (const uint32_t node : too_wide) {
      if (Web* web = WebOf(node); web != nullptr && web->width() > 1) web->is_dropped = true;
    }
  }

  std::vector<uint32_t> ParamNodes(FunctionId id) const {
    std::vector<uint32_t> nodes;
    const auto& blocks = module_.functions[id].blocks;
    if (blocks.empty()) return nodes;
    for (const ValueId param : blocks[ir::kEntryBlock].params) nodes.push_back(NodeOf(id, param));
    return nodes;
  }

  std::vector<uint32_t> ResultNodes(FunctionId id) const {
    std::vector<uint32_t> nodes(module_.functions[id].signature.results.size());
    std::iota(nodes.begin(), nodes.end(), ResultNode(id, 0));
    return nodes;
  }

  UnboxPlan Finish() {
    UnboxPlan plan;
    absl::flat_hash_map<uint32_t, uint32_t> forms;
    const auto form_of = [&](uint32_t node) {
      const Web* web = WebOf(node);
      if (web == nullptr || !web->saves || web->is_dropped) return UnboxPlan::kBoxed;
      const auto [form, is_new] = forms.try_emplace(Leader(node), plan.forms.size());
      if (is_new) plan.forms.push_back(web->form);
      return form->second;
    };
    for (const FunctionId id : module_.functions.ids()) {
      UnboxPlan::OfFunction& choices = plan.functions.emplace_back();
      for (const ValueId value : module_.functions[id].values.ids()) {
        choices.values.Add(form_of(NodeOf(id, value)));
      }
      for (const uint32_t node : ParamNodes(id)) choices.params.push_back(form_of(node));
      choices.params.resize(module_.functions[id].signature.params.size(), UnboxPlan::kBoxed);
      for (const uint32_t node : ResultNodes(id)) choices.results.push_back(form_of(node));
    }
    return plan;
  }

  const Module& module_;
  ModuleContext& context_;
  const UnboxOptions& options_;
  const IdVector<TypeId, bool> may_be_bogus_ = MayBeBogus(module_);
  const ir::Components cycles_{ir::CallGraph(module_)};
  IdVector<TypeId, bool> is_plain_;  // A record or a sum with no identity.
  IdVector<FunctionId, uint32_t> first_node_;
  std::vector<Node> nodes_;
  std::map<VariantField, uint32_t> field_nodes_;
  std::vector<Flow> flows_;
  std::vector<std::pair<uint32_t, Unboxed::Field>> reads_;
  std::vector<uint32_t> leaders_;
  absl::flat_hash_map<uint32_t, Web> webs_;  // By leader.
};

}  // namespace

UnboxPlan PlanUnboxing(const Module& module, ModuleContext& context, const UnboxOptions& options) {
  Planner planner(module, context, options);
  return planner.HasCandidates() ? planner.Run() : UnboxPlan();
}

std::set<VariantField> ChooseFlatFields(const Module& module, ModuleContext& context,
                                        const std::set<VariantField>& candidates) {
  const UnboxOptions defaults{};
  return Planner(module, context, defaults).ChooseFlatFields(candidates);
}

}  // namespace ingot::passes
