// The real file system, with a record of everything that Clang asks of it.
#pragma once

#include <map>
#include <string>

#include "ingot/v1/launcher.pb.h"
#include "llvm/Support/VirtualFileSystem.h"

namespace ingot::codegen {

// The lookups that fail are recorded too: a new header there would shadow the one that was used.
// An answer is as lookup_answers.h spells it. Not thread-safe.
class RecordingFileSystem final : public llvm::vfs::ProxyFileSystem {
 public:
  RecordingFileSystem() : ProxyFileSystem(llvm::vfs::getRealFileSystem()) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override;
  bool exists(const llvm::Twine& path) override { return static_cast<bool>(status(path)); }
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override;
  llvm::vfs::directory_iterator dir_begin(const llvm::Twine& path, std::error_code& error) override;

  void Record(v1::Lookup::Kind kind, const std::string& path, std::string answer);

  // Sorted by path.
  v1::LookupList Lookups() const;

  // Whether one question got two answers.
  bool saw_change() const { return saw_change_; }

 private:
  std::map<std::pair<std::string, v1::Lookup::Kind>, std::string> answers_;
  bool saw_change_ = false;
};

}  // namespace ingot::codegen
