#include "service/launcher/checkout.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace ingot::launcher {
namespace {

constexpr size_t kMostRoots = 8;

std::string MarkOf(size_t index) { return {'\0', static_cast<char>('a' + index)}; }

// Make's syntax escapes some of the others, and a prefix map ends at "=".
bool IsPlain(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("/._-+@", c) || (c & 0x80);
}

// Objects are searched too, where this is many times as fast as a search for the first byte.
size_t Find(absl::string_view text, absl::string_view part) {
  const void* const found =
      text.empty() ? nullptr : memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? text.npos : static_cast<const char*>(found) - text.data();
}

std::string ReplaceMarks(absl::string_view text, const std::vector<std::string>& names) {
  std::string result;
  for (size_t zero; (zero = text.find('\0')) != text.npos;) {
    const size_t index = zero + 1 < text.size() ? text[zero + 1] - 'a' : names.size();
    const bool is_mark = index < names.size();
    absl::StrAppend(&result, text.substr(0, zero), is_mark ? names[index] : text.substr(zero, 1));
    text.remove_prefix(zero + 1 + is_mark);
  }
  return result.append(text.data(), text.size());
}

}  // namespace

bool IsWithin(absl::string_view path, absl::string_view folder) {
  return absl::ConsumePrefix(&path, folder) &&
         (path.empty() || path.front() == '/' || absl::EndsWith(folder, "/"));
}

Checkout::Checkout(const std::vector<std::string>& roots) {
  for (std::string root : roots) {
    root.erase(root.find_last_not_of('/') + 1);
    if (!root.starts_with('/') || !std::ranges::all_of(root, IsPlain) || Holds(root)) continue;
    std::erase_if(roots_, [&](const std::string& other) { return IsWithin(other, root); });
    if (roots_.size() < kMostRoots) roots_.push_back(root);
  }
}

std::string Checkout::Name() const { return absl::StrJoin(roots_, " "); }

std::string Checkout::Shape() const {
  std::string shape;
  for (const std::string& root : roots_) {
    for (absl::string_view other : roots_) {
      absl::StrAppend(&shape, absl::ConsumePrefix(&other, root) ? other : "", "/");
    }
  }
  return shape;
}

Checkout Checkout::StandIn() const {
  std::vector<std::string> roots;
  while (roots.size() < roots_.size())
    roots.push_back(absl::StrCat("/+stand-in-", roots.size(), "+"));
  return Checkout(roots);
}

std::string Checkout::HidePath(absl::string_view path) const {
  for (size_t i = 0; i < roots_.size(); ++i) {
    if (IsWithin(path, roots_[i])) return absl::StrCat(MarkOf(i), path.substr(roots_[i].size()));
  }
  return std::string(path);
}

std::string Checkout::HideWord(absl::string_view word) const {
  std::string text(word);
  for (size_t i = 0; i < roots_.size(); ++i) {
    const std::string& root = roots_[i];
    std::string hidden;
    absl::string_view rest = text;
    for (size_t start; (start = Find(rest, root)) != rest.npos;) {
      absl::StrAppend(&hidden, rest.substr(0, start));
      rest.remove_prefix(start + root.size());
      const bool ends_a_name = rest.empty() || rest.front() == '/' || !IsPlain(rest.front());
      hidden += ends_a_name ? MarkOf(i) : root;
    }
    if (!hidden.empty()) text = absl::StrCat(hidden, rest);
  }
  return text;
}

std::string Checkout::Restore(absl::string_view text) const { return ReplaceMarks(text, roots_); }

std::string Checkout::Show(absl::string_view text) {
  std::vector<std::string> names = {"<root>"};
  while (names.size() < kMostRoots) names.push_back(absl::StrCat("<root ", names.size() + 1, ">"));
  return ReplaceMarks(text, names);
}

bool Checkout::Holds(absl::string_view path) const {
  return std::ranges::any_of(roots_, [&](const auto& root) { return IsWithin(path, root); });
}

bool Checkout::IsBelow(absl::string_view folder) const {
  return absl::StartsWith(folder, "/") && !Holds(folder) &&
         std::ranges::any_of(roots_, [&](const auto& root) { return IsWithin(root, folder); });
}

bool Checkout::IsMentionedIn(absl::string_view text) const {
  return std::ranges::any_of(roots_,
                             [&](const auto& root) { return Find(text, root) != text.npos; });
}

bool Checkout::Starts(absl::string_view path) const {
  return std::ranges::any_of(roots_,
                             [&](const auto& root) { return absl::StartsWith(path, root); });
}

bool Checkout::Overlaps(absl::string_view path) const {
  return Starts(path) || std::ranges::any_of(roots_, [&](const auto& root) {
           return absl::StartsWith(root, path);
         });
}

}  // namespace ingot::launcher
