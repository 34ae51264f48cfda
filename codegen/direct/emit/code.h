// The bytes of one function. The encoder writes all but the jumps between blocks, which are put in
// at the end, each in the shortest form that reaches.
#pragma once

#include <memory>
#include <vector>

#include "codegen/direct/emit/object_writer.h"
#include "codegen/direct/machine.h"

namespace ingot::codegen::direct {

class Code {
 public:
  using Label = uint32_t;
  // A place that keeps its meaning as jumps grow.
  struct Point {
    uint32_t encoded = 0, gaps = 0;
  };

  // The labels below `labels` exist from the start.
  Code(const Machine& machine, size_t labels)
      : labels_(labels), encoder_(machine.MakeEncoder(*this)) {}

  Encoder& encoder() const { return *encoder_; }
  Point Here() const { return At(encoder_->bytes().size()); }

  Label NewLabel();
  void Bind(Label label) { labels_[label] = Here(); }
  void Jump(uint32_t condition, Label label);
  void Align(uint32_t alignment);
  // For the encoder. The offset is among its bytes, since the last jump.
  void Relocate(size_t offset, uint32_t type, const Operand& symbol) {
    relocations_.push_back({At(offset), type, symbol});
  }

  // Appends it to the object's text. From then on points have their offsets there.
  void Finish(ObjectWriter& object);
  uint32_t OffsetOf(Point point) const { return start_ + point.encoded + growth_[point.gaps]; }
  uint32_t OffsetOf(Label label) const { return OffsetOf(labels_[label]); }

 private:
  // A jump, or with no label the padding up to a multiple of `condition`.
  struct Gap {
    uint32_t encoded;
    uint32_t condition;
    Label label;
    uint32_t bytes = 0;
  };
  struct Relocation {
    Point point;
    uint32_t type;
    Operand symbol;
  };

  Point At(size_t offset) const {
    return {static_cast<uint32_t>(offset), static_cast<uint32_t>(gaps_.size())};
  }
  int64_t DistanceOf(uint32_t gap) const;
  void Measure();
  void SizeJumps();

  std::vector<Point> labels_;
  std::vector<Gap> gaps_;
  std::vector<Relocation> relocations_;
  std::vector<uint32_t> growth_;  // The bytes of the first so many gaps.
  uint32_t alignment_ = 16;
  uint32_t start_ = 0;
  const std::unique_ptr<Encoder> encoder_;
};

}  // namespace ingot::codegen::direct
