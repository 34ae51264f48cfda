#include "service/launcher/cc/account.h"

#include <algorithm>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "service/api/usage.h"
#include "service/command/stats_file.h"
#include "service/launcher/delivery.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {

void Account::NoteFiles(const Outcome& outcome, const CommandLine& line) {
  files_ = ListFiles(outcome.result, line);
}

void Account::NoteSourceHit(const Outcome& outcome, const char* tier) {
  is_source_hit_ = true;
  response.set_cache(v1::CACHE_RESULT_HIT);
  response.set_cache_tier(tier);
  response.set_key(outcome.key.Hex());
  response.set_compile_seconds(outcome.result.seconds());
}

void Account::NoteUnsplit(const absl::Status& refusal) {
  (ReasonOf(refusal).starts_with("server-") ? fallback : unsplit_) = refusal;
}

void Account::Count(const std::string& folder) const {
  v1::Stats stats;
  if (fallback.ok()) {
    AddToStats(response, stats);
  } else {
    (*stats.mutable_local_fallbacks())[ReasonOf(fallback)] = 1;
  }
  if (is_source_hit_) {
    stats.set_source_hits(1);
    const double took = absl::ToDoubleSeconds(absl::Now() - start_);
    stats.set_seconds_saved(std::max(0.0, stats.seconds_saved() - took));
  }
  client::AddToStatsFile(folder, stats);
}

void Account::Print(Wishes wishes) const {
  if (wishes.explain) {
    std::string text;
    for (const auto& [name, value] : source_key)
      absl::StrAppend(&text, "source ", name, ": ", value, "\n");
    absl::FPrintF(stderr, "%s", text);
    client::PrintKeyParts(response);
    if (response.key_parts().empty() && !response.key().empty())
      absl::FPrintF(stderr, "key: %s\n", response.key());
    if (!unsplit_.ok())
      absl::FPrintF(stderr, "whole compile here: %s\n", DescribeRefusal(unsplit_));
    if (!fallback.ok()) absl::FPrintF(stderr, "local: %s\n", DescribeRefusal(fallback));
  }
  if (wishes.passes && fallback.ok()) absl::FPrintF(stderr, "%s", client::PassTable(response));
  if (wishes.json) {
    client::LaunchReport facts{.source_hit = is_source_hit_};
    if (!fallback.ok()) facts.local_fallback = ReasonOf(fallback);
    absl::PrintF("%s\n", client::JsonReport(response, files_, facts));
  }
  std::fwrite(output.data(), 1, output.size(), stdout);
}

}  // namespace ingot::launcher
