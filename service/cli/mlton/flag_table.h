// What Ingot does with each of MLton's flags.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace ingot::mlton {

enum class Treatment {
  kFrontEnd,      // It goes to MLton's front end.
  kFrontEndPath,  // The same, and its value names a file.
  kIgnored,       // It only tunes MLton's back end.
  kTranslated,    // Ingot has its own way to do it.
  kRefused,
  kUnknown,
};

Treatment TreatmentOf(absl::string_view flag);

struct Flag {
  std::string name;
  std::string value;
  // Of a flag such as -target-link-opt, whose `name` is then -link-opt.
  std::string platform = {};
};

struct Arguments {
  // Those between @MLton and --, which are for the compiler's own runtime.
  std::vector<std::string> settings;
  std::vector<Flag> flags;
  std::vector<std::string> files;

  // The value of the last flag of that name, or `otherwise`.
  std::string Last(absl::string_view name, absl::string_view otherwise = "") const;
  // Takes the flags of that name out, and gives their values.
  std::vector<std::string> Take(absl::string_view name);
  // As MLton takes them.
  std::vector<std::string> Spell() const;
};

// Reads a command line as MLton does. An error is a UsageError.
absl::StatusOr<Arguments> ParseArguments(const std::vector<std::string>& words);

}  // namespace ingot::mlton
