// The protobuf form as a front end builds it, the laws that hold for both forms, and the table.
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <filesystem>

#include "ingot/v1/ir.pb.h"
#include "pipeline/driver/driver.h"
#include "pipeline/formats/input_formats.h"
#include "pipeline/support/files.h"
#include "tests/pipeline/formats/marked_fault.h"
#include "tests/random/generator.h"

namespace ingot::formats {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

// It leaves out every type that it may, and numbers its variables freely.
constexpr char kModule[] = R"(
format_version: 1
entry: "main"
types { sequence { fields { type { primitive: I8 } } } }
foreigns { name: "print" symbol: "ingot_print_bytes" params { type { defined: 0 } } }
functions {
  name: "main"
  signature { results { primitive: I32 } }
  blocks {
    instructions { op: "ccall" foreign: "print" operands { text: "hello" } }
    instructions { op: "call" function: "twice" operands { integer: 21 } edges { block: 1 } }
  }
  blocks { params { id: 40000 } instructions { op: "return" operands { variable: 40000 } } }
}
functions {
  name: "twice"
  signature { params { primitive: I32 } results { primitive: I32 } }
  blocks {
    params { id: 7 }
    instructions { op: "mul" result { id: 3 } operands { integer: 2 } operands { variable: 7 } }
    instructions { op: "return" operands { variable: 3 } }
  }
}
)";

std::string Serialize(const std::string& text) {
  v1::Module message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message.SerializeAsString();
}

TEST(Protobuf, TypesThatAreLeftOutAreInferred) {
  EXPECT_EQ(Convert(Format::kProtobuf, Serialize(kModule)), R"(ingot 1
entry @main

foreign @print(seq(i8)) symbol "ingot_print_bytes"

global @string.0: seq(i8) = "hello"

func @main() -> i32 {
  ccall @print(@string.0)
  %0 = call @twice(21)
  return %0
}

func @twice(%0: i32) -> i32 {
  %1 = mul 2, %0
  return %1
}
)");
}

TEST(Protobuf, AnErrorNamesItsPlace) {
  const struct {
    const char *right, *wrong, *message;
  } faults[] = {
      {"format_version: 1", "format_version: 2", "format version 2 is newer than 1"},
      {"format_version: 1", "", "format_version is missing"},
      {"entry: \"main\"", "entry: \"start\"", "no function is named \"start\""},
      {"defined: 0", "defined: 9", "foreign print: type 9 is out of range"},
      {"type { primitive: I8 }", "type { defined: 0 }", "type 0: type 0 has no name"},
      {"type { primitive: I8 }", "type { primitive: 99 }", "type 0: a type is missing"},
      {"type { primitive: I8 }", "type { primitive: REF }", "type 0: `ref` exists only after"},
      {"name: \"twice\"", "name: \"main\"", "function main: the name is defined twice"},
      {"block: 1", "block: 2", "function main, block 0, instruction 1: block 2 is out of range"},
      {"variable: 3", "variable: 4", "function twice, block 0, instruction 1: variable 4 is not"},
      {"result { id: 3 }", "result { id: 7 }", "instruction 0: variable 7 is defined twice"},
      {"\"mul\"", "\"times\"",
       "function twice, block 0, instruction 0: unknown operation \"times\""},
      {"\"mul\"", "\"fmul\"", "function twice, block 0, instruction 0: `fmul` needs a float"},
      {"\"mul\"", "\"mul\" field: 1", "mul does not take the immediate `field`"},
      {"\"mul\"", "\"mul\" position { file: 1 line: 1 }", "source file 1 is out of range"},
      {"\"mul\"", "\"jump\"", "jump is a terminator, so it must come last"},
      {"\"return\" operands { variable: 3 }", "\"copy\"", "the block has no terminator"},
      {"integer: 21", "integer: 4294967296",
       "instruction 1: this constant is no value of type i32"},
      {"integer: 21", "", "an operand is empty"},
      {"integer: 2 }", "variable: 3 }", "depends on itself"},
      {"format_version: 1", "format_version: 1 stage: 9", "unknown stage 9"},
      {"sequence { fields { type { primitive: I8 } } }", "", "type 0: its kind is not set"},
      {"entry:", "globals { name: 'g' type { primitive: I8 } data: 'x' } entry:",
       "global g: only the kind BYTES has data"},
      {"entry:", "globals { type { primitive: I8 } operands { variable: 1 } } entry:",
       "global 0: a global's operand cannot be a variable"},
      {"\"mul\"", "\"mul\" numbers: 1", "mul takes fewer numbers"},
      {"\"mul\"", "\"mul\" edges {}", "only a terminator has edges"},
      {"block: 1", "block: 1 case_value: 0", "only a switch has cases"},
      {"\"return\" operands { variable: 3 }", "\"switch\" edges {} edges {}", "only the last edge"},
      {"operands { variable: 3 }", "result { id: 9 }", "a terminator has no result of its own"},
      {"params { id: 7 }", "params { id: 7 } params { id: 8 }", "its parameters are not the"},
  };
  for (const auto& [right, wrong, message] : faults) {
    const std::string bytes = Serialize(absl::StrReplaceAll(kModule, {{right, wrong}}));
    EXPECT_THAT(Convert(Format::kProtobuf, bytes),
                ::testing::AllOf(StartsWith("in: error: "), HasSubstr(message)));
  }
}

