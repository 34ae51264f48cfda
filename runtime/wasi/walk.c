/* The walk along a path, one name at a time, that confines a module to its folders. */
#include "runtime/wasi/walk.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/wasi/guest.h"

enum {
  /* Linux has the same limit. */
  kMostLinks = 40,
  /* A path without links cannot go deeper. */
  kMostDepth = PATH_MAX / 2,
};

/* It is allocated, because the module may have used up most of the stack. */
typedef struct Walk {
  /* The first is the base, which the walk does not own. Each leads to the next. */
  int folders[kMostDepth + 1];
  size_t depth;
  size_t links;
  const char* rest; /* What remains of the path, in `path` or else in `expansion`. */
  char* expansion;
  char path[PATH_MAX];
  char target[PATH_MAX];
} Walk;

WasiError ingot_read_guest_path(IngotMemory* memory, uint32_t address, uint32_t length,
                                char path[PATH_MAX]) {
  TRY(check_range(memory, address, length));
  if (length >= PATH_MAX) return WASI_ENAMETOOLONG;
  memcpy(path, guest_bytes(memory, address), length);
  path[length] = '\0';
  return strlen(path) == length ? WASI_OK : WASI_EINVAL;
}

static int current_folder(const Walk* walk) { return walk->folders[walk->depth]; }

static WasiError continue_with(Walk* walk, const char* path) {
  if (*path == '\0') return WASI_ENOENT;
  if (*path == '/') return WASI_EPERM;
  walk->rest = path;
  return WASI_OK;
}

/* Moves the next name into the place, and skips the slashes after it. */
static WasiError take_name(Walk* walk, Place* place) {
  const size_t length = strcspn(walk->rest, "/");
  if (length > NAME_MAX) return WASI_ENAMETOOLONG;
  memcpy(place->name, walk->rest, length);
  place->name[length] = '\0';
  const size_t slashes = strspn(walk->rest + length, "/");
  place->has_slash = slashes > 0;
  walk->rest += length + slashes;
  return WASI_OK;
}

static WasiError go_up(Walk* walk) {
  if (walk->depth == 0) return WASI_EPERM;
  close(walk->folders[walk->depth--]);
  return WASI_OK;
}

/* A symbolic link gives `notdir`, like any other entry that is not a folder. */
static WasiError go_down(Walk* walk, const char* name) {
  if (walk->depth == kMostDepth) return WASI_ENAMETOOLONG;
  const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  const int child = TEMP_FAILURE_RETRY(openat(current_folder(walk), name, flags));
  TRY(outcome_of(child));
  walk->folders[++walk->depth] = child;
  return WASI_OK;
}

/* It gives false if the entry is no symbolic link. A target too long to use reads as empty. */
static bool read_target(Walk* walk, const char* name) {
  const ssize_t length =
      TEMP_FAILURE_RETRY(readlinkat(current_folder(walk), name, walk->target, PATH_MAX));
  if (length < 0) return false;
  walk->target[length < PATH_MAX ? length : 0] = '\0';
  return true;
}

/* Puts the target that was just read in front of the rest of the path. */
static WasiError expand_link(Walk* walk, bool has_slash) {
  if (++walk->links > kMostLinks) return WASI_ELOOP;
  if (walk->target[0] == '\0') return WASI_ENOENT;
  char* expansion = malloc(strlen(walk->target) + strlen(walk->rest) + sizeof("/"));
  if (expansion == NULL) return WASI_ENOMEM;
  char* end = stpcpy(expansion, walk->target);
  if (has_slash) *end++ = '/';
  stpcpy(end, walk->rest);
  free(walk->expansion);
  walk->expansion = expansion;
  return continue_with(walk, expansion);
}

/* Goes through a name that is not the last. */
static WasiError pass_through(Walk* walk, const char* name) {
  if (strcmp(name, ".") == 0) return WASI_OK;
  const WasiError error = go_down(walk, name);
  if (error == WASI_ENOTDIR && read_target(walk, name)) return expand_link(walk, true);
  return error;
}

/* Afterwards the place's name is an entry of the current folder. */
static WasiError walk_to_last_name(Walk* walk, LastLink last_link, Place* place) {
  TRY(continue_with(walk, walk->path));
  for (;;) {
    TRY(take_name(walk, place));
    if (strcmp(place->name, "..") == 0) {
      TRY(go_up(walk));
      strcpy(place->name, ".");
    }
    if (*walk->rest != '\0') {
      TRY(pass_through(walk, place->name));
      continue;
    }
    const bool follows =
        last_link == kFollowLink || (last_link == kFollowLinkIfSlash && place->has_slash);
    if (!follows || !read_target(walk, place->name)) return WASI_OK;
    TRY(expand_link(walk, place->has_slash));
  }
}

static Walk* start_walk(int base) {
  Walk* walk = malloc(sizeof(*walk));
  if (walk == NULL) return NULL;
  walk->folders[0] = base;
  walk->depth = 0;
  walk->links = 0;
  walk->expansion = NULL;
  return walk;
}

static void hand_over_folder(Walk* walk, Place* place) {
  place->folder = current_folder(walk);
  place->owns_folder = walk->depth > 0;
  if (place->owns_folder) --walk->depth;
}

static void end_walk(Walk* walk) {
  while (walk->depth > 0) go_up(walk);
  free(walk->expansion);
  free(walk);
}

WasiError ingot_find_place(IngotMemory* memory, GuestPath path, WasiRights needed,
                           LastLink last_link, Place* place) {
  Descriptor* base;
  TRY(ingot_find_descriptor(path.fd, needed, &base));
  Walk* walk = start_walk(base->host);
  if (walk == NULL) return WASI_ENOMEM;
  WasiError error = ingot_read_guest_path(memory, path.address, path.length, walk->path);
  if (error == WASI_OK) error = walk_to_last_name(walk, last_link, place);
  if (error == WASI_OK) hand_over_folder(walk, place);
  end_walk(walk);
  return error;
}

WasiError ingot_look_up_place(IngotMemory* memory, GuestPath path, WasiRights needed,
                              uint32_t lookup_flags, Place* place) {
  if (lookup_flags & ~kLookupFollow) return WASI_EINVAL;
  const LastLink last_link = lookup_flags & kLookupFollow ? kFollowLink : kFollowLinkIfSlash;
  TRY(ingot_find_place(memory, path, needed, last_link, place));
  return place->has_slash ? ingot_check_place_is_folder(place) : WASI_OK;
}

void ingot_release_place(Place* place) {
  if (place->owns_folder) close(place->folder);
}

WasiError ingot_check_place_is_folder(const Place* place) {
  struct stat status;
  TRY(RETRIED(fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW)));
  return S_ISDIR(status.st_mode) ? WASI_OK : WASI_ENOTDIR;
}
