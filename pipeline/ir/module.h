// The IR: one typed SSA form from input to code generation. docs/ir.md is its reference.
//
// Everything here is plain data, freely copied, and thread-compatible. verifier.h says what makes
// it well formed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "pipeline/ir/ids.h"
#include "pipeline/ir/immediates.h"
#include "pipeline/ir/ops.h"
#include "pipeline/ir/types.h"

namespace ingot::ir {

using ValueList = absl::InlinedVector<ValueId, 4>;

// A place in the front end's source. Line 0 means that there is none.
struct Position {
  uint32_t file = 0;  // An index into Module::source_files.
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t inlined = 0;  // An index into Module::inlined_frames.
  friend auto operator<=>(const Position&, const Position&) = default;
};

// Constants and globals are values that no instruction defines, and are available everywhere.
struct Value {
  enum class Kind : uint8_t {
    kVariable,  // A block's parameter or an instruction's result.
    kConstant,  // `bits`, of a scalar type or `ref`. Floats compare by bits.
    kGlobal,    // The value of the global whose id is in `bits`.
  };
  TypeId type;
  Kind kind = Kind::kVariable;
  uint64_t bits = 0;

  static Value Constant(TypeId type, uint64_t bits) {
    return {type, Kind::kConstant, Truncate(bits, type)};
  }
  static Value OfGlobal(TypeId type, GlobalId global) {
    return {type, Kind::kGlobal, global.index};
  }
  bool is_variable() const { return kind == Kind::kVariable; }
  bool is_constant() const { return kind == Kind::kConstant; }
  bool is_global() const { return kind == Kind::kGlobal; }
  GlobalId global() const { return GlobalId(bits); }
  friend auto operator<=>(const Value&, const Value&) = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Value& value) {
    return Hash::combine(std::move(hash), value.type, value.kind, value.bits);
  }
};

struct Instruction {
  Op op = Op::kUnreachable;
  ValueId result;  // Invalid if the operation gives none, as in every terminator.
  ValueList args;
  Immediates immediates = {};  // As OpInfo::immediates says; the unused ones are 0.
  Position position;

  // The immediates by name. Only code that treats all operations alike indexes the array.
  bool Names(Immediate kind) const { return InfoOf(op).Names(kind); }
  uint32_t variant() const { return immediates[0]; }
  uint32_t field() const { return immediates[1]; }
  FunctionId function() const { return FunctionId(immediates[0]); }
  ForeignId foreign() const { return ForeignId(immediates[0]); }
  TypeId type() const { return TypeId(immediates[0]); }
  uint32_t local() const { return immediates[0]; }
  uint32_t source_function() const { return immediates[0]; }
  uint32_t root_slot() const { return immediates[0]; }  // Of `root.spill` and `root.reload`.
  uint32_t offset() const { return immediates[0]; }     // Of `mem.load` and `mem.store`.
  uint32_t lane() const { return immediates[0]; }       // Of `vec.extract` and `vec.replace`.
  Member member() const { return {immediates[0], immediates[1]}; }
  ObjNew obj_new() const { return {immediates[0], immediates[1] != 0, immediates[2]}; }
  ObjSequence obj_sequence() const { return {immediates[0], immediates[1], immediates[2]}; }
  ObjAccess obj_access() const { return {immediates[0], immediates[1], immediates[2]}; }
  ObjCopy obj_copy() const { return {immediates[0], immediates[1]}; }

  void set_variant(uint32_t variant) { immediates[0] = variant; }
  void set_field(uint32_t field) { immediates[1] = field; }
  void set_function(FunctionId function) { immediates[0] = function.index; }
  void set_foreign(ForeignId foreign) { immediates[0] = foreign.index; }
  void set_type(TypeId type) { immediates[0] = type.index; }
  void set_local(uint32_t local) { immediates[0] = local; }
  void set_source_function(uint32_t source) { immediates[0] = source; }
};

// The target's parameters receive first the values that the terminator produces on this edge (see
// ProducedTypes), which can never be left out, and then `args`.
struct Edge {
  BlockId target;
  ValueList args;
  uint32_t weight = 0;  // How often it is taken, relative to its siblings. 0 if unknown.
};

