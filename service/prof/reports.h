// The forms in which `ingot prof` shows a profile. A threshold is a percentage of the total.
#pragma once

#include <string>

#include "service/prof/profile.h"

namespace ingot::prof {

std::string Table(const Profile& profile, double threshold);
std::string Json(const Profile& profile);
// Graphviz source.
std::string CallGraph(const Profile& profile, double threshold);
// One HTML page.
std::string FlameGraph(const Profile& profile, const std::string& title);
std::string FoldedStacks(const Profile& profile);
// A gzipped perftools.profiles.Profile.
std::string Pprof(const Profile& profile);

}  // namespace ingot::prof
