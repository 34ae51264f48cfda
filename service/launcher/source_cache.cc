#include "service/launcher/source_cache.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "service/launcher/dependency_file.h"

namespace ingot::launcher {
namespace {

// Change it with the meaning of a record, and with any mended fault in what gets stored.
constexpr char kFormat[] = "command/4";

const char* NameOf(v1::Lookup::Kind kind) {
  switch (kind) {
    case v1::Lookup::KIND_HOST_CPU:
      return "host-cpu";
    case v1::Lookup::KIND_VARIABLE:
      return "variable";
    case v1::Lookup::KIND_ENVIRONMENT:
      return "environment";
    case v1::Lookup::KIND_TERMINAL:
      return "terminal";
    case v1::Lookup::KIND_LANGUAGE:
      return "language";
    case v1::Lookup::KIND_ON_PATH:
      return "program";
    case v1::Lookup::KIND_TIME:
      return "time";
    default:
      return "path";
  }
}

KeyParts WithCommand(KeyParts parts, const CommandLine& line, const Checkout& checkout) {
  parts.emplace_back("folder", checkout.HidePath(CurrentFolder()));
  if (checkout.roots().size() > 1) parts.emplace_back("roots", checkout.Shape());
  for (const std::string& word : line.words)
    parts.emplace_back("argument", checkout.HideWord(word));
  for (const std::string& path : line.response_files) {
    parts.emplace_back("response-file", checkout.HidePath(path));
  }
  return parts;
}

// Each version of a source has a manifest of its own, so the newest result is mostly the right one.
cache::Key KeyOfCommand(const KeyParts& parts, const std::string& source, Answers& answers) {
  std::string text;
  for (const auto& [name, value] : parts)
    absl::StrAppend(&text, name, " ", value.size(), " ", value);
  v1::Lookup lookup;
  lookup.set_kind(v1::Lookup::KIND_MOVING_TEXT);
  lookup.set_path(source);
  return cache::HashParts({kFormat, text, answers.To(lookup)});
}

bool Fits(const v1::StoredResult& result, const CommandLine& line) {
  const auto has_place = [&](const auto& file) { return file.place() < line.products.size(); };
  return std::ranges::all_of(result.files(), has_place);
}

}  // namespace

SourceCache::SourceCache(const Stores& stores, KeyParts tools, const CommandLine& line,
                         const Checkout& checkout)
    : stores_(stores),
      line_(line),
      checkout_(checkout),
      answers_(std::in_place, checkout, stores.digests, stores.local),
      command_parts_(WithCommand(std::move(tools), line, checkout)),
      command_key_(KeyOfCommand(command_parts_, line.source, *answers_)),
      local_(stores.local, command_key_) {
  if (stores.server != nullptr) server_.emplace(*stores.server, command_key_);
}

cache::Key SourceCache::KeyOf(const std::string& list_bytes, const v1::LookupList& list) {
  return cache::HashParts({command_key_.bytes(), list_bytes, answers_->DigestOf(list).bytes(),
                           list.heeds_style() ? line_.style : ""});
}

cache::Key SourceCache::BoundKey(const cache::Key& key) const {
  return cache::HashParts({key.bytes(), checkout_.Name()});
}

std::string SourceCache::DigestOfRoots() const {
  return std::string(cache::Sha256(checkout_.Name()).bytes());
}

std::optional<std::string> SourceCache::FindOverlap(const v1::LookupList& list) const {
  for (const v1::Lookup& lookup : list.lookups()) {
    if (checkout_.Starts(lookup.path())) return lookup.path();
  }
  for (const std::string& path : list.fixed_paths()) {
    if (checkout_.Overlaps(path)) return path;
  }
  return std::nullopt;
}

std::optional<SourceCache::Hit> SourceCache::Find(absl::FunctionRef<bool()> proves) {
  if (auto outcome = FindIn(local_, proves)) return Hit{*std::move(outcome), "local"};
  if (!server_) return std::nullopt;
  if (auto outcome = FindIn(*server_, proves)) return Hit{*std::move(outcome), "server"};
  return std::nullopt;
}

std::optional<Outcome> SourceCache::FindIn(Shelf& shelf, absl::FunctionRef<bool()> proves) {
  for (const std::string& list_bytes : shelf.manifest().lists()) {
    v1::LookupList list;
    if (!list.ParseFromString(list_bytes)) continue;
    const cache::Key key = KeyOf(list_bytes, list);
    std::optional<Parcel> parcel = shelf.Take(BoundKey(key));
    const bool is_bound = parcel.has_value();
    if (!is_bound && !FindOverlap(list)) parcel = shelf.Take(key);
    if (!parcel || !Fits(parcel->result, line_)) continue;
    std::optional<std::string> content = parcel->Unpack();
    if (!content) continue;

    const std::string& made_at = parcel->result.made_at();
    const bool needs_proof = !made_at.empty() && made_at != DigestOfRoots();
    if (needs_proof) {
      if (!is_proven_) is_proven_ = proves();
      if (!*is_proven_) continue;
      parcel->result.clear_made_at();
    }
    if (needs_proof || &shelf != &local_) {
      parcel->list = list_bytes;
      local_.Put(*parcel);
    }

    used_list_ = std::move(list);
    is_bound_ = is_bound;
    Outcome outcome{std::move(parcel->result), *std::move(content)};
    std::ranges::copy(parcel->name.content_key(), outcome.key.data.begin());
    if (outcome.result.has_dependencies()) {
      RestoreRoots(checkout_, *outcome.result.mutable_dependencies());
    }
    outcome.result.set_messages(checkout_.Restore(outcome.result.messages()));
    return outcome;
  }
  return std::nullopt;
}

std::string SourceCache::TakeLookups(v1::LookupList asked) {
  // What Find saw is from before the compile.
  answers_.emplace(checkout_, stores_.digests, stores_.local);
  used_list_ = std::move(asked);
  std::string changed;
  for (v1::Lookup& lookup : *used_list_.mutable_lookups()) {
    const Observation& now = answers_->Observe(lookup);
    if ((!lookup.answer().empty() && now.answer != lookup.answer()) ||
        (!lookup.stamp().empty() && now.Stamp() != lookup.stamp())) {
      changed = lookup.path() + " changed during the compile";
    }
    lookup.clear_answer();
    lookup.clear_stamp();
    lookup.set_path(checkout_.HidePath(lookup.path()));
  }
  // The root's own spelling must not decide the order.
  const auto name = [](const v1::Lookup* lookup) {
    return std::pair(absl::string_view(lookup->path()), lookup->kind());
  };
  auto& lookups = *used_list_.mutable_lookups();
  std::sort(lookups.pointer_begin(), lookups.pointer_end(),
            [&](const v1::Lookup* a, const v1::Lookup* b) { return name(a) < name(b); });
  return changed;
}

// The times of its sources decide whether Clang accepts a header, but not what it means.
std::string SourceCache::Origin() {
  v1::LookupList timeless;
  for (const v1::Lookup& lookup : used_list_.lookups()) {
    if (lookup.kind() != v1::Lookup::KIND_TIME) *timeless.add_lookups() = lookup;
  }
  return std::string(KeyOf(timeless.SerializeAsString(), timeless).bytes());
}

void SourceCache::Store(Outcome outcome, Evidence evidence) {
  const std::string changed = TakeLookups(std::move(evidence.lookups));
  if (!evidence.unrepeatable.empty() || !changed.empty()) {
    command_parts_.emplace_back("not-stored", changed.empty() ? evidence.unrepeatable : changed);
    return;
  }
  const std::optional<std::string> overlap = FindOverlap(used_list_);
  tie_to_root_ = evidence.tie;
  if (overlap) tie_to_root_ = "the full path " + *overlap;
  if (is_proven_ == false) tie_to_root_ = "the preprocessed source";
  is_bound_ = !tie_to_root_.empty();

  Parcel parcel{.list = used_list_.SerializeAsString(), .result = std::move(outcome.result)};
  v1::StoredResult& result = parcel.result;
  if (result.has_dependencies()) HideRoots(checkout_, *result.mutable_dependencies());
  result.set_messages(checkout_.HideWord(result.messages()));
  if (evidence.needs_proof && !is_bound_) result.set_made_at(DigestOfRoots());
  if (evidence.has_origin && !overlap) result.set_origin(Origin());
  const cache::Key key = KeyOf(parcel.list, used_list_);
  parcel.name.set_key(std::string((is_bound_ ? BoundKey(key) : key).bytes()));
  parcel.name.set_content_key(std::string(outcome.key.bytes()));
  parcel.Pack(outcome.content);
  local_.Put(parcel);
  if (server_) server_->Put(parcel);
  NoteOrigin(result);
}

void SourceCache::NoteOrigin(const v1::StoredResult& result) {
  if (result.origin().empty() || result.files().empty()) return;
  answers_->NoteOrigin(line_.products[result.files(0).place()].path, result.origin(), used_list_);
}

bool SourceCache::HasOrigin(const std::string& header) {
  Answers now(checkout_, stores_.digests, stores_.local);
  v1::Lookup lookup;
  lookup.set_kind(v1::Lookup::KIND_PRECOMPILED);
  lookup.set_path(header);
  return !now.OriginOf(now.Observe(lookup)).empty();
}

KeyParts SourceCache::Explain() {
  KeyParts parts = command_parts_;
  if (is_bound_ && !checkout_.roots().empty()) {
    parts.emplace_back("bound-to-root", checkout_.Name());
    if (!tie_to_root_.empty()) parts.emplace_back("bound-by", tie_to_root_);
  }
  if (checkout_.roots().empty()) {
    parts.emplace_back("no-root", "the checkout has no path that can be left out");
  }
  if (used_list_.heeds_style() && !line_.style.empty()) parts.emplace_back("style", line_.style);
  for (const v1::Lookup& lookup : used_list_.lookups()) {
    parts.emplace_back(NameOf(lookup.kind()),
                       absl::StrCat(lookup.path(), " ", answers_->To(lookup)));
  }
  for (auto& [name, value] : parts) value = absl::CEscape(Checkout::Show(value));
  return parts;
}

}  // namespace ingot::launcher
