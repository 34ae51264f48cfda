#include "pipeline/passes/profile/edge_profile.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/diagnostic.h"
#include "pipeline/support/utf8.h"

namespace ingot::passes {
namespace {

constexpr absl::string_view kFirstLine = "ingot-edges 1";

void AddCount(uint64_t& sum, uint64_t count) { sum += std::min(count, UINT64_MAX - sum); }

void AddCounts(FunctionCounts& sum, FunctionCounts counts) {
  AddCount(sum.runs, counts.runs);
  if (sum.branches.empty()) {
    sum.branches = std::move(counts.branches);
    return;
  }
  for (size_t branch = 0; branch < std::min(sum.branches.size(), counts.branches.size());
       ++branch) {
    std::vector<uint64_t>& edges = sum.branches[branch].edges;
    const std::vector<uint64_t>& more = counts.branches[branch].edges;
    if (edges.size() != more.size()) continue;
    for (size_t edge = 0; edge < edges.size(); ++edge) AddCount(edges[edge], more[edge]);
  }
}

// Adds a line `function HASH RUNS` or `branch HASH COUNT...`. False if it is neither.
bool AddRecord(absl::string_view line, std::vector<FunctionCounts>& run) {
  const std::vector<absl::string_view> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  BranchCounts record;
  if (words.size() < 3 || !absl::SimpleHexAtoi(words[1], &record.hash)) return false;
  for (size_t word = 2; word < words.size(); ++word) {
    if (!absl::SimpleAtoi(words[word], &record.edges.emplace_back())) return false;
  }
  if (words[0] == "function" && record.edges.size() == 1) {
    run.push_back({record.hash, record.edges[0]});
    return true;
  }
  if (words[0] != "branch" || run.empty()) return false;
  run.back().branches.push_back(std::move(record));
  return true;
}

std::string WhyNoFirstLine(absl::string_view line) {
  if (absl::StartsWith(line, "ingot-edges ")) return "the profile's format is not version 1";
  return "this is no profile of edges; a program built with --profile edges writes one";
}

}  // namespace

absl::Status EdgeProfile::Add(absl::string_view file, absl::string_view contents) {
  const absl::string_view text = WithoutByteOrderMark(contents);
  const auto refuse = [&](const char* at, std::string message) {
    return ToStatus(DiagnosticAt(file, text, at - text.data(), std::move(message)));
  };
  std::vector<FunctionCounts> run;
  bool is_in_run = false, has_ended = false;
  for (absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (line.empty()) continue;
    has_ended = is_in_run && line == "end";
    if (has_ended) {
      AddRun(std::exchange(run, {}));
    } else if (!is_in_run && line != kFirstLine) {
      return refuse(line.data(), WhyNoFirstLine(line));
    } else if (is_in_run && !AddRecord(line, run)) {
      return refuse(line.data(), "expected `function HASH RUNS`, `branch HASH COUNT...` or `end`");
    }
    is_in_run = !has_ended;
  }
  if (has_ended) return absl::OkStatus();
  return refuse(text.data() + text.size(), "the profile is truncated");
}

// The n-th function with some hash in one run is the n-th with that hash in another.
void EdgeProfile::AddRun(std::vector<FunctionCounts> run) {
  absl::flat_hash_map<uint64_t, size_t> seen;
  for (FunctionCounts& counts : run) {
    std::vector<size_t>& known = with_hash_[counts.hash];
    const size_t ordinal = seen[counts.hash]++;
    if (ordinal < known.size()) {
      AddCounts(functions_[known[ordinal]], std::move(counts));
    } else {
      known.push_back(functions_.size());
      functions_.push_back(std::move(counts));
    }
  }
}

}  // namespace ingot::passes
