// What the daemon and ingot-job say to each other, in the frames of worker_protocol.h.
//
// A job compiles one input. While it runs it sends the messages below, and its result is an
// outcome. The daemon does not trust a job, so what decodes a job's bytes checks them all.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/worker/payload.h"
#include "codegen/worker/worker_protocol.h"
#include "ingot/v1/compiler.pb.h"
#include "service/job/job_context.h"

namespace ingot::server {

enum JobMessage : uint64_t {
  // The name of the stage that starts. It has no answer.
  kStageStarts = codegen::kFirstMessage,
  // Empty. The answer is how many threads the job may use now, as 32 bits.
  kAskThreads,
  // A batch of units. The answer is their outputs.
  kCompileUnits,
  // The objects of the units that got none in that answer. It has no answer.
  kKeepUnits,
};

// `request` has the options and the inputs, without their contents: one module, and any profiles.
codegen::Payload EncodeJob(const v1::CompileRequest& request,
                           absl::Span<const Spool* const> contents);
v1::CompileRequest DecodeJob(std::string bytes);

absl::StatusOr<absl::string_view> DecodeStage(absl::string_view bytes);

// A batch as the daemon holds it. Each unit's one symbol is its own name, if names were sent.
struct ReceivedUnits {
  std::string triple;
  std::vector<codegen::Unit> units;
  std::vector<codegen::Symbol> symbols;
};
std::string EncodeUnits(const UnitBatch& batch, bool with_names);
absl::StatusOr<ReceivedUnits> DecodeUnits(absl::string_view bytes);

// The events of `trace` go along, if it is not null.
codegen::Payload EncodeCompiled(const CompiledBatch& compiled, const driver::Trace* trace);
CompiledBatch DecodeCompiled(absl::string_view bytes, driver::Trace* trace);

std::string EncodeGenerated(absl::Span<const CompiledUnit> generated);
absl::StatusOr<std::vector<CompiledUnit>> DecodeGenerated(absl::string_view bytes, size_t count);

// The serialized reply, or the error with its diagnostic.
std::string EncodeOutcome(const absl::StatusOr<v1::CompileResponse>& outcome);
absl::StatusOr<std::string> DecodeOutcome(std::string bytes);

}  // namespace ingot::server
