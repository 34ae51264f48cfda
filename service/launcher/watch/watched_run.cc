#include "service/launcher/watch/watched_run.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/refusal.h"
#include "service/launcher/watch/stream_capture.h"

namespace ingot::launcher {
namespace {

// How long the program's children may outlast it in silence.
constexpr int kLingerMilliseconds = 200;

// While it exists, a signal that would end this process goes to the child instead. Its calls must
// be let through until it has removed its files.
class SignalRelay {
 public:
  SignalRelay() {
    child_ = 0;
    received_ = 0;
    struct sigaction relay{};
    relay.sa_handler = [](int signal) {
      received_ = signal;
      // What the child leaves running becomes ours, so that the caller can stop it.
      prctl(PR_SET_CHILD_SUBREAPER, 1);
      if (child_ > 0) kill(child_, signal);
    };
    relay.sa_flags = SA_RESTART;
    for (size_t i = 0; i < kSignals.size(); ++i) {
      sigaction(kSignals[i], nullptr, &before_[i]);
      if (before_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &relay, nullptr);
    }
  }
  ~SignalRelay() {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
  }

  static void SetChild(pid_t child) {
    child_ = child;
    if (child > 0 && received_ != 0) kill(child, received_);
  }
  static int received() { return received_; }

 private:
  static constexpr std::array kSignals = {SIGHUP, SIGINT, SIGTERM};
  // A handler has no argument by which to find them.
  static inline std::atomic<pid_t> child_;
  static inline std::atomic<int> received_;
  std::array<struct sigaction, kSignals.size()> before_;
};

// A launcher that the program starts in its turn leaves the watching to this one.
std::vector<std::string> VariablesOfChild() {
  std::vector<std::string> variables = {"INGOT_DISABLE=1"};
  const std::string library = RealPathOf(ProgramFolder() + "/../lib/ingot/libingot_reporter.so");
  // The loader would split the name. Without the library, every variable counts as read.
  if (library.empty() || library.find_first_of(" :") != library.npos) return variables;
  const char* const others = getenv("LD_PRELOAD");
  variables.push_back(
      absl::StrCat("LD_PRELOAD=", library, others ? " " : "", others ? others : ""));
  // A compiler that was built with AddressSanitizer would refuse to start after another library.
  variables.push_back(absl::StrCat("ASAN_OPTIONS=verify_asan_link_order=0:",
                                   absl::NullSafeStringView(getenv("ASAN_OPTIONS"))));
  return variables;
}

// The filter stays with the thread that installs it, and that thread's children inherit it. So a
// thread does only that, and hands the listener over before it starts the program.
absl::StatusOr<Subprocess::Ending> StartAndWait(const std::vector<std::string>& command,
                                                const SubprocessOptions& options,
                                                std::promise<absl::StatusOr<int>>& installed) {
  const auto start = [&]() -> absl::StatusOr<Subprocess> {
    const absl::StatusOr<int> listener = HoldSystemCalls();
    installed.set_value(listener);
    INGOT_RETURN_IF_ERROR(listener.status());
    return Subprocess::Start(command, options);
  };
  INGOT_ASSIGN_OR_RETURN(Subprocess child, std::async(std::launch::async, start).get());
  SignalRelay::SetChild(child.pid());
  const absl::Cleanup forget = [] { SignalRelay::SetChild(0); };
  return child.Wait();
}

// With nobody to let them through, the calls of a server that the program has started would fail.
void LeaveAttendant(int listener, CallReader& calls) {
  if (fork() != 0) return;
  setsid();
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) ::signal(signal, SIG_DFL);
  close_range(0, listener - 1, 0);
  close_range(listener + 1, ~0U, 0);
  for (pollfd waiting{listener, POLLIN}; poll(&waiting, 1, -1) < 0 || waiting.revents == POLLIN;) {
    calls.Pass([](const Call&) {});
  }
  _exit(0);
}

// Returns once `ended` is readable and the rest is closed or silent.
void Attend(int listener, int ended, StreamCapture& output, StreamCapture& messages,
            CallSink sink) {
  CallReader calls(listener, RealPathOf("."));
  std::array<pollfd, 4> sources = {{{listener, POLLIN},
                                    {ended, POLLIN},
                                    {output.own_end(), POLLIN},
                                    {messages.own_end(), POLLIN}}};
  auto& [held, end, out, error] = sources;
  while (std::ranges::max(sources, {}, &pollfd::fd).fd >= 0) {
    const int ready = poll(sources.data(), sources.size(), end.fd < 0 ? kLingerMilliseconds : -1);
    if (ready == 0) break;
    if (ready < 0) continue;
    if (held.revents & POLLIN) {
      calls.Pass(sink);
      // A straggler that is busy must not keep the build waiting.
      if (end.fd < 0) break;
    } else if (held.revents & POLLHUP) {
      held.fd = -1;
    }
    if (out.revents != 0 && !output.Read()) out.fd = -1;
    if (error.revents != 0 && !messages.Read()) error.fd = -1;
    if (end.revents != 0) {
      end.fd = -1;
      output.CloseChildsEnd();
      messages.CloseChildsEnd();
    }
  }
  if (held.fd < 0) return;
  sink({Call::Kind::kOther, "a process that outlives it"});
  LeaveAttendant(listener, calls);
}

}  // namespace

absl::StatusOr<WatchedRun> RunWatched(const std::vector<std::string>& command,
                                      const std::string& folder, bool shows_messages,
                                      CallSink sink) {
  StreamCapture output(STDOUT_FILENO, /*passes_on=*/false), messages(STDERR_FILENO, shows_messages);
  const int ended = eventfd(0, EFD_CLOEXEC);
  const absl::Cleanup closer = [ended] { close(ended); };
  if (std::min({ended, output.own_end(), messages.own_end()}) < 0) {
    return Refuse(v1::REFUSAL_CANNOT_WATCH, "cannot capture the compiler's messages");
  }
  const SubprocessOptions options{
      .folder = folder,
      .descriptors = {{STDOUT_FILENO, output.childs_end()}, {STDERR_FILENO, messages.childs_end()}},
      .variables = VariablesOfChild()};

  const SignalRelay relay;
  std::promise<absl::StatusOr<int>> installed;
  absl::StatusOr<Subprocess::Ending> ending;
  std::thread parent([&] {
    ending = StartAndWait(command, options, installed);
    eventfd_write(ended, 1);
  });
  const absl::StatusOr<int> listener = installed.get_future().get();
  if (listener.ok()) Attend(*listener, ended, output, messages, sink);
  parent.join();
  if (!ending.ok()) return Refuse(v1::REFUSAL_CANNOT_WATCH, ending.status().message());
  return WatchedRun{*ending, output.Take(), messages.Take(), SignalRelay::received()};
}

}  // namespace ingot::launcher
