// A fake module: its memory, one granted folder, and shorthands for its calls.
#ifndef INGOT_TESTS_RUNTIME_WASI_FIXTURE_H_
#define INGOT_TESTS_RUNTIME_WASI_FIXTURE_H_

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "ingot/wasi.h"
#include "runtime/wasi/calls.h"

extern "C" {
#include "runtime/wasi/descriptors.h"
#include "runtime/wasi/environment.h"
}

namespace wasi_test {

namespace fs = std::filesystem;

inline constexpr uint32_t kMemoryBytes = 4 << 20;
inline constexpr uint32_t kRoot = 3;
inline constexpr WasiRights kReading = kAllRights & ~(kRightWrite | kRightAllocate);
inline constexpr uint64_t kMillisecond = 1000 * 1000;

// A range of the module's memory.
struct Range {
  uint32_t at;
  uint32_t length;
};

inline std::string Contents(const fs::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline void MakeFile(const fs::path& path, const std::string& text = "") {
  std::ofstream(path) << text;
}

// While it lives, a signal interrupts the main thread's system calls every millisecond.
class Interruptions {
 public:
  Interruptions() {
    struct sigaction action = {};
    action.sa_handler = [](int) {};
    sigaction(SIGALRM, &action, &previous_);
    const itimerval often = {.it_interval = {.tv_usec = 1000}, .it_value = {.tv_usec = 1000}};
    setitimer(ITIMER_REAL, &often, nullptr);
  }
  ~Interruptions() {
    const itimerval never = {};
    setitimer(ITIMER_REAL, &never, nullptr);
    sigaction(SIGALRM, &previous_, nullptr);
  }

 private:
  struct sigaction previous_;
};

// `root_` is granted as "/". Its sibling `outside_` is not. Every test also checks that no
// descriptor of the host leaks.
class WasiTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "wasi-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    top_ = fs::absolute(pattern);
    root_ = top_ / "root";
    outside_ = top_ / "outside";
    fs::create_directory(root_);
    fs::create_directory(outside_);
    SetMemoryBytes(kMemoryBytes);
    host_descriptors_ = CountHostDescriptors();
    saved_input_ = dup(STDIN_FILENO);
    Restart();
  }

  void TearDown() override {
    ingot_forget_descriptors();
    ingot_forget_guest_variables();
    for (const int host : to_close_) close(host);
    dup2(saved_input_, STDIN_FILENO);
    close(saved_input_);
    EXPECT_EQ(CountHostDescriptors(), host_descriptors_);
    fs::remove_all(top_);
  }

  // Starts again from the process's present streams.
  void Restart() {
    ingot_forget_descriptors();
    ASSERT_EQ(ingot_wasi_grant_folder((root_.string() + "::/").c_str()), 0);
  }

  // Moves the host's descriptor to standard input, the one stream that GoogleTest does not use.
  void UseAsStream(int host) {
    ASSERT_EQ(dup2(host, STDIN_FILENO), STDIN_FILENO);
    close(host);
    Restart();
  }

  int CloseLater(int host) { return to_close_.emplace_back(host); }

  // Makes one end of a pipe descriptor 0, and gives the other.
  int PipeAsStream(bool module_writes, int host_flags = 0) {
    int ends[2];
    EXPECT_EQ(pipe(ends), 0);
    fcntl(ends[module_writes], F_SETFL, host_flags);
    UseAsStream(ends[module_writes]);
    return ends[!module_writes];
  }

  IngotMemory* memory() { return reinterpret_cast<IngotMemory*>(&words_[1]); }
  char* Bytes(uint32_t at) { return reinterpret_cast<char*>(memory()) + at; }
  void SetMemoryBytes(uint64_t bytes) { words_[0] = bytes; }

  // Every address is odd.
  uint32_t Reserve(size_t bytes) {
    const uint32_t at = next_ | 1;
    next_ = at + bytes;
    if (next_ > kMemoryBytes) abort();
    return at;
  }

  Range Put(const std::string& text) {
    const Range range = {Reserve(text.size()), static_cast<uint32_t>(text.size())};
    text.copy(Bytes(range.at), text.size());
    return range;
  }

