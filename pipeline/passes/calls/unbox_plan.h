// Chooses the parameters and results that `unbox` passes as their fields.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "pipeline/passes/pass.h"

namespace ingot::passes {

struct UnboxOptions : Options {
  bool sums = Flag("sums", true, "Also pass a sum as its variant and fields.");
  uint64_t max_fields =
      Number("max-fields", 8, {.most = 100}, "The most values that may stand for one object.");
  uint64_t max_params = Number("max-params", 12, {.most = 1000},
                               "The most parameters, or results, that it leaves a function with.");
};

// What stands for an object: for a sum first its variant as an i32, and then the fields that
// something reads.
struct Unboxed {
  struct Field {
    uint32_t variant, index;
    TypeId type;
    friend auto operator<=>(const Field&, const Field&) = default;
  };
  bool has_tag = false;
  std::vector<Field> fields;  // Sorted.
};

// Plain data.
struct UnboxPlan {
  static constexpr uint32_t kBoxed = UINT32_MAX;

  // Indexes into `forms`, or kBoxed.
  struct OfFunction {
    IdVector<ValueId, uint32_t> values;  // Only parameters of blocks are ever unboxed.
    std::vector<uint32_t> params, results;
  };
  IdVector<FunctionId, OfFunction> functions;
  std::vector<Unboxed> forms;
};

// An unboxed value is used only by `get` and `switch`, or passed on to another one. What is passed
// to it can always be taken apart. The return edge of each direct call must have a block of its
// own.
UnboxPlan PlanUnboxing(const Module& module, ModuleContext& context, const UnboxOptions& options);

struct VariantField {
  TypeId sum;
  uint32_t variant, index;
  friend auto operator<=>(const VariantField&, const VariantField&) = default;
};

// Of some immutable fields that hold records: those for which storing the record's own fields saves
// an allocation, and from which `unbox` could then pass them on wherever they go.
std::set<VariantField> ChooseFlatFields(const Module& module, ModuleContext& context,
                                        const std::set<VariantField>& candidates);

}  // namespace ingot::passes
