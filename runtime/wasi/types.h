/* The constants and records of WASI preview 1. Every target is little-endian, like a module. */
#ifndef INGOT_RUNTIME_WASI_TYPES_H_
#define INGOT_RUNTIME_WASI_TYPES_H_

#include <assert.h>
#include <stdint.h>

typedef uint64_t WasiRights;

enum {
  kRightDatasync = 1 << 0,
  kRightRead = 1 << 1,
  kRightSeek = 1 << 2,
  kRightSetFlags = 1 << 3,
  kRightSync = 1 << 4,
  kRightTell = 1 << 5,
  kRightWrite = 1 << 6,
  kRightAdvise = 1 << 7,
  kRightAllocate = 1 << 8,
  kRightCreateFolder = 1 << 9,
  kRightCreateFile = 1 << 10,
  kRightLinkSource = 1 << 11,
  kRightLinkTarget = 1 << 12,
  kRightOpen = 1 << 13,
  kRightList = 1 << 14,
  kRightReadLink = 1 << 15,
  kRightRenameSource = 1 << 16,
  kRightRenameTarget = 1 << 17,
  kRightPathStatus = 1 << 18,
  kRightPathSetSize = 1 << 19,
  kRightPathSetTimes = 1 << 20,
  kRightStatus = 1 << 21,
  kRightSetSize = 1 << 22,
  kRightSetTimes = 1 << 23,
  kRightSymlink = 1 << 24,
  kRightRemoveFolder = 1 << 25,
  kRightUnlink = 1 << 26,
  kRightPoll = 1 << 27,
  kRightShutdown = 1 << 28,
  kRightAccept = 1 << 29,
  kAllRights = (1 << 30) - 1,
};

/* WASI has no type for a pipe, so that is unknown. */
enum {
  kTypeUnknown,
  kTypeBlockDevice,
  kTypeCharacterDevice,
  kTypeFolder,
  kTypeRegular,
  kTypeDatagramSocket,
  kTypeStreamSocket,
  kTypeSymlink,
};

/* The flags of a descriptor. */
enum {
  kFlagAppend = 1 << 0,
  kFlagDataSync = 1 << 1,
  kFlagNonblocking = 1 << 2,
  kFlagReadSync = 1 << 3,
  kFlagSync = 1 << 4,
  kAllFlags = (1 << 5) - 1,
};

enum {
  kOpenCreate = 1 << 0,
  kOpenFolder = 1 << 1,
  kOpenExclusive = 1 << 2,
  kOpenTruncate = 1 << 3,
  kAllOpenFlags = (1 << 4) - 1,
};

enum {
  kTimeAccessed = 1 << 0,
  kTimeAccessedNow = 1 << 1,
  kTimeModified = 1 << 2,
  kTimeModifiedNow = 1 << 3,
  kAllTimeFlags = (1 << 4) - 1,
};

enum { kLookupFollow = 1 << 0 };
enum { kFromStart, kFromCurrent, kFromEnd, kWhenceCount };

enum {
  kAdviceNormal,
  kAdviceSequential,
  kAdviceRandom,
  kAdviceWillNeed,
  kAdviceDontNeed,
  kAdviceNoReuse,
  kAdviceCount,
};

enum { kClockRealtime, kClockMonotonic, kClockProcess, kClockThread, kClockCount };
enum { kClockIsAbsolute = 1 << 0 };
enum { kEventClock, kEventRead, kEventWrite, kEventTypeCount };
enum { kEventHangup = 1 << 0 };
enum { kReceivePeek = 1 << 0, kReceiveAll = 1 << 1 };
enum { kReceivedTruncated = 1 << 0 };
enum { kShutRead = 1 << 0, kShutWrite = 1 << 1 };
enum { kGrantIsFolder };

/* Padding is spelled out, so that an initializer zeroes it and no host bytes reach a module. */
typedef struct WasiVector {
  uint32_t address;
  uint32_t length;
} WasiVector;

typedef struct WasiGrant {
  uint8_t kind;
  uint8_t padding[3];
  uint32_t name_length;
} WasiGrant;

typedef struct WasiDescriptorStatus {
  uint8_t type;
  uint8_t padding;
  uint16_t flags;
  uint32_t more_padding;
  WasiRights rights;
  WasiRights inheriting;
} WasiDescriptorStatus;

typedef struct WasiFileStatus {
  uint64_t device;
  uint64_t inode;
  uint8_t type;
  uint8_t padding[7];
  uint64_t links;
  uint64_t size;
  uint64_t accessed;
  uint64_t modified;
  uint64_t changed;
} WasiFileStatus;

/* The name follows it directly, with no terminator. */
typedef struct WasiEntry {
  uint64_t next_cookie;
  uint64_t inode;
  uint32_t name_length;
  uint8_t type;
  uint8_t padding[3];
} WasiEntry;

typedef struct WasiSubscription {
  uint64_t user_data;
  uint8_t type;
  uint8_t padding[7];
  uint32_t subject; /* A clock or a descriptor. The fields below are only for a clock. */
  uint32_t more_padding;
  uint64_t timeout;
  uint64_t precision;
  uint16_t clock_flags;
  uint8_t last_padding[6];
} WasiSubscription;

typedef struct WasiEvent {
  uint64_t user_data;
  uint16_t error;
  uint8_t type;
  uint8_t padding[5];
  uint64_t bytes;
  uint16_t flags;
  uint8_t more_padding[6];
} WasiEvent;

static_assert(sizeof(WasiVector) == 8 && sizeof(WasiGrant) == 8 &&
                  sizeof(WasiDescriptorStatus) == 24 && sizeof(WasiFileStatus) == 64 &&
                  sizeof(WasiEntry) == 24 && sizeof(WasiSubscription) == 48 &&
                  sizeof(WasiEvent) == 32,
              "WASI fixes the sizes of its records");

#endif /* INGOT_RUNTIME_WASI_TYPES_H_ */
