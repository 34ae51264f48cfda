#include "service/cache/seal.h"

#include <zstd.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ingot::cache {
namespace {

constexpr absl::string_view kMagic = "IGC1";
// No protobuf message, and so no entry, is larger.
constexpr size_t kMaxValueBytes = size_t{2} << 30;
constexpr int kFastestLevel = 1;

}  // namespace

std::string Compress(absl::string_view bytes) {
  // Making a context costs more than compressing one function's code.
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), bytes.data(),
                                 bytes.size(), kFastestLevel));
  return frame;
}

absl::StatusOr<std::string> Decompress(absl::string_view frame, size_t max_bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN) {
    return absl::InvalidArgumentError("not a Zstandard frame that states its content size");
  }
  if (size > max_bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("compressed data expands to ", size, " bytes; the limit is ", max_bytes));
  }
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), size, frame.data(), frame.size()) != size) {
    return absl::InvalidArgumentError("damaged Zstandard frame");
  }
  return bytes;
}

std::string Seal(const Key& key, absl::string_view value) {
  const std::string frame = Compress(value);
  return absl::StrCat(kMagic, HashParts({key.bytes(), frame}).bytes(), frame);
}

absl::StatusOr<std::string> Unseal(const Key& key, absl::string_view sealed) {
  if (absl::ConsumePrefix(&sealed, kMagic) && sealed.size() >= sizeof(Key)) {
    const absl::string_view frame = sealed.substr(sizeof(Key));
    if (HashParts({key.bytes(), frame}).bytes() == sealed.substr(0, sizeof(Key))) {
      if (auto value = Decompress(frame, kMaxValueBytes); value.ok()) return value;
    }
  }
  return absl::DataLossError(absl::StrCat("cache entry ", key.Hex(), " is damaged"));
}

}  // namespace ingot::cache
