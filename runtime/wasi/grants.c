/* Granting folders, and the calls by which a module discovers them. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "ingot/wasi.h"
#include "runtime/wasi/calls.h"
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/guest.h"

static const char kSeparator[] = "::";

/* The last one counts, so that a grant can name any folder of the host. */
static const char* find_separator(const char* grant) {
  const char* last = NULL;
  for (const char* next = grant; (next = strstr(next, kSeparator)) != NULL; ++next) last = next;
  return last;
}

/* It keeps `name` if it succeeds. */
static int grant_as(const char* folder, char* name) {
  if (ingot_start_descriptors() != WASI_OK) return ENOMEM;
  const int host = TEMP_FAILURE_RETRY(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (host < 0) return errno;
  const Descriptor wanted = {
      .host = host, .rights = kAllRights, .inheriting = kAllRights, .granted_name = name};
  uint32_t fd;
  /* A failure comes from a system call or an allocation, and both set errno. */
  return ingot_add_descriptor(wanted, kStandardStreamCount, &fd) == WASI_OK ? 0 : errno;
}

int ingot_wasi_grant_folder(const char* grant) {
  const char* separator = find_separator(grant);
  const char* guest_name = separator != NULL ? separator + strlen(kSeparator) : grant;
  if (*guest_name == '\0') return EINVAL;
  char* folder = strndup(grant, separator != NULL ? (size_t)(separator - grant) : strlen(grant));
  char* name = strdup(guest_name);
  const int error = folder != NULL && name != NULL ? grant_as(folder, name) : ENOMEM;
  free(folder);
  if (error != 0) free(name);
  return error;
}

static WasiError find_granted_name(uint32_t fd, const char** name) {
  Descriptor* descriptor;
  TRY(ingot_find_descriptor(fd, 0, &descriptor));
  *name = descriptor->granted_name;
  return *name != NULL ? WASI_OK : WASI_EBADF;
}

uint32_t ingot_wasi_fd_prestat_get(IngotMemory* memory, uint32_t fd, uint32_t grant_at) {
  const char* name;
  TRY(find_granted_name(fd, &name));
  const WasiGrant grant = {.kind = kGrantIsFolder, .name_length = strlen(name)};
  return copy_to_guest(memory, grant_at, &grant, sizeof(grant));
}

uint32_t ingot_wasi_fd_prestat_dir_name(IngotMemory* memory, uint32_t fd, uint32_t name_at,
                                        uint32_t length) {
  const char* name;
  TRY(find_granted_name(fd, &name));
  TRY(check_range(memory, name_at, length));
  if (length < strlen(name)) return WASI_ENAMETOOLONG;
  return copy_to_guest(memory, name_at, name, strlen(name));
}
