#include "service/launcher/toolchains/c_arguments.h"

#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

// The value follows in the same word or in the next. None starts one that comes after it.
constexpr Spellings kWithValue = {"-I",
                                  "-D",
                                  "-U",
                                  "-o",
                                  "-x",
                                  "-MF",
                                  "-MT",
                                  "-MQ",
                                  "-MJ",
                                  "-L",
                                  "-B",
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
                                  "-iprefix",
                                  "-iwithprefixbefore",
                                  "-iwithprefix",
                                  "-ffile-prefix-map=",
                                  "-fdebug-prefix-map=",
                                  "-fmacro-prefix-map=",
                                  "-fdebug-compilation-dir=",
                                  "-fdebug-compilation-dir",
                                  "-ffile-compilation-dir=",
                                  "-target",
                                  "--param=",
                                  "--param",
                                  "-mllvm",
                                  "-Xassembler",
                                  "-Xlinker",
                                  "-Xpreprocessor",
                                  "-Xarch_host",
                                  "--config=",
                                  "--config",
                                  "-dumpbase-ext",
                                  "-dumpbase",
                                  "-dumpdir"};
constexpr Spellings kSourceExtensions = {".c",  ".cc",  ".cpp", ".cxx", ".c++", ".C", ".cp", ".i",
                                         ".ii", ".CPP", ".s",   ".S",   ".sx",  ".m", ".mm"};
constexpr Spellings kHeaderExtensions = {".h", ".hh", ".hpp", ".hxx", ".h++", ".H"};
// With these, the compiler writes no object or reads its arguments in another way.
constexpr Spellings kOtherModes = {"-E",        "-M",     "-MM",  "-fsyntax-only",
                                   "--version", "--help", "-###", "--rsp-quoting=windows"};
// Modules reach their files through caches and servers of their own. The others print times.
constexpr Spellings kUnsupported = {"-fmodules",         "-fmodule-",    "-fcxx-modules",
                                    "-fprebuilt-module", "--precompile", "-ftime-report",
                                    "-fproc-stat",       "-fmem-report", "--driver-mode=cl"};

bool IsOneOf(absl::string_view word, Spellings spellings) {
  return std::ranges::count(spellings, word) > 0;
}

std::string WithExtension(absl::string_view path, absl::string_view extension) {
  return absl::StrCat(absl::StripSuffix(path, Extension(path)), extension);
}

std::vector<CArgument> SplitIntoArguments(const std::vector<std::string>& words) {
  std::vector<CArgument> arguments;
  for (size_t next = 1; next < words.size();) {
    const auto take = [&]() -> const std::string& {
      if (words[next] == "-Xclang" && next + 1 < words.size()) ++next;
      return words[next++];
    };
    CArgument& argument = arguments.emplace_back(CArgument{.begin = next});
    const std::string& word = take();
    const auto starts = [&](absl::string_view option) { return absl::StartsWith(word, option); };
    if (!word.starts_with('-') || word == "-") {
      argument.value = word;
    } else if (const auto* known = std::ranges::find_if(kWithValue, starts);
               known != kWithValue.end()) {
      argument.option = std::string(*known);
      const bool is_apart = word == *known && !word.ends_with('=') && next < words.size();
      argument.value = is_apart ? take() : word.substr(known->size());
    } else {
      argument.option = word;
    }
    argument.end = next;
  }
  return arguments;
}

// The value of an option that is not known looks like an input too.
absl::StatusOr<std::string> FindSource(const std::vector<CArgument>& arguments) {
  std::vector<std::string> inputs, sources;
  for (const CArgument& argument : arguments) {
    if (!argument.option.empty()) continue;
    inputs.push_back(argument.value);
    if (IsOneOf(Extension(argument.value), kSourceExtensions)) sources.push_back(argument.value);
  }
  if (inputs.size() != 1) inputs = sources;
  if (inputs.size() != 1) return Refuse(v1::REFUSAL_NOT_A_COMPILE, "there is not one source");
  if (IsSpecialFile(inputs[0])) return Refuse(v1::REFUSAL_SPECIAL_FILE, inputs[0]);
  return inputs[0];
}

