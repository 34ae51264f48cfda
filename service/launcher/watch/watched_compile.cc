#include "service/launcher/watch/watched_compile.h"

#include <sys/stat.h>

#include "absl/time/clock.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

constexpr uint64_t kMaxFileBytes = 2000 << 20;

absl::StatusOr<std::string> ReadOutput(const std::string& path) {
  absl::StatusOr<std::string> content = ReadFile(path, kMaxFileBytes);
  if (!content.ok()) return Refuse(v1::REFUSAL_NOT_UNDERSTOOD, content.status().message());
  return content;
}

absl::StatusOr<Outcome> Gather(const CommandLine& line, const WatchedRun& run, Trace& trace) {
  if (run.ending.exit_status != 0 || run.interruption != 0) {
    return Refuse(v1::REFUSAL_COMPILE_ERROR, "the compiler failed");
  }
  INGOT_RETURN_IF_ERROR(trace.Conclude());
  Outcome outcome;
  v1::StoredResult& result = outcome.result;
  for (size_t place = 0; place < line.products.size(); ++place) {
    const std::string& path = line.products[place].path;
    if (!trace.Wrote(path)) continue;
    INGOT_ASSIGN_OR_RETURN(const std::string content, ReadOutput(path));
    struct stat status;
    v1::StoredResult::File& file = *result.add_files();
    file.set_place(place);
    file.set_size(content.size());
    file.set_is_executable(stat(path.c_str(), &status) == 0 && (status.st_mode & S_IXUSR));
    outcome.content += content;
  }
  if (result.files().empty())
    return Refuse(v1::REFUSAL_NOT_A_COMPILE, "the compiler wrote no object");
  if (trace.Wrote(line.dependencies)) {
    INGOT_ASSIGN_OR_RETURN(*result.mutable_dependencies()->mutable_verbatim(),
                           ReadOutput(line.dependencies));
  }
  result.set_output(run.output);
  result.set_messages(run.messages);
  outcome.key = cache::Sha256(outcome.content);
  return outcome;
}

}  // namespace

absl::StatusOr<WatchedCompile> CompileWatched(const CommandLine& line, const FileDigests& digests,
                                              bool shows_messages) {
  std::vector<std::string> outputs;
  for (const Product& product : line.products) outputs.push_back(product.path);
  if (!line.dependencies.empty()) outputs.push_back(line.dependencies);
  WatchedCompile compile{.trace = Trace(digests, std::move(outputs))};
  const absl::Time start = absl::Now();
  const auto note = [&](const Call& call) { compile.trace.Note(call); };
  INGOT_ASSIGN_OR_RETURN(compile.run, RunWatched(line.given, line.folder, shows_messages, note));
  const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
  compile.outcome = Gather(line, compile.run, compile.trace);
  if (compile.outcome.ok()) compile.outcome->result.set_seconds(seconds);
  return compile;
}

}  // namespace ingot::launcher
