// Makes the calls of each golden file, before its passes and after them. passes_test.cc compares
// the IR that they give.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "pipeline/formats/formats.h"
#include "pipeline/interpreter/interpreter.h"
#include "pipeline/support/status_macros.h"
#include "tests/pipeline/passes/caller_writer.h"
#include "tests/pipeline/passes/golden_file.h"
#include "tests/pipeline/passes/run_passes.h"

namespace ingot::golden {
namespace {

namespace fs = std::filesystem;
using absl::StrCat;
using tests::Read;
using tests::RunPasses;

constexpr uint64_t kMaxSteps = 20000;

// A program that does not end leaves "..." after what it has printed.
absl::StatusOr<std::string> Interpret(const GoldenFile& file, const ir::Module& module) {
  INGOT_ASSIGN_OR_RETURN(const std::string text, WriteProgram(file, module));
  INGOT_ASSIGN_OR_RETURN(const ir::Module program, Read("the calls", text));
  std::string output;
  INGOT_ASSIGN_OR_RETURN(const ir::InterpreterResult result,
                         ir::Interpret(program, {.output = &output, .max_steps = kMaxSteps}));
  if (!result.trap) return output;
  if (result.trap->kind == ir::Trap::Kind::kLimit) return output + "...";
  return absl::InternalError(
      StrCat(output, ir::DescribePlace(program, result.trap->place), ": ", result.trap->message));
}

absl::StatusOr<std::string> OutputOf(const std::string& command) {
  std::FILE* pipe = popen(StrCat("(", command, ") 2>&1").c_str(), "r");
  if (pipe == nullptr) return absl::InternalError("cannot start a shell");
  std::string output;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  if (pclose(pipe) == 0) return output;
  return absl::InternalError(StrCat("failed: ", command, "\n", output));
}

// Compiles the module as it is, and runs it with a collection at every heap check.
absl::StatusOr<std::string> RunNatively(const GoldenFile& file, const ir::Module& input,
                                        const ir::Module& module) {
  INGOT_ASSIGN_OR_RETURN(const std::string caller, WriteCaller(file, input));
  const fs::path folder = StrCat(testing::TempDir(), "ingot-pass-runs-", getpid());
  fs::create_directory(folder);
  std::ofstream(folder / "caller.ing") << caller;
  std::ofstream(folder / "tested.ing") << formats::WriteText(module);
  fs::copy_file(fs::path(kFolder) / "print_object.c", folder / "print_object.c");
  const char* ingot = "env -u INGOT_SERVER '" INGOT_PROGRAM "'";
  absl::StatusOr<std::string> output = OutputOf(StrCat(
      "cd '", folder.string(), "' && ", ingot, " compile --no-cache -O0 tested.ing -o tested.o",
      " && ", ingot, " build --no-cache -O0 caller.ing tested.o print_object.c -o program",
      " && INGOT_GC_STRESS=1 timeout 60 ./program"));
  fs::remove_all(folder);
  return output;
}

// The interpreter takes what has stayed in the input's stage, if that is before `layout`.
absl::StatusOr<std::string> Execute(const GoldenFile& file, const ir::Module& input,
                                    const ir::Module& module) {
  const bool is_interpreted = module.stage == input.stage && module.stage < ir::Stage::kLaidOut;
  return is_interpreted ? Interpret(file, module) : RunNatively(file, input, module);
}

// The first call whose line in the output is not the expected one, or nothing.
std::string Mismatch(const GoldenFile& file, const absl::StatusOr<std::string>& output) {
  if (!output.ok()) return std::string(output.status().message());
  std::vector<std::string> lines = absl::StrSplit(*output, '\n');
  lines.resize(file.runs.size());
  for (size_t index = 0; index < lines.size(); ++index) {
    const GoldenFile::Run& run = file.runs[index];
    std::string& line = lines[index];
    absl::RemoveExtraAsciiWhitespace(&line);
    if (run.is_endless() && line.ends_with("...")) {
      line = line.substr(0, run.outcome.size() - 3) + "...";
    }
    if (line != run.outcome || line.empty()) {
      return StrCat(run.call, " = ", line.substr(0, 200), ", but should be ", run.outcome);
    }
  }
  return "";
}

// The functions that no call, and no global, leads to.
std::set<std::string> Unreached(const GoldenFile& file, const ir::Module& module) {
  std::string calls = file.support;
  for (const GoldenFile::Run& run : file.runs) calls += run.call;
  std::set<std::string> unreached;
  std::vector<const ir::Function*> pending;
  for (const ir::Function& function : module.functions) {
    if (absl::StrContains(calls, StrCat("@", function.name, "("))) {
      pending.push_back(&function);
    } else if (!function.blocks.empty()) {
      unreached.insert(function.name);
    }
  }
  for (const ir::Global& global : module.globals) {
    if (!global.NamesFunction()) continue;
    const ir::Function& named = module.functions[global.function];
    if (unreached.erase(named.name) > 0) pending.push_back(&named);
  }
  for (size_t next = 0; next < pending.size(); ++next) {
    for (const ir::Block& block : pending[next]->blocks) {
      ir::ForEachInstruction(block, [&](const ir::Instruction& instruction) {
        if (!instruction.Names(ir::Immediate::kFunction)) return;
        const ir::Function& named = module.functions[instruction.function()];
        if (unreached.erase(named.name) > 0) pending.push_back(&named);
      });
    }
  }
  return unreached;
}

// What is wrong with a golden file or its passes, or nothing.
std::string FaultOf(const GoldenFile& file) {
  if (file.runs.empty()) return "the file has no line such as `// run: @f(1, 2) = 3`";
  const absl::StatusOr<ir::Module> input = Read("the input", file.input);
  if (!input.ok()) return std::string(input.status().message());
  if (const std::set<std::string> unreached = Unreached(file, *input); !unreached.empty()) {
    return StrCat("no call reaches @", *unreached.begin());
  }
  std::string fault = Mismatch(file, Execute(file, *input, *input));
  if (!fault.empty()) return "before the passes: " + fault;
  const absl::StatusOr<ir::Module> output = RunPasses(file.passes, *input);
  if (!output.ok()) return std::string(output.status().message());
  fault = Mismatch(file, Execute(file, *input, *output));
  return fault.empty() ? "" : "after the passes: " + fault;
}

class Golden : public testing::TestWithParam<std::string> {};

TEST_P(Golden, CallsGiveTheirResultsBeforeAndAfter) {
  EXPECT_EQ(FaultOf(GoldenFile(tests::TextOfFile(PathOf(GetParam())))), "");
}

INSTANTIATE_TEST_SUITE_P(Passes, Golden, testing::ValuesIn(AllNames()), [](const auto& info) {
  return absl::StrReplaceAll(info.param, {{"/", "_"}});
});

constexpr char kSum[] = R"(// passes: shrink
export func @f(%a: i64, %b: i64) -> i64 {
  %sum = add %a, %b
  return %sum
}
)";

TEST(Harness, RefusesAFileWhoseCallsAreMissingOrWrong) {
  using testing::HasSubstr;
  const auto fault_with = [](const char* more) { return FaultOf(GoldenFile(StrCat(kSum, more))); };
  EXPECT_EQ(fault_with("// run: @f(1, 2) = 3"), "");
  EXPECT_THAT(fault_with(""), HasSubstr("has no line"));
  EXPECT_THAT(fault_with("// run: @f(1, 2) = 4"), HasSubstr("= 3, but should be 4"));
  EXPECT_THAT(fault_with("// run: @f(1, 2) = ..."), HasSubstr("= 3, but should be ..."));
  EXPECT_THAT(fault_with("// run: @f(1, 2) = 3\nfunc @g() {\nreturn\n}"), HasSubstr("reaches @g"));
}

TEST(Harness, SeesAMiscompileInterpretedAndNatively) {
  const GoldenFile file(StrCat(kSum, "// run: @f(1, 2) = 3"));
  const ir::Module input = Read("the input", file.input).value();
  for (const char* passes : {"shrink", "layout"}) {
    ir::Module wrong = RunPasses(passes, input).value();
    wrong.functions.front().blocks.front().instructions.front().op = ir::Op::kSub;
    EXPECT_EQ(Mismatch(file, Execute(file, input, wrong)), "@f(1, 2) = -1, but should be 3");
  }
}

}  // namespace
}  // namespace ingot::golden
