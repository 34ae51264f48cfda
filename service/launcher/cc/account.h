// What became of one compile, for the statistics and for the user.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "ingot/v1/compiler.pb.h"
#include "service/command/reports.h"
#include "service/launcher/source_cache.h"

namespace ingot::launcher {

class Account {
 public:
  struct Wishes {
    bool explain, passes, json;
  };

  Account() { response.set_cache(v1::CACHE_RESULT_MISS); }

  void NoteFiles(const Outcome& outcome, const CommandLine& line);
  void NoteSourceHit(const Outcome& outcome, const char* tier);
  // Why the service does not run the back end.
  void NoteUnsplit(const absl::Status& refusal);

  // Adds it to the counts in that cache folder.
  void Count(const std::string& folder) const;
  // What was asked for, and then the compiler's standard output.
  void Print(Wishes wishes) const;

  // The service's, or one that tells the same of another compile.
  v1::CompileResponse response;
  // Why the result is not stored, or is not shared.
  absl::Status fallback;
  KeyParts source_key;
  std::string output;

 private:
  const absl::Time start_ = absl::Now();
  bool is_source_hit_ = false;
  absl::Status unsplit_;
  std::vector<client::WrittenFile> files_;
};

}  // namespace ingot::launcher
