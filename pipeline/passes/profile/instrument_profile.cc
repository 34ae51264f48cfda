// `instrument-profile` turns markers into measurements. It runs after the optimizations, so that a
// profile measures the code that would run without one. In the mode `count`:
//
//   enter[f]      enter[f]
//   count[f]  =>  %old: i64 = obj.load[...] @table
//                 %new = add %old, 1
//                 obj.store[...] @table, %new
//
// Each place in a function has a static stack of open markers. What it is charged to follows from
// that stack and from `base`, the value that `ingot_profile_current` had at the function's entry.
// Nothing is ever popped, so returns, exceptions, continuations and coroutines need no code: the
// function that goes on still has its own `base`.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "ingot/abi.h"
#include "ingot/profile_abi.h"
#include "pipeline/ir/builder.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/object_shape.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/ir/source_stacks.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

using Stack = ir::SourceStacks::Id;

struct ProfileOptions : Options {
  uint64_t mode = Number("mode", 4, {.least = 1, .most = 5},
                         "1 is time, 2 time-field, 3 alloc, 4 count and 5 call-stack.");
  bool stack = Flag("stack", false, "Also charge every function on the stack.");
  uint64_t growth = Number("growth", 64, {.least = 1, .most = 1'000'000},
                           "How many times the code's weight the table of stacks and static calls "
                           "may have.");
};

constexpr Stack kEmpty = ir::SourceStacks::kEmpty;
constexpr uint32_t kHere = ir::SourceStacks::kNoFunction;
// Were a field to have this class too, some loads would only be repeated.
constexpr uint32_t kCostsAliasClass = 0x70726F66;

bool MakesSequence(Op op) { return op == Op::kObjNewSequence || op == Op::kObjAllocSequence; }

// The functions that may charge bytes to their callers. Only calls of these need to say who calls.
std::vector<bool> AllocatingForCallers(const Module& module) {
  std::vector<ir::Graph::Arc> unmarked_calls;
  std::vector<bool> allocating;
  for (const FunctionId id : module.functions.ids()) {
    const Function& function = module.functions[id];
    bool allocates = function.blocks.empty();
    ir::SourceStacks stacks(function);
    for (const BlockId block : function.blocks.ids()) {
      Stack stack = stacks.AtStart(block);
      ir::ForEachInstruction(function.blocks[block], [&](const Instruction& instruction) {
        stack = stacks.After(stack, instruction);
        if (stack != kEmpty || instruction.op == Op::kHeapCollect) return;
        if (ir::IsDirectCall(instruction.op)) {
          unmarked_calls.emplace_back(id.index, instruction.function().index);
        } else {
          allocates |= instruction.op == Op::kObjNew || ir::IsCall(instruction.op) ||
                       ir::IsSafepoint(module, function, instruction);
        }
      });
    }
    allocating.push_back(allocates);
  }
  Spread(ir::Graph(allocating.size(), unmarked_calls), Direction::kBackward, allocating);
  return allocating;
}

// What is entered and called directly under one marker, or in a function while none is open.
struct Successors {
  std::set<uint32_t> entered;
  std::set<FunctionId> called;
};

