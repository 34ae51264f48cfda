// ingot-thinlto: a distributor for LLD's --thinlto-distributor. LLD gives it a JSON file of Clang
// commands, one for each module of the link, and this runs them through the service.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <nlohmann/json.hpp>
#include <semaphore>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/synchronization/mutex.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/ModuleSummaryIndex.h"
#include "pipeline/support/files.h"
#include "pipeline/support/resources.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "pipeline/support/thread_pool.h"
#include "service/api/usage.h"
#include "service/command/command.h"
#include "service/command/service_flags.h"
#include "service/command/stats_file.h"
#include "service/launcher/agent/relay.h"
#include "service/launcher/clang/driver.h"
#include "service/launcher/clang/remote_compile.h"
#include "service/launcher/delivery.h"
#include "service/launcher/refusal.h"
#include "service/launcher/toolchains/compiler.h"

namespace ingot::launcher {
namespace {

constexpr uint32_t kMostJobsByDefault = 128;

struct Job {
  std::vector<std::string> command;
  // The module, its index, and its imports.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

absl::StatusOr<std::vector<Job>> ReadJobs(const std::string& path) {
  INGOT_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::vector<Job> jobs;
  try {
    const nlohmann::json file = nlohmann::json::parse(text);
    for (const nlohmann::json& entry : file.at("jobs")) {
      Job& job = jobs.emplace_back();
      file.at("common").at("args").get_to(job.command);
      for (const nlohmann::json& argument : entry.at("args")) job.command.push_back(argument);
      entry.at("inputs").get_to(job.inputs);
      entry.at("outputs").get_to(job.outputs);
      if (job.command.empty() || job.inputs.size() < 2 || job.outputs.empty()) {
        return absl::InvalidArgumentError(path + ": a job lacks its command, inputs or output");
      }
    }
  } catch (const nlohmann::json::exception& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is not LLD's list of jobs: ", error.what()));
  }
  return jobs;
}

struct NeutralIndex {
  std::string bitcode;
  // By the path that the linker used.
  std::map<std::string, std::string> new_names;
};

// Names the modules of a job's index by their rank. The linker's names hold its process id and the
// checkout's path. Only their order, which is that of the imports, can change the object.
absl::StatusOr<NeutralIndex> NeutralizeIndex(const std::string& bitcode) {
  auto parsed = llvm::getModuleSummaryIndex({bitcode, "index"});
  if (!parsed) return absl::InvalidArgumentError(llvm::toString(parsed.takeError()));
  llvm::ModuleSummaryIndex& index = **parsed;

  // The summaries point at these names until each is given its new one.
  const llvm::ModulePathStringTableTy old_modules = std::exchange(index.modulePaths(), {});
  NeutralIndex neutral;
  for (const auto& module : old_modules) neutral.new_names[module.getKey().str()];
  int rank = 0;
  llvm::StringMap<llvm::StringRef> stored_names;
  for (auto& [path, name] : neutral.new_names) {
    name = absl::StrCat("module-", absl::Dec(rank++, absl::kZeroPad6));
    stored_names[path] = index.addModule(name, old_modules.at(path))->getKey();
  }
  for (const auto& [id, value] : index) {
    for (const auto& summary : value.getSummaryList()) {
      summary->setModulePath(stored_names.at(summary->modulePath()));
    }
  }
  llvm::raw_string_ostream stream(neutral.bitcode);
  llvm::writeIndexToFile(index, stream);
  return neutral;
}

// Only Clang knows which of the back end's warnings such an argument hides, or makes an error.
bool ControlsWarnings(const std::string& argument) {
  // LLD always passes the last.
  return (argument == "-w" || argument.starts_with("-W")) &&
         argument != "-Wno-unused-command-line-argument";
}

// Each module's name on the server, and its path here.
using Paths = std::vector<std::pair<std::string, std::string>>;

// Thread-safe.
class Distributor {
 public:
  // If there is no `service`, every job is local for that reason.
  Distributor(absl::StatusOr<client::Compiler*> service, bool no_cache, bool explain)
      : service_(std::move(service)), no_cache_(no_cache), explain_(explain) {}

  // Returns whether the job's object was written.
  bool Run(const Job& job) {
    const absl::StatusOr<v1::CompileResponse> response = RunRemotely(job);
    Count(job, response);
    if (response.ok()) return true;
    local_slots_.acquire();
    const absl::StatusOr<int> status = Subprocess::Run(job.command);
    local_slots_.release();
    client::PrintError(status.status());
    return status.value_or(1) == 0;
  }

  v1::Stats stats() {
    absl::MutexLock lock(&mutex_);
    return stats_;
  }

