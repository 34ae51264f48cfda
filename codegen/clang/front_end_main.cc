// ingot-front-end: runs Clang's driver and front end for `ingot cc`, on the client. It reads a
// FrontEndRequest on standard input, and writes a FrontEndReply on standard output. It writes no
// file and prints nothing, so the launcher can still leave the whole compile to Clang.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "clang/Basic/Stack.h"
#include "clang/CodeGen/CodeGenAction.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/TextDiagnosticBuffer.h"
#include "clang/Lex/Preprocessor.h"
#include "codegen/clang/bitcode.h"
#include "codegen/clang/driver.h"
#include "codegen/clang/recording_file_system.h"
#include "codegen/clang/refusal.h"
#include "llvm/IR/Constants.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "pipeline/ir/status_macros.h"

namespace ingot::codegen {
namespace {

constexpr const char* kLanguages[] = {"c", "c++", "cpp-output", "c++-cpp-output"};

// What a translation unit depends on besides the content of its files.
struct Findings {
  // Empty if there is none.
  std::string root;
  bool uses_time = false;
  bool bound_to_root = false;
  // It uses a builtin that can give the path of any of its files.
  bool sees_paths = false;

  bool MentionsRoot(llvm::StringRef text) const { return !root.empty() && text.contains(root); }
  void Note(llvm::StringRef text) { bound_to_root |= MentionsRoot(text); }
};

// A path can reach the object without being in it, as in sizeof(__FILE__), so its sources are
// watched.
class Watcher final : public clang::PPCallbacks {
 public:
  Watcher(clang::Preprocessor& preprocessor, Findings& findings)
      : preprocessor_(preprocessor), findings_(findings) {
    if (!findings.MentionsRoot(AsMacro(findings.root + "/file"))) return;
    preprocessor.setTokenWatcher(
        [&findings, is_cxx = preprocessor.getLangOpts().CPlusPlus](const clang::Token& token) {
          // The name of a function can hold a lambda's type, and that its path.
          findings.sees_paths |= token.isOneOf(clang::tok::kw___builtin_FILE,
                                               clang::tok::kw___builtin_source_location) ||
                                 (is_cxx && token.is(clang::tok::kw___PRETTY_FUNCTION__));
        });
  }

  void MacroExpands(const clang::Token& token, const clang::MacroDefinition& definition,
                    clang::SourceRange range, const clang::MacroArgs*) override {
    const clang::MacroInfo* macro = definition.getMacroInfo();
    if (macro == nullptr || !macro->isBuiltinMacro()) return;
    const llvm::StringRef name = token.getIdentifierInfo()->getName();
    findings_.uses_time |= name == "__DATE__" || name == "__TIME__" || name == "__TIMESTAMP__";
    if (name != "__FILE__" && name != "__BASE_FILE__") return;
    const clang::SourceManager& sources = preprocessor_.getSourceManager();
    const clang::PresumedLoc place = sources.getPresumedLoc(
        name == "__FILE__" ? range.getBegin()
                           : sources.getLocForStartOfFile(sources.getMainFileID()));
    if (place.isValid()) findings_.Note(AsMacro(place.getFilename()));
  }

  // A full path in the source does not move with the checkout.
  void InclusionDirective(clang::SourceLocation, const clang::Token&, llvm::StringRef name, bool,
                          clang::CharSourceRange, clang::OptionalFileEntryRef, llvm::StringRef,
                          llvm::StringRef, const clang::Module*, bool,
                          clang::SrcMgr::CharacteristicKind) override {
    findings_.Note(name);
  }
  void HasInclude(clang::SourceLocation, llvm::StringRef name, bool, clang::OptionalFileEntryRef,
                  clang::SrcMgr::CharacteristicKind) override {
    findings_.Note(name);
  }
  void EmbedDirective(clang::SourceLocation, llvm::StringRef name, bool,
                      clang::OptionalFileEntryRef,
                      const clang::LexEmbedParametersResult&) override {
    findings_.Note(name);
  }
  void HasEmbed(clang::SourceLocation, llvm::StringRef name, bool,
                clang::OptionalFileEntryRef) override {
    findings_.Note(name);
  }

