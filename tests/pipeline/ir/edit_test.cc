// Building and editing functions. An edit must leave random programs valid, and their output alone.
#include "pipeline/ir/edit.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "pipeline/interpreter/interpreter.h"
#include "pipeline/ir/builder.h"
#include "pipeline/ir/graph.h"
#include "pipeline/ir/verifier/verifier.h"
#include "tests/pipeline/ir/read.h"
#include "tests/random/generator.h"

namespace ingot::ir {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr char kCountdown[] = R"(
  func @countdown(%start: i64) -> i64 {
    local $last: i64
    jump loop(%start)
  loop(%count: i64):
    %less = sub %count, 1
    local.set[$last] %less
    %is_over = eq %less, 0
    if %is_over then done else again
  again:
    jump loop(%less)
  never:
    unreachable
  done:
    return %start
  })";

TEST(Builder, InfersTypesAndMakesAValidFunction) {
  Module module;
  const GlobalId limit =
      module.globals.Add({.name = "limit", .type = kI32, .args = {Value::Constant(kI32, 9)}});
  module.source_files = {"a.sml"};
  const FunctionId id = module.functions.Add({});
  Function& function = module.functions[id];
  function.name = "f";
  function.signature = {{kI32}, {kI64}};
  Builder builder(module, function);
  builder.SetBlock(builder.AddBlock({kI32}));
  builder.SetPosition({.line = 3});
  const BlockId done = builder.AddBlock({kI64}, "done");
  const ValueId x = builder.Param(kEntryBlock, 0);
  const ValueId is_less = builder.Emit(Op::kSLt, {x, builder.GlobalValue(limit)});
  const ValueId wide = builder.Emit(Op::kSExt, kI64, {x});
  EXPECT_EQ(function.TypeOf(is_less), kBool);
  EXPECT_FALSE(builder.Emit(Op::kKeepAlive, {x}).valid());
  builder.Branch(is_less, {done, {wide}}, {done, {builder.Constant(kI64, 0)}});
  builder.SetBlock(done);
  builder.Terminate(Op::kReturn, {builder.Param(done, 0)});
  EXPECT_EQ(Verify(module), absl::OkStatus());
  EXPECT_EQ(function.blocks[done].terminator.position.line, 3);
  EXPECT_EQ(builder.Constant(kI8, 257), builder.Constant(kI8, 1));

  builder.Emit(Op::kAdd, {x, wide});
  EXPECT_EQ(Verify(module).message(), "`add` needs i32 as operand 2, but it is i64");
}

class EditTest : public testing::Test {
 protected:
  Module module_ = MustRead(kCountdown);
  Function& function_ = module_.functions.front();
  const BlockId loop_ = BlockNamed(function_, "loop");
  const BlockId again_ = BlockNamed(function_, "again");
  const BlockId done_ = BlockNamed(function_, "done");
};

TEST_F(EditTest, ACloneInOneFunctionSharesWhatItDoesNotDefine) {
  const Clone clone = CloneBlocks(function_, {loop_, again_}, function_);
  const Block& loop = function_.blocks[clone.first];
  const BlockId again(clone.first.index + 1);
  EXPECT_NE(loop.params, function_.blocks[loop_].params);
  EXPECT_THAT(loop.instructions[0].args, ElementsAre(loop.params[0], function_.Constant(kI64, 1)));
  EXPECT_EQ(loop.instructions[1].local(), 0);
  EXPECT_EQ(loop.terminator.edges[0].target, done_);
  EXPECT_EQ(loop.terminator.edges[1].target, again);
  const Edge& back = function_.blocks[again].terminator.edges[0];
  EXPECT_EQ(back.target, clone.first);
  EXPECT_THAT(back.args, ElementsAre(loop.instructions[0].result));
  EXPECT_THAT(clone.inputs, IsEmpty());
  EXPECT_EQ(Verify(module_), absl::OkStatus());
}

TEST_F(EditTest, ACloneCanLeadItsEdgesElsewhere) {
  CloneBlocks(function_, {loop_, again_}, function_, {.targets = {{loop_, loop_}}});
  EXPECT_EQ(function_.blocks.back().terminator.edges[0].target, loop_);
}

TEST_F(EditTest, ACloneInAnotherFunctionListsItsInputsAndGetsItsOwnLocals) {
  Function other;
  other.locals = {kF32};
  const Clone clone =
      CloneBlocks(function_, {loop_, again_, done_}, other, {.keep_value_names = true});
  ASSERT_THAT(clone.inputs, SizeIs(1));
  EXPECT_EQ(clone.inputs[0].first, ValueNamed(function_, "start"));
  EXPECT_EQ(clone.inputs[0].second, ValueNamed(other, "start"));
  EXPECT_THAT(other.locals, ElementsAre(kF32, kI64));
  EXPECT_EQ(other.blocks[clone.first].instructions[1].local(), 1);
  EXPECT_EQ(other.blocks[clone.first].instructions[0].args[1], other.Constant(kI64, 1));
}