//   operation            args                  edges
//   jump                 -                     the target
//   switch               an integer, a bool    one for each of `cases`, then a default unless the
//                        or a sum              cases cover every bool or variant
//   return, raise        the values            -
//   trap                 the message           -
//   call                 the arguments         return (produces the results; present even if the
//   call_indirect        code or closure, ...  callee never returns), then optionally the handler
//                                              (produces the raised values). With no handler an
//                                              exception goes on to this function's caller
//   tail_call(_indirect) as for the calls      -
//   *_checked            two integers          success (produces the result), overflow
//   any.cast             an `any`              success (produces the value), failure
//   heap.check           -                     enough room, not enough
struct Terminator : Instruction {
  absl::InlinedVector<Edge, 2> edges;
  std::vector<uint64_t> cases;  // Distinct constants, zero-extended, or indexes of variants.

  bool has_default() const { return edges.size() > cases.size(); }
};

struct Block {
  std::string name;  // Only for people: may be empty or repeated.
  ValueList params;
  std::vector<Instruction> instructions;
  Terminator terminator;

  // Its instructions and its terminator.
  size_t length() const { return instructions.size() + 1; }
  // The instruction of that index, where the terminator comes last.
  const Instruction& At(size_t index) const {
    return index == instructions.size() ? terminator : instructions[index];
  }
};

// Its parameters are the function's, and no edge leads to it.
inline constexpr BlockId kEntryBlock{0};

enum class Linkage : uint8_t {
  kLocal,
  kExported,  // Other modules can import it by its name.
  kImported,  // Another module defines it: it has no body or initializer here.
};

class Function {
 public:
  std::string name;  // Unique among the module's functions and globals.
  Signature signature;
  Linkage linkage = Linkage::kLocal;
  std::string c_name;    // If not empty, C can call the function by this symbol.
  bool is_stub = false;  // A wrapper that only adapts arguments, which `unbox-free-vars` ignores.
  // With `keeps_frames`: its name in a trace, if it has taken over the frame of the function that
  // it was cut from. The stored forms leave it out.
  std::string traced_as;
  // How often a profiled run entered it. The weights of its edges are then counts too, plus 1.
  std::optional<uint32_t> runs;
  Position position;
  IdVector<BlockId, Block> blocks;
  // May hold variables that nothing defines or uses any more; Compact() drops them.
  IdVector<ValueId, Value> values;
  // Only for people: may be shorter than `values`, and hold empty or repeated names.
  IdVector<ValueId, std::string> value_names;
  // The types of the mutable locals. Each starts as `bogus`.
  std::vector<TypeId> locals;

  TypeId TypeOf(ValueId value) const { return values[value].type; }
  ValueId NewVariable(TypeId type) { return values.Add({.type = type}); }
  // The one id of a constant or a global in this function, so that equal ones have equal ids.
  ValueId Intern(const Value& value) {
    const auto [entry, is_new] = interned_.try_emplace(value, values.size());
    if (is_new) values.Add(value);
    return entry->second;
  }
  ValueId Constant(TypeId type, uint64_t bits) { return Intern(Value::Constant(type, bits)); }
  // Forgets every value. Use this, never `values.clear()`, so that Intern() forgets them too.
  void ClearValues() {
    values.clear();
    value_names.clear();
    interned_.clear();
  }

  // Empty if the value has no name.
  std::string NameOf(ValueId id) const { return value_names.contains(id) ? value_names[id] : ""; }
  // An empty name is ignored.
  void SetName(ValueId id, std::string value_name) {
    if (value_name.empty()) return;
    value_names.resize(values.size());
    value_names[id] = std::move(value_name);
  }

 private:
  absl::flat_hash_map<Value, ValueId> interned_;
};

// An immutable name for a value that exists before the program starts. Its fields may be mutable.
// Globals refer to each other in any order, but not in a cycle.
struct Global {
  enum class Kind : uint8_t {
    kValue,     // The same as `args[0]`. An imported global has this kind, and no args.
    kObject,    // A record, captures, or `variant` of a sum, with the fields `args`.
    kSequence,  // `args` holds the fields of one element after another.
    kBytes,     // A sequence of one i8 field, with the elements `bytes`.
    kBogus,     // As the operation `bogus`.
    kAny,       // As `any.from` of `args[0]`.
    kCode,      // As `code` of `function`.
    kClosure,   // As `closure` of `function` and `args[0]`.
  };
  std::string name;
  TypeId type;
  Kind kind = Kind::kValue;
  Linkage linkage = Linkage::kLocal;
  std::vector<Value> args;  // Constants and globals.
  std::string bytes;
  FunctionId function;
  uint32_t variant = 0;  // From `layout` on, the tag in the object's header.
  // From `layout` on, where the type no longer tells, and `args` is in the order of `obj.new`.
  uint32_t element_fields = 0;
  bool is_mutable = false;