// A tail call is made with no marker open, so its callee counts as called by the caller's callers.
// Past the budget, calls are no longer followed, and only markers that nest in a function count.
std::set<std::pair<uint32_t, uint32_t>> StaticCalls(const Module& module, size_t growth) {
  size_t budget = 0, work = 0;
  std::map<uint32_t, Successors> of_source;
  IdVector<FunctionId, Successors> of_function(module.functions.size());
  for (const FunctionId id : module.functions.ids()) {
    const Function& function = module.functions[id];
    budget += growth * WeightOf(function);
    if (id == module.entry || !function.c_name.empty()) {
      of_source[INGOT_PROFILE_MAIN].called.insert(id);
    }
    ir::SourceStacks stacks(function);
    for (const BlockId block : function.blocks.ids()) {
      ir::SourceStacks::Id stack = stacks.AtStart(block);
      ir::ForEachInstruction(function.blocks[block], [&](const Instruction& instruction) {
        Successors& next = stack == stacks.kEmpty ? of_function[id] : of_source[stacks.Top(stack)];
        if (instruction.op == Op::kEnter) next.entered.insert(instruction.source_function());
        if (ir::IsDirectCall(instruction.op)) next.called.insert(instruction.function());
        stack = stacks.After(stack, instruction);
      });
    }
  }
  std::set<std::pair<uint32_t, uint32_t>> calls;
  for (const auto& [caller, direct] : of_source) {
    std::set<FunctionId> seen;
    for (std::vector<const Successors*> pending = {&direct}; !pending.empty();) {
      const Successors& next = *pending.back();
      pending.pop_back();
      for (const uint32_t callee : next.entered) calls.emplace(caller, callee);
      work += next.entered.size() + next.called.size();
      if (work > budget) break;
      for (const FunctionId id : next.called) {
        if (seen.insert(id).second) pending.push_back(&of_function[id]);
      }
    }
  }
  return calls;
}

// All targets are little-endian with 64-bit pointers, as the compiler's own machine is.
template <typename Item>
void AppendBytes(std::string& bytes, const Item& item) {
  bytes.append(reinterpret_cast<const char*>(&item), sizeof(item));
}

// The bytes of a module's profile table, as ingot/profile_abi.h lays them out. Offsets count from
// its start.
class ProfileTable {
 public:
  // Records the module's source functions and the static call graph of its markers.
  ProfileTable(const Module& module, uint32_t mode, bool charges_stacks, size_t growth)
      : module_(module),
        header_{.mode = mode, .charges_stacks = charges_stacks},
        bytes_(CostsOf(module.source_functions.size()), '\0') {
    header_.calls_offset = bytes_.size();
    for (const auto& [caller, callee] : StaticCalls(module, growth)) {
      AppendBytes(bytes_, caller);
      AppendBytes(bytes_, callee);
      ++header_.call_count;
    }
    for (const ir::SourceFunction& source : module.source_functions)
      AddName(source, source.position.line);
  }

  // An entry that stands for a source function at `position`. It has no costs.
  uint32_t EntryAt(uint32_t source_function, ir::Position position) {
    const ir::SourceFunction& source = module_.source_functions[source_function];
    const bool is_inside =
        source.position.line != 0 && position.line != 0 && position.file == source.position.file;
    if (!is_inside || position.line == source.position.line) return source_function;
    const auto [entry, is_new] =
        at_lines_.try_emplace({source_function, position.line}, header_.function_count);
    if (is_new) AddName(source, position.line);
    return entry->second;
  }

  // The offset of a source function's IngotCosts.
  static uint32_t CostsOf(uint32_t source_function) {
    return sizeof(IngotProfileTable) + source_function * sizeof(IngotCosts);
  }

  // Gives the offset of a new IngotProfileSite. The outermost function comes first.
  uint32_t AddSite(const std::vector<uint32_t>& source_functions) {
    bytes_.append(-bytes_.size() % alignof(IngotProfileSite), '\0');
    const IngotProfileSite site = {.offset = static_cast<uint32_t>(bytes_.size()),
                                   .depth = static_cast<uint32_t>(source_functions.size())};
    AppendBytes(bytes_, site);
    for (const uint32_t source : source_functions) AppendBytes(bytes_, source);
    return site.offset;
  }

  std::string Finish() && {
    header_.names_offset = bytes_.size();
    std::memcpy(bytes_.data(), &header_, sizeof(header_));
    return bytes_ + names_;
  }

 private:
  void AddName(const ir::SourceFunction& source, uint32_t line) {
    const std::string file = line == 0 ? "" : module_.source_files[source.position.file];
    for (const std::string& text : {source.name, file, std::to_string(line)}) {
      names_.append(text, 0, text.find('\0')).push_back('\0');
    }
    ++header_.function_count;
  }

  const Module& module_;
  IngotProfileTable header_;
  std::string bytes_, names_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> at_lines_;
};

