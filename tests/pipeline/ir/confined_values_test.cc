// Which values are confined, where they are needed, and what the verifier lets them do.
#include "pipeline/ir/confined_values.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "pipeline/formats/formats.h"

namespace ingot::ir {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr char kDeclarations[] = R"(
}
stage laid_out
global @text: ref = "abc"
foreign @make() -> by_value record(i64, i64)
foreign @use(ptr)
foreign @sort(ptr) collects
import func @elsewhere(ptr) -> ptr
func @idle() {
  return
}
func @reads(%borrowed: ptr) -> ptr {
  %read: ptr = ptr.load %borrowed
  return %read
}
func @passes_on(%unused: i64, %passed: ptr) -> ptr {
  tail_call @reads(%passed)
}
func @reads_late(%late: ptr) -> ptr {
  call @idle()
  %read: ptr = ptr.load %late
  return %read
}
func @forwards(%holder: ref) -> ptr {
  tail_call @gives(%holder)
}
func @gives(%holder: ref) -> ptr {
  %given = obj.address[8] %holder
  return %given
}
)";

constexpr FunctionId kSubject{0};

absl::StatusOr<Module> Read(absl::string_view body) {
  return formats::ReadModule(
      formats::Format::kText, "test.ing",
      absl::StrCat("export func @f(%object: ref, %flag: bool, %code: ptr) -> ptr raises ptr {\n",
                   "%inner = obj.address[8] %object\n%framed = ccall @make()\n", body,
                   kDeclarations));
}

std::string FaultOf(absl::string_view body) { return std::string(Read(body).status().message()); }

class Analyzed {
 public:
  Analyzed(absl::string_view body, Confinement confinement)
      : module_(Read(body).value()), confined_(module_, function(), confinement) {}

  bool escapes() const { return confined_.escapes(); }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const ValueId value : function().values.ids()) {
      if (confined_.Has(value)) names.push_back(function().value_names[value]);
    }
    return names;
  }

  // For each block, a letter for each point: the first of the needed value's name, or a dot.
  std::vector<std::string> Needs() const {
    std::vector<std::string> needs;
    for (const Block& block : function().blocks) {
      needs.emplace_back();
      for (const ValueId value : confined_.NeededIn(block)) {
        needs.back() += value.valid() ? function().value_names[value][0] : '.';
      }
    }
    return needs;
  }

 private:
  const Function& function() const { return module_.functions[kSubject]; }

  const Module module_;
  const ConfinedValues confined_;
};

TEST(ConfinedValues, FollowArithmeticAndParametersButNotLoadsOrTests) {
  constexpr char kBody[] = R"(
    %field = ptr.add %framed, 8
    %loaded: ptr = ptr.load %field
    %bits: i64 = bitcast %inner
    %is_null = eq %bits, 0
    %static = obj.address[8] @text
    %either = select %is_null, %static, %field
    sadd_checked %bits, 1 to loop(%static) else done
  loop(%exact: i64, %carried: ptr):
    if %flag then loop(0, %framed) else done
  done:
    return %loaded)";
  using testing::UnorderedElementsAre;
  EXPECT_THAT(Analyzed(kBody, Confinement::kFrame).Names(),
              UnorderedElementsAre("framed", "field", "either", "carried"));
  EXPECT_THAT(Analyzed(kBody, Confinement::kObject).Names(),
              UnorderedElementsAre("inner", "bits", "exact"));
  EXPECT_THAT(Analyzed(kBody, Confinement::kEither).Names(), testing::SizeIs(7));
}

TEST(ConfinedValues, AreNeededUpToTheirLastUse) {
  const Analyzed analyzed(R"(
    %first: ptr = ptr.load %framed
    ccall @use(%inner)
    %again = obj.address[8] %object
    ccall @use(%again)
    return %first)",
                          Confinement::kEither);
  EXPECT_THAT(analyzed.Needs(), ElementsAre(".iii.a.."));
}

TEST(ConfinedValues, AreNeededAroundALoopAndOnlyOnPathsToAUse) {
  const Analyzed analyzed(R"(
    jump loop
  loop:
    %step = ptr.add %inner, 1
    if %flag then body else done
  body:
    ccall @use(%step)
    jump loop
  done:
    return %code)",
                          Confinement::kObject);
  EXPECT_THAT(analyzed.Needs(), ElementsAre(".iii", "iii", "iii", ".."));
}

