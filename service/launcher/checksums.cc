#include "service/launcher/checksums.h"

#include <cstring>

#include "service/cache/key.h"

namespace ingot::launcher {
namespace {

// It is computed, so that no program holds it, not even this one.
std::string CommonStart() {
  const cache::Key digest = cache::Sha256("a checksum goes here");
  return std::string(digest.bytes().substr(0, kChecksumBytes - sizeof(uint32_t)));
}

}  // namespace

std::string StandInChecksum(uint32_t index) {
  return CommonStart().append(reinterpret_cast<const char*>(&index), sizeof index);
}

void PutChecksumsInto(std::string& objects,
                      const google::protobuf::RepeatedPtrField<std::string>& checksums) {
  if (checksums.empty()) return;
  const std::string start = CommonStart();
  for (size_t at = 0; (at = objects.find(start, at)) != objects.npos; at += kChecksumBytes) {
    if (objects.size() - at < kChecksumBytes) return;
    uint32_t index;
    std::memcpy(&index, &objects[at + start.size()], sizeof index);
    if (std::cmp_less(index, checksums.size())) {
      checksums[static_cast<int>(index)].copy(&objects[at], kChecksumBytes);
    }
  }
}

}  // namespace ingot::launcher
