#include "service/launcher/answers.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "pipeline/support/files.h"

namespace ingot::launcher {
namespace {

std::string KeyOfOrigin(const Observation& header) {
  return std::string(cache::HashParts({"origin/1", header.digest.bytes()}).bytes());
}

bool IsRead(const v1::Lookup& lookup) {
  return lookup.kind() == v1::Lookup::KIND_CONTENT || lookup.kind() == v1::Lookup::KIND_MOVING_TEXT;
}

}  // namespace

const Observation& Answers::Observe(const v1::Lookup& lookup) {
  const std::string& path = lookup.path();
  if (!path.starts_with('\0')) return observer_.Observe(lookup.kind(), path);
  return observer_.Observe(lookup.kind(), checkout_.Restore(path));
}

std::string Answers::To(const v1::Lookup& lookup) { return Refine(lookup, Observe(lookup)); }

std::string Answers::Refine(const v1::Lookup& lookup, const Observation& seen) {
  if (lookup.kind() == v1::Lookup::KIND_REAL_PATH && lookup.hides_root()) {
    // GCC names a system header by its real path only if that is shorter than the one that it has.
    const bool is_shorter = seen.answer.size() < checkout_.Restore(lookup.path()).size();
    return absl::StrCat(checkout_.HideWord(seen.answer), is_shorter ? ", which is shorter" : "");
  }
  if (lookup.hides_root()) return checkout_.HideWord(seen.answer);
  if (!seen.status || seen.digest == cache::Key()) return seen.answer;
  if (lookup.kind() == v1::Lookup::KIND_MOVING_TEXT) {
    const absl::StatusOr<std::string> text = ReadFile(checkout_.Restore(lookup.path()));
    if (text.ok() && cache::Sha256(*text) == seen.digest) {
      return "moving " + cache::Sha256(checkout_.HideWord(*text)).Hex();
    }
  } else if (lookup.kind() == v1::Lookup::KIND_PRECOMPILED) {
    const std::string origin = OriginOf(seen);
    if (!origin.empty()) return "made from " + origin;
  }
  return seen.answer;
}

cache::Key Answers::DigestOf(const v1::LookupList& list) {
  std::string text;
  absl::flat_hash_map<std::pair<dev_t, ino_t>, size_t> number_of_file;
  number_of_file.reserve(list.lookups_size());
  for (const v1::Lookup& lookup : list.lookups()) {
    const Observation& seen = Observe(lookup);
    const std::string answer = Refine(lookup, seen);
    absl::StrAppend(&text, answer.size(), " ", answer);
    if (seen.status) {
      const std::pair identity(seen.status->st_dev, seen.status->st_ino);
      absl::StrAppend(&text, number_of_file.emplace(identity, number_of_file.size()).first->second);
    }
    text += '\n';
  }
  return cache::Sha256(text);
}

void Answers::NoteOrigin(const std::string& path, const std::string& origin,
                         const v1::LookupList& list) {
  const Observation& header = observer_.Observe(v1::Lookup::KIND_PRECOMPILED, path);
  if (header.digest == cache::Key()) return;
  v1::PrecompiledHeader note;
  note.set_origin(origin);
  note.mutable_roots()->Add(checkout_.roots().begin(), checkout_.roots().end());
  for (const v1::Lookup& lookup : list.lookups()) {
    if (!IsRead(lookup) || !Observe(lookup).status) continue;
    v1::Lookup& source = *note.add_sources();
    source.set_path(AbsolutePath(checkout_.Restore(lookup.path())));
    source.set_stamp(Observe(lookup).Stamp());
  }
  v1::SourceRecords records;
  records.add_records()->set_key(KeyOfOrigin(header));
  records.mutable_records(0)->set_value(note.SerializeAsString());
  local_.Put("", std::move(records));
}

std::string Answers::OriginOf(const Observation& header) {
  v1::SourceRecords question;
  question.add_records()->set_key(KeyOfOrigin(header));
  const absl::StatusOr<v1::SourceRecords> found = local_.Get("", std::move(question));
  v1::PrecompiledHeader note;
  if (!found.ok() || !note.ParseFromString(found->records(0).value())) return "";
  for (const v1::Lookup& source : note.sources()) {
    Observation now;
    if (stat(source.path().c_str(), &now.status.emplace()) != 0) return "";
    if (now.Stamp() != source.stamp()) return "";
  }
  // This command may have other roots than that which made the header.
  std::string origin = absl::BytesToHexString(note.origin());
  for (const std::string& root : note.roots())
    absl::StrAppend(&origin, " in ", checkout_.HidePath(root));
  return origin;
}

}  // namespace ingot::launcher
