// The program that the generator is building.
//
// Types, globals and functions are added one after another, and each uses only those before it. So
// no call leads back to its caller, except within a group of functions that count down their fuel.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "absl/strings/string_view.h"
#include "pipeline/ir/module.h"
#include "tests/random/c_functions.h"
#include "tests/random/dice.h"
#include "tests/random/generator.h"

namespace ingot::random {

// Functions of one signature. Their parameters are the captures if they are closures, then the
// fuel if they recurse, then the coroutine to switch to if they yield, then the rest.
struct Group {
  std::vector<ir::FunctionId> functions;
  ir::Signature signature;  // Without the captures.
  bool recurses = false;
  bool yields = false;
  bool is_light = false;  // Little happens at each level, so it may get much fuel.
  ir::TypeId value_type;  // The type of code or closure through which they are called, if any.
  ir::TypeId captures;
};

// A function of the C library.
struct CCallee {
  ir::ForeignId foreign;
  ir::ForeignId callback;  // If it calls back, the prototype of the function to give it.
};

struct Program {
  Program(uint64_t seed, const GeneratorOptions& options) : dice(seed), options(options) {}

  ir::TypeId SomeScalar();
  ir::TypeId SomeInteger() { return dice.From({ir::kI8, ir::kI16, ir::kI32, ir::kI64, ir::kI64}); }
  ir::TypeId SomeType() { return types.empty() || dice.OneIn(2) ? SomeScalar() : dice.From(types); }
  // Most are at the edges of the type's range.
  ir::Value SomeConstant(ir::TypeId type);
  ir::ForeignId Foreign(absl::string_view symbol, std::vector<ir::TypeId> params,
                        ir::TypeId result = {},
                        ir::Foreign::Kind kind = ir::Foreign::Kind::kImpure);
  // The prototype of a C function, or of its callback, with no name yet.
  ir::Foreign PrototypeOf(const CFunction& function);
  const Group& SomeGroupOf(ir::TypeId value_type);
  bool FitsInAny(ir::TypeId type) const;
  // The field of a variant that has the sum's own type, if there is one.
  std::optional<uint32_t> RecursiveField(ir::TypeId sum, uint32_t variant) const;

  Dice dice;
  const GeneratorOptions options;
  ir::Module module;
  // The types with parts that values may have. A sum's first variant is not recursive.
  std::vector<ir::TypeId> types;
  // Those of them that are records in a family. If there are any, there is also a bogus `any`, and
  // the type of a record that may hold it.
  std::vector<ir::TypeId> members;
  ir::GlobalId null;
  ir::TypeId nullable_cell;
  std::deque<Group> groups;
  std::vector<CCallee> c_callees;
  std::vector<ir::TypeId> exception;  // What every function that raises raises.
  // Each program leaves out some kinds of statement, so that the others meet more often.
  uint64_t enabled_statements = 0;

  // The functions that coroutines start in. Their argument is a `link`: the stack that made the
  // coroutine, and whether the coroutine has ended.
  std::vector<ir::FunctionId> coroutines;
  ir::TypeId stack, link;
};

}  // namespace ingot::random
