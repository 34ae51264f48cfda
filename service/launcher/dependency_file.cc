#include "service/launcher/dependency_file.h"

#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace ingot::launcher {
namespace {

// Clang breaks a line before a word that would leave no room for " \" within this width.
constexpr size_t kWidth = 75;
constexpr size_t kContinuationWidth = 2;
constexpr size_t kWidthOfGcc = 72;

std::string Escaped(const std::string& path) {
  if (std::strpbrk(path.c_str(), " #$") == nullptr) return path;
  return absl::StrReplaceAll(path, {{" ", "\\ "}, {"#", "\\#"}, {"$", "$$"}});
}

std::string AsGccWritesIt(const v1::DependencyFile& file) {
  std::string text;
  size_t column = 0;
  const auto add = [&](const std::string& word) {
    if (column > 0 && column + word.size() > kWidthOfGcc) {
      text += " \\\n";
      column = 0;
    }
    const absl::string_view space = text.empty() ? "" : " ";
    absl::StrAppend(&text, space, word);
    column += space.size() + word.size();
  };
  for (const std::string& target : file.targets()) add(target);
  text += ':';
  ++column;
  for (const std::string& path : file.prerequisites()) add(Escaped(path));
  return text + '\n';
}

std::string AsClangWritesIt(const v1::DependencyFile& file) {
  std::string text;
  size_t column = 0;
  for (const std::string& target : file.targets()) {
    if (column > 0 && column + target.size() + kContinuationWidth > kWidth) {
      text += " \\\n ";
      column = 1;
    }
    const absl::string_view space = column > 0 ? " " : "";
    absl::StrAppend(&text, space, target);
    column += space.size() + target.size();
  }
  text += ':';
  ++column;

  // Escapes do not count towards the width, and a continued line counts one column too many.
  for (const std::string& path : file.prerequisites()) {
    if (column + 1 + path.size() + kContinuationWidth > kWidth) {
      text += " \\\n ";
      column = 2;
    }
    absl::StrAppend(&text, " ", Escaped(path));
    column += 1 + path.size();
  }
  text += '\n';

  if (!file.has_source_index()) return text;
  uint32_t index = 0;
  for (const std::string& path : file.prerequisites()) {
    if (index++ != file.source_index()) absl::StrAppend(&text, Escaped(path), ":\n");
  }
  return text;
}

// Takes the words of the first rule from the start of `text`, with their escapes.
std::vector<std::string> TakeRule(absl::string_view& text) {
  std::vector<std::string> words(1);
  while (!text.empty() && !absl::ConsumePrefix(&text, "\n")) {
    if (absl::ConsumePrefix(&text, "\\\n") || absl::ConsumePrefix(&text, " ")) {
      if (!words.back().empty()) words.emplace_back();
      continue;
    }
    const absl::string_view next = text.substr(0, text.front() == '\\' ? 2 : 1);
    words.back().append(next.data(), next.size());
    text.remove_prefix(next.size());
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

}  // namespace

std::string DependencyText(const v1::DependencyFile& file) {
  if (file.has_verbatim()) return file.verbatim();
  const bool is_gcc = file.layout() == v1::DependencyFile::LAYOUT_GCC;
  return (is_gcc ? AsGccWritesIt(file) : AsClangWritesIt(file)) + file.ending();
}

v1::DependencyFile ReadDependencies(absl::string_view text, v1::DependencyFile::Layout layout) {
  v1::DependencyFile file;
  file.set_layout(layout);
  absl::string_view rest = text;
  bool is_past_targets = false;
  for (std::string& word : TakeRule(rest)) {
    if (is_past_targets) {
      file.add_prerequisites(absl::StrReplaceAll(word, {{"\\ ", " "}, {"\\#", "#"}, {"$$", "$"}}));
      continue;
    }
    is_past_targets = word.ends_with(':');
    if (is_past_targets) word.pop_back();
    file.add_targets(std::move(word));
  }
  file.set_ending(std::string(rest));
  if (DependencyText(file) == text) return file;
  file.Clear();
  file.set_verbatim(std::string(text));
  return file;
}

void HideRoots(const Checkout& checkout, v1::DependencyFile& file) {
  for (std::string& name : *file.mutable_targets()) name = checkout.HideWord(name);
  for (std::string& name : *file.mutable_prerequisites()) name = checkout.HidePath(name);
  file.set_ending(checkout.HideWord(file.ending()));
  if (file.has_verbatim()) file.set_verbatim(checkout.HideWord(file.verbatim()));
}

void RestoreRoots(const Checkout& checkout, v1::DependencyFile& file) {
  for (std::string& name : *file.mutable_targets()) name = checkout.Restore(name);
  for (std::string& name : *file.mutable_prerequisites()) {
    if (name.starts_with('\0')) name = checkout.Restore(name);
  }
  file.set_ending(checkout.Restore(file.ending()));
  if (file.has_verbatim()) file.set_verbatim(checkout.Restore(file.verbatim()));
}

}  // namespace ingot::launcher
