// The SSA2 reader, on small programs of our own.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "pipeline/interpreter/interpreter.h"
#include "pipeline/ir/verifier/verifier.h"
#include "pipeline/support/files.h"
#include "tests/pipeline/formats/marked_fault.h"

namespace ingot::formats {
namespace {

using absl::StrCat;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Program(absl::string_view body, absl::string_view before = "") {
  return StrCat("datatype bool = () true | () false\n", before,
                "\nfun main_0 (): {returns = Some (), raises = None} = L_0 ()\nblock L_0 ()\n",
                body, "\nmain_0\n");
}

struct CCall {
  std::string target;
  std::string types, c_types, args;
  std::string result = "unit", c_result = "None";
  std::string kind = "Impure", scope = "external";

  std::string Text() const {
    return absl::Substitute(
        "prim CFunction {args = ($0), kind = $1, prototype = {args = ($2), res = $3}, return = $4, "
        "symbolScope = $5, target = $6} ($7)",
        types, kind, c_types, c_result, result, scope, target, args);
  }
};

std::string CallBasis(std::string name) {
  return "val _: unit = " + CCall{.target = std::move(name), .scope = "private"}.Text();
}

std::string Translate(absl::string_view text) { return Convert(Format::kSsa2, text); }

std::string Fixture(absl::string_view name) {
  const auto read = [](absl::string_view stem) {
    return ReadFile(StrCat("tests/pipeline/formats/ssa2/inputs/", stem, ".ssa2")).value();
  };
  return read("prelude") + read(name);
}

// What the program prints, or why it does not run. It does without runtime/sml.
std::string Output(absl::string_view text) {
  absl::StatusOr<ir::Module> module = ReadModule(Format::kSsa2, "in", text);
  if (!module.ok()) return std::string(module.status().message());
  for (ir::Foreign& foreign : module->foreigns) {
    if (foreign.symbol == "Stdio_printStdout") foreign.symbol = "ingot_print_bytes";
    if (foreign.symbol == "ingot_sml_start") foreign.symbol = "getpid";
    if (foreign.symbol == "ingot_sml_collect") foreign.symbol = "getpid";
  }
  std::string output;
  const ir::InterpreterResult result = ir::Interpret(*module, {.output = &output}).value();
  return result.trap ? result.trap->message : output;
}

// The bits of the variable `r`, of type `type`, after `statements`.
std::string BitsOf(absl::string_view type, absl::string_view statements,
                   absl::string_view before = "") {
  const absl::string_view width = type.substr(4);
  std::string ending = StrCat("val bits: word64 = prim WordU", width, "_extdToWord64 (r)");
  if (absl::StartsWith(type, "real")) {
    ending = StrCat("val wide: real64 = prim Real", width, "_rndToReal64 (r)\n",
                    "val bits: word64 = prim Real64_castToWord64 (wide)");
  } else if (type == "bool") {
    ending = R"(val bit_0: word64 = 0x0:w64 val bit_1: word64 = 0x1:w64
                case r of true => L_t | false => L_f
                block L_t () goto L_end (bit_1) block L_f () goto L_end (bit_0)
                block L_end (bits: word64))";
  }
  const std::string print = CCall{"ingot_print_i64", "word64", "Int64", "bits"}.Text();
  return Output(
      Program(StrCat(statements, "\n", ending, " val _: unit = ", print, " return ()"), before));
}

int64_t Real(double value) { return std::bit_cast<int64_t>(value); }

TEST(Ssa2, FixturesPrintWhatIsExpected) {
  for (const char* name : {"names", "objects", "overflow"}) {
    const std::string path = StrCat("tests/pipeline/formats/ssa2/inputs/", name, ".expected");
    EXPECT_EQ(Output(Fixture(name)), ReadFile(path).value());
  }
}

TEST(Ssa2, HowTheFileWasSavedChangesNothing) {
  for (const char* name : {"literals", "names"}) {
    EXPECT_THAT(Translate(Fixture(name)), HasSubstr("entry @main_0"));
    EXPECT_EQ(Translate(WithMarkAndCrlf(Fixture(name))), Translate(Fixture(name)));
  }
}

TEST(Ssa2, PrimitivesOnNumbersGiveTheirValues) {
  const struct {
    const char* primitive;
    std::vector<std::string> args;
    const char* type;
    int64_t bits;
  } cases[] = {
      {"Word8_add", {"0xFF:w8", "0x2:w8"}, "word8", 1},
      {"WordS8_quot", {"0xF9:w8", "0x2:w8"}, "word8", 0xFD},
      {"WordU8_quot", {"0xF9:w8", "0x2:w8"}, "word8", 0x7C},
      {"WordS16_rshift", {"0x8000:w16", "0x4:w32"}, "word16", 0xF800},
      {"Word16_rol", {"0x8001:w16", "0x1:w32"}, "word16", 3},
      {"WordS32_lt", {"0xFFFFFFFF:w32", "0x0:w32"}, "bool", 1},
      {"WordU32_lt", {"0xFFFFFFFF:w32", "0x0:w32"}, "bool", 0},
      {"WordU8_mulCheckP", {"0x10:w8", "0x10:w8"}, "bool", 1},
      {"WordS8_negCheckP", {"0x7F:w8"}, "bool", 0},
      {"WordU32_extdToWord7", {"0x1FD:w32"}, "word7", 0x7D},
      {"WordS7_extdToWord64", {"0x7D:w7"}, "word64", -3},
      {"WordS3_extdToWord12", {"0x5:w3"}, "word12", 0xFFD},
      {"WordS8_rndToReal64", {"0xFE:w8"}, "real64", Real(-2)},
      {"Real64_rndToWordS32", {"~0.25E1:r64"}, "word32", 0xFFFFFFFE},
      {"Real32_div", {"1.0:r32", "~0.0:r32"}, "real32", Real(-INFINITY)},
      {"Real64_mulsub", {"2.0:r64", "3.0:r64", "1.0:r64"}, "real64", Real(5)},
      {"Real64_qequal", {"nan:r64", "1.0:r64"}, "bool", 1},
      {"Real64_qequal", {"inf:r64", "1.0:r64"}, "bool", 0},
      {"Real64_ldexp", {"3.0:r64", "0x2:w32"}, "real64", Real(12)},
      {"Real32_realFloor", {"~1.5:r32"}, "real32", Real(-2)},
      {"MLton_eq", {"0x1:w8", "0x1:w8"}, "bool", 1},
  };
  for (const auto& [primitive, args, type, bits] : cases) {
    std::string statements;
    std::vector<std::string> names;
    for (const std::string& arg : args) {
      const std::string suffix = arg.substr(arg.find(':') + 1);
      names.push_back(StrCat("a_", names.size()));
      absl::StrAppend(&statements, "val ", names.back(), suffix[0] == 'w' ? ": word" : ": real",
                      suffix.substr(1), " = ", arg, "\n");
    }
    absl::StrAppend(&statements, "val r: ", type, " = prim ", primitive, " (",
                    absl::StrJoin(names, ", "), ")");
    EXPECT_EQ(BitsOf(type, statements), StrCat(bits)) << primitive;
  }
}

constexpr char kGlobals[] = R"(
    datatype t_0 = (word64) A_0 | () B_0 | () C_0
    val zero: word64 = 0x0:w64 val one: word64 = 0x1:w64 val eight: word64 = 0x8:w64
    val text: (word8) sequence = "\001\^B\t\\abcd"
    val null: cpointer = NULL)";

