#include "service/cli/compile_session.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "codegen/target/target.h"
#include "codegen/units/unit.h"
#include "pipeline/formats/formats.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/api/failure.h"
#include "service/api/usage.h"
#include "service/cli/host.h"
#include "service/cli/mlton/front_end_cache.h"
#include "service/client/client.h"
#include "service/command/command.h"
#include "service/command/progress_line.h"
#include "service/command/stats_file.h"

namespace ingot::client {
namespace {

absl::StatusOr<std::vector<v1::Input>> LoadProfiles(const std::vector<std::string>& paths) {
  std::vector<v1::Input> profiles;
  for (const std::string& path : paths) {
    v1::Input& profile = profiles.emplace_back();
    profile.set_name(ToValidUtf8(path));
    profile.set_format(v1::FORMAT_EDGE_PROFILE);
    INGOT_ASSIGN_OR_RETURN(*profile.mutable_content(), ReadFile(path, formats::kMaxInputBytes));
  }
  return profiles;
}

}  // namespace

void CompileSession::Declare(Flags& flags, Goal goal) {
  goal_ = goal;
  flags.Switch("--json", json_, "Print a report as one JSON object on standard output");
  flags.Switch("--no-cache", no_cache_, "Neither read nor write any cache");
  flags.Switch("--explain", explain_,
               "Print the parts of the cache key, and why functions were not reused");
  flags.Group("Passes");
  flags.Option("-O", "0|1|2|3", level_, "The optimization level (default 2)");
  flags.Option("--passes", "LIST", passes_, "These optimizations instead, such as shrink,gvn");
  flags.Option("--pipeline", "NAME", pipeline_, "A pipeline of the server's instead");
  flags.Option("--use-profile", "FILE", used_profiles_,
               "Steer the passes by what a build with --profile edges wrote; may be repeated");
  flags.Option("--min-blocks", "N", min_blocks_, "Do not optimize functions with fewer blocks");
  flags.Switch("--verify-each", verify_each_, "Run the verifier after every pass");
  flags.Switch("--time-passes", time_passes_, "Print a table of the passes on standard error");
  if (goal == Goal::kMachineCode) {
    flags.Group("Code");
    flags.Option("--target", "TRIPLE", targets_, "Compile for this machine; may be repeated");
    flags.Option("--cpu", "NAME", cpu_, "Use the instructions of this CPU, or of 'native'");
    flags.Option("--generator", "direct|llvm|auto", generator_,
                 "Ingot's own code generator, LLVM, or as the level says (the default)");
    flags.Switch("-g", debug_info_, "Emit line tables for debuggers and profilers");
    flags.Group("Profiling");
    flags.Option("--profile", "time|time-field|alloc|count|call-stack|edges", profile_mode_,
                 "Make the program measure its source functions, or count its branches");
    flags.Switch("--profile-stack", profile_stack_, "Also charge every function on the stack");
    for (const bool exclude : {false, true}) {
      flags.Each(
          exclude ? "--profile-exclude" : "--profile-include", "REGEX",
          [this, exclude](const std::string& pattern) {
            v1::ProfileOptions::Filter& filter = *options_.mutable_profile()->add_filters();
            filter.set_pattern(ToValidUtf8(pattern));
            filter.set_exclude(exclude);
          },
          exclude ? "Charge the functions of these files to their callers"
                  : "Show the functions of these files; the last match decides");
    }
    flags.Each(
        "--profile-c", "REGEX",
        [this](const std::string& pattern) {
          options_.mutable_profile()->add_c_patterns(ToValidUtf8(pattern));
        },
        "Show the C calls made from these files");
  }
  inspection_.Declare(flags);
  loader_.Declare(flags);
  wasm_.Declare(flags);
  service_.Declare(flags);
}

std::vector<std::string> CompileSession::Targets() const {
  return targets_.empty() ? std::vector<std::string>{std::string(codegen::HostTriple())} : targets_;
}

absl::StatusOr<v1::CompileRequest> CompileSession::MakeRequest(
    const std::vector<std::string>& paths, const mlton::CacheAccess& cache) {
  v1::CompileRequest request;
  request.set_no_cache(no_cache_);
  request.set_explain(explain_);
  request.set_want_original_passes(time_passes_);
  v1::CompileOptions& options = *request.mutable_options();
  options = options_;
  const int level = std::stoi(level_.value_or("2"));
  options.set_level(static_cast<v1::OptimizationLevel>(v1::OPTIMIZATION_LEVEL_O0 + level));
  if (v1::Generator generator;
      v1::Generator_Parse("GENERATOR_" + absl::AsciiStrToUpper(generator_), &generator)) {
    options.set_generator(generator);
  }
  if (passes_ && !pipeline_.empty()) return UsageError("give --passes or --pipeline, not both");
  if (passes_) options.set_passes(ToValidUtf8(*passes_));
  options.set_pipeline(ToValidUtf8(pipeline_));
  options.set_min_blocks(min_blocks_);
  options.set_verify_each(verify_each_);
  options.set_debug_info(debug_info_);
  if (profile_stack_) options.mutable_profile()->set_stack(true);
  const std::string mode_name =
      absl::StrReplaceAll(absl::AsciiStrToUpper(profile_mode_), {{"-", "_"}});
  if (v1::ProfileMode mode; v1::ProfileMode_Parse("PROFILE_MODE_" + mode_name, &mode)) {
    options.mutable_profile()->set_mode(mode);
  } else if (options.has_profile()) {
    return UsageError("the --profile-* flags need --profile MODE");
  }
  INGOT_RETURN_IF_ERROR(inspection_.AddTo(*options.mutable_inspection(), paths));
  if (goal_ == Goal::kMachineCode) {
    options.set_runtime_abi(codegen::kLatestRuntimeAbi);
    for (const std::string& triple : Targets()) {
      if (cpu_ == "native" && !IsHostTriple(triple)) {
        return UsageError("--cpu native names this machine's CPU, which is no " + triple);
      }
      v1::Target& target = *options.add_targets();
      target.set_triple(ToValidUtf8(triple));
      INGOT_ASSIGN_OR_RETURN(*target.mutable_cpu(),
                             cpu_ == "native" ? NativeCpu() : ToValidUtf8(cpu_));
    }
  }
  loader_.keep_source_markers =
      debug_info_ || (options.has_profile() && options.profile().mode() != v1::PROFILE_MODE_EDGES);
  loader_.keep_empty_markers = options.profile().mode() == v1::PROFILE_MODE_COUNT;
  // Before a front end runs for minutes.
  INGOT_ASSIGN_OR_RETURN(std::vector<v1::Input> profiles, LoadProfiles(used_profiles_));
  for (const std::string& path : paths) {
    INGOT_ASSIGN_OR_RETURN(*request.add_inputs(), loader_.Load(path, no_cache_ ? nullptr : &cache));
  }
  for (v1::Input& profile : profiles) *request.add_inputs() = std::move(profile);
  return request;
}

absl::Status CompileSession::Compile(const std::vector<std::string>& paths, WasmInputs::Use use) {
  INGOT_ASSIGN_OR_RETURN(const Settings settings, Settings::Load(service_.Given()));
  INGOT_ASSIGN_OR_RETURN(const std::unique_ptr<Compiler> compiler, service_.Open(settings));
  Compiler* const server = settings.Get("server").empty() ? nullptr : compiler.get();
  INGOT_ASSIGN_OR_RETURN(v1::CompileRequest request,
                         MakeRequest(paths, {settings, server, explain_}));
  const std::optional<std::string> header = loader_.HeaderPath();
  INGOT_RETURN_IF_ERROR(wasm_.Prepare(request, use, header.has_value()));
  {
    const std::string subject =
        paths.size() == 1 ? std::string(FileName(paths[0])) : absl::StrCat(paths.size(), " files");
    ProgressLine line(subject + ": starting");
    const auto show = [&](const v1::Progress& step) {
      line.Set(
          absl::StrCat(subject, ": ", step.stage(),
                       step.total() > 0 ? absl::StrCat(" ", step.done(), "/", step.total()) : ""));
    };
    INGOT_ASSIGN_OR_RETURN(response_, compiler->Compile(std::move(request), show));
  }
  if (header && !wasm_.empty()) {
    INGOT_RETURN_IF_ERROR(CheckNotAnInput(*header, paths));
    INGOT_RETURN_IF_ERROR(WriteOutput(*header, wasm_.header(), /*executable=*/false));
  }
  PrintMessages(response_);
  PrintKeyParts(response_);
  v1::Stats stats;
  AddToStats(response_, stats);
  if (!no_cache_) AddToStatsFile(service_.CacheFolder(), stats);
  return inspection_.Write(response_);
}

std::vector<const v1::Artifact*> CompileSession::Artifacts(v1::ArtifactKind kind) const {
  std::vector<const v1::Artifact*> artifacts;
  for (const v1::Artifact& artifact : response_.artifacts()) {
    if (artifact.kind() == kind) artifacts.push_back(&artifact);
  }
  return artifacts;
}

absl::Status CompileSession::Write(const std::string& path, const std::string& target,
                                   absl::string_view content, bool executable) {
  if (path == "-" && json_) return UsageError("--json needs standard output; name a file with -o");
  INGOT_RETURN_IF_ERROR(CheckNotAnInput(path, used_profiles_));
  INGOT_RETURN_IF_ERROR(WriteOutput(path, content, executable));
  written_.push_back({target, path, content.size()});
  return absl::OkStatus();
}

void CompileSession::Report() const {
  if (time_passes_) absl::FPrintF(stderr, "%s", PassTable(response_));
  if (json_) absl::PrintF("%s\n", JsonReport(response_, written_));
}

}  // namespace ingot::client
