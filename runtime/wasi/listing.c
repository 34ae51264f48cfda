/* Listing folders.

   A cookie is an index into a copy of the entries, which is made anew for cookie 0. So a call takes
   time only for the bytes it gives, removing entries meanwhile skips no others, and a cookie fits
   the 32 bits that a module's telldir() has, which the host's own cookies do not. */
#include "runtime/wasi/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"

enum { kBatchBytes = 32 << 10 };

typedef struct Bytes {
  char* data;
  size_t length;
  size_t capacity;
} Bytes;

struct Listing {
  Bytes entries; /* In the form that a module reads. */
  Bytes starts;  /* For each cookie, the size_t at which its entry starts. */
  uint64_t count;
};

void ingot_free_listing(Listing* listing) {
  if (listing == NULL) return;
  free(listing->entries.data);
  free(listing->starts.data);
  free(listing);
}

static WasiError append(Bytes* bytes, const void* source, size_t length) {
  if (length > bytes->capacity - bytes->length) {
    const size_t capacity = 2 * (bytes->length + length);
    char* data = realloc(bytes->data, capacity);
    if (data == NULL) return WASI_ENOMEM;
    bytes->data = data;
    bytes->capacity = capacity;
  }
  memcpy(bytes->data + bytes->length, source, length);
  bytes->length += length;
  return WASI_OK;
}

/* Some file systems keep no types in their folders. The parent may lie outside the grant. */
static uint8_t type_of_entry(int folder, const struct dirent64* entry) {
  if (entry->d_type != DT_UNKNOWN) return ingot_guest_type_of_mode(DTTOIF(entry->d_type));
  if (strcmp(entry->d_name, "..") == 0) return kTypeFolder;
  struct stat status;
  if (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) return kTypeUnknown;
  return ingot_guest_type_of_mode(status.st_mode);
}

static WasiError add_entry(Listing* listing, int folder, const struct dirent64* host_entry) {
  const WasiEntry entry = {.next_cookie = ++listing->count,
                           .inode = host_entry->d_ino,
                           .name_length = strlen(host_entry->d_name),
                           .type = type_of_entry(folder, host_entry)};
  const size_t start = listing->entries.length;
  TRY(append(&listing->starts, &start, sizeof(start)));
  TRY(append(&listing->entries, &entry, sizeof(entry)));
  return append(&listing->entries, host_entry->d_name, entry.name_length);
}

static WasiError add_all_entries(Listing* listing, int folder, char* batch) {
  TRY(outcome_of(lseek(folder, 0, SEEK_SET)));
  for (;;) {
    const ssize_t bytes = TEMP_FAILURE_RETRY(getdents64(folder, batch, kBatchBytes));
    const bool is_removed = bytes < 0 && errno == ENOENT;
    if (bytes == 0 || is_removed) return WASI_OK;
    TRY(outcome_of(bytes));
    for (ssize_t offset = 0; offset < bytes;) {
      const struct dirent64* entry = (const struct dirent64*)(batch + offset);
      TRY(add_entry(listing, folder, entry));
      offset += entry->d_reclen;
    }
  }
}

static WasiError list_anew(Descriptor* folder) {
  Listing* listing = calloc(1, sizeof(*listing));
  char* batch = malloc(kBatchBytes);
  const bool has_memory = listing != NULL && batch != NULL;
  const WasiError error = has_memory ? add_all_entries(listing, folder->host, batch) : WASI_ENOMEM;
  free(batch);
  if (error != WASI_OK) {
    ingot_free_listing(listing);
    return error;
  }
  ingot_free_listing(folder->listing);
  folder->listing = listing;
  return WASI_OK;
}

/* It cuts the last entry short if need be, since a buffer that is not full means the end. */
static size_t copy_entries(const Listing* listing, uint64_t cookie, char* buffer, size_t length) {
  if (cookie >= listing->count) return 0;
  size_t start;
  memcpy(&start, listing->starts.data + cookie * sizeof(start), sizeof(start));
  const size_t bytes = lesser(length, listing->entries.length - start);
  memcpy(buffer, listing->entries.data + start, bytes);
  return bytes;
}

uint32_t ingot_wasi_fd_readdir(IngotMemory* memory, uint32_t fd, uint32_t buffer_at,
                               uint32_t length, uint64_t cookie, uint32_t bytes_at) {
  Descriptor* folder;
  TRY(ingot_find_descriptor(fd, kRightList, &folder));
  TRY(check_range(memory, buffer_at, length));
  TRY(check_range(memory, bytes_at, sizeof(uint32_t)));
  if (cookie == 0 || folder->listing == NULL) TRY(list_anew(folder));
  const size_t bytes =
      copy_entries(folder->listing, cookie, guest_bytes(memory, buffer_at), length);
  store_u32(memory, bytes_at, bytes);
  return WASI_OK;
}
