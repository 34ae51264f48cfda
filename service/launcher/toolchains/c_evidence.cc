#include "service/launcher/toolchains/c_evidence.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "pipeline/support/files.h"
#include "pipeline/support/subprocess.h"
#include "service/launcher/dependency_file.h"
#include "service/launcher/toolchains/c_text.h"
#include "service/launcher/watch/dependence.h"

namespace ingot::launcher {
namespace {

// A path in one of these is only looked up, written, listed as a dependency or mapped.
constexpr Spellings kPathOptions = {"",
                                    "-I",
                                    "-o",
                                    "-MF",
                                    "-L",
                                    "-Wp,-MD,",
                                    "-Wp,-MMD,",
                                    "-Wa,-I",
                                    "-isystem",
                                    "-iquote",
                                    "-idirafter",
                                    "-isysroot",
                                    "--sysroot=",
                                    "--sysroot",
                                    "-include-pch",
                                    "-include",
                                    "-imacros",
                                    "-ffile-prefix-map=",
                                    "-fdebug-prefix-map=",
                                    "-fmacro-prefix-map="};
// With these, the object may hold a path in a form that no search finds, such as a hash.
constexpr Spellings kTyingOptions = {"-fsanitize",
                                     "-fprofile-",
                                     "--coverage",
                                     "-coverage",
                                     "-ftest-coverage",
                                     "-fcoverage-mapping",
                                     "-flto",
                                     "-fauto-profile",
                                     "-fbranch-prob",
                                     "-fcs-profile",
                                     "-fxray",
                                     "-fmemory-profile",
                                     "-funique-internal",
                                     "-fplugin",
                                     "-fpass-plugin",
                                     "-load",
                                     "-fembed",
                                     "-frecord",
                                     "-grecord-command",
                                     "-gembed",
                                     "-iprefix",
                                     "-fms-",
                                     "-fopenmp-targets",
                                     "-fmessage-length"};
constexpr Spellings kSearchVariables = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH",
                                        "OBJC_INCLUDE_PATH", "LIBRARY_PATH"};
// These give a path to the program after the preprocessor.
constexpr Spellings kPathBuiltins = {"__builtin_FILE", "__builtin_source_location"};

bool HoldsOneOf(absl::string_view text, Spellings parts) {
  return std::ranges::any_of(parts, [&](auto part) { return absl::StrContains(text, part); });
}

bool IsConfiguration(absl::string_view path) {
  return Extension(path) == ".cfg" || absl::EndsWith(path, "specs");
}

bool RanGcc(const Trace& trace) {
  return std::ranges::any_of(trace.programs(), [](const std::string& path) {
    return absl::StartsWith(FileName(path), "cc1");
  });
}

class Judge {
 public:
  Judge(const CCommand& command, const Trace& trace, const Checkout& checkout, Outcome& outcome)
      : command_(command),
        trace_(trace),
        checkout_(checkout),
        outcome_(outcome),
        is_gcc_(RanGcc(trace)),
        has_debug_info_(command.makes_header
                            ? command.Find({"-g"}) != nullptr
                            : HoldsOneOf(outcome.content, {".debug_", ".zdebug_", ".stab"})),
        dependence_(trace, checkout, !outcome.result.messages().empty(),
                    [](auto&) { return true; }),
        findings_(dependence_.findings()) {}

  Evidence Run(SourceCache& cache) && {
    dependence_.AddVariablesThatWereRead(
        [](const std::string& name) { return std::ranges::count(kSearchVariables, name) > 0; });
    // GCC translates a few names of files, such as <built-in>.
    if (is_gcc_ && has_debug_info_) dependence_.Add(v1::Lookup::KIND_LANGUAGE);
    for (const CArgument& argument : command_.arguments) CheckArgument(argument);
    ReadInputs(cache);
    CheckDebugInfo();
    CheckMessages();
    SplitDependencies();
    const bool needs_proof = defines_root_ || !AreMapped(moving_files_, "-fmacro-prefix-map=");
    const bool has_origin = command_.makes_header && !findings_.is_tied() &&
                            !header_defines_root_ &&
                            (!needs_proof || RootsStayOutOfTokens(command_, checkout_));
    CheckContent();
    Evidence evidence = std::move(dependence_).Conclude();
    evidence.needs_proof = needs_proof;
    evidence.has_origin = has_origin;
    return evidence;
  }

