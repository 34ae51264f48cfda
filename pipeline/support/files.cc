#include "pipeline/support/files.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace ingot {
namespace {

absl::Status Failed(absl::string_view verb, absl::string_view path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", verb, " ", path));
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path, uint64_t max_bytes) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return Failed("read", path);
  const absl::Cleanup closer = [file] { close(file); };
  struct stat status;
  if (fstat(file, &status) != 0) return Failed("read", path);

  std::string content;
  size_t size = 0;
  // One byte more than the file has, so that its end shows without growing the string.
  size_t room = status.st_size + 1;
  while (std::max<uint64_t>(size, status.st_size) <= max_bytes) {
    if (size == room) room = std::max<size_t>(2 * room, 4096);
    content.resize(room);
    const ssize_t count = TEMP_FAILURE_RETRY(read(file, &content[size], room - size));
    if (count < 0) return Failed("read", path);
    if (count == 0) {
      content.resize(size);
      return content;
    }
    size += count;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat(path, " is larger than the limit of ", max_bytes, " bytes"));
}

std::string TemporaryNameBeside(const std::string& path) {
  uint64_t random = 0;
  TEMP_FAILURE_RETRY(getrandom(&random, sizeof random, 0));
  return absl::StrCat(path.substr(0, path.size() - FileName(path).size()), ".ingot-",
                      absl::Hex(random, absl::kZeroPad16), ".tmp");
}

absl::Status WriteFileAtomically(const std::string& path, absl::string_view content, mode_t mode) {
  const std::string temporary = TemporaryNameBeside(path);
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) return Failed("write", path);
  absl::Status status;
  while (status.ok() && !content.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file, content.data(), content.size()));
    if (count < 0) {
      status = Failed("write", path);
    } else {
      content.remove_prefix(count);
    }
  }
  if (close(file) != 0) status.Update(Failed("write", path));
  if (status.ok() && rename(temporary.c_str(), path.c_str()) != 0) status = Failed("write", path);
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

absl::Status MakeFolders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return error ? absl::ErrnoToStatus(error.value(), absl::StrCat("cannot create ", path))
               : absl::OkStatus();
}

absl::string_view FileName(absl::string_view path) { return path.substr(path.rfind('/') + 1); }

absl::string_view Stem(absl::string_view path) {
  const absl::string_view name = FileName(path);
  return name.substr(0, name.rfind('.'));
}

absl::string_view Extension(absl::string_view path) {
  return FileName(path).substr(Stem(path).size());
}

std::string AbsolutePath(const std::string& path) {
  std::error_code error;
  return std::filesystem::absolute(path, error);
}

absl::string_view FolderOf(absl::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == path.npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

std::string RealPathOf(const std::string& path) {
  std::error_code error;
  return std::filesystem::canonical(path, error);
}

bool IsSameFile(const std::string& first, const std::string& second) {
  std::error_code error;
  return std::filesystem::equivalent(first, second, error);
}

absl::StatusOr<TemporaryFolder> TemporaryFolder::Create() {
  const char* base = getenv("TMPDIR");
  std::string path = AbsolutePath(absl::StrCat(base && *base ? base : "/tmp", "/ingot-XXXXXX"));
  if (mkdtemp(path.data()) == nullptr) {
    return absl::InternalError(Failed("create", "a temporary folder").message());
  }
  return TemporaryFolder(std::move(path));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

std::string ProgramFolder() {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
}

std::string DefaultCacheFolder() {
  const char* base = getenv("XDG_CACHE_HOME");
  if (base != nullptr && base[0] == '/') return absl::StrCat(base, "/ingot");
  const char* home = getenv("HOME");
  return home != nullptr && home[0] == '/' ? absl::StrCat(home, "/.cache/ingot") : "";
}

}  // namespace ingot
