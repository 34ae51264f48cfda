#include "service/launcher/watch/trace.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/checkout.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

// What programs read to size their threads and heaps, or to find themselves and their libraries.
// The libraries that the loader's cache leads to are recorded.
constexpr absl::string_view kHousekeeping[] = {
    "/dev/null",           "/dev/tty",        "/dev/urandom",
    "/etc/ld.so.cache",    "/proc/meminfo",   "/proc/self/cgroup",
    "/proc/self/exe",      "/proc/self/maps", "/proc/self/mountinfo",
    "/proc/self/statm",    "/proc/stat",      "/proc/sys/vm",
    "/sys/devices/system", "/sys/fs/cgroup",  "/sys/kernel/mm"};

bool IsOfKernel(const std::string& path) {
  if (path.starts_with(kThroughOwnFolder)) return false;
  return IsWithin(path, "/proc") || IsWithin(path, "/sys") || IsWithin(path, "/dev/fd") ||
         path == "/dev/stdin";
}

// Make and Cargo hand out permits to run threads through a pipe, which they name in a variable.
bool IsJobServer(absl::string_view path) {
  const bool is_inherited = absl::ConsumePrefix(&path, "/dev/fd/");
  for (const char* name : {"CARGO_MAKEFLAGS", "MAKEFLAGS"}) {
    for (absl::string_view word : absl::StrSplit(absl::NullSafeStringView(getenv(name)), ' ')) {
      if (!absl::ConsumePrefix(&word,
                               is_inherited ? "--jobserver-auth=" : "--jobserver-auth=fifo:"))
        continue;
      const std::vector<absl::string_view> ends = absl::StrSplit(word, ',');
      if (std::ranges::count(ends, path) > 0) return true;
    }
  }
  return false;
}

bool IsHousekeeping(const Call& call) {
  const auto holds = [&](absl::string_view place) { return IsWithin(call.subject, place); };
  using enum Call::Kind;
  const bool only_looks =
      call.kind != kRead && call.kind != kChange && call.kind != kAppend && call.kind != kRemove;
  return std::ranges::any_of(kHousekeeping, holds) || (only_looks && IsOfKernel(call.subject)) ||
         FileName(call.subject) == "libingot_reporter.so";
}

// One spelling for a file that may not exist.
std::string InFull(const std::string& path) {
  const std::string folder = RealPathOf(std::string(FolderOf(path)));
  if (folder.empty()) return std::filesystem::path(AbsolutePath(path)).lexically_normal();
  return absl::StrCat(folder, "/", FileName(path));
}

bool Exists(const std::string& path) {
  struct stat status;
  return lstat(path.c_str(), &status) == 0;
}

std::set<std::string, std::less<>> FoldersOfPath() {
  std::set<std::string, std::less<>> folders;
  for (absl::string_view folder : absl::StrSplit(absl::NullSafeStringView(getenv("PATH")), ':')) {
    folders.emplace(folder.empty() ? "." : folder);
    folders.emplace(absl::StripSuffix(folder, "/"));
  }
  return folders;
}

}  // namespace

Trace::Trace(const FileDigests& digests, std::vector<std::string> outputs)
    : outputs_(std::move(outputs)),
      folders_of_path_(FoldersOfPath()),
      observer_(AT_FDCWD, &digests) {}

void Trace::Note(const Call& call) {
  const std::string& subject = call.subject;
  if (IsHousekeeping(call)) return;
  switch (call.kind) {
    case Call::Kind::kStatus:
      Ask(v1::Lookup::KIND_STATUS, subject);
      break;
    case Call::Kind::kReadLink:
      Ask(v1::Lookup::KIND_LINK, subject);
      break;
    case Call::Kind::kRealPath:
      AskForRealPath(subject);
      break;
    case Call::Kind::kMayRun:
      AskToRun(subject);
      break;
    case Call::Kind::kList:
      Ask(v1::Lookup::KIND_LISTING, subject);
      break;
    case Call::Kind::kRun:
      if (!AskToRun(subject)) break;
      ++started_;
      programs_.insert(subject);
      [[fallthrough]];
    case Call::Kind::kRead:
      NoteRead(subject);
      break;
    case Call::Kind::kAppend:
      if (!IsOwn(subject) && !IsJobServer(subject)) Doubt("appends to " + subject);
      [[fallthrough]];
    case Call::Kind::kChange:
      NoteChange(subject);
      break;
    case Call::Kind::kRemove:
      // Where the file is there, a hit would leave it. GCC removes old counts of coverage so.
      if (Exists(subject) || Ask(v1::Lookup::KIND_STATUS, subject) == nullptr) NoteChange(subject);
      break;
    case Call::Kind::kTimes:
      // Those of a folder change all the time, and a plug-in mostly asks whether it is one.
      if (std::error_code ignored; std::filesystem::is_regular_file(subject, ignored)) {
        Ask(v1::Lookup::KIND_TIME, subject);
      }
      break;
    case Call::Kind::kPlace:
      plug_in_knows_place_ = true;
      break;
    case Call::Kind::kClock:
      read_clock_ = true;
      break;
    case Call::Kind::kVariable:
      variables_.insert(subject);
      break;
    case Call::Kind::kVariableOfPlugIn:
      variables_of_plug_ins_.insert(subject);
      break;
    case Call::Kind::kReporting:
      ++reporting_;
      break;
    case Call::Kind::kOther:
      Doubt("uses " + subject);
      break;
  }
}

