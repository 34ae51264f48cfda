#include "service/launcher/clang/front_end/parse.h"

#include "clang/CodeGen/CodeGenAction.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/TextDiagnosticBuffer.h"
#include "clang/Frontend/Utils.h"
#include "codegen/clang/bitcode.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/clang/front_end/hidden_checksums.h"
#include "service/launcher/clang/front_end/source_watcher.h"
#include "service/launcher/dependency_file.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

class WatchedAction final : public clang::EmitLLVMOnlyAction {
 public:
  explicit WatchedAction(SourceWatcher& watcher) : watcher_(watcher) {}

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef input) override {
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(watcher_.Attach());
    consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(compiler, input));
    if (consumers.back() == nullptr) return nullptr;
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  SourceWatcher& watcher_;
};

// Collects what Clang's own generator does, but writes no file.
class DependencyTaker final : public clang::DependencyFileGenerator {
 public:
  explicit DependencyTaker(const clang::DependencyOutputOptions& options)
      : DependencyFileGenerator(options), options_(options) {}

  void finishedMainFile(clang::DiagnosticsEngine&) override {}

  v1::DependencyFile Take(Findings& findings) {
    v1::DependencyFile file;
    file.mutable_targets()->Add(options_.Targets.begin(), options_.Targets.end());
    file.mutable_prerequisites()->Add(getDependencies().begin(), getDependencies().end());
    if (options_.UsePhonyTargets) file.set_source_index(options_.ExtraDeps.size());
    std::string text;
    llvm::raw_string_ostream stream(text);
    outputDependencyFile(stream);
    if (text == DependencyText(file)) return file;
    findings.TieIfRootIn(text, "the dependency file");
    file.Clear();
    file.set_verbatim(text);
    return file;
  }

 private:
  const clang::DependencyOutputOptions options_;
};

void Configure(const v1::FrontEndRequest& request, const ClangJob& job,
               clang::CompilerInstance& compiler) {
  std::vector<const char*> pointers;
  for (const std::string& argument : job.arguments) pointers.push_back(argument.c_str());
  clang::DiagnosticOptions defaults;
  clang::TextDiagnosticBuffer messages;
  clang::DiagnosticsEngine engine(clang::DiagnosticIDs::create(), defaults, &messages,
                                  /*ShouldOwnClient=*/false);
  clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), pointers, engine,
                                            request.program().c_str());
  compiler.createVirtualFileSystem(llvm::vfs::getRealFileSystem(), &messages);
  compiler.createDiagnostics();
  messages.FlushDiagnostics(compiler.getDiagnostics());
  compiler.getCodeGenOpts().DisableLLVMPasses = true;
}

// For these targets it is known that only the last part of the source's path reaches the object.
bool NeedsOnlyFileName(const llvm::Triple& triple) {
  const bool is_known_architecture = triple.isX86() || triple.isAArch64() || triple.isARM() ||
                                     triple.isThumb() || triple.isRISCV();
  return triple.isOSBinFormatELF() && is_known_architecture;
}

// The watcher should have seen each way into the module. This catches one that it does not know.
void SearchModule(const llvm::Module& module, const std::string& bitcode, Findings& findings) {
  // Debug information and symbols are plain text in bitcode. Constants are not.
  findings.TieIfRootIn(bitcode, "the bitcode");
  for (const llvm::GlobalVariable& global : module.globals()) {
    if (!global.hasInitializer()) continue;
    if (const auto* data = llvm::dyn_cast<llvm::ConstantDataArray>(global.getInitializer())) {
      const llvm::StringRef bytes = data->getRawDataValues();
      findings.TieIfRootIn({bytes.data(), bytes.size()}, "a string in the program");
    }
  }
}

// Whether the output has the checksums of files as plain bytes, and nothing is computed from them.
bool ShowsChecksumsPlainly(clang::CompilerInstance& compiler, const llvm::Module& module) {
  return compiler.getFrontendOpts().ProgramAction == clang::frontend::EmitObj &&
         module.getTargetTriple().isOSBinFormatELF() &&
         compiler.getCodeGenOpts().getCompressDebugSections() == llvm::DebugCompressionType::None;
}

// OpenMP names what it may offload after the device and the inode of its file.
bool NamesFilesByInode(const llvm::Module& module) {
  return module.getNamedMetadata("omp_offload.info") != nullptr ||
         llvm::any_of(module.global_values(), [](const llvm::GlobalValue& value) {
           return value.getName().contains("__omp_offloading") ||
                  value.getName().contains("_decl_tgt_ref_ptr");
         });
}

}  // namespace

absl::Status Parse(const v1::FrontEndRequest& request, const ClangJob& job, Findings& findings,
                   v1::FrontEndReply& reply) {
  auto& compiler = *new clang::CompilerInstance;
  Configure(request, job, compiler);
  std::shared_ptr<DependencyTaker> dependencies;
  if (!job.sorted.dependency_file.empty()) {
    dependencies = std::make_shared<DependencyTaker>(compiler.getDependencyOutputOpts());
    compiler.getDependencyOutputOpts().OutputFile.clear();
    compiler.addDependencyCollector(dependencies);
  }

  auto& watcher = *new SourceWatcher(compiler, request.folder(), findings);
  auto& action = *new WatchedAction(watcher);
  const bool succeeded =
      !compiler.getDiagnostics().hasErrorOccurred() && compiler.ExecuteAction(action);
  INGOT_RETURN_IF_ERROR(watcher.Conclude());
  llvm::Module* const module = succeeded ? action.takeModule().release() : nullptr;
  if (module == nullptr) return Refuse(v1::REFUSAL_COMPILE_ERROR, "the source has an error");

  if (job.sorted.keeps_source_path) {
    findings.Tie("a sanitizer, instrumentation or -flto");
  } else if (NeedsOnlyFileName(module->getTargetTriple())) {
    // So checkouts can share the bitcode.
    module->setSourceFileName(llvm::sys::path::filename(module->getSourceFileName()).str());
  } else {
    findings.TieIfRootIn(module->getSourceFileName(),
                         "the target, which may keep the source's path");
  }
  if (NamesFilesByInode(*module)) findings.NoteUnrepeatable("OpenMP uses the source's inode");
  std::vector<std::string> checksums;
  if (ShowsChecksumsPlainly(compiler, *module)) checksums = ListChecksums(*module);
  reply.set_bitcode(codegen::WriteExactBitcode(*module));
  for (std::string& checksum : HideChecksums(checksums, *reply.mutable_bitcode())) {
    reply.mutable_result()->add_checksums(std::move(checksum));
  }
  SearchModule(*module, reply.bitcode(), findings);
  if (dependencies) *reply.mutable_result()->mutable_dependencies() = dependencies->Take(findings);
  return absl::OkStatus();
}

}  // namespace ingot::launcher
