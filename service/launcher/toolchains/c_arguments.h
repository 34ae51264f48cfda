// The command line of GCC and Clang, as far as the launcher must know it.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "service/launcher/command_line.h"

namespace ingot::launcher {

using Spellings = std::initializer_list<absl::string_view>;

struct CArgument {
  // For an option that is known to take a value, such as "-I", and empty for an input. For any
  // other it is the whole word. An option behind -Xclang is read like the driver's own.
  std::string option;
  std::string value;
  // Its words in CommandLine::words.
  size_t begin, end;
};

struct CCommand {
  CommandLine line;
  std::vector<CArgument> arguments;
  bool makes_header = false;

  // The first option that starts with one of these, or null.
  const CArgument* Find(Spellings starts) const;
};

// An error is a refusal.
absl::StatusOr<CCommand> ParseCCommand(const std::vector<std::string>& command);

// A command that prints the preprocessed source, and writes no file.
std::vector<std::string> PreprocessorCommand(const CCommand& command);

}  // namespace ingot::launcher
