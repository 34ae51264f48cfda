/* The calls that make, remove and rename the entries of folders, and read symbolic links. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/wasi/calls.h"
#include "runtime/wasi/guest.h"
#include "runtime/wasi/walk.h"

/* A link cannot be made at a path that ends in a slash. */
static WasiError check_name_of_link(const Place* place) {
  if (!place->has_slash) return WASI_OK;
  TRY(ingot_check_place_is_folder(place));
  return WASI_EEXIST;
}

uint32_t ingot_wasi_path_create_directory(IngotMemory* memory, uint32_t fd, uint32_t path_at,
                                          uint32_t path_length) {
  const GuestPath path = {fd, path_at, path_length};
  SCOPED_PLACE(place);
  TRY(ingot_find_place(memory, path, kRightCreateFolder, kKeepLink, &place));
  return RETRIED(mkdirat(place.folder, place.name, ACCESSPERMS));
}

uint32_t ingot_wasi_path_remove_directory(IngotMemory* memory, uint32_t fd, uint32_t path_at,
                                          uint32_t path_length) {
  const GuestPath path = {fd, path_at, path_length};
  SCOPED_PLACE(place);
  TRY(ingot_find_place(memory, path, kRightRemoveFolder, kKeepLink, &place));
  return RETRIED(unlinkat(place.folder, place.name, AT_REMOVEDIR));
}

uint32_t ingot_wasi_path_unlink_file(IngotMemory* memory, uint32_t fd, uint32_t path_at,
                                     uint32_t path_length) {
  const GuestPath path = {fd, path_at, path_length};
  SCOPED_PLACE(place);
  TRY(ingot_find_place(memory, path, kRightUnlink, kKeepLink, &place));
  if (place.has_slash) {
    TRY(ingot_check_place_is_folder(&place));
    return WASI_EISDIR;
  }
  return RETRIED(unlinkat(place.folder, place.name, 0));
}

uint32_t ingot_wasi_path_rename(IngotMemory* memory, uint32_t old_fd, uint32_t old_at,
                                uint32_t old_length, uint32_t new_fd, uint32_t new_at,
                                uint32_t new_length) {
  const GuestPath old_path = {old_fd, old_at, old_length};
  const GuestPath new_path = {new_fd, new_at, new_length};
  TRY(check_range(memory, new_at, new_length));
  SCOPED_PLACE(from);
  SCOPED_PLACE(to);
  TRY(ingot_find_place(memory, old_path, kRightRenameSource, kKeepLink, &from));
  TRY(ingot_find_place(memory, new_path, kRightRenameTarget, kKeepLink, &to));
  if (from.has_slash || to.has_slash) TRY(ingot_check_place_is_folder(&from));
  return RETRIED(renameat(from.folder, from.name, to.folder, to.name));
}

uint32_t ingot_wasi_path_link(IngotMemory* memory, uint32_t old_fd, uint32_t lookup_flags,
                              uint32_t old_at, uint32_t old_length, uint32_t new_fd,
                              uint32_t new_at, uint32_t new_length) {
  const GuestPath old_path = {old_fd, old_at, old_length};
  const GuestPath new_path = {new_fd, new_at, new_length};
  TRY(check_range(memory, new_at, new_length));
  SCOPED_PLACE(from);
  SCOPED_PLACE(to);
  TRY(ingot_look_up_place(memory, old_path, kRightLinkSource, lookup_flags, &from));
  TRY(ingot_find_place(memory, new_path, kRightLinkTarget, kKeepLink, &to));
  TRY(check_name_of_link(&to));
  return RETRIED(linkat(from.folder, from.name, to.folder, to.name, 0));
}

/* Where a relative target leads changes as the link or its folder moves, so that is judged each
   time a walk follows it. An absolute target could never be followed. */
uint32_t ingot_wasi_path_symlink(IngotMemory* memory, uint32_t target_at, uint32_t target_length,
                                 uint32_t fd, uint32_t path_at, uint32_t path_length) {
  const GuestPath path = {fd, path_at, path_length};
  char target[PATH_MAX];
  TRY(ingot_read_guest_path(memory, target_at, target_length, target));
  SCOPED_PLACE(place);
  TRY(ingot_find_place(memory, path, kRightSymlink, kKeepLink, &place));
  if (target[0] == '/') return WASI_EPERM;
  TRY(check_name_of_link(&place));
  return RETRIED(symlinkat(target, place.folder, place.name));
}

uint32_t ingot_wasi_path_readlink(IngotMemory* memory, uint32_t fd, uint32_t path_at,
                                  uint32_t path_length, uint32_t buffer_at, uint32_t length,
                                  uint32_t bytes_at) {
  TRY(check_range(memory, buffer_at, length));
  TRY(check_range(memory, bytes_at, sizeof(uint32_t)));
  const GuestPath path = {fd, path_at, path_length};
  SCOPED_PLACE(place);
  TRY(ingot_look_up_place(memory, path, kRightReadLink, 0, &place));
  char target[PATH_MAX];
  const ssize_t target_length =
      TEMP_FAILURE_RETRY(readlinkat(place.folder, place.name, target, sizeof(target)));
  TRY(outcome_of(target_length));
  const size_t bytes = lesser(target_length, length);
  memcpy(guest_bytes(memory, buffer_at), target, bytes);
  store_u32(memory, bytes_at, bytes);
  return WASI_OK;
}
