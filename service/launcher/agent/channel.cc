#include "service/launcher/agent/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <string>

namespace ingot::launcher {
namespace {

// Calls `step` with each rest of the bytes, until it has moved them all.
template <typename Step>
bool MoveAll(void* bytes, size_t size, Step step) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(step(static_cast<char*>(bytes) + done, size - done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace

bool IsOfSameUser(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

bool Send(int socket, const google::protobuf::MessageLite& message) {
  const auto size = static_cast<uint32_t>(message.ByteSizeLong());
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  const auto step = [&](char* rest, size_t count) {
    return send(socket, rest, count, MSG_NOSIGNAL);
  };
  return message.AppendToString(&frame) && MoveAll(frame.data(), frame.size(), step);
}

bool Receive(int socket, google::protobuf::MessageLite& message) {
  const auto step = [&](char* rest, size_t count) {
    return recv(socket, rest, count, MSG_WAITALL);
  };
  uint32_t size = 0;
  if (!MoveAll(&size, sizeof size, step)) return false;
  std::string bytes(size, '\0');
  return MoveAll(bytes.data(), size, step) && message.ParseFromString(bytes);
}

}  // namespace ingot::launcher
