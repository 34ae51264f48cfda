#include "service/launcher/file_digests.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "pipeline/support/files.h"

namespace ingot::launcher {
namespace {

constexpr uint64_t kBuckets = 1 << 15;
// Far more than a tick of the kernel's clock, and than the second of an old file system.
constexpr absl::Duration kLeastAge = absl::Milliseconds(100);
constexpr absl::Duration kLeastAgeWithWholeSeconds = absl::Seconds(2);
constexpr int64_t kZfsMagic = 0x2fc12fc1, kBcachefsMagic = 0xca451a4e;
constexpr int64_t kLocalFileSystems[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,
                                         TMPFS_MAGIC,      F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC,
                                         kZfsMagic,        kBcachefsMagic};

struct Identity {
  explicit Identity(const struct stat& status = {})
      : device(status.st_dev),
        inode(status.st_ino),
        size(status.st_size),
        modified(absl::ToUnixNanos(absl::TimeFromTimespec(status.st_mtim))),
        changed(absl::ToUnixNanos(absl::TimeFromTimespec(status.st_ctim))) {}
  bool operator==(const Identity&) const = default;

  uint64_t device, inode;
  int64_t size, modified, changed;
};

struct Slot {
  // A reader can meet a slot that is half written.
  uint64_t Checksum() const {
    return crc32(0, reinterpret_cast<const Bytef*>(this), offsetof(Slot, checksum));
  }

  Identity identity{};
  cache::Key digest;
  uint64_t checksum = 0;
};

using Bucket = std::array<Slot, 4>;

off_t OffsetOf(const Identity& file) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const uint64_t hash = (file.inode + file.device * kGoldenRatio) * kGoldenRatio;
  return static_cast<off_t>((hash >> 32) % kBuckets * sizeof(Bucket));
}

// What lies beyond the table's end stays empty.
Bucket ReadBucket(int table, const Identity& file) {
  Bucket bucket{};
  (void)pread(table, bucket.data(), sizeof bucket, OffsetOf(file));
  return bucket;
}

bool IsSettled(int file, const struct stat& status, absl::Time start) {
  const absl::Duration least = status.st_ctim.tv_nsec == 0 ? kLeastAgeWithWholeSeconds : kLeastAge;
  struct stat now;
  struct statfs system;
  return start - absl::TimeFromTimespec(status.st_ctim) > least && fstat(file, &now) == 0 &&
         Identity(now) == Identity(status) && fstatfs(file, &system) == 0 &&
         std::ranges::count(kLocalFileSystems, system.f_type) > 0;
}

}  // namespace

FileDigests::FileDigests(const std::string& folder) {
  if (folder.empty()) return;
  const auto open_table = [&] {
    return open((folder + "/digests-v1").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  };
  table_ = open_table();
  if (table_ < 0 && MakeFolders(folder).ok()) table_ = open_table();
}

FileDigests::~FileDigests() {
  if (table_ >= 0) close(table_);
}

std::optional<cache::Key> FileDigests::Find(const struct stat& status) const {
  const Identity file(status);
  for (const Slot& slot : ReadBucket(table_, file)) {
    if (slot.identity == file && slot.checksum == slot.Checksum()) return slot.digest;
  }
  return std::nullopt;
}

void FileDigests::Keep(int file, const struct stat& status, absl::Time start,
                       const cache::Key& digest) const {
  if (table_ < 0 || !IsSettled(file, status, start)) return;
  Slot slot{Identity(status), digest};
  slot.checksum = slot.Checksum();
  // It takes the slot of an earlier version, or else that of the file that is quickest to read.
  const auto worth = [&](const Slot& other) {
    const Identity& held = other.identity;
    return held.device == status.st_dev && held.inode == status.st_ino ? -1 : held.size;
  };
  const Bucket bucket = ReadBucket(table_, slot.identity);
  const off_t index = std::ranges::min_element(bucket, {}, worth) - bucket.begin();
  (void)pwrite(table_, &slot, sizeof slot, OffsetOf(slot.identity) + index * off_t{sizeof slot});
}

}  // namespace ingot::launcher
