#include "service/cache/key.h"

// OpenSSL's EVP interface loads its providers on first use, which costs a short-lived client
// more than all of its hashing. The direct functions use the same assembly.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <endian.h>
#include <openssl/sha.h>

#include "absl/strings/escaping.h"

namespace ingot::cache {
namespace {

class Hasher {
 public:
  Hasher() { SHA256_Init(&context_); }

  void Add(absl::string_view bytes) { SHA256_Update(&context_, bytes.data(), bytes.size()); }

  void AddParts(std::initializer_list<absl::string_view> parts) {
    for (absl::string_view part : parts) {
      const uint64_t size = htole64(part.size());
      SHA256_Update(&context_, &size, sizeof size);
      Add(part);
    }
  }

  Key Finish() {
    Key key;
    SHA256_Final(reinterpret_cast<unsigned char*>(key.data.data()), &context_);
    return key;
  }

 private:
  SHA256_CTX context_;
};

}  // namespace

std::string Key::Hex() const { return absl::BytesToHexString(bytes()); }

Key Sha256(absl::string_view content) {
  Hasher hasher;
  hasher.Add(content);
  return hasher.Finish();
}

Key HashParts(std::initializer_list<absl::string_view> parts) {
  Hasher hasher;
  hasher.AddParts(parts);
  return hasher.Finish();
}

Key MakeKey(absl::string_view kind, absl::string_view tenant,
            std::initializer_list<absl::string_view> parts) {
  Hasher hasher;
  hasher.AddParts({kind, tenant});
  hasher.AddParts(parts);
  return hasher.Finish();
}

}  // namespace ingot::cache
