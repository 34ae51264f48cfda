// Follows the objects with a tag from 1 up, and code, through the whole of a sealed module.
//
// Objects that the program makes have one origin if they have one type and the same global as their
// first field, which is where languages keep a table of methods or a closure's code. Whatever comes
// out of a place that is not followed, such as a sum or C, may be anything. That loses no store,
// as a store through a vague value reaches every object of its type.
#pragma once

#include <cstddef>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "pipeline/passes/objects/flow_graph.h"

namespace ingot::passes {

// Thread-safe once it is made. It tells of the module as it was then.
class ObjectFlow {
 public:
  ObjectFlow(const Module& module, size_t most_origins);

  const Origins& origins() const { return graph_.origins(); }
  // Null for a value that is not followed, and for all those of a function that never runs.
  const Possibilities* OfValue(FunctionId function, ValueId value) const;
  // The same, less what the tests before the instruction have ruled out. It is known for `same`,
  // `any.bits`, `any.cast` and indirect calls.
  const Possibilities* OfOperand(const Instruction& instruction, size_t index = 0) const;

 private:
  class Builder;

  FlowGraph graph_;
  IdVector<FunctionId, absl::flat_hash_map<ValueId, FlowGraph::Node>> values_;
  absl::flat_hash_map<std::pair<const Instruction*, size_t>, FlowGraph::Node> operands_;
};

}  // namespace ingot::passes
