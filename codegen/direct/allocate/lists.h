// Many lists in one array.
#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/types/span.h"

namespace ingot::codegen::direct {

template <typename Item>
class Lists {
 public:
  using Entries = std::vector<std::pair<uint32_t, Item>>;  // A list's number, and an item of it.

  Lists() = default;
  // The items of a list keep their order.
  Lists(size_t count, const Entries& entries) : starts_(count + 2, 0), items_(entries.size()) {
    for (const auto& entry : entries) ++starts_[entry.first + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const auto& [list, item] : entries) items_[starts_[list + 1]++] = item;
  }

  absl::Span<const Item> operator[](uint32_t list) const {
    return {items_.data() + starts_[list], starts_[list + 1] - starts_[list]};
  }

 private:
  std::vector<uint32_t> starts_;
  std::vector<Item> items_;
};

}  // namespace ingot::codegen::direct
