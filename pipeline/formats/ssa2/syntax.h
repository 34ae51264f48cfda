// An SSA2 program as it was written. Plain data, which refers into the text that it was read from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "pipeline/formats/first_error.h"
#include "pipeline/ir/ids.h"

namespace ingot::ssa2 {

using formats::FirstError;

// A spelling. Variables, labels, functions, datatypes and constructors each have their own names.
using Symbol = ir::Id<struct SymbolTag>;
// Equal types have equal ids, and a type's parts come before it.
using TypeRef = ir::Id<struct TypeRefTag>;

struct Name {
  Symbol symbol;
  uint32_t offset = 0;  // Every offset counts bytes of the text.
};
using Names = absl::InlinedVector<Name, 2>;

struct Type {
  enum class Kind : uint8_t {
    kWord,
    kReal,
    kPointer,
    kIntInf,
    kThread,
    kDatatype,
    kTuple,
    kSequence,
    kWeak,
    kConstructed,  // An object that is known to be made by the constructor `name`.
  };
  Kind kind = Kind::kTuple;
  uint32_t bits = 0;
  Name name;
  absl::InlinedVector<std::pair<TypeRef, bool>, 4> fields;  // With whether each is mutable.
};

struct Literal {
  enum class Kind : uint8_t { kWord, kReal, kNull, kIntInf, kVector, kSymbol };
  Kind kind = Kind::kNull;
  uint32_t bits = 0;  // The width of the number, or of the vector's elements.
  uint64_t value = 0;
  // A vector's elements in little-endian order, an integer's sign and digits, or a C symbol.
  std::string bytes;
  bool is_private = false;  // Of a C symbol.
};

struct CFunction {
  enum class Kind : uint8_t { kImpure, kPure, kRuntime };
  Name target;  // Its symbol is invalid if the first argument is the function's address.
  Kind kind = Kind::kImpure;
  bool is_private = false;
  std::vector<TypeRef> params;
  std::vector<bool> signed_params;  // Without the address.
  bool has_result = false;
  bool signed_result = false;
};

struct Statement {
  enum class Kind : uint8_t {
    kLiteral,    // `index` is into Program::literals.
    kCopy,       // Also the injection of a constructed object into its datatype.
    kObject,     // `name` is the constructor, if there is one.
    kSequence,   // `index` elements, one after another in `args`.
    kSelect,     // Field `index` of `args[0]`, or of its element `args[1]`.
    kUpdate,     // The same, and the last of `args` is the new value.
    kPrimitive,  // `name`.
    kCCall,      // `index` is into Program::c_functions.
    kEnter,      // `name` is the text that describes the source function.
    kLeave,
  };
  Kind kind = Kind::kCopy;
  uint32_t offset = 0;
  Name variable;  // Its symbol is invalid if the result has no name.
  TypeRef type;
  Name name;
  uint32_t index = 0;
  Names args;
};

struct Transfer {
  enum class Kind : uint8_t {
    kBug,
    kGoto,
    kCase,
    kCall,
    kTailCall,
    kDeadCall,  // Control never comes back.
    kReturn,
    kRaise,
    kRuntime,  // A primitive that continues at `label`.
  };
  struct Case {
    Name constructor;  // Its symbol is invalid in a case on words.
    uint32_t bits = 0;
    uint64_t word = 0;
    Name label;
  };
  Kind kind = Kind::kBug;
  bool handler_is_dead = false;
  uint32_t offset = 0;
  Name callee;   // A function or a primitive.
  Name label;    // The destination, the continuation or the default.
  Name handler;  // Its symbol is invalid unless the handler is a label.
  Names args;
  std::vector<Case> cases;
};

struct Param {
  Name name;
  TypeRef type;
};

struct Block {
  Name label;
  std::vector<Param> params;
  std::vector<Statement> statements;
  Transfer transfer;
};

struct Function {
  Name name;
  std::vector<Param> params;
  std::optional<std::vector<TypeRef>> returns;
  std::optional<std::vector<TypeRef>> raises;
  Name start;
  std::vector<Block> blocks;
};

struct Datatype {
  Name name;
  std::vector<TypeRef> constructors;  // Each of the kind kConstructed.
  std::vector<uint32_t> numbers;      // Of the constructors, if they are exceptions.
};

struct Program {
  ir::IdVector<Symbol, absl::string_view> spellings;
  ir::IdVector<TypeRef, Type> types;
  std::vector<Literal> literals;
  std::vector<CFunction> c_functions;
  std::vector<Datatype> datatypes;
  std::vector<Statement> globals;
  std::vector<Function> functions;
  Name main;

  absl::string_view Spelling(Name name) const { return spellings[name.symbol]; }
};

// The result is incomplete if an error was reported.
Program Parse(absl::string_view text, FirstError& error);

}  // namespace ingot::ssa2
