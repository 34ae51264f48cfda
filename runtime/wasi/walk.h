/* Resolves a module's path without leaving the folder that it is relative to.

   The kernel only ever sees one name at a time, never "..", and is never allowed to follow a
   symbolic link. So whatever other processes do meanwhile, each step goes to a child of a folder
   that the walk has reached, or back to a folder that it still holds open. */
#ifndef INGOT_RUNTIME_WASI_WALK_H_
#define INGOT_RUNTIME_WASI_WALK_H_

#include <limits.h>

#include "ingot/traps.h"
#include "runtime/wasi/descriptors.h"

/* What to do if the last name of a path is a symbolic link. */
typedef enum LastLink {
  kKeepLink,          /* For calls that make, remove or rename the entry itself. */
  kFollowLinkIfSlash, /* For lookups that do not ask to follow links. */
  kFollowLink,
} LastLink;

/* An entry of a folder, which need not exist. It may be or become a symbolic link, so it must go
   only to system calls that do not follow one. */
typedef struct Place {
  int folder;
  bool owns_folder;
  /* It has no slash and is not "..". It is "." for the folder itself. */
  char name[NAME_MAX + 1];
  /* The path ended in a slash, so it may only name a folder. */
  bool has_slash;
} Place;

/* Declares a place that is released at the end of the scope. */
#define SCOPED_PLACE(name) __attribute__((cleanup(ingot_release_place))) Place name = {0}

/* A path in a module's memory, and the descriptor that it is relative to. */
typedef struct GuestPath {
  uint32_t fd;
  uint32_t address;
  uint32_t length;
} GuestPath;

/* Copies a path out of the memory, and terminates it. */
WasiError ingot_read_guest_path(IngotMemory* memory, uint32_t address, uint32_t length,
                                char path[PATH_MAX]);

/* The path's descriptor must have the rights. A path that leads out of it gives the error `perm`.
 */
WasiError ingot_find_place(IngotMemory* memory, GuestPath path, WasiRights needed,
                           LastLink last_link, Place* place);

/* The same for a call that only looks the path up, which a final slash restricts to folders. */
WasiError ingot_look_up_place(IngotMemory* memory, GuestPath path, WasiRights needed,
                              uint32_t lookup_flags, Place* place);

void ingot_release_place(Place* place);

/* It succeeds if the entry is itself a folder. */
WasiError ingot_check_place_is_folder(const Place* place);

#endif /* INGOT_RUNTIME_WASI_WALK_H_ */
