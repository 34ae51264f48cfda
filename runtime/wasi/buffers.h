/* A module's list of buffers, in a form that one system call can take. */
#ifndef INGOT_RUNTIME_WASI_BUFFERS_H_
#define INGOT_RUNTIME_WASI_BUFFERS_H_

#include <sys/uio.h>

#include "ingot/traps.h"
#include "runtime/wasi/errors.h"

enum { kInlineParts = 8 };

typedef struct Buffers {
  /* What the next system call gets. */
  struct iovec* pending;
  size_t pending_count;
  /* The module's buffers that are not empty. A read may overwrite the module's own list. */
  struct iovec* parts;
  size_t count;
  size_t bytes;
  /* If there are too many parts for the kernel, this block stands in for them all. A series of
     calls would split a datagram, and could block after it has read something. */
  char* block;
  struct iovec block_part;
  struct iovec inline_parts[kInlineParts];
} Buffers;

/* Declares buffers that are released at the end of the scope. */
#define SCOPED_BUFFERS(name) __attribute__((cleanup(ingot_release_buffers))) Buffers name = {0}

/* Checks every buffer of the list, and takes no more than the first `most_bytes`. */
WasiError ingot_take_buffers(IngotMemory* memory, uint32_t vectors_at, uint32_t count,
                             size_t most_bytes, Buffers* buffers);
void ingot_release_buffers(Buffers* buffers);

/* Takes the bytes that a system call has moved off the pending parts. */
void ingot_advance_buffers(Buffers* buffers, size_t bytes);

/* One comes before a write and the other after a read. They do nothing unless there is a block. */
void ingot_gather_buffers(const Buffers* buffers);
void ingot_scatter_buffers(const Buffers* buffers, size_t bytes);

#endif /* INGOT_RUNTIME_WASI_BUFFERS_H_ */