 private:
  void CheckArgument(const CArgument& argument) {
    const auto& [option, value, begin, end] = argument;
    if (absl::StrContains(option + value, "=native")) dependence_.Add(v1::Lookup::KIND_HOST_CPU);
    const auto starts = [&](absl::string_view start) { return absl::StartsWith(option, start); };
    if (option == "-fmessage-length=0") return;
    if (std::ranges::any_of(kTyingOptions, starts)) findings_.Tie("the argument " + option);
    if (option == "-MT" || option == "-MQ") return;
    if (option == "-D") {
      defines_root_ |= checkout_.IsMentionedIn(value);
      return;
    }
    if (std::ranges::count(kPathOptions, option) == 0) {
      return findings_.TieIfRootIn(option + value, "the argument " + option);
    }
    const bool is_map = option.ends_with("-prefix-map=");
    const std::string path = is_map ? value.substr(0, value.find('=')) : value;
    findings_.TieIfRootIn(checkout_.HidePath(path) + value.substr(path.size()),
                          "the argument " + option);
    if (checkout_.Holds(path)) return;
    findings_.NoteFixedPath(path);
    if (is_map) findings_.KeepFixedPath(path);
  }

  void ReadInputs(SourceCache& cache) {
    bool validates_times =
        command_.makes_header && !is_gcc_ && !command_.Find({"-fno-pch-timestamp"});
    bool reads_header = false;
    // GCC's `#pragma once` takes two files for one if they agree in their content and their time.
    std::map<std::string, std::vector<std::string>> read_once;
    dependence_.ForEachInput([&](v1::Lookup& lookup, const std::string& text) {
      const std::string& path = lookup.path();
      if (checkout_.Holds(path) && !IsResponseFile(path)) moving_files_.push_back(path);
      if (lookup.kind() == v1::Lookup::KIND_PRECOMPILED) {
        reads_header = true;
        if (cache.HasOrigin(path)) return;
        findings_.Tie("the precompiled header " + path);
        validates_times |= !is_gcc_;
        return;
      }
      if (is_gcc_ && !path.starts_with("/usr/") && HoldsOneOf(text, {"once", "import"})) {
        read_once[cache::Sha256(text).Hex()].push_back(path);
      }
      ReadText(lookup, text);
    });
    for (const auto& [digest, paths] : read_once) {
      const auto is_other = [&](const std::string& path) { return !IsSameFile(path, paths[0]); };
      if (std::ranges::none_of(paths, is_other)) continue;
      for (const std::string& path : paths) dependence_.Add(v1::Lookup::KIND_TIME, path);
    }
    for (const auto& [kind, path, seen] : trace_.questions()) {
      if (!seen->status || !S_ISREG(seen->status->st_mode)) continue;
      if (validates_times) dependence_.Add(v1::Lookup::KIND_TIME, path);
      // Clang only measures the sources of a header, and one may name its root.
      if (reads_header && kind == v1::Lookup::KIND_STATUS && checkout_.Holds(path)) {
        dependence_.Add(kind, path).set_kind(v1::Lookup::KIND_MOVING_TEXT);
        dependence_.Add(kind, path).clear_answer();
      }
    }
  }

  bool IsResponseFile(const std::string& path) const {
    return std::ranges::count(command_.line.response_files, path) > 0;
  }

  void ReadText(v1::Lookup& lookup, const std::string& text) {
    const std::string& path = lookup.path();
    const TextFacts facts = ScanText(text, checkout_);
    if (facts.root != TextFacts::Root::kNowhere) lookup.set_kind(v1::Lookup::KIND_MOVING_TEXT);
    // Its words are among the arguments.
    if (IsResponseFile(path)) return;
    if (IsConfiguration(path)) {
      if (absl::StrContains(text, "native")) dependence_.Add(v1::Lookup::KIND_HOST_CPU);
      if (HoldsOneOf(text, kTyingOptions) || absl::StrContains(text, "-prefix-map"))
        findings_.Tie(path);
    }
    if (facts.compares_times) findings_.NoteUnrepeatable(path + " compares the times of files");
    for (const std::string& named : facts.line_paths) {
      checkout_.Holds(named) ? moving_files_.push_back(named) : findings_.KeepFixedPath(named);
    }
    // Clang's debug information has a checksum of each file that declares something.
    const bool has_checksum = !is_gcc_ && has_debug_info_ && !facts.declares_nothing;
    if (facts.root == TextFacts::Root::kElsewhere ||
        (facts.root != TextFacts::Root::kNowhere && has_checksum)) {
      findings_.Tie("the text of " + path);
    }
    if (facts.root == TextFacts::Root::kInMacro) defines_root_ = header_defines_root_ = true;
    // Clang's name for a lambda has its path, which older versions do not map. A name that assert
    // only prints is in the object, where the search finds it.
    const bool is_of_library =
        path.starts_with('/') && !checkout_.Holds(path) &&
        (FileName(path) == "assert.h" || path.find("/c++/", path.find("/include/")) != path.npos);
    if (!is_gcc_ && !is_of_library && absl::StrContains(text, "__PRETTY_FUNCTION__")) {
      names_functions_ = path;
    }
  }

