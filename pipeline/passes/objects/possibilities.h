// What a value may be, as the flow of objects through a sealed module tells.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "pipeline/passes/ir_names.h"

namespace ingot::passes {

// A static object, the code of a function, or a kind of objects that the program makes.
struct Origin {
  TypeId type;
  GlobalId global;
  FunctionId function;
};

struct Possibilities {
  bool may_be_bogus = false;
  bool may_be_integer = false;
  // There were too many origins to list. It may be any object whose type extends `bound`, or any
  // at all if that is invalid.
  bool is_vague = false;
  TypeId bound;
  absl::InlinedVector<uint32_t, 2> origins;  // Rising indexes into Origins.

  bool may_be_object() const { return is_vague || !origins.empty(); }
  // The code that gives such a value never runs.
  bool is_nothing() const { return !may_be_bogus && !may_be_integer && !may_be_object(); }
  friend bool operator==(const Possibilities&, const Possibilities&) = default;
};

// The table of origins, and the arithmetic on sets of them. Thread-compatible.
class Origins {
 public:
  Origins(const ir::TypeTable& types, size_t most_listed)
      : types_(types), most_listed_(most_listed) {}

  uint32_t Add(const Origin& origin) {
    origins_.push_back(origin);
    return origins_.size() - 1;
  }
  const Origin& operator[](uint32_t index) const { return origins_[index]; }

  // Tells whether `into` changed, which it can do only a bounded number of times.
  bool Join(Possibilities& into, const Possibilities& more) const;
  // The part of `all` that has this type or one that extends it. A bogus value stays.
  Possibilities Within(const Possibilities& all, TypeId type) const;
  // Whether all the objects and integers of `all` would pass a cast to this type.
  bool AreAllWithin(const Possibilities& all, TypeId type) const;

 private:
  TypeId CommonAncestor(TypeId one, TypeId other) const;

  const ir::TypeTable& types_;
  const size_t most_listed_;
  std::vector<Origin> origins_;
};

}  // namespace ingot::passes
