// The forms in memory that compiled code shares with the runtime, as every generator needs them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "codegen/target/c_abi.h"
#include "ingot/abi.h"
#include "pipeline/ir/module.h"
#include "pipeline/ir/object_shape.h"

namespace ingot::codegen {

// An object's header comes just before the address that a reference holds.
inline constexpr int64_t kHeaderBytes = kWordBytes;
inline constexpr int64_t kTagOffset = INGOT_HEADER_TAG_SHIFT / 8 - kHeaderBytes;

// Code that makes an object whose shape has a bitmap must name this symbol.
inline constexpr char kMixedRecords[] = "ingot_mixed_records_v2";
// And code that uses a guarded memory this one.
inline constexpr char kGuardedMemories[] = "ingot_guarded_memories_v2";
// A variable of the profiler's, which a signal handler reads.
inline constexpr char kProfileField[] = "ingot_profile_current";
// A unit that names it defines it for itself: a C function that calls (code, any, any) -> any.
inline constexpr char kCoroutineEntry[] = "ingot_coroutine_entry";

// A value in an object, counted from the start of the header.
struct Member {
  uint32_t offset;
  ir::Value value;
};

// The words that describe an object: its header, and perhaps its length or its bitmap.
absl::InlinedVector<Member, 2> DescriptionOf(const ir::ObjectShape& shape, uint32_t tag);

// A global that a unit defines. Its `bytes` follow the members, and zeros fill the rest.
struct StaticForm {
  explicit StaticForm(const ir::Global& global);

  std::vector<Member> members;  // By offset.
  uint32_t size = 0;
  bool is_mixed = false;
  bool is_root = false;  // The collector must look into it.
};

// The words that follow a frame's slots on the shadow stack.
struct FrameForm {
  explicit FrameForm(absl::Span<const uint32_t> live_slots);

  uint32_t slots = 0;
  absl::InlinedVector<uint64_t, 2> words;  // None if no slot is live.
};

// Says where each value of a list travels, alike at both ends of a call: see Convention.
class Places {
 public:
  explicit Places(Registers registers) : end_(registers) {}

  // The floats are numbered after the integers.
  std::optional<uint32_t> NextRegister(bool is_float);
  // An offset in IngotContext.
  uint32_t NextTransfer(bool is_vector);

 private:
  Registers end_;
  Registers used_ = {};
  uint32_t words_ = 0;
};

}  // namespace ingot::codegen
