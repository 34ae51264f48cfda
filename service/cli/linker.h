// Links compiled modules with Ingot's runtime, through the target's C compiler driver.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pipeline/support/flags.h"
#include "service/cli/compile_session.h"
#include "service/cli/runtime_folders.h"

namespace ingot::client {

class Linker {
 public:
  void Declare(Flags& flags);

  // Keeps those of `paths` that are for the C compiler (.c, .s, .S, .o, .a, .so), and returns the
  // rest.
  absl::StatusOr<std::vector<std::string>> TakeNativeInputs(const std::vector<std::string>& paths);

  // After TakeNativeInputs.
  WasmInputs::Use WasmUse() const;

  // Links what a session has compiled for the resolved `triple`, and returns the bytes of the
  // executable or the library. The driver's messages go to standard error.
  absl::StatusOr<std::string> Link(const CompileSession& session, const std::string& triple) const;

 private:
  // The C compiler driver, and the flags that find headers.
  absl::StatusOr<std::vector<std::string>> Driver(const CompileSession& session,
                                                  const std::string& triple,
                                                  const RuntimeFolders& runtime) const;
  // The C inputs and the glue, which it writes into `folder`. Libraries come last. A source
  // that has options of its own is compiled by `driver`, and its object takes its place.
  absl::StatusOr<std::vector<std::string>> NativeFiles(const CompileSession& session,
                                                       const std::vector<std::string>& driver,
                                                       const std::string& folder) const;
  absl::StatusOr<std::string> Pack(const CompileSession& session, const std::string& triple,
                                   const RuntimeFolders& runtime, const std::string& folder) const;
  absl::StatusOr<std::string> LinkIn(const CompileSession& session, const std::string& triple,
                                     const RuntimeFolders& runtime,
                                     const std::string& folder) const;

  std::vector<std::string> native_inputs_, libraries_, library_folders_, driver_options_;
  std::vector<std::string> c_options_, assembly_options_;
  std::string driver_;
  std::string rustc_;
  bool static_ = false;
  bool shared_ = false;
};

}  // namespace ingot::client
