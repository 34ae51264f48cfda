#include "service/client/launcher/checkout.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace ingot::launcher {
namespace {

constexpr absl::string_view kMark("\0", 1);

// A path in one of these is only looked up, written or mapped. One in -D, say, is also code.
constexpr absl::string_view kPathFlags[] = {"",
                                            "-I",
                                            "-iquote",
                                            "-isystem",
                                            "-idirafter",
                                            "-include",
                                            "-imacros",
                                            "-o",
                                            "-MF",
                                            "-MT",
                                            "-MQ",
                                            "-fdebug-prefix-map=",
                                            "-ffile-prefix-map=",
                                            "-fmacro-prefix-map="};

bool IsWithin(absl::string_view path, absl::string_view folder) {
  return absl::ConsumePrefix(&path, folder) && (path.empty() || path.front() == '/');
}

// Make's syntax escapes some of the others, and a prefix map ends at "=".
bool IsPlain(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("/._-+@", c) || (c & 0x80);
}

}  // namespace

Checkout::Checkout(const std::string& folder, const std::string& source, const std::string& base) {
  std::string root = base.empty() ? folder : base.substr(0, base.find_last_not_of('/') + 1);
  while (base.empty() && source.starts_with('/') && !root.empty() && !IsWithin(source, root)) {
    root.erase(root.rfind('/'));
  }
  if (root.size() > 1 && IsWithin(folder, root) && std::ranges::all_of(root, IsPlain)) root_ = root;
}

std::string Checkout::HidePath(absl::string_view path) const {
  if (root_.empty() || !IsWithin(path, root_)) return std::string(path);
  return absl::StrCat(kMark, path.substr(root_.size()));
}

std::string Checkout::HideArgument(absl::string_view argument) const {
  if (root_.empty()) return std::string(argument);
  for (const absl::string_view flag : kPathFlags) {
    if (!absl::StartsWith(argument, flag)) continue;
    const absl::string_view value = argument.substr(flag.size());
    if (IsWithin(absl::EndsWith(flag, "=") ? value.substr(0, value.find('=')) : value, root_)) {
      return absl::StrCat(flag, kMark, value.substr(root_.size()));
    }
  }
  return std::string(argument);
}

std::string Checkout::HideDependencies(absl::string_view text) const {
  if (root_.empty()) return std::string(text);
  return absl::StrReplaceAll(HidePath(text),
                             {{" " + root_ + "/", absl::StrCat(" ", kMark, "/")},
                              {"\n" + root_ + "/", absl::StrCat("\n", kMark, "/")}});
}

std::string Checkout::Restore(absl::string_view text) const {
  return absl::StrReplaceAll(text, {{kMark, root_}});
}

bool Checkout::IsTiedBy(absl::string_view hidden_argument) const {
  if (root_.empty()) return false;
  if (absl::StrContains(hidden_argument, root_)) return true;
  // A folder above the root would leave the rest of the root's name in the debug information.
  if (absl::StrContains(hidden_argument, "compilation-dir=/") ||
      absl::EndsWith(hidden_argument, "compilation-dir")) {
    return true;
  }
  const size_t map = hidden_argument.find("-prefix-map=");
  if (map == hidden_argument.npos) return false;
  const absl::string_view value = hidden_argument.substr(map + sizeof "-prefix-map");
  const size_t equals = value.find('=');
  return absl::StartsWith(root_, value.substr(0, equals));
}

}  // namespace ingot::launcher
