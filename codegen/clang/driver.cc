#include "codegen/clang/driver.h"

#include "clang/Basic/Diagnostic.h"
#include "clang/Driver/Compilation.h"
#include "clang/Driver/Driver.h"
#include "clang/Driver/ToolChain.h"
#include "clang/Frontend/CompilerInvocation.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "codegen/clang/refusal.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/VirtualFileSystem.h"
#include "llvm/TargetParser/Host.h"
#include "pipeline/ir/status_macros.h"

namespace ingot::codegen {
namespace {

// The driver acts on these itself, so that no argument of -cc1 shows them.
constexpr const char* kDriverActions[] = {"-###",
                                          "-MJ",
                                          "-ccc-",
                                          "-fdriver-only",
                                          "-fproc-stat",
                                          "-gen-cdb-fragment-path",
                                          "-gen-reproducer",
                                          "--driver-mode=cl",
                                          "-cc1"};

}  // namespace

absl::StatusOr<ClangJob> PlanJob(const std::string& program,
                                 const std::vector<std::string>& command,
                                 llvm::vfs::FileSystem* files) {
  for (const std::string& argument : command) {
    for (const char* action : kDriverActions) {
      if (argument.starts_with(action)) return Refuse("unsupported-flag", argument);
    }
  }
  // The rest follows the steps of Clang's own main().
  llvm::SmallString<128> path(program);
  if (!llvm::is_contained(command, "-no-canonical-prefixes")) {
    llvm::sys::fs::real_path(program, path);
  }
  // A name such as aarch64-linux-gnu-clang counts only if LLVM knows that target.
  llvm::InitializeAllTargetInfos();
  const auto name = clang::driver::ToolChain::getTargetAndModeFromProgramName(command.front());
  std::vector<const char*> pointers = {command.front().c_str()};
  if (name.TargetIsValid) pointers.insert(pointers.end(), {"-target", name.TargetPrefix.c_str()});
  if (name.DriverMode != nullptr) pointers.push_back(name.DriverMode);
  for (const std::string& argument : llvm::drop_begin(command))
    pointers.push_back(argument.c_str());

  const std::unique_ptr<clang::DiagnosticOptions> options =
      clang::CreateAndPopulateDiagOpts(pointers);
  clang::TextDiagnosticPrinter printer(llvm::errs(), *options);
  printer.setPrefix(llvm::sys::path::stem(command.front()).str());
  clang::DiagnosticsEngine engine(clang::DiagnosticIDs::create(), *options, &printer,
                                  /*ShouldOwnClient=*/false);
  const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> system =
      files != nullptr ? files : llvm::vfs::getRealFileSystem();
  clang::ProcessWarningOptions(engine, *options, *system, /*ReportDiags=*/false);
  clang::driver::Driver driver(path, llvm::sys::getDefaultTargetTriple(), engine,
                               "clang LLVM compiler", system);
  driver.setTargetAndMode(name);
  const std::unique_ptr<clang::driver::Compilation> compilation(driver.BuildCompilation(pointers));
  if (compilation == nullptr || compilation->containsError() || engine.hasErrorOccurred()) {
    return Refuse("compile-error", "the driver rejects the command");
  }
  const clang::driver::JobList& jobs = compilation->getJobs();
  if (jobs.size() != 1 || !(driver.CCCIsCC() || driver.CCCIsCXX()) ||
      jobs.begin()->getArguments().empty() ||
      jobs.begin()->getArguments().front() != llvm::StringRef("-cc1")) {
    return Refuse("not-a-compile", "the command is not one run of the compiler proper");
  }

  ClangJob job;
  const llvm::opt::ArgStringList& arguments = jobs.begin()->getArguments();
  job.arguments.assign(arguments.begin() + 1, arguments.end());
  INGOT_ASSIGN_OR_RETURN(job.sorted, SortArguments(job.arguments));
  for (const llvm::opt::Arg* argument : compilation->getInputArgs()) {
    for (const llvm::StringRef value : argument->getValues()) {
      job.uses_host_cpu |= argument->getSpelling().starts_with("-m") && value.contains("native");
    }
  }
  return job;
}

}  // namespace ingot::codegen
