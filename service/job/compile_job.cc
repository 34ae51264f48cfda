#include "service/job/compile_job.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/direct/generator.h"
#include "codegen/target/target.h"
#include "codegen/units/object_merger.h"
#include "codegen/units/unit.h"
#include "pipeline/driver/driver.h"
#include "pipeline/driver/metered_executor.h"
#include "pipeline/formats/formats.h"
#include "pipeline/passes/profile/count_edges.h"
#include "pipeline/passes/profile/select_markers.h"
#include "pipeline/passes/profile/use_profile.h"
#include "pipeline/support/status_macros.h"
#include "service/api/failure.h"

namespace ingot::server {
namespace {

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

absl::Status GenerateUnit(const codegen::Unit& unit, CompiledUnit& compiled) {
  INGOT_ASSIGN_OR_RETURN(const codegen::UnitContents contents, codegen::DecodeUnit(unit.bytes));
  INGOT_ASSIGN_OR_RETURN(std::string object, codegen::direct::Generate(contents));
  compiled.output = std::make_shared<const std::string>(std::move(object));
  return absl::OkStatus();
}

// Standard ML that was compiled with Exn.keepHistory or for MLton.CallStack reads its own stack,
// and looks for the Basis Library's functions on it.
absl::Status KeepCallStacksIfRead(const ir::Module& module, v1::CompileOptions& options) {
  if (std::ranges::count(module.foreigns, "GC_callStack", &ir::Foreign::symbol) == 0 ||
      EmitsIr(options) || module.stage == ir::Stage::kRooted) {
    return absl::OkStatus();
  }
  if (options.has_profile() && options.profile().mode() != v1::PROFILE_MODE_CALL_STACK) {
    return absl::InvalidArgumentError(
        "a program with Exn.keepHistory or MLton.CallStack can have no profile but call-stack");
  }
  options.mutable_profile()->set_mode(v1::PROFILE_MODE_CALL_STACK);
  options.mutable_profile()->add_filters()->set_pattern(".*");
  return absl::OkStatus();
}

class ModuleJob {
 public:
  ModuleJob(const v1::CompileOptions& options, uint32_t index, const JobContext& context,
            v1::CompileResponse& response)
      : options_(options), index_(index), context_(context), response_(response) {
    if (options_.inspection().trace()) trace_ = std::make_unique<driver::Trace>();
  }

  absl::Status Run(v1::Input& input, const std::vector<const v1::Input*>& profiles) {
    const auto parse = [&](Executor& executor) {
      const std::string content = std::move(*input.mutable_content());
      return formats::ReadModule(
          static_cast<formats::Format>(input.format()), input.name(), content,
          {&executor, NeedsOwnPositions(options_), RuntimeAbiOf(options_), input.library_name()});
    };
    INGOT_ASSIGN_OR_RETURN(ir::Module module, Stage("parse", parse));
    INGOT_RETURN_IF_ERROR(KeepCallStacksIfRead(module, options_));
    link_types_ = codegen::LinkTypesOf(module);

    INGOT_ASSIGN_OR_RETURN(const driver::Pipeline pipeline, PipelineOf(options_));
    if (!profiles.empty()) INGOT_RETURN_IF_ERROR(UseProfiles(module, profiles));
    if (CountsEdges(options_)) {
      INGOT_RETURN_IF_ERROR(
          Stage("count-edges", [&](Executor&) { return passes::CountEdges(module); }));
    }
    if (!EmitsIr(options_)) ChooseMarkers(module, pipeline);
    driver::RunOptions run = RunOptionsOf(options_);
    run.trace = trace_.get();
    run.on_progress = [&](absl::string_view pass, uint32_t, uint32_t) {
      context_.progress(pass, 0, 0);
    };
    // A graph of the input is drawn before any pass starts.
    if (!options_.inspection().graphs().empty()) context_.progress("view", 0, 0);
    INGOT_ASSIGN_OR_RETURN(driver::RunResult result,
                           driver::Run(pipeline, run, module, context_.executor));
    for (const driver::PassRun& pass : result.passes) AddPass(pass, response_);
    for (const std::string& line : result.log) response_.add_log(ToValidUtf8(line));

    if (EmitsIr(options_)) {
      const bool text = options_.emit() == v1::EMIT_IR_TEXT;
      std::string content = Stage("write", [&](Executor&) {
        return text ? formats::WriteText(module) : formats::WriteProtobuf(module);
      });
      AddArtifact(v1::ARTIFACT_KIND_OUTPUT, text ? "module.ing" : "module.ingpb",
                  std::move(content));
    }
    for (const v1::Target& target : options_.targets()) {
      INGOT_RETURN_IF_ERROR(Generate(module, target));
    }
    for (driver::Output& output : result.outputs) {
      AddArtifact(ArtifactKindOf(output.kind), output.name, std::move(output.text));
    }
    // Freeing a large module on one thread would take as long as a pass.
    context_.executor.ParallelFor(module.functions.size(), [&](size_t index) {
      module.functions[ir::FunctionId(index)].blocks.clear();
    });
    if (trace_ != nullptr) AddArtifact(v1::ARTIFACT_KIND_TRACE, "trace.json", trace_->ToJson());
    return absl::OkStatus();
  }

