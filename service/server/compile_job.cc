#include "service/server/compile_job.h"

#include <algorithm>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "codegen/object_merger.h"
#include "codegen/target.h"
#include "codegen/unit.h"
#include "ingot/v1/compiler.pb.h"
#include "pipeline/driver/driver.h"
#include "pipeline/driver/metered_executor.h"
#include "pipeline/formats/formats.h"
#include "pipeline/ir/status_macros.h"
#include "pipeline/passes/profile/select_markers.h"
#include "service/server/explain_functions.h"
#include "service/server/failure.h"
#include "service/server/llvm_job.h"
#include "service/server/unit_compiler.h"

namespace ingot::server {
namespace {

int LevelOf(const v1::CompileOptions& options) {
  return options.level() - v1::OPTIMIZATION_LEVEL_O0;
}

bool EmitsIr(const v1::CompileOptions& options) {
  return options.emit() == v1::EMIT_IR_TEXT || options.emit() == v1::EMIT_IR_PROTOBUF;
}

std::optional<formats::Format> IngotFormat(v1::Format format) {
  if (format == v1::FORMAT_TEXT) return formats::Format::kText;
  if (format == v1::FORMAT_PROTOBUF) return formats::Format::kProtobuf;
  if (format == v1::FORMAT_SSA2) return formats::Format::kSsa2;
  return std::nullopt;
}

// Whether the module records where in its input file each instruction stands.
bool NeedsOwnPositions(const v1::CompileOptions& options) {
  return options.debug_info() || options.has_profile();
}

passes::MarkerSelection SelectionOf(const v1::ProfileOptions& profile) {
  passes::MarkerSelection selection{
      .mode = static_cast<uint32_t>(profile.mode()),
      .c_patterns = {profile.c_patterns().begin(), profile.c_patterns().end()}};
  for (const v1::ProfileOptions::Filter& filter : profile.filters()) {
    selection.filters.push_back({filter.pattern(), filter.exclude()});
  }
  return selection;
}

absl::Status ResolveProfile(v1::CompileOptions& options) {
  if (options.profile().ByteSizeLong() == 0) options.clear_profile();
  if (!options.has_profile()) return absl::OkStatus();
  const v1::ProfileMode mode = options.profile().mode();
  if (mode == v1::PROFILE_MODE_UNSPECIFIED || !v1::ProfileMode_IsValid(mode)) {
    return absl::InvalidArgumentError("the options of a profile need a known mode");
  }
  if (EmitsIr(options)) return absl::InvalidArgumentError("only machine code can be profiled");
  // It is the table from code addresses to source stacks.
  if (mode == v1::PROFILE_MODE_TIME) options.set_debug_info(true);
  return passes::CheckSelection(SelectionOf(options.profile()));
}

absl::StatusOr<driver::Pipeline> PipelineOf(const v1::CompileOptions& options) {
  const driver::Goal goal = EmitsIr(options) ? driver::Goal::kIr : driver::Goal::kMachineCode;
  absl::StatusOr<driver::Pipeline> pipeline =
      options.has_passes() ? driver::Pipeline::Parse(options.passes(), goal)
                           : driver::Pipeline::ForLevel(LevelOf(options), goal);
  if (!pipeline.ok() || !options.has_profile()) return pipeline;
  return pipeline->WithStepBefore("gc-roots",
                                  absl::StrCat("instrument-profile(mode=", options.profile().mode(),
                                               options.profile().stack() ? ",stack)" : ")"));
}

driver::RunOptions RunOptionsOf(const v1::CompileOptions& options) {
  const v1::Inspection& inspection = options.inspection();
  driver::RunOptions run;
  run.verify_each = options.verify_each();
  run.min_blocks = options.min_blocks();
  run.verbose = inspection.verbose();
  run.dump_before = {inspection.dump_before().begin(), inspection.dump_before().end()};
  run.dump_after = {inspection.dump_after().begin(), inspection.dump_after().end()};
  for (const v1::GraphRequest& graph : inspection.graphs()) {
    run.graphs.push_back({graph.kind(), graph.after()});
  }
  run.report = inspection.report();
  run.function = inspection.function();
  return run;
}

v1::ArtifactKind ArtifactKindOf(driver::Output::Kind kind) {
  switch (kind) {
    case driver::Output::Kind::kDump:
      return v1::ARTIFACT_KIND_DUMP;
    case driver::Output::Kind::kGraph:
      return v1::ARTIFACT_KIND_GRAPH;
    case driver::Output::Kind::kReport:
      return v1::ARTIFACT_KIND_REPORT;
    case driver::Output::Kind::kPassText:
      return v1::ARTIFACT_KIND_PASS_TEXT;
  }
}

// Replaces the name of a pipeline by its passes, or by the level that it stands for.
absl::Status ExpandPipeline(v1::CompileOptions& options, const NamedPipelines& pipelines) {
  const std::string name = std::exchange(*options.mutable_pipeline(), "");
  if (options.has_passes())
    return absl::InvalidArgumentError("give passes or a pipeline, not both");
  std::vector<absl::string_view> known;
  for (const driver::Level& level : driver::AllLevels()) {
    if (level.name == name) {
      options.set_level(
          static_cast<v1::OptimizationLevel>(v1::OPTIMIZATION_LEVEL_O0 + known.size()));
      return absl::OkStatus();
    }
    known.push_back(level.name);
  }
  for (const auto& [each, passes] : pipelines) {
    if (each == name) {
      options.set_passes(passes);
      return absl::OkStatus();
    }
    known.push_back(each);
  }
  return driver::UnknownName("pipeline", name, known);
}

absl::StatusOr<std::string> Resolve(v1::CompileOptions& options, const NamedPipelines& pipelines) {
  if (!v1::OptimizationLevel_IsValid(options.level()) || !v1::Emit_IsValid(options.emit())) {
    return absl::InvalidArgumentError("unknown optimization level, or kind of output");
  }
  if (options.level() == v1::OPTIMIZATION_LEVEL_UNSPECIFIED)
    options.set_level(v1::OPTIMIZATION_LEVEL_O2);
  if (options.emit() == v1::EMIT_UNSPECIFIED) options.set_emit(v1::EMIT_OBJECT);
  if (options.inspection().ByteSizeLong() == 0) options.clear_inspection();
  INGOT_RETURN_IF_ERROR(ResolveProfile(options));
  if (!options.pipeline().empty()) INGOT_RETURN_IF_ERROR(ExpandPipeline(options, pipelines));
  INGOT_ASSIGN_OR_RETURN(const driver::Pipeline pipeline, PipelineOf(options));
  INGOT_RETURN_IF_ERROR(driver::CheckOptions(pipeline, RunOptionsOf(options)));
  std::string implied = pipeline.Canonical();

  if (options.targets().empty()) options.add_targets();
  std::set<std::string> triples;
  for (v1::Target& target : *options.mutable_targets()) {
    if (target.triple().empty()) target.set_triple(std::string(codegen::HostTriple()));
    INGOT_ASSIGN_OR_RETURN(const codegen::Target resolved,
                           codegen::ResolveTarget(target.triple(), target.cpu()));
    if (!triples.insert(resolved.triple).second) {
      return absl::InvalidArgumentError("the target " + resolved.triple + " is named twice");
    }
    target.set_triple(resolved.triple);
    if (target.cpu().empty()) target.set_cpu(resolved.cpu);
    absl::StrAppend(&implied, "\n", resolved.features);
  }
  if (EmitsIr(options)) options.clear_targets();
  return implied;
}

// Compiles one input in one of Ingot's own formats, and adds to the reply.
class ModuleJob {
 public:
  ModuleJob(const v1::CompileRequest& request, uint32_t index, const JobContext& context,
            v1::CompileResponse& response)
      : request_(request),
        options_(request.options()),
        index_(index),
        context_(context),
        response_(response) {
    if (options_.inspection().trace()) trace_ = std::make_unique<driver::Trace>();
  }

