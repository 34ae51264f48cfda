#include "service/launcher/watch/system_calls.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "service/launcher/watch/reporter.h"

namespace ingot::launcher {
namespace {

// Of libseccomp: the first with which a held call can be let through.
constexpr unsigned kLeastLevel = 6;
// Since Linux 6.6, this switches straight between the two processes, on one CPU.
constexpr unsigned long kSetFlags = SECCOMP_IOW(4, uint64_t), kWakeInStep = 1;

enum class Use {
  kOpen,
  kStatus,
  kAccess,
  kReadLink,
  kRun,
  kChange,
  kRemove,
  kChangeFolder,
  kOther
};

constexpr int kNone = -1;

// The numbers are those of arguments.
struct Row {
  int call;
  Use use;
  int folder = kNone, path = kNone, flags = kNone;
};

// A call that changes two paths has two rows. One that this machine lacks has a negative number.
constexpr Row kRows[] = {
    {SCMP_SYS(openat), Use::kOpen, 0, 1, 2},
    {SCMP_SYS(readlink), Use::kReadLink, kNone, 0},
    {SCMP_SYS(newfstatat), Use::kStatus, 0, 1, 3},
    {SCMP_SYS(statx), Use::kStatus, 0, 1, 2},
    {SCMP_SYS(open), Use::kOpen, kNone, 0, 1},
    {SCMP_SYS(stat), Use::kStatus, kNone, 0},
    {SCMP_SYS(lstat), Use::kReadLink, kNone, 0},
    {SCMP_SYS(readlinkat), Use::kReadLink, 0, 1},
    {SCMP_SYS(access), Use::kAccess, kNone, 0, 1},
    {SCMP_SYS(faccessat), Use::kAccess, 0, 1, 2},
    {SCMP_SYS(faccessat2), Use::kAccess, 0, 1, 2},
    {SCMP_SYS(execve), Use::kRun, kNone, 0},
    {SCMP_SYS(execveat), Use::kRun, 0, 1},
    {SCMP_SYS(chdir), Use::kChangeFolder, kNone, 0},
    {SCMP_SYS(fchdir), Use::kChangeFolder},
    {SCMP_SYS(creat), Use::kChange, kNone, 0},
    {SCMP_SYS(truncate), Use::kChange, kNone, 0},
    {SCMP_SYS(unlink), Use::kRemove, kNone, 0},
    {SCMP_SYS(unlinkat), Use::kRemove, 0, 1},
    {SCMP_SYS(mkdir), Use::kChange, kNone, 0},
    {SCMP_SYS(mkdirat), Use::kChange, 0, 1},
    {SCMP_SYS(rmdir), Use::kRemove, kNone, 0},
    {SCMP_SYS(mknod), Use::kChange, kNone, 0},
    {SCMP_SYS(mknodat), Use::kChange, 0, 1},
    {SCMP_SYS(chmod), Use::kChange, kNone, 0},
    {SCMP_SYS(fchmodat), Use::kChange, 0, 1},
    {SCMP_SYS(utimensat), Use::kChange, 0, 1},
    {SCMP_SYS(symlink), Use::kChange, kNone, 1},
    {SCMP_SYS(symlinkat), Use::kChange, 1, 2},
    {SCMP_SYS(rename), Use::kChange, kNone, 0},
    {SCMP_SYS(rename), Use::kChange, kNone, 1},
    {SCMP_SYS(renameat), Use::kChange, 0, 1},
    {SCMP_SYS(renameat), Use::kChange, 2, 3},
    {SCMP_SYS(renameat2), Use::kChange, 0, 1},
    {SCMP_SYS(renameat2), Use::kChange, 2, 3},
    {SCMP_SYS(link), Use::kChange, kNone, 0},
    {SCMP_SYS(link), Use::kChange, kNone, 1},
    {SCMP_SYS(linkat), Use::kChange, 0, 1},
    {SCMP_SYS(linkat), Use::kChange, 2, 3},
    {SCMP_SYS(socket), Use::kOther},
    {SCMP_SYS(openat2), Use::kOther},
    {SCMP_SYS(io_uring_setup), Use::kOther},
    {SCMP_SYS(chroot), Use::kOther},
    {SCMP_SYS(mount), Use::kOther},
    {SCMP_SYS(setns), Use::kOther},
};

std::optional<std::string> ReadPath(pid_t process, uint64_t address) {
  // No piece crosses into a page that may be unmapped.
  constexpr size_t kPiece = 256;
  std::string path;
  while (path.size() < PATH_MAX) {
    char piece[kPiece];
    const size_t size = kPiece - (address + path.size()) % kPiece;
    const iovec here{piece, size}, there{reinterpret_cast<void*>(address + path.size()), size};
    if (process_vm_readv(process, &here, 1, &there, 1, 0) < 0) break;
    const size_t length = strnlen(piece, size);
    path.append(piece, length);
    if (length < size) return path;
  }
  return std::nullopt;
}

// Nothing for a file with no name.
std::optional<Call::Kind> KindOf(Use use, uint64_t flags) {
  using enum Call::Kind;
  switch (use) {
    case Use::kOpen:
      if ((flags & O_TMPFILE) == O_TMPFILE) return std::nullopt;
      if (flags == kIngotRealPathFlags) return kRealPath;
      if (flags & O_PATH) return kStatus;
      if (flags & O_APPEND) return kAppend;
      if (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) return kChange;
      return flags & O_DIRECTORY ? kList : kRead;
    case Use::kStatus:
      return flags & AT_SYMLINK_NOFOLLOW ? kReadLink : kStatus;
    case Use::kAccess:
      return flags & X_OK ? kMayRun : kStatus;
    case Use::kReadLink:
      return kReadLink;
    case Use::kRun:
      return kRun;
    case Use::kChange:
      return kChange;
    case Use::kRemove:
      return kRemove;
    case Use::kChangeFolder:
      return kStatus;
    case Use::kOther:
      break;
  }
  return kOther;
}

Call::Kind KindOfReport(uint64_t report) {
  switch (report) {
    case kIngotReportsStart:
      return Call::Kind::kReporting;
    case kIngotReportsVariable:
      return Call::Kind::kVariable;
    case kIngotReportsVariableOfPlugIn:
      return Call::Kind::kVariableOfPlugIn;
    case kIngotReportsClock:
      return Call::Kind::kClock;
    default:
      return Call::Kind::kPlace;
  }
}

bool AsksForTimes(const seccomp_data& call) {
  return call.nr == SCMP_SYS(statx) && static_cast<int>(call.args[5]) == kIngotReporterFolder;
}

// Under which the call is held, if not always.
std::optional<scmp_arg_cmp> ConditionOf(const Row& row) {
  // The C library's fstat() is such a call with an empty path.
  if (row.use == Use::kStatus && row.flags != kNone) {
    return scmp_arg_cmp{static_cast<unsigned>(row.flags), SCMP_CMP_MASKED_EQ, AT_EMPTY_PATH, 0};
  }
  if (row.call != SCMP_SYS(readlinkat)) return std::nullopt;
  return scmp_arg_cmp{0, SCMP_CMP_NE, static_cast<scmp_datum_t>(long{kIngotReporterFolder})};
}

std::string NameOf(const seccomp_data& call) {
  const std::unique_ptr<char, decltype(&free)> name(
      seccomp_syscall_resolve_num_arch(call.arch, call.nr), free);
  return absl::StrCat("the system call ", absl::NullSafeStringView(name.get()));
}

}  // namespace

absl::StatusOr<int> HoldSystemCalls() {
  if (seccomp_api_get() < kLeastLevel) return absl::UnimplementedError("the kernel is too old");
  const scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  if (filter == nullptr) return absl::InternalError("cannot make a seccomp filter");
  const absl::Cleanup release = [filter] { seccomp_release(filter); };
  // Without this, older kernels slow the compiler down to guard it against speculation.
  seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
  int error = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_NOTIFY);
  for (const Row& row : kRows) {
    if (error != 0 || row.call < 0) continue;
    const std::optional<scmp_arg_cmp> only = ConditionOf(row);
    error = seccomp_rule_add_array(filter, SCMP_ACT_NOTIFY, row.call, only.has_value(),
                                   only ? &*only : nullptr);
  }
  if (error == 0) error = seccomp_load(filter);
  if (error != 0) return absl::ErrnoToStatus(-error, "cannot install a seccomp filter");
  const int listener = seccomp_notify_fd(filter);
  ioctl(listener, kSetFlags, kWakeInStep);
  return listener;
}

