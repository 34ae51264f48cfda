// Copying, splitting and renumbering blocks, and removing what is unused.
#include "pipeline/ir/edit.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "pipeline/ir/c_struct.h"
#include "pipeline/ir/graph.h"
#include "pipeline/ir/semantics.h"

namespace ingot::ir {
namespace {

void KeepBlocks(Function& function, const std::vector<BlockId>& order) {
  if (order.size() == function.blocks.size() && std::ranges::is_sorted(order)) return;
  IdVector<BlockId, BlockId> renamed(function.blocks.size());
  IdVector<BlockId, Block> blocks;
  blocks.reserve(order.size());
  for (const BlockId block : order) renamed[block] = blocks.Add(std::move(function.blocks[block]));
  for (Block& block : blocks) {
    for (Edge& edge : block.terminator.edges) edge.target = renamed[edge.target];
  }
  function.blocks = std::move(blocks);
}

// Removes the unmarked items, and gives each old id's new one.
template <typename Key, typename Item>
IdVector<Key, Key> KeepMarked(IdVector<Key, Item>& items, const IdVector<Key, bool>& marked) {
  IdVector<Key, Key> renamed(items.size());
  IdVector<Key, Item> kept;
  kept.reserve(items.size());
  for (const Key id : items.ids()) {
    if (marked[id]) renamed[id] = kept.Add(std::move(items[id]));
  }
  items = std::move(kept);
  return renamed;
}

// The declarations that a body names, each perhaps more than once.
struct Mentions {
  Mentions() = default;
  explicit Mentions(const Function& function) {
    for (const Block& block : function.blocks) {
      ForEachUse(block, [&](ValueId value) {
        if (function.values[value].is_global()) globals.push_back(function.values[value].global());
      });
      ForEachInstruction(block, [&](const Instruction& instruction) {
        if (instruction.Names(Immediate::kFunction)) functions.push_back(instruction.function());
        if (instruction.Names(Immediate::kForeign)) foreigns.push_back(instruction.foreign());
      });
    }
  }

  std::vector<FunctionId> functions;
  std::vector<GlobalId> globals;
  std::vector<ForeignId> foreigns;
};

// What the entry and the exports reach.
class UsedDeclarations {
 public:
  UsedDeclarations(const Module& module, Executor& executor)
      : functions(module.functions.size(), false),
        globals(module.globals.size(), false),
        foreigns(module.foreigns.size(), false) {
    std::vector<Mentions> mentions(module.functions.size());
    executor.ParallelFor(mentions.size(), [&](size_t index) {
      mentions[index] = Mentions(module.functions[FunctionId(index)]);
    });
    UseRoots(module);
    while (!open_functions_.empty() || !open_globals_.empty()) {
      for (const FunctionId id : std::exchange(open_functions_, {})) Use(mentions[id.index]);
      for (const GlobalId id : std::exchange(open_globals_, {})) {
        for (const Value& arg : module.globals[id].args) Use(arg);
        Use(module.globals[id].function);
      }
    }
  }

  IdVector<FunctionId, bool> functions;
  IdVector<GlobalId, bool> globals;
  IdVector<ForeignId, bool> foreigns;

 private:
  void UseRoots(const Module& module) {
    Use(module.entry);
    for (const FunctionId id : module.functions.ids()) {
      const Function& function = module.functions[id];
      if (function.linkage == Linkage::kExported || !function.c_name.empty()) Use(id);
    }
    for (const GlobalId id : module.globals.ids()) {
      if (module.globals[id].linkage == Linkage::kExported) Use(Value::OfGlobal({}, id));
    }
    for (const ForeignId prototype : CPrototypes(module)) {
      if (prototype.valid()) foreigns[prototype] = true;
    }
  }

  void Use(FunctionId id) {
    if (!id.valid() || functions[id]) return;
    functions[id] = true;
    open_functions_.push_back(id);
  }

  void Use(const Value& value) {
    if (!value.is_global() || globals[value.global()]) return;
    globals[value.global()] = true;
    open_globals_.push_back(value.global());
  }

  void Use(const Mentions& mentions) {
    for (const FunctionId id : mentions.functions) Use(id);
    for (const GlobalId id : mentions.globals) Use(Value::OfGlobal({}, id));
    for (const ForeignId id : mentions.foreigns) foreigns[id] = true;
  }

