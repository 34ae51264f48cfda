#include "service/launcher/watch/stream_capture.h"

#include <fcntl.h>
#include <pty.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

namespace ingot::launcher {

StreamCapture::StreamCapture(int stream, bool passes_on) : stream_(stream), passes_on_(passes_on) {
  if (termios settings; tcgetattr(stream, &settings) == 0) {
    winsize size{};
    ioctl(stream, TIOCGWINSZ, &size);
    // The real terminal translates the ends of lines.
    settings.c_oflag &= ~OPOST;
    if (openpty(&own_end_, &childs_end_, nullptr, &settings, &size) != 0) return;
    for (const int end : {own_end_, childs_end_}) fcntl(end, F_SETFD, FD_CLOEXEC);
  } else if (int ends[2]; pipe2(ends, O_CLOEXEC) == 0) {
    own_end_ = ends[0];
    childs_end_ = ends[1];
  }
}

StreamCapture::~StreamCapture() {
  CloseChildsEnd();
  if (own_end_ >= 0) close(own_end_);
}

void StreamCapture::CloseChildsEnd() {
  if (childs_end_ >= 0) close(std::exchange(childs_end_, -1));
}

bool StreamCapture::Read() {
  char piece[16 << 10];
  const ssize_t count = TEMP_FAILURE_RETRY(read(own_end_, piece, sizeof piece));
  if (count <= 0) return false;
  text_.append(piece, count);
  if (passes_on_) {
    std::FILE* const own = stream_ == STDOUT_FILENO ? stdout : stderr;
    std::fwrite(piece, 1, count, own);
    std::fflush(own);
  }
  return true;
}

}  // namespace ingot::launcher