  absl::Status Run(v1::Input& input) {
    INGOT_ASSIGN_OR_RETURN(ir::Module module, Stage("parse", [&](Executor& executor) {
                             const std::string content = std::move(*input.mutable_content());
                             return formats::ReadModule(*IngotFormat(input.format()), input.name(),
                                                        content,
                                                        {&executor, NeedsOwnPositions(options_)});
                           }));

    INGOT_ASSIGN_OR_RETURN(const driver::Pipeline pipeline, PipelineOf(options_));
    if (!EmitsIr(options_)) ChooseMarkers(module, pipeline);
    driver::RunOptions run = RunOptionsOf(options_);
    run.trace = trace_.get();
    run.on_progress = [&](absl::string_view pass, uint32_t, uint32_t) {
      context_.progress(pass, 0, 0);
    };
    INGOT_ASSIGN_OR_RETURN(driver::RunResult result,
                           driver::Run(pipeline, run, module, context_.executor));
    for (const driver::PassRun& pass : result.passes) AddPass(pass);
    for (const std::string& line : result.log) response_.add_log(ToValidUtf8(line));

    if (EmitsIr(options_)) {
      const bool text = options_.emit() == v1::EMIT_IR_TEXT;
      AddArtifact(v1::ARTIFACT_KIND_OUTPUT, text ? "module.ing" : "module.ingpb",
                  Stage("write", [&](Executor&) {
                    return text ? formats::WriteText(module) : formats::WriteProtobuf(module);
                  }));
    }
    for (const v1::Target& target : options_.targets())
      INGOT_RETURN_IF_ERROR(Generate(module, target));
    for (driver::Output& output : result.outputs) {
      AddArtifact(ArtifactKindOf(output.kind), output.name, std::move(output.text));
    }
    if (trace_ != nullptr) AddArtifact(v1::ARTIFACT_KIND_TRACE, "trace.json", trace_->ToJson());
    return absl::OkStatus();
  }

