// Messages over the socket between a launcher and its agent.
#pragma once

#include "google/protobuf/message_lite.h"

namespace ingot::launcher {

// Where ingot-agent finds its listening socket. Its AgentSettings are its standard input.
inline constexpr int kAgentListener = 3;

// The socket's name is open to all users of the machine, so each end checks the other.
bool IsOfSameUser(int socket);

// These block, and return false if the other end has gone.
bool Send(int socket, const google::protobuf::MessageLite& message);
bool Receive(int socket, google::protobuf::MessageLite& message);

}  // namespace ingot::launcher
