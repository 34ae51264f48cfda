#include "service/command/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"

namespace ingot::client {

ProgressLine::ProgressLine(std::string text) : text_(std::move(text)) {
  if (isatty(STDERR_FILENO) && absl::NullSafeStringView(getenv("TERM")) != "dumb") {
    drawer_ = std::thread([this] { Draw(); });
  }
}

ProgressLine::~ProgressLine() {
  {
    absl::MutexLock lock(&mutex_);
    ended_ = true;
  }
  if (drawer_.joinable()) drawer_.join();
}

void ProgressLine::Set(std::string text) {
  absl::MutexLock lock(&mutex_);
  text_ = std::move(text);
}

void ProgressLine::Draw() {
  const absl::Time start = absl::Now();
  absl::MutexLock lock(&mutex_);
  if (mutex_.AwaitWithTimeout(absl::Condition(&ended_), absl::Milliseconds(500))) return;
  do {
    winsize window{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    std::string line =
        absl::StrFormat("[%.1f s] %s", absl::ToDoubleSeconds(absl::Now() - start), text_);
    // A line that wraps cannot be erased, and a file's name must not steer the terminal.
    if (window.ws_col > 0 && line.size() >= window.ws_col) line.resize(window.ws_col - 1);
    std::ranges::replace_if(line, absl::ascii_iscntrl, '?');
    absl::FPrintF(stderr, "\r%s\033[K", line);
  } while (!mutex_.AwaitWithTimeout(absl::Condition(&ended_), absl::Milliseconds(100)));
  absl::FPrintF(stderr, "\r\033[K");
}

}  // namespace ingot::client
