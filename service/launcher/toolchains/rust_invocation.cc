// rustc as an Invocation, with the command lines that Cargo gives it.
#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/refusal.h"
#include "service/launcher/toolchains/invocation.h"
#include "service/launcher/toolchains/shared_library.h"
#include "service/launcher/watch/dependence.h"

namespace ingot::launcher {
namespace {

constexpr absl::string_view kWithValue[] = {"--allow",
                                            "--cap-lints",
                                            "--cfg",
                                            "--check-cfg",
                                            "--codegen",
                                            "--color",
                                            "--crate-name",
                                            "--crate-type",
                                            "--deny",
                                            "--diagnostic-width",
                                            "--edition",
                                            "--emit",
                                            "--error-format",
                                            "--explain",
                                            "--extern",
                                            "--forbid",
                                            "--force-warn",
                                            "--json",
                                            "--out-dir",
                                            "--print",
                                            "--remap-path-prefix",
                                            "--sysroot",
                                            "--target",
                                            "--warn",
                                            "-A",
                                            "-C",
                                            "-D",
                                            "-F",
                                            "-L",
                                            "-W",
                                            "-Z",
                                            "-l",
                                            "-o"};
// Each is what comes before and after the crate's name.
constexpr std::pair<const char*, const char*> kProducts[] = {
    {"lib", ".rlib"}, {"lib", ".rmeta"}, {"lib", ".so"}, {"lib", ".a"}, {"", ""}, {"", ".wasm"}};

// By option, with the inputs under the empty one.
using Options = std::map<std::string, std::vector<std::string>, std::less<>>;

std::vector<std::string> SplitIntoLines(absl::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipEmpty());
}

Options ReadOptions(const std::vector<std::string>& words) {
  Options options;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    if (!word.starts_with('-') || word == "-") {
      options[""].push_back(word);
    } else if (std::ranges::count(kWithValue, name) == 0) {
      options[word];
    } else {
      const bool is_apart = word == name && i + 1 < words.size();
      options[name == "--codegen" ? "-C" : name].push_back(
          is_apart ? words[++i] : word.substr(std::min(word.size(), name.size() + is_long)));
    }
  }
  return options;
}

class RustInvocation final : public Invocation {
 public:
  explicit RustInvocation(CommandLine line)
      : line_(std::move(line)), options_(ReadOptions(line_.words)) {
    // Cargo gives the width of its terminal, if it has one.
    constexpr absl::string_view kWidth = "--diagnostic-width=";
    const auto is_width = [&](const std::string& word) { return absl::StartsWith(word, kWidth); };
    if (std::erase_if(line_.words, is_width) > 0) {
      line_.style = absl::StrCat(kWidth, Last("--diagnostic-width"));
    }
  }

  absl::Status NameFiles() {
    if (All("").size() != 1 || options_.contains("--print") || All("--out-dir").empty()) {
      return Refuse(v1::REFUSAL_NOT_A_COMPILE, "there is not one source and an --out-dir");
    }
    line_.source = All("")[0];
    if (IsSpecialFile(line_.source)) return Refuse(v1::REFUSAL_SPECIAL_FILE, line_.source);
    // Its own cache of functions is faster after an edit, and its output depends on that cache.
    if (!Last("-C", "incremental=").empty())
      return Refuse(v1::REFUSAL_UNSUPPORTED_FLAG, "-C incremental");
    std::string crate = Last("--crate-name");
    if (crate.empty()) crate = absl::StrReplaceAll(Stem(line_.source), {{"-", "_"}});
    crate += Last("-C", "extra-filename=");
    for (const auto& [before, after] : kProducts) {
      line_.products.push_back({absl::StrCat(Last("--out-dir"), "/", before, crate, after)});
    }
    line_.dependencies = absl::StrCat(Last("--out-dir"), "/", crate, ".d");
    return absl::OkStatus();
  }

  const CommandLine& line() const override { return line_; }

  std::string Home() const override { return AbsolutePath(Last("--out-dir")); }

  // A crate from a registry is compiled in its own folder, into the project's `target`.
  Checkout FindCheckout(const std::string& base) const override {
    std::vector<std::string> roots = RemappedPrefixes();
    roots.push_back(base);
    if (!line_.source.starts_with('/')) roots.push_back(CurrentFolder());
    const std::string out = Home();
    for (absl::string_view folder = out; folder.size() > 1; folder = FolderOf(folder)) {
      // Cargo marks `target` so.
      if (access(absl::StrCat(folder, "/CACHEDIR.TAG").c_str(), F_OK) == 0)
        roots.emplace_back(folder);
    }
    return Checkout(roots);
  }

  Evidence Judge(const Trace& trace, const Checkout& checkout, SourceCache&,
                 Outcome& outcome) const override {
    // Cargo asks for notices of finished files, which are the same everywhere.
    std::string warnings;
    for (const absl::string_view line : absl::StrSplit(outcome.result.messages(), '\n')) {
      if (!absl::StrContains(line.substr(0, 40), "\"artifact\"")) absl::StrAppend(&warnings, line);
    }
    const auto matters = [this](const Trace::Question& question) { return Matters(question); };
    Dependence dependence(trace, checkout, !warnings.empty(), matters);
    Findings& findings = dependence.findings();
    findings.TieIfRootIn(warnings + outcome.result.output(), "a warning");
    findings.TieIfRootIn(outcome.content, "the output");
    CheckOptions(dependence);
    CheckMacros(trace, dependence);
    const bool only_includes = ReadSources(dependence);
    const auto only_leads_to_files = [&](const std::string& name) {
      return name == "OUT_DIR" && only_includes;
    };
    dependence.AddVariablesThatWereRead(only_leads_to_files);
    // The source may name one that otherwise does not count, such as PATH.
    for (absl::string_view line : absl::StrSplit(outcome.result.dependencies().verbatim(), '\n')) {
      if (!absl::ConsumePrefix(&line, "# env-dep:")) continue;
      const std::string name(line.substr(0, line.find('=')));
      dependence.AddVariable(name, only_leads_to_files(name));
    }
    return std::move(dependence).Conclude();
  }