 private:
  void ChooseMarkers(ir::Module& module, const driver::Pipeline& pipeline) {
    if (NeedsOwnPositions(options_)) {
      Stage("select-markers", [&](Executor&) {
        passes::SelectMarkers(module, SelectionOf(options_.profile()));
        return true;
      });
    } else if (std::ranges::count(pipeline.steps(), driver::FindPass("instrument-profile"),
                                  &driver::Step::pass) == 0) {
      passes::DropMarkers(module);
    }
  }

  absl::Status Generate(const ir::Module& module, const v1::Target& target) {
    codegen::Options options;
    INGOT_ASSIGN_OR_RETURN(options.target, codegen::ResolveTarget(target.triple(), target.cpu()));
    options.level = LevelOf(options_);
    options.verify = options_.verify_each();
    options.debug_info = options_.debug_info();
    const char* extension = ".o";
    if (options_.emit() == v1::EMIT_ASSEMBLY) {
      options.emit = codegen::Emit::kAssembly;
      extension = ".s";
    } else if (options_.emit() == v1::EMIT_LLVM) {
      options.emit = codegen::Emit::kLlvm;
      extension = ".ll";
    }
    const codegen::Units units = Stage(
        "split", [&](Executor& executor) { return codegen::MakeUnits(module, options, executor); });
    if (context_.executor.Cancelled()) return absl::CancelledError();

    std::vector<absl::string_view> pieces;
    for (const codegen::Unit& unit : units.units) pieces.push_back(unit.bytes);
    INGOT_ASSIGN_OR_RETURN(const CompiledUnits compiled,
                           CompileUnits(pieces, context_, trace_.get()));
    for (const codegen::JobTiming& timing : compiled.timings) {
      AddPass({timing.name, timing.wall_seconds, timing.user_seconds, timing.system_seconds});
    }
    for (size_t i = 0; i < pieces.size(); ++i) pieces[i] = *compiled.outputs[i];

    std::string output;
    if (options.emit == codegen::Emit::kObject) {
      ReportFunctions(options, units, compiled);
      INGOT_ASSIGN_OR_RETURN(
          output, Stage("merge", [&](Executor&) { return codegen::MergeObjects(units, pieces); }));
    } else {
      output = std::string(pieces.front());
    }
    AddArtifact(v1::ARTIFACT_KIND_OUTPUT, target.triple() + extension, std::move(output))
        .set_target(target.triple());
    return absl::OkStatus();
  }

  void ReportFunctions(const codegen::Options& options, const codegen::Units& units,
                       const CompiledUnits& compiled) {
    v1::FunctionCounts& functions = *response_.mutable_functions();
    for (size_t i = 0; i < units.units.size(); ++i) {
      if (!units.units[i].is_function) continue;
      functions.set_total(functions.total() + 1);
      functions.set_reused(functions.reused() + compiled.reused[i]);
    }
    const FunctionHistory history(request_.inputs(index_).name(), options, units, compiled,
                                  context_);
    if (request_.explain()) {
      for (v1::CompiledFunction& function : history.Explain()) {
        function.set_input(index_);
        function.set_target(options.target.triple);
        *functions.add_compiled() = std::move(function);
      }
    }
    history.Record();
  }

  // Runs work that is no pass, and reports it like one.
  template <typename Work>
  std::invoke_result_t<Work, Executor&> Stage(const char* name, Work work) {
    context_.progress(name, 0, 0);
    const driver::Trace::Span span(trace_.get(), name);
    driver::MeteredExecutor executor(context_.executor);
    auto result = work(executor);
    driver::PassRun run{name};
    executor.Finish(run);
    AddPass(run);
    return result;
  }

  void AddPass(const driver::PassRun& run) {
    v1::PassReport& report = *response_.add_passes();
    report.set_name(run.name);
    report.set_wall_seconds(run.wall_seconds);
    report.set_user_seconds(run.user_seconds);
    report.set_system_seconds(run.system_seconds);
    report.mutable_changes()->insert(run.changes.begin(), run.changes.end());
  }

