#include "service/launcher/toolchains/c_checkout.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "pipeline/support/files.h"

namespace ingot::launcher {
namespace {

constexpr Spellings kMarksOfSources = {
    "CMakeLists.txt", ".git",       "meson.build", "configure",
    "Makefile",       "Cargo.toml", ".hg",         ".ingot.conf"};
constexpr Spellings kMarksOfBuilds = {"CMakeCache.txt", "build.ninja", "config.status"};

bool HasOneOf(absl::string_view folder, Spellings names) {
  return std::ranges::any_of(names, [&](absl::string_view name) {
    return access(absl::StrCat(folder, "/", name).c_str(), F_OK) == 0;
  });
}

// The deepest folder that holds both.
std::string Common(absl::string_view folder, absl::string_view path) {
  while (folder.size() > 1 && !IsWithin(path, folder)) folder = FolderOf(folder);
  return std::string(folder);
}

std::string FromFolder(const std::string& folder, const std::string& path) {
  return (std::filesystem::path(folder) / path).lexically_normal();
}

// The highest folder with such a mark that holds `path` and lies below `top`.
std::optional<std::string> Highest(absl::string_view top, absl::string_view path, Spellings marks) {
  std::optional<std::string> found;
  for (; path.size() > top.size(); path = FolderOf(path)) {
    if (HasOneOf(path, marks)) found = std::string(path);
  }
  return found;
}

bool IsPrefixMap(const CArgument& argument) { return argument.option.ends_with("-prefix-map="); }

std::vector<std::string> FullPathsIn(const CCommand& command) {
  std::vector<std::string> paths;
  for (const CArgument& argument : command.arguments) {
    const std::string& value = argument.value;
    if (value.starts_with('/'))
      paths.push_back(value.substr(0, IsPrefixMap(argument) ? value.find('=') : value.npos));
  }
  return paths;
}

// For a source that CMake has written into its build folder, such as that of a precompiled header.
std::optional<Checkout> AroundMadeSource(absl::string_view folder) {
  constexpr absl::string_view kHome = "\nCMAKE_HOME_DIRECTORY:INTERNAL=";
  for (; folder.size() > 1 && !HasOneOf(folder, {"CMakeLists.txt"}); folder = FolderOf(folder)) {
    const std::string settings = ReadFile(absl::StrCat(folder, "/CMakeCache.txt")).value_or("");
    const size_t line = settings.find(kHome.data());
    if (line == settings.npos) continue;
    const size_t start = line + kHome.size();
    return Checkout(
        {settings.substr(start, settings.find('\n', start) - start), std::string(folder)});
  }
  return std::nullopt;
}

// For a build in a folder of its own, beside the sources or anywhere else.
std::optional<Checkout> SourcesAndBuild(const CCommand& command, const std::string& folder,
                                        const std::string& common) {
  if (common == folder || HasOneOf(common, kMarksOfSources)) return std::nullopt;
  const auto sources = Highest(common, FolderOf(command.line.source), kMarksOfSources);
  if (!sources) return std::nullopt;
  Checkout both({*sources, Highest(common, folder, kMarksOfBuilds).value_or(folder)});
  const auto is_left_out = [&](const std::string& path) {
    return common != "/" && IsWithin(path, common) && !both.Holds(path);
  };
  if (std::ranges::any_of(FullPathsIn(command), is_left_out)) return std::nullopt;
  return both;
}

}  // namespace

Checkout GuessCheckout(const CCommand& command, const std::string& folder,
                       const std::string& base) {
  if (!base.empty() && IsWithin(folder, absl::StripSuffix(base, "/"))) return Checkout({base});
  const std::string& source = command.line.source;
  const std::string with_source = Common(folder, FromFolder(folder, source));
  if (source.starts_with('/')) {
    std::optional<Checkout> both = AroundMadeSource(with_source);
    if (!both) both = SourcesAndBuild(command, folder, with_source);
    const auto is_mapped_above = [&](const CArgument& argument) {
      return IsPrefixMap(argument) &&
             both->IsBelow(argument.value.substr(0, argument.value.find('=')));
    };
    if (both && std::ranges::none_of(command.arguments, is_mapped_above)) return *both;
  }
  // A root that is wider than it must be keeps folders of other names from sharing.
  std::string root = source.starts_with('/') ? with_source : folder;
  for (const CArgument& argument : command.arguments) {
    // GCC asks for the real paths of system headers, so a root must hold those.
    if (argument.option == "-isystem" && argument.value.starts_with("../")) {
      const std::string wider = Common(root, FromFolder(folder, argument.value));
      if (HasOneOf(wider, kMarksOfSources)) root = wider;
    }
    if (!argument.value.starts_with('/') || IsWithin(argument.value, root)) continue;
    const std::string path = argument.value.substr(0, argument.value.find('='));
    const std::string wider = Common(root, path);
    const bool is_mapped = IsPrefixMap(argument) && wider == absl::StripSuffix(path, "/");
    if (wider != "/" && (is_mapped || wider == with_source || HasOneOf(wider, kMarksOfSources)))
      root = wider;
  }
  return Checkout({root});
}

}  // namespace ingot::launcher
