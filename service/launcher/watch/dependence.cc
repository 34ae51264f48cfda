#include "service/launcher/watch/dependence.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "pipeline/support/files.h"

namespace ingot::launcher {
namespace {

using Names = std::initializer_list<absl::string_view>;

constexpr size_t kMagicBytes = 8;
constexpr uint64_t kMostTextBytes = 64 << 20;
// How programs, libraries, archives, bitcode and Rust's metadata start. No source is like them.
constexpr Names kMadeByTools = {"\177ELF", "!<arch>", "BC\xC0\xDE", {"rust\0\0\0", 7}};
constexpr Names kPrecompiled = {"gpch", "CPCH"};

// The C library reads these by itself.
constexpr Names kLoaderVariables = {"LD_LIBRARY_PATH", "LD_PRELOAD"};
constexpr Names kLocaleVariables = {"LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"};
// These only shape messages.
constexpr Names kStyleVariables = {"CLICOLOR",   "CLICOLOR_FORCE", "COLORTERM", "COLUMNS",
                                   "GCC_COLORS", "GCC_URLS",       "LINES",     "NO_COLOR",
                                   "TERM",       "TERM_URLS",      "TERMINFO",  "TERMINFO_DIRS"};
// The lookups cover what a search of PATH finds, and a temporary file leaves no trace.
constexpr Names kPlaceVariables = {"PATH", "TEMP", "TEMPDIR", "TMP", "TMPDIR"};
constexpr Names kStyleFolders = {"/locale/", "/locale-langpack/", "terminfo",
                                 "/gconv/gconv-modules"};

bool IsOneOf(absl::string_view name, Names names) { return std::ranges::count(names, name) > 0; }

bool StartsWithOneOf(absl::string_view text, Names starts) {
  return std::ranges::any_of(starts, [&](auto start) { return absl::StartsWith(text, start); });
}

std::string StartOf(const std::string& path) {
  char start[kMagicBytes];
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const ssize_t size = std::max<ssize_t>(0, read(file, start, sizeof start));
  close(file);
  return std::string(start, size);
}

// The system's own tables of languages and terminals. A header may be in a folder `locale` too.
bool OnlyShapesMessages(absl::string_view path) {
  const bool is_of_system = StartsWithOneOf(path, {"/usr/share/", "/usr/lib/locale/"}) ||
                            absl::StrContains(path, "terminfo") || absl::EndsWith(path, ".mo") ||
                            absl::StrContains(path, "/gconv/");
  const auto has = [&](absl::string_view part) { return absl::StrContains(path, part); };
  return is_of_system && !has("/include/") && Extension(path) != ".h" &&
         std::ranges::any_of(kStyleFolders, has);
}

// The C library reads the zone before it gives any date, as for __TIME__.
bool IsTimeZone(absl::string_view path) {
  const absl::string_view named = absl::StripPrefix(absl::NullSafeStringView(getenv("TZ")), ":");
  const absl::string_view zone = named.empty() ? "/Universal" : named;
  return path == "/etc/localtime" || absl::StartsWith(path, "/usr/share/zoneinfo/") ||
         absl::EndsWith(path, zone);
}

bool LeadsToTemporaryFiles(absl::string_view path) {
  for (const char* name : {"TMPDIR", "TMP", "TEMP"}) {
    if (const char* folder = getenv(name); folder && IsWithin(folder, path)) return true;
  }
  return path == "/tmp";
}

}  // namespace

Dependence::Dependence(const Trace& trace, const Checkout& checkout, bool has_messages,
                       Filter matters, bool knows_scripts)
    : trace_(trace), has_messages_(has_messages), findings_(checkout) {
  for (const Trace::Question& question : trace.questions()) {
    if (matters(question)) Take(question);
  }
  for (const std::string& name : trace.sought())
    Add(v1::Lookup::KIND_ON_PATH, name).set_hides_root(true);
  // This stands for the links on the way to a root.
  for (const std::string& root : checkout.roots())
    Add(v1::Lookup::KIND_REAL_PATH, root).set_hides_root(true);
  if (has_messages) Add(v1::Lookup::KIND_TERMINAL);
  if (absl::NullSafeStringView(getenv("TZ")) == ":") {
    findings_.NoteUnrepeatable("with TZ=: nothing shows whether the compiler asks for the date");
  }
  if (trace.plug_in_knows_place()) findings_.Tie("a macro or plug-in that asks where it runs");
  if (!knows_scripts && RunsScript()) {
    findings_.Tie("a script");
    Add(v1::Lookup::KIND_HOST_CPU);
  }
}

void Dependence::Take(const Trace::Question& question) {
  const auto& [kind, path, seen] = question;
  const bool only_looks = kind != v1::Lookup::KIND_CONTENT && kind != v1::Lookup::KIND_LISTING;
  if (only_looks && LeadsToTemporaryFiles(path)) return;
  if (!has_messages_ && !checkout().Holds(path) && path.starts_with('/') &&
      OnlyShapesMessages(path))
    return;
  if (IsTimeZone(path)) findings_.NoteUnrepeatable("the compiler asks for the date or the time");
  if (seen->answer.starts_with(kLinkTo) && !checkout().roots().empty()) {
    const bool is_relative = seen->answer[std::size(kLinkTo) - 1] != '/';
    const bool moves = is_relative && (checkout().Holds(path) || !path.starts_with('/'));
    if (!moves && checkout().Holds(RealPathOf(path))) findings_.Tie("the link " + path);
  }
  if (path.starts_with('/') && !checkout().Holds(path) && !CheckFixedPath(question)) return;

  if (seen->answer == kMissing) {
    // Most are in a few folders that are missing themselves.
    Add(v1::Lookup::KIND_STATUS, FirstMissingPart(path)).set_answer(kMissing);
    return;
  }
  v1::Lookup& lookup = Add(kind, path);
  lookup.set_answer(seen->answer);
  lookup.set_stamp(seen->Stamp());
  if (kind == v1::Lookup::KIND_REAL_PATH) lookup.set_hides_root(true);
}

bool Dependence::CheckFixedPath(const Trace::Question& question) {
  const std::string& path = question.path;
  const bool resolves =
      question.kind == v1::Lookup::KIND_LINK || question.kind == v1::Lookup::KIND_REAL_PATH;
  if (resolves && checkout().IsBelow(path)) return false;
  // A search that starts above the root, or an #include from a file there, can go down into it.
  const absl::string_view folder = FolderOf(path);
  const bool is_above = (path != "/" && checkout().IsBelow(path)) ||
                        (folder != "/" && checkout().IsBelow(folder) && !resolves);
  const bool has_detour = absl::StrContains(path, "/.") || absl::StrContains(path, "//");
  if (is_above ||
      (has_detour && checkout().Holds(std::filesystem::path(path).lexically_normal().native()))) {
    findings_.Tie("the full path " + path);
  }
  return true;
}

std::string Dependence::FirstMissingPart(const std::string& path) {
  const std::string folder(FolderOf(path));
  const bool is_missing_too = folder.size() < path.size() &&
                              observer_.Observe(v1::Lookup::KIND_STATUS, folder).answer == kMissing;
  return is_missing_too ? FirstMissingPart(folder) : path;
}

v1::Lookup& Dependence::Add(v1::Lookup::Kind kind, const std::string& path) {
  const auto [entry, is_new] = lookups_.try_emplace({path, kind});
  if (is_new) {
    entry->second.set_kind(kind);
    entry->second.set_path(path);
  }
  return entry->second;
}

void Dependence::AddVariable(const std::string& name, bool only_leads_to_files) {
  Add(v1::Lookup::KIND_VARIABLE, name).set_hides_root(true);
  const absl::string_view value = absl::NullSafeStringView(getenv(name.c_str()));
  if (!only_leads_to_files) findings_.TieIfRootIn(value, "the variable " + name);
  if (absl::StrContains(value, "=native")) Add(v1::Lookup::KIND_HOST_CPU);
}

void Dependence::AddVariablesThatWereRead(
    absl::FunctionRef<bool(const std::string&)> only_leads_to_files) {
  for (const std::string& name : trace_.variables()) {
    const bool is_of_messages = IsOneOf(name, kStyleVariables) || IsOneOf(name, kLocaleVariables);
    if (!IsLastingVariable(name) || IsOneOf(name, kPlaceVariables)) continue;
    if (has_messages_ || !is_of_messages) AddVariable(name, only_leads_to_files(name));
  }
  for (const std::string& name : trace_.variables_of_plug_ins()) {
    // The linker's plug-in looks for Make's pipe of permits.
    if (!name.ends_with("MAKEFLAGS")) AddVariable(name, only_leads_to_files(name));
  }
  for (const absl::string_view name : kLoaderVariables) AddVariable(std::string(name), true);
  for (const absl::string_view name : kLocaleVariables) {
    if (has_messages_) AddVariable(std::string(name));
  }
  if (trace_.hides_variables() || RunsScript()) AddAllVariables();
}

void Dependence::AddAllVariables() {
  Add(v1::Lookup::KIND_ENVIRONMENT);
  findings_.Tie("a program that does not tell which variables it reads");
}

void Dependence::ForEachInput(Visitor visit) {
  for (auto& [question, lookup] : lookups_) {
    if (question.second != v1::Lookup::KIND_CONTENT || lookup.stamp().empty()) continue;
    const std::string start = StartOf(lookup.path());
    if (lookup.answer() == "folder" || StartsWithOneOf(start, kMadeByTools)) continue;
    if (StartsWithOneOf(start, kPrecompiled)) {
      lookup.set_kind(v1::Lookup::KIND_PRECOMPILED);
      visit(lookup, start);
      continue;
    }
    const absl::StatusOr<std::string> text = ReadFile(lookup.path(), kMostTextBytes);
    if (!text.ok()) findings_.Tie("the large file " + lookup.path());
    visit(lookup, text.ok() ? *text : start);
  }
}

bool Dependence::RunsScript() const {
  return std::ranges::any_of(trace_.programs(), [](const std::string& path) {
    return IsOneOf(FileName(path), {"sh", "bash"}) || StartOf(path).starts_with("#!");
  });
}

Evidence Dependence::Conclude() && {
  Evidence evidence{.unrepeatable = findings_.unrepeatable(), .tie = findings_.tie()};
  for (auto& [question, lookup] : lookups_) *evidence.lookups.add_lookups() = std::move(lookup);
  evidence.lookups.set_heeds_style(has_messages_);
  findings_.AddFixedPathsTo(evidence.lookups);
  return evidence;
}

}  // namespace ingot::launcher
