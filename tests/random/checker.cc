// Interprets each case, compiles and runs it, and compares the outputs.
#include "tests/random/checker.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "codegen/direct/generator.h"
#include "codegen/units/object_merger.h"
#include "codegen/units/unit.h"
#include "codegen/worker/worker_pool.h"
#include "pipeline/driver/driver.h"
#include "pipeline/formats/formats.h"
#include "pipeline/interpreter/interpreter.h"
#include "pipeline/support/status_macros.h"
#include "tests/random/c_functions.h"

namespace ingot::random {
namespace {

using Kind = Verdict::Kind;

constexpr uint64_t kMaxSteps = 20000;
constexpr unsigned kCompileSeconds = 60;

std::string ReadAll(std::FILE* file) {
  std::fseek(file, 0, SEEK_END);
  std::string text(std::ftell(file), '\0');
  std::rewind(file);
  text.resize(std::fread(text.data(), 1, text.size(), file));
  return text;
}

std::string Difference(absl::string_view expected, absl::string_view actual) {
  const size_t first = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  const size_t start = first - std::min<size_t>(first, 30);
  return absl::StrCat("expected \"", expected.substr(start, 80), "\", got \"",
                      actual.substr(start, 80), "\"");
}

// The detail of agreement is the program's output and status, as LinkAndRun() gives them.
Verdict Interpreted(const ir::Module& module, const Toolchain& toolchain, uint64_t max_steps) {
  // The library stays loaded, with what the last program left in it.
  if (void* memory = dlsym(RTLD_DEFAULT, kSharedMemory)) std::memset(memory, 0, kSharedMemoryBytes);
  std::string output;
  const std::string memories = toolchain.build_folder() + "/lib/ingot/libingot_wasm_interpreted.so";
  const auto result = ir::Interpret(module, {.libraries = {toolchain.SharedLibrary(), memories},
                                             .output = &output,
                                             .max_steps = max_steps});
  if (!result.ok()) return {Kind::kBadCase, std::string(result.status().message())};
  if (result->trap && result->trap->kind != ir::Trap::Kind::kUncaught &&
      result->trap->kind != ir::Trap::Kind::kTrapped) {
    return {
        result->trap->kind == ir::Trap::Kind::kLimit ? Kind::kTooLong : Kind::kBadCase,
        absl::StrCat(ir::DescribePlace(module, result->trap->place), ": ", result->trap->message)};
  }
  return {Kind::kAgrees, absl::StrCat(output, " status ", result->exit_status & 0xff)};
}

absl::Status CheckRoundTrips(const ir::Module& module) {
  using formats::Format;
  const std::string text = formats::WriteText(module);
  for (const Format format : {Format::kText, Format::kProtobuf}) {
    const std::string stored = format == Format::kText ? text : formats::WriteProtobuf(module);
    INGOT_ASSIGN_OR_RETURN(const ir::Module read, formats::ReadModule(format, "stored", stored));
    const std::string again = formats::WriteText(read);
    if (again != text) return absl::InternalError(Difference(text, again));
  }
  return absl::OkStatus();
}

class Compiler {
 public:
  explicit Compiler(const CheckerOptions& options) : options_(options) {}

  Verdict Run(size_t index, Case tested) {
    ir::Module& module = tested.module;
    if (const auto error = ir::Verify(module); !error.ok()) {
      return {Kind::kBadCase,
              absl::StrCat(ir::DescribePlace(module, ir::PlaceOf(error)), ": ", error.message())};
    }
    const Verdict expected = Interpreted(module, toolchain_, kMaxSteps);
    if (expected.kind != Kind::kAgrees) return expected;
    const auto layout = std::ranges::find(tested.passes, "layout");
    for (const driver::Goal goal : {driver::Goal::kIr, driver::Goal::kMachineCode}) {
      const bool is_first = goal == driver::Goal::kIr;
      if (is_first && tested.checks_round_trips && Fails(CheckRoundTrips(module))) {
        return {Kind::kRoundTrip, message_};
      }
      const auto pipeline =
          driver::Pipeline::Parse(is_first ? absl::StrJoin(tested.passes.begin(), layout, ",")
                                           : absl::StrJoin(layout, tested.passes.end(), ","),
                                  goal);
      if (Fails(pipeline.status())) return {Kind::kBadCase, message_};
      const driver::RunOptions run_options{.verify_each = true, .min_blocks = tested.min_blocks};
      if (Fails(driver::Run(*pipeline, run_options, module, executor_).status())) {
        return {Kind::kPassFailed, message_};
      }
      if (tested.checks_round_trips && Fails(CheckRoundTrips(module))) {
        return {Kind::kRoundTrip, message_};
      }
      if (module.stage >= ir::Stage::kLaidOut) continue;
      const Verdict optimized = Interpreted(module, toolchain_, 10 * kMaxSteps);
      if (optimized.kind != Kind::kAgrees) return {Kind::kPassesDiffer, optimized.detail};
      if (optimized.detail != expected.detail) {
        return {Kind::kPassesDiffer, Difference(expected.detail, optimized.detail)};
      }
    }
    if (options_.native && Fails(WriteObject(index, tested)))
      return {Kind::kCodegenFailed, message_};
    return expected;
  }

