#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "service/launcher/refusal.h"
#include "service/launcher/toolchains/c_checkout.h"
#include "service/launcher/toolchains/c_text.h"
#include "service/launcher/toolchains/compiler.h"
#include "service/launcher/toolchains/invocation.h"

namespace ingot::launcher {
namespace {

std::vector<std::string> Words(absl::string_view command) { return absl::StrSplit(command, ' '); }

CCommand Parse(absl::string_view command) { return ParseCCommand(Words(command)).value(); }

TEST(CCommandTest, NamesItsFiles) {
  const CommandLine line =
      Parse("cc -include x.c -Xclang -include -Xclang y.c -MD -c src/a.c -oout/a.c.o").line;
  EXPECT_EQ(line.source, "src/a.c");
  EXPECT_EQ(line.products[0].path, "out/a.c.o");
  EXPECT_EQ(line.products[1].path, "out/a.c.dwo");
  EXPECT_EQ(line.dependencies, "out/a.c.d");
  EXPECT_EQ(Parse("cc -c src/a.c").line.dependencies, "");
  EXPECT_EQ(Parse("cc -S src/a.c").line.products[0].path, "a.s");
  EXPECT_EQ(Parse("cc src/all.h").line.products[0].path, "src/all.h.gch");
}

TEST(CCommandTest, RefusesWhatIsNotOneCompile) {
  for (const char* command : {"cc a.c", "cc -c a.c b.c", "cc -E -c a.c", "cc -c", "cc -c -o"}) {
    EXPECT_EQ(ReasonOf(ParseCCommand(Words(command)).status()), "not-a-compile") << command;
  }
}

TEST(CCommandTest, ItsPreprocessorWritesNoFile) {
  const CCommand command = Parse("cc -MD -MF a.d -Xclang -emit-pch -D X -o a.o -c a.c");
  EXPECT_EQ(absl::StrJoin(PreprocessorCommand(command), " "), "cc -E -P -w -D X a.c");
}

TEST(CCommandTest, GuessesTheRoot) {
  const auto root = [](const char* folder, const std::string& arguments, const char* base = "") {
    return GuessCheckout(Parse("cc -c " + arguments), folder, base).Name();
  };
  EXPECT_EQ(root("/no/app/build", "/no/app/lib/a.c"), "/no/app");
  EXPECT_EQ(root("/no/app/build", "../lib/a.c -I/no/other"), "/no/app/build");
  EXPECT_EQ(root("/no/app/build", "../lib/a.c -I/no/app/include"), "/no/app");
  EXPECT_EQ(root("/no/app/lib", "a.c -ffile-prefix-map=/no/app=."), "/no/app");
  EXPECT_EQ(root("/no/app/build", "a.c", "/no/"), "/no");
  EXPECT_EQ(root("/no-build", "/no-sources/a.c"), "");
  EXPECT_EQ(root("/my files", "a.c"), "");
}

TEST(CTextTest, TellsWhereARootStands) {
  using enum TextFacts::Root;
  const auto place = [](absl::string_view text) { return ScanText(text, Checkout({"/r"})).root; };
  EXPECT_EQ(place("#include \"/other/a.h\"\n"), kNowhere);
  EXPECT_EQ(place("/* Made. */\r\n # include \"/r/a.h\"\r\n"), kInInclude);
  EXPECT_EQ(place("# 1 \"/r/a.y\"\n#include </r/a.h>"), kInLineMarker);
  EXPECT_EQ(place("#define DATA \"/r/data\""), kInMacro);
  EXPECT_EQ(place("#include \"/other/r/a.h\""), kElsewhere);
  EXPECT_EQ(place("char data[] = \"/r/data\";"), kElsewhere);
}

TEST(CompilerTest, IsKnownByItsName) {
  EXPECT_EQ(*FamilyOf("/no/aarch64-linux-gnu-g++-12"), Family::kC);
  EXPECT_EQ(*FamilyOf("/no/clang-3.8"), Family::kC);
  EXPECT_EQ(*FamilyOf("/no/rustc"), Family::kRust);
  for (const char* name : {"/no/clang-tidy", "/no/gcc-ar", "/no/nvcc", "/no/clang-cl"}) {
    EXPECT_EQ(ReasonOf(FamilyOf(name).status()), "not-clang") << name;
  }
}

TEST(RustCommandTest, NamesItsFiles) {
  const auto invocation = ReadRustCommand(
      Words("rustc --crate-name one --edition=2021 src/lib.rs -C extra-filename=-12 -Copt-level=3 "
            "--out-dir deps --extern two=deps/libtwo.rmeta"));
  const CommandLine& line = (*invocation)->line();
  EXPECT_EQ(line.source, "src/lib.rs");
  EXPECT_EQ(line.products[0].path, "deps/libone-12.rlib");
  EXPECT_EQ(line.dependencies, "deps/one-12.d");
  EXPECT_EQ(ReasonOf(ReadRustCommand(Words("rustc -vV")).status()), "not-a-compile");
  EXPECT_EQ(ReasonOf(ReadRustCommand(Words("rustc a.rs --out-dir . -C incremental=x")).status()),
            "unsupported-flag");
}

}  // namespace
}  // namespace ingot::launcher