 private:
  const std::vector<std::string>& All(absl::string_view option) const {
    static const auto& none = *new std::vector<std::string>;
    const auto found = options_.find(option);
    return found == options_.end() ? none : found->second;
  }

  // Of those values that start so, without that start.
  std::string Last(absl::string_view option, absl::string_view start = "") const {
    std::string last;
    for (absl::string_view value : All(option)) {
      if (absl::ConsumePrefix(&value, start)) last = std::string(value);
    }
    return last;
  }

  std::vector<std::string> RemappedPrefixes() const {
    std::vector<std::string> prefixes;
    for (const std::string& map : All("--remap-path-prefix"))
      prefixes.push_back(map.substr(0, map.rfind('=')));
    return prefixes;
  }

  // Other crates come and go in these folders while a build runs. rustc opens those that could be
  // what it needs, and takes one only if it has the hash that another crate asks for.
  bool Matters(const Trace::Question& question) const {
    for (absl::string_view search : All("-L")) {
      const bool has_crates = absl::ConsumePrefix(&search, "dependency=");
      if (!has_crates && !absl::ConsumePrefix(&search, "native=")) continue;
      if (question.kind == v1::Lookup::KIND_LISTING && question.path == search) return false;
      const bool is_read = question.kind == v1::Lookup::KIND_CONTENT && question.seen->error == 0;
      if (has_crates && FolderOf(question.path) == search && !is_read) return false;
    }
    return true;
  }

  void CheckOptions(Dependence& dependence) const {
    for (const auto& [option, values] : options_) {
      const bool names_path =
          option.empty() || option == "--out-dir" || option == "-L" || option == "--extern";
      for (const std::string& value : values) {
        if (absl::StrContains(value, "cpu=native")) dependence.Add(v1::Lookup::KIND_HOST_CPU);
        const std::string shown =
            option == "--remap-path-prefix" ? value.substr(value.rfind('=') + 1) : value;
        if (!names_path) dependence.findings().TieIfRootIn(shown, "the argument " + option);
      }
    }
  }

  bool MayHoldMacros(absl::string_view path) const {
    const auto leads_to_it = [&](absl::string_view value) {
      // A value is a file or a folder, perhaps after a name and "=".
      const std::string place(value.substr(value.find('=') + 1));
      return IsSameFile(place, std::string(path)) || IsSameFile(place, std::string(FolderOf(path)));
    };
    return Extension(path) == ".so" && (std::ranges::any_of(All("--extern"), leads_to_it) ||
                                        std::ranges::any_of(All("-L"), leads_to_it));
  }

  // A procedural macro can do two things that rustc itself does not, and that name no file.
  void CheckMacros(const Trace& trace, Dependence& dependence) const {
    if (trace.read_clock()) dependence.findings().NoteUnrepeatable("a macro reads the clock");
    for (const auto& [kind, path, seen] : trace.questions()) {
      if (kind != v1::Lookup::KIND_CONTENT || seen->error != 0 || !MayHoldMacros(path)) continue;
      if (MayImport(ReadFile(path).value_or(""), "environ")) dependence.AddAllVariables();
    }
  }

  // Returns whether the sources use OUT_DIR, and only to include files.
  bool ReadSources(Dependence& dependence) const {
    const std::vector<std::string> prefixes = RemappedPrefixes();
    const auto check_name = [&](const std::string& path) {
      const auto maps = [&](const std::string& prefix) { return IsWithin(path, prefix); };
      if (!dependence.checkout().Holds(path) || std::ranges::any_of(prefixes, maps)) return;
      dependence.findings().Tie(path + ", which no --remap-path-prefix covers");
    };
    check_name(CurrentFolder());
    int uses = 0, inclusions = 0;
    dependence.ForEachInput([&](v1::Lookup& lookup, const std::string& text) {
      check_name(lookup.path());
      dependence.findings().TieIfRootIn(text, "the text of " + lookup.path());
      if (!absl::StrContains(text, "OUT_DIR")) return;
      std::string dense = text;
      std::erase_if(dense, absl::ascii_isspace);
      inclusions += absl::StrReplaceAll({{"include!(concat!(env!(\"OUT_DIR\")", ""},
                                         {"include_str!(concat!(env!(\"OUT_DIR\")", ""},
                                         {"include_bytes!(concat!(env!(\"OUT_DIR\")", ""}},
                                        &dense);
      uses += absl::StrContains(dense, "\"OUT_DIR\"");
    });
    return inclusions > 0 && uses == 0;
  }

  CommandLine line_;
  const Options options_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Invocation>> ReadRustCommand(
    const std::vector<std::string>& command) {
  INGOT_ASSIGN_OR_RETURN(CommandLine line, ExpandResponseFiles(command, SplitIntoLines));
  auto invocation = std::make_unique<RustInvocation>(std::move(line));
  INGOT_RETURN_IF_ERROR(invocation->NameFiles());
  return invocation;
}

}  // namespace ingot::launcher
