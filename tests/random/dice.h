// Random choices that are the same with every standard library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace ingot::random {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  size_t Below(size_t count) { return engine_() % count; }
  size_t Between(size_t least, size_t most) { return least + Below(most - least + 1); }
  bool OneIn(size_t count) { return Below(count) == 0; }

  template <typename Items>
  auto From(const Items& items) {
    return std::data(items)[Below(std::size(items))];
  }
  template <typename Item>
  Item From(std::initializer_list<Item> items) {
    return items.begin()[Below(items.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace ingot::random
