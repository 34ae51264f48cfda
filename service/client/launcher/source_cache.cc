#include "service/client/launcher/source_cache.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/clang/lookup_answers.h"
#include "pipeline/ir/status_macros.h"

namespace ingot::launcher {
namespace {

constexpr int kMaxLists = 8;
constexpr size_t kMaxManifestBytes = 1 << 20;

// What Clang reads from the environment on the way to an object.
constexpr const char* kVariables[] = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH",
                                      "SOURCE_DATE_EPOCH", "CLANG_NO_DEFAULT_CONFIG"};
// These shape its warnings on a terminal.
constexpr const char* kTerminalVariables[] = {"TERM", "NO_COLOR", "COLUMNS"};

// Like Clang, this takes $PWD if that names the folder.
std::string CurrentFolder() {
  const std::unique_ptr<char, decltype(&free)> name(get_current_dir_name(), free);
  return name == nullptr ? "" : name.get();
}

void AddRecord(v1::SourceRecords& records, const cache::Key& key, std::string value = "") {
  v1::SourceRecords::Record& record = *records.add_records();
  record.set_key(std::string(key.bytes()));
  record.set_value(std::move(value));
}

}  // namespace

SourceCache::SourceCache(client::Compiler& service, const std::string& tools,
                         const std::string& program, const CommandLine& line,
                         const std::string& base)
    : service_(service) {
  const std::string folder = CurrentFolder();
  checkout_ = Checkout(folder, line.source, base);
  DescribeCommand(tools, program, line, folder);
  if (std::ranges::any_of(command_parts_,
                          [&](const auto& part) { return checkout_.IsTiedBy(part.second); })) {
    checkout_ = Checkout();
    DescribeCommand(tools, program, line, folder);
  }
  std::string text;
  for (const auto& [name, value] : command_parts_) {
    absl::StrAppend(&text, name, " ", value.size(), " ", value);
  }
  command_key_ = cache::HashParts({"command/1", text});
}

void SourceCache::DescribeCommand(const std::string& tools, const std::string& program,
                                  const CommandLine& line, const std::string& folder) {
  command_parts_ = {
      {"tools", tools}, {"compiler", program}, {"folder", checkout_.HidePath(folder)}};
  for (const std::string& word : line.words) {
    command_parts_.emplace_back("argument", checkout_.HideArgument(word));
  }
  const auto add_variable = [&](const char* name) {
    if (const char* value = getenv(name)) {
      command_parts_.emplace_back("variable", absl::StrCat(name, "=", value));
    }
  };
  std::ranges::for_each(kVariables, add_variable);
  if (isatty(STDERR_FILENO)) {
    command_parts_.emplace_back("terminal", "yes");
    std::ranges::for_each(kTerminalVariables, add_variable);
  }
}

cache::Key SourceCache::KeyOfAnswers(const v1::LookupList& list) {
  std::string text;
  absl::flat_hash_map<std::pair<dev_t, ino_t>, size_t> number_of_file;
  for (const v1::Lookup& lookup : list.lookups()) {
    const Observation& seen = observer_.Observe(lookup.kind(), checkout_.Restore(lookup.path()));
    absl::StrAppend(&text, lookup.kind(), " ", lookup.path().size(), " ", lookup.path(),
                    seen.answer.size(), " ", seen.answer);
    if (seen.identity) {
      absl::StrAppend(&text,
                      number_of_file.emplace(*seen.identity, number_of_file.size()).first->second);
    }
    text += '\n';
  }
  return cache::HashParts({"result/1", command_key_.bytes(), text});
}

cache::Key SourceCache::BoundKey(const cache::Key& key) const {
  return cache::HashParts({key.bytes(), checkout_.root()});
}

