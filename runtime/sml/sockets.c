/* Socket, INetSock and UnixSock. An address is a byte vector that holds a C socket address. */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "runtime/sml/sml.h"

typedef struct sockaddr Address;

uint32_t Net_htonl(uint32_t value) { return htonl(value); }
uint32_t Net_ntohl(uint32_t value) { return ntohl(value); }
uint16_t Net_htons(uint16_t value) { return htons(value); }
uint16_t Net_ntohs(uint16_t value) { return ntohs(value); }

int32_t Socket_GenericSock_socket(int32_t family, int32_t type, int32_t protocol) {
  return socket(family, type, protocol);
}
int32_t Socket_GenericSock_socketPair(int32_t family, int32_t type, int32_t protocol,
                                      int32_t* ends) {
  return socketpair(family, type, protocol, ends);
}
int32_t Socket_accept(int32_t socket, Address* peer, socklen_t* size) {
  return accept(socket, peer, size);
}
int32_t Socket_bind(int32_t socket, const Address* address, socklen_t size) {
  return bind(socket, address, size);
}
int32_t Socket_connect(int32_t socket, const Address* peer, socklen_t size) {
  return connect(socket, peer, size);
}
int32_t Socket_listen(int32_t socket, int32_t backlog) { return listen(socket, backlog); }
int32_t Socket_shutdown(int32_t socket, int32_t how) { return shutdown(socket, how); }
int32_t Socket_close(int32_t socket) { return close(socket); }
int32_t Socket_familyOfAddr(const Address* address) {
  return length_of(address) >= sizeof(address->sa_family) ? address->sa_family : AF_UNSPEC;
}

int64_t Socket_recv(int32_t socket, char* buffer, int32_t start, size_t count, int32_t flags) {
  return recv(socket, buffer + start, count, flags);
}
int64_t Socket_recvFrom(int32_t socket, char* buffer, int32_t start, size_t count, int32_t flags,
                        Address* peer, socklen_t* size) {
  return recvfrom(socket, buffer + start, count, flags, peer, size);
}

#define SENDERS(name)                                                                              \
  int64_t name(int32_t socket, const char* buffer, int32_t start, size_t count, int32_t flags) {   \
    return send(socket, buffer + start, count, flags);                                             \
  }                                                                                                \
  int64_t name##To(int32_t socket, const char* buffer, int32_t start, size_t count, int32_t flags, \
                   const Address* peer, socklen_t size) {                                          \
    return sendto(socket, buffer + start, count, flags, peer, size);                               \
  }
SENDERS(Socket_sendArr)
SENDERS(Socket_sendVec)

int32_t Socket_Ctl_getATMARK(int32_t socket, int32_t* answer) {
  return ioctl(socket, SIOCATMARK, answer);
}
int32_t Socket_Ctl_getNREAD(int32_t socket, int32_t* count) {
  return ioctl(socket, FIONREAD, count);
}
int32_t Socket_Ctl_getPeerName(int32_t socket, Address* address, socklen_t* size) {
  return getpeername(socket, address, size);
}
int32_t Socket_Ctl_getSockName(int32_t socket, Address* address, socklen_t* size) {
  return getsockname(socket, address, size);
}
int32_t Socket_Ctl_getSockOptC_Int(int32_t socket, int32_t level, int32_t option, int32_t* value) {
  return getsockopt(socket, level, option, value, &(socklen_t){sizeof(*value)});
}
int32_t Socket_Ctl_setSockOptC_Int(int32_t socket, int32_t level, int32_t option, int32_t value) {
  return setsockopt(socket, level, option, &value, sizeof(value));
}
int32_t Socket_Ctl_getSockOptC_Linger(int32_t socket, int32_t level, int32_t option,
                                      int32_t* enabled, int32_t* seconds) {
  struct linger value = {0};
  const int status = getsockopt(socket, level, option, &value, &(socklen_t){sizeof(value)});
  *enabled = value.l_onoff;
  *seconds = value.l_linger;
  return status;
}
int32_t Socket_Ctl_setSockOptC_Linger(int32_t socket, int32_t level, int32_t option,
                                      int32_t enabled, int32_t seconds) {
  const struct linger value = {.l_onoff = enabled, .l_linger = seconds};
  return setsockopt(socket, level, option, &value, sizeof(value));
}

/* Ports are in the network's byte order already. */
static struct sockaddr_in examined;
void Socket_INetSock_fromAddr(const struct sockaddr_in* address) { examined = *address; }
GETTER(uint16_t, Socket_INetSock_getPort, examined.sin_port)
void Socket_INetSock_getInAddr(struct in_addr* host) { *host = examined.sin_addr; }
void Socket_INetSock_toAddr(const struct in_addr* host, uint16_t port, struct sockaddr_in* address,
                            socklen_t* size) {
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port, .sin_addr = *host};
  *size = sizeof(*address);
}

/* A path that is too long is cut short. */
void Socket_UnixSock_toAddr(const char* path, size_t length, struct sockaddr_un* address,
                            socklen_t* size) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  const size_t room = sizeof(address->sun_path);
  memcpy(address->sun_path, path, length <= room ? length : room - 1);
  *size = sizeof(*address);
}
/* An abstract name starts with a zero byte, and fills the rest of the address. */
size_t Socket_UnixSock_pathLen(const struct sockaddr_un* address) {
  const size_t start = offsetof(struct sockaddr_un, sun_path);
  if (length_of(address) <= start) return 0;
  const size_t room = length_of(address) - start;
  return address->sun_path[0] == '\0' ? room : strnlen(address->sun_path, room);
}
void Socket_UnixSock_fromAddr(const struct sockaddr_un* address, char* path, size_t length) {
  memcpy(path, address->sun_path, length);
}

static struct timeval timeout;
static bool has_timeout;
void Socket_setTimeout(int64_t seconds, int64_t microseconds) {
  timeout = (struct timeval){seconds, microseconds};
  has_timeout = true;
}
void Socket_setTimeoutNull(void) { has_timeout = false; }
GETTER(int64_t, Socket_getTimeout_sec, timeout.tv_sec)
GETTER(int64_t, Socket_getTimeout_usec, timeout.tv_usec)

static bool fill_set(fd_set* set, const int32_t* sockets) {
  FD_ZERO(set);
  for (size_t index = 0; index < length_of(sockets); ++index) {
    if (sockets[index] < 0 || sockets[index] >= FD_SETSIZE) return false;
    FD_SET(sockets[index], set);
  }
  return true;
}

static void read_set(const fd_set* set, const int32_t* sockets, int32_t* is_ready) {
  for (size_t index = 0; index < length_of(sockets); ++index) {
    is_ready[index] = FD_ISSET(sockets[index], set);
  }
}

int32_t Socket_select(const int32_t* readers, const int32_t* writers, const int32_t* watched,
                      int32_t* can_read, int32_t* can_write, int32_t* has_event) {
  fd_set reading, writing, watching;
  if (!fill_set(&reading, readers) || !fill_set(&writing, writers) ||
      !fill_set(&watching, watched)) {
    errno = EINVAL;
    return -1;
  }
  const int ready =
      select(FD_SETSIZE, &reading, &writing, &watching, has_timeout ? &timeout : NULL);
  if (ready < 0) return ready;
  read_set(&reading, readers, can_read);
  read_set(&writing, writers, can_write);
  read_set(&watching, watched, has_event);
  return ready;
}
