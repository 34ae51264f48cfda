#include "service/launcher/toolchains/c_text.h"

#include <algorithm>
#include <cstring>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace ingot::launcher {
namespace {

using Root = TextFacts::Root;

// Calls `visit` once with each line that holds `part`.
void ForEachLineWith(absl::string_view text, absl::string_view part,
                     absl::FunctionRef<void(absl::string_view)> visit) {
  while (const void* found = memmem(text.data(), text.size(), part.data(), part.size())) {
    const size_t at = static_cast<const char*>(found) - text.data();
    const size_t start = text.rfind('\n', at) + 1, end = std::min(text.find('\n', at), text.size());
    visit(text.substr(start, end - start));
    text.remove_prefix(end);
  }
}

// What follows the "#", or nothing if the line is no directive.
absl::string_view DirectiveOf(absl::string_view line) {
  line = absl::StripLeadingAsciiWhitespace(line);
  return absl::ConsumePrefix(&line, "#") ? absl::StripLeadingAsciiWhitespace(line) : "";
}

bool IsLineMarker(absl::string_view directive) {
  return absl::StartsWith(directive, "line") ||
         (!directive.empty() && absl::ascii_isdigit(directive[0]));
}

Root PlaceOfRoot(absl::string_view line, const Checkout& checkout) {
  const absl::string_view directive = DirectiveOf(line);
  if (absl::StartsWith(directive, "define")) return Root::kInMacro;
  const size_t opening = directive.find_first_of("\"<");
  if (opening == directive.npos) return Root::kElsewhere;
  const absl::string_view path = directive.substr(opening + 1);
  if (!checkout.Holds(path) || checkout.IsMentionedIn(path.substr(1))) return Root::kElsewhere;
  if (absl::StartsWith(directive, "include")) return Root::kInInclude;
  return IsLineMarker(directive) ? Root::kInLineMarker : Root::kElsewhere;
}

bool DeclaresNothing(absl::string_view text) {
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    const bool is_comment = absl::StartsWith(line, "//") ||
                            (absl::StartsWith(line, "/*") && line.find("*/") == line.size() - 2);
    if (!line.empty() && line.front() != '#' && !is_comment) return false;
  }
  return true;
}

}  // namespace

TextFacts ScanText(absl::string_view text, const Checkout& checkout) {
  TextFacts facts;
  if (text.empty()) return facts;
  for (const std::string& root : checkout.roots()) {
    ForEachLineWith(text, root, [&](absl::string_view line) {
      facts.root = std::max(facts.root, PlaceOfRoot(line, checkout));
    });
  }
  if (facts.root != Root::kNowhere) facts.declares_nothing = DeclaresNothing(text);
  ForEachLineWith(text, " \"/", [&](absl::string_view line) {
    if (!IsLineMarker(DirectiveOf(line))) return;
    line.remove_prefix(line.find('"') + 1);
    facts.line_paths.emplace_back(line.substr(0, line.find('"')));
  });
  ForEachLineWith(text, "dependency", [&](absl::string_view line) {
    facts.compares_times |= absl::StrContains(line, "GCC dependency") ||
                            absl::StrContains(line, "clang dependency") ||
                            absl::StartsWith(DirectiveOf(line), "pragma");
  });
  return facts;
}

}  // namespace ingot::launcher
