// What `layout` settles for the whole module, before it rewrites the functions in parallel.
#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "pipeline/passes/ir_names.h"
#include "pipeline/passes/memory/representation.h"
#include "pipeline/passes/memory/tag_tests.h"

namespace ingot::passes {

struct LayoutPlan {
  IdVector<TypeId, Representation> representations;
  // For each code type, that of the lowered signature.
  IdVector<TypeId, TypeId> code_types;
  // What stands for each global; nothing if it holds no information.
  IdVector<GlobalId, std::optional<Value>> globals;
  // The runtime's functions behind some operations.
  ir::ForeignId weak_new, stack_new, stack_current, stack_switch, coroutine_entry, identity_hash;
  // For each type that a cast tests for.
  absl::flat_hash_map<TypeId, TagTest> tag_tests;

  TypeId Lowered(TypeId type) const { return representations[type].type; }
};

// Rewrites the calls and entry points that pass structs by value, as c_struct.h describes.
void FlattenStructs(Module& module);

// Gives the function a lowered body. The module's declarations must not be lowered yet.
void LayOutBody(const Module& module, const LayoutPlan& plan, Function& function);

}  // namespace ingot::passes
