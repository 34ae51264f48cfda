#include "service/launcher/shelf.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "service/cache/seal.h"

namespace ingot::launcher {
namespace {

constexpr int kMostLists = 8, kMostResults = 128;
constexpr size_t kMaxManifestBytes = 1 << 20;
// Even one that does not compress fits in a record.
constexpr uint64_t kSliceBytes = 2000 << 10;
constexpr uint64_t kMaxContentBytes = uint64_t{1} << 30;
// What fits in one answer of a server: a result and eight slices.
constexpr int kRecordsPerCall = 9;
constexpr int kMostLinks = 64;
// Older results travel with the manifest too, while together they are this small.
constexpr uint64_t kMostSpareBytes = 512 << 10;

// Of the result, and then of each slice.
std::vector<std::string> KeysOf(const v1::Manifest::Result& name) {
  std::vector<std::string> keys = {name.key(), name.content_key()};
  for (uint64_t start = kSliceBytes; start < name.content_size(); start += kSliceBytes) {
    keys.emplace_back(cache::HashParts({name.content_key(), absl::StrCat(start)}).bytes());
  }
  return keys;
}

bool IsWellFormed(const v1::Manifest::Result& name) {
  return name.key().size() == sizeof(cache::Key) && name.content_size() <= kMaxContentBytes &&
         name.content_key().size() == sizeof(cache::Key);
}

void AddLinks(const v1::Manifest& manifest, v1::SourceRecords::Record& record) {
  uint64_t spare_bytes = 0;
  for (const v1::Manifest::Result& name : manifest.results()) {
    if (!record.links().empty()) spare_bytes += name.content_size();
    if (spare_bytes > kMostSpareBytes) return;
    for (const std::string& key : KeysOf(name)) {
      if (record.links_size() < kMostLinks) record.add_links(key);
    }
  }
}

}  // namespace

void Parcel::Pack(absl::string_view content) {
  name.set_content_size(content.size());
  slices.clear();
  for (uint64_t start = 0; start == 0 || start < content.size(); start += kSliceBytes) {
    slices.push_back(cache::Compress(content.substr(start, kSliceBytes)));
  }
}

std::optional<std::string> Parcel::Unpack() const {
  std::string content;
  if (slices.size() > 1) content.reserve(name.content_size());
  for (const std::string& slice : slices) {
    absl::StatusOr<std::string> bytes = cache::Decompress(slice, kSliceBytes);
    if (!bytes.ok()) return std::nullopt;
    slices.size() > 1 ? content += * bytes : content = *std::move(bytes);
  }
  uint64_t unclaimed = content.size();
  for (const v1::StoredResult::File& file : result.files()) {
    if (file.size() > unclaimed) return std::nullopt;
    unclaimed -= file.size();
  }
  if (unclaimed > 0 || content.size() != name.content_size()) return std::nullopt;
  return content;
}

void Shelf::Fetch(const std::vector<std::string>& keys, bool follow_links) {
  for (auto key = keys.begin(); key != keys.end() && trouble_.ok();) {
    v1::SourceRecords question;
    question.set_follow_links(follow_links);
    for (; key != keys.end() && question.records_size() < kRecordsPerCall; ++key) {
      if (!fetched_.contains(*key)) question.add_records()->set_key(*key);
    }
    if (question.records().empty()) return;
    absl::StatusOr<v1::SourceRecords> answer = store_.Get(command_.bytes(), std::move(question));
    trouble_ = answer.status();
    if (!answer.ok()) return;
    for (v1::SourceRecords::Record& record : *answer->mutable_records()) {
      if (!record.value().empty()) fetched_[record.key()] = std::move(*record.mutable_value());
    }
  }
}

const v1::Manifest& Shelf::manifest() {
  if (manifest_) return *manifest_;
  const std::string key(command_.bytes());
  Fetch({key}, /*follow_links=*/true);
  const bool is_sound = manifest_.emplace().ParseFromString(fetched_[key]) &&
                        std::ranges::all_of(manifest_->results(), IsWellFormed);
  if (!is_sound) manifest_->Clear();
  return *manifest_;
}

std::optional<Parcel> Shelf::Take(const cache::Key& key) {
  const auto& names = manifest().results();
  const auto name = std::ranges::find(names, key.bytes(), &v1::Manifest::Result::key);
  if (name == names.end()) return std::nullopt;
  const std::vector<std::string> keys = KeysOf(*name);
  Fetch(keys, /*follow_links=*/false);
  if (!std::ranges::all_of(keys, [&](const auto& each) { return fetched_.contains(each); })) {
    return std::nullopt;
  }
  Parcel parcel{.name = *name};
  if (!parcel.result.ParseFromString(fetched_[keys.front()])) return std::nullopt;
  for (size_t i = 1; i < keys.size(); ++i) {
    parcel.slices.push_back(std::move(fetched_.extract(keys[i]).mapped()));
  }
  return parcel;
}

v1::Manifest Shelf::ManifestWith(const Parcel& parcel) {
  v1::Manifest changed;
  changed.add_lists(parcel.list);
  *changed.add_results() = parcel.name;
  for (const std::string& list : manifest().lists()) {
    const bool fits = changed.lists_size() < kMostLists &&
                      changed.ByteSizeLong() + list.size() < kMaxManifestBytes;
    if (fits && list != parcel.list) changed.add_lists(list);
  }
  for (const v1::Manifest::Result& name : manifest().results()) {
    if (changed.results_size() == kMostResults) break;
    if (name.key() != parcel.name.key()) *changed.add_results() = name;
  }
  return changed;
}

void Shelf::Put(const Parcel& parcel) {
  const v1::Manifest changed = ManifestWith(parcel);
  if (!trouble_.ok() || !IsWellFormed(parcel.name)) return;
  v1::SourceRecords records;
  const auto add = [&](absl::string_view key, std::string value) -> v1::SourceRecords::Record& {
    v1::SourceRecords::Record& record = *records.add_records();
    record.set_key(std::string(key));
    record.set_value(std::move(value));
    return record;
  };
  const std::vector<std::string> keys = KeysOf(parcel.name);
  add(keys.front(), parcel.result.SerializeAsString());
  for (size_t i = 1; i < keys.size(); ++i) add(keys[i], parcel.slices[i - 1]);
  // Last, so that nobody is led to a record that is not there yet.
  AddLinks(changed, add(command_.bytes(), changed.SerializeAsString()));
  store_.Put(command_.bytes(), std::move(records));
}

}  // namespace ingot::launcher
