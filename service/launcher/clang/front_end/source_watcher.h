// Watches what a source does with the paths of its files, and with the time.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "service/launcher/findings.h"

namespace clang {
class ASTConsumer;
class CompilerInstance;
}  // namespace clang

namespace ingot::launcher {

// A path can shape an object without being in it, as in sizeof(__FILE__). So it is not enough to
// search the output: each construct that can read a path must be unused, or see only mapped ones.
class SourceWatcher {
 public:
  // `folder` is the current one.
  SourceWatcher(clang::CompilerInstance& compiler, std::string folder, Findings& findings)
      : compiler_(compiler), folder_(std::move(folder)), findings_(findings) {}

  // Once the preprocessor exists. The result must get the declarations.
  std::unique_ptr<clang::ASTConsumer> Attach();

  // After the compile. An error is a refusal.
  absl::Status Conclude();

 private:
  class Callbacks;
  class Declarations;
  class RefusedPragma;

  void WatchTokens();
  void RefusePragma(const char* family, const char* name);
  std::string AsMacro(const std::string& path) const;
  std::string AsDebugInfo(const std::string& path) const;

  clang::CompilerInstance& compiler_;
  const std::string folder_;
  Findings& findings_;
  // The names of the files that were read, of those that move with the checkout.
  std::set<std::string> moving_files_;
  // A builtin in the source that can give the path of any file, after -fmacro-prefix-map.
  std::optional<std::string> path_builtin_;
  // The source asks for a function's name, and some function's name may hold the root.
  bool names_functions_ = false, has_name_with_root_ = false;
  std::optional<std::string> refused_pragma_;
};

}  // namespace ingot::launcher