// What the functions of a module share.
struct Plan {
  uint32_t mode;
  bool charges_stacks;
  size_t growth;
  ProfileTable table;
  GlobalId global;
  uint32_t current = 0, ignored = 0, step = 0;  // Foreigns.
  std::vector<bool> needs_caller;               // By function.
};

class Instrumenter {
 public:
  Instrumenter(const Module& module, Function& function, Plan& plan, Changes& changes)
      : module_(module), function_(function), plan_(plan), changes_(changes) {}

  void Run() {
    BlockTable<bool> follows_call(function_);
    BlockTable<Stack> after_markers(function_, kEmpty);
    for (const BlockId id : function_.blocks.ids()) {
      const Block& block = function_.blocks[id];
      for (const Edge& edge : block.terminator.edges) {
        if (ir::IsCall(block.terminator.op)) follows_call[edge.target] = true;
      }
      after_markers[id] = stacks_.AtStart(id);
      for (const Instruction& instruction : block.instructions) {
        if (instruction.op != Op::kEnter) break;
        after_markers[id] = stacks_.After(after_markers[id], instruction);
      }
    }
    for (const BlockId id : function_.blocks.ids()) {
      const Terminator& exit = function_.blocks[id].terminator;
      // A check stands before the markers of the block that it serves.
      collecting_for_ = exit.op == Op::kJump ? after_markers[exit.edges[0].target] : kEmpty;
      stored_.reset();
      if (IsTimed() && !follows_call[id]) stored_ = stacks_.AtStart(id);
      RewriteBlock(id);
    }
    if (!base_.valid()) return;
    const ValueId address = function_.NewVariable(ir::kPtr);
    Prepend(function_.blocks[ir::kEntryBlock].instructions,
            {{.op = Op::kForeignAddress, .result = address, .immediates = {plan_.current}},
             {.op = Op::kPtrLoad, .result = base_, .args = {address}}});
  }

 private:
  // In this mode the field is right at every instruction; in the others, where somebody reads it.
  bool IsTimed() const { return plan_.mode == INGOT_PROFILE_TIME_FIELD; }
  bool CountsBytes() const { return plan_.mode == INGOT_PROFILE_ALLOC; }
  bool KeepsLines() const { return plan_.mode == INGOT_PROFILE_CALL_STACK; }
  bool UsesField() const { return plan_.mode != INGOT_PROFILE_COUNT || plan_.charges_stacks; }

  void RewriteBlock(BlockId id) {
    out_.SetBlock(id);
    nodes_.clear();
    Stack stack = stacks_.AtStart(id);
    for (Instruction& instruction : std::exchange(function_.blocks[id].instructions, {})) {
      const Op op = instruction.op;
      out_.SetPosition(instruction.position);
      // A foreign may end the program.
      if (ir::IsScopeMarker(op) || op == Op::kForeignCall) ChargeObjects(stack);
      stack = stacks_.After(stack, instruction);
      if (op == Op::kCount) {
        Count(stack, instruction.source_function());
        continue;
      }
      const bool collects = ir::IsSafepoint(module_, function_, instruction);
      if (!ir::IsScopeMarker(op)) Prepare(instruction, stack, collects);
      const ValueId length = MakesSequence(op) ? instruction.args[0] : ValueId();
      const uint32_t element_bytes = instruction.obj_sequence().element_bytes;
      function_.blocks[id].instructions.push_back(std::move(instruction));
      if (collects) stored_.reset();
      if (CountsBytes() && length.valid()) ChargeSequence(stack, length, element_bytes);
    }
    ChargeObjects(stack);
    const Terminator& exit = function_.blocks[id].terminator;
    out_.SetPosition(exit.position);
    if (ir::IsCall(exit.op)) {
      if (!ir::IsDirectCall(exit.op) || plan_.needs_caller[exit.function().index]) {
        Store(stack, exit.position);
      }
    } else if (IsTimed() && !exit.edges.empty()) {
      Store(stack);
    }
  }