 private:
  // After -fmacro-prefix-map.
  llvm::SmallString<128> AsMacro(llvm::StringRef path) const {
    llvm::SmallString<128> text(path);
    preprocessor_.getLangOpts().remapPathPrefix(text);
    return text;
  }

  clang::Preprocessor& preprocessor_;
  Findings& findings_;
};

class WatchedAction final : public clang::EmitLLVMOnlyAction {
 public:
  explicit WatchedAction(Findings& findings) : findings_(findings) {}

 private:
  bool BeginSourceFileAction(clang::CompilerInstance& compiler) override {
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<Watcher>(preprocessor, findings_));
    return EmitLLVMOnlyAction::BeginSourceFileAction(compiler);
  }

  Findings& findings_;
};

// A file in memory, with a path.
class Capture {
 public:
  int descriptor() const { return file_; }
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_); }

  std::string Text() const {
    std::string text(lseek(file_, 0, SEEK_END), '\0');
    text.resize(std::max<ssize_t>(0, pread(file_, text.data(), text.size(), 0)));
    return text;
  }

 private:
  const int file_ = memfd_create("capture", MFD_CLOEXEC);
};

// The driver will find no terminal, so this asks for what it would have chosen for the real one.
std::vector<std::string> CommandForTerminal(const v1::FrontEndRequest& request) {
  std::vector<std::string> command(request.command().begin(), request.command().end());
  if (llvm::sys::Process::StandardErrHasColors()) {
    llvm::replace(command, std::string("-fdiagnostics-color=auto"),
                  std::string("-fcolor-diagnostics"));
    if (llvm::sys::Process::GetEnv("NO_COLOR").value_or("").empty()) {
      command.insert(command.begin() + 1, "-fcolor-diagnostics");
    }
  }
  if (const unsigned columns = llvm::sys::Process::StandardErrColumns()) {
    command.insert(command.begin() + 1, "-fmessage-length=" + std::to_string(columns));
  }
  return command;
}

// Nothing here is freed: the process ends sooner without.
absl::StatusOr<llvm::Module*> Parse(const ClangJob& job, const std::string& program,
                                    RecordingFileSystem* files, const Capture& dependencies,
                                    Findings& findings) {
  auto& compiler = *new clang::CompilerInstance;
  std::vector<const char*> pointers;
  for (const std::string& argument : job.arguments) pointers.push_back(argument.c_str());
  clang::DiagnosticOptions defaults;
  clang::TextDiagnosticBuffer messages;
  clang::DiagnosticsEngine engine(clang::DiagnosticIDs::create(), defaults, &messages,
                                  /*ShouldOwnClient=*/false);
  const bool valid = clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), pointers,
                                                               engine, program.c_str());
  compiler.createVirtualFileSystem(files, &messages);
  compiler.createDiagnostics();
  messages.FlushDiagnostics(compiler.getDiagnostics());
  compiler.getCodeGenOpts().DisableLLVMPasses = true;
  if (!job.sorted.dependency_file.empty()) {
    compiler.getDependencyOutputOpts().OutputFile = dependencies.path();
  }
  auto& action = *new WatchedAction(findings);
  llvm::Module* module =
      valid && compiler.ExecuteAction(action) ? action.takeModule().release() : nullptr;
  if (module == nullptr) return Refuse("compile-error", "the source has an error");
  return module;
}

