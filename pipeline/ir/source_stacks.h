// Which markers are open at each place of a function.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "pipeline/ir/graph.h"
#include "pipeline/ir/module.h"

namespace ingot::ir {

// The interned stacks of source functions of one verified function, to which it keeps no
// reference. Thread-compatible.
class SourceStacks {
 public:
  using Id = uint32_t;
  static constexpr Id kEmpty = 0;
  // For a frame that only holds a position.
  static constexpr uint32_t kNoFunction = UINT32_MAX;

  SourceStacks() = default;  // Only interns stacks, and knows no blocks.
  // With `by_calls`, stacks differ also by the positions of their `enter`s, which for an inlined
  // function is that of its call.
  explicit SourceStacks(const Function& function, bool by_calls = false)
      : by_calls_(by_calls), at_start_(function.blocks.size(), kEmpty) {
    for (const BlockId id : ReversePostorder(function)) {
      const Block& block = function.blocks[id];
      Id stack = at_start_[id];
      for (const Instruction& instruction : block.instructions) stack = After(stack, instruction);
      for (const Edge& edge : block.terminator.edges) at_start_[edge.target] = stack;
    }
  }

  // Empty for a block that is not reachable.
  Id AtStart(BlockId block) const { return at_start_[block]; }
  // The stack after `instruction`, given the one before.
  Id After(Id stack, const Instruction& instruction) {
    if (instruction.op == Op::kEnter) {
      return Push(stack, instruction.source_function(),
                  by_calls_ ? instruction.position : Position());
    }
    return instruction.op == Op::kLeave ? Below(stack) : stack;
  }
  Id Push(Id stack, uint32_t source_function, Position call = {}) {
    const auto [entry, is_new] =
        interned_.try_emplace({stack, source_function, call}, frames_.size());
    if (is_new) frames_.push_back(entry->first);
    return entry->second;
  }

  // Of a stack that is not empty.
  uint32_t Top(Id stack) const { return frames_[stack].source_function; }
  Id Below(Id stack) const { return frames_[stack].below; }
  // Where the function on top was called, if that is known. An `enter` that stands at the start of
  // its own function does not tell.
  Position CallOfTop(const Module& module, Id stack) const {
    const Position call = frames_[stack].call;
    if (Top(stack) == kNoFunction) return call;
    const Position start = module.source_functions[Top(stack)].position;
    return call.file == start.file && call.line == start.line ? Position() : call;
  }

 private:
  struct Frame {
    Id below;
    uint32_t source_function;
    Position call;
    friend auto operator<=>(const Frame&, const Frame&) = default;
  };

  bool by_calls_ = false;
  std::vector<Frame> frames_ = {{}};
  std::map<Frame, Id> interned_;
  IdVector<BlockId, Id> at_start_;
};

}  // namespace ingot::ir
