#include "service/command/command.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/diagnostic.h"
#include "pipeline/support/files.h"
#include "service/api/failure.h"

namespace ingot::client {

constexpr char kUsageUrl[] = "ingot/usage";

absl::Status UsageError(absl::string_view message) {
  return AsUsageError(absl::InvalidArgumentError(message));
}

absl::Status AsUsageError(absl::Status status) {
  status.SetPayload(kUsageUrl, absl::Cord());
  return status;
}

absl::Status BlameInput(const absl::Status& status) {
  return status.ok() ? status : absl::InvalidArgumentError(status.message());
}

ExitStatus ExitStatusOf(const absl::Status& status) {
  if (status.ok()) return kDone;
  if (status.GetPayload(kUsageUrl)) return kWrongUsage;
  if (status == absl::CancelledError()) return kInterrupted;
  const bool blames_input = DiagnosticOf(status) || absl::IsInvalidArgument(status) ||
                            absl::IsUnimplemented(status) || absl::IsNotFound(status);
  return blames_input ? kInputRejected : kServiceFailed;
}

ExitStatus Finish(absl::Status status) {
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) {
    status.Update(absl::InvalidArgumentError("cannot write to standard output"));
  }
  PrintError(status);
  return ExitStatusOf(status);
}

absl::StatusOr<bool> ParseFlags(Flags& flags, std::vector<std::string> arguments,
                                absl::string_view hint) {
  const absl::StatusOr<std::optional<std::string>> text = flags.Parse(std::move(arguments));
  if (!text.ok()) return UsageError(absl::StrCat(text.status().message(), hint));
  if (text->has_value()) std::fputs((*text)->c_str(), stdout);
  return !text->has_value();
}

void AppendWords(const std::vector<std::string>& lists, std::vector<std::string>& words) {
  for (const std::string& list : lists) {
    for (const auto word : absl::StrSplit(list, ' ', absl::SkipEmpty())) words.emplace_back(word);
  }
}

absl::Status CheckReadable(const std::string& path) {
  if (access(path.c_str(), R_OK) == 0) return absl::OkStatus();
  return RequestError(path, absl::StrCat("cannot read the file: ", strerror(errno)));
}

absl::Status CheckNotAnInput(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (!IsSameFile(input, output)) continue;
    return UsageError("the output would overwrite the input " + input);
  }
  return absl::OkStatus();
}

absl::Status WriteOutput(const std::string& path, absl::string_view content, bool executable) {
  if (path == "-" || path == "/dev/stdout") {
    std::fwrite(content.data(), 1, content.size(), stdout);  // Finish() checks the stream.
    return absl::OkStatus();
  }
  std::error_code error;
  if (std::filesystem::is_other(path, error)) {
    std::FILE* file = std::fopen(path.c_str(), "we");
    bool written = file != nullptr;
    if (written) written = std::fwrite(content.data(), 1, content.size(), file) == content.size();
    if (file != nullptr && std::fclose(file) != 0) written = false;
    if (written) return absl::OkStatus();
    return BlameInput(absl::ErrnoToStatus(errno, "cannot write " + path));
  }
  std::string linked;
  if (std::filesystem::is_symlink(path, error)) linked = std::filesystem::canonical(path, error);
  const mode_t mode = executable ? 0777 : 0666;
  return BlameInput(WriteFileAtomically(linked.empty() ? path : linked, content, mode));
}

void PrintError(const absl::Status& status) {
  if (status.message().empty()) return;
  const std::optional<Diagnostic> diagnostic = DiagnosticOf(status);
  if (diagnostic && !diagnostic->file.empty()) {
    absl::FPrintF(stderr, "%s\n", status.message());
  } else {
    absl::FPrintF(stderr, "ingot: error: %s\n",
                  diagnostic ? diagnostic->message : status.message());
  }
}

}  // namespace ingot::client