  void Prepare(const Instruction& instruction, Stack stack, bool collects) {
    const Op op = instruction.op;
    if (CountsBytes() && op == Op::kObjNew) {
      pending_bytes_ += ir::kWordBytes * ir::ObjectShape(function_, instruction).allocated_words();
    } else if (CountsBytes() && MakesSequence(op)) {
      SetField(out_.Emit(Op::kForeignAddress, ir::kPtr, {}, {plan_.ignored}));
    } else if (op == Op::kHeapCollect) {
      if (IsTimed()) Store(collecting_for_);
    } else if (IsTimed() || collects || (KeepsLines() && op == Op::kForeignCall)) {
      Store(stack, instruction.position);
    }
  }

  void Count(Stack stack, uint32_t source) {
    if (plan_.mode != INGOT_PROFILE_COUNT) return;
    if (stack == kEmpty || stacks_.Top(stack) != source) stack = stacks_.Push(stack, source);
    Add(stack, offsetof(IngotCosts, entries), Number(1));
  }

  void ChargeObjects(Stack stack) {
    if (pending_bytes_ == 0) return;
    Add(stack, offsetof(IngotCosts, bytes), Number(std::exchange(pending_bytes_, 0)));
  }

  // A header, a length, and the elements rounded up to whole words.
  void ChargeSequence(Stack stack, ValueId length, uint32_t element_bytes) {
    constexpr uint64_t kSlack = ir::kWordBytes - 1;
    const ValueId elements = out_.Emit(Op::kMul, {length, Number(element_bytes)});
    const ValueId padded = out_.Emit(Op::kAdd, {elements, Number(2 * ir::kWordBytes + kSlack)});
    const ValueId bytes = out_.Emit(Op::kAnd, {padded, Number(~kSlack)});
    Add(stack, offsetof(IngotCosts, bytes), bytes);
    Store(stack);
  }

  void Add(Stack stack, uint32_t field, ValueId amount) {
    changes_.Add("counters");
    if (stack != kEmpty && !plan_.charges_stacks) {
      const uint32_t costs = INGOT_ELEMENTS_OFFSET + ProfileTable::CostsOf(stacks_.Top(stack));
      const ir::ObjAccess place{.offset = costs + field, .alias_class = kCostsAliasClass};
      const ValueId table = out_.GlobalValue(plan_.global);
      const ValueId old = out_.Emit(Op::kObjLoad, ir::kI64, {table}, place);
      out_.Emit(Op::kObjStore, {table, out_.Emit(Op::kAdd, {old, amount})}, place);
      return;
    }
    const ValueId address = out_.Emit(Op::kPtrAdd, {CostsOf(stack), Number(field)});
    const ValueId old = out_.Emit(Op::kPtrLoad, ir::kI64, {address});
    out_.Emit(Op::kPtrStore, {address, out_.Emit(Op::kAdd, {old, amount})});
  }

  void Store(Stack stack, ir::Position position = {}) {
    // On top of the stack, a frame of no function tells where the innermost one is.
    if (KeepsLines() && stack != kEmpty)
      stack = stacks_.Push(stack, kHere, {position.file, position.line});
    if (!UsesField() || stored_ == stack) return;
    SetField(CostsOf(stack));
    stored_ = stack;
  }

  void SetField(ValueId costs) {
    changes_.Add("field-stores");
    out_.Emit(Op::kPtrStore,
              {out_.Emit(Op::kForeignAddress, ir::kPtr, {}, {plan_.current}), costs});
  }

  // The address of the IngotCosts that `stack` is charged to.
  ValueId CostsOf(Stack stack) {
    if (stack == kEmpty && !base_.valid()) base_ = function_.NewVariable(ir::kPtr);
    if (stack == kEmpty) return base_;
    if (!plan_.charges_stacks) return InTable(ProfileTable::CostsOf(stacks_.Top(stack)));
    ValueId& node = nodes_[stack];
    if (!node.valid()) {
      node = out_.Emit(Op::kForeignCall, ir::kPtr, {CostsOf(kEmpty), InTable(SiteOf(stack))},
                       {plan_.step});
    }
    return node;
  }

