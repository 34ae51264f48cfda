/* The table of descriptors, which all modules of the process share. */
#ifndef INGOT_RUNTIME_WASI_DESCRIPTORS_H_
#define INGOT_RUNTIME_WASI_DESCRIPTORS_H_

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/wasi/errors.h"
#include "runtime/wasi/types.h"

/* A module's numbers for descriptors are unrelated to the host's. */
typedef struct Descriptor {
  int host;
  uint8_t type;
  uint16_t flags;
  bool is_seekable;
  /* A standard stream belongs to the host, which never closes it or changes its flags. */
  bool is_standard;
  WasiRights rights;
  WasiRights inheriting;   /* The most that a descriptor opened through this one may have. */
  char* granted_name;      /* Null unless it is a granted folder. */
  struct Listing* listing; /* Null until the folder is listed. */
  uint32_t poll_index;     /* Scratch space for poll_oneoff. */
} Descriptor;

enum { kStandardStreamCount = 3 };

static inline bool is_socket(const Descriptor* descriptor) {
  return descriptor->type == kTypeStreamSocket || descriptor->type == kTypeDatagramSocket;
}

/* Finds an open descriptor that has all the rights. It lasts until it is closed or replaced. */
WasiError ingot_find_descriptor(uint32_t fd, WasiRights needed, Descriptor** found);

/* Adopts the standard streams, the first time. Finding a descriptor does this too. One of the two
   must come before the host opens anything for a module, which might take a missing stream's
   number. */
WasiError ingot_start_descriptors(void);

/* Gives the least free number from `least_fd` up to a descriptor like `wanted`, without the rights
   that do not apply to its type. It takes over `wanted.host`, and closes that if it fails. */
WasiError ingot_add_descriptor(Descriptor wanted, uint32_t least_fd, uint32_t* fd);

/* Closes every descriptor. The next call finds only the standard streams, as at the start. */
void ingot_forget_descriptors(void);

/* The mode of a socket does not tell its kind, so this takes each for a stream socket. */
uint8_t ingot_guest_type_of_mode(mode_t mode);

/* The flags of open() for a descriptor's flags. */
int ingot_host_open_flags(uint32_t flags);

#endif /* INGOT_RUNTIME_WASI_DESCRIPTORS_H_ */