TEST(ConfinedValues, EscapeIntoMemoryAndFromTheFrameIntoCallees) {
  const auto escapes = [](absl::string_view line) {
    return Analyzed(absl::StrCat(line, "\nreturn %code"), Confinement::kEither).escapes();
  };
  EXPECT_TRUE(escapes("ptr.store %code, %framed"));
  EXPECT_TRUE(escapes("%box = obj.new %inner"));
  EXPECT_TRUE(escapes("ccall @use(%framed)"));
  EXPECT_TRUE(escapes("%read = call @reads(%framed)"));
  EXPECT_FALSE(escapes("ptr.store %framed, %code"));
  EXPECT_FALSE(escapes("ccall @use(%inner)"));
  EXPECT_FALSE(escapes("%read = call @reads(%inner)"));
}

TEST(Loans, FollowChainsOfCallsAndReturns) {
  SerialExecutor executor;
  const Loans loans(Read("%lent = call @forwards(%object)\ntail_call @passes_on(0, %lent)").value(),
                    executor);
  const auto none = IsEmpty();
  const auto first = ElementsAre(0);
  EXPECT_THAT(loans.params, ElementsAre(none, none, none, first, ElementsAre(1), none, none, none));
  EXPECT_THAT(loans.results, ElementsAre(none, none, none, none, none, none, first, first));
}

TEST(Verifier, AcceptsAddressesThatStayGood) {
  for (const char* body : {
           "call @idle()\n%read: ptr = ptr.load %framed\nreturn %read",
           "%read = call @reads_late(%framed)\nreturn %read",
           "%read = call @elsewhere(%framed)\nreturn %read",
           "ccall @use(%code)\nccall @sort(%inner)\nreturn %code",
           "tail_call @passes_on(0, %inner)",
           "%static = obj.address[8] @text\ncall @idle()\nreturn %static",
           "return %code\nunreached:\nreturn %framed",
       }) {
    EXPECT_EQ(FaultOf(body), "") << body;
  }
}

TEST(Verifier, KeepsAnAddressInItsFrame) {
  for (const char* body : {
           "return %framed",
           "raise %framed",
           "tail_call @reads(%framed)",
           "%field = ptr.add %framed, 8\ntail_call @elsewhere(%field)",
           "if %flag then done(%code) else done(%framed)\ndone(%either: ptr):\nreturn %either",
       }) {
    EXPECT_THAT(FaultOf(body), HasSubstr("points into the frame")) << body;
  }
}

TEST(Verifier, KeepsAnAddressInAnObjectFromTheCollector) {
  for (const char* body : {
           "call @idle()\nccall @use(%inner)\nreturn %code",
           "ccall @sort(%inner)\nccall @use(%inner)\nreturn %code",
           "%made = obj.new_sequence[0, 1, 0] 9\nccall @use(%inner)\nreturn %code",
           "call @idle() to next(%inner)\nnext(%kept: ptr):\nreturn %code",
           "jump loop\nloop:\nccall @use(%inner)\ncall @idle() to loop",
           "tail_call @reads_late(%inner)",
           "%lent = call @forwards(%object)\ncall @idle()\nccall @use(%lent)\nreturn %code",
       }) {
    EXPECT_THAT(FaultOf(body), HasSubstr("outlives this safepoint")) << body;
  }
  EXPECT_THAT(FaultOf("return %inner"), HasSubstr("unknown caller"));
  EXPECT_THAT(FaultOf("tail_call @forwards(%object)"), HasSubstr("unknown caller"));
  EXPECT_THAT(FaultOf("raise %inner"), HasSubstr("cannot be raised"));
  EXPECT_THAT(FaultOf("tail_call @elsewhere(%inner)"), HasSubstr("can only be lent"));
  EXPECT_THAT(FaultOf("tail_call_indirect[code(ptr) -> ptr] %code(%inner)"),
              HasSubstr("can only be lent"));
}

TEST(Verifier, NamesTheValueAndTheLine) {
  EXPECT_THAT(FaultOf("call @idle()\nccall @use(%inner)\nreturn %code"),
              testing::AllOf(HasSubstr("test.ing:4:"), HasSubstr("%inner")));
}

}  // namespace
}  // namespace ingot::ir
