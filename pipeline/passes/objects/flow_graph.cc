#include "pipeline/passes/objects/flow_graph.h"

namespace ingot::passes {

FlowGraph::Node FlowGraph::NewNode(Possibilities start) {
  nodes_.push_back({.held = std::move(start)});
  return nodes_.size() - 1;
}

void FlowGraph::Add(Node node, const Possibilities& more) {
  State& state = nodes_[node];
  if (origins_.Join(state.held, more) && !std::exchange(state.is_waiting, true)) {
    waiting_.push_back(node);
  }
}

void FlowGraph::Watch(Node node, Watcher watcher) {
  const Watcher& kept = watchers_.emplace_back(std::move(watcher));
  nodes_[node].watchers.push_back(&kept);
  kept(Possibilities(At(node)));
}

void FlowGraph::Connect(Node from, Node to) {
  if (!arcs_.emplace(from, to).second) return;
  nodes_[from].successors.push_back(to);
  Add(to, At(from));
}

bool FlowGraph::Step() {
  if (waiting_.empty()) return false;
  State& state = nodes_[waiting_.front()];
  waiting_.pop_front();
  state.is_waiting = false;
  const Possibilities held = state.held;
  for (const Node successor : state.successors) Add(successor, held);
  for (const Watcher* watcher : std::vector(state.watchers)) (*watcher)(held);
  return true;
}

std::optional<TypeId> FlowGraph::ParentWith(TypeId type, uint32_t field) const {
  const TypeId parent = types_[type].parent;
  if (!parent.valid() || field >= types_.Fields(parent).size()) return std::nullopt;
  return parent;
}

FlowGraph::Node FlowGraph::FieldOf(uint32_t origin, uint32_t field) {
  const auto [entry, is_new] = fields_.try_emplace({origin, field}, nodes_.size());
  if (!is_new) return entry->second;
  const Node node = NewNode();
  Connect(node, ReadsOf(origins_[origin].type, field));
  Connect(WritesOf(origins_[origin].type, field), node);
  return node;
}

FlowGraph::Node FlowGraph::ReadsOf(TypeId type, uint32_t field) {
  const auto [entry, is_new] = reads_.try_emplace({*types_[type].tag, field}, nodes_.size());
  if (!is_new) return entry->second;
  const Node node = NewNode();
  if (const auto parent = ParentWith(type, field)) Connect(node, ReadsOf(*parent, field));
  return node;
}

FlowGraph::Node FlowGraph::WritesOf(TypeId type, uint32_t field) {
  const auto [entry, is_new] = writes_.try_emplace({*types_[type].tag, field}, nodes_.size());
  if (!is_new) return entry->second;
  const Node node = NewNode();
  if (const auto parent = ParentWith(type, field)) Connect(WritesOf(*parent, field), node);
  return node;
}

}  // namespace ingot::passes