  v1::Artifact& AddArtifact(v1::ArtifactKind kind, std::string name, std::string content) {
    v1::Artifact& artifact = *response_.add_artifacts();
    artifact.set_kind(kind);
    artifact.set_name(std::move(name));
    artifact.set_input(index_);
    artifact.set_content(std::move(content));
    return artifact;
  }

  const v1::CompileRequest& request_;
  const v1::CompileOptions& options_;
  const uint32_t index_;
  const JobContext& context_;
  v1::CompileResponse& response_;
  std::unique_ptr<driver::Trace> trace_;
};

}  // namespace

absl::Status CheckPipeline(absl::string_view name, absl::string_view passes) {
  if (name.empty() || std::ranges::count(driver::AllLevels(), name, &driver::Level::name) > 0) {
    return absl::InvalidArgumentError("a pipeline needs a name, other than O0, O1 and O2");
  }
  return driver::Pipeline::Parse(passes, driver::Goal::kIr).status();
}

absl::StatusOr<std::string> ResolveOptions(v1::CompileRequest& request,
                                           const NamedPipelines& pipelines) {
  if (request.options().has_clang()) return ResolveClangOptions(request);
  INGOT_RETURN_IF_ERROR(CheckLlvmOptions(request));
  v1::CompileOptions& options = *request.mutable_options();
  if (IsLlvm(request.inputs(0)) && options.profile().ByteSizeLong() != 0) {
    return RequestError("", "LLVM input cannot be profiled", absl::StatusCode::kUnimplemented);
  }
  // Only a worker can read a pipeline of LLVM's.
  std::unique_ptr<std::string> llvm_passes;
  if (IsLlvm(request.inputs(0))) llvm_passes.reset(options.release_passes());
  absl::StatusOr<std::string> implied = Resolve(options, pipelines);
  if (llvm_passes != nullptr) options.set_passes(*llvm_passes);
  if (!implied.ok()) return RequestError("", implied.status().message(), implied.status().code());
  for (const v1::Input& input : request.inputs()) {
    if (NeedsOwnPositions(request.options())) {
      absl::StrAppend(&*implied, "\n", input.name().size(), ":", input.name());
    }
  }
  return implied;
}

absl::StatusOr<v1::CompileResponse> RunCompileJob(v1::CompileRequest& request,
                                                  const JobContext& context) {
  if (request.options().has_clang()) return RunClangJob(request, context);
  v1::CompileResponse response;
  for (int i = 0; i < request.inputs_size(); ++i) {
    if (IsLlvm(request.inputs(i))) {
      INGOT_RETURN_IF_ERROR(RunLlvmJob(request, i, context, response));
      continue;
    }
    INGOT_RETURN_IF_ERROR(ModuleJob(request, i, context, response).Run(*request.mutable_inputs(i)));
  }
  return response;
}

v1::GetInfoResponse DescribeCompiler(const NamedPipelines& pipelines) {
  v1::GetInfoResponse info;
  info.set_ir_version(formats::kFormatVersion);
  info.mutable_limits()->set_max_nesting(formats::kMaxNesting);
  for (const driver::PassInfo& pass : driver::AllPasses()) {
    v1::PassInfo& message = *info.add_passes();
    message.set_name(std::string(pass.name));
    message.set_summary(std::string(pass.summary));
    message.set_takes(pass.TakesText());
    message.set_gives(pass.GivesText());
    for (const driver::OptionInfo& option : pass.options) {
      v1::PassOptionInfo& entry = *message.add_options();
      entry.set_name(std::string(option.name));
      entry.set_summary(std::string(option.summary));
      entry.set_default_value(option.Text(option.default_value));
    }
  }
  const auto add_pipeline = [&](absl::string_view name, absl::string_view passes) {
    v1::PipelineInfo& message = *info.add_pipelines();
    message.set_name(std::string(name));
    message.set_passes(std::string(passes));
  };
  for (const driver::Level& level : driver::AllLevels()) {
    add_pipeline(level.name, level.after_layout.empty()
                                 ? std::string(level.passes)
                                 : absl::StrCat(level.passes, ",layout,", level.after_layout));
  }
  for (const auto& [name, passes] : pipelines) add_pipeline(name, passes);
  for (const codegen::TargetInfo& target : codegen::AllTargets()) {
    v1::TargetInfo& message = *info.add_targets();
    message.set_triple(std::string(target.triple));
    message.set_default_cpu(std::string(target.default_cpu));
  }
  for (absl::string_view kind : driver::GraphKinds()) info.add_graph_kinds(std::string(kind));
  return info;
}

}  // namespace ingot::server
