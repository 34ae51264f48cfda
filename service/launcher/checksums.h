// DWARF 5 holds a checksum of each source file, which any edit changes. So the front end puts
// stand-ins into the bitcode, and the launcher puts the real ones into the object.
#pragma once

#include <cstdint>
#include <string>

#include "google/protobuf/repeated_field.h"

namespace ingot::launcher {

inline constexpr size_t kChecksumBytes = 16;

std::string StandInChecksum(uint32_t index);

void PutChecksumsInto(std::string& objects,
                      const google::protobuf::RepeatedPtrField<std::string>& checksums);

}  // namespace ingot::launcher
