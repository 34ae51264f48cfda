// Reads the format that docs/profiling.md gives.
#include "service/prof/profile.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pipeline/support/files.h"
#include "pipeline/support/status_macros.h"
#include "pipeline/support/utf8.h"
#include "service/prof/executable.h"

namespace ingot::prof {
namespace {

using Words = std::vector<absl::string_view>;

constexpr absl::string_view kMagic = "ingot-profile ";
constexpr size_t kHeaderLines = 3;

bool Unquote(absl::string_view word, std::string& text) {
  return absl::ConsumePrefix(&word, "\"") && absl::ConsumeSuffix(&word, "\"") &&
         absl::CUnescape(word, &text);
}

class Reader {
 public:
  explicit Reader(std::string executable_path) : executable_path_(std::move(executable_path)) {}

  absl::Status Add(const std::string& path) {
    INGOT_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
    const absl::string_view text = absl::StripTrailingAsciiWhitespace(WithoutByteOrderMark(bytes));
    const auto refuse = [&](const auto&... parts) {
      return absl::InvalidArgumentError(absl::StrCat(path, parts...));
    };
    if (absl::StartsWith(text, "ingot-edges ")) {
      return refuse(" counts branches, and has no report; give it to --use-profile");
    }
    if (!absl::StartsWith(text, kMagic) && !absl::StartsWith(kMagic, text)) {
      return refuse(" is no profile of Ingot's");
    }
    const Words lines = absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipEmpty());
    if (lines.size() > 1 && lines[0].substr(kMagic.size()) != "1") {
      return refuse(" has a version of the format other than 1");
    }
    if (lines.size() <= kHeaderLines || lines.back() != "end") return refuse(" is truncated");
    if (!executable_) {
      INGOT_ASSIGN_OR_RETURN(executable_, ReadExecutable(executable_path_, false));
    }
    if (lines[1] != "executable " + executable_->build_id) {
      return refuse(" was written by another executable than ", executable_path_);
    }
    const Words mode = absl::StrSplit(lines[2], ' ');
    const Words modes = {"time", "time-field", "alloc", "count"};
    if (mode.size() != 3 || std::ranges::count(modes, mode[1]) == 0 ||
        (!profile_.mode.empty() && profile_.mode != mode[1])) {
      return refuse(":3: the profile is damaged");
    }
    profile_.mode = std::string(mode[1]);
    profile_.has_stacks = mode[2] == "stack";
    if (profile_.mode == "time" && executable_->sources.size() == 1) {
      INGOT_ASSIGN_OR_RETURN(executable_, ReadExecutable(executable_path_, true));
    }
    functions_ = {kMain};
    frames_ = {{0, {kMain}}};
    for (size_t index = kHeaderLines; index + 1 < lines.size(); ++index) {
      if (!AddLine(absl::StrSplit(lines[index], ' '))) {
        return refuse(":", index + 1, ": the profile is damaged");
      }
    }
    return absl::OkStatus();
  }

  Profile Finish() && { return std::move(profile_); }

 private:
  struct Frame {
    size_t parent;
    Stack functions;  // Those that it adds to its parent's.
  };

  bool AddLine(const Words& words) {
    if (words[0] == "function") {
      Function function;
      if (words.size() != 4 || !Unquote(words[1], function.name) ||
          !Unquote(words[2], function.file) || !absl::SimpleAtoi(words[3], &function.line)) {
        return false;
      }
      functions_.push_back(Intern(function));
      return true;
    }
    std::vector<uint64_t> numbers(words.size() - 1);
    for (size_t index = 0; index < numbers.size(); ++index) {
      if (!absl::SimpleAtoi(words[index + 1], &numbers[index])) return false;
    }
    if (words[0] == "call" && numbers.size() == 2) {
      if (std::ranges::max(numbers) >= functions_.size()) return false;
      profile_.calls.emplace(functions_[numbers[0]], functions_[numbers[1]]);
    } else if (words[0] == "root" && numbers.size() == 2) {
      Charge(0, numbers[0], numbers[1]);
    } else if (words[0] == "frame" && numbers.size() == 4 && numbers[0] < frames_.size()) {
      if (profile_.mode != "time" && numbers[1] >= functions_.size()) return false;
      frames_.push_back({numbers[0], FunctionsOf(numbers[1])});
      Charge(frames_.size() - 1, numbers[2], numbers[3]);
    } else {
      return false;
    }
    return true;
  }

  uint32_t Intern(const Function& function) {
    const auto [entry, is_new] = indexes_.try_emplace(function, profile_.functions.size());
    if (is_new) profile_.functions.push_back(function);
    return entry->second;
  }

  Stack FunctionsOf(uint64_t key) {
    if (profile_.mode != "time") return {functions_[key]};
    if (key == 0) return {kUnknown};
    Stack stack;
    for (const Function& function : executable_->SourcesAt(key)) stack.push_back(Intern(function));
    return stack;
  }

  void Charge(size_t frame, uint64_t own, uint64_t collector) {
    if (own == 0 && collector == 0) return;
    Stack stack;
    for (; frame != 0; frame = frames_[frame].parent) {
      const Stack& functions = frames_[frame].functions;
      stack.insert(stack.end(), functions.rbegin(), functions.rend());
    }
    stack.push_back(kMain);
    stack.erase(std::unique(stack.begin(), stack.end()), stack.end());
    if (!profile_.has_stacks) stack.resize(1);
    std::ranges::reverse(stack);
    if (own != 0) profile_.costs[stack] += own;
    if (!profile_.has_stacks) stack.clear();
    stack.push_back(kCollector);
    if (collector != 0) profile_.costs[stack] += collector;
  }

  const std::string executable_path_;
  std::optional<Executable> executable_;
  Profile profile_;
  std::map<Function, uint32_t> indexes_;
  // Of the current file, by its own numbers.
  std::vector<uint32_t> functions_;
  std::vector<Frame> frames_;
};

}  // namespace

absl::StatusOr<Profile> ReadProfiles(const std::string& executable,
                                     const std::vector<std::string>& paths) {
  Reader reader(executable);
  for (const std::string& path : paths) INGOT_RETURN_IF_ERROR(reader.Add(path));
  return std::move(reader).Finish();
}

}  // namespace ingot::prof