TEST(Protobuf, AFileThatIsCutAnywhereIsRefused) {
  const std::string whole = Serialize(kModule);
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THAT(Convert(Format::kProtobuf, whole.substr(0, length)), HasSubstr("truncated"));
  }
}

ir::Module ReadExample(const std::string& path) {
  return ReadModule(Format::kText, path, ReadFile(path).value()).value();
}

RC_GTEST_PROP(Protobuf, DamageGivesADiagnosticOrAModuleThatIsReadBack, (char byte)) {
  static const std::string kWhole =
      WriteProtobuf(ReadExample("tests/pipeline/formats/everything.ing"));
  std::string bytes = kWhole;
  bytes[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, bytes.size()))] = byte;
  const google::protobuf::LogSilencer silence;
  const absl::StatusOr<ir::Module> module = ReadModule(Format::kProtobuf, "in", bytes);
  if (module.ok()) {
    RC_ASSERT(Convert(Format::kProtobuf, WriteProtobuf(*module)) == WriteText(*module));
  } else {
    RC_ASSERT(DiagnosticOf(module.status()).has_value());
  }
}

void ExpectRoundTrips(const ir::Module& module) {
  const std::string text = WriteText(module);
  EXPECT_EQ(Convert(Format::kText, text), text);
  EXPECT_EQ(Convert(Format::kProtobuf, WriteProtobuf(module)), text);
}

TEST(BothForms, KeepEveryConstruct) {
  ExpectRoundTrips(ReadExample("tests/pipeline/formats/everything.ing"));
  ExpectRoundTrips(ReadModule(Format::kText, "in", "type None = sum {}").value());
}

TEST(BothForms, KeepTheExamplesAtEveryStage) {
  for (const auto& entry : std::filesystem::directory_iterator("examples")) {
    if (entry.path().extension() != ".ing") continue;
    for (const char* passes :
         {"", "convert-closures", "layout", "layout,insert-heap-checks,gc-roots"}) {
      SCOPED_TRACE(entry.path().string() + " " + passes);
      ir::Module module = ReadExample(entry.path());
      const driver::Pipeline pipeline = driver::Pipeline::Parse(passes, driver::Goal::kIr).value();
      ASSERT_TRUE(driver::Run(pipeline, {}, module, serial_executor).ok());
      ExpectRoundTrips(module);
    }
  }
}

RC_GTEST_PROP(BothForms, KeepARandomProgram, (uint64_t seed)) {
  const ir::Module module = random::Generate(seed, {.size = 2});
  const std::string text = WriteText(module);
  RC_ASSERT(Convert(Format::kText, WithMarkAndCrlf(text)) == text);
  RC_ASSERT(Convert(Format::kProtobuf, WriteProtobuf(module)) == text);
}

TEST(InputFormats, EachIsFoundByItsIdAndByItsExtension) {
  EXPECT_EQ(InputFormats().size(), v1::Format_MAX - 1) << "a row for each format but profiles";
  for (const InputFormat& format : InputFormats()) {
    v1::Input input;
    input.set_name(std::string("a.b/c") + format.extension);
    EXPECT_EQ(FormatOf(input).value(), &format);
    input.set_name("a.ing");
    input.set_format(format.id);
    EXPECT_EQ(FormatOf(input).value(), &format);
  }
}

TEST(InputFormats, AnUnknownOneGetsTheChoices) {
  v1::Input input;
  input.set_name("a.txt");
  EXPECT_THAT(
      std::string(FormatOf(input).status().message()),
      StartsWith("a.txt: error: unknown input format; state one, or end the name in .ing, "));
  EXPECT_EQ(ListChoices({"a", "b", "c"}), "a, b or c");
}

TEST(InputFormats, EveryReaderCanBeCancelled) {
  struct : Executor {
    void ParallelFor(size_t, absl::FunctionRef<void(size_t)>) override {}
    bool Cancelled() const override { return true; }
  } cancelled;
  for (const InputFormat& format : InputFormats()) {
    if (format.reader == nullptr) continue;
    std::string contents;
    if (format.id == v1::FORMAT_PROTOBUF) contents = Serialize(kModule);
    if (format.id == v1::FORMAT_WASM) contents.assign("\0asm\1\0\0\0", 8);
    EXPECT_TRUE(absl::IsCancelled(format.reader("in", contents, {&cancelled}).status()));
  }
}

}  // namespace
}  // namespace ingot::formats
