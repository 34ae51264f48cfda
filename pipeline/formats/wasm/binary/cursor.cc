#include "pipeline/formats/wasm/binary/cursor.h"

#include "pipeline/support/utf8.h"

namespace ingot::formats::wasm {
namespace {

constexpr uint8_t kMore = 0x80, kSign = 0x40;
constexpr uint32_t kBitsInAByte = 7;

}  // namespace

uint64_t Cursor::Unsigned(uint32_t bits) {
  const size_t start = offset();
  unsigned __int128 value = 0;
  for (uint32_t shift = 0; shift < bits; shift += kBitsInAByte) {
    const uint8_t byte = Byte();
    value |= static_cast<unsigned __int128>(byte & ~kMore) << shift;
    if ((byte & kMore) != 0) continue;
    if (value >> bits != 0) FailAt(start, "integer too large");
    return value;
  }
  FailAt(start, "integer representation too long");
}

int64_t Cursor::Signed(uint32_t bits) {
  const size_t start = offset();
  __int128 value = 0;
  for (uint32_t shift = 0; shift < bits; shift += kBitsInAByte) {
    const uint8_t byte = Byte();
    value |= static_cast<__int128>(byte & ~kMore) << shift;
    if ((byte & kMore) != 0) continue;
    if ((byte & kSign) != 0) value -= __int128{1} << (shift + kBitsInAByte);
    const __int128 half = __int128{1} << (bits - 1);
    if (value < -half || value >= half) FailAt(start, "integer too large");
    return static_cast<int64_t>(value);
  }
  FailAt(start, "integer representation too long");
}

uint64_t Cursor::Fixed(size_t bytes) {
  uint64_t value = 0;
  for (size_t index = 0; index < bytes; ++index) value |= uint64_t{Byte()} << 8 * index;
  return value;
}

uint32_t Cursor::Count(absl::string_view what, uint32_t limit) {
  const size_t start = offset();
  const uint32_t count = U32();
  if (count > left())
    FailAt(start, "length out of bounds: there is no room for ", count, " ", what);
  if (count > limit) FailAt(start, "more than the limit of ", limit, " ", what);
  return count;
}

Range Cursor::Sized() {
  const size_t bytes = Count("bytes");
  rest_.begin += bytes;
  return {offset() - bytes, offset()};
}

absl::string_view Cursor::Bytes() {
  const Range range = Sized();
  return module_.substr(range.begin, range.end - range.begin);
}

absl::string_view Cursor::Name() {
  const size_t start = offset();
  const absl::string_view name = Bytes();
  if (!IsUtf8(name)) FailAt(start, "malformed UTF-8 encoding");
  return name;
}

}  // namespace ingot::formats::wasm
