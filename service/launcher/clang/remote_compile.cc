#include "service/launcher/clang/remote_compile.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "codegen/worker/worker_protocol.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/subprocess.h"
#include "service/cache/purge_record.h"
#include "service/launcher/clang/front_end/tripwire.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

// With these, Clang's main() edits the command or writes logs of its own. The last is read by the
// back end, which the service runs with no environment.
constexpr absl::string_view kDriverVariables[] = {"CCC_OVERRIDE_OPTIONS=", "CC_PRINT_",
                                                  "CC_LOG_DIAGNOSTICS=", "FORCE_CLANG_DIAGNOSTICS",
                                                  "LLVM_OVERRIDE_PRODUCER="};

// Of CommandLine::products.
constexpr int kObjectPlace = 0, kSplitDwarfPlace = 1;

std::string FrontEndProgram() { return ProgramFolder() + "/ingot-front-end"; }

bool SteersDriver(absl::string_view variable) {
  const auto starts = [&](absl::string_view name) { return absl::StartsWith(variable, name); };
  return std::ranges::any_of(kDriverVariables, starts);
}

v1::FrontEndRequest RequestFor(const std::string& program, const CommandLine& line,
                               const Checkout& checkout) {
  v1::FrontEndRequest request;
  request.set_program(program);
  request.set_folder(CurrentFolder());
  request.mutable_root()->Add(checkout.roots().begin(), checkout.roots().end());
  request.mutable_command()->Add(line.given.begin(), line.given.end());
  for (const std::string& word : line.words) request.add_keyed_command(checkout.HideWord(word));
  return request;
}

absl::StatusOr<v1::FrontEndReply> RunFrontEnd(const v1::FrontEndRequest& request) {
  const std::string front_end = FrontEndProgram();
  const absl::Time start = absl::Now();
  // The child inherits this, and the standard streams too: Clang asks about their terminal.
  const int channel = memfd_create("front-end", 0);
  const absl::Cleanup closer = [channel] { close(channel); };
  const bool is_sent =
      request.SerializeToFileDescriptor(channel) && lseek(channel, 0, SEEK_SET) == 0;
  const int exit_status =
      is_sent ? Subprocess::Run({front_end, absl::StrCat(channel)}).value_or(-1) : -1;
  if (exit_status == kUnwatchedCallStatus) {
    return Refuse(v1::REFUSAL_NOT_UNDERSTOOD, "Clang made a system call that Ingot cannot record");
  }
  v1::FrontEndReply reply;
  const bool has_replied = exit_status == 0 && lseek(channel, request.ByteSizeLong(), SEEK_SET) > 0;
  if (!has_replied || !reply.ParseFromFileDescriptor(channel)) {
    return Refuse(v1::REFUSAL_FRONT_END_FAILED, front_end);
  }
  if (reply.refusal() != v1::REFUSAL_UNSPECIFIED) {
    return Refuse(reply.refusal(), reply.refusal_detail());
  }
  reply.mutable_result()->set_seconds(absl::ToDoubleSeconds(absl::Now() - start));
  return reply;
}

absl::Status CheckOutputs(const v1::OutputPaths& real, const CommandLine& line) {
  const auto fits = [](const std::string& path, const std::string& guess) {
    return path.empty() || path == guess;
  };
  if (real.object() == line.products[kObjectPlace].path &&
      fits(real.dependencies(), line.dependencies) &&
      fits(real.split_dwarf(), line.products[kSplitDwarfPlace].path)) {
    return absl::OkStatus();
  }
  return Refuse(v1::REFUSAL_UNSUPPORTED_FLAG, "an output is named in an unusual way");
}

absl::StatusOr<Outcome> OutcomeOf(v1::FrontEndResult front, v1::CompileResponse& response) {
  // Only Clang can put these at their place in the source, and apply -Werror to them.
  if (!response.diagnostics().empty()) {
    return Refuse(v1::REFUSAL_BACK_END_DIAGNOSTIC, response.diagnostics(0).message());
  }
  Outcome outcome;
  v1::StoredResult& result = outcome.result;
  for (v1::Artifact& artifact : *response.mutable_artifacts()) {
    v1::StoredResult::File& file = *result.add_files();
    file.set_place(artifact.kind() == v1::ARTIFACT_KIND_OUTPUT ? kObjectPlace : kSplitDwarfPlace);
    file.set_size(artifact.content().size());
    outcome.content += std::exchange(*artifact.mutable_content(), "");
  }
  if (front.has_dependencies()) result.set_allocated_dependencies(front.release_dependencies());
  result.mutable_checksums()->Swap(front.mutable_checksums());
  result.set_messages(front.warnings());
  result.set_seconds(front.seconds() + response.compile_seconds());
  outcome.key = cache::ParseKey(response.key()).value_or(cache::Sha256(outcome.content));
  return outcome;
}

}  // namespace

std::optional<std::string> IdentifyFrontEnd() {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (SteersDriver(*variable)) return std::nullopt;
  }
  absl::StatusOr<std::string> identity = codegen::WorkerIdentity(FrontEndProgram());
  if (!identity.ok()) return std::nullopt;
  return *std::move(identity);
}

absl::StatusOr<SplitCompile> CompileRemotely(const std::string& program, const CommandLine& line,
                                             const Checkout& checkout, BackEnd back_end) {
  INGOT_ASSIGN_OR_RETURN(v1::FrontEndReply reply, RunFrontEnd(RequestFor(program, line, checkout)));
  INGOT_RETURN_IF_ERROR(CheckOutputs(reply.outputs(), line));
  v1::CompileRequest request =
      ClangRequest(reply.result().clang_version(), reply.result().back_end_arguments());
  v1::Input& input = *request.add_inputs();
  input.set_name("source.bc");
  input.set_content(std::move(*reply.mutable_bitcode()));

  SplitCompile done{.evidence = {.lookups = std::move(*reply.mutable_lookups()),
                                 .unrepeatable = reply.unrepeatable(),
                                 .tie = reply.tie_to_root()}};
  INGOT_ASSIGN_OR_RETURN(done.response, back_end(std::move(request)));
  INGOT_ASSIGN_OR_RETURN(done.outcome,
                         OutcomeOf(std::move(*reply.mutable_result()), done.response));
  return done;
}

}  // namespace ingot::launcher