bool IsBoundToRoot(const ClangJob& job, const llvm::Module& module, const v1::FrontEndReply& reply,
                   Findings& findings) {
  // Debug information and symbols are plain text in bitcode. Constants are not.
  findings.Note(reply.bitcode());
  for (const llvm::GlobalVariable& global : module.globals()) {
    if (!global.hasInitializer()) continue;
    if (const auto* data = llvm::dyn_cast<llvm::ConstantDataArray>(global.getInitializer())) {
      findings.Note(data->getRawDataValues());
    }
  }
  findings.Note(reply.result().warnings());
  for (const std::string& argument : job.sorted.back_end) findings.Note(argument);
  for (const std::string& folder : job.sorted.system_folders) findings.Note(folder);
  for (const v1::Lookup& lookup : reply.lookups().lookups()) {
    if (findings.sees_paths && lookup.kind() == v1::Lookup::KIND_CONTENT)
      findings.Note(lookup.path());
  }
  return findings.bound_to_root || job.sorted.keeps_source_path;
}

absl::StatusOr<v1::FrontEndReply> Run(const v1::FrontEndRequest& request) {
  const std::vector<std::string> command = CommandForTerminal(request);
  const Capture output, warnings, dependencies;
  dup2(output.descriptor(), STDOUT_FILENO);
  dup2(warnings.descriptor(), STDERR_FILENO);
  const auto files = llvm::makeIntrusiveRefCnt<RecordingFileSystem>();
  INGOT_ASSIGN_OR_RETURN(const ClangJob job, PlanJob(request.program(), command, files.get()));
  const SortedArguments& sorted = job.sorted;
  if (!llvm::is_contained(kLanguages, sorted.language)) {
    return Refuse("unsupported-language", sorted.language);
  }
  // A pipe could not be read again by a local compile.
  if (sorted.input == "-" || !llvm::sys::fs::is_regular_file(sorted.input)) {
    return Refuse("special-file", sorted.input);
  }
  if (job.uses_host_cpu) files->Record(v1::Lookup::KIND_HOST_CPU, "", "");

  Findings findings{request.root()};
  INGOT_ASSIGN_OR_RETURN(llvm::Module* const module,
                         Parse(job, request.program(), files.get(), dependencies, findings));
  llvm::outs().flush();
  if (!output.Text().empty()) return Refuse("unsupported-flag", "Clang writes to standard output");
  // An object's symbol table holds only the file's name, so checkouts can share the bitcode.
  if (!sorted.keeps_source_path) {
    module->setSourceFileName(llvm::sys::path::filename(module->getSourceFileName()).str());
  }

  v1::FrontEndReply reply;
  reply.set_bitcode(WriteExactBitcode(*module));
  v1::FrontEndResult& result = *reply.mutable_result();
  result.set_clang_version(ClangVersion());
  result.mutable_back_end_arguments()->Add(sorted.back_end.begin(), sorted.back_end.end());
  result.set_warnings(warnings.Text());
  if (!sorted.dependency_file.empty()) result.set_dependencies(dependencies.Text());
  reply.mutable_outputs()->set_object(sorted.output);
  reply.mutable_outputs()->set_dependencies(sorted.dependency_file);
  reply.mutable_outputs()->set_split_dwarf(sorted.split_dwarf_output);
  *reply.mutable_lookups() = files->Lookups();
  reply.set_unrepeatable(findings.uses_time || files->saw_change());
  reply.set_bound_to_root(IsBoundToRoot(job, *module, reply, findings));
  return reply;
}

}  // namespace
}  // namespace ingot::codegen

int main() {
  clang::noteBottomOfStack();
  ingot::v1::FrontEndRequest request;
  if (isatty(STDIN_FILENO) || !request.ParseFromFileDescriptor(STDIN_FILENO) ||
      request.command().empty()) {
    std::fputs("ingot-front-end is started by ingot cc, not by hand\n", stderr);
    return 2;
  }
  const int output = dup(STDOUT_FILENO);
  absl::StatusOr<ingot::v1::FrontEndReply> reply = ingot::codegen::Run(request);
  if (!reply.ok()) {
    const std::string refusal(reply.status().message());
    reply.emplace().set_refusal(refusal);
  }
  _exit(reply->SerializeToFileDescriptor(output) ? 0 : 1);
}
