// The step `use-profile`. Before the passes, it turns an edge profile into the `runs` of functions
// and the weights of edges.
#pragma once

#include <cstddef>

#include "pipeline/passes/ir_names.h"
#include "pipeline/passes/profile/edge_profile.h"

namespace ingot::passes {

struct ProfileMatch {
  size_t same_functions = 0;
  // Of those that the profile lacks: the ones in which some branches were found, and the others.
  size_t changed_functions = 0, unknown_functions = 0;
};

// A profile of another program is no error. It only makes the code slower.
ProfileMatch UseProfile(Module& module, const EdgeProfile& profile);

}  // namespace ingot::passes
