#include "pipeline/passes/objects/possibilities.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

namespace ingot::passes {

TypeId Origins::CommonAncestor(TypeId one, TypeId other) const {
  if (!other.valid()) return {};
  while (one.valid() && !types_.IsSubtype(other, one)) one = types_[one].parent;
  return one;
}

bool Origins::Join(Possibilities& into, const Possibilities& more) const {
  Possibilities both{.may_be_bogus = into.may_be_bogus || more.may_be_bogus,
                     .may_be_integer = into.may_be_integer || more.may_be_integer};
  std::ranges::set_union(into.origins, more.origins, std::back_inserter(both.origins));
  both.is_vague = into.is_vague || more.is_vague || both.origins.size() > most_listed_;
  if (both.is_vague) {
    std::optional<TypeId> bound;
    const auto cover = [&](TypeId type) { bound = bound ? CommonAncestor(*bound, type) : type; };
    if (into.is_vague) cover(into.bound);
    if (more.is_vague) cover(more.bound);
    for (const uint32_t origin : std::exchange(both.origins, {})) cover(origins_[origin].type);
    both.bound = *bound;
  }
  if (both == into) return false;
  into = std::move(both);
  return true;
}

Possibilities Origins::Within(const Possibilities& all, TypeId type) const {
  Possibilities part{.may_be_bogus = all.may_be_bogus,
                     .may_be_integer = all.may_be_integer && type == ir::kI64};
  if (type == ir::kI64) return part;
  for (const uint32_t origin : all.origins) {
    if (types_.IsSubtype(origins_[origin].type, type)) part.origins.push_back(origin);
  }
  if (!all.is_vague) return part;
  if (all.bound.valid() && types_.IsSubtype(all.bound, type)) {
    part.bound = all.bound;
  } else if (!all.bound.valid() || types_.IsSubtype(type, all.bound)) {
    part.bound = type;
  }
  part.is_vague = part.bound.valid();
  return part;
}

bool Origins::AreAllWithin(const Possibilities& all, TypeId type) const {
  return Within(all, type) == all;
}

}  // namespace ingot::passes
