// The cache that spares the compiler: from a command and the files that it reads to all that it
// did.
//
// The key of a command covers its words and its source, and leads to the lists of what its recent
// compiles looked up. The key of a result covers the command, one list, and the answers here. A
// result that is bound to its checkout has the roots in its key too.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ingot/v1/launcher.pb.h"
#include "service/cache/key.h"
#include "service/launcher/answers.h"
#include "service/launcher/checkout.h"
#include "service/launcher/command_line.h"
#include "service/launcher/shelf.h"

namespace ingot::launcher {

// Names and values, for --explain.
using KeyParts = std::vector<std::pair<std::string, std::string>>;

// What a compile did, with the real roots in its paths.
struct Outcome {
  v1::StoredResult result;
  // The bytes of the result's files, one after another.
  std::string content;
  // Names the content, in reports and for a purge.
  cache::Key key;
};

// What a compile that has just run depends on.
struct Evidence {
  // With the real roots, and with the answers and stamps that are known.
  v1::LookupList lookups;
  // As in Findings.
  std::string unrepeatable, tie;
  // See StoredResult.made_at.
  bool needs_proof = false;
  // The result is a precompiled header, and neither this nor `needs_proof` ties what is made with
  // it.
  bool has_origin = false;
};

struct Stores {
  const FileDigests& digests;
  RecordStore& local;
  // Null if there is none.
  RecordStore* server = nullptr;
};

// For one command. Not thread-safe. What it is given must outlive it.
class SourceCache {
 public:
  struct Hit {
    Outcome outcome;
    // "local" or "server".
    const char* tier;
  };

  // `tools` are parts of the key that tell what runs the command.
  SourceCache(const Stores& stores, KeyParts tools, const CommandLine& line,
              const Checkout& checkout);

  // `proves` tells whether the roots stay out of the preprocessed source. It is seldom called.
  std::optional<Hit> Find(absl::FunctionRef<bool()> proves);

  // Stores nothing if a file is no longer what the compiler read.
  void Store(Outcome outcome, Evidence evidence);

  // After Find or Store, once the files are written. See Answers.
  void NoteOrigin(const v1::StoredResult& result);
  bool HasOrigin(const std::string& header);

  // How the server failed, if it did.
  absl::Status trouble() const { return server_ ? server_->trouble() : absl::OkStatus(); }

  // What the key of the result that was found or stored is made of.
  KeyParts Explain();

 private:
  std::optional<Outcome> FindIn(Shelf& shelf, absl::FunctionRef<bool()> proves);
  cache::Key KeyOf(const std::string& list_bytes, const v1::LookupList& list);
  cache::Key BoundKey(const cache::Key& key) const;
  std::string DigestOfRoots() const;
  // A path of the list that does not move with a checkout, but that this one would take for its
  // own, as a prefix map would.
  std::optional<std::string> FindOverlap(const v1::LookupList& list) const;
  // Sets `used_list_`. Returns what has changed since the compiler asked, if anything.
  std::string TakeLookups(v1::LookupList asked);
  std::string Origin();

  const Stores stores_;
  const CommandLine& line_;
  const Checkout& checkout_;
  std::optional<Answers> answers_;
  KeyParts command_parts_;
  const cache::Key command_key_;
  Shelf local_;
  std::optional<Shelf> server_;
  std::optional<bool> is_proven_;
  v1::LookupList used_list_;
  bool is_bound_ = false;
  std::string tie_to_root_;
};

}  // namespace ingot::launcher
