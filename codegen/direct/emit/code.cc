#include "codegen/direct/emit/code.h"

#include <algorithm>

namespace ingot::codegen::direct {

Code::Label Code::NewLabel() {
  labels_.emplace_back();
  return labels_.size() - 1;
}

void Code::Jump(uint32_t condition, Label label) {
  gaps_.push_back({Here().encoded, condition, label, encoder_->JumpBytes(condition, 0)});
}

void Code::Align(uint32_t alignment) {
  alignment_ = std::max(alignment_, alignment);
  gaps_.push_back({Here().encoded, alignment, kNone});
}

int64_t Code::DistanceOf(uint32_t gap) const {
  return int64_t{OffsetOf(gaps_[gap].label)} - OffsetOf(Point{gaps_[gap].encoded, gap});
}

void Code::Measure() {
  for (size_t index = 0; index < gaps_.size(); ++index) {
    Gap& gap = gaps_[index];
    if (gap.label == kNone) gap.bytes = -(gap.encoded + growth_[index]) % gap.condition;
    growth_[index + 1] = growth_[index] + gap.bytes;
  }
}

// Jumps only grow. One that grows may push another out of reach, and if that goes on for long, all
// take their longest form.
void Code::SizeJumps() {
  constexpr int kMostRounds = 10;
  growth_.assign(gaps_.size() + 1, 0);
  bool has_grown = true;
  for (int round = 0; has_grown; ++round) {
    Measure();
    has_grown = false;
    for (uint32_t index = 0; index < gaps_.size(); ++index) {
      Gap& gap = gaps_[index];
      if (gap.label == kNone) continue;
      const uint32_t bytes =
          encoder_->JumpBytes(gap.condition, round < kMostRounds ? DistanceOf(index) : INT32_MAX);
      has_grown |= bytes > gap.bytes;
      gap.bytes = std::max(gap.bytes, bytes);
    }
  }
}

void Code::Finish(ObjectWriter& object) {
  start_ = object.Align(Section::kText, alignment_);
  SizeJumps();
  const absl::string_view encoded = encoder_->bytes();
  std::string& text = object.Bytes(Section::kText);
  text.resize(OffsetOf(Here()));
  char* next = text.data() + start_;
  size_t copied = 0;
  for (uint32_t index = 0; index < gaps_.size(); ++index) {
    const Gap& gap = gaps_[index];
    next = std::copy(encoded.begin() + copied, encoded.begin() + gap.encoded, next);
    copied = gap.encoded;
    if (gap.label == kNone) {
      encoder_->WritePadding({next, gap.bytes});
    } else {
      encoder_->WriteJump(gap.condition, DistanceOf(index), {next, gap.bytes});
    }
    next += gap.bytes;
  }
  std::copy(encoded.begin() + copied, encoded.end(), next);
  for (const auto& [point, type, symbol] : relocations_) {
    object.Relocate(Section::kText, OffsetOf(point), type, symbol);
  }
}

}  // namespace ingot::codegen::direct