  // Once the function's room is used up, a site has only the innermost `growth` markers.
  uint32_t SiteOf(Stack stack) {
    const auto [entry, is_new] = sites_.try_emplace(stack);
    if (!is_new) return entry->second;
    std::vector<uint32_t> sources;
    const size_t most = std::max(room_for_sites_, plan_.growth);
    for (ir::Position call; stack != kEmpty && sources.size() < most;
         stack = stacks_.Below(stack)) {
      const uint32_t source = stacks_.Top(stack);
      if (source != kHere) sources.push_back(plan_.table.EntryAt(source, call));
      call = stacks_.CallOfTop(module_, stack);
    }
    if (stack != kEmpty) changes_.Add("shortened-stacks");
    room_for_sites_ -= std::min(room_for_sites_, sources.size());
    std::ranges::reverse(sources);
    entry->second = plan_.table.AddSite(sources);
    return entry->second;
  }

  ValueId InTable(uint32_t offset) {
    return out_.Emit(Op::kObjAddress, ir::kPtr, {out_.GlobalValue(plan_.global)},
                     ir::ObjAccess{.offset = INGOT_ELEMENTS_OFFSET + offset});
  }
  ValueId Number(uint64_t number) { return out_.Constant(ir::kI64, number); }

  const Module& module_;
  Function& function_;
  Plan& plan_;
  Changes& changes_;
  ir::SourceStacks stacks_{function_, /*by_calls=*/KeepsLines()};
  ir::Builder out_{module_, function_};
  ValueId base_;
  std::map<Stack, uint32_t> sites_;
  size_t room_for_sites_ = plan_.growth * WeightOf(function_);
  // Of the current block.
  std::map<Stack, ValueId> nodes_;
  std::optional<Stack> stored_;  // What the field is known to hold.
  Stack collecting_for_ = kEmpty;
  uint64_t pending_bytes_ = 0;
};

absl::Status InstrumentProfile(Module& module, ModuleContext& context,
                               const ProfileOptions& options) {
  if (std::ranges::count(module.globals, INGOT_PROFILE_TABLE_NAME, &Global::name) > 0) {
    return absl::InvalidArgumentError("the module has been instrumented already");
  }
  for (Function& function : module.functions) ir::RemoveUnreachableBlocks(function);
  const uint32_t mode = options.mode;
  const bool charges_stacks = options.stack || mode == INGOT_PROFILE_CALL_STACK;
  const ir::Foreign::Param pointer{ir::kPtr};
  const auto declare = [&](ir::Foreign foreign) {
    return AddRuntimeForeign(module, std::move(foreign), '_').index;
  };
  Plan plan{mode, charges_stacks, options.growth,
            ProfileTable(module, mode, charges_stacks, options.growth)};
  plan.global = module.globals.Add({.name = INGOT_PROFILE_TABLE_NAME,
                                    .type = ir::kRef,
                                    .kind = Global::Kind::kBytes,
                                    .is_mutable = true});
  plan.current = declare({.symbol = "ingot_profile_current"});
  plan.ignored = declare({.symbol = "ingot_profile_ignored"});
  plan.step =
      declare({.symbol = "ingot_profile_step", .params = {pointer, pointer}, .result = pointer});
  plan.needs_caller.assign(module.functions.size(), true);
  if (mode == INGOT_PROFILE_ALLOC && !charges_stacks) {
    plan.needs_caller = AllocatingForCallers(module);
  }
  // In the mode `time`, the debug information maps addresses to markers.
  for (Function& function : module.functions) {
    if (mode == INGOT_PROFILE_TIME || function.blocks.empty()) continue;
    Instrumenter(module, function, plan, context.changes).Run();
  }
  module.globals[plan.global].bytes = std::move(plan.table).Finish();
  return absl::OkStatus();
}

}  // namespace

INGOT_EXPORT_PASS(InstrumentProfile);

}  // namespace ingot::passes
