#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"
#include "service/launcher/checkout.h"
#include "service/launcher/checksums.h"
#include "service/launcher/command_line.h"
#include "service/launcher/dependency_file.h"

namespace ingot::launcher {
namespace {

std::string TextOf(const std::string& alphabet) {
  return *rc::gen::container<std::string>(rc::gen::elementOf(alphabet));
}

RC_GTEST_PROP(ResponseFileTest, IsSplitAsLlvmSplitsIt, ()) {
  const std::string text = TextOf("ab  \t\r\n\v\\\"'#");
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  RC_ASSERT(SplitResponseFile(text) == std::vector<std::string>(words.begin(), words.end()));
}

RC_GTEST_PROP(CheckoutTest, RestoresWhatItHides, ()) {
  const Checkout checkout({"/a/b", "/a/bb"});
  const std::string word = TextOf("//ab=") + "/a/b" + TextOf("//ab=");
  RC_ASSERT(checkout.Restore(checkout.HideWord(word)) == word);
  RC_ASSERT(checkout.Restore(checkout.HidePath(word)) == word);
}

TEST(CheckoutTest, HidesOnlyWholeNames) {
  const Checkout here({"/src/app"}), there({"/x"});
  EXPECT_EQ(there.Restore(here.HideWord("-I/src/app/include")), "-I/x/include");
  EXPECT_EQ(there.Restore(here.HideWord("-ffile-prefix-map=/src/app=.")), "-ffile-prefix-map=/x=.");
  EXPECT_EQ(here.HideWord("-I/src/app-data"), "-I/src/app-data");
  EXPECT_EQ(here.HidePath("/sdk/src/app/a.h"), "/sdk/src/app/a.h");
}

TEST(CheckoutTest, KeepsOnlyRootsThatItCanHide) {
  EXPECT_EQ(Checkout({"/a/b/", "/my files", "/", "relative", "/c", "/c/d", "/a"}).Name(), "/c /a");
}

TEST(ChecksumsTest, TakeThePlacesOfTheirStandIns) {
  const std::vector<std::string> real = {std::string(16, 'a'), std::string(16, 'b')};
  std::string object = "<" + StandInChecksum(1) + StandInChecksum(0) + StandInChecksum(2);
  PutChecksumsInto(object, {real.begin(), real.end()});
  EXPECT_EQ(object, "<" + real[1] + real[0] + StandInChecksum(2));
}

RC_GTEST_PROP(DependencyFileTest, KeepsAnyText, (bool is_gcc)) {
  const std::string text = TextOf("ab  :\\\n$#");
  const auto layout = is_gcc ? v1::DependencyFile::LAYOUT_GCC : v1::DependencyFile::LAYOUT_CLANG;
  RC_ASSERT(DependencyText(ReadDependencies(text, layout)) == text);
}

TEST(DependencyFileTest, BreaksLinesByTheLengthOfTheNewNames) {
  v1::DependencyFile file;
  file.add_targets("a.o");
  file.add_prerequisites("a.c");
  file.add_prerequisites("my $.h");
  file.set_source_index(0);
  EXPECT_EQ(DependencyText(file), "a.o: a.c my\\ $$.h\nmy\\ $$.h:\n");

  file =
      ReadDependencies("a.o: /r/a.c /r/my\\ $$.h\n/r/my\\ $$.h:\n", v1::DependencyFile::LAYOUT_GCC);
  const std::string root = "/" + std::string(40, 'x');
  HideRoots(Checkout({"/r"}), file);
  RestoreRoots(Checkout({root}), file);
  const std::string header = root + "/my\\ $$.h";
  EXPECT_EQ(DependencyText(file), "a.o: " + root + "/a.c \\\n " + header + "\n" + header + ":\n");
}

}  // namespace
}  // namespace ingot::launcher
