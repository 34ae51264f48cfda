#include "service/engine/request_runner.h"

#include <algorithm>

#include "pipeline/support/diagnostic.h"
#include "pipeline/support/status_macros.h"
#include "service/api/failure.h"
#include "service/api/wire_fields.h"
#include "service/engine/module_runner.h"
#include "service/job/compile_job.h"

namespace ingot::server {
namespace {

// A serialized CompileRequest with `options`, and with the inputs from `first` to before `end`.
codegen::Payload EncodeLlvmJob(const Request& request, int first, int end,
                               const v1::CompileOptions& options) {
  codegen::Payload payload;
  payload.Add(FieldHead(v1::CompileRequest::kOptionsFieldNumber, options.ByteSizeLong()) +
              options.SerializeAsString());
  for (int i = first; i < end; ++i) {
    const Spool& content = *request.contents[i];
    const std::string fields = request.message.inputs(i).SerializeAsString() +
                               FieldHead(v1::Input::kContentFieldNumber, content.size());
    payload.Add(FieldHead(v1::CompileRequest::kInputsFieldNumber, fields.size() + content.size()) +
                fields);
    payload.Add(content);
  }
  return payload;
}

// Runs one job in ingot-clang-worker. The caller names its artifacts.
absl::StatusOr<Reply> RunInWorker(const codegen::Payload& job, const std::string& name,
                                  const RequestContext& context) {
  context.progress("codegen", 0, 0);
  absl::StatusOr<codegen::JobResult> result =
      codegen::WorkerPool::Batch(context.clang_workers, context.sponsor)
          .Run(codegen::JobKind::kCompileLlvm, job, [&] { return context.executor.Cancelled(); });
  if (absl::IsInvalidArgument(result.status())) {
    return RequestError(name, result.status().message());
  }
  INGOT_RETURN_IF_ERROR(result.status());
  INGOT_ASSIGN_OR_RETURN(Reply reply, Reply::Open(cache::MakeValue(std::move(result->output)),
                                                  /*with_passes=*/false));
  for (const v1::Diagnostic& each : reply.head.diagnostics()) {
    if (each.severity() != v1::SEVERITY_ERROR) continue;
    return ToStatus({each.message(), name, each.line(), each.column(), each.source_line(),
                     std::min<uint32_t>(each.source_offset(), each.source_line().size())});
  }
  if (reply.contents.empty()) return absl::InternalError("the worker sent no object");
  for (const codegen::JobTiming& timing : result->timings) {
    const std::string stage = ToValidUtf8(timing.name);
    AddPass({stage, timing.wall_seconds, timing.user_seconds, timing.system_seconds}, reply.head);
  }
  return reply;
}

// Clang's back end takes all of the request's inputs at once.
absl::Status RunClangJob(const Request& request, const RequestContext& context,
                         ReplyBuilder& reply) {
  const v1::CompileRequest& message = request.message;
  const codegen::Payload job = EncodeLlvmJob(request, 0, message.inputs_size(), message.options());
  INGOT_ASSIGN_OR_RETURN(Reply part, RunInWorker(job, message.inputs(0).name(), context));
  for (v1::Artifact& artifact : *part.head.mutable_artifacts()) {
    artifact.set_name(artifact.kind() == v1::ARTIFACT_KIND_OUTPUT ? "output.o" : "output.dwo");
  }
  return reply.Add(std::move(part));
}

// Compiles one .bc or .ll input for each target.
absl::Status RunLlvmJob(const Request& request, int index, const RequestContext& context,
                        ReplyBuilder& reply) {
  v1::CompileOptions options = request.message.options();
  for (const v1::Target& target : request.message.options().targets()) {
    options.clear_targets();
    *options.add_targets() = target;
    const codegen::Payload job = EncodeLlvmJob(request, index, index + 1, options);
    INGOT_ASSIGN_OR_RETURN(Reply part,
                           RunInWorker(job, request.message.inputs(index).name(), context));
    for (v1::Artifact& artifact : *part.head.mutable_artifacts()) {
      artifact.set_name(OutputName(options, target));
      artifact.set_input(index);
      artifact.set_target(target.triple());
    }
    INGOT_RETURN_IF_ERROR(reply.Add(std::move(part)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunRequest(Request& request, const RequestContext& context, ReplyBuilder& reply) {
  if (request.message.options().has_clang()) return RunClangJob(request, context, reply);
  std::optional<ModuleRunner> modules(std::in_place, request, context);
  const int inputs = CountModules(request.message);
  for (int i = 0; i < inputs; ++i) {
    if (IsLlvm(request.message.inputs(i))) {
      INGOT_RETURN_IF_ERROR(RunLlvmJob(request, i, context, reply));
      continue;
    }
    INGOT_ASSIGN_OR_RETURN(Reply part, modules->Run(i));
    // Its process makes room for the copy below.
    if (i + 1 == inputs) modules.reset();
    Tab copying(context.sponsor);
    INGOT_RETURN_IF_ERROR(copying.Take(part.bytes->size()));
    INGOT_RETURN_IF_ERROR(reply.Add(std::move(part)));
  }
  return absl::OkStatus();
}

}  // namespace ingot::server
