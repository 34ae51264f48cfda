// ingot-random: compiles random programs under random pipelines, and compares them with the
// interpreter. docs/testing.md describes it.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "pipeline/driver/pass_table.h"
#include "pipeline/formats/formats.h"
#include "pipeline/ir/status_macros.h"
#include "service/server/flags.h"
#include "tests/random/checker.h"
#include "tests/random/dice.h"
#include "tests/random/generator.h"
#include "tests/random/shrinker.h"

namespace ingot::random {
namespace {

constexpr size_t kBatchSize = 250;
// By Verdict::Kind.
constexpr const char* kVerdictNames[] = {"agrees",
                                         "too long",
                                         "bad case",
                                         "a stored form differs",
                                         "a pass failed",
                                         "the passes changed the result",
                                         "code generation failed",
                                         "the compiler crashed",
                                         "native code differs"};

struct Settings {
  uint32_t seed = 1;
  uint32_t count = 1000;
  uint32_t size = GeneratorOptions().size;
  uint32_t max_failures = 1;
  uint32_t shrink_seconds = 30;
  std::optional<std::string> passes;
  std::string target = std::string(codegen::HostTriple());
  std::string output = ".";
  bool no_closures = false, no_coroutines = false, always_both = false, no_native = false,
       print = false;
};

void AppendPasses(absl::string_view list, std::vector<std::string>& passes) {
  bool is_in_options = false;
  for (const absl::string_view piece : absl::StrSplit(list, ',', absl::SkipEmpty())) {
    if (!is_in_options) passes.emplace_back();
    absl::StrAppend(&passes.back(), is_in_options ? "," : "", piece);
    is_in_options = absl::StrContains(passes.back(), '(') && !absl::EndsWith(piece, ")");
  }
}

std::string WithSomeOptions(const driver::PassInfo& pass, Dice& dice) {
  std::vector<std::string> options;
  for (const driver::OptionInfo& option : pass.options) {
    if (!dice.OneIn(3)) continue;
    const uint64_t value =
        dice.Between(option.least, std::min(option.most, option.least + dice.From({4, 64})));
    options.push_back(absl::StrCat(option.name, "=", option.Text(value)));
  }
  return options.empty() ? std::string(pass.name)
                         : absl::StrCat(pass.name, "(", absl::StrJoin(options, ","), ")");
}

// A named level, or any passes at each stage in turn. They come from the table, so that a new pass
// is tested without a change here.
std::vector<std::string> SomePipeline(Dice& dice) {
  std::vector<std::string> passes;
  if (dice.OneIn(4)) {
    const driver::Level& level = driver::AllLevels()[dice.From({0, 1, 2, 2, 2})];
    for (const absl::string_view list :
         {level.passes, driver::kLoweringToLayout, level.after_layout}) {
      AppendPasses(list, passes);
    }
    return passes;
  }
  std::vector<std::string> lowering;
  AppendPasses(driver::kLoweringToLayout, lowering);
  AppendPasses(driver::kLoweringFromLayout, lowering);
  ir::Stage stage = ir::Stage::kSource;
  for (const std::string& name : lowering) {
    std::vector<const driver::PassInfo*> fitting;
    for (const driver::PassInfo& pass : driver::AllPasses()) {
      // An instrumented program writes a profile, which is a change of meaning.
      if (pass.gives || absl::StrContains(pass.name, "profile")) continue;
      if (pass.first_stage <= stage && stage <= pass.last_stage) fitting.push_back(&pass);
    }
    const size_t most = stage == ir::Stage::kSource ? 8 : stage == ir::Stage::kLaidOut ? 5 : 1;
    for (size_t count = fitting.empty() ? 0 : dice.Between(0, most); count > 0; --count) {
      passes.push_back(WithSomeOptions(*dice.From(fitting), dice));
    }
    const driver::PassInfo& pass = *driver::FindPass(name);
    passes.push_back(name == "layout" ? name : WithSomeOptions(pass, dice));
    stage = pass.gives.value_or(stage);
  }
  return passes;
}

Case MakeCase(const Settings& settings, uint64_t seed) {
  Case made{Generate(
      seed, {settings.size, !settings.no_closures, !settings.no_coroutines, settings.always_both})};
  Dice dice(~seed);
  made.llvm_level = dice.From({0, 0, 0, 0, 1, 2});
  made.checks_round_trips = dice.OneIn(8);
  if (settings.passes) {
    AppendPasses(*settings.passes, made.passes);
  } else {
    made.passes = SomePipeline(dice);
  }
  return made;
}

std::string Describe(const Case& described) {
  return absl::StrCat("// passes: ", absl::StrJoin(described.passes, ","),
                      "\n// LLVM level: ", described.llvm_level, "\n",
                      formats::WriteText(described.module));
}

absl::Status Report(const Settings& settings, const CheckerOptions& options, uint64_t seed,
                    Verdict verdict) {
  const char* name = kVerdictNames[static_cast<size_t>(verdict.kind)];
  std::printf("seed %lu: %s: %s\n", seed, name, verdict.detail.c_str());
  std::fflush(stdout);
  // The writer takes only modules that verify.
  if (verdict.kind == Verdict::Kind::kBadCase) return absl::OkStatus();
  Case failing = MakeCase(settings, seed);
  INGOT_RETURN_IF_ERROR(Shrink(options, absl::Seconds(settings.shrink_seconds), failing, verdict));
  const std::string path = absl::StrCat(settings.output, "/failure-", seed, ".ing");
  std::ofstream file(path);
  file << "// " << name << ": " << absl::StrReplaceAll(verdict.detail, {{"\n", "\n// "}}) << "\n"
       << Describe(failing) << std::flush;
  if (!file) return absl::InternalError("cannot write " + path);
  std::printf("  wrote %s\n", path.c_str());
  return absl::OkStatus();
}

// Gives the number of failures.
absl::StatusOr<size_t> Run(const Settings& settings, const std::string& scratch) {
  CheckerOptions options{
      .build_folder = std::filesystem::canonical("/proc/self/exe").parent_path() / "../..",
      .scratch_folder = scratch,
      .native = !settings.no_native};
  INGOT_ASSIGN_OR_RETURN(options.target, codegen::ResolveTarget(settings.target, ""));
  size_t agreed = 0, too_long = 0, failures = 0;
  for (uint64_t seed = settings.seed; agreed + failures < settings.count;) {
    const size_t count = std::min(kBatchSize, settings.count - agreed - failures);
    INGOT_ASSIGN_OR_RETURN(
        const std::vector<Verdict> verdicts,
        Check(options, count, [&](size_t index) { return MakeCase(settings, seed + index); }));
    for (size_t index = 0; index < count && failures < settings.max_failures; ++index, ++seed) {
      const Verdict& verdict = verdicts[index];
      ++(verdict.is_fault()                       ? failures
         : verdict.kind == Verdict::Kind::kAgrees ? agreed
                                                  : too_long);
      if (verdict.is_fault()) INGOT_RETURN_IF_ERROR(Report(settings, options, seed, verdict));
    }
    if (failures >= settings.max_failures) break;
  }
  std::printf("%zu agree, %zu fail, %zu skipped as too long\n", agreed, failures, too_long);
  return failures;
}

int Main(std::vector<std::string> arguments) {
  Settings settings;
  Flags flags("ingot-random", "compare compiled random programs with the interpreter", "");
  flags.Option("--seed", "N", settings.seed, "The first program's seed; the others follow it");
  flags.Option("--count", "N", settings.count, "How many programs to compare");
  flags.Option("--size", "N", settings.size, "About how many statements a program has");
  flags.Option("--passes", "LIST", settings.passes, "These passes, instead of random ones");
  flags.Option("--target", "TRIPLE", settings.target, "Another target, run under qemu-user");
  flags.Option("--max-failures", "N", settings.max_failures, "Stop after this many");
  flags.Option("--shrink-seconds", "N", settings.shrink_seconds, "The time to shrink each failure");
  flags.Option("--output", "FOLDER", settings.output, "Where the shrunk failures go");
  flags.Switch("--no-closures", settings.no_closures, "Generate no closures");
  flags.Switch("--no-coroutines", settings.no_coroutines, "Generate no coroutines");
  flags.Switch("--always-both", settings.always_both,
               "Give every program a closure and a coroutine");
  flags.Switch("--no-native", settings.no_native, "Judge the passes by the interpreter alone");
  flags.Switch("--print", settings.print, "Only print the first program and its pipeline");
  const auto help = flags.Parse(std::move(arguments));
  if (help.ok() && (help->has_value() || settings.print)) {
    std::fputs((help->has_value() ? **help : Describe(MakeCase(settings, settings.seed))).c_str(),
               stdout);
    return 0;
  }
  absl::StatusOr<size_t> failures = 0;
  std::string scratch = std::filesystem::temp_directory_path() / "ingot-random-XXXXXX";
  if (!help.ok()) {
    failures = help.status();
  } else if (mkdtemp(scratch.data()) == nullptr) {
    failures = absl::InternalError("cannot make a temporary folder");
  } else {
    failures = Run(settings, scratch);
    std::filesystem::remove_all(scratch);
  }
  if (failures.ok()) return *failures == 0 ? 0 : 1;
  std::fprintf(stderr, "ingot-random: %s\n", std::string(failures.status().message()).c_str());
  return 2;
}

}  // namespace
}  // namespace ingot::random

int main(int argc, char** argv) { return ingot::random::Main({argv + 1, argv + argc}); }
