// Finds the compiler that a command names, and tells its kind. These are thread-safe.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace ingot::launcher {

// Where `name` is on PATH, past any link of that name to this launcher or to another cache. Empty
// if it is nowhere.
std::string FindCompiler(const std::string& name);

enum class Family {
  // GCC, or any Clang but the next.
  kC,
  // The Clang whose libraries Ingot uses, and whose back end the service can therefore run.
  kOwnClang,
  kRust,
};

// By its name or that of its real file. An error is a refusal.
absl::StatusOr<Family> FamilyOf(const std::string& program);

// FindCompiler, with a refusal unless it is Ingot's own Clang.
absl::StatusOr<std::string> FindClang(const std::string& name);

}  // namespace ingot::launcher
