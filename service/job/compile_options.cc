#include "service/job/compile_options.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <set>

#include "absl/strings/str_cat.h"
#include "codegen/target/target.h"
#include "pipeline/support/status_macros.h"
#include "service/api/failure.h"

namespace ingot::server {
namespace {

// Level 3 has the passes of level 2.
int PassLevelOf(const v1::CompileOptions& options) { return std::min(LevelOf(options), 2); }

absl::Status ResolveGenerator(v1::CompileOptions& options) {
  if (!v1::Generator_IsValid(options.generator())) {
    return absl::InvalidArgumentError("unknown code generator");
  }
  if (options.generator() == v1::GENERATOR_AUTO || EmitsIr(options)) options.clear_generator();
  if (options.generator() != v1::GENERATOR_DIRECT) return absl::OkStatus();
  if (options.emit() != v1::EMIT_OBJECT) {
    return absl::UnimplementedError("the direct generator writes only objects, and no text");
  }
  for (const v1::Target& target : options.targets()) {
    if (codegen::FindTarget(target.triple())->direct_cpus.empty()) {
      return absl::UnimplementedError("the direct generator does not serve " + target.triple());
    }
  }
  return absl::OkStatus();
}

absl::Status ResolveProfile(v1::CompileOptions& options) {
  if (options.profile().ByteSizeLong() == 0) options.clear_profile();
  if (!options.has_profile()) return absl::OkStatus();
  const v1::ProfileMode mode = options.profile().mode();
  if (mode == v1::PROFILE_MODE_UNSPECIFIED || !v1::ProfileMode_IsValid(mode)) {
    return absl::InvalidArgumentError("the options of a profile need a known mode");
  }
  if (EmitsIr(options)) return absl::InvalidArgumentError("only machine code can be profiled");
  if (mode == v1::PROFILE_MODE_EDGES) {
    const v1::ProfileOptions& profile = options.profile();
    if (profile.stack() || !profile.filters().empty() || !profile.c_patterns().empty()) {
      return absl::InvalidArgumentError("a profile of edges takes no stacks and no patterns");
    }
  }
  // It is the table from code addresses to source stacks.
  if (mode == v1::PROFILE_MODE_TIME) options.set_debug_info(true);
  return passes::CheckSelection(SelectionOf(options.profile()));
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
  // A server's own pipeline of this name comes first.
  if (name == "O3") {
    options.set_level(v1::OPTIMIZATION_LEVEL_O3);
    return absl::OkStatus();
  }
  return driver::UnknownName("pipeline", name, known);
}

// Also checks that the options name only passes that the pipeline has.
absl::StatusOr<std::string> CanonicalPipeline(const v1::CompileOptions& options) {
  // Reading and spelling out a level would take a tenth of a hit's time.
  static const auto& levels = *new auto([] {
    std::vector<std::string> texts;
    for (int level = 0; level < std::ssize(driver::AllLevels()); ++level) {
      texts.push_back(driver::Pipeline::ForLevel(level, driver::Goal::kMachineCode)->Canonical());
    }
    return texts;
  }());
  const bool is_plain = !options.has_passes() && !options.has_profile() &&
                        !options.has_inspection() && !EmitsIr(options);
  if (is_plain) return levels[PassLevelOf(options)];
  INGOT_ASSIGN_OR_RETURN(const driver::Pipeline pipeline, PipelineOf(options));
  INGOT_RETURN_IF_ERROR(driver::CheckOptions(pipeline, RunOptionsOf(options)));
  return pipeline.Canonical();
}

absl::StatusOr<std::string> Resolve(v1::CompileOptions& options, const NamedPipelines& pipelines) {
  if (!v1::OptimizationLevel_IsValid(options.level()) || !v1::Emit_IsValid(options.emit())) {
    return absl::InvalidArgumentError("unknown optimization level, or kind of output");
  }
  if (options.level() == v1::OPTIMIZATION_LEVEL_UNSPECIFIED)
    options.set_level(v1::OPTIMIZATION_LEVEL_O2);
  if (options.emit() == v1::EMIT_UNSPECIFIED) options.set_emit(v1::EMIT_OBJECT);
  options.set_runtime_abi(RuntimeAbiOf(options));
  if (options.inspection().ByteSizeLong() == 0) options.clear_inspection();
  INGOT_RETURN_IF_ERROR(ResolveProfile(options));
  if (!options.pipeline().empty()) INGOT_RETURN_IF_ERROR(ExpandPipeline(options, pipelines));
  INGOT_ASSIGN_OR_RETURN(std::string implied, CanonicalPipeline(options));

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
  INGOT_RETURN_IF_ERROR(ResolveGenerator(options));
  return implied;
}

// Refuses options that mean nothing for the request's LLVM inputs, if it has any.
absl::Status CheckLlvmOptions(const v1::CompileRequest& request) {
  const auto input = std::ranges::find_if(request.inputs(), IsLlvm);
  if (input == request.inputs().end()) return absl::OkStatus();
  const v1::CompileOptions& options = request.options();
  const char* fault = nullptr;
  if (EmitsIr(options)) {
    fault = "LLVM input cannot be turned into Ingot's IR; ingot compile --emit llvm shows it";
  } else if (options.inspection().ByteSizeLong() > 0 || options.min_blocks() > 0 ||
             !options.pipeline().empty()) {
    fault = "dumps, graphs, reports, traces, --min-blocks and --pipeline are not for LLVM input";
  } else if (options.generator() == v1::GENERATOR_DIRECT) {
    fault = "the direct generator takes no LLVM input";
  } else if (options.has_passes() && !std::ranges::all_of(request.inputs(), IsLlvm)) {
    fault = "one list of passes cannot serve both LLVM's IR and Ingot's";
  }
  if (fault == nullptr) return absl::OkStatus();
  return RequestError(input->name(), fault, absl::StatusCode::kUnimplemented);
}

absl::Status CheckProfileInputs(const v1::CompileRequest& request) {
  const int modules = CountModules(request);
  if (modules == request.inputs_size()) return absl::OkStatus();
  const std::string& name = request.inputs(modules).name();
  const auto profiles = std::views::drop(request.inputs(), modules);
  if (modules == 0 || !std::ranges::all_of(profiles, IsProfile)) {
    return RequestError(name, "the profiles of a request come after its modules");
  }
  if (std::ranges::none_of(request.inputs(), IsLlvm)) return absl::OkStatus();
  return RequestError(name, "a profile cannot steer LLVM input", absl::StatusCode::kUnimplemented);
}

bool IsWasm(const v1::Input& input) { return input.format() == v1::FORMAT_WASM; }

// No runtime of the first ABI can link WebAssembly, and no user of it expects the oldest CPU.
void PrepareForWasm(v1::CompileOptions& options) {
  options.set_runtime_abi(std::max(options.runtime_abi(), 2U));
  if (options.targets().empty()) options.add_targets();
  for (v1::Target& target : *options.mutable_targets()) {
    const auto resolved = codegen::ResolveTarget(
        target.triple().empty() ? codegen::HostTriple() : target.triple(), "");
    if (resolved.ok() && target.cpu().empty())
      target.set_cpu(std::string(resolved->info().wasm_cpu));
  }
}

// ResolveOptions, for a request with ClangOptions.
absl::StatusOr<std::string> ResolveClangOptions(const v1::CompileRequest& request) {
  v1::CompileOptions others = request.options();
  others.clear_clang();
  const bool thin_lto = request.options().clang().thin_lto();
  if (others.ByteSizeLong() > 0 || (request.inputs_size() > 1) != thin_lto) {
    return RequestError("",
                        "a Clang job takes no other options, and one input; or for ThinLTO a "
                        "module, its index and its imports");
  }
  std::string names;
  for (const v1::Input& input : request.inputs()) {
    if (input.format() != v1::FORMAT_LLVM_BITCODE) {
      return RequestError(input.name(), "the inputs of a Clang job are bitcode");
    }
    if (thin_lto) absl::StrAppend(&names, input.name().size(), ":", input.name(), "\n");
  }
  return names;
}

}  // namespace

bool IsLlvm(const v1::Input& input) {
  return input.format() == v1::FORMAT_LLVM_BITCODE || input.format() == v1::FORMAT_LLVM_TEXT;
}

bool IsProfile(const v1::Input& input) { return input.format() == v1::FORMAT_EDGE_PROFILE; }

int CountModules(const v1::CompileRequest& request) {
  return std::ranges::find_if(request.inputs(), IsProfile) - request.inputs().begin();
}

int LevelOf(const v1::CompileOptions& options) {
  return options.level() - v1::OPTIMIZATION_LEVEL_O0;
}

bool EmitsIr(const v1::CompileOptions& options) {
  return options.emit() == v1::EMIT_IR_TEXT || options.emit() == v1::EMIT_IR_PROTOBUF;
}

bool CountsEdges(const v1::CompileOptions& options) {
  return options.profile().mode() == v1::PROFILE_MODE_EDGES;
}

bool NeedsOwnPositions(const v1::CompileOptions& options) {
  return options.debug_info() || (options.has_profile() && !CountsEdges(options));
}

uint32_t RuntimeAbiOf(const v1::CompileOptions& options) {
  return std::clamp(options.runtime_abi(), 1u, codegen::kLatestRuntimeAbi);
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

absl::StatusOr<codegen::Options> CodegenOptionsOf(const v1::CompileOptions& options,
                                                  const v1::Target& target) {
  codegen::Options result;
  INGOT_ASSIGN_OR_RETURN(result.target, codegen::ResolveTarget(target.triple(), target.cpu()));
  result.level = LevelOf(options);
  result.verify = options.verify_each();
  result.debug_info = options.debug_info();
  result.runtime_abi = RuntimeAbiOf(options);
  result.generator = codegen::Generator::kAuto;
  if (options.generator() == v1::GENERATOR_DIRECT) result.generator = codegen::Generator::kDirect;
  if (options.generator() == v1::GENERATOR_LLVM) result.generator = codegen::Generator::kLlvm;
  if (options.emit() == v1::EMIT_ASSEMBLY) result.emit = codegen::Emit::kAssembly;
  if (options.emit() == v1::EMIT_LLVM) result.emit = codegen::Emit::kLlvm;
  return result;
}

absl::StatusOr<driver::Pipeline> PipelineOf(const v1::CompileOptions& options) {
  const driver::Goal goal = EmitsIr(options) ? driver::Goal::kIr : driver::Goal::kMachineCode;
  absl::StatusOr<driver::Pipeline> pipeline =
      options.has_passes() ? driver::Pipeline::Parse(options.passes(), goal)
                           : driver::Pipeline::ForLevel(PassLevelOf(options), goal);
  if (!pipeline.ok() || !options.has_profile() || CountsEdges(options)) return pipeline;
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

absl::Status CheckPipeline(absl::string_view name, absl::string_view passes) {
  if (name.empty() || std::ranges::count(driver::AllLevels(), name, &driver::Level::name) > 0) {
    return absl::InvalidArgumentError("a pipeline needs a name, other than O0, O1 and O2");
  }
  return driver::Pipeline::Parse(passes, driver::Goal::kIr).status();
}

absl::StatusOr<std::string> ResolveOptions(v1::CompileRequest& request,
                                           const NamedPipelines& pipelines) {
  if (request.options().has_clang()) return ResolveClangOptions(request);
  INGOT_RETURN_IF_ERROR(CheckProfileInputs(request));
  INGOT_RETURN_IF_ERROR(CheckLlvmOptions(request));
  v1::CompileOptions& options = *request.mutable_options();
  if (IsLlvm(request.inputs(0)) && options.profile().ByteSizeLong() != 0) {
    return RequestError("", "LLVM input cannot be profiled", absl::StatusCode::kUnimplemented);
  }
  if (std::ranges::any_of(request.inputs(), IsWasm)) PrepareForWasm(options);
  // Only a worker can read a pipeline of LLVM's.
  std::unique_ptr<std::string> llvm_passes;
  if (IsLlvm(request.inputs(0))) llvm_passes.reset(options.release_passes());
  absl::StatusOr<std::string> implied = Resolve(options, pipelines);
  if (llvm_passes != nullptr) options.set_passes(*llvm_passes);
  if (!implied.ok()) return RequestError("", implied.status().message(), implied.status().code());
  if (!NeedsOwnPositions(options)) return implied;
  for (const v1::Input& input : request.inputs()) {
    absl::StrAppend(&*implied, "\n", input.name().size(), ":", input.name());
  }
  return implied;
}

}  // namespace ingot::server