 private:
  absl::StatusOr<v1::CompileRequest> MakeRequest(const Job& job, Paths& paths) {
    INGOT_ASSIGN_OR_RETURN(const std::string program, FindClang(job.command.front()));
    absl::ReleasableMutexLock lock(&mutex_);
    INGOT_ASSIGN_OR_RETURN(const ClangJob plan, PlanJob(program, job.command));
    lock.Release();
    if (plan.sorted.input != job.inputs[0] || plan.sorted.output != job.outputs[0] ||
        job.outputs.size() > 1 || !plan.sorted.split_dwarf_output.empty()) {
      return Refuse(v1::REFUSAL_UNSUPPORTED_FLAG,
                    "the job has other files than a module and an object");
    }
    INGOT_ASSIGN_OR_RETURN(const std::string text, ReadFile(job.inputs[1]));
    INGOT_ASSIGN_OR_RETURN(NeutralIndex index, NeutralizeIndex(text));
    if (!index.new_names.contains(job.inputs[0])) {
      return Refuse(v1::REFUSAL_UNSUPPORTED_FLAG, "the index does not list its own module");
    }

    for (const auto& [path, name] : index.new_names) paths.emplace_back(name, path);

    v1::CompileRequest request = ClangRequest(codegen::ClangVersion(), plan.sorted.back_end);
    request.mutable_options()->mutable_clang()->set_thin_lto(true);
    request.set_no_cache(no_cache_);
    request.set_explain(explain_);
    const auto add = [&](const std::string& name, std::string content) {
      v1::Input& input = *request.add_inputs();
      input.set_name(name);
      input.set_format(v1::FORMAT_LLVM_BITCODE);
      input.set_content(std::move(content));
    };
    INGOT_ASSIGN_OR_RETURN(std::string module, ReadFile(job.inputs[0]));
    add(index.new_names.extract(job.inputs[0]).mapped(), std::move(module));
    add("index", std::move(index.bitcode));
    for (const auto& [path, name] : index.new_names) {
      INGOT_ASSIGN_OR_RETURN(module, ReadFile(path));
      add(name, std::move(module));
    }
    return request;
  }

  absl::StatusOr<v1::CompileResponse> RunRemotely(const Job& job) {
    INGOT_RETURN_IF_ERROR(service_.status());
    Paths paths;
    INGOT_ASSIGN_OR_RETURN(v1::CompileRequest request, MakeRequest(job, paths));
    INGOT_ASSIGN_OR_RETURN(v1::CompileResponse response, (*service_)->Compile(std::move(request)));
    if (!response.diagnostics().empty() && std::ranges::any_of(job.command, ControlsWarnings)) {
      return Refuse(v1::REFUSAL_BACK_END_DIAGNOSTIC, response.diagnostics(0).message());
    }
    if (response.artifacts_size() != 1) return absl::InternalError("the reply has no object");
    INGOT_RETURN_IF_ERROR(ReplaceOutput(job.outputs[0], response.artifacts(0).content()));
    for (const v1::Diagnostic& warning : response.diagnostics()) {
      absl::FPrintF(stderr, "%s: warning: %s\n", job.inputs[0],
                    absl::StrReplaceAll(warning.message(), paths));
    }
    return response;
  }

  void Count(const Job& job, const absl::StatusOr<v1::CompileResponse>& response) {
    absl::MutexLock lock(&mutex_);
    if (explain_) absl::FPrintF(stderr, "module: %s\n", job.inputs[0]);
    if (response.ok()) {
      AddToStats(*response, stats_);
      client::PrintKeyParts(*response);
    } else {
      ++(*stats_.mutable_local_fallbacks())[ReasonOf(response.status())];
      if (explain_) absl::FPrintF(stderr, "local: %s\n", DescribeRefusal(response.status()));
    }
  }

  const absl::StatusOr<client::Compiler*> service_;
  const bool no_cache_, explain_;
  std::counting_semaphore<> local_slots_{AvailableCores()};
  // Also keeps Clang's driver to one thread.
  absl::Mutex mutex_;
  v1::Stats stats_ ABSL_GUARDED_BY(mutex_);
};

absl::Status Main(std::vector<std::string> arguments) {
  Flags flags("ingot-thinlto", "run the back ends of a ThinLTO link through Ingot", INGOT_VERSION);
  std::string path;
  uint32_t width = 0;
  bool no_cache = false, explain = false;
  flags.Option("file", "JOBS.json", path, "The jobs, as LLD writes them");
  flags.Required();
  flags.Option("--jobs", "N", width, "Jobs at once; by default twice the servers' threads");
  flags.Switch("--no-cache", no_cache, "Neither read nor write any cache");
  flags.Switch("--explain", explain, "Print each job's key, or why it is local");
  client::ServiceFlags service_flags;
  service_flags.Declare(flags);
  INGOT_ASSIGN_OR_RETURN(const bool goes_on, client::ParseFlags(flags, std::move(arguments)));
  if (!goes_on) return absl::OkStatus();

  INGOT_ASSIGN_OR_RETURN(const std::vector<Job> jobs, ReadJobs(path));
  INGOT_ASSIGN_OR_RETURN(client::RemoteOptions remote, service_flags.Remote());
  BeImpatient(remote);
  const uint32_t servers = std::max<size_t>(1, remote.servers.size());
  INGOT_ASSIGN_OR_RETURN(const std::unique_ptr<client::Compiler> compiler,
                         remote.servers.empty() ? service_flags.Open() : client::Connect(remote));
  const absl::StatusOr<v1::GetInfoResponse> info = compiler->GetInfo();
  absl::StatusOr<client::Compiler*> service = compiler.get();
  if (!info.ok()) service = info.status();
  // One job's upload overlaps another's compile.
  const uint32_t threads = info.ok() ? info->limits().threads() * servers : AvailableCores();
  if (width == 0) width = std::clamp(2 * threads, 1u, kMostJobsByDefault);

  Distributor distributor(service, no_cache, explain);
  std::atomic<bool> failed = false;
  ThreadPool(std::min<size_t>(width, jobs.size())).ParallelFor(jobs.size(), [&](size_t index) {
    if (!failed && !distributor.Run(jobs[index])) failed = true;
  });
  client::AddToStatsFile(service_flags.CacheFolder(), distributor.stats());
  return failed ? absl::InvalidArgumentError("a ThinLTO job failed") : absl::OkStatus();
}

}  // namespace
}  // namespace ingot::launcher

int main(int argc, char** argv) {
  ingot::client::PrepareToCompile();
  _exit(ingot::client::Finish(ingot::launcher::Main({argv + 1, argv + argc})));
}