  std::vector<FunctionId> open_functions_;  // Used, but not yet scanned.
  std::vector<GlobalId> open_globals_;
};

// Numbers the values as the blocks meet them; `translate` may change constants and globals.
template <typename Translate>
void RenumberValues(Function& function, Translate translate) {
  const IdVector<ValueId, Value> values = std::move(function.values);
  IdVector<ValueId, std::string> names = std::move(function.value_names);
  function.ClearValues();
  function.values.reserve(values.size());
  IdVector<ValueId, ValueId> renamed(values.size());
  const auto rename = [&](ValueId& id) {
    if (!renamed[id].valid()) {
      const Value& value = values[id];
      renamed[id] = value.is_variable() ? function.NewVariable(value.type)
                                        : function.Intern(translate(value));
      if (names.contains(id)) function.SetName(renamed[id], std::move(names[id]));
    }
    id = renamed[id];
  };
  for (Block& block : function.blocks) {
    for (ValueId& param : block.params) rename(param);
    for (Instruction& instruction : block.instructions) {
      for (ValueId& arg : instruction.args) rename(arg);
      if (instruction.result.valid()) rename(instruction.result);
    }
    ForEachTerminatorUse(block.terminator, rename);
  }
}

// Names are only for people. A copy does without a huge one, which would outweigh its code.
std::string NameForCopy(const std::string& name) {
  constexpr size_t kLongestCopied = 200;
  return name.size() <= kLongestCopied ? name : "";
}

// Gives the values of copied blocks their counterparts in the function that gets the copy.
class ValueCloner {
 public:
  ValueCloner(const Function& from, Function& to, bool keep_names)
      : from_(from), to_(to), keep_names_(keep_names) {}

  void Define(ValueId value) { CopyOf(value).is_defined = true; }

  void Rename(ValueId& value) {
    if (&from_ != &to_ || copies_.contains(value)) value = CopyOf(value).id;
  }

  void Rename(Block& block) {
    const auto define = [&](ValueId& value) {
      Define(value);
      Rename(value);
    };
    std::ranges::for_each(block.params, define);
    ForEachUse(block, [&](ValueId& use) { Rename(use); });
    for (Instruction& instruction : block.instructions) {
      if (instruction.result.valid()) define(instruction.result);
    }
  }

  std::vector<std::pair<ValueId, ValueId>> Inputs() {
    std::erase_if(variables_, [&](const auto& pair) { return copies_[pair.first].is_defined; });
    return std::move(variables_);
  }

 private:
  struct Copy {
    ValueId id;
    bool is_defined = false;
  };

  Copy& CopyOf(ValueId original) {
    Copy& copy = copies_[original];
    if (copy.id.valid()) return copy;
    const Value value = from_.values[original];
    copy.id = value.is_variable() ? to_.NewVariable(value.type) : to_.Intern(value);
    if (value.is_variable()) variables_.emplace_back(original, copy.id);
    if (keep_names_ && from_.value_names.contains(original)) {
      to_.SetName(copy.id, NameForCopy(from_.value_names[original]));
    }
    return copy;
  }