TEST(Ssa2, ObjectsAndMemoryGiveTheirValues) {
  const std::string allocate =
      "val p: cpointer = " + CCall{"calloc",       "word64, word64", "Word64, Word64",
                                   "eight, eight", "cpointer",       "Some CPointer"}
                                 .Text();
  const std::string release = " val _: unit = " + CCall{"free", "cpointer", "CPointer", "p"}.Text();
  const struct {
    std::string statements;
    const char* type;
    int64_t bits;
  } cases[] = {
      {"val r: word32 = prim Word8Vector_subWord32 (text, zero)", "word32", 0x5C090201},
      {R"(val a: (word8 mut) sequence = prim Array_alloc (eight)
          val _: unit = prim Array_copyVector (a, zero, text, zero, eight)
          val w: word16 = 0x1234:w16
          val _: unit = prim Word8Array_updateWord16 (a, one, w)
          val v: (word8) sequence = prim Array_toVector (a)
          val s: (word8) sequence = prim Word8Vector_toString (v)
          val r: word32 = prim Word8Vector_subWord32 (s, zero))",
       "word32", 0x12340201},
      {R"(val a: (word8 mut, (word8) sequence mut) sequence = prim Array_alloc (one)
          val _: unit = prim Array_uninit (a, zero)
          val r: bool = prim Array_uninitIsNop (a))",
       "bool", 0},
      {"val s: () sequence = seq ((), ()) val r: word64 = prim Vector_length (s)", "word64", 2},
      {"val s: (word64) sequence = seq ((one), (eight)) val r: word64 = #0 $(s, one)", "word64", 8},
      {allocate + R"(val _: unit = prim CPointer_setWord64 (p, one, eight)
                     val q: cpointer = prim CPointer_add (p, eight)
                     val r: word8 = prim CPointer_getWord8 (q, zero))" +
           release,
       "word8", 8},
      {R"(val p: cpointer = prim CPointer_sub (null, eight)
          val r: word64 = prim CPointer_diff (null, p))",
       "word64", 8},
      {"val n: intInf = ~3:ii val r: word64 = prim IntInf_toWord (n)", "word64", -5},
      {R"(val n: intInf = 55340232221128654848:ii
          val limbs: (word64) sequence = prim IntInf_toVector (n)
          val top: word64 = 0x2:w64
          val r: word64 = #0 $(limbs, top))",
       "word64", 3},
      {"val u: unit = obj () val r: bool = prim MLton_eq (u, u)", "bool", 1},
      {R"(val cell: (word64 mut) tuple = obj (one)
          val weak: ((word64 mut) tuple) weak = prim Weak_new (cell)
          val r: bool = prim Weak_canGet (weak)
          val _: unit = prim MLton_touch (cell))",
       "bool", 1},
      {R"(case64 eight of 0x1:w64 => L_1 | 0x8:w64 => L_2 | _ => L_1
          block L_1 () bug
          block L_2 () val r: word64 = one)",
       "word64", 1},
      {R"(val c: () C_0 = obj C_0 () val t: t_0 = inj (c): t_0
          case t of A_0 => L_1 | _ => L_2
          block L_1 () bug
          block L_2 () runtime L_3 (Word64_neg (eight))
          block L_3 (r: word64))",
       "word64", -8},
      {"val x: real64 = 0.0:r64 val r: real64 = " + CCall{"Real64_Math_cosh", "real64", "Real64",
                                                          "x", "real64", "Some Real64", "Pure",
                                                          "private"}
                                                        .Text(),
       "real64", Real(1)},
      {"val yes: () true = obj true () val b: bool = inj (yes): bool val r: bool = " +
           CCall{"abs", "bool", "Int32", "b", "bool", "Some Int32", "Pure"}.Text(),
       "bool", 1},
      // C sees a bool in a cell as 32 bits.
      {"val no: () false = obj false () val cell: (bool mut) tuple = obj (no) val x: real64 = "
       "2.0:r64 "
       "val _: real64 = " +
           CCall{"frexp", "real64, (bool mut) tuple", "Real64, Objptr", "x, cell", "real64",
                 "Some Real64"}
               .Text() +
           " val r: bool = #0 cell",
       "bool", 1},
  };
  for (const auto& [statements, type, bits] : cases) {
    EXPECT_EQ(BitsOf(type, statements, kGlobals), StrCat(bits)) << statements;
  }
}

