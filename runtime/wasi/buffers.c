/* Checking a module's list of buffers, and preparing it for a system call. */
#include "runtime/wasi/buffers.h"

#include <limits.h>
#include <stdlib.h>

#include "runtime/wasi/guest.h"
#include "runtime/wasi/types.h"

/* A list that needs a block and is longer than this makes a short transfer. */
enum { kMostBlockBytes = 16 << 20 };

static WasiError take_parts(IngotMemory* memory, uint32_t vectors_at, uint32_t count,
                            size_t most_bytes, Buffers* buffers) {
  for (size_t index = 0; index < count; ++index) {
    WasiVector vector;
    memcpy(&vector, guest_bytes(memory, vectors_at + index * sizeof(vector)), sizeof(vector));
    TRY(check_range(memory, vector.address, vector.length));
    const size_t length = lesser(vector.length, most_bytes - buffers->bytes);
    if (length == 0) continue;
    buffers->parts[buffers->count++] = (struct iovec){guest_bytes(memory, vector.address), length};
    buffers->bytes += length;
  }
  return WASI_OK;
}

static WasiError use_block(Buffers* buffers) {
  buffers->bytes = lesser(buffers->bytes, kMostBlockBytes);
  buffers->block = malloc(buffers->bytes);
  if (buffers->block == NULL) return WASI_ENOMEM;
  buffers->block_part = (struct iovec){buffers->block, buffers->bytes};
  buffers->pending = &buffers->block_part;
  buffers->pending_count = 1;
  return WASI_OK;
}

WasiError ingot_take_buffers(IngotMemory* memory, uint32_t vectors_at, uint32_t count,
                             size_t most_bytes, Buffers* buffers) {
  TRY(check_range(memory, vectors_at, (uint64_t)count * sizeof(WasiVector)));
  buffers->parts =
      count <= kInlineParts ? buffers->inline_parts : calloc(count, sizeof(struct iovec));
  if (buffers->parts == NULL) return WASI_ENOMEM;
  TRY(take_parts(memory, vectors_at, count, most_bytes, buffers));
  if (buffers->count > IOV_MAX) return use_block(buffers);
  buffers->pending = buffers->parts;
  buffers->pending_count = buffers->count;
  return WASI_OK;
}

void ingot_release_buffers(Buffers* buffers) {
  if (buffers->parts != buffers->inline_parts) free(buffers->parts);
  free(buffers->block);
}

void ingot_advance_buffers(Buffers* buffers, size_t bytes) {
  while (buffers->pending_count > 0 && bytes >= buffers->pending->iov_len) {
    bytes -= buffers->pending->iov_len;
    ++buffers->pending;
    --buffers->pending_count;
  }
  if (buffers->pending_count == 0) return;
  buffers->pending->iov_base = (char*)buffers->pending->iov_base + bytes;
  buffers->pending->iov_len -= bytes;
}

void ingot_gather_buffers(const Buffers* buffers) {
  if (buffers->block == NULL) return;
  size_t done = 0;
  for (const struct iovec* part = buffers->parts; done < buffers->bytes; ++part) {
    const size_t length = lesser(part->iov_len, buffers->bytes - done);
    memcpy(buffers->block + done, part->iov_base, length);
    done += length;
  }
}

void ingot_scatter_buffers(const Buffers* buffers, size_t bytes) {
  if (buffers->block == NULL) return;
  size_t done = 0;
  for (const struct iovec* part = buffers->parts; done < bytes; ++part) {
    const size_t length = lesser(part->iov_len, bytes - done);
    memcpy(part->iov_base, buffers->block + done, length);
    done += length;
  }
}
