// ingot-random: compiles random programs under random pipelines, and compares them with the
// interpreter. docs/testing.md describes it.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "pipeline/formats/formats.h"
#include "pipeline/support/flags.h"
#include "pipeline/support/status_macros.h"
#include "tests/random/c_functions.h"
#include "tests/random/checker.h"
#include "tests/random/dice.h"
#include "tests/random/generator.h"
#include "tests/random/pipelines.h"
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
  std::string generator, cpu;
  std::string output = ".";
  bool no_closures = false, no_coroutines = false, always_both = false, no_native = false,
       print = false;
};

Case MakeCase(const Settings& settings, uint64_t seed) {
  Case made{Generate(
      seed, {settings.size, !settings.no_closures, !settings.no_coroutines, settings.always_both})};
  Dice dice(~seed);
  made.llvm_level = dice.From({0, 0, 0, 0, 1, 2});
  made.checks_round_trips = dice.OneIn(8);
  made.passes = settings.passes ? SplitPasses(*settings.passes) : SomePipeline(dice);
  if (!settings.passes && dice.OneIn(10)) made.min_blocks = dice.Between(2, 12);
  const std::string generator =
      settings.generator.empty() ? dice.From({"direct", "llvm", "mixed"}) : settings.generator;
  if (generator != "llvm") made.direct_units = generator == "direct" ? UINT64_MAX : dice.Bits();
  return made;
}

std::string Describe(const Case& described) {
  return absl::StrCat("// passes: ", absl::StrJoin(described.passes, ","),
                      "\n// min-blocks: ", described.min_blocks,
                      "\n// LLVM level: ", described.llvm_level,
                      "\n// direct units: ", absl::Hex(described.direct_units), "\n",
                      formats::WriteText(described.module));
}

// The C functions that a program calls.
std::string CFileOf(const ir::Module& module, uint64_t seed) {
  std::vector<CFunction> called;
  for (size_t index = 0; index < kFunctionsPerLibrary; ++index) {
    CFunction function = CFunctionOf(seed, index);
    if (std::ranges::count(module.foreigns, function.name, &ir::Foreign::symbol) > 0) {
      called.push_back(std::move(function));
    }
  }
  return WriteC(called);
}

absl::Status WriteFile(const std::string& path, absl::string_view content) {
  std::ofstream file(path);
  if (!(file << content << std::flush)) return absl::InternalError("cannot write " + path);
  std::printf("  wrote %s\n", path.c_str());
  return absl::OkStatus();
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
  const std::string stem = absl::StrCat(settings.output, "/failure-", seed);
  const std::string detail = absl::StrReplaceAll(verdict.detail, {{"\n", "\n// "}});
  INGOT_RETURN_IF_ERROR(
      WriteFile(stem + ".ing", absl::StrCat("// ", name, ": ", detail, "\n", Describe(failing))));
  return WriteFile(stem + ".c", CFileOf(failing.module, seed));
}

// Gives the number of failures.
absl::StatusOr<size_t> Run(const Settings& settings, const std::string& scratch) {
  INGOT_ASSIGN_OR_RETURN(const codegen::Target target,
                         codegen::ResolveTarget(settings.target, settings.cpu));
  Toolchain toolchain(std::filesystem::canonical("/proc/self/exe").parent_path() / "../..", scratch,
                      target);
  const CheckerOptions options{.toolchain = toolchain, .native = !settings.no_native};
  size_t agreed = 0, too_long = 0, failures = 0;
  for (uint64_t seed = settings.seed; agreed + failures < settings.count;) {
    const size_t count = std::min({kBatchSize, settings.count - agreed - failures,
                                   kProgramsPerLibrary - seed % kProgramsPerLibrary});
    INGOT_RETURN_IF_ERROR(toolchain.UseLibraryOf(seed));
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
  flags.Option("--cpu", "NAME", settings.cpu, "Another CPU than the target's default");
  flags.Option("--generator", "direct|llvm|mixed", settings.generator,
               "This one, instead of each in turn");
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
