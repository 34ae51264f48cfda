// The cache tier in memory.
#pragma once

#include <cstdint>
#include <memory>

#include "service/cache/tier.h"

namespace ingot::cache {

// A tier that keeps the most recently used `max_bytes` of values in this process.
std::unique_ptr<Tier> MakeMemoryTier(uint64_t max_bytes);

}  // namespace ingot::cache
