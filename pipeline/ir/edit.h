// Changes to a function that many passes make. They keep it well formed.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "pipeline/ir/module.h"
#include "pipeline/support/executor.h"

namespace ingot::ir {

struct CloneOptions {
  // Where edges to these blocks lead in the copy. Any other edge leads to its target's copy if
  // there is one, and otherwise stays as it is.
  absl::flat_hash_map<BlockId, BlockId> targets;
  bool keep_value_names = false;
};

struct Clone {
  BlockId first;  // The copy of the first block. The others follow it in order.
  // Between two functions: each variable that the blocks use but do not define, in the order of
  // first use, with the variable that stands for it in the copy. The caller must define that one.
  std::vector<std::pair<ValueId, ValueId>> inputs;
};

// Appends to `to` a copy of some blocks of `from`, with fresh variables for all that they define.
// The two may be one function; if not, `to` also gets a copy of the locals, after its own.
Clone CloneBlocks(const Function& from, absl::Span<const BlockId> blocks, Function& to,
                  CloneOptions options = {});

// The ids of all of a function's blocks.
std::vector<BlockId> AllBlocks(const Function& function);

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
size_t RemoveUnusedDeclarations(Module& module, Executor& executor);

// Declares a part of the runtime. It is named by its symbol, and as many `mark`s as make it unique.
ForeignId AddRuntimeForeign(Module& module, Foreign foreign, char mark);

// Hands out names that nothing in a module has. Thread-compatible.
class FreshNames {
 public:
  enum class Avoid { kSymbols, kSymbolsAndTypes };  // Symbols are functions and globals.
  explicit FreshNames(const Module& module, Avoid avoid = Avoid::kSymbolsAndTypes);

  // Takes `wanted` if it is free, and otherwise `wanted` with some number after a dot.
  std::string Take(const std::string& wanted);
  // Takes the first free name of `stem.number`, `stem.(number + 1)` and so on.
  std::string TakeNumbered(const std::string& stem, size_t number);

 private:
  absl::flat_hash_set<std::string> taken_;
};

}  // namespace ingot::ir
