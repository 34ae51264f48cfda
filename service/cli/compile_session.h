// What the commands that compile have in common: their flags, the call, and the report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ingot/v1/compiler.pb.h"
#include "service/cli/input_loader.h"
#include "service/cli/inspection_flags.h"
#include "service/cli/wasm_inputs.h"
#include "service/command/reports.h"
#include "service/command/service_flags.h"

namespace ingot::client {

// One request from the command line. Declare, Compile, Write each output, then Report.
class CompileSession {
 public:
  enum class Goal { kIr, kMachineCode };

  void Declare(Flags& flags, Goal goal);

  // For a command's own flags. What the shared flags say is added by Compile.
  v1::CompileOptions& options() { return options_; }

  // The triples to compile for, as the user wrote them, or else this machine's.
  std::vector<std::string> Targets() const;

  // Whether the user gave -O, --passes or --pipeline.
  bool ChoosesPasses() const { return level_ || passes_ || !pipeline_.empty(); }

  // Whether standard output is taken by the JSON report.
  bool json() const { return json_; }

  absl::Status Compile(const std::vector<std::string>& paths,
                       WasmInputs::Use use = WasmInputs::Use::kApart);

  // After Compile.
  const v1::CompileResponse& response() const { return response_; }
  const WasmInputs& wasm() const { return wasm_; }
  const InputLoader& loader() const { return loader_; }
  const ServiceFlags& service() const { return service_; }
  std::vector<const v1::Artifact*> Artifacts(v1::ArtifactKind kind) const;

  // Writes an output file, and lists it in the report.
  absl::Status Write(const std::string& path, const std::string& target, absl::string_view content,
                     bool executable = false);

  // Prints what --time-passes and --json ask for.
  void Report() const;

 private:
  absl::StatusOr<v1::CompileRequest> MakeRequest(const std::vector<std::string>& paths,
                                                 const mlton::CacheAccess& cache);

  Goal goal_ = Goal::kMachineCode;
  ServiceFlags service_;
  InputLoader loader_;
  WasmInputs wasm_;
  InspectionFlags inspection_;
  v1::CompileOptions options_;
  std::optional<std::string> level_;
  std::optional<std::string> passes_;
  std::string pipeline_, cpu_;
  std::vector<std::string> targets_, used_profiles_;
  std::string generator_, profile_mode_;
  bool profile_stack_ = false;
  uint32_t min_blocks_ = 0;
  bool verify_each_ = false, debug_info_ = false, no_cache_ = false;
  bool explain_ = false, time_passes_ = false, json_ = false;

  v1::CompileResponse response_;
  std::vector<WrittenFile> written_;
};

}  // namespace ingot::client
