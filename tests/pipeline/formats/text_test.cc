// The text form: what it accepts, what it prints, and where it puts the blame.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "absl/strings/str_cat.h"
#include "pipeline/formats/printer.h"
#include "pipeline/formats/text/lexer.h"
#include "pipeline/formats/text/spelling.h"
#include "pipeline/support/files.h"
#include "pipeline/support/utf8.h"
#include "tests/pipeline/formats/marked_fault.h"

namespace ingot::formats {
namespace {

using ::testing::HasSubstr;

std::string Reprint(absl::string_view text) { return Convert(Format::kText, text); }

std::string InFunction(absl::string_view body) {
  return absl::StrCat("func @f(%x: i64) -> i64 {\n", body, "\n}\n");
}

std::string Repeat(absl::string_view text, int count) {
  std::string repeated;
  for (int index = 0; index < count; ++index) absl::StrAppend(&repeated, text);
  return repeated;
}

std::string Everything() { return ReadFile("tests/pipeline/formats/everything.ing").value(); }

TEST(Text, EveryConstructIsPrintedAsItWasWritten) {
  EXPECT_EQ(Reprint(Everything()), Everything());
}

TEST(Text, LineEndsAndAByteOrderMarkChangeNothing) {
  const std::string text = Everything();
  EXPECT_EQ(Reprint(WithMarkAndCrlf(text.substr(0, text.size() - 1))), text);
  EXPECT_EQ(Reprint("// A comment ends too.\r" + absl::StrReplaceAll(text, {{"\n", "\r"}})), text);
  const std::string wrong = InFunction("%y = add %x, // and?\nreturn %y");
  EXPECT_EQ(Reprint(WithMarkAndCrlf(wrong)), Reprint(wrong));
}

TEST(Text, ShorthandsAreSpelledOut) {
  EXPECT_EQ(Reprint(R"(
      func @f(%x: f32) { // Blocks and declarations come in any order.
        call @g(0xff,
                "hi")
        jump second
      first: return
      second:
        fadd %x, 2
        call @stop()
      }
      import func @stop() -> never
      import func @g(%named: i8, Text) -> i64
      alias Text = seq(i8))"),
            R"(ingot 1

global @string.0: seq(i8) = "hi"

func @f(%x: f32) {
  %0 = call @g(-1, @string.0)
  jump second
first:
  return
second:
  %1 = fadd %x, 2.0
  call @stop()
  unreachable
}

import func @stop() -> never

import func @g(i8, seq(i8)) -> i64
)");
}

TEST(Text, AnErrorPointsAtItsCause) {
  const MarkedFault faults[] = {
      {"ingot ¦2\nanything at all ~", "format version 2 is newer than 1"},
      {"¦function @f() {}", "expected a declaration, not 'function'"},
      {"func @f() ¦{\n  return\n", "this bracket is never closed"},
      {"func @f(%x: i64) -> i64 {\n  %y = call @f¦(%x\n  return %y\n}\ntype T = record()",
       "never closed"},
      {"global @g: seq(i8) = ¦\"abc\n", "does not end on its line"},
      {"global @g: seq(i8) = \"a¦\\q\"", "unknown escape"},
      {"global @g: i64 = 1 ¦; note", "unexpected character \";\""},
      {"global @g: ¦Missing = 1", "unknown type Missing"},
      {"global @g: i8 = ¦256", "no value of type i8"},
      {"global @g: i8 = ¦-129", "no value of type i8"},
      {"global @g: i64 = ¦18446744073709551616", "more than 64 bits"},
      {"global @g: i64 = ¦1.5", "no value of type i64"},
      {"global @g: f32 = ¦1e39", "no value of type f32"},
      {"global @g: f64 = ¦1e999", "too large"},
      {"global @g: f64 = ¦nan(0x1)", "no value of type f64"},
      {"global @g: f64 = ¦1.2.3", "not a number"},
      {"global @g: any = ¦1", "wrap it with any.from"},
      {"global @g: i64 = 1\nfunc ¦@g() {\n return\n}", "@g is defined twice"},
      {"global ¦@\"\\xff\": i64 = 1", "a name is UTF-8"},
      {"¦global @a: i64 = @b\nglobal @b: i64 = @a", "cycle"},
      {"alias A = record(¦A)", "contains itself"},
      {"alias A = ¦sum { B }", "needs a name"},
      {"type ¦T = sum { A, A }", "variant A is defined twice"},
      {"type T = sum { A }\nglobal @g: T = new[¦B]", "T has no variant B"},
      {"entry ¦@main", "no function is named @main"},
      {InFunction("%y = ¦plus %x, 1"), "unknown operation plus"},
      {InFunction("%y = ¦mull %x, 1"), "did you mean mul?"},
      {InFunction("%first = copy %x\nreturn ¦%frist"),
       "expected a variable of this function; did you mean %first?"},
      {InFunction("jump ¦dome\ndone: return %x"), "did you mean done?"},
      {"global @g: ¦recrod(i8) = new 1", "did you mean record?"},
      {"entry ¦@mian\nfunc @main() { return }", "did you mean @main?"},
      {"type T = sum { Leaf }\nglobal @g: T = new[¦Lef]", "expected one such as Leaf"},
      {"global @g: seq¦(i8 = bogus", "expected a ')' after it"},
      {InFunction("return ¦%y"), "the variable %y is not defined"},
      {InFunction("¦%x = add %x, 1\nreturn %x"), "%x is defined twice"},
      {InFunction("jump ¦away"), "the label away is not defined"},
      {InFunction("%y = local.get[¦$l]\nreturn %y"), "the local $l is not defined"},
      {InFunction("%y = add %x, 1\n¦next:\nreturn %y"), "no terminator"},
      {InFunction("return %x\n¦return %x"), "a label must follow a terminator"},
      {InFunction("¦%y = fadd %x, %x\nreturn %y"), "needs a float"},
      {InFunction("¦%y = trunc %x\nreturn %x"), "stated type"},
      {InFunction("¦%y: i32 = add %x, 1\nreturn %x"), "has type i64, not i32"},
      {InFunction("¦%y = add %y, 1\nreturn %x"), "depends on itself"},
      {InFunction("¦%y, %z = call @f(1)\nreturn %y"), "gives is 1, not 2"},
      {InFunction("%y = ccall ¦@f(1)\nreturn %y"), "it is a function"},
      {InFunction("¦if %x then a else a\na:\nreturn 0"), "tests a bool"},
      {InFunction("¦jump a(1, 2)\na(%y: i64):\nreturn 0"), "has 1 parameters"},
      {InFunction("jump a(1)\na(%y: i64):\n¦switch %y { 1: a(2) }"), "needs a default"},
      {InFunction("switch %x { 0: a, default: b }\na:\n%y = neg %x\njump b\nb:\n¦return %y"),
       "%y is not defined on every path"},
      {"source s\nfunc @f(%x: i64) -> i64 {\n  ¦leave[s]\n  return 0\n}\n", "has no `enter`"},
      {"ingot ¦0", "count from 1"},
      {"stage ¦late", "expected source, first_order"},
      {"export ¦type T = record()", "expected 'func' or 'global'"},
      {"entry @f\n¦entry @f", "has an entry already"},
      {"type ¦i64 = record()", "this word is reserved"},
      {"type T = record()\ntype ¦T = record()", "the type T is defined twice"},
      {"type T = ¦i64", "a type with parts"},
      {"type T = tagged 1 ¦i64", "record, seq or closure"},
      {"type T = tagged ¦-1 record()", "a number from 0 to 4294967295"},
      {"type T = record(i64 ¦i64)", "expected ',' or ')'"},
      {"type T = record()¦)", "this bracket closes nothing"},
      {"¦foreign @f(i64) -> ref", "ref"},
      {"source s\n¦source s", "the source function s is defined twice"},
      {"source s at \"a\":¦0", "lines count from 1"},
      {"source s at ¦a", "expected a string"},
      {"global ¦@ : i64 = 1", "a name must follow this sign"},
      {"global @g: i64 = ¦plus", "expected a constant, a global"},
      {"global @g: i64 = i64 ¦x", "expected a constant"},
      {"global @g: f64 = nan(¦1)", "the bits of a NaN"},
      {"global @g: i64 = 1 ¦\"a\"", "expected the end of the line, not a string"},
      {"type T = sum { A }\nglobal @g: T = new[¦-1]", "T has no such variant"},
      {InFunction("%y = add %x, ¦\"a\"\nreturn %y"), "a string is no value of type i64"},
      {InFunction("%y = add %x, ¦=\nreturn %y"), "expected an operand"},
      {InFunction("%y = ¦1"), "expected an operation"},
      {InFunction("¦%y, %z = add %x, 1\nreturn %y"), "only a call gives several results"},
      {InFunction("¦%y = return %x"), "has no result of its own"},
      {InFunction("local $l: i64\n¦%y = local.set[$l] 1\nreturn 0"), "gives no result"},
      {InFunction("%y = local.get ¦%x"), "a local in brackets"},
      {InFunction("enter ¦%x"), "a source function in brackets"},
      {InFunction("enter[¦s]"), "declare it with `source s`"},
      {InFunction("switch %x { default: a, ¦1: a }\na: return 0"), "the default comes last"},
      {InFunction("jump a(1)\n¦a(%y): return 0"), "needs a stated type"},
  };
  for (const MarkedFault& fault : faults) ExpectFault(Format::kText, fault);
}

TEST(Text, DeepNestingIsRefused) {
  std::string aliases = "alias A1000 = i64\n";
  for (int n = 0; n < 1000; ++n)
    absl::StrAppend(&aliases, "alias A", n, " = record(A", n + 1, ")\n");
  for (const std::string& text : {"alias A = " + Repeat("record(", 100000) + Repeat(")", 100000),
                                  "alias A = " + Repeat("code() -> ", 30000) + "i64", aliases}) {
    EXPECT_THAT(Reprint(text), HasSubstr("nest more than 200 deep"));
  }
}

TEST(Text, TypesThatShareTheirPartsTakeLinearSpace) {
  std::string chain = "global @g: A200 = bogus\nalias A0 = i64\n";
  for (int n = 0; n < 200; ++n) {
    absl::StrAppend(&chain, "alias A", n + 1, " = record(A", n, ", A", n, ")\n");
  }
  const std::string text = Reprint(chain);
  EXPECT_THAT(text, HasSubstr("alias T50 = "));
  EXPECT_LT(text.size(), 2 * chain.size());
  EXPECT_EQ(Reprint(text), text);
}

TEST(Text, OwnPositionsFillInOnlyThoseThatAreMissing) {
  const std::string text = InFunction("  %y = neg %x at \"a.c\":7\n  return %y");
  EXPECT_THAT(
      WriteText(ReadModule(Format::kText, "in", text, {.own_positions = true}).value()),
      HasSubstr("at \"in\":1:1 {\n  %y = neg %x at \"a.c\":7\n  return %y at \"in\":3:3\n"));
}

TEST(FunctionPrinter, WritesEachPartOnOneLine) {
  const std::string text = InFunction("%y = add %x, 7\njump last(%y)\nlast(%z: i64): return %z");
  const ir::Module module = ReadModule(Format::kText, "in", text).value();
  const ir::Function& function = module.functions[ir::FunctionId(0)];
  const ir::Block& entry = function.blocks[ir::kEntryBlock];
  const FunctionPrinter printer(module, function);
  EXPECT_EQ(printer.BlockName(ir::kEntryBlock), "entry");
  EXPECT_EQ(printer.BlockHeader(ir::BlockId(1)), "last(%z: i64)");
  EXPECT_EQ(printer.Instruction(entry.instructions[0]), "%y = add %x, 7");
  EXPECT_EQ(printer.ValueName(entry.instructions[0].args[1]), "7");
  EXPECT_EQ(printer.Terminator(entry.terminator), "jump last(%y)");
}

RC_GTEST_PROP(Spelling, AStringIsReadBack, (const std::string& bytes)) {
  const std::string text = Quoted(bytes);
  FirstError error;
  RC_ASSERT(Lexer(text, error).TakeString() == bytes);
  RC_ASSERT(IsUtf8(text) && !error.failed());
}

RC_GTEST_PROP(Spelling, ANameIsReadBack, ()) {
  const std::string name = *rc::gen::oneOf(
      rc::gen::element<std::string>("record", "i64", "true", "plain.1", "1st"),
      rc::gen::map(rc::gen::nonEmpty<std::string>(),
                   [](const std::string& bytes) { return ReplaceInvalidUtf8(bytes, "\u00e9"); }));
  const std::string text = WithSigil('@', name) + " " + BareName(name);
  FirstError error;
  Lexer lexer(text, error);
  RC_ASSERT(lexer.TakeName(Token::Kind::kSymbol, "") == name);
  RC_ASSERT(!IsReservedWord(lexer.token().spelling));
  RC_ASSERT(lexer.TakeName(Token::Kind::kWord, "") == name);
  RC_ASSERT(lexer.At(Token::Kind::kEnd) && !error.failed());
}

RC_GTEST_PROP(Spelling, AConstantKeepsItsBitsInBothForms, ()) {
  const auto type = *rc::gen::element(ir::kI8, ir::kI32, ir::kI64, ir::kF32, ir::kF64, ir::kPtr);
  const uint64_t bits = ir::Truncate(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()), type);
  ir::Module module;
  module.globals.Add({.name = "g", .type = type, .args = {ir::Value::Constant(type, bits)}});
  for (const auto& read : {ReadModule(Format::kText, "in", WriteText(module)),
                           ReadModule(Format::kProtobuf, "in", WriteProtobuf(module))}) {
    RC_ASSERT(read.value().globals[ir::GlobalId(0)].args[0].bits == bits);
  }
}

TEST(Spelling, RepeatedNamesGetAFreeSuffix) {
  std::vector<std::string> names = {"a", "", "a", "a.1", "", "a"};
  MakeUnique(names);
  EXPECT_THAT(names, ::testing::ElementsAre("a", "", "a.2", "a.1", "", "a.3"));
}

RC_GTEST_PROP(Text, DamageGivesADiagnosticOrAModuleThatIsReadBack, (char byte)) {
  std::string text = Everything();
  text[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()))] = byte;
  const absl::StatusOr<ir::Module> module = ReadModule(Format::kText, "in", text);
  if (module.ok()) {
    RC_ASSERT(Reprint(WriteText(*module)) == WriteText(*module));
  } else {
    RC_ASSERT(DiagnosticOf(module.status()).value().line > 0u);
  }
}

}  // namespace
}  // namespace ingot::formats
