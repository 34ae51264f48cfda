// What one store holds for one command, and in which records.
//
//   the command's key     -> Manifest: the lists of lookups, and the results that there are
//   a result's key        -> StoredResult
//   the key of its files  -> their bytes, in compressed slices
//
// The manifest links to its newest results, so a server sends those along with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "ingot/v1/launcher.pb.h"
#include "service/cache/key.h"
#include "service/launcher/record_store.h"

namespace ingot::launcher {

// A result, as it is stored.
struct Parcel {
  v1::Manifest::Result name;
  // A serialized LookupList.
  std::string list;
  v1::StoredResult result;
  std::vector<std::string> slices;

  // Sets the slices, and the size in the name.
  void Pack(absl::string_view content);
  // Nothing if the parts do not fit together.
  std::optional<std::string> Unpack() const;
};

// A store that fails counts as empty, and gets nothing. Not thread-safe.
class Shelf {
 public:
  Shelf(RecordStore& store, const cache::Key& command) : store_(store), command_(command) {}

  // The first call reads it.
  const v1::Manifest& manifest();

  // Without its list.
  std::optional<Parcel> Take(const cache::Key& key);

  void Put(const Parcel& parcel);

  // How the store failed, if it did.
  const absl::Status& trouble() const { return trouble_; }

 private:
  // Reads those that no earlier answer held.
  void Fetch(const std::vector<std::string>& keys, bool follow_links);
  v1::Manifest ManifestWith(const Parcel& parcel);

  RecordStore& store_;
  const cache::Key command_;
  std::optional<v1::Manifest> manifest_;
  absl::flat_hash_map<std::string, std::string> fetched_;
  absl::Status trouble_;
};

}  // namespace ingot::launcher
