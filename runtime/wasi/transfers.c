/* The calls that read and write the bytes of files, pipes and sockets. */
#include <limits.h>
#include <sys/socket.h>

#include "runtime/wasi/blocking.h"
#include "runtime/wasi/buffers.h"
#include "runtime/wasi/calls.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"
#include "runtime/wasi/rights.h"

/* A module's C library takes a larger count for a negative one. */
enum { kMostTransferBytes = INT32_MAX };

typedef struct Transfer {
  Descriptor* descriptor;
  bool writes;
  bool has_offset;
  uint64_t offset;
  bool is_message; /* It is sock_recv or sock_send. */
  int socket_flags;
  size_t bytes_moved;
  bool is_truncated;
} Transfer;

static ssize_t move_through_socket(Transfer* transfer, const Buffers* buffers) {
  const int host = transfer->descriptor->host;
  const int flags = transfer->socket_flags | (blocks(transfer->descriptor) ? 0 : MSG_DONTWAIT);
  struct msghdr message = {.msg_iov = buffers->pending, .msg_iovlen = buffers->pending_count};
  if (transfer->writes) return sendmsg(host, &message, flags | MSG_NOSIGNAL);
  const ssize_t bytes = recvmsg(host, &message, flags);
  transfer->is_truncated = (message.msg_flags & MSG_TRUNC) != 0;
  return bytes;
}

static short awaited_events(const Transfer* transfer) {
  return transfer->writes ? POLLOUT : POLLIN;
}

/* It makes one attempt, and fails like a system call. */
static ssize_t move_some(Transfer* transfer, const Buffers* buffers) {
  const Descriptor* descriptor = transfer->descriptor;
  if (is_socket(descriptor)) return move_through_socket(transfer, buffers);
  if (imitates_nonblocking(descriptor) && !is_ready(descriptor, awaited_events(transfer))) {
    errno = EAGAIN;
    return -1;
  }
  const int count = buffers->pending_count;
  if (!transfer->has_offset) {
    return (transfer->writes ? writev : readv)(descriptor->host, buffers->pending, count);
  }
  const off_t offset = transfer->offset + transfer->bytes_moved;
  return (transfer->writes ? pwritev : preadv)(descriptor->host, buffers->pending, count, offset);
}

/* A signal or the host's flags can cut a system call short, and some modules never look at the
   count that a blocking write gives. */
static bool moves_everything(const Transfer* transfer) {
  if (!blocks(transfer->descriptor)) return false;
  if (transfer->writes) return true;
  return transfer->descriptor->type == kTypeStreamSocket && transfer->socket_flags == MSG_WAITALL;
}

/* An error after some progress is left for the module's next call to find. */
static WasiError move(Transfer* transfer, Buffers* buffers) {
  for (;;) {
    const ssize_t bytes = move_some(transfer, buffers);
    if (bytes < 0) {
      if (wait_to_retry(transfer->descriptor, awaited_events(transfer))) continue;
      return transfer->bytes_moved > 0 ? WASI_OK : last_error();
    }
    transfer->bytes_moved += bytes;
    const bool is_complete = bytes == 0 || transfer->bytes_moved == buffers->bytes;
    if (is_complete || !moves_everything(transfer)) return WASI_OK;
    ingot_advance_buffers(buffers, bytes);
  }
}

/* A pipe that is ready for writing promises room for only PIPE_BUF bytes. */
static size_t most_bytes(const Transfer* transfer) {
  const Descriptor* descriptor = transfer->descriptor;
  const bool could_block =
      transfer->writes && imitates_nonblocking(descriptor) && !is_socket(descriptor);
  return could_block ? PIPE_BUF : kMostTransferBytes;
}

static WasiError find_subject(uint32_t fd, Transfer* transfer) {
  TRY(ingot_find_descriptor(fd, 0, &transfer->descriptor));
  if (transfer->is_message && !is_socket(transfer->descriptor)) return WASI_ENOTSOCK;
  WasiRights needed = transfer->writes ? kRightWrite : kRightRead;
  if (transfer->has_offset) needed |= kRightSeek;
  return ingot_check_rights(transfer->descriptor, needed);
}

static WasiError perform(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                         uint32_t bytes_at, Transfer* transfer) {
  TRY(find_subject(fd, transfer));
  TRY(check_range(memory, bytes_at, sizeof(uint32_t)));
  SCOPED_BUFFERS(buffers);
  TRY(ingot_take_buffers(memory, vectors_at, count, most_bytes(transfer), &buffers));
  if (transfer->offset > INT64_MAX) return WASI_EINVAL;
  /* An empty transfer has an effect only as a message. */
  if (buffers.bytes > 0 || transfer->is_message) {
    if (transfer->writes) ingot_gather_buffers(&buffers);
    TRY(move(transfer, &buffers));
    if (!transfer->writes) ingot_scatter_buffers(&buffers, transfer->bytes_moved);
  }
  store_u32(memory, bytes_at, transfer->bytes_moved);
  return WASI_OK;
}

uint32_t ingot_wasi_fd_read(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                            uint32_t bytes_at) {
  Transfer transfer = {.writes = false};
  return perform(memory, fd, vectors_at, count, bytes_at, &transfer);
}

uint32_t ingot_wasi_fd_write(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                             uint32_t bytes_at) {
  Transfer transfer = {.writes = true};
  return perform(memory, fd, vectors_at, count, bytes_at, &transfer);
}

uint32_t ingot_wasi_fd_pread(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                             uint64_t offset, uint32_t bytes_at) {
  Transfer transfer = {.writes = false, .has_offset = true, .offset = offset};
  return perform(memory, fd, vectors_at, count, bytes_at, &transfer);
}

uint32_t ingot_wasi_fd_pwrite(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                              uint64_t offset, uint32_t bytes_at) {
  Transfer transfer = {.writes = true, .has_offset = true, .offset = offset};
  return perform(memory, fd, vectors_at, count, bytes_at, &transfer);
}

uint32_t ingot_wasi_sock_recv(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                              uint32_t flags, uint32_t bytes_at, uint32_t result_flags_at) {
  TRY(check_range(memory, result_flags_at, sizeof(uint16_t)));
  if (flags & ~(kReceivePeek | kReceiveAll)) return WASI_EINVAL;
  Transfer transfer = {.writes = false, .is_message = true};
  if (flags & kReceivePeek) transfer.socket_flags |= MSG_PEEK;
  if (flags & kReceiveAll) transfer.socket_flags |= MSG_WAITALL;
  TRY(perform(memory, fd, vectors_at, count, bytes_at, &transfer));
  const uint16_t result_flags = transfer.is_truncated ? kReceivedTruncated : 0;
  return copy_to_guest(memory, result_flags_at, &result_flags, sizeof(result_flags));
}

uint32_t ingot_wasi_sock_send(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                              uint32_t flags, uint32_t bytes_at) {
  if (flags != 0) return WASI_EINVAL;
  Transfer transfer = {.writes = true, .is_message = true};
  return perform(memory, fd, vectors_at, count, bytes_at, &transfer);
}
