// The messages between the service and its workers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

// What a WorkerPool and an ingot-worker say to each other, over the socket that is the worker's
// descriptor kWorkerSocket. Both come from one build, so the format is no promise.
//
// Every message is a FrameHeader and then `size` bytes. The worker first sends its
// WorkerIdentity. Then it answers each job, whose tag is a JobKind, with one frame whose tag is
// an absl::StatusCode: OK and an encoded JobResult, or an error and its message.
namespace ingot::codegen {

inline constexpr int kWorkerSocket = 3;

// The worker's exit status when an allocation fails.
inline constexpr int kWorkerOutOfMemory = 86;

enum class JobKind : uint32_t {
  // The payload is a unit from MakeUnits.
  kCompileUnit = 1,
  // No payload. The output is this machine's CPU and features, as ResolveTarget takes them.
  kHostCpu = 2,
  // For ingot-clang-worker. The payload is a CompileRequest, and the output a CompileResponse.
  kCompileLlvm = 3,
};

struct FrameHeader {
  uint64_t tag;
  uint64_t size;
};

// The cost of one stage of a job. The names form a closed set: they become metric labels.
struct JobTiming {
  std::string name;
  double wall_seconds = 0;
  double user_seconds = 0;
  double system_seconds = 0;
};

struct JobResult {
  // Its meaning depends on the kind of job.
  std::string output;
  std::vector<JobTiming> timings;
};

std::string EncodeJobResult(const JobResult& result);
absl::StatusOr<JobResult> DecodeJobResult(absl::string_view bytes);

// The GNU build id of an ELF file, in hexadecimal.
absl::StatusOr<std::string> ReadBuildId(const std::string& path);

// The build ids of the worker at `program` and of the LLVM libraries that it loads: everything
// besides a job's own bytes that can change its result.
absl::StatusOr<std::string> WorkerIdentity(const std::string& program);

// The version of LLVM that the worker was built with.
absl::string_view LlvmVersion();

}  // namespace ingot::codegen