 private:
  absl::Status UseProfiles(ir::Module& module, const std::vector<const v1::Input*>& inputs) {
    const auto use = [&](Executor&) -> absl::StatusOr<passes::ProfileMatch> {
      passes::EdgeProfile profile;
      for (const v1::Input* input : inputs) {
        INGOT_RETURN_IF_ERROR(profile.Add(input->name(), input->content()));
      }
      return passes::UseProfile(module, profile);
    };
    INGOT_ASSIGN_OR_RETURN(const passes::ProfileMatch match, Stage("use-profile", use));
    auto& changes = *response_.mutable_passes()->rbegin()->mutable_changes();
    changes["same-functions"] = match.same_functions;
    changes["changed-functions"] = match.changed_functions;
    changes["unknown-functions"] = match.unknown_functions;
    if (match.unknown_functions > match.same_functions + match.changed_functions) {
      v1::Diagnostic& warning = *response_.add_diagnostics();
      warning.set_severity(v1::SEVERITY_WARNING);
      warning.set_message("the profile knows less than half of the functions; make a new one");
    }
    return absl::OkStatus();
  }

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
    INGOT_ASSIGN_OR_RETURN(const codegen::Options options, CodegenOptionsOf(options_, target));
    const codegen::Units units = Stage(
        "split", [&](Executor& executor) { return codegen::MakeUnits(module, options, executor); });
    if (context_.executor.Cancelled()) return absl::CancelledError();

    UnitBatch batch{.options = options, .symbols = units.symbols, .trace = trace_.get()};
    for (const codegen::Unit& unit : units.units) batch.units.push_back(&unit);
    INGOT_ASSIGN_OR_RETURN(CompiledBatch compiled, context_.compiler.Compile(batch));
    for (const driver::PassRun& stage : compiled.stages) AddPass(stage, response_);
    INGOT_RETURN_IF_ERROR(GenerateMissing(units, compiled));

    std::string output;
    if (options.emit == codegen::Emit::kObject) {
      INGOT_ASSIGN_OR_RETURN(output, Merge(units, compiled));
    } else {
      output = *compiled.units.front().output;
    }
    AddArtifact(v1::ARTIFACT_KIND_OUTPUT, OutputName(options_, target), std::move(output))
        .set_target(target.triple());
    return absl::OkStatus();
  }

  // Runs the direct generator on the units that have no object yet, the largest first.
  absl::Status GenerateMissing(const codegen::Units& units, CompiledBatch& compiled) {
    std::vector<size_t> missing;
    for (size_t i = 0; i < units.units.size(); ++i) {
      if (compiled.units[i].output == nullptr) missing.push_back(i);
    }
    if (missing.empty()) return absl::OkStatus();
    std::vector<size_t> order = missing;
    std::ranges::sort(order, std::greater(), [&](size_t i) { return units.units[i].bytes.size(); });
    std::vector<absl::Status> verdicts(order.size());
    Stage("direct-codegen", [&](Executor& executor) {
      executor.ParallelFor(order.size(), [&](size_t index) {
        verdicts[index] = GenerateUnit(units.units[order[index]], compiled.units[order[index]]);
      });
      return true;
    });
    if (context_.executor.Cancelled()) return absl::CancelledError();
    for (const absl::Status& verdict : verdicts) INGOT_RETURN_IF_ERROR(verdict);
    std::vector<CompiledUnit> generated;
    for (const size_t i : missing) generated.push_back(compiled.units[i]);
    return context_.compiler.Keep(std::move(generated));
  }

  // Joins the units' objects, and counts their functions.
  absl::StatusOr<std::string> Merge(const codegen::Units& units, const CompiledBatch& compiled) {
    v1::FunctionCounts& functions = *response_.mutable_functions();
    std::vector<absl::string_view> objects;
    for (size_t i = 0; i < units.units.size(); ++i) {
      objects.push_back(*compiled.units[i].output);
      if (!units.units[i].is_function) continue;
      functions.set_total(functions.total() + 1);
      functions.set_reused(functions.reused() + compiled.units[i].reused);
    }
    return Stage("merge",
                 [&](Executor&) { return codegen::MergeObjects(units, objects, link_types_); });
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
    AddPass(run, response_);
    return result;
  }

  v1::Artifact& AddArtifact(v1::ArtifactKind kind, std::string name, std::string content) {
    v1::Artifact& artifact = *response_.add_artifacts();
    artifact.set_kind(kind);
    artifact.set_name(std::move(name));
    artifact.set_input(index_);
    artifact.set_content(std::move(content));
    return artifact;
  }

  v1::CompileOptions options_;
  std::vector<codegen::LinkType> link_types_;
  const uint32_t index_;
  const JobContext& context_;
  v1::CompileResponse& response_;
  std::unique_ptr<driver::Trace> trace_;
};

}  // namespace

absl::Status RunCompileJob(v1::CompileRequest& request, int index, const JobContext& context,
                           v1::CompileResponse& response) {
  std::vector<const v1::Input*> profiles;
  for (const v1::Input& input : request.inputs()) {
    if (IsProfile(input)) profiles.push_back(&input);
  }
  return ModuleJob(request.options(), index, context, response)
      .Run(*request.mutable_inputs(index), profiles);
}

void AddPass(const driver::PassRun& run, v1::CompileResponse& response) {
  v1::PassReport& report = *response.add_passes();
  report.set_name(run.name);
  report.set_wall_seconds(run.wall_seconds);
  report.set_user_seconds(run.user_seconds);
  report.set_system_seconds(run.system_seconds);
  report.mutable_changes()->insert(run.changes.begin(), run.changes.end());
}

std::string OutputName(const v1::CompileOptions& options, const v1::Target& target) {
  if (options.emit() == v1::EMIT_OBJECT) return target.triple() + ".o";
  return target.triple() + (options.emit() == v1::EMIT_ASSEMBLY ? ".s" : ".ll");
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