  template <typename T>
  uint32_t PutAll(const std::vector<T>& items) {
    return Put({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)}).at;
  }

  template <typename T>
  T Load(uint32_t at) {
    T value;
    memcpy(&value, Bytes(at), sizeof(value));
    return value;
  }

  std::string Text(uint32_t at, size_t length) { return {Bytes(at), length}; }
  uint32_t Result() { return Load<uint32_t>(result_at_); }

  WasiError TryOpen(const std::string& path, uint32_t open_flags = 0, WasiRights rights = kReading,
                    uint32_t base = kRoot, uint32_t lookup = kLookupFollow, uint32_t flags = 0) {
    const Range name = Put(path);
    return ingot_wasi_path_open(memory(), base, lookup, name.at, name.length, open_flags, rights,
                                rights, flags, result_at_);
  }

  uint32_t Open(const std::string& path, uint32_t open_flags = 0, WasiRights rights = kReading,
                uint32_t flags = 0) {
    EXPECT_EQ(TryOpen(path, open_flags, rights, kRoot, kLookupFollow, flags), WASI_OK) << path;
    return Result();
  }

  uint32_t Create(const std::string& path) { return Open(path, kOpenCreate, kAllRights); }

  WasiError Write(uint32_t fd, const std::string& text) {
    return ingot_wasi_fd_write(memory(), fd, PutAll<Range>({Put(text)}), 1, result_at_);
  }

  // It leaves the bytes in `text_`.
  WasiError Read(uint32_t fd, uint32_t length = 100) {
    const Range buffer = {Reserve(length), length};
    const WasiError error =
        ingot_wasi_fd_read(memory(), fd, PutAll<Range>({buffer}), 1, result_at_);
    text_ = error == WASI_OK ? Text(buffer.at, Result()) : "";
    return error;
  }

  WasiDescriptorStatus DescriptorStatus(uint32_t fd) {
    EXPECT_EQ(ingot_wasi_fd_fdstat_get(memory(), fd, result_at_), WASI_OK);
    return Load<WasiDescriptorStatus>(result_at_);
  }

  // It leaves the status in `status_`.
  WasiError Stat(const std::string& path, uint32_t lookup = kLookupFollow, uint32_t base = kRoot) {
    const Range name = Put(path);
    const WasiError error =
        ingot_wasi_path_filestat_get(memory(), base, lookup, name.at, name.length, result_at_);
    status_ = Load<WasiFileStatus>(result_at_);
    return error;
  }

  WasiError SetModified(const std::string& path, uint64_t time, uint32_t lookup = kLookupFollow) {
    const Range name = Put(path);
    return ingot_wasi_path_filestat_set_times(memory(), kRoot, lookup, name.at, name.length, 0,
                                              time, kTimeModified);
  }

  WasiError MakeFolder(const std::string& path) {
    return OnPath(ingot_wasi_path_create_directory, path);
  }
  WasiError RemoveFolder(const std::string& path) {
    return OnPath(ingot_wasi_path_remove_directory, path);
  }
  WasiError Unlink(const std::string& path) { return OnPath(ingot_wasi_path_unlink_file, path); }

  WasiError Rename(const std::string& from, const std::string& to) {
    const Range old_name = Put(from), new_name = Put(to);
    return ingot_wasi_path_rename(memory(), kRoot, old_name.at, old_name.length, kRoot, new_name.at,
                                  new_name.length);
  }

  WasiError Link(const std::string& from, const std::string& to, uint32_t lookup = 0) {
    const Range old_name = Put(from), new_name = Put(to);
    return ingot_wasi_path_link(memory(), kRoot, lookup, old_name.at, old_name.length, kRoot,
                                new_name.at, new_name.length);
  }

  WasiError Symlink(const std::string& target, const std::string& path) {
    const Range text = Put(target), name = Put(path);
    return ingot_wasi_path_symlink(memory(), text.at, text.length, kRoot, name.at, name.length);
  }

  // It leaves the target in `text_`.
  WasiError ReadLink(const std::string& path, uint32_t length = 100) {
    const Range name = Put(path);
    const uint32_t at = Reserve(length);
    const WasiError error =
        ingot_wasi_path_readlink(memory(), kRoot, name.at, name.length, at, length, result_at_);
    text_ = error == WASI_OK ? Text(at, Result()) : "";
    return error;
  }

 private:
  WasiError OnPath(decltype(ingot_wasi_path_unlink_file) call, const std::string& path) {
    const Range name = Put(path);
    return call(memory(), kRoot, name.at, name.length);
  }

  static ptrdiff_t CountHostDescriptors() {
    return std::distance(fs::directory_iterator("/proc/self/fd"), {});
  }

  std::vector<uint64_t> words_ = std::vector<uint64_t>(1 + kMemoryBytes / sizeof(uint64_t));
  size_t next_ = 0;
  std::vector<int> to_close_;
  int saved_input_ = -1;
  ptrdiff_t host_descriptors_ = 0;

 protected:
  const uint32_t result_at_ = Reserve(sizeof(WasiFileStatus));
  fs::path top_, root_, outside_;
  std::string text_;
  WasiFileStatus status_ = {};
};

}  // namespace wasi_test

#endif  // INGOT_TESTS_RUNTIME_WASI_FIXTURE_H_
