// The main() of ingot-worker and ingot-clang-worker. A WorkerPool starts one, with its memory limit
// in bytes as the one argument, and it runs jobs until the socket closes. See worker_protocol.h.
#include <llvm/Support/ErrorHandling.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <new>
#include <string>

#include "absl/strings/numbers.h"
#include "codegen/sandbox.h"
#include "codegen/worker_jobs.h"
#include "codegen/worker_protocol.h"

namespace ingot::codegen {
namespace {

// When the pool is gone there is nobody left to tell, so both of these just exit.
void Read(void* data, size_t size) {
  for (char* next = static_cast<char*>(data); size > 0;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(kWorkerSocket, next, size));
    if (count <= 0) _exit(0);
    next += count;
    size -= count;
  }
}

void WriteFrame(absl::StatusCode code, absl::string_view bytes) {
  const FrameHeader header{static_cast<uint64_t>(code), bytes.size()};
  std::string frame(reinterpret_cast<const char*>(&header), sizeof header);
  frame.append(bytes.data(), bytes.size());
  for (absl::string_view rest = frame; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(kWorkerSocket, rest.data(), rest.size()));
    if (count <= 0) _exit(0);
    rest.remove_prefix(count);
  }
}

void LimitResources(uint64_t memory_bytes) {
  const auto limit = [](int resource, rlim_t value) {
    const rlimit both{value, value};
    setrlimit(resource, &both);  // It fails only if the limit is lower already.
  };
  // Unlike RLIMIT_AS, this leaves out LLVM's mapped code.
  limit(RLIMIT_DATA, memory_bytes);
  limit(RLIMIT_CORE, 0);
  // These bound its files in memory, such as its log.
  limit(RLIMIT_NOFILE, 8);
  limit(RLIMIT_FSIZE, memory_bytes / 4);
  std::set_new_handler([] { _exit(kWorkerOutOfMemory); });
  llvm::install_bad_alloc_error_handler(
      [](void*, const char*, bool) { _exit(kWorkerOutOfMemory); });
  // If the whole machine or container runs short, the kernel should take a worker, not the daemon.
  if (std::FILE* score = std::fopen("/proc/self/oom_score_adj", "we")) {
    std::fputs("1000", score);
    std::fclose(score);
  }
}

// A worker whose pool was killed must not go on with a job that may never end. The pool's threads
// outlive their workers, so the death of the one that started this is the pool's own.
void DieWithPool() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

[[noreturn]] void Serve(const JobRunner& run) {
  while (true) {
    FrameHeader header;
    Read(&header, sizeof header);
    std::string payload(header.size, '\0');
    Read(payload.data(), payload.size());
    const absl::StatusOr<JobResult> result = run(static_cast<JobKind>(header.tag), payload);
    WriteFrame(result.status().code(),
               result.ok() ? EncodeJobResult(*result) : std::string(result.status().message()));
  }
}

}  // namespace
}  // namespace ingot::codegen

int main(int argc, char** argv) {
  namespace codegen = ingot::codegen;
  uint64_t memory_bytes;
  if (argc != 2 || !absl::SimpleAtoi(argv[1], &memory_bytes)) {
    std::fputs("ingot-worker is started by ingot and ingotd, not by hand\n", stderr);
    return 2;
  }
  codegen::LimitResources(memory_bytes);
  codegen::DieWithPool();
  const std::string identity = codegen::WorkerIdentity("/proc/self/exe").value_or("");
  const codegen::JobRunner run = codegen::MakeJobRunner();
  codegen::RestrictWithLandlock();
  if (const absl::Status status = codegen::RestrictSystemCalls(); !status.ok()) {
    std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
    return 1;
  }
  codegen::WriteFrame(absl::StatusCode::kOk, identity);
  codegen::Serve(run);
}