void CallReader::Pass(CallSink sink) {
  seccomp_notif held{};
  // A signal may have taken the call back.
  if (ioctl(listener_, SECCOMP_IOCTL_NOTIF_RECV, &held) != 0) return;
  Describe(held, sink);
  seccomp_notif_resp go_on{.id = held.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &go_on);
}

void CallReader::Describe(const seccomp_notif& held, CallSink sink) {
  if (held.data.arch != seccomp_arch_native()) {
    return sink({Call::Kind::kOther, "a program for another architecture"});
  }
  const auto process = static_cast<pid_t>(held.pid);
  const auto argument = [&](int index) { return index == kNone ? 0 : held.data.args[index]; };
  for (const Row& row : kRows) {
    if (row.call != held.data.nr) continue;
    if (row.use == Use::kOther) return sink({Call::Kind::kOther, NameOf(held.data)});
    const absl::Cleanup wander = [&] { has_wandered_ |= row.use == Use::kChangeFolder; };
    const std::optional<Call::Kind> kind = KindOf(row.use, argument(row.flags));
    if (!kind || argument(row.path) == 0) continue;
    std::optional<std::string> path = ReadPath(process, argument(row.path));
    if (!path) return sink({Call::Kind::kOther, "a path that Ingot may not read"});
    const int folder = row.folder == kNone ? AT_FDCWD : static_cast<int>(argument(row.folder));
    if (folder == kIngotReporterFolder) {
      sink({KindOfReport(argument(row.flags)), *path});
    } else if (!path->empty() || folder != AT_FDCWD) {
      const std::string subject = Resolve(process, folder, *std::move(path));
      sink({*kind, subject});
      if (AsksForTimes(held.data)) sink({Call::Kind::kTimes, subject});
    }
  }
}

std::string CallReader::Resolve(pid_t process, int folder, std::string path) const {
  if (has_wandered_ && path.starts_with(kThroughOwnFolder)) {
    return Resolve(process, AT_FDCWD, path.substr(kThroughOwnFolder.size()));
  }
  if (path.starts_with('/') || (folder == AT_FDCWD && !has_wandered_)) return path;
  const std::string link = folder == AT_FDCWD ? "cwd" : absl::StrCat("fd/", folder);
  std::error_code ignored;
  const std::string start =
      std::filesystem::read_symlink(absl::StrCat("/proc/", process, "/", link), ignored);
  if (path.empty()) return start;
  return start == folder_ ? path : absl::StrCat(start, "/", path);
}

}  // namespace ingot::launcher
