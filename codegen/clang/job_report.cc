#include "codegen/clang/job_report.h"

#include <sys/resource.h>

#include <chrono>
#include <utility>

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/JSON.h"

namespace ingot::codegen {
namespace {

constexpr int kMaxWarnings = 100;

JobTiming Now() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec * 1e-6; };
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now().time_since_epoch();
  return {"", wall.count(), seconds(usage.ru_utime), seconds(usage.ru_stime)};
}

class Listener final : public llvm::DiagnosticHandler {
 public:
  explicit Listener(JobReport& report) : report_(report) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    const bool error = info.getSeverity() == llvm::DS_Error;
    const bool wanted = error
                            ? !report_.failed()
                            : info.getSeverity() == llvm::DS_Warning && warnings_++ < kMaxWarnings;
    if (!wanted) return true;
    std::string message;
    llvm::raw_string_ostream stream(message);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);
    report_.Diagnose(error ? v1::SEVERITY_ERROR : v1::SEVERITY_WARNING, std::move(message));
    return true;
  }

 private:
  JobReport& report_;
  int warnings_ = 0;
};

}  // namespace

JobReport::JobReport() : charged_until_(Now()) {}

void JobReport::Listen(llvm::LLVMContext& context) {
  context.setDiagnosticHandler(std::make_unique<Listener>(*this));
}

v1::Diagnostic& JobReport::Diagnose(v1::Severity severity, std::string message) {
  failed_ |= severity == v1::SEVERITY_ERROR;
  message = llvm::StringRef(message).take_front(4096).rtrim().str();
  v1::Diagnostic& diagnostic = *response_.add_diagnostics();
  diagnostic.set_severity(severity);
  diagnostic.set_message(llvm::json::isUTF8(message) ? message : llvm::json::fixUTF8(message));
  return diagnostic;
}

void JobReport::AddArtifact(v1::ArtifactKind kind, std::string content) {
  v1::Artifact& artifact = *response_.add_artifacts();
  artifact.set_kind(kind);
  artifact.set_content(std::move(content));
}

void JobReport::Charge() {
  const JobTiming start = std::exchange(charged_until_, Now());
  if (open_stages_.empty()) return;
  JobTiming& total = timings_[open_stages_.back()];
  total.wall_seconds += charged_until_.wall_seconds - start.wall_seconds;
  total.user_seconds += charged_until_.user_seconds - start.user_seconds;
  total.system_seconds += charged_until_.system_seconds - start.system_seconds;
}

void JobReport::Enter(const std::string& stage) {
  Charge();
  const auto [entry, is_new] = index_of_stage_.try_emplace(stage, timings_.size());
  if (is_new) timings_.push_back({stage});
  open_stages_.push_back(entry->second);
}

void JobReport::Leave() {
  Charge();
  open_stages_.pop_back();
}

JobResult JobReport::Finish() { return {response_.SerializeAsString(), std::move(timings_)}; }

}  // namespace ingot::codegen