TEST_F(EditTest, UnreachableBlocksGoAndTheRestKeepTheirOrder) {
  EXPECT_EQ(RemoveUnreachableBlocks(function_), 1);
  EXPECT_EQ(RemoveUnreachableBlocks(function_), 0);
  EXPECT_LT(BlockNamed(function_, "again"), BlockNamed(function_, "done"));
  EXPECT_EQ(Verify(module_), absl::OkStatus());
}

TEST_F(EditTest, CompactingDropsUnusedValuesAndKeepsNames) {
  const size_t used = function_.values.size();
  function_.NewVariable(kI8);
  Compact(function_);
  EXPECT_LE(function_.values.size(), used);
  EXPECT_EQ(ReversePostorder(function_), AllBlocks(function_));
  EXPECT_EQ(ValueNamed(function_, "start"), ValueId(0));
}

TEST_F(EditTest, ReplacingUsesFollowsChains) {
  const ValueId start = ValueNamed(function_, "start"), count = ValueNamed(function_, "count");
  IdVector<ValueId, ValueId> replacements(function_.values.size());
  replacements[ValueNamed(function_, "less")] = count;
  replacements[count] = start;
  ReplaceUses(function_, replacements);
  EXPECT_THAT(function_.blocks[again_].terminator.edges[0].args, ElementsAre(start));
  EXPECT_THAT(function_.blocks[loop_].params, ElementsAre(count));
}

TEST(RemoveUnusedDeclarations, KeepsWhatTheEntryAndTheExportsReach) {
  Module module = MustRead(R"(
    entry @main
    foreign @dead_foreign()
    foreign @live_foreign(code())
    global @dead_global: code() = code @dead
    global @live_global: code() = code @in_global
    export global @exported: i64 = 1
    func @dead() { tail_call @dead() }
    func @in_global() { return }
    func @for_c() c_name "for_c" { return }
    func @main() {
      ccall @live_foreign(@live_global)
      tail_call @in_global()
    })");
  SerialExecutor executor;
  EXPECT_EQ(RemoveUnusedDeclarations(module, executor), 3);
  EXPECT_EQ(RemoveUnusedDeclarations(module, executor), 0);
  EXPECT_EQ(Verify(module), absl::OkStatus());
  EXPECT_EQ(module.functions[module.entry].name, "main");
  EXPECT_THAT(formats::WriteText(module), testing::Not(testing::HasSubstr("dead")));
}

TEST(FreshNames, AvoidWhatTheModuleHasAndWhatWasTaken) {
  const Module module = MustRead(R"(
    type "f.2" = record()
    global @f.1: i64 = 0
    func @f() { return })");
  FreshNames names(module);
  EXPECT_EQ(names.Take("g"), "g");
  EXPECT_THAT(names.Take("g"), testing::StartsWith("g."));
  EXPECT_EQ(names.TakeNumbered("f", 1), "f.3");
  EXPECT_EQ(FreshNames(module, FreshNames::Avoid::kSymbols).TakeNumbered("f", 1), "f.2");
}

// What a program prints, up to its end or its first call of the seed's own C library.
std::string Output(const Module& module) {
  std::string output;
  const auto result = Interpret(module, {.output = &output});
  return output + (result->trap ? result->trap->message : "");
}

void SplitEverything(Function& function) {
  for (const BlockId id : function.blocks.ids()) {
    const size_t edges = function.blocks[id].terminator.edges.size();
    for (size_t edge = 0; edge < edges; ++edge) SplitEdge(function, id, edge);
    SplitBlock(function, id, function.blocks[id].instructions.size() / 2);
  }
}

// Leaves the entry block with only a jump, to a copy of the whole body.
void RunACopy(Function& function) {
  const Function original = function;
  const Clone clone = CloneBlocks(original, AllBlocks(original), function);
  Block& entry = function.blocks[kEntryBlock];
  entry.instructions.clear();
  entry.terminator = {{.op = Op::kJump}, {{clone.first, entry.params}}};
  RemoveUnreachableBlocks(function);
}

TEST(Edits, KeepTheMeaningOfRandomPrograms) {
  SerialExecutor executor;
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    Module module = random::Generate(seed, {.size = 6});
    const std::string expected = Output(module);
    for (const auto edit : {SplitEverything, RunACopy, Compact}) {
      for (Function& function : module.functions) edit(function);
      RemoveUnusedDeclarations(module, executor);
      ASSERT_EQ(Verify(module), absl::OkStatus()) << "seed " << seed;
      ASSERT_EQ(Output(module), expected) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace ingot::ir
