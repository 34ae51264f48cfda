// Writes a compile's files as the compiler would. An error is a refusal, and leaves them to it.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/command/reports.h"
#include "service/launcher/command_line.h"
#include "service/launcher/source_cache.h"

namespace ingot::launcher {

// The main product is written last, so that it is the newest.
absl::Status WriteFiles(const Outcome& outcome, const CommandLine& line);

// What that writes, the main product first.
std::vector<client::WrittenFile> ListFiles(const v1::StoredResult& result, const CommandLine& line);

// A new file takes the place of whatever had the name, even a link.
absl::Status ReplaceOutput(const std::string& path, absl::string_view content,
                           bool is_executable = false);

}  // namespace ingot::launcher
