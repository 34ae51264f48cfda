// Reads the numbers and names of WebAssembly's binary format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace ingot::formats::wasm {

// What is wrong with a module. Nearly every step of reading one can fail, and none can go on
// afterwards, so this is thrown. It never leaves this folder: reader.cc makes a status of it.
struct Fault {
  size_t offset = 0;
  std::string message;
  absl::StatusCode code = absl::StatusCode::kInvalidArgument;
  std::string function;
};

template <typename... Parts>
[[noreturn]] void FailAt(size_t offset, const Parts&... parts) {
  throw Fault{offset, absl::StrCat(parts...)};
}

// For a proposal that is no part of what Ingot compiles.
[[noreturn]] inline void RefuseAt(size_t offset, absl::string_view feature) {
  throw Fault{offset, absl::StrCat("Ingot does not compile ", feature),
              absl::StatusCode::kUnimplemented};
}

// Bytes of the module, by their offsets.
struct Range {
  size_t begin = 0, end = 0;
};

class Cursor {
 public:
  Cursor(absl::string_view module, Range range) : module_(module), rest_(range) {}

  size_t offset() const { return rest_.begin; }
  size_t left() const { return rest_.end - rest_.begin; }
  bool AtEnd() const { return left() == 0; }

  uint8_t Peek() const {
    if (AtEnd()) FailAt(offset(), "unexpected end");
    return module_[offset()];
  }
  uint8_t Byte() {
    const uint8_t byte = Peek();
    ++rest_.begin;
    return byte;
  }
  // Takes the next byte if it is this one.
  bool Accept(uint8_t byte) { return Peek() == byte && Byte() == byte; }

  // In LEB128, of at most so many bits.
  uint64_t Unsigned(uint32_t bits);
  int64_t Signed(uint32_t bits);
  uint32_t U32() { return Unsigned(32); }
  // Little-endian.
  uint64_t Fixed(size_t bytes);
  // The length of a vector of `what`, each of which takes at least a byte.
  uint32_t Count(absl::string_view what, uint32_t limit = UINT32_MAX);

  // Passes over a length and that many bytes.
  Range Sized();
  absl::string_view Bytes();
  absl::string_view Name();

 private:
  absl::string_view module_;
  Range rest_;
};

}  // namespace ingot::formats::wasm
