#include "codegen/worker_pool.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace ingot::codegen {
namespace {

constexpr int kCancelPollMilliseconds = 20;
// Tenants do not share workers, so some more are kept than can be busy at once.
constexpr int kIdleWorkersPerBusy = 2;
// LLVM keeps a little memory from every job; a fresh process gives it back.
constexpr int kJobsPerWorker = 20000;

absl::Status CannotStart(const std::string& program, int error) {
  return absl::InternalError(absl::StrCat("cannot start ", program, ": ", strerror(error)));
}

}  // namespace

// One process. Used by one thread at a time.
class WorkerPool::Worker {
 public:
  explicit Worker(const WorkerPoolOptions& options) : options_(options) {}

  ~Worker() {
    Reap();
    if (socket_ >= 0) close(socket_);
    if (log_ >= 0) close(log_);
  }

  absl::Status Start() {
    int sockets[2];
    log_ = memfd_create("ingot-worker-log", MFD_CLOEXEC);
    if (log_ < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
      return CannotStart(options_.program, errno);
    }
    socket_ = sockets[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    // The worker holds none of this process's files, not even its terminal.
    for (int stream = 0; stream < 3; ++stream) {
      posix_spawn_file_actions_adddup2(&actions, log_, stream);
    }
    posix_spawn_file_actions_adddup2(&actions, sockets[1], kWorkerSocket);
    posix_spawn_file_actions_addclosefrom_np(&actions, kWorkerSocket + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    // In a group of its own, a Ctrl-C that drains the daemon does not kill its running jobs.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    std::string program = options_.program;
    std::string memory = absl::StrCat(options_.memory_bytes);
    char* arguments[] = {program.data(), memory.data(), nullptr};
    // The environment may hold secrets, or make the loader pick another LLVM.
    char* environment[] = {nullptr};
    const int error =
        posix_spawn(&process_, program.c_str(), &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(sockets[1]);
    if (error == 0) return absl::OkStatus();
    process_ = -1;
    return CannotStart(options_.program, error);
  }

  // An error means that the worker is lost. A job that failed cleanly is a reply with that code.
  absl::Status Exchange(JobKind kind, absl::string_view payload, const std::string& identity,
                        absl::FunctionRef<bool()> cancelled, uint64_t& code, std::string& reply) {
    const Wait wait{absl::Now() + options_.timeout, cancelled};
    if (jobs_++ == 0) {
      if (absl::Status status = Receive(wait, code, reply); !status.ok()) return status;
      if (reply != identity) {
        return absl::UnavailableError(
            "ingot-worker or LLVM was replaced while this program ran; restart it");
      }
    }
    const FrameHeader header{static_cast<uint64_t>(kind), payload.size()};
    absl::Status status = Send(wait, {reinterpret_cast<const char*>(&header), sizeof header});
    if (status.ok()) status = Send(wait, payload);
    return status.ok() ? Receive(wait, code, reply) : status;
  }

  // A worker that was killed while idle must not fail the next job.
  bool Alive() const {
    siginfo_t info{};
    return waitid(P_PID, process_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
  }

  bool WornOut() const { return jobs_ >= kJobsPerWorker; }

  // Unset until the first job.
  std::optional<std::string> tenant;

 private:
  struct Wait {
    absl::Time deadline;
    absl::FunctionRef<bool()> cancelled;
  };

  absl::Status Await(const Wait& wait, short event) {
    pollfd descriptor{socket_, event, 0};
    do {
      if (wait.cancelled()) return absl::CancelledError("the compile was cancelled");
      if (absl::Now() > wait.deadline) {
        return absl::DeadlineExceededError(absl::StrCat("the worker passed its time limit of ",
                                                        absl::FormatDuration(options_.timeout)));
      }
    } while (poll(&descriptor, 1, kCancelPollMilliseconds) <= 0);
    return absl::OkStatus();
  }

  absl::Status Send(const Wait& wait, absl::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count >= 0) {
        bytes.remove_prefix(count);
      } else if (errno != EAGAIN) {
        return CauseOfDeath();
      } else if (absl::Status status = Await(wait, POLLOUT); !status.ok()) {
        return status;
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReceiveBytes(const Wait& wait, char* data, size_t size) {
    while (size > 0) {
      const ssize_t count = recv(socket_, data, size, MSG_DONTWAIT);
      if (count > 0) {
        data += count;
        size -= count;
      } else if (count == 0 || errno != EAGAIN) {
        return CauseOfDeath();
      } else if (absl::Status status = Await(wait, POLLIN); !status.ok()) {
        return status;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Receive(const Wait& wait, uint64_t& tag, std::string& bytes) {
    FrameHeader header;
    absl::Status status = ReceiveBytes(wait, reinterpret_cast<char*>(&header), sizeof header);
    if (!status.ok()) return status;
    if (header.size > options_.memory_bytes ||
        header.tag > static_cast<uint64_t>(absl::StatusCode::kUnauthenticated)) {
      return absl::InternalError("the worker sent a malformed frame");
    }
    tag = header.tag;
    bytes.resize(header.size);
    return ReceiveBytes(wait, bytes.data(), bytes.size());
  }

  // Returns the wait status. A process that was already dying keeps its own.
  int Reap() {
    int status = 0;
    if (process_ < 0) return status;
    kill(process_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(std::exchange(process_, -1), &status, 0));
    return status;
  }

  absl::Status CauseOfDeath() {
    const int status = Reap();
    if (WIFEXITED(status) && WEXITSTATUS(status) == kWorkerOutOfMemory) {
      return absl::ResourceExhaustedError(absl::StrCat("the worker passed its memory limit of ",
                                                       options_.memory_bytes >> 20, " MiB"));
    }
    std::string message = WIFSIGNALED(status)
                              ? absl::StrCat("the worker was killed by signal ", WTERMSIG(status),
                                             " (", sigdescr_np(WTERMSIG(status)), ")")
                              : absl::StrCat("the worker exited with status ", WEXITSTATUS(status));
    char last_words[1000];
    const off_t end = lseek(log_, 0, SEEK_END);
    const ssize_t count = pread(log_, last_words, sizeof last_words,
                                std::max<off_t>(0, end - off_t{sizeof last_words}));
    if (count > 0) {
      absl::StrAppend(&message, ": ",
                      absl::StripAsciiWhitespace({last_words, static_cast<size_t>(count)}));
    }
    return absl::InternalError(message);
  }

  const WorkerPoolOptions& options_;
  pid_t process_ = -1;
  int socket_ = -1;
  // Takes what the worker prints, such as the reason for an abort.
  int log_ = -1;
  int jobs_ = 0;
};

absl::StatusOr<std::unique_ptr<WorkerPool>> WorkerPool::Create(WorkerPoolOptions options) {
  absl::StatusOr<std::string> identity = WorkerIdentity(options.program);
  if (!identity.ok()) return identity.status();
  return std::unique_ptr<WorkerPool>(new WorkerPool(std::move(options), *std::move(identity)));
}

WorkerPool::WorkerPool(WorkerPoolOptions options, std::string identity)
    : options_(std::move(options)), identity_(std::move(identity)) {}

WorkerPool::~WorkerPool() = default;

void WorkerPool::Warm(int count) {
  absl::MutexLock lock(&mutex_);
  most_busy_ = std::max(most_busy_, count);
  while (std::ssize(idle_) + statistics_.busy < count) {
    auto worker = std::make_unique<Worker>(options_);
    // The job that needs this worker will try again, and report the cause.
    if (!worker->Start().ok()) return;
    ++statistics_.started;
    idle_.push_back(std::move(worker));
  }
}

absl::StatusOr<std::unique_ptr<WorkerPool::Worker>> WorkerPool::Acquire(absl::string_view tenant) {
  absl::MutexLock lock(&mutex_);
  std::erase_if(idle_, [](const auto& worker) { return !worker->Alive(); });
  auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                            [&](const auto& worker) { return worker->tenant == tenant; });
  if (found == idle_.rend()) {
    found = std::find_if(idle_.rbegin(), idle_.rend(),
                         [](const auto& worker) { return !worker->tenant.has_value(); });
  }
  std::unique_ptr<Worker> worker;
  if (found != idle_.rend()) {
    worker = std::move(*found);
    idle_.erase(std::next(found).base());
  } else {
    worker = std::make_unique<Worker>(options_);
    if (absl::Status status = worker->Start(); !status.ok()) return status;
    ++statistics_.started;
  }
  worker->tenant = std::string(tenant);
  most_busy_ = std::max(most_busy_, ++statistics_.busy);
  return worker;
}

absl::StatusOr<JobResult> WorkerPool::Run(JobKind kind, absl::string_view payload,
                                          absl::string_view tenant,
                                          absl::FunctionRef<bool()> cancelled) {
  absl::StatusOr<std::unique_ptr<Worker>> acquired = Acquire(tenant);
  if (!acquired.ok()) return acquired.status();
  // Whichever worker this holds at the end is killed, outside the lock.
  std::unique_ptr<Worker> worker = *std::move(acquired);
  uint64_t code = 0;
  std::string reply;
  const absl::Status lost = worker->Exchange(kind, payload, identity_, cancelled, code, reply);
  {
    absl::MutexLock lock(&mutex_);
    --statistics_.busy;
    if (absl::IsCancelled(lost)) {
      ++statistics_.cancelled;
    } else if (absl::IsDeadlineExceeded(lost)) {
      ++statistics_.timed_out;
    } else if (absl::IsResourceExhausted(lost)) {
      ++statistics_.out_of_memory;
    } else if (!lost.ok()) {
      ++statistics_.crashed;
    } else if (!worker->WornOut()) {
      idle_.push_back(std::move(worker));
      if (std::ssize(idle_) > kIdleWorkersPerBusy * most_busy_) {
        worker = std::move(idle_.front());
        idle_.erase(idle_.begin());
      }
    }
  }
  if (!lost.ok()) return lost;
  if (code != 0) return absl::Status(static_cast<absl::StatusCode>(code), reply);
  return DecodeJobResult(reply);
}

WorkerPool::Statistics WorkerPool::statistics() const {
  absl::MutexLock lock(&mutex_);
  Statistics statistics = statistics_;
  statistics.idle = static_cast<int>(idle_.size());
  return statistics;
}

}  // namespace ingot::codegen
