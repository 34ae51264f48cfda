// Keeps what a child writes on one of its standard streams.
#pragma once

#include <string>

namespace ingot::launcher {

// If this process has a terminal there, the child gets one of the same size, and so lays out and
// colours its messages as it would without Ingot.
class StreamCapture {
 public:
  // With `passes_on`, the text also goes to this process's own stream as it comes.
  StreamCapture(int stream, bool passes_on);
  StreamCapture(const StreamCapture&) = delete;
  ~StreamCapture();

  // These are negative if they could not be made.
  int childs_end() const { return childs_end_; }
  int own_end() const { return own_end_; }

  // Once the child has ended.
  void CloseChildsEnd();

  // Call it when `own_end` is ready. Returns false at the end.
  bool Read();

  std::string Take() { return std::move(text_); }

 private:
  const int stream_;
  const bool passes_on_;
  int own_end_ = -1, childs_end_ = -1;
  std::string text_;
};

}  // namespace ingot::launcher
