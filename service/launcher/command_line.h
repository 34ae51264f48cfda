// What the launcher must know of a command, whichever compiler it is for.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace ingot::launcher {

struct Product {
  std::string path;
  // The compiler writes into the old file, rather than put a new one in its place.
  bool is_overwritten = false;
};

// It is a guess, which is checked against what the compiler does before anything is stored.
struct CommandLine {
  // As the build gave it.
  std::vector<std::string> given;
  // From the compiler's name on, with the response files expanded.
  std::vector<std::string> words;
  // What was taken out of `words` because it only shapes warnings.
  std::string style;
  std::vector<std::string> response_files;
  std::string source;
  // The files that the command may write, the main one first. A stored record never chooses a path.
  std::vector<Product> products;
  // Where its dependency file goes, if it writes one.
  std::string dependencies;
  // Where it runs, if not in the current folder.
  std::string folder;
};

// Splits as Clang does on Unix: quotes group, a backslash escapes within them too, and an empty
// word is dropped.
std::vector<std::string> SplitResponseFile(absl::string_view text);

// Sets `given`, `words` and `response_files`. An error is a refusal.
using Splitter = std::vector<std::string> (*)(absl::string_view text);
absl::StatusOr<CommandLine> ExpandResponseFiles(const std::vector<std::string>& command,
                                                Splitter split = SplitResponseFile);

// Whether it is standard input or output, or exists and is no regular file.
bool IsSpecialFile(const std::string& path);

// As compilers do, this takes $PWD if that is a full path of the folder.
std::string CurrentFolder();

}  // namespace ingot::launcher