absl::StatusOr<std::optional<v1::FrontEndResult>> SourceCache::Find() {
  v1::SourceRecords keys;
  AddRecord(keys, command_key_);
  INGOT_ASSIGN_OR_RETURN(v1::SourceRecords found,
                         service_.GetSourceRecords(command_key_.bytes(), keys));
  if (found.records_size() != 1 || !manifest_.ParseFromString(found.records(0).value())) {
    manifest_.Clear();
  }
  keys.Clear();
  for (const v1::LookupList& list : manifest_.lists()) {
    const cache::Key key = KeyOfAnswers(list);
    AddRecord(keys, key);
    AddRecord(keys, BoundKey(key));
  }
  if (keys.records().empty()) return std::nullopt;
  INGOT_ASSIGN_OR_RETURN(found, service_.GetSourceRecords(command_key_.bytes(), keys));
  for (int i = 0; i < std::min(found.records_size(), keys.records_size()); ++i) {
    v1::FrontEndResult result;
    if (found.records(i).value().empty() || !result.ParseFromString(found.records(i).value()))
      continue;
    if (result.has_dependencies())
      result.set_dependencies(checkout_.Restore(result.dependencies()));
    used_list_.Swap(manifest_.mutable_lists(i / 2));
    manifest_.mutable_lists()->DeleteSubrange(i / 2, 1);
    used_root_ = i % 2 == 1;
    return result;
  }
  return std::nullopt;
}

absl::Status SourceCache::Store(const v1::FrontEndReply& reply) {
  // What Find saw is from before the compile.
  observer_ = Observer();
  used_list_.Clear();
  used_root_ = reply.bound_to_root();
  bool repeatable = !reply.unrepeatable();
  for (const v1::Lookup& lookup : reply.lookups().lookups()) {
    const std::string& answer = observer_.Observe(lookup.kind(), lookup.path()).answer;
    if (lookup.kind() == v1::Lookup::KIND_HOST_CPU) repeatable &= answer != kMissingAnswer;
    repeatable &= lookup.answer().empty() || lookup.answer() == answer;
    v1::Lookup& stored = *used_list_.add_lookups();
    stored.set_kind(lookup.kind());
    stored.set_path(checkout_.HidePath(lookup.path()));
  }
  if (!repeatable) {
    command_parts_.emplace_back("not-stored", "the source uses the time, or a file changed");
    return absl::OkStatus();
  }

  v1::FrontEndResult result = reply.result();
  if (result.has_dependencies()) {
    result.set_dependencies(checkout_.HideDependencies(result.dependencies()));
  }
  v1::SourceRecords records;
  const cache::Key key = KeyOfAnswers(used_list_);
  AddRecord(records, used_root_ ? BoundKey(key) : key, result.SerializeAsString());
  v1::Manifest manifest;
  *manifest.add_lists() = used_list_;
  const std::string newest = used_list_.SerializeAsString();
  for (const v1::LookupList& list : manifest_.lists()) {
    const bool fits = manifest.lists_size() < kMaxLists &&
                      manifest.ByteSizeLong() + list.ByteSizeLong() < kMaxManifestBytes;
    if (fits && list.SerializeAsString() != newest) *manifest.add_lists() = list;
  }
  AddRecord(records, command_key_, manifest.SerializeAsString());
  return service_.PutSourceRecords(command_key_.bytes(), records);
}

KeyParts SourceCache::Explain() {
  KeyParts parts = command_parts_;
  if (used_root_ && !root().empty()) parts.emplace_back("bound-to-root", root());
  for (const v1::Lookup& lookup : used_list_.lookups()) {
    const std::string& answer =
        observer_.Observe(lookup.kind(), checkout_.Restore(lookup.path())).answer;
    const bool is_digest = answer.size() == sizeof(cache::Key);
    parts.emplace_back(
        lookup.kind() == v1::Lookup::KIND_HOST_CPU ? "host-cpu" : "path",
        absl::StrCat(lookup.path(), " ", is_digest ? absl::BytesToHexString(answer) : answer));
  }
  for (auto& [name, value] : parts) {
    value = absl::CEscape(absl::StrReplaceAll(value, {{absl::string_view("\0", 1), "<root>"}}));
  }
  return parts;
}

}  // namespace ingot::launcher
