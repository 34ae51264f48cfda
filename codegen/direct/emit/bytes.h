// Appends numbers to the contents of a section, in little-endian forms.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

#include "absl/strings/string_view.h"

namespace ingot::codegen::direct {

template <typename Record>
void Put(std::string& bytes, const Record& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

template <typename Record>
void PutAt(std::string& bytes, size_t offset, const Record& record) {
  std::memcpy(bytes.data() + offset, &record, sizeof record);
}

inline void PutText(std::string& bytes, absl::string_view text) {
  text = text.substr(0, text.find('\0'));
  bytes.append(text.data(), text.size()).push_back('\0');
}

// LEB128.
inline void PutUnsigned(std::string& bytes, uint64_t number) {
  for (; number >= 0x80; number >>= 7) Put<uint8_t>(bytes, number | 0x80);
  Put<uint8_t>(bytes, number);
}
inline void PutSigned(std::string& bytes, int64_t number) {
  for (; number < -0x40 || number >= 0x40; number >>= 7) Put<uint8_t>(bytes, number | 0x80);
  Put<uint8_t>(bytes, number & 0x7F);
}

// A record that starts with the 32-bit length of its rest. Gives where the rest starts.
inline size_t OpenRecord(std::string& bytes) {
  Put<uint32_t>(bytes, 0);
  return bytes.size();
}
inline void CloseRecord(std::string& bytes, size_t rest) {
  PutAt<uint32_t>(bytes, rest - sizeof(uint32_t), bytes.size() - rest);
}

}  // namespace ingot::codegen::direct
