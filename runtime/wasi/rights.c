/* Which rights apply to which descriptors, and the errors for those that are missing. */
#include "runtime/wasi/rights.h"

enum {
  kCommonRights = kRightDatasync | kRightSync | kRightSetFlags | kRightStatus | kRightSetTimes,
  kDataRights = kRightRead | kRightWrite | kRightPoll,
  kPositionRights = kRightSeek | kRightTell | kRightAdvise | kRightAllocate,
  kFileRights = kDataRights | kPositionRights | kRightSetSize,
  kSocketRights = kRightShutdown | kRightAccept,
  kFolderRights = kAllRights & ~(kCommonRights | kFileRights | kSocketRights),
};

WasiRights ingot_applicable_rights(const Descriptor* descriptor) {
  if (descriptor->type == kTypeFolder) return kCommonRights | kFolderRights;
  if (is_socket(descriptor)) return kCommonRights | kDataRights | kSocketRights;
  return kCommonRights | (descriptor->is_seekable ? kFileRights : kDataRights);
}

WasiError ingot_check_rights(const Descriptor* descriptor, WasiRights needed) {
  WasiRights held = descriptor->rights;
  if (held & kRightSeek) held |= kRightTell;
  const WasiRights missing = needed & ~held;
  if (missing == 0) return WASI_OK;

  const WasiRights inapplicable = missing & ~ingot_applicable_rights(descriptor);
  if (inapplicable & kSocketRights) return WASI_ENOTSOCK;
  if (inapplicable & kFolderRights) return WASI_ENOTDIR;
  if (inapplicable != 0 && descriptor->type == kTypeFolder) return WASI_EISDIR;
  if (inapplicable & kPositionRights) return WASI_ESPIPE;
  if (inapplicable != 0) return WASI_EINVAL;
  return missing & (kRightRead | kRightWrite) ? WASI_EBADF : WASI_ENOTCAPABLE;
}
