// Loading inputs, and what a link needs.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "codegen/units/object_summary.h"
#include "ingot/v1/compiler.pb.h"
#include "pipeline/support/files.h"
#include "service/cli/input_loader.h"
#include "service/cli/language_libraries.h"
#include "service/cli/linker.h"
#include "service/cli/mlton/glue.h"
#include "service/command/command.h"

namespace ingot::client {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Inputs : public ::testing::Test {
 protected:
  std::string Write(const std::string& name) const {
    const std::string path = folder_.path() + "/" + name;
    EXPECT_TRUE(WriteFileAtomically(path, "content").ok());
    return path;
  }

  static absl::StatusOr<v1::Input> Load(const std::string& path,
                                        std::vector<std::string> words = {}) {
    InputLoader loader;
    Flags flags("ingot", "", "");
    loader.Declare(flags);
    EXPECT_TRUE(flags.Parse(std::move(words)).ok());
    return loader.Load(path);
  }

  const TemporaryFolder folder_ = TemporaryFolder::Create().value();
};

TEST_F(Inputs, TheExtensionTellsTheFormatUnlessAFlagDoes) {
  const std::string path = Write("a.ssa2");
  const v1::Input input = Load(path).value();
  EXPECT_EQ(input.name(), path);
  EXPECT_EQ(input.content(), "content");
  EXPECT_EQ(input.format(), v1::FORMAT_SSA2);
  EXPECT_EQ(Load(path, {"--format", "ll"}).value().format(), v1::FORMAT_LLVM_TEXT);
}

TEST_F(Inputs, AnUnknownExtensionIsWrongUsageAndAMissingFileIsRejected) {
  const absl::Status unknown = Load(Write("a.txt")).status();
  EXPECT_EQ(ExitStatusOf(unknown), kWrongUsage);
  EXPECT_THAT(std::string(unknown.message()), HasSubstr(".sml, .mlb, .bc or .ll"));
  EXPECT_EQ(ExitStatusOf(Load(folder_.path() + "/missing.ing").status()), kInputRejected);
}

TEST_F(Inputs, TheLinkerKeepsThoseForTheCCompiler) {
  const std::string program = Write("a.ing");
  EXPECT_THAT(Linker().TakeNativeInputs({Write("b.c"), program, Write("libc.so.6")}).value(),
              ElementsAre(program));
}

// The arguments that a link of `objects` needs, and then the error if there is one.
std::vector<std::string> Libraries(const std::vector<codegen::ObjectSummary>& objects) {
  LanguageLibraries libraries;
  for (const codegen::ObjectSummary& object : objects) libraries.AddObject(object);
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  std::vector<std::string> arguments;
  const absl::Status status = libraries.AddArguments(
      "x86_64-linux-gnu", folder.path() + "/no-rustc", folder.path(), arguments);
  if (!status.ok()) arguments.emplace_back(status.message());
  return arguments;
}

TEST(LanguageLibraries, FollowFromWhatIsUndefined) {
  EXPECT_THAT(Libraries({{.undefined = {"puts", "__cxa_atexit", "_ZGVbN2v_sin"}}}), IsEmpty());
  EXPECT_THAT(Libraries({{.undefined = {"_Z1fv"}}, {.defined = {"_Z1fv"}}}), IsEmpty());
  EXPECT_THAT(Libraries({{.undefined = {"__cxa_throw"}}}), ElementsAre("-lstdc++"));
  EXPECT_THAT(Libraries({{.undefined = {"_ZNSt3__14coutE"}}}), ElementsAre("-lc++"));
  EXPECT_THAT(Libraries({{.undefined = {"_ZN4core5panic17h0123456789abcdefE"},
                          .comments = {"rustc version 1.0"}}}),
              ElementsAre(HasSubstr("needs Rust's standard library")));
}

TEST(SmlExports, DefineWhatTheHeaderDeclares) {
  EXPECT_EQ(mlton::DefineExports("#include <stdint.h>\n"), "");
  EXPECT_THAT(
      mlton::DefineExports("MLLIB_PUBLIC(extern Int32 n;)\nMLLIB_PRIVATE(Int8 f (Real64 x0);)"),
      ::testing::EndsWith("Int32 n;\nInt8 f (Real64 x0) {\n  Int32 number = 0;\n  Int8 result;\n"
                          "  ingot_sml_call_from_c((void*[]){&number, &x0, &result});\n"
                          "  return result;\n}\n"));
}

}  // namespace
}  // namespace ingot::client
