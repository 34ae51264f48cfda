#include "service/launcher/toolchains/compiler.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pipeline/support/files.h"
#include "pipeline/support/subprocess.h"
#include "service/launcher/refusal.h"

namespace ingot::launcher {
namespace {

constexpr absl::string_view kLaunchers[] = {"ingot-cc", "ccache", "sccache"};
constexpr absl::string_view kDrivers[] = {"cc", "c++", "gcc", "g++", "clang", "clang++"};
// These take other command lines, or are no compilers.
constexpr absl::string_view kOtherTools[] = {"cl", "tidy", "format", "scan", "ar", "nm", "ranlib"};

// A name may have a target before it and a version after it, as in aarch64-linux-gnu-gcc-12.
bool IsDriverOfC(absl::string_view path) {
  const std::vector<absl::string_view> parts =
      absl::StrSplit(FileName(path), absl::ByAnyChar("-."));
  return std::ranges::find_first_of(parts, kDrivers) != parts.end() &&
         std::ranges::find_first_of(parts, kOtherTools) == parts.end();
}

}  // namespace

std::string FindCompiler(const std::string& name) {
  const bool is_wanted = std::ranges::count(kLaunchers, FileName(name)) > 0;
  const auto is_compiler = [&](const std::string& path) {
    return is_wanted || std::ranges::count(kLaunchers, FileName(RealPathOf(path))) == 0;
  };
  const std::string found = FindProgram(name, is_compiler);
  if (!found.empty() || FindProgram(name).empty()) return found;
  // The build has remembered the full path of such a link.
  return FindProgram(std::string(FileName(name)), is_compiler);
}

absl::StatusOr<Family> FamilyOf(const std::string& program) {
  if (IsSameFile(program, INGOT_CLANG_PROGRAM)) return Family::kOwnClang;
  if (IsDriverOfC(program)) return Family::kC;
  if (absl::EndsWith(FileName(program), "rustc")) return Family::kRust;
  if (IsDriverOfC(RealPathOf(program))) return Family::kC;
  return Refuse(v1::REFUSAL_NOT_CLANG, program + " is not GCC, Clang or rustc");
}

absl::StatusOr<std::string> FindClang(const std::string& name) {
  const std::string program = FindCompiler(name);
  if (IsSameFile(program, INGOT_CLANG_PROGRAM)) return program;
  const std::string real = RealPathOf(program);
  if (absl::StrContains(FileName(real), "clang")) {
    return Refuse(v1::REFUSAL_CLANG_VERSION, absl::StrCat(real, " is not ", INGOT_CLANG_PROGRAM));
  }
  return Refuse(v1::REFUSAL_NOT_CLANG, name);
}

}  // namespace ingot::launcher
