// The reader of WebAssembly, on modules that are put together here. tests/wasm/ runs them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "pipeline/formats/wasm/reader.h"
#include "pipeline/support/diagnostic.h"

namespace ingot::formats {
namespace {

using testing::HasSubstr;

std::string Bytes(absl::string_view hex) {
  return absl::HexStringToBytes(absl::StrReplaceAll(hex, {{" ", ""}}));
}

std::string Number(size_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string Sized(const std::string& content) { return Number(content.size()) + content; }
std::string Section(int id, const std::string& content) { return Number(id) + Sized(content); }
std::string ModuleOf(const std::string& sections) { return Bytes("0061736d 01000000") + sections; }

// One function without parameters or results, whose locals start at byte 22 if it is short.
std::string WithBody(const std::string& body) {
  return ModuleOf(Section(1, Bytes("01 60 00 00")) + Section(3, Bytes("01 00")) +
                  Section(10, Number(1) + Sized(body)));
}

std::string Repeated(const std::string& text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

absl::StatusOr<ir::Module> Read(const std::string& bytes, const std::string& library = "") {
  SerialExecutor executor;
  return ReadWasm("in.wasm", bytes, {.executor = &executor, .library_name = library});
}

std::string ErrorOf(const std::string& bytes) {
  return std::string(Read(bytes).status().message());
}

TEST(Wasm, SaysWhereAModuleIsWrong) {
  EXPECT_THAT(ErrorOf("\177ELF...."), HasSubstr("at byte 0 "));
  EXPECT_THAT(ErrorOf(WithBody(Bytes("00 41 00 0b"))),
              HasSubstr("at byte 25 (0x19): type mismatch"));
  EXPECT_THAT(ErrorOf(WithBody(Bytes("00 10 07 0b"))), HasSubstr("(0x17): unknown function 7"));
  EXPECT_EQ(DiagnosticOf(Read(WithBody(Bytes("00 6a 0b"))).status())->function, "0");
}

TEST(Wasm, RefusesByNameWhatIsNotBuilt) {
  EXPECT_THAT(ErrorOf(Bytes("0061736d 0d000100")), HasSubstr("component"));
  EXPECT_THAT(ErrorOf(ModuleOf(Section(5, Bytes("01 03 01 01")))), HasSubstr("threads"));
  EXPECT_THAT(ErrorOf(WithBody(Bytes("00 fe 03 00 0b"))), HasSubstr("threads"));
}

TEST(Wasm, RefusesCountsThatTheBytesCannotBack) {
  EXPECT_THAT(ErrorOf(ModuleOf(Section(1, Bytes("ffffffff0f")))), HasSubstr("at byte 10 "));
  EXPECT_THAT(ErrorOf(WithBody(Bytes("01 ffffffff0f 7f 0b"))), HasSubstr("the limit is 50000"));
}

TEST(Wasm, TakesBlocksOfAnyDepth) {
  constexpr size_t kDepth = 100'000;
  const std::string blocks = Repeated(Bytes("02 40"), kDepth) + Repeated(Bytes("0b"), kDepth);
  EXPECT_TRUE(Read(WithBody(Bytes("00") + blocks + Bytes("0b"))).ok());
}

TEST(Wasm, SealsAModuleUnlessReferencesCanLeaveIt) {
  const auto exporting = [](absl::string_view type) {
    return ModuleOf(Section(1, Bytes(absl::StrCat("01 60 01", type, "00"))) +
                    Section(3, Bytes("01 00")) + Section(7, Bytes("01 01 66 00 00")) +
                    Section(10, Bytes("01 02 00 0b")));
  };
  EXPECT_TRUE(Read(exporting("7f"), "library")->sealed);
  EXPECT_FALSE(Read(exporting("6e"), "library")->sealed);
}

RC_GTEST_PROP(Wasm, GivesAModuleOrADiagnosticForAnyDamage, (uint8_t byte)) {
  std::string bytes = WithBody(Bytes("01 01 7e 02 40 20 00 50 0d 00 42 07 21 00 0b 0b"));
  RC_ASSERT(Read(bytes).ok());
  bytes[*rc::gen::inRange<size_t>(0, bytes.size())] = static_cast<char>(byte);
  const absl::Status status = Read(bytes).status();
  RC_ASSERT(status.ok() || DiagnosticOf(status).has_value());
}

}  // namespace
}  // namespace ingot::formats