void Trace::Doubt(const std::string& deed) {
  doubt_.Update(Refuse(v1::REFUSAL_NOT_UNDERSTOOD, "the compiler " + deed));
}

// Null for a file of the program's own.
const Observation* Trace::Ask(v1::Lookup::Kind kind, const std::string& path) {
  const auto known = asked_.find(std::pair<int, std::string>(kind, path));
  if (known != asked_.end()) return known->second;
  if (IsOwn(path)) return nullptr;
  return asked_[{kind, path}] = &observer_.Observe(kind, path);
}

// Many files share a folder, whose real path is the costly part of the answer.
void Trace::AskForRealPath(const std::string& path) {
  const Observation* const link = Ask(v1::Lookup::KIND_LINK, path);
  if (link == nullptr || link->error != 0) return;
  const bool is_plain = !link->answer.starts_with(kLinkTo) && !FileName(path).empty();
  Ask(v1::Lookup::KIND_REAL_PATH, is_plain ? std::string(FolderOf(path)) : path);
}

// Machines differ in the folders of PATH, so of a search only the result counts.
bool Trace::AskToRun(const std::string& path) {
  const bool may_run = observer_.Observe(v1::Lookup::KIND_EXECUTABLE, path).error == 0;
  const bool is_sought = folders_of_path_.contains(FolderOf(path)) && !FileName(path).empty();
  if (is_sought) sought_.emplace(FileName(path));
  if (may_run || !is_sought) Ask(v1::Lookup::KIND_EXECUTABLE, path);
  return may_run;
}

void Trace::NoteRead(const std::string& path) {
  const Observation* const seen = Ask(v1::Lookup::KIND_CONTENT, path);
  if (seen == nullptr) return;
  if (seen->status && S_ISREG(seen->status->st_mode) && IsOutput(path)) {
    Doubt("reads its output " + path);
  } else if (seen->is_special || IsOfKernel(path)) {
    asked_.erase({v1::Lookup::KIND_CONTENT, path});
    if (!IsJobServer(path)) doubt_.Update(Refuse(v1::REFUSAL_SPECIAL_FILE, path));
  }
}

void Trace::NoteChange(const std::string& path) {
  if (IsJobServer(path)) return;
  std::error_code ignored;
  const std::string full = InFull(path);
  // A program that makes sure of a folder that is there changes nothing.
  if (!changed_.contains(full) && std::filesystem::is_directory(path, ignored)) {
    Ask(v1::Lookup::KIND_STATUS, path);
    return;
  }
  const auto read = asked_.find(std::pair<int, std::string>(v1::Lookup::KIND_CONTENT, path));
  if (read != asked_.end() && read->second->error == 0) Doubt("changes its input " + path);
  changed_.try_emplace(full, Exists(path));
  own_[FileName(path)].insert(full);
}

bool Trace::IsOutput(const std::string& path) const {
  return std::ranges::any_of(outputs_, [&](const std::string& output) {
    return FileName(output) == FileName(path) && InFull(output) == InFull(path);
  });
}

bool Trace::IsOwn(const std::string& path) const {
  for (const absl::string_view name : absl::StrSplit(path, '/')) {
    const auto namesakes = own_.find(name);
    if (namesakes == own_.end()) continue;
    const size_t end = name.data() + name.size() - path.data();
    if (namesakes->second.contains(InFull(path.substr(0, end)))) return true;
  }
  return false;
}

absl::Status Trace::SortChanges() {
  for (const std::string& output : outputs_) {
    const auto change = changed_.find(InFull(output));
    if (change == changed_.end() || !Exists(output)) continue;
    written_.insert(output);
    changed_.erase(change);
  }
  for (const auto& [path, existed] : changed_) {
    if (existed || Exists(path)) {
      return Refuse(v1::REFUSAL_NOT_UNDERSTOOD, "the compiler also changes " + path);
    }
  }
  return absl::OkStatus();
}

absl::Status Trace::Conclude() {
  INGOT_RETURN_IF_ERROR(doubt_);
  INGOT_RETURN_IF_ERROR(SortChanges());
  for (const auto& [question, seen] : asked_) {
    const auto& [kind, path] = question;
    // The content tells the size, and whether the path is a link or is missing.
    const auto content = asked_.find(std::pair<int, std::string>(v1::Lookup::KIND_CONTENT, path));
    const bool tells_less = kind == v1::Lookup::KIND_STATUS ||
                            (kind == v1::Lookup::KIND_LINK && !seen->answer.starts_with(kLinkTo));
    const bool is_implied =
        tells_less && content != asked_.end() && content->second->error == seen->error;
    if (is_implied || IsOwn(path)) continue;
    questions_.push_back({static_cast<v1::Lookup::Kind>(kind), path, seen});
  }
  std::ranges::sort(questions_, {},
                    [](const Question& each) { return std::tie(each.path, each.kind); });
  return absl::OkStatus();
}

}  // namespace ingot::launcher