  const Function& from_;
  Function& to_;
  const bool keep_names_;
  absl::flat_hash_map<ValueId, Copy> copies_;
  std::vector<std::pair<ValueId, ValueId>> variables_;  // With their copies, as they are met.
};

}  // namespace

Clone CloneBlocks(const Function& from, absl::Span<const BlockId> blocks, Function& to,
                  CloneOptions options) {
  const BlockId first(to.blocks.size());
  for (size_t index = 0; index < blocks.size(); ++index) {
    options.targets.try_emplace(blocks[index], first.index + index);
  }
  ValueCloner values(from, to, options.keep_value_names);
  uint32_t first_local = 0;
  if (&from == &to) {
    for (const BlockId id : blocks) {
      ForEachDefinition(from.blocks[id], [&](ValueId value) { values.Define(value); });
    }
  } else {
    first_local = to.locals.size();
    to.locals.insert(to.locals.end(), from.locals.begin(), from.locals.end());
  }
  for (const BlockId id : blocks) {
    const auto& [name, params, instructions, terminator] = from.blocks[id];
    Block block{NameForCopy(name), params, instructions, terminator};
    values.Rename(block);
    for (Instruction& instruction : block.instructions) {
      if (instruction.Names(Immediate::kLocal)) {
        instruction.set_local(first_local + instruction.local());
      }
    }
    for (Edge& edge : block.terminator.edges) {
      const auto found = options.targets.find(edge.target);
      if (found != options.targets.end()) edge.target = found->second;
    }
    to.blocks.Add(std::move(block));
  }
  return {first, values.Inputs()};
}

std::vector<BlockId> AllBlocks(const Function& function) {
  std::vector<BlockId> blocks;
  for (const BlockId id : function.blocks.ids()) blocks.push_back(id);
  return blocks;
}

size_t RemoveUnreachableBlocks(Function& function) {
  std::vector<BlockId> order = ReversePostorder(function);
  const size_t removed = function.blocks.size() - order.size();
  if (removed > 0) {
    std::ranges::sort(order);
    KeepBlocks(function, order);
  }
  return removed;
}

void Compact(Function& function) {
  KeepBlocks(function, ReversePostorder(function));
  RenumberValues(function, [](const Value& value) { return value; });
}

BlockId SplitEdge(Function& function, BlockId from, size_t edge) {
  Edge& old_edge = function.blocks[from].terminator.edges[edge];
  Block block;
  for (size_t index = 0; index < ProducedCount(function, old_edge); ++index) {
    const ValueId param = function.blocks[old_edge.target].params[index];
    block.params.push_back(function.NewVariable(function.TypeOf(param)));
  }
  Edge onward{old_edge.target, block.params};
  onward.args.insert(onward.args.end(), old_edge.args.begin(), old_edge.args.end());
  block.terminator = {{.op = Op::kJump, .position = function.blocks[from].terminator.position},
                      {std::move(onward)}};
  old_edge.target = BlockId(function.blocks.size());
  old_edge.args.clear();
  return function.blocks.Add(std::move(block));
}

BlockId SplitBlock(Function& function, BlockId block, size_t index) {
  const BlockId tail = function.blocks.Add({});
  Block& from = function.blocks[block];
  Block& to = function.blocks[tail];
  to.instructions.assign(std::make_move_iterator(from.instructions.begin() + index),
                         std::make_move_iterator(from.instructions.end()));
  from.instructions.resize(index);
  to.terminator = std::move(from.terminator);
  from.terminator = {{.op = Op::kJump, .position = to.terminator.position}, {{tail}}};
  return tail;
}

void ReplaceUses(Function& function, IdVector<ValueId, ValueId> replacements) {
  for (Block& block : function.blocks) {
    ForEachUse(block, [&](ValueId& use) {
      ValueId last = use;
      while (replacements.contains(last) && replacements[last].valid()) last = replacements[last];
      // Shortens the chain for later uses.
      while (use != last) use = std::exchange(replacements[use], last);
    });
  }
}

size_t RemoveUnusedDeclarations(Module& module, Executor& executor) {
  const UsedDeclarations used(module, executor);
  const size_t removed = std::ranges::count(used.functions, false) +
                         std::ranges::count(used.globals, false) +
                         std::ranges::count(used.foreigns, false);
  if (removed == 0) return 0;
  const auto functions = KeepMarked(module.functions, used.functions);
  const auto globals = KeepMarked(module.globals, used.globals);
  const auto foreigns = KeepMarked(module.foreigns, used.foreigns);
  const auto translate = [&](const Value& value) {
    return value.is_global() ? Value::OfGlobal(value.type, globals[value.global()]) : value;
  };
  if (module.entry.valid()) module.entry = functions[module.entry];
  for (Global& global : module.globals) {
    for (Value& arg : global.args) arg = translate(arg);
    if (global.function.valid()) global.function = functions[global.function];
  }
  const bool has_lost_globals = module.globals.size() < globals.size();
  executor.ParallelFor(module.functions.size(), [&](size_t index) {
    Function& function = module.functions[FunctionId(index)];
    if (has_lost_globals) RenumberValues(function, translate);
    for (Block& block : function.blocks) {
      ForEachInstruction(block, [&](Instruction& user) {
        if (user.Names(Immediate::kFunction)) user.set_function(functions[user.function()]);
        if (user.Names(Immediate::kForeign)) user.set_foreign(foreigns[user.foreign()]);
      });
    }
  });
  return removed;
}

ForeignId AddRuntimeForeign(Module& module, Foreign foreign, char mark) {
  foreign.name = foreign.symbol;
  while (std::ranges::count(module.foreigns, foreign.name, &Foreign::name) > 0) {
    foreign.name += mark;
  }
  return module.foreigns.Add(std::move(foreign));
}

FreshNames::FreshNames(const Module& module, Avoid avoid) {
  for (const Function& function : module.functions) taken_.insert(function.name);
  for (const Global& global : module.globals) taken_.insert(global.name);
  if (avoid == Avoid::kSymbols) return;
  for (const TypeId id : module.types.ids()) taken_.insert(module.types[id].name);
}

std::string FreshNames::Take(const std::string& wanted) {
  // The count of names makes a free one likely at the first try.
  return taken_.insert(wanted).second ? wanted : TakeNumbered(wanted, taken_.size());
}

std::string FreshNames::TakeNumbered(const std::string& stem, size_t number) {
  while (!taken_.insert(absl::StrCat(stem, ".", number)).second) ++number;
  return absl::StrCat(stem, ".", number);
}

}  // namespace ingot::ir
