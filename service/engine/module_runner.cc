#include "service/engine/module_runner.h"

#include <algorithm>

#include "codegen/worker/record.h"
#include "pipeline/support/status_macros.h"
#include "service/job/compile_job.h"
#include "service/job/job_messages.h"

namespace ingot::server {
namespace {

absl::Status Unexpected() { return absl::InternalError("the job sent an unexpected message"); }

}  // namespace

ModuleRunner::ModuleRunner(Request& request, const RequestContext& context)
    : request_(request), context_(context), workers_(context) {
  if (context.jobs != nullptr) child_.emplace(*context.jobs, context.sponsor);
}

absl::StatusOr<Reply> ModuleRunner::Run(int index) {
  index_ = index;
  batches_ = 0;
  explained_.clear();
  functions_.reset();
  workers_.Release();
  v1::CompileRequest job;
  std::vector<const Spool*> contents;
  const auto add_input = [&](int input) {
    *job.add_inputs() = request_.message.inputs(input);
    contents.push_back(&*request_.contents[input]);
  };
  add_input(index);
  const int inputs = request_.message.inputs_size();
  for (int input = CountModules(request_.message); input < inputs; ++input) add_input(input);
  *job.mutable_options() = request_.message.options();
  job.set_explain(request_.message.explain());
  INGOT_ASSIGN_OR_RETURN(std::string bytes,
                         child_ ? RunInChild(job, contents) : RunHere(job, contents));

  INGOT_ASSIGN_OR_RETURN(Reply reply, Reply::Open(cache::MakeValue(std::move(bytes))));
  for (v1::Artifact& artifact : *reply.head.mutable_artifacts()) artifact.set_input(index);
  for (v1::CompiledFunction& function : explained_) {
    function.set_input(index);
    *reply.head.mutable_functions()->add_compiled() = std::move(function);
  }
  return reply;
}

absl::StatusOr<std::string> ModuleRunner::RunHere(v1::CompileRequest& job,
                                                  absl::Span<const Spool* const> contents) {
  // The profiles serve the next module too.
  job.mutable_inputs(0)->set_content(request_.contents[index_]->Release());
  for (int input = 1; input < job.inputs_size(); ++input) {
    contents[input]->AppendTo(*job.mutable_inputs(input)->mutable_content());
  }
  v1::CompileResponse response;
  INGOT_RETURN_IF_ERROR(
      RunCompileJob(job, 0, {context_.executor, Functions(), context_.progress}, response));
  return DecodeOutcome(EncodeOutcome(std::move(response)));
}

absl::StatusOr<std::string> ModuleRunner::RunInChild(const v1::CompileRequest& job,
                                                     absl::Span<const Spool* const> contents) {
  const auto cancelled = [this] { return context_.executor.Cancelled(); };
  const auto listen = [this](uint64_t message, std::string bytes) {
    return Answer(message, std::move(bytes));
  };
  INGOT_ASSIGN_OR_RETURN(
      codegen::JobResult result,
      child_->Run(codegen::JobKind::kCompileModule, EncodeJob(job, contents), cancelled, listen));
  return DecodeOutcome(std::move(result.output));
}

absl::StatusOr<std::optional<codegen::Payload>> ModuleRunner::Answer(uint64_t message,
                                                                     std::string bytes) {
  batch_tab_.reset();
  if (message == kStageStarts) {
    INGOT_ASSIGN_OR_RETURN(const absl::string_view stage, DecodeStage(bytes));
    context_.progress(stage, 0, 0);
    return std::nullopt;
  }
  if (message == kAskThreads) {
    return codegen::Payload().Add(
        codegen::RecordWriter().Put<int32_t>(context_.free_threads()).Finish());
  }
  if (message == kCompileUnits) return AnswerUnits(std::move(bytes));
  if (message == kKeepUnits && Functions().awaited() > 0) {
    INGOT_RETURN_IF_ERROR(KeepUnits(bytes));
    return std::nullopt;
  }
  return Unexpected();
}

absl::StatusOr<codegen::Payload> ModuleRunner::AnswerUnits(std::string bytes) {
  // The decoded units take more than their bytes, and both exist for a moment.
  Tab decoding(context_.sponsor);
  INGOT_RETURN_IF_ERROR(decoding.Take(bytes.size()));
  INGOT_ASSIGN_OR_RETURN(const ReceivedUnits received, DecodeUnits(std::exchange(bytes, {})));

  // A job sends one batch for each target, in order.
  const v1::CompileOptions& options = request_.message.options();
  if (batches_ == options.targets_size()) return Unexpected();
  const v1::Target& target = options.targets(batches_++);
  if (received.triple != target.triple()) return Unexpected();
  INGOT_ASSIGN_OR_RETURN(const codegen::Options codegen, CodegenOptionsOf(options, target));

  driver::Trace trace;
  UnitBatch batch{.options = codegen, .symbols = received.symbols};
  if (options.inspection().trace()) batch.trace = &trace;
  for (const codegen::Unit& unit : received.units) batch.units.push_back(&unit);
  INGOT_ASSIGN_OR_RETURN(const CompiledBatch compiled, Functions().Compile(batch));
  workers_.Release();
  codegen::Payload answer = EncodeCompiled(compiled, batch.trace);
  INGOT_RETURN_IF_ERROR(batch_tab_.emplace(context_.sponsor).Take(answer.size()));
  return answer;
}

absl::Status ModuleRunner::KeepUnits(absl::string_view bytes) {
  Tab decoding(context_.sponsor);
  INGOT_RETURN_IF_ERROR(decoding.Take(bytes.size()));
  INGOT_ASSIGN_OR_RETURN(std::vector<CompiledUnit> generated,
                         DecodeGenerated(bytes, Functions().awaited()));
  return Functions().Keep(std::move(generated));
}

FunctionCache& ModuleRunner::Functions() {
  if (functions_) return *functions_;
  const CacheScope scope{.cache = context_.cache,
                         .tenant = context_.tenant,
                         .generator = context_.workers.identity(),
                         .direct_generator = context_.direct_generator,
                         .input_name = request_.message.inputs(index_).name()};
  return functions_.emplace(scope, workers_, context_.executor,
                            request_.message.explain() ? &explained_ : nullptr);
}

}  // namespace ingot::server
