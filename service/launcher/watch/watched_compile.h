// One run of any compiler on this machine, with a record of all that it did.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "service/launcher/command_line.h"
#include "service/launcher/source_cache.h"
#include "service/launcher/watch/trace.h"
#include "service/launcher/watch/watched_run.h"

namespace ingot::launcher {

struct WatchedCompile {
  WatchedRun run;
  Trace trace;
  // Its dependency file is verbatim. An error is a refusal to store anything.
  absl::StatusOr<Outcome> outcome = Outcome();
};

// See RunWatched.
absl::StatusOr<WatchedCompile> CompileWatched(const CommandLine& line, const FileDigests& digests,
                                              bool shows_messages);

}  // namespace ingot::launcher
