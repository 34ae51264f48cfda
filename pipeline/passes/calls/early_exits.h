// The part of a function that returns at once, such as the base case of a recursion. `inline`
// copies it into callers where the whole function is too large.
//
//   func @size(%tree: Tree) -> i64 {              func (%tree: Tree) -> i64 {
//     switch %tree { Leaf: none, default: fork }    switch %tree { Leaf: none, default: other }
//   none: return 0                            =>  none: return 0
//   fork: ... much more ...                       other: tail_call @size(%tree)
#pragma once

#include <cstddef>
#include <optional>

#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

// A function of at most `max_size` that does what function `id` does. It takes the short paths
// without effects to a return itself, and otherwise calls `id`. Nothing if there is no such path.
std::optional<Function> EarlyExitsOf(const Module& module, FunctionId id, size_t max_size);

}  // namespace ingot::passes