  bool AreMapped(const std::vector<std::string>& paths, absl::string_view option) const {
    return std::ranges::all_of(paths, [&](const std::string& path) {
      return !checkout_.Holds(path) ||
             std::ranges::any_of(command_.arguments, [&](const CArgument& map) {
               const std::string prefix = map.value.substr(0, map.value.find('='));
               return (map.option == option || map.option == "-ffile-prefix-map=") &&
                      checkout_.Holds(prefix) && IsWithin(path, prefix);
             });
    });
  }

  // It may be compressed, so a search would not do.
  void CheckDebugInfo() {
    if (!has_debug_info_) return;
    std::vector<std::string> paths = moving_files_;
    if (!command_.Find({"-fdebug-compilation-dir", "-ffile-compilation-dir"}))
      paths.push_back(CurrentFolder());
    if (command_.Find({"-gsplit-dwarf"})) paths.push_back(command_.line.products[0].path);
    const bool has_macros = command_.Find({"-g3", "-ggdb3", "-fdebug-macro"}) != nullptr;
    if (!AreMapped(paths, "-fdebug-prefix-map=") || (has_macros && (defines_root_ || !is_gcc_))) {
      findings_.Tie("debug information");
    }
  }

  // Another root can take its place in a position, unless the lines are fitted to a terminal.
  void CheckMessages() {
    const std::string hidden = checkout_.HideWord(outcome_.result.messages());
    findings_.TieIfRootIn(hidden + outcome_.result.output(), "a warning");
    for (size_t mark = hidden.find('\0'); mark != hidden.npos; mark = hidden.find('\0', mark + 1)) {
      const size_t end = std::min(hidden.find_first_of(": \n", mark), hidden.size() - 1);
      if (hidden[end] != ':' || isatty(STDERR_FILENO)) findings_.Tie("a warning");
    }
  }

  void SplitDependencies() {
    if (!outcome_.result.has_dependencies()) return;
    v1::DependencyFile& file = *outcome_.result.mutable_dependencies();
    file = ReadDependencies(file.verbatim(), is_gcc_ ? v1::DependencyFile::LAYOUT_GCC
                                                     : v1::DependencyFile::LAYOUT_CLANG);
    findings_.TieIfRootIn(file.verbatim(), "the dependency file");
  }

  void CheckContent() {
    const std::string& content = outcome_.content;
    if (!names_functions_.empty() && !moving_files_.empty()) {
      findings_.Tie("__PRETTY_FUNCTION__ in " + names_functions_);
    }
    if (command_.makes_header) return findings_.Tie("a precompiled header");
    if (!content.starts_with("\177ELF")) findings_.Tie("an output that is no ELF object");
    findings_.TieIfRootIn(content, "a path in the object, as from __FILE__ or assert");
    if (absl::StrContains(content, "__omp_offloading")) {
      findings_.NoteUnrepeatable("OpenMP uses the source's inode");
    }
  }

  const CCommand& command_;
  const Trace& trace_;
  const Checkout& checkout_;
  Outcome& outcome_;
  const bool is_gcc_, has_debug_info_;
  Dependence dependence_;
  Findings& findings_;
  // The full paths by which the compiler knows files of the checkout.
  std::vector<std::string> moving_files_;
  // A macro has a root in it; and that macro comes from a file.
  bool defines_root_ = false, header_defines_root_ = false;
  std::string names_functions_;
};

}  // namespace

Evidence JudgeCCompile(const CCommand& command, const Trace& trace, const Checkout& checkout,
                       SourceCache& cache, Outcome& outcome) {
  return Judge(command, trace, checkout, outcome).Run(cache);
}

bool RootsStayOutOfTokens(const CCommand& command, const Checkout& checkout) {
  const absl::StatusOr<ProgramResult> tokens = RunProgram(PreprocessorCommand(command));
  return tokens.ok() && tokens->exit_status == 0 && !checkout.IsMentionedIn(tokens->output) &&
         !HoldsOneOf(tokens->output, kPathBuiltins);
}

}  // namespace ingot::launcher
