#include "service/launcher/delivery.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/checksums.h"
#include "service/launcher/dependency_file.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

// Reuses the old file, or the one that a link leads to.
absl::Status OverwriteOutput(const std::string& path, absl::string_view content) {
  if (IsSpecialFile(path)) return Refuse(v1::REFUSAL_SPECIAL_FILE, path);
  std::FILE* const file = std::fopen(path.c_str(), "we");
  if (file == nullptr) return Refuse(v1::REFUSAL_CANNOT_WRITE, path);
  const bool is_written = std::fwrite(content.data(), 1, content.size(), file) == content.size();
  return std::fclose(file) == 0 && is_written ? absl::OkStatus()
                                              : Refuse(v1::REFUSAL_CANNOT_WRITE, path);
}

}  // namespace

absl::Status WriteFiles(const Outcome& outcome, const CommandLine& line) {
  const v1::StoredResult& result = outcome.result;
  if (result.has_dependencies()) {
    INGOT_RETURN_IF_ERROR(
        OverwriteOutput(line.dependencies, DependencyText(result.dependencies())));
  }
  std::string mended;
  if (!result.checksums().empty()) PutChecksumsInto(mended = outcome.content, result.checksums());
  absl::string_view content = result.checksums().empty() ? outcome.content : mended;
  for (auto file = result.files().rbegin(); file != result.files().rend(); ++file) {
    const Product& product = line.products[file->place()];
    const absl::string_view bytes = content.substr(content.size() - file->size());
    content.remove_suffix(file->size());
    INGOT_RETURN_IF_ERROR(product.is_overwritten
                              ? OverwriteOutput(product.path, bytes)
                              : ReplaceOutput(product.path, bytes, file->is_executable()));
  }
  return absl::OkStatus();
}

std::vector<client::WrittenFile> ListFiles(const v1::StoredResult& result,
                                           const CommandLine& line) {
  std::vector<client::WrittenFile> files;
  for (const v1::StoredResult::File& file : result.files()) {
    files.push_back({"", line.products[file.place()].path, file.size()});
  }
  if (result.has_dependencies()) {
    files.push_back({"", line.dependencies, DependencyText(result.dependencies()).size()});
  }
  return files;
}

absl::Status ReplaceOutput(const std::string& path, absl::string_view content, bool is_executable) {
  // Compilers refuse a file that they may not write, although they could replace it.
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) {
    return Refuse(v1::REFUSAL_CANNOT_WRITE, path);
  }
  const absl::Status status = WriteFileAtomically(path, content, is_executable ? 0777 : 0666);
  return status.ok() ? status : Refuse(v1::REFUSAL_CANNOT_WRITE, status.message());
}

}  // namespace ingot::launcher
