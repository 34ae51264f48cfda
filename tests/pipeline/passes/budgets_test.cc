// Inputs that would make a pass's output grow faster than they do, and what the pass does instead.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "pipeline/interpreter/interpreter.h"
#include "pipeline/passes/walks.h"
#include "tests/pipeline/passes/run_passes.h"

namespace ingot::tests {
namespace {

using absl::StrCat;

// `count` copies of a text, in which $i is the copy's number and $n the next.
std::string Repeat(size_t count, absl::string_view text) {
  std::string copies;
  for (size_t index = 0; index < count; ++index) {
    copies += absl::StrReplaceAll(text, {{"$i", StrCat(index)}, {"$n", StrCat(index + 1)}});
  }
  return copies;
}

size_t WeightOf(const ir::Module& module) {
  size_t weight = 0;
  for (const ir::Function& function : module.functions) weight += passes::WeightOf(function);
  for (const ir::Global& global : module.globals) {
    weight += global.args.size() + global.bytes.size();
  }
  return weight;
}

// A program before and after some passes.
struct Outcome {
  Outcome(absl::string_view passes, absl::string_view text)
      : before(Read("the input", text).value()), after(before) {
    const absl::StatusOr<driver::RunResult> result = RunOn(after, passes);
    EXPECT_EQ(result.status(), absl::OkStatus());
    if (!result.ok()) return;
    for (const driver::PassRun& pass : result->passes) {
      for (const auto& [name, count] : pass.changes) changes[name] += count;
    }
  }

  size_t Growth() const { return WeightOf(after) / WeightOf(before); }