  // From `layout` on, a word that is made of imported values: `args` has a constant, and then pairs
  // of a global whose bits are set in it too and of how far they are shifted left.
  bool IsAssembled() const { return kind == Kind::kValue && args.size() > 1; }
  bool NamesFunction() const { return kind == Kind::kCode || kind == Kind::kClosure; }
};

// A C function, or with `foreign.address` any C symbol.
struct Foreign {
  enum class Kind : uint8_t {
    kImpure,    // May read and write memory, but never enters the runtime or Ingot code.
    kPure,      // Depends only on its scalar arguments and the rounding mode, and cannot fail.
    kCollects,  // May also allocate, collect and call back.
  };
  // A scalar goes as itself. A sequence goes as the address of its elements, and any other type as
  // its one word, which for a record with a mutable field is the address of its fields. Only
  // scalars and such words come back.
  struct Param {
    TypeId type;
    bool is_signed = false;  // How an i8 or i16 is widened.
    bool by_value = false;   // An immutable record of scalars, passed as the C struct of them.
    friend auto operator<=>(const Param&, const Param&) = default;
  };
  std::string name;    // Unique among the module's foreigns.
  std::string symbol;  // Several foreigns may name one symbol, with different prototypes.
  std::vector<Param> params;
  std::optional<Param> result;
  std::optional<uint32_t> fixed_params;  // For a variadic function, how many come before `...`.
  Kind kind = Kind::kImpure;
  bool is_weak = false;  // The program may lack the symbol, whose address is then 0.
};

// What `enter` and `leave` name.
struct SourceFunction {
  std::string name;
  Position position;
};

struct Module {
  Stage stage = Stage::kSource;
  // The program may change the rounding mode, so that operations that round read mutable state.
  bool dynamic_rounding = false;
  // The program handles signals, so that every loop polls.
  bool handles_signals = false;
  // The program captures continuations, so that a call may return more than once.
  bool reenters_stacks = false;
  // No pass turns a call into a tail call, so that an endless recursion overflows the stack. A trap
  // lists the functions that are on it.
  bool keeps_frames = false;
  // Only this module makes, reads or writes values of its types with a tag from 1 up.
  bool sealed = false;
  // The function that the runtime starts, if any: no parameters, and no result or an i32, the
  // exit status. If it raises, the program ends with a message and status 1.
  FunctionId entry;
  TypeTable types;
  IdVector<ForeignId, Foreign> foreigns;
  IdVector<GlobalId, Global> globals;
  IdVector<FunctionId, Function> functions;
  std::vector<std::string> source_files;
  std::vector<SourceFunction> source_functions;
  // With `keeps_frames`: the functions whose inlining brought an instruction to its place, from the
  // innermost on, each name ending a line. The stored forms leave them out.
  std::vector<std::string> inlined_frames = {""};
};

// Calls `visit(ValueId&)`, or with a const argument, on each operand: edge arguments too.
template <typename MaybeConstTerminator, typename Visit>
void ForEachTerminatorUse(MaybeConstTerminator& terminator, Visit&& visit) {
  for (auto& arg : terminator.args) visit(arg);
  for (auto& edge : terminator.edges) {
    for (auto& arg : edge.args) visit(arg);
  }
}

template <typename MaybeConstBlock, typename Visit>
void ForEachUse(MaybeConstBlock& block, Visit&& visit) {
  for (auto& instruction : block.instructions) {
    for (auto& arg : instruction.args) visit(arg);
  }
  ForEachTerminatorUse(block.terminator, visit);
}

// Calls `visit(ValueId&)`, or with a const argument, on a block's parameters and then its results.
template <typename MaybeConstBlock, typename Visit>
void ForEachDefinition(MaybeConstBlock& block, Visit&& visit) {
  for (auto& param : block.params) visit(param);
  for (auto& instruction : block.instructions) {
    if (instruction.result.valid()) visit(instruction.result);
  }
}

// Calls `visit` on each instruction of a block, and last on its terminator.
template <typename MaybeConstBlock, typename Visit>
void ForEachInstruction(MaybeConstBlock& block, Visit&& visit) {
  for (auto& instruction : block.instructions) visit(instruction);
  visit(block.terminator);
}

}  // namespace ingot::ir
