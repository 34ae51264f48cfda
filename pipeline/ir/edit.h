// Changes to a function that many passes make. They keep it well formed.
#pragma once

#include <cstddef>

#include "pipeline/ir/module.h"

namespace ingot::ir {

// Keeps the order of the other blocks, but changes their ids. Gives the number removed.
size_t RemoveUnreachableBlocks(Function& function);

// Puts the function in a form that depends on its structure alone: the reachable blocks in reverse
// postorder, and the values in use numbered as they are met. Every id changes.
void Compact(Function& function);

// Puts a new block on an edge, and gives it. It takes the produced values, and jumps on.
BlockId SplitEdge(Function& function, BlockId from, size_t edge);

// Moves the instructions from `index` on, and the terminator, to a new block that `block` jumps
// to, and gives the new block.
BlockId SplitBlock(Function& function, BlockId block, size_t index);

// Rewrites each use of a value whose entry in `replacements` is valid, following chains. The table
// may be shorter than the function's values, and must hold no cycle.
void ReplaceUses(Function& function, IdVector<ValueId, ValueId> replacements);

// Removes the functions, globals and foreigns that neither the entry nor an export reaches, and
// renumbers the rest in their old order. Gives the number removed.
size_t RemoveUnusedDeclarations(Module& module);

}  // namespace ingot::ir