  ir::Module before, after;
  std::map<std::string, uint64_t> changes;
};

int StatusOf(const ir::Module& module) {
  const auto result = ir::Interpret(module, {}).value();
  EXPECT_FALSE(result.trap.has_value());
  return result.exit_status;
}

// Each arm of a loop's switch passes a count on to the next local.
std::string RelayOfLocals(size_t count) {
  return StrCat("entry @main\nfunc @main() -> i32 {\n", Repeat(count + 1, "local $r$i: i32\n"),
                "jump loop(0)\nloop(%at: i64):\nswitch %at { ", Repeat(count, "$i: arm$i, "),
                "default: done }\n",
                Repeat(count,
                       "arm$i:\n%a$i = local.get[$r$i]\n%b$i = add %a$i, 1\n"
                       "local.set[$r$n] %b$i\njump loop($n)\n"),
                "done:\n%last = local.get[$r", count, "]\nreturn %last\n}");
}

TEST(BuildSsaBudget, KeepsLocalsWithCostlyJoinsInTheHeap) {
  Outcome outcome("build-ssa", RelayOfLocals(900));
  EXPECT_EQ(outcome.changes["kept-in-heap"], 900);
  EXPECT_EQ(outcome.changes["locals"], 1);  // The first is never written.
  EXPECT_LT(outcome.Growth(), 2);
  EXPECT_EQ(StatusOf(outcome.after), StatusOf(outcome.before));
}

TEST(BuildSsaBudget, DoesNotHoldWhereFramesAreCopied) {
  Outcome outcome("build-ssa(growth=0)", "reenters_stacks\n" + RelayOfLocals(20));
  EXPECT_EQ(outcome.changes["locals"], 21);
  EXPECT_EQ(outcome.changes["kept-in-heap"], 0);
}

TEST(PeelLoopsBudget, LeavesTheFunctionAsItWas) {
  constexpr char kLoop[] = R"(
entry @main
func @slow() { return }
func @main() -> i32 {
  jump loop(0)
loop(%at: i32):
  %next = add %at, 1
  switch %at { 3: rare, 9: done, default: loop(%next) }
rare:
  call @slow() to loop(%next)
done:
  return %next
})";
  EXPECT_EQ(Outcome("peel-loops", kLoop).changes["peeled-loops"], 1);
  const Outcome outcome("peel-loops(growth=0)", kLoop);
  EXPECT_THAT(outcome.changes, testing::IsEmpty());
  EXPECT_EQ(WeightOf(outcome.after), WeightOf(outcome.before));
  EXPECT_EQ(StatusOf(outcome.after), 10);
}

std::string ReferencesAcrossCalls(size_t count, absl::string_view stage) {
  return StrCat("stage ", stage, "\nimport func @make() -> ref\nimport func @take(ref)\n",
                "export func @f() {\n", Repeat(count, "%r$i = call @make()\n"),
                Repeat(count, "call @take(%r$i)\n"), "return\n}");
}

TEST(LiveValuesBudget, BoundsFrames) {
  constexpr char kPasses[] = "gc-roots,check-gc-invariants";
  EXPECT_EQ(Outcome(kPasses, ReferencesAcrossCalls(100, "checked")).changes["kept-in-heap"], 0);
  Outcome outcome(kPasses, ReferencesAcrossCalls(2000, "checked"));
  EXPECT_EQ(outcome.changes["kept-in-heap"], 2000);
  EXPECT_LT(outcome.Growth(), 10);
}

TEST(LiveValuesBudget, LetsACrowdedFunctionBeSplit) {
  Outcome outcome("split-functions", ReferencesAcrossCalls(2000, "laid_out"));
  EXPECT_EQ(outcome.changes["kept-in-heap"], 2000);
  EXPECT_GT(outcome.changes["pieces"], 10);
  for (const ir::Function& piece : outcome.after.functions) {
    EXPECT_LE(piece.signature.params.size(), 2);
  }
}

TEST(LiveValuesBudget, DoesNotHoldWhereFramesAreCopied) {
  const std::string text = "reenters_stacks\n" + ReferencesAcrossCalls(10, "checked");
  EXPECT_EQ(Outcome("gc-roots(max-live=0)", text).changes["kept-in-heap"], 0);
}

TEST(LiveValuesBudget, DoesNotHoldWhereAnAddressIsLent) {
  Outcome outcome("gc-roots(max-live=0),check-gc-invariants", R"(stage checked
import func @work()
func @borrow(%address: ptr, %object: ref) -> ref {
  ptr.store %address, 1
  call @work()
  return %object
}
export func @lend(%object: ref) -> ref {
  %address = obj.address[8] %object
  tail_call @borrow(%address, %object)
})");
  EXPECT_EQ(outcome.changes["kept-in-heap"], 0);
  EXPECT_EQ(outcome.changes["spills"], 1);
}

TEST(SplitFunctionsBudget, SharesReturnsBesideAWideExit) {
  const std::string zeros = Repeat(99, "0, ") + "0";
  Outcome outcome(
      "split-functions",
      StrCat("stage laid_out\nexport func @f(%x: i64) -> i64 {\n", "switch %x { -1: wide(", zeros,
             "), default: step0 }\n",
             Repeat(3000, "step$i:\nswitch %x { $i: out$i, default: step$n }\nout$i:\nreturn $i\n"),
             "step3000:\njump wide(", zeros, ")\nwide(", Repeat(99, "%p$i: i64, "),
             "%last: i64):\nreturn %last\n}"));
  EXPECT_GT(outcome.changes["pieces"], 10);
  EXPECT_LT(outcome.Growth(), 3);
}

TEST(SplitFunctionsBudget, BoundsTheExitsThatPiecesPassOn) {
  const auto growth = [](size_t count) {
    const std::string text = StrCat(
        "stage laid_out\nexport func @f(%x: i64) -> i64 {\nswitch %x { ",
        Repeat(count, "$i: out$i, "), "default: step0 }\n",
        Repeat(count, "step$i:\nswitch %x { -$n: out$i, default: step$n }\nout$i:\nreturn $i\n"),
        "step", count, ":\nreturn -1\n}");
    return Outcome("split-functions(size=20)", text).Growth();
  };
  EXPECT_LT(growth(3000), 1.5);
}

TEST(InlineBudget, CountsParametersAsSize) {
  Outcome outcome("inline",
                  StrCat("func @wide(%x: i64) -> i64 {\njump next(", Repeat(1000, "$i, "),
                         "%x)\nnext(", Repeat(1000, "%p$i: i64, "), "%y: i64):\nreturn %y\n}\n",
                         "export func @f(%v0: i64) -> i64 {\n",
                         Repeat(100, "%v$n = call @wide(%v$i)\n"), "return %v100\n}"));
  EXPECT_EQ(outcome.changes["small-calls"], 0);
}

TEST(InlineBudget, StopsCopyingIntoACaller) {
  Outcome outcome(
      "inline",
      StrCat("entry @main\nfunc @next(%c0: i32) -> i32 {\n", Repeat(100, "%c$n = copy %c$i\n"),
             "%y = add %c100, 1\nreturn %y\n}\n", "func @main() -> i32 {\n%v0 = copy i32 0\n",
             Repeat(2000, "%v$n = call @next(%v$i)\n"), "return %v2000\n}"));
  EXPECT_THAT(outcome.changes["small-calls"], testing::AllOf(testing::Gt(100), testing::Lt(1000)));
  EXPECT_LT(outcome.Growth(), 12);
  EXPECT_EQ(StatusOf(outcome.after), StatusOf(outcome.before));
}

TEST(InlineBudget, CopiesNeitherAWideEdgeNorAHugeName) {
  const std::string name(1000, 'n');
  Outcome outcome(
      "inline",
      StrCat("entry @main\nfunc @pick(%x: i64) -> i32 {\nswitch %x { ", Repeat(200, "$i: out$i, "),
             "default: ", name, " }\n", Repeat(200, "out$i:\nreturn $i\n"), name,
             ":\nreturn 0\n}\nfunc @main() -> i32 {\ncall @pick(7) to done(", Repeat(200, "$i, "),
             "5)\ndone(%picked: i32, ", Repeat(200, "%p$i: i32, "),
             "%last: i32):\n%sum = add %picked, %last\nreturn %sum\n}"));
  EXPECT_EQ(outcome.changes["only-calls"], 1);
  EXPECT_LT(outcome.Growth(), 2);
  EXPECT_EQ(StatusOf(outcome.after), 12);
  EXPECT_THAT(formats::WriteText(outcome.after), testing::Not(testing::HasSubstr(name)));
}

TEST(DirectCallsBudget, StopsBypassingStubs) {
  Outcome outcome("direct-calls",
                  StrCat("type Fn = closure()\nimport func @work()\nfunc @wrapper() stub {\n",
                         Repeat(150, "call @work()\n"), "return\n}\nexport func @f() {\n",
                         Repeat(2000, "call @wrapper()\n"), "return\n}"));
  EXPECT_GT(outcome.changes["bypassed-stubs"], 100);
  EXPECT_LT(outcome.Growth(), 15);
}

TEST(UnboxFreeVarsBudget, LeavesASetWithManyProjectionsAndPlaces) {
  // Every field holds the same, so all the projections could become one variable.
  const std::string text =
      StrCat("type Row = record(", Repeat(100, "i64, "), "i64)\ntype Env = captures(Row)\n",
             "type Fn = closure() -> i64\nimport func @keep(Fn)\n",
             "func @sum(%env: Env) -> i64 {\n%row = get[0] %env\n%s0 = get[100] %row\n",
             Repeat(100, "%f$i = get[$i] %row\n%s$n = add %s$i, %f$i\n"), "return %s100\n}\n",
             "export func @f(%x: i64) {\n%row: Row = new ", Repeat(100, "%x, "), "%x\n",
             Repeat(100, "%e$i: Env = new %row\n%c$i: Fn = closure @sum(%e$i)\ncall @keep(%c$i)\n"),
             "return\n}");
  EXPECT_EQ(Outcome("unbox-free-vars(max-projections=100)", text).changes["projections"], 101);
  EXPECT_EQ(Outcome("unbox-free-vars", text).changes["projections"], 0);
}

TEST(ConvertClosuresBudget, RemembersTheClosuresOfALargeSetInATable) {
  Outcome outcome(
      "convert-closures",
      StrCat("entry @main\ntype Env = captures(i32)\ntype Fn = closure() -> i32\n",
             Repeat(300,
                    "func @m$i(%env: Env) -> i32 {\n%x = get[0] %env\n%y = add %x, $i\n"
                    "return %y\n}\n"),
             "func @main() -> i32 {\n",
             Repeat(300, "%e$i: Env = new $i\n%c$i: Fn = closure @m$i(%e$i)\n"),
             "%again: Fn = closure @m7(%e7)\n%other: Fn = closure @m8(%e7)\n",
             "%is_one = same %again, %c7\n%is_other = same %again, %other\n",
             "%is_right = select %is_other, false, %is_one\n",
             "%result = call_indirect %other()\n%status = select %is_right, %result, 0\n",
             "return %status\n}"));
  EXPECT_EQ(outcome.changes["tabled"], 300);
  EXPECT_LT(outcome.Growth(), 10);
  EXPECT_EQ(StatusOf(outcome.after), 15);
}

TEST(InstrumentProfileBudget, ShortensTheStacksOfADeepNest) {
  const auto nest = [](size_t depth) {
    return Outcome(
        "instrument-profile(stack)",
        StrCat("stage checked\nsource s\nexport func @f() {\n",
               Repeat(depth, "enter[s]\ncount[s]\n"), Repeat(depth, "leave[s]\n"), "return\n}"));
  };
  EXPECT_EQ(nest(300).changes["shortened-stacks"], 0);
  Outcome deep = nest(5000);
  EXPECT_GT(deep.changes["shortened-stacks"], 0);
  EXPECT_LT(deep.Growth(), 400);
}

TEST(InstrumentProfileBudget, BoundsTheStaticCalls) {
  const auto growth = [](size_t count) {
    const std::string text = StrCat(
        "stage checked\n",
        Repeat(count,
               "source s$i\nfunc @f$i() {\nenter[s$i]\ncall @all()\nleave[s$i]\nreturn\n}\n"),
        "export func @all() {\n", Repeat(count, "call @f$i()\n"), "return\n}");
    return Outcome("instrument-profile(growth=4)", text).Growth();
  };
  EXPECT_LT(growth(1000), 40);
}

}  // namespace
}  // namespace ingot::tests