 private:
  bool Fails(const absl::Status& status) {
    message_ = std::string(status.message());
    return !status.ok();
  }

  absl::StatusOr<std::string> Compile(const codegen::Unit& unit) {
    if (unit.is_direct) {
      INGOT_ASSIGN_OR_RETURN(const codegen::UnitContents contents, codegen::DecodeUnit(unit.bytes));
      return codegen::direct::Generate(contents);
    }
    if (workers_ == nullptr) {
      const codegen::WorkerPoolOptions options{.program =
                                                   toolchain_.build_folder() + "/bin/ingot-worker"};
      INGOT_ASSIGN_OR_RETURN(workers_, codegen::WorkerPool::Create(options));
      batch_ = std::make_unique<codegen::WorkerPool::Batch>(*workers_);
    }
    INGOT_ASSIGN_OR_RETURN(codegen::JobResult result,
                           batch_->Run(codegen::JobKind::kCompileUnit, codegen::Payload(unit.bytes),
                                       [] { return false; }));
    return std::move(result.output);
  }

  codegen::Units UnitsOf(const Case& tested) {
    const auto units_for = [&](codegen::Generator generator) {
      return codegen::MakeUnits(tested.module,
                                {.target = toolchain_.target(),
                                 .level = tested.llvm_level,
                                 .verify = true,
                                 .generator = generator},
                                executor_);
    };
    codegen::Units units = units_for(codegen::Generator::kLlvm);
    codegen::Units direct = units_for(codegen::Generator::kDirect);
    for (size_t index = 0; index < units.units.size(); ++index) {
      if ((tested.direct_units >> index % 64 & 1) != 0)
        units.units[index] = std::move(direct.units[index]);
    }
    return units;
  }

  absl::Status WriteObject(size_t index, const Case& tested) {
    const codegen::Units units = UnitsOf(tested);
    std::vector<absl::string_view> views;
    for (const codegen::Unit& unit : units.units) {
      std::string& object = objects_[unit.bytes];
      if (object.empty()) {
        INGOT_ASSIGN_OR_RETURN(object, Compile(unit));
      }
      views.push_back(object);
    }
    INGOT_ASSIGN_OR_RETURN(const std::string object, codegen::MergeObjects(units, views));
    return toolchain_.AddProgram(index, object);
  }

  const CheckerOptions& options_;
  const Toolchain& toolchain_ = options_.toolchain;
  SerialExecutor executor_;
  std::unique_ptr<codegen::WorkerPool> workers_;
  std::unique_ptr<codegen::WorkerPool::Batch> batch_;
  // By unit. Entry points repeat, and so do most functions while a case is shrunk.
  std::map<std::string, std::string> objects_;
  std::string message_;
};

// Adds the verdicts of the cases that one child gets through, and of the one that it dies in.
absl::Status CompileInChild(const CheckerOptions& options, size_t count,
                            absl::FunctionRef<Case(size_t)> make_case,
                            std::vector<Verdict>& verdicts) {
  std::FILE* replies = std::tmpfile();
  std::fflush(stdout);
  const pid_t child = replies == nullptr ? -1 : fork();
  if (child < 0) return absl::InternalError("cannot start a child process");
  if (child == 0) {
    {
      Compiler compiler(options);
      for (size_t index = verdicts.size(); index < count; ++index) {
        alarm(kCompileSeconds);
        const Verdict verdict = compiler.Run(index, make_case(index));
        std::fprintf(replies, "%d%s\n", static_cast<int>(verdict.kind),
                     absl::BytesToHexString(verdict.detail).c_str());
        std::fflush(replies);
      }
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  const std::string lines = ReadAll(replies);
  std::fclose(replies);
  for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    verdicts.push_back({static_cast<Kind>(line[0] - '0'), absl::HexStringToBytes(line.substr(1))});
  }
  if (verdicts.size() < count) {
    verdicts.push_back(
        {Kind::kCompilerCrashed, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit"});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Verdict>> Check(const CheckerOptions& options, size_t count,
                                           absl::FunctionRef<Case(size_t)> make_case) {
  std::vector<Verdict> verdicts;
  while (verdicts.size() < count) {
    INGOT_RETURN_IF_ERROR(CompileInChild(options, count, make_case, verdicts));
  }
  std::vector<size_t> programs;
  for (size_t index = 0; index < count; ++index) {
    if (verdicts[index].kind == Kind::kAgrees) programs.push_back(index);
  }
  if (!options.native || programs.empty()) return verdicts;
  INGOT_ASSIGN_OR_RETURN(const std::string output, options.toolchain.LinkAndRun(programs));
  const std::vector<absl::string_view> lines = absl::StrSplit(output, '\n', absl::SkipEmpty());
  if (lines.size() != programs.size()) return absl::InternalError("the runner lost a program");
  for (size_t line = 0; line < lines.size(); ++line) {
    Verdict& verdict = verdicts[programs[line]];
    if (lines[line] != verdict.detail) {
      verdict = {Kind::kNativeDiffers, Difference(verdict.detail, lines[line])};
    }
  }
  return verdicts;
}

}  // namespace ingot::random
