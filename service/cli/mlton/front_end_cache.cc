#include "service/cli/mlton/front_end_cache.h"

#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "pipeline/support/files.h"
#include "pipeline/support/termination.h"
#include "service/client/client.h"
#include "service/launcher/watch/dependence.h"

namespace ingot::mlton {
namespace {

using launcher::IsWithin;
using launcher::Trace;

constexpr uint64_t kMostScriptBytes = 1 << 20;

// A build runs one front end, so it needs no agent to share a connection.
class ServerStore final : public launcher::RecordStore {
 public:
  ServerStore(client::Compiler& server, bool is_read_only)
      : server_(server), is_read_only_(is_read_only) {}

  absl::StatusOr<v1::SourceRecords> Get(absl::string_view affinity,
                                        v1::SourceRecords keys) override {
    return server_.GetSourceRecords(affinity, keys);
  }

  void Put(absl::string_view affinity, v1::SourceRecords records) override {
    if (is_read_only_) return;
    for (v1::SourceRecords::Record& record : *records.mutable_records()) {
      v1::SourceRecords one;
      *one.add_records() = std::move(record);
      if (!server_.PutSourceRecords(affinity, one).ok()) return;
    }
  }

 private:
  client::Compiler& server_;
  const bool is_read_only_;
};

std::unique_ptr<launcher::RecordStore> OpenServer(const CacheAccess& access) {
  if (access.server == nullptr) return nullptr;
  return std::make_unique<ServerStore>(*access.server, access.settings.IsOn("read_only"));
}

launcher::CommandLine LineOf(const FrontEndCache::Task& task) {
  launcher::CommandLine line{
      .given = task.command, .words = task.command, .source = task.command.back()};
  line.folder = task.folder;
  for (const std::string& path : task.outputs) line.products.push_back({path});
  return line;
}

// The top of the repository that holds the source, or else the deepest folder that holds both it
// and the current one. A wrong guess costs only hits in other checkouts.
std::string GuessRoot(const std::string& source) {
  std::string folder(FolderOf(std::filesystem::path(source).lexically_normal().native()));
  for (std::string top = folder; top != "/"; top = std::string(FolderOf(top))) {
    if (access((top + "/.git").c_str(), F_OK) == 0) return top;
  }
  const std::string current = launcher::CurrentFolder();
  while (folder != "/" && !IsWithin(current, folder)) folder = std::string(FolderOf(folder));
  return folder;
}

launcher::Checkout CheckoutOf(const CacheAccess& access, const std::string& source) {
  const std::string base = access.settings.Get("base_dir");
  return launcher::Checkout({base.empty() ? GuessRoot(source) : RealPathOf(base)});
}

// The script that comes with MLton only finds the compiler, whatever the variables and the machine.
bool IsMltonsOwnScript(const std::string& path) {
  const std::string text = ReadFile(path, kMostScriptBytes).value_or("");
  return absl::StrContains(text, "\nLIB_REL_BIN=") && absl::StrContains(text, "\ndoitMLton ");
}

// Where the compiler and the Basis Library are.
std::string InstallationOf(const Trace& trace) {
  for (const std::string& program : trace.programs()) {
    if (FileName(program) == "mlton-compile") return std::string(FolderOf(program));
  }
  return "";
}

bool IsSource(absl::string_view path) {
  constexpr absl::string_view kExtensions[] = {".mlb", ".sml", ".sig", ".fun", ".ML"};
  return std::ranges::count(kExtensions, Extension(path)) > 0;
}

// A path such as ../project/a.sml is in the checkout only while that has this name.
bool MayReenter(absl::string_view text, const launcher::Checkout& checkout) {
  return absl::StrContains(text, "..") &&
         std::ranges::any_of(checkout.roots(), [&](const std::string& root) {
           return absl::StrContains(text, absl::StrCat("/", FileName(root)));
         });
}

}  // namespace

FrontEndCache::FrontEndCache(const CacheAccess& access, const Task& task)
    : access_(access),
      line_(LineOf(task)),
      checkout_(CheckoutOf(access, line_.source)),
      digests_(access.settings.CacheFolder()),
      local_(access.settings.CacheFolder(), access.settings.CacheBytes().value_or(0)),
      server_(OpenServer(access)),
      cache_({digests_, local_, server_.get()},
             {{"tools", "mlton/2"}, {"named", checkout_.HidePath(task.given_path)}}, line_,
             checkout_) {}

FrontEndCache::~FrontEndCache() {
  if (!access_.explains) return;
  absl::FPrintF(stderr, "front-end: %s\n", watched_ ? "miss" : "hit");
  if (watched_ && !watched_->outcome.ok()) {
    absl::FPrintF(stderr, "front-end not-stored: %s\n", watched_->outcome.status().message());
  }
  for (const auto& [name, value] : cache_.Explain()) {
    absl::FPrintF(stderr, "front-end %s: %s\n", name, value);
  }
}

std::optional<Products> FrontEndCache::Find() {
  std::optional<launcher::SourceCache::Hit> hit = cache_.Find([] { return false; });
  if (!hit || hit->outcome.result.files_size() != 2) return std::nullopt;
  std::string& content = hit->outcome.content;
  const size_t program_bytes = std::min(hit->outcome.result.files(0).size(), content.size());
  Products products{.messages = hit->outcome.result.messages(),
                    .header = content.substr(program_bytes)};
  content.resize(program_bytes);
  products.ssa2 = std::move(content);
  return products;
}

absl::StatusOr<ProgramResult> FrontEndCache::Run() {
  absl::StatusOr<launcher::WatchedCompile> watched =
      launcher::CompileWatched(line_, digests_, /*shows_messages=*/false);
  if (!watched.ok()) {
    watched_.emplace(
        launcher::WatchedCompile{.trace = Trace(digests_, {}), .outcome = watched.status()});
    return RunProgram(line_.given, line_.folder);
  }
  const launcher::WatchedRun& run = watched_.emplace(*std::move(watched)).run;
  // The caller's DelayedTermination holds it back until the folder is gone.
  if (run.interruption != 0 && run.interruption != SIGINT) raise(run.interruption);
  if (DelayedTermination::StopDescendantsIfAsked() || run.interruption != 0) {
    return absl::CancelledError();
  }
  return ProgramResult{run.ending.exit_status, run.output + run.messages};
}

launcher::Evidence FrontEndCache::Judge(const Products& products) const {
  const Trace& trace = watched_->trace;
  const bool is_usual = IsMltonsOwnScript(line_.given.front());
  // The shell looks at the folders that it is in, and that it was in before.
  const auto matters = [&](const Trace::Question& question) {
    const bool is_folder =
        question.kind == v1::Lookup::KIND_STATUS && question.seen->answer == "folder";
    return !IsWithin(question.path, line_.folder) && !(is_usual && is_folder);
  };
  launcher::Dependence dependence(trace, checkout_, /*has_messages=*/false, matters, is_usual);
  if (!is_usual) dependence.AddVariablesThatWereRead([](const std::string&) { return false; });

  launcher::Findings& findings = dependence.findings();
  const std::string installation = InstallationOf(trace);
  dependence.ForEachInput([&](const v1::Lookup& lookup, const std::string& text) {
    const std::string& path = lookup.path();
    if (!installation.empty() && IsWithin(path, installation)) return;
    // Nothing tells whether a path of an .mlb file got there from the checkout.
    if (IsSource(path) && !checkout_.Holds(path)) findings.Tie("the outside file " + path);
    const bool names_files = Extension(path) == ".mlb" || !IsSource(path);
    if (names_files && MayReenter(text, checkout_)) findings.Tie("a path in " + path);
    findings.TieIfRootIn(text, "the text of " + path);
  });
  for (const std::string& word : line_.words) {
    if (MayReenter(checkout_.HideWord(word), checkout_)) findings.Tie("the argument " + word);
  }
  findings.TieIfRootIn(products.ssa2, "the program");
  findings.TieIfRootIn(products.messages, "a warning");
  return std::move(dependence).Conclude();
}

void FrontEndCache::Store(const Products& products) {
  if (!watched_->outcome.ok() || watched_->outcome->result.files_size() != 2) return;
  launcher::Outcome& outcome = *watched_->outcome;
  outcome.content = products.ssa2 + products.header;
  outcome.key = cache::Sha256(outcome.content);
  outcome.result.mutable_files(0)->set_size(products.ssa2.size());
  outcome.result.clear_output();
  outcome.result.set_messages(products.messages);
  cache_.Store(std::move(outcome), Judge(products));
}

}  // namespace ingot::mlton
