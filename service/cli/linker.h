// Links compiled modules with Ingot's runtime, through the target's C compiler driver.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pipeline/support/flags.h"
#include "service/cli/compile_session.h"

namespace ingot::client {

class Linker {
 public:
  void Declare(Flags& flags);

  // Keeps those of `paths` that are for the C compiler (.c, .s, .S, .o, .a, .so), and returns the
  // rest.
  absl::StatusOr<std::vector<std::string>> TakeNativeInputs(const std::vector<std::string>& paths);

  // After TakeNativeInputs.
  WasmInputs::Use WasmUse() const;

  // Links what a session has compiled for the resolved `triple`, and returns the executable's
  // bytes. The driver's messages go to standard error.
  absl::StatusOr<std::string> Link(const CompileSession& session, const std::string& triple) const;

 private:
  std::vector<std::string> native_inputs_, libraries_, library_folders_, driver_options_;
  std::string driver_;
  std::string rustc_;
  bool static_ = false;
  bool shared_ = false;
};

}  // namespace ingot::client
