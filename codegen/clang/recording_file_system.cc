#include "codegen/clang/recording_file_system.h"

// LLVM's own SHA-256 does not use the CPU's instructions for it, and OpenSSL's EVP is slow to
// start.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "codegen/clang/lookup_answers.h"

namespace ingot::codegen {
namespace {

const char* AnswerOf(const llvm::ErrorOr<llvm::vfs::Status>& status) {
  return !status ? kMissingAnswer : status->isDirectory() ? kFolderAnswer : kFileAnswer;
}

std::string Digest(llvm::StringRef content) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, content.data(), content.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
  return digest;
}

class RecordingFile final : public llvm::vfs::File {
 public:
  RecordingFile(std::unique_ptr<llvm::vfs::File> file, std::string path,
                RecordingFileSystem& system)
      : file_(std::move(file)), path_(std::move(path)), system_(system) {}

  llvm::ErrorOr<llvm::vfs::Status> status() override { return file_->status(); }
  llvm::ErrorOr<std::string> getName() override { return file_->getName(); }
  std::error_code close() override { return file_->close(); }

  // A volatile file is copied and not mapped, so the bytes that are hashed are those compiled.
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name,
                                                               int64_t size, bool, bool) override {
    auto buffer =
        file_->getBuffer(name, size, /*RequiresNullTerminator=*/true, /*IsVolatile=*/true);
    if (buffer) system_.Record(v1::Lookup::KIND_CONTENT, path_, Digest((*buffer)->getBuffer()));
    return buffer;
  }

 private:
  const std::unique_ptr<llvm::vfs::File> file_;
  const std::string path_;
  RecordingFileSystem& system_;
};

}  // namespace

llvm::ErrorOr<llvm::vfs::Status> RecordingFileSystem::status(const llvm::Twine& path) {
  llvm::ErrorOr<llvm::vfs::Status> result = ProxyFileSystem::status(path);
  Record(v1::Lookup::KIND_STATUS, path.str(), AnswerOf(result));
  return result;
}

llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> RecordingFileSystem::openFileForRead(
    const llvm::Twine& path) {
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> file = ProxyFileSystem::openFileForRead(path);
  Record(v1::Lookup::KIND_STATUS, path.str(), file ? AnswerOf((*file)->status()) : kMissingAnswer);
  if (!file) return file;
  return std::make_unique<RecordingFile>(std::move(*file), path.str(), *this);
}

llvm::vfs::directory_iterator RecordingFileSystem::dir_begin(const llvm::Twine& path,
                                                             std::error_code& error) {
  Record(v1::Lookup::KIND_LISTING, path.str(), "");
  return ProxyFileSystem::dir_begin(path, error);
}

void RecordingFileSystem::Record(v1::Lookup::Kind kind, const std::string& path,
                                 std::string answer) {
  saw_change_ |= answers_.try_emplace({path, kind}, answer).first->second != answer;
}

v1::LookupList RecordingFileSystem::Lookups() const {
  v1::LookupList list;
  for (const auto& [question, answer] : answers_) {
    const auto& [path, kind] = question;
    if (kind == v1::Lookup::KIND_STATUS && answers_.contains({path, v1::Lookup::KIND_CONTENT})) {
      continue;
    }
    v1::Lookup& lookup = *list.add_lookups();
    lookup.set_kind(kind);
    lookup.set_path(path);
    lookup.set_answer(answer);
  }
  return list;
}

}  // namespace ingot::codegen
