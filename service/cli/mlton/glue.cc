#include "service/cli/mlton/glue.h"

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace ingot::mlton {
namespace {

// From a prototype such as `Int32 f (Real64 x0, CPointer x1)`. The program knows an export by its
// number, and takes the addresses of that number, of each argument and of the result.
std::string DefineFunction(absl::string_view prototype, int number) {
  const absl::string_view result = prototype.substr(0, prototype.find(' '));
  std::string addresses = "&number";
  const absl::string_view params = prototype.substr(prototype.rfind('(') + 1);
  for (const absl::string_view param :
       absl::StrSplit(params, absl::ByAnyChar(",)"), absl::SkipEmpty())) {
    absl::StrAppend(&addresses, ", &", param.substr(param.rfind(' ') + 1));
  }
  const bool returns = result != "void";
  return absl::StrCat(prototype, " {\n  Int32 number = ", number, ";\n",
                      returns ? absl::StrCat("  ", result, " result;\n") : "",
                      "  ingot_sml_call_from_c((void*[]){", addresses, returns ? ", &result" : "",
                      "});\n", returns ? "  return result;\n" : "", "}\n");
}

// From `void NAME_open(int argc, const char** argv)` or `void NAME_close()`.
std::string DefineOpenOrClose(absl::string_view prototype) {
  const bool closes = absl::EndsWith(prototype, "()");
  return absl::StrCat(
      prototype, " {\n  ",
      closes ? "ingot_sml_close_library()" : "ingot_sml_open_library(argc, argv, ingot_main)",
      ";\n}\n");
}

// The macro under which the header declares the private exports too.
std::string DefineOwnSide(absl::string_view header) {
  const size_t start = header.find("PART_OF_");
  if (start == header.npos) return "";
  const absl::string_view macro = header.substr(start, header.find(')', start) - start);
  return absl::StrCat("#undef ", macro, "\n#define ", macro, "\n");
}

constexpr char kRuntimeFunctions[] = R"(
int ingot_main(void);
void ingot_sml_call_from_c(void** request);
void ingot_sml_open_library(int argc, const char** argv, int (*main_function)(void));
void ingot_sml_close_library(void);
)";

}  // namespace

std::string DefineExports(absl::string_view header) {
  std::string definitions;
  int functions = 0;
  for (absl::string_view line : absl::StrSplit(header, '\n')) {
    if (!absl::ConsumePrefix(&line, "MLLIB_PUBLIC(") &&
        !absl::ConsumePrefix(&line, "MLLIB_PRIVATE(")) {
      continue;
    }
    absl::ConsumeSuffix(&line, ";)");
    if (absl::ConsumePrefix(&line, "extern ")) {
      absl::StrAppend(&definitions, line, ";\n");
    } else if (absl::StrContains(line, " (")) {
      definitions += DefineFunction(line, functions++);
    } else {
      definitions += DefineOpenOrClose(line);
    }
  }
  if (definitions.empty()) return "";
  return absl::StrCat(DefineOwnSide(header), header, kRuntimeFunctions, definitions);
}

std::string DefineSettings(const std::vector<std::string>& values) {
  if (values.empty()) return "";
  std::string words;
  for (const std::string& value : values) {
    for (const absl::string_view word :
         absl::StrSplit(value, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
      // Two question marks could start a trigraph.
      absl::StrAppend(&words, "\"", absl::StrReplaceAll(absl::CEscape(word), {{"?", "\\?"}}),
                      "\", ");
    }
  }
  return absl::StrCat("__attribute__((visibility(\"hidden\")))\n",
                      "char* ingot_sml_built_in_settings[] = {\"@MLton\", ", words,
                      "\"--\", 0};\n");
}

}  // namespace ingot::mlton