TEST(Ssa2, GlobalsAreStaticWhereTheyCanBe) {
  const std::string text = Translate(Program("return ()", StrCat(kGlobals, R"(
      val small: (word8 mut) sequence = prim Array_alloc (one)
      val address: cpointer = prim CPointer_fromWord (eight)
      val state: cpointer = prim GC_state ()
      val pair: (cpointer, cpointer) tuple = obj (address, state)
      val limbs: (word64) sequence = #[0x0:w64, 0x1:w64]:w64v
      val big: intInf = prim WordVector_toIntInf (limbs)
      val sum: word64 = prim Word64_add (one, eight))")));
  EXPECT_THAT(text, HasSubstr("global @small: seq(mut i8) = seq.of 0\n"));
  EXPECT_THAT(text, HasSubstr("global @pair: record(ptr, ptr) = new 8, 0\n"));
  EXPECT_THAT(text, HasSubstr("global @big: any = any.from @limbs\n"));
  EXPECT_THAT(text, HasSubstr("%0 = add 1, 8\n  set[0] @sum, %0\n"));
}

TEST(Ssa2, WhatNeedsTheLibraryCallsIt) {
  const std::string runtime = "Runtime {mayGC = true, bytesNeeded = None}";
  const std::pair<std::string, const char*> cases[] = {
      {"val n: intInf = 1:ii val _: intInf = prim IntInf_add (n, n, zero)",
       "foreign @ingot_sml_integer_add(any, any) -> any collects"},
      {"val _: word64 = prim MLton_size (one)", "@ingot_sml_size(record(mut i64)) -> i64"},
      {"val _: unit = prim CPointer_setObjptr (null, one, text)",
       "@ingot_sml_store_object(ptr, seq(i8))"},
      {"val _: (word8) sequence = prim CPointer_getObjptr (null, one)",
       "@ingot_sml_load_sequence(ptr) -> any"},
      {"val _: t_0 = prim CPointer_getObjptr (null, one)", "@ingot_sml_load_object(ptr) -> t_0"},
      {"val t: thread = prim MLton_bogus () val _: unit = prim Thread_switchTo (t)",
       "@ingot_sml_thread_switch(any) collects"},
      {"val _: word32 = prim Thread_atomicState ()", "foreign @ingot_sml_atomic_state()"},
      {"val _: unit = prim Thread_atomicEnd ()", "= sub %"},
      {"val _: unit = prim MLton_installSignalHandler () val _: unit = prim Thread_atomicEnd ()",
       "ccall @ingot_sml_atomic_end()"},
      {"val _: cpointer = CSymbol {name = environ, cty = Some CPointer, symbolScope = external}",
       "foreign @environ()"},
      {CallBasis("GC_getCurrentThread"), "foreign @GC_getCurrentThread() collects"},
      {CallBasis("Posix_FileSys_Stat_stat"), "foreign @Posix_FileSys_Stat_stat()\n"},
      {"val b: word8 = 0x1:w8 val _: word16 = " +
           CCall{"f", "word8", "Int8", "b", "word16", "Some Word16", "Pure"}.Text(),
       "foreign @f(signed i8) -> i16 pure"},
      {"val _: word8 = " +
           CCall{"f", "cpointer", "CPointer", "null", "word8", "Some Word8", "Pure"}.Text(),
       "foreign @f(ptr) -> i8\n"},
      {"val _: (word8) sequence = " +
           CCall{"f", "", "", "", "(word8) sequence", "Some Objptr"}.Text(),
       "@ingot_sml_sequence_of(ptr) -> any"},
      {"val _: real64 = " +
           CCall{"<*>", "cpointer", "", "null", "real64", "Some Real64", "Pure"}.Text(),
       "foreign @ingot_sml_call_indirect_real() -> f64\n"},
      {"val _: unit = " + CCall{.target = "f", .kind = runtime}.Text(),
       "foreign @ingot_sml_call_reentrant_word() collects"},
  };
  for (const auto& [statements, expected] : cases) {
    EXPECT_THAT(Translate(Program(statements + " return ()", kGlobals)), HasSubstr(expected));
  }
}

TEST(Ssa2, AProgramPaysOnlyForWhatItUses) {
  const std::pair<std::string, const char*> cases[] = {
      {CallBasis("IEEEReal_setRoundingMode"), "dynamic_rounding"},
      {"val _: unit = prim MLton_installSignalHandler ()", "handles_signals"},
      {"val _: unit = prim Thread_copyCurrent ()", "reenters_stacks"}};
  const std::string plain =
      Translate(Program(CallBasis("IEEEReal_getRoundingMode") + " return ()"));
  for (const auto& [statement, setting] : cases) {
    EXPECT_THAT(Translate(Program(statement + " return ()")), HasSubstr(setting));
    EXPECT_THAT(plain, Not(HasSubstr(setting)));
  }
}

// The names of the functions of a program whose `main` never returns.
std::vector<std::string> FunctionsFor(uint32_t runtime_abi, absl::string_view last_transfer) {
  const std::string text = StrCat(R"(datatype bool = () true | () false
      val one: word32 = 0x1:w32
      fun main_0 (): {returns = None, raises = None} = L_0 ()
      block L_0 () val two: word32 = prim Word32_add (one, one) goto L_1 ()
      block L_1 () val _: unit = prim Thread_copyCurrent ()
        val four: word32 = prim Word32_add (two, two) )",
                                  last_transfer, "\nmain_0\n");
  const ir::Module module =
      ReadModule(Format::kSsa2, "in", text, {.runtime_abi = runtime_abi}).value();
  EXPECT_TRUE(ir::Verify(module).ok());
  std::vector<std::string> names;
  for (const ir::Function& function : module.functions) names.push_back(function.name);
  return names;
}

TEST(Ssa2, ThreadsStartInAFunctionIfTheRuntimeCanAndTheCopyIsInNoLoop) {
  using ::testing::ElementsAre;
  EXPECT_THAT(FunctionsFor(2, "bug"), ElementsAre("main_0", "main_0.rest", "main_0.start"));
  EXPECT_THAT(FunctionsFor(1, "bug"), ElementsAre("main_0"));
  EXPECT_THAT(FunctionsFor(2, "goto L_1 ()"), ElementsAre("main_0"));
}

TEST(Ssa2, AnOperationAndItsTestBecomeOne) {
  const std::pair<const char*, const char*> cases[] = {
      {"Word32_sub (a, b) val bad: bool = prim WordS32_subCheckP (a, b)", "ssub_checked %0, %1"},
      {"Word32_neg (a) val bad: bool = prim WordS32_negCheckP (a)", "ssub_checked 0, %0"},
      {"WordU32_mul (b, a) val bad: bool = prim WordU32_mulCheckP (a, b)", "umul_checked %0, %1"}};
  for (const auto& [statements, checked] : cases) {
    const std::string text = Translate(Program("return ()", StrCat(R"(
        fun f_0 (a: word32, b: word32): {returns = Some (word32), raises = Some ()} = L_0 ()
        block L_0 () val r: word32 = prim )",
                                                                   statements, R"(
          case bad of true => L_1 | false => L_2
        block L_1 () raise ()
        block L_2 () return (r))")));
    EXPECT_THAT(text, HasSubstr(StrCat("L_0:\n  ", checked, " to L_2 else L_1\n")));
    EXPECT_THAT(text, HasSubstr("L_2(%2: i32):\n  return %2\n"));
  }
}

TEST(Ssa2, MarkersKeepTheirSourcePositions) {
  const std::string text = Translate(Program(
      "prof Enter A.f my (*) file.sml: 12\r\nprof Leave A.f my (*) file.sml: 12\nreturn ()"));
  EXPECT_THAT(text, HasSubstr("enter[A.f] at \"my (*) file.sml\":12\n"));
}

TEST(Ssa2, ACallThatNeverComesBackLeavesItsMarkersAndItsFrame) {
  const std::string text = Translate(
      Program("prof Enter <main>\ncall dead f_0 ()",
              "fun f_0 (): {returns = None, raises = None} = L_0 () block L_0 () goto L_0 ()"));
  EXPECT_THAT(text, HasSubstr("leave[\"<main>\"]\n  tail_call @f_0()\n"));
}

TEST(Ssa2, AnErrorHasItsPosition) {
  const std::string word = "val w: word32 = 0x1:w32 ";
  const std::string list = "datatype t_0 = (word32) A_0 | () B_0";
  const std::string strings = "((word8) sequence) sequence";
  const MarkedFault faults[] = {
      {Program("¦(* (* *) return ()"), "the comment does not end"},
      {Program("val s: (word8) sequence = ¦\"open\nreturn ()"), "the string does not end"},
      {Program("val s: (word8) sequence = \"¦\\256\" return ()"), "not a valid escape"},
      {Program("val w: word8 = ¦0x100:w8 return ()"), "not a valid literal"},
      {Program("val w: word8 = ¦0x1:w16 return ()"), "not of the declared type"},
      {Program("val v: (word8) sequence = #[0x1:w8, ¦0x1:w16]:w8v"), "differ in width"},
      {Program("val v: (word8) sequence = ¦#[0x1:w8]:w16v"), "not a valid vector"},
      {Program("val n: intInf = ¦" + std::string(500'001, '1') + ":ii"), "more than 500000 digits"},
      {Program("val w ¦word8 = 0x1:w8 return ()"), "expected `:`, but found `word8`"},
      {Program("val w ¦\x01"), "but found `\\x01`"},
      {Program("val x: (word8, word8) ¦weak = y"), "`weak` takes one type"},
      {Program("val x: word8 = #¦0 $(a)"), "takes a sequence and an index"},
      {Program("val p: cpointer = CSymbol ¦{}"), "has no `name`"},
      {Program("val _: unit = prim CFunction ¦{} ()"), "has no `target`"},
      {Program("¦jump L_0 ()"), "expected a statement or a transfer"},
      {"val x: unit = obj (¦", "the end of the file"},
      {"¦", "the name of the main function"},
      {"¦main_0 more", "expected `datatype`, `val` or `fun`"},
      {"¦main_0", "the function `main_0` is not declared"},
      {"datatype t_0 = ¦(word8) tuple", "a constructor's fields and then its name"},
      {"datatype bool = () ¦maybe main_0", "cannot belong to `bool`"},
      {"datatype t_0 = datatype ¦t_0 = main_0", "the datatype `t_0` is declared twice"},
      {"datatype ¦t_0 = () A_0 | () A_0 main_0", "the constructor `A_0` is declared twice"},
      {Program("bug", word + "val ¦w: word32 = 0x1:w32"), "the global `w` is declared twice"},
      {Program("bug", "val a: word8 = ¦b"), "the variable `b` is not defined"},
      {Program("bug", word + "val a: word8 = ¦w"), "not of the declared type"},
      {Program("bug", "val a: word8 = b val b: word8 = ¦a"), "`a` depends on itself"},
      {Program("val x: ¦t_9 = y return ()"), "the type `t_9` is not declared"},
      {Program("val x: () ¦A_9 = y return ()"), "the constructor `A_9` is not declared"},
      {Program("return (¦x_7)"), "the variable `x_7` is not defined"},
      {Program("goto ¦L_7 ()"), "the label `L_7` is not defined"},
      {Program("return () block ¦L_0 () bug"), "the label `L_0` is defined twice"},
      {Program(word + "val ¦w: word32 = 0x2:w32 return ()"), "`w` is defined twice"},
      {Program(word + "val x: word8 = ¦w return ()"), "is of type i32, but is declared as i8"},
      {Program("call tail ¦main_0 ()"), "cannot be called"},
      {Program("val x: (word8) ¦A_0 = y return ()", list), "is declared with other fields"},
      {Program("val x: (word32) A_0 = ¦obj A_0 () return ()", list), "expected 1 fields"},
      {Program("val x: t_0 = prim MLton_bogus () val y: word32 = ¦#0 x return ()", list),
       "until a case has found its constructor"},
      {Program(word + "case w of ¦B_0 => L_0", list), "not of the tested value's type"},
      {Program(word + "¦case8 w of 0x1:w8 => L_0"), "not of the tested value's type"},
      {Program("val x: t_0 = prim MLton_bogus () case x of A_0 => ¦L_1 block L_1 (y: t_0) bug",
               list),
       "does not take this constructor's object"},
      {Program("val b: bool = prim MLton_bogus () ¦case b of true => L_0 | true => L_0"),
       "a case is repeated"},
      {Program("val _: unit = prim ¦World_save () return ()"), "`World_save` is not supported"},
      {Program(word + "val x: word32 = prim ¦Word32_add (w) return ()"), "takes 2 arguments"},
      {Program(word + "val x: word8 = prim ¦Word8_neg (w) return ()"), "takes i8, but has i32"},
      {Program(CallBasis("¦MinGW_getTempPath") + " return ()"),
       "`MinGW_getTempPath` is not supported"},
      {Program("val p: cpointer = ¦CSymbol {name = GC_saveWorld, symbolScope = private} return ()"),
       "`GC_saveWorld` is not supported"},
      {Program(word + "val _: unit = ¦" + CCall{"f", "", "", "w"}.Text() + " bug"),
       "do not match the C function's prototype"},
      {Program(word + "val _: unit = ¦" + CCall{"f", "word8", "Int8", "w"}.Text() + " bug"),
       "argument 1 is not of the C function's type"},
      {Program("val a: " + strings + " = seq () val _: unit = ¦" +
               CCall{"f", strings, "Objptr", "a"}.Text() + " bug"),
       "holds arrays or strings is not supported"},
      // The verifier finds these.
      {Program(word + "val t: (word32) tuple = obj (w) ¦upd #0 t := w return ()"), "mutable"},
      {Program(word + "val t: (word32) tuple = obj (w) val x: word32 = ¦#1 t return ()"), "field"},
      {Program(word + "¦call tail f_0 (w)",
               "fun f_0 (x: word8): {returns = Some (), raises = None} = L_0 () block L_0 () bug"),
       "i8"},
      {Program("prof Enter f a.sml: 1\n¦prof Leave g a.sml: 2\nreturn ()"), "leave"},
      {Program("return ()", word + "val t: (word8) tuple = ¦obj (w)"), "i8"},
  };
  for (const MarkedFault& fault : faults) ExpectFault(Format::kSsa2, fault);
}

TEST(Ssa2, DeepTypesAreRefused) {
  EXPECT_THAT(Translate("val x: " + std::string(100'000, '(')),
              HasSubstr("types nest more than 500 deep"));
}

RC_GTEST_PROP(Ssa2, DamageGivesADiagnosticOrAValidModule, (char byte)) {
  std::string text =
      Fixture(*rc::gen::element<std::string>("literals", "names", "objects", "overflow"));
  text[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()))] = byte;
  const absl::StatusOr<ir::Module> module = ReadModule(Format::kSsa2, "in", text);
  if (module.ok()) {
    RC_ASSERT(ir::Verify(*module).ok());
  } else {
    RC_ASSERT(DiagnosticOf(module.status()).value().line > 0u);
  }
}

// The variants of the program's first datatype after `bool`.
std::vector<ir::Variant> VariantsOf(absl::string_view datatype) {
  const ir::Module module = ReadModule(Format::kSsa2, "in", Program("return ()", datatype)).value();
  for (const ir::TypeId id : module.types.ids()) {
    if (module.types.kind(id) == ir::TypeKind::kSum) return module.types[id].variants;
  }
  return {};
}

TEST(Constructors, HaveOneOrderHoweverTheyAreListed) {
  EXPECT_EQ(VariantsOf("datatype t_0 = () B_0 | (word8) A_1 | (word32) A_0"),
            VariantsOf("datatype t_0 = (word32) A_0 | () B_0 | (word8) A_1"));
}

TEST(Constructors, OfExceptionsKeepTheirNumbersAmongOthers) {
  const auto few = VariantsOf("datatype exn_0 = () Size_0");
  const auto more = VariantsOf("datatype exn_3 = () Size_7 | (word8) Added_0 | (word8) Added_1");
  ASSERT_TRUE(few[0].number.has_value());
  EXPECT_EQ(more[2].number, few[0].number);
  EXPECT_NE(more[0].number, more[1].number);
}

}  // namespace
}  // namespace ingot::formats
