#include "service/cli/mlton/translation.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/target/target.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/command/command.h"

namespace ingot::mlton {
namespace {

using client::UsageError;
using Names = std::initializer_list<absl::string_view>;

bool IsOneOf(absl::string_view word, Names names) { return std::ranges::count(names, word) > 0; }

absl::string_view WithoutExtension(absl::string_view path) {
  return absl::StripSuffix(path, Extension(path));
}

std::vector<std::string> Words(absl::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

absl::Status Unsupported(const Flag& flag) {
  return UsageError(absl::StrCat("MLton's flag ", flag.name, " ", flag.value, " is not supported"));
}

class Translator {
 public:
  explicit Translator(const Arguments& arguments)
      : arguments_(arguments),
        format_(arguments.Last("-format", "executable")),
        is_profiled_(!IsOneOf(arguments.Last("-profile", "no"), {"no", "drop", "call-stack"})) {}

  absl::StatusOr<std::vector<std::string>> Run() && {
    INGOT_RETURN_IF_ERROR(ChooseTarget());
    if (!arguments_.settings.empty()) {
      for (const std::string& word : Arguments{arguments_.settings}.Spell())
        Add("--mlton-arg", word);
    }
    // What MLton's own C compiler is given.
    for (const char* usual : {"-std=gnu11", "-fno-strict-aliasing", "-w"}) Add("--c-arg", usual);
    Add("--as-arg", "-w");
    Add("--cc-arg", "-Wl,-znoexecstack");
    for (const Flag& flag : arguments_.flags) INGOT_RETURN_IF_ERROR(Take(flag));
    AddCompiler();
    AddProfile();
    if (arguments_.Last("-debug") == "true") {
      words_.insert(words_.end(), {"-g", "--c-arg=-g", "--c-arg=-DASSERT=1", "--as-arg=-g"});
    }
    AddOutputs();
    INGOT_RETURN_IF_ERROR(AddFiles());
    return std::move(words_);
  }

 private:
  void Add(absl::string_view flag, absl::string_view value) {
    words_.push_back(absl::StrCat(flag, "=", value));
  }
  void AddForFrontEnd(absl::string_view flag, absl::string_view value) {
    Add("--mlton-arg", flag);
    Add("--mlton-arg", value);
  }

  absl::Status ChooseTarget() {
    const std::string name = arguments_.Last("-target", "self");
    const absl::StatusOr<codegen::Target> target =
        codegen::ResolveTarget(name == "self" ? codegen::HostTriple() : name, "");
    if (!target.ok()) return UsageError(absl::StrCat("-target: ", target.status().message()));
    triple_ = target->triple;
    Add("--target", triple_);
    return absl::OkStatus();
  }

  bool IsForTarget(const Flag& flag) const {
    std::string machine = triple_.substr(0, triple_.find('-'));
    if (machine == "x86_64") machine = "amd64";
    if (machine == "aarch64") machine = "arm64";
    return IsOneOf(absl::AsciiStrToLower(flag.platform),
                   {"", "linux", machine, machine + "-linux"});
  }

  absl::Status Take(const Flag& flag) {
    switch (TreatmentOf(flag.name)) {
      case Treatment::kFrontEnd:
      case Treatment::kFrontEndPath:
        if (!flag.platform.empty()) break;
        AddForFrontEnd(flag.name, flag.value);
        return absl::OkStatus();
      case Treatment::kIgnored:
        return absl::OkStatus();
      case Treatment::kTranslated:
        return Translate(flag);
      case Treatment::kRefused:
        return Unsupported(flag);
      case Treatment::kUnknown:
        break;
    }
    return UsageError(
        absl::StrCat("MLton has no flag ", flag.platform.empty() ? "" : "-target", flag.name));
  }

  // Those of which only the last counts are checked here, and read elsewhere.
  absl::Status Translate(const Flag& flag) {
    absl::string_view name = flag.name;
    const bool is_quoted = absl::ConsumeSuffix(&name, "-quote");
    if (absl::EndsWith(name, "-opt") && IsForTarget(flag)) {
      const char* const own = name == "-cc-opt"   ? "--c-arg"
                              : name == "-as-opt" ? "--as-arg"
                                                  : "--cc-arg";
      for (const std::string& word : is_quoted ? std::vector{flag.value} : Words(flag.value)) {
        Add(own, word);
      }
    } else if (IsOneOf(name, {"-profile-c", "-profile-exclude", "-profile-include"})) {
      AddFilter(flag);
    }
    return HasSupportedValue(flag) ? absl::OkStatus() : Unsupported(flag);
  }

  // Under MLton it would also hide the inlined functions of a call stack.
  void AddFilter(const Flag& flag) {
    if (is_profiled_) return Add("-" + flag.name, flag.value);
    absl::FPrintF(stderr, "ingot: warning: %s does nothing without -profile alloc, count or time\n",
                  flag.name);
  }

  static bool HasSupportedValue(const Flag& flag) {
    const auto& [name, value, platform] = flag;
    if (name == "-debug-runtime") return value == "false";
    if (name == "-emit-main") return value == "true";
    if (name == "-debug" || name == "-profile-stack") return IsOneOf(value, {"false", "true"});
    if (name != "-profile") return name != "-stop";
    return IsOneOf(value, {"no", "drop", "call-stack", "alloc", "count", "time", "time-field"});
  }

  // As in MLton, the name of a cross compiler starts with its target.
  void AddCompiler() {
    std::vector<std::string> command = Words(arguments_.Last("-cc"));
    if (command.empty()) return;
    std::string& program = command.front();
    if (triple_ != codegen::HostTriple()) {
      program.insert(program.size() - FileName(program).size(), triple_ + "-");
    }
    Add("--cc", program);
    for (size_t i = 1; i < command.size(); ++i) {
      for (const char* step : {"--c-arg", "--as-arg", "--cc-arg"}) Add(step, command[i]);
    }
  }

  void AddProfile() {
    const std::string mode = arguments_.Last("-profile");
    if (mode == "call-stack") AddForFrontEnd("-profile", mode);
    if (is_profiled_) Add("--profile", mode);
    if (arguments_.Last("-profile-stack") == "true") words_.emplace_back("--profile-stack");
  }

  void AddOutputs() {
    const char* const suffix = format_ == "executable" ? "" : format_ == "library" ? ".so" : ".a";
    const absl::string_view base = WithoutExtension(arguments_.files.front());
    const std::string output = arguments_.Last("-output", absl::StrCat(base, suffix));
    Add("--output", output == "-" ? "./-" : output);

    const std::string named = arguments_.Last("-output", absl::StrCat(base, ".ext"));
    std::string name(absl::StripPrefix(Stem(named), "lib"));
    std::ranges::replace_if(name, [](char each) { return !absl::ascii_isalnum(each); }, '_');
    name = arguments_.Last("-libname", name);
    const bool has_header = !arguments_.Last("-export-header").empty();
    // Otherwise the name reaches nothing, and would only keep results apart in the cache.
    if (!name.empty() && (has_header || format_ != "executable")) AddForFrontEnd("-libname", name);
    if (format_ == "executable") return;
    Add("--c-arg", "-DLIBNAME=" + name);
    if (!has_header) AddForFrontEnd("-export-header", name + ".h");
  }

  absl::Status AddFiles() {
    for (const std::string& path : arguments_.files) {
      const bool is_first = &path == &arguments_.files.front();
      const bool fits = is_first ? IsOneOf(Extension(path), {".mlb", ".sml", ".ssa2"})
                                 : IsOneOf(Extension(path), {".c", ".o", ".s", ".S"});
      if (!fits) {
        return UsageError(absl::StrCat("expected a file that ends in ",
                                       is_first ? ".mlb, .sml or .ssa2" : ".c, .o, .s or .S",
                                       ", not ", path));
      }
      words_.push_back(path.starts_with('-') ? "./" + path : path);
    }
    return absl::OkStatus();
  }

  const Arguments& arguments_;
  const std::string format_;
  const bool is_profiled_;
  std::string triple_;
  std::vector<std::string> words_ = {"build"};
};

}  // namespace

bool NeedsBackEnd(const Arguments& arguments) {
  if (arguments.files.empty() || IsOneOf(Extension(arguments.files.front()), {".c", ".o"})) {
    return false;
  }
  return !IsOneOf(arguments.Last("-stop"), {"f", "tc"}) && arguments.Last("-show").empty() &&
         arguments.Last("-stop-pass").empty();
}

std::vector<std::string> TranslateToMlton(Arguments arguments) {
  // MLton may lack the target. Ingot too has it read the sources for this machine.
  if (IsOneOf(arguments.Last("-stop"), {"f", "tc"})) arguments.Take("-target");
  return arguments.Spell();
}

absl::StatusOr<std::vector<std::string>> TranslateToBuild(const Arguments& arguments) {
  return Translator(arguments).Run();
}

}  // namespace ingot::mlton
