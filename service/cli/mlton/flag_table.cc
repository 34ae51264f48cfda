#include "service/cli/mlton/flag_table.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "service/command/command.h"

namespace ingot::mlton {
namespace {

struct Group {
  Treatment treatment;
  // A name that ends in * stands for all that start so.
  absl::string_view names;
};

// The first match counts.
constexpr Group kGroups[] = {
    {Treatment::kFrontEndPath, "-export-header -mlb-path-map -show-basis -show-def-use"},
    {Treatment::kTranslated,
     "-as-opt -as-opt-quote -cc -cc-opt -cc-opt-quote -debug -debug-runtime -emit-main "
     "-gmp-link-opt -link-opt -link-opt-quote -math-link-opt -output -profile -profile-c "
     "-profile-exclude -profile-include -profile-stack -show -stop -stop-pass -target"},
    {Treatment::kFrontEnd,
     "-closure-convert-* -const -const-prop-* -contify-into-main -default-ann -default-type "
     "-disable-ann -disable-pass -drop-pass -enable-ann -enable-pass -error-threshhold -expert "
     "-format -globalize-* -inline -inline-* -libname -loop-unroll-limit -loop-unswitch-limit "
     "-max-function-size -mlb-path-var -opt-fuel -opt-passes -polyvariance -polyvariance-* "
     "-prefer-abs-paths -profile-block -profile-branch -profile-il -profile-raise "
     "-profile-tail-call-opt -profile-val -runtime -seed-rand -show-basis-* -split-types-bool "
     "-ssa-passes -ssa2-passes -sxml-passes -trace -type-check -verbose -warn-ann "
     "-warn-deprecated -xml-passes -zone-cut-depth"},
    {Treatment::kIgnored,
     "-align -bounce-rssa-* -chunk-* -chunkify -codegen -codegen-* -force-handles-signals "
     "-gc-check -ieee-fp -limit-check-expect -llvm-* -mark-cards -native-* -pi-style "
     "-signal-check -signal-check-* -stack-check-expect"},
    // These keep or shape MLton's intermediate files, or pack its own runtime.
    {Treatment::kRefused,
     "-ar-script -diag-pass -indentation -keep -keep-pass -layout-width -prof-pass -show-types"},
};

constexpr absl::string_view kForPlatform = "-target-";

}  // namespace

Treatment TreatmentOf(absl::string_view flag) {
  for (const Group& group : kGroups) {
    for (absl::string_view name : absl::StrSplit(group.names, ' ')) {
      const bool is_family = absl::ConsumeSuffix(&name, "*");
      if (is_family ? absl::StartsWith(flag, name) : flag == name) return group.treatment;
    }
  }
  return Treatment::kUnknown;
}

std::string Arguments::Last(absl::string_view name, absl::string_view otherwise) const {
  const auto found = std::find_if(flags.rbegin(), flags.rend(),
                                  [&](const Flag& flag) { return flag.name == name; });
  return found == flags.rend() ? std::string(otherwise) : found->value;
}

std::vector<std::string> Arguments::Take(absl::string_view name) {
  std::vector<std::string> values;
  for (const Flag& flag : flags) {
    if (flag.name == name) values.push_back(flag.value);
  }
  std::erase_if(flags, [&](const Flag& flag) { return flag.name == name; });
  return values;
}

std::vector<std::string> Arguments::Spell() const {
  std::vector<std::string> words;
  if (!settings.empty()) {
    words.emplace_back("@MLton");
    words.insert(words.end(), settings.begin(), settings.end());
    words.emplace_back("--");
  }
  for (const auto& [name, value, platform] : flags) {
    if (platform.empty()) {
      words.insert(words.end(), {name, value});
    } else {
      words.insert(words.end(), {"-target" + name, platform, value});
    }
  }
  words.insert(words.end(), files.begin(), files.end());
  return words;
}

absl::StatusOr<Arguments> ParseArguments(const std::vector<std::string>& words) {
  Arguments arguments;
  auto next = words.begin();
  if (next != words.end() && *next == "@MLton") {
    const auto end = std::ranges::find(words, "--");
    if (end == words.end()) return client::UsageError("the settings after @MLton must end with --");
    arguments.settings.assign(next + 1, end);
    next = end + 1;
  }
  while (next != words.end() && next->starts_with('-')) {
    Flag flag{.name = *next++};
    const bool has_platform = absl::StartsWith(flag.name, kForPlatform);
    if (words.end() - next < 1 + has_platform) {
      const char* const wanted = has_platform ? "a platform and a value" : "a value";
      return client::UsageError(absl::StrCat("MLton's flag ", flag.name, " needs ", wanted));
    }
    if (has_platform) {
      flag.name.erase(0, kForPlatform.size() - 1);
      flag.platform = *next++;
    }
    flag.value = *next++;
    arguments.flags.push_back(std::move(flag));
  }
  arguments.files.assign(next, words.end());
  return arguments;
}

}  // namespace ingot::mlton