std::string LastValue(const CCommand& command, Spellings options) {
  std::string value;
  for (const CArgument& argument : command.arguments) {
    if (IsOneOf(argument.option, options)) value = argument.value;
  }
  return value;
}

bool Has(const CCommand& command, absl::string_view option) {
  return std::ranges::count(command.arguments, option, &CArgument::option) > 0;
}

void NameOutputs(CCommand& command) {
  CommandLine& line = command.line;
  const std::string named = LastValue(command, {"-o"});
  const bool is_assembly = Has(command, "-S");
  const char* const extension =
      Has(command, "-emit-llvm") ? (is_assembly ? ".ll" : ".bc") : (is_assembly ? ".s" : ".o");
  const std::string object =
      named.empty() ? WithExtension(FileName(line.source), extension) : named;
  if (command.makes_header && named.empty()) {
    line.products = {{line.source + ".gch"}, {line.source + ".pch"}};
  } else {
    line.products = {{object}};
    // Split DWARF comes second. The others are for coverage, the use of the stack and the calls.
    for (const char* beside : {".dwo", ".gcno", ".su", ".ci"}) {
      line.products.push_back({WithExtension(object, beside), /*is_overwritten=*/true});
    }
  }
  line.dependencies = LastValue(command, {"-MF", "-Wp,-MD,", "-Wp,-MMD,"});
  if (line.dependencies.empty() && (Has(command, "-MD") || Has(command, "-MMD"))) {
    line.dependencies = WithExtension(object, ".d");
  }
}

}  // namespace

const CArgument* CCommand::Find(Spellings starts) const {
  for (const CArgument& argument : arguments) {
    const auto fits = [&](auto start) { return absl::StartsWith(argument.option, start); };
    if (std::ranges::any_of(starts, fits)) return &argument;
  }
  return nullptr;
}

absl::StatusOr<CCommand> ParseCCommand(const std::vector<std::string>& words) {
  CCommand command;
  INGOT_ASSIGN_OR_RETURN(command.line, ExpandResponseFiles(words));
  command.arguments = SplitIntoArguments(command.line.words);
  for (const CArgument& argument : command.arguments) {
    if (IsOneOf(argument.option, kOtherModes))
      return Refuse(v1::REFUSAL_NOT_A_COMPILE, argument.option);
  }
  INGOT_ASSIGN_OR_RETURN(command.line.source, FindSource(command.arguments));
  const std::string language = LastValue(command, {"-x"});
  command.makes_header = language.empty()
                             ? IsOneOf(Extension(command.line.source), kHeaderExtensions)
                             : language.ends_with("-header");
  if (!Has(command, "-c") && !Has(command, "-S") && !command.makes_header) {
    return Refuse(v1::REFUSAL_NOT_A_COMPILE, "there is no -c");
  }
  if (const CArgument* argument = command.Find(kUnsupported)) {
    return Refuse(v1::REFUSAL_UNSUPPORTED_FLAG, argument->option);
  }
  NameOutputs(command);
  for (const std::string& path : {command.line.products[0].path, command.line.dependencies}) {
    if (IsSpecialFile(path)) return Refuse(v1::REFUSAL_SPECIAL_FILE, path);
  }
  return command;
}

std::vector<std::string> PreprocessorCommand(const CCommand& command) {
  static constexpr Spellings kOutputs = {
      "-c",  "-S",  "-o",  "-MD",      "-MMD",      "-MP",       "-MF",
      "-MT", "-MQ", "-MJ", "-Wp,-MD,", "-Wp,-MMD,", "-emit-pch", "-fpch-preprocess"};
  const std::vector<std::string>& words = command.line.words;
  std::vector<std::string> result = {words.front(), "-E", "-P", "-w"};
  for (const CArgument& argument : command.arguments) {
    if (IsOneOf(argument.option, kOutputs)) continue;
    result.insert(result.end(), &words[argument.begin], words.data() + argument.end);
  }
  return result;
}

}  // namespace ingot::launcher
