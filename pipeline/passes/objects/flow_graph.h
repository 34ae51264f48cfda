// A graph whose nodes hold possibilities, which flow along its arcs until nothing changes. Some of
// its nodes stand for the fields of objects.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "pipeline/passes/objects/possibilities.h"

namespace ingot::passes {

// Thread-compatible.
class FlowGraph {
 public:
  using Node = uint32_t;
  using Watcher = std::function<void(const Possibilities&)>;

  FlowGraph(const ir::TypeTable& types, size_t most_origins)
      : types_(types), origins_(types, most_origins) {}

  Origins& origins() { return origins_; }
  const Origins& origins() const { return origins_; }
  const Possibilities& At(Node node) const { return nodes_[node].held; }

  Node NewNode(Possibilities start = {});
  void Add(Node node, const Possibilities& more);
  // Calls `watcher` now, and again after the node changes.
  void Watch(Node node, Watcher watcher);
  // From now on `to` holds all that `from` does.
  void Connect(Node from, Node to);
  // Passes on one node's changes. False if there were none.
  bool Step();

  // What is put in this field of the objects of one origin, or of all their elements.
  Node FieldOf(uint32_t origin, uint32_t field);
  // What is in this field of some object that has this type or extends it.
  Node ReadsOf(TypeId type, uint32_t field);
  // What goes to this field of all such objects.
  Node WritesOf(TypeId type, uint32_t field);

 private:
  using Pair = std::pair<uint32_t, uint32_t>;
  struct State {
    Possibilities held;
    bool is_waiting = false;
    std::vector<Node> successors;
    std::vector<const Watcher*> watchers;
  };

  // The type's parent, if that has the field too.
  std::optional<TypeId> ParentWith(TypeId type, uint32_t field) const;

  const ir::TypeTable& types_;
  Origins origins_;
  // Watchers add to these two while an item of them is in use.
  std::deque<State> nodes_;
  std::deque<Watcher> watchers_;
  std::deque<Node> waiting_;
  absl::flat_hash_set<Pair> arcs_;
  absl::flat_hash_map<Pair, Node> fields_, reads_, writes_;  // By origin or tag, and field.
};

}  // namespace ingot::passes
