/* The table of descriptors, and the calls that close and renumber them. */
#include "runtime/wasi/descriptors.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/listing.h"
#include "runtime/wasi/rights.h"

enum {
  kFirstCapacity = 16,
  /* These leave out resizing and setting times, since the file is the host's. */
  kStandardRights = kRightSeek | kRightTell | kRightAdvise | kRightDatasync | kRightSync |
                    kRightSetFlags | kRightStatus | kRightPoll | kRightShutdown | kRightAccept,
  kConnectionRights =
      kRightRead | kRightWrite | kRightSetFlags | kRightStatus | kRightPoll | kRightShutdown,
};

static struct {
  Descriptor** slots;    /* A free one is null. */
  uint32_t capacity;     /* It is 0 until the first use. */
  uint32_t search_start; /* No slot below it is free. */
} table;

static Descriptor standard_streams[kStandardStreamCount];

uint8_t ingot_guest_type_of_mode(mode_t mode) {
  switch (mode & S_IFMT) {
    case S_IFBLK:
      return kTypeBlockDevice;
    case S_IFCHR:
      return kTypeCharacterDevice;
    case S_IFDIR:
      return kTypeFolder;
    case S_IFREG:
      return kTypeRegular;
    case S_IFSOCK:
      return kTypeStreamSocket;
    case S_IFLNK:
      return kTypeSymlink;
    default:
      return kTypeUnknown;
  }
}

static bool keeps_messages_apart(int socket) {
  int kind = SOCK_STREAM;
  socklen_t bytes = sizeof(kind);
  getsockopt(socket, SOL_SOCKET, SO_TYPE, &kind, &bytes);
  return kind != SOCK_STREAM;
}

/* Learns the type from the host, and drops the rights that do not apply to it. A module takes a
   character device with no right to seek for a terminal. */
static WasiError classify(Descriptor* descriptor) {
  struct stat status;
  TRY(RETRIED(fstat(descriptor->host, &status)));
  const mode_t mode = status.st_mode;
  const bool has_datagrams = S_ISSOCK(mode) && keeps_messages_apart(descriptor->host);
  descriptor->type = has_datagrams ? kTypeDatagramSocket : ingot_guest_type_of_mode(mode);
  descriptor->is_seekable =
      S_ISREG(mode) || S_ISBLK(mode) || (S_ISCHR(mode) && !isatty(descriptor->host));
  descriptor->rights &= ingot_applicable_rights(descriptor);
  return WASI_OK;
}

/* It gives null if the process has no such stream. No stream has a right that concerns paths. */
static Descriptor* adopt_standard_stream(int host) {
  const int host_flags = fcntl(host, F_GETFL);
  if (host_flags < 0) return NULL;
  Descriptor* stream = &standard_streams[host];
  *stream = (Descriptor){.host = host, .is_standard = true, .rights = kStandardRights};
  if ((host_flags & O_ACCMODE) != O_WRONLY) stream->rights |= kRightRead;
  if ((host_flags & O_ACCMODE) != O_RDONLY) stream->rights |= kRightWrite;
  if (host_flags & O_APPEND) stream->flags = kFlagAppend;
  if (classify(stream) != WASI_OK) return NULL;
  if (is_socket(stream)) stream->inheriting = kConnectionRights;
  return stream;
}

static WasiError grow_table(void) {
  const uint32_t capacity = table.capacity == 0 ? kFirstCapacity : 2 * table.capacity;
  Descriptor** slots = reallocarray(table.slots, capacity, sizeof(*slots));
  if (slots == NULL) return WASI_ENOMEM;
  memset(slots + table.capacity, 0, (capacity - table.capacity) * sizeof(*slots));
  table.slots = slots;
  table.capacity = capacity;
  return WASI_OK;
}

WasiError ingot_start_descriptors(void) {
  if (table.capacity != 0) return WASI_OK;
  TRY(grow_table());
  for (int host = 0; host < kStandardStreamCount; ++host) {
    table.slots[host] = adopt_standard_stream(host);
  }
  return WASI_OK;
}

WasiError ingot_find_descriptor(uint32_t fd, WasiRights needed, Descriptor** found) {
  TRY(ingot_start_descriptors());
  if (fd >= table.capacity || table.slots[fd] == NULL) return WASI_EBADF;
  *found = table.slots[fd];
  return ingot_check_rights(*found, needed);
}

static uint32_t first_free_from(uint32_t fd) {
  while (fd < table.capacity && table.slots[fd] != NULL) ++fd;
  return fd;
}

/* If the process lacks a standard stream, the host gives that number to the next file, and the
   host's own messages would then go into the file. */
static WasiError avoid_standard_numbers(Descriptor* descriptor) {
  if (descriptor->host >= kStandardStreamCount) return WASI_OK;
  const int moved = fcntl(descriptor->host, F_DUPFD_CLOEXEC, kStandardStreamCount);
  TRY(outcome_of(moved));
  close(descriptor->host);
  descriptor->host = moved;
  return WASI_OK;
}

static WasiError insert(Descriptor* wanted, uint32_t least_fd, uint32_t* fd) {
  TRY(avoid_standard_numbers(wanted));
  TRY(classify(wanted));
  table.search_start = first_free_from(table.search_start);
  *fd = first_free_from(least_fd > table.search_start ? least_fd : table.search_start);
  if (*fd == table.capacity) TRY(grow_table());
  Descriptor* descriptor = malloc(sizeof(*descriptor));
  if (descriptor == NULL) return WASI_ENOMEM;
  *descriptor = *wanted;
  table.slots[*fd] = descriptor;
  return WASI_OK;
}

WasiError ingot_add_descriptor(Descriptor wanted, uint32_t least_fd, uint32_t* fd) {
  const WasiError error = insert(&wanted, least_fd, fd);
  if (error != WASI_OK) close(wanted.host);
  return error;
}

static Descriptor* take_out(uint32_t fd) {
  Descriptor* descriptor = table.slots[fd];
  table.slots[fd] = NULL;
  if (fd < table.search_start) table.search_start = fd;
  return descriptor;
}

static WasiError release(Descriptor* descriptor) {
  if (descriptor->is_standard) return WASI_OK;
  const int host = descriptor->host;
  free(descriptor->granted_name);
  ingot_free_listing(descriptor->listing);
  free(descriptor);
  /* Linux closes the descriptor even if a signal interrupts the call. */
  return close(host) == 0 || errno == EINTR ? WASI_OK : last_error();
}

void ingot_forget_descriptors(void) {
  for (uint32_t fd = 0; fd < table.capacity; ++fd) {
    if (table.slots[fd] != NULL) release(take_out(fd));
  }
  free(table.slots);
  memset(&table, 0, sizeof(table));
}

uint32_t ingot_wasi_fd_close(IngotMemory* memory, uint32_t fd) {
  (void)memory;
  Descriptor* descriptor;
  TRY(ingot_find_descriptor(fd, 0, &descriptor));
  return release(take_out(fd));
}

uint32_t ingot_wasi_fd_renumber(IngotMemory* memory, uint32_t fd, uint32_t to) {
  (void)memory;
  Descriptor* moved;
  Descriptor* replaced;
  TRY(ingot_find_descriptor(fd, 0, &moved));
  TRY(ingot_find_descriptor(to, 0, &replaced));
  if (fd == to) return WASI_OK;
  table.slots[to] = take_out(fd);
  /* Like dup2(), this does not report an error in closing the replaced file. */
  release(replaced);
  return WASI_OK;
}
