#include "service/engine/source_records.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/status_macros.h"

namespace ingot::server {
namespace {

constexpr int kMaxRecords = 64;
constexpr size_t kMaxRecordBytes = 2 << 20;
// Records past this are reported as missing.
constexpr size_t kMaxReplyBytes = 16 << 20;

bool IsKey(absl::string_view bytes) { return bytes.size() == sizeof(cache::Key); }

cache::Key KeyOfLinks(absl::string_view tenant, absl::string_view key) {
  return cache::MakeKey("source-links/1", tenant, {key});
}

absl::Status Check(const v1::SourceRecords& records) {
  if (records.records_size() > kMaxRecords) {
    return absl::InvalidArgumentError(absl::StrCat("there are over ", kMaxRecords, " records"));
  }
  for (const v1::SourceRecords::Record& record : records.records()) {
    if (!IsKey(record.key()) || record.value().size() > kMaxRecordBytes) {
      return absl::InvalidArgumentError(
          "a source record needs a key of 32 bytes, and a value of at most 2 MiB");
    }
    if (record.links_size() > kMaxRecords || !std::ranges::all_of(record.links(), IsKey)) {
      return absl::InvalidArgumentError(
          absl::StrCat("a source record has at most ", kMaxRecords, " links, of 32 bytes each"));
    }
  }
  return absl::OkStatus();
}

// Gathers the records of one answer.
class Answer {
 public:
  Answer(cache::TieredCache& cache, const std::string& tenant) : cache_(cache), tenant_(tenant) {}

  // Returns the links of the first, if they are wanted. They come in the same batch.
  std::vector<std::string> Add(const std::vector<std::string>& keys, bool wants_links) {
    if (keys.empty()) return {};
    std::vector<cache::Key> wanted;
    for (const std::string& key : keys) wanted.push_back(KeyOfSourceRecord(tenant_, key));
    if (wants_links) wanted.push_back(KeyOfLinks(tenant_, keys.front()));
    const std::vector<cache::TieredCache::Found> found = cache_.Get("source", tenant_, wanted);
    for (size_t i = 0; i < keys.size(); ++i) {
      v1::SourceRecords::Record& record = *records_.add_records();
      record.set_key(keys[i]);
      if (found[i].value == nullptr || found[i].value->size() > room_) continue;
      record.set_value(*found[i].value);
      room_ -= found[i].value->size();
    }
    if (!wants_links || found.back().value == nullptr) return {};
    return absl::StrSplit(*found.back().value, absl::ByLength(sizeof(cache::Key)));
  }

  v1::SourceRecords Take() { return std::move(records_); }

 private:
  cache::TieredCache& cache_;
  const std::string& tenant_;
  v1::SourceRecords records_;
  size_t room_ = kMaxReplyBytes;
};

}  // namespace

cache::Key KeyOfSourceRecord(absl::string_view tenant, absl::string_view key) {
  return cache::MakeKey("source/1", tenant, {key});
}

absl::StatusOr<v1::SourceRecords> GetSourceRecords(cache::TieredCache& cache, const Caller& caller,
                                                   const v1::SourceRecords& keys) {
  INGOT_RETURN_IF_ERROR(Check(keys));
  std::vector<std::string> named;
  for (const v1::SourceRecords::Record& record : keys.records()) named.push_back(record.key());
  Answer answer(cache, caller.tenant);
  const std::vector<std::string> linked = answer.Add(named, keys.follow_links());
  answer.Add(linked, /*wants_links=*/false);
  return answer.Take();
}

absl::Status PutSourceRecords(cache::TieredCache& cache, const Caller& caller,
                              const v1::SourceRecords& records) {
  if (!caller.may_write_source_keys) {
    return absl::PermissionDeniedError("this token may not write source records");
  }
  INGOT_RETURN_IF_ERROR(Check(records));
  std::vector<cache::Entry> entries;
  for (const v1::SourceRecords::Record& record : records.records()) {
    entries.push_back(
        {KeyOfSourceRecord(caller.tenant, record.key()), cache::MakeValue(record.value())});
    if (record.links().empty()) continue;
    entries.push_back({KeyOfLinks(caller.tenant, record.key()),
                       cache::MakeValue(absl::StrJoin(record.links(), ""))});
  }
  cache.Put("source", caller.tenant, entries);
  return absl::OkStatus();
}

}  // namespace ingot::server
