// What typing and the verifier refuse, with which message, and at which place.
#include "pipeline/ir/verifier/verifier.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "pipeline/ir/typing.h"
#include "tests/pipeline/ir/read.h"

namespace ingot::ir {
namespace {

using testing::HasSubstr;

struct Refusal {
  const char* text;
  const char* message;
};

void ExpectRefused(absl::string_view before, absl::Span<const Refusal> rows,
                   absl::string_view after = "") {
  for (const auto& [text, message] : rows) {
    EXPECT_THAT(std::string(TryRead(absl::StrCat(before, text, after)).status().message()),
                HasSubstr(message))
        << text;
  }
}

TEST(Typing, RefusesIllTypedInstructions) {
  constexpr char kStart[] = R"(
    type List = sum { Nil, Cons(i64, List) }
    type Set = captures(i64)
    source a
    source b
    foreign @c(i32)
    import func @raises() raises i64
    import func @gives() -> i64
    func @f(%i: i64, %small: i8, %real: f64, %flag: bool, %list: List, %pair: record(i64, mut i8), %bytes: seq(i8),
            %cells: seq(mut i64), %any: any, %set: Set, %code: code()) {
      local $x: i8
  )";
  constexpr Refusal kRows[] = {
      {"add %i, %small", "`add` needs i64 as operand 2, but it is i8"},
      {"add %i", "`add` takes 2 operands here, but has 1"},
      {"not %i, %i", "`not` takes 1 operand here, but has 2"},
      {"add %real, %real", "needs an integer as operand 1"},
      {"fadd %i, %i", "needs a float as operand 1"},
      {"and %real, %real", "needs an integer or a bool"},
      {"%r: i64 = bitcast %list", "needs a scalar"},
      {"%r: f64 = zext %small", "gives an integer, not f64"},
      {"%r: i8 = zext %i", "cannot make i8 of i64"},
      {"%r: i64 = trunc %small", "cannot make i64 of i8"},
      {"%r: f64 = fconvert %real", "cannot make f64 of f64"},
      {"%r: f32 = bitcast %i", "cannot make f32 of i64"},
      {"local.set[$x] %i", "needs i8 as operand 1"},
      {"%r: i64 = new", "gives a record, a sum or captures, not i64"},
      {"%r: List = new[Cons] %i, %i", "needs List as operand 2"},
      {"get[0] %i", "needs a record, a sum or captures as operand 1"},
      {"get[2] %pair", "names field 2, which record(i64, mut i8) lacks"},
      {"set[0] %pair, %i", "writes field 0 of record(i64, mut i8), which is immutable"},
      {"%r: List = seq.new %i", "gives a sequence, not List"},
      {"%r: seq(i8) = seq.of %i", "needs i8 as operand 1"},
      {"seq.length", "needs a sequence as operand 1"},
      {"seq.set %bytes, %i, %small", "which is immutable"},
      {"seq.copy %bytes, %i, %bytes, %i, %i", "needs a sequence with mutable fields"},
      {"seq.copy %cells, %i, %bytes, %i, %i", "with the same field types as operand 3"},
      {"%r: seq(mut i8) = seq.freeze %bytes", "no less mutable"},
      {"%r: bool = seq.load %bytes, %i", "gives a number"},
      {"seq.store %bytes, %i, %i", "needs a sequence of mutable i8"},
      {"any.from %list", "needs an i64, a sequence or a tagged type"},
      {"%r: i8 = any.assume %any", "gives an i64, a sequence or a tagged type"},
      {"%r: List = weak.new %list", "gives a weak reference"},
      {"weak.get %list", "needs a weak reference"},
      {"%r: code() = code @gives", "names a function that is no code() -> ()"},
      {"%r: closure() = closure @gives(%set)", "needs a function that takes Set and then is a"},
      {"%r: stack = stack.new %code, %any", "needs a code(any, any) -> (any)"},
      {"stack.switch %any, %any", "needs a stack"},
      {"ccall @c(%i)", "needs i32 as operand 1"},
      {"heap.collect", "`heap.collect` does not exist at stage source"},
      {"return %i\nnext:", "takes 0 operands"},
      {"raise\nnext:", "does not declare what it raises"},
      {"tail_call @gives()\nnext:", "needs a callee with the results of this function"},
      {"call_indirect %i() to next\nnext:", "needs a code or a closure"},
      {"any.cast[i8] %any to next else next\nnext:", "tests for an i64 or a type with a tag"},
      {"switch %real { default: next }\nnext:", "needs an integer, a bool or a sum"},
      {"switch %i { 1: next, 1: next, default: next }\nnext:", "has a case twice"},
      {"switch %list { Nil: next }\nnext:", "needs a default"},
      {"call @raises()", "so the call needs a handler"},
      {"jump next\nnext(%n: i64):", "block next has 1 parameters, but gets 0 values"},
      {"jump next(%small)\nnext(%n: i64):", "parameter 1 of block next is i64, but gets i8"},
      {"if %flag then one else next\none:\n%v = not %i\njump next\nnext:\nnot %v",
       "%v is not defined on every path to this use"},
      {"leave[a]", "`leave` of a has no `enter`"},
      {"enter[a]\nleave[b]", "`leave` of b does not match the `enter` of a"},
      {"enter[a]", "can leave the function here, with no `leave` of a"},
      {"if %flag then one else next\none:\nenter[a]\njump next\nnext:", "other markers are open"},
  };
  ExpectRefused(kStart, kRows, "\nreturn\n}");
}

TEST(Typing, RefusesIllTypedInstructionsAfterLayout) {
  constexpr Refusal kRows[] = {
      {"obj.new[0, 0, 2] %object, %i",
       "no scalar after a reference or a narrower scalar as operand 2"},
      {"obj.new_sequence[0, 12, 1] %i", "the sizes are out of range"},
      {"obj.copy_elements[8, 2] %object, %i, %object, %i, %i", "the sizes are out of range"},
      {"root.spill[16777216] %object", "the sizes are out of range"},
      {"root.frame %i", "needs ref as operand 1"},
      {"%r: i64 = code @f", "gives a ptr"},
      {"obj.tag 2", "a constant reference must be odd or zero"},
      {"local $x: i64", "mutable locals do not exist after layout"},
      {"%r: record() = obj.load %object", "no value has the type record() at stage rooted"},
  };
  ExpectRefused("stage rooted\nfunc @f(%i: i64, %object: ref) {\n", kRows, "\nreturn\n}");
}

TEST(Typing, TellsWhatTypeAnOperandNeeds) {
  const Module module = MustRead("func @f(%x: i16) { return }");
  const Function& function = module.functions.front();
  const Instruction add{.op = Op::kAdd, .args = {ValueId(), ValueNamed(function, "x")}};
  EXPECT_EQ(ExpectedOperandTypes(module, function, add, {})[0], kI16);
  const Instruction shift{.op = Op::kShl, .args = add.args};
  EXPECT_EQ(ExpectedOperandTypes(module, function, shift, {})[0], TypeId());
  const Instruction wrap{.op = Op::kAnyFrom, .args = {ValueId()}};
  EXPECT_EQ(ExpectedOperandTypes(module, function, wrap, {})[0], kI64);
}

TEST(Verifier, ChecksEachKindOfEdgeIntoAWideBlock) {
  std::string types = "i8", params = "%first";
  for (int index = 0; index < 20; ++index) {
    absl::StrAppend(&types, ", i64");
    absl::StrAppend(&params, ", %p", index);
  }
  const std::string start =
      absl::StrCat("import func @good() -> (", types, ") raises ()\nimport func @other() -> (",
                   types, ", i8)\nfunc @f() raises () {\ncall @good() to wide\nwide(", params,
                   "):\ncall @good() to wide\nlast:\n");
  EXPECT_EQ(TryRead(start + "call @good() to wide\n}").status(), absl::OkStatus());
  constexpr Refusal kRows[] = {
      {"call @other() to wide", "has 21 parameters, but gets 22 values"},
      {"call @good() to wide(1)", "has 21 parameters, but gets 22 values"},
      {"call @good() to wide catch wide", "has 21 parameters, but gets 0 values"},
  };
  ExpectRefused(start, kRows, "\n}");
}

TEST(Typing, GivesEachLiteralOfAWideCallItsType) {
  const Module module = MustRead(R"(
import func @wide(i8, i16, i32, i64, f32, f64, i8, i16, f32)
func @f(%x: i32) {
  tail_call @wide(1, 2, %x, 4, 5, 6, 7, 8, 9)
})");
  const Function& caller = module.functions.back();
  std::vector<TypeId> types;
  for (const ValueId arg : caller.blocks.front().terminator.args) {
    types.push_back(caller.TypeOf(arg));
  }
  EXPECT_EQ(types, module.functions.front().signature.params);
}

TEST(Verifier, RefusesBadDeclarations) {
  constexpr Refusal kRows[] = {
      {"type T = record(ref)", "`ref` exists only after layout"},
      {"type T = captures(mut i8)", "captures cannot be mutable"},
      {"type T = tagged 1 record()\ntype U = tagged 1 record(i8)", "tag 1 belongs to T"},
      {"foreign @f() symbol \"llvm.trap\"", "is no C symbol"},
      {"foreign @f() -> seq(i8)", "cannot return a sequence"},
      {"foreign @f(by_value record(mut i8))", "can go by value"},
      {"foreign @f(any) pure", "a pure foreign takes only scalars"},
      {"func @f() c_name \"ingot_main\" { return }", "cannot be the C symbol of a function"},
      {"func @f() -> (i8, i8) c_name \"f\" { return 1, 2 }", "has at most one result"},
      {"foreign @g(by_value record(i8))\nfunc @f() c_name \"g\" { return }", "as the foreign g"},
      {"entry @f\nfunc @f(%x: i8) { return }", "the entry function takes no parameters"},
      {"global @a: i8 = @b\nglobal @b: i8 = @a", "depends on a cycle of globals"},
      {"stage laid_out\nimport global @a: i8\nglobal @b: i16 = 1, @a", "and a shift"},
      {"stage laid_out\nimport global @a: i8\nglobal @b: i16 = 1, @a, 16", "and a shift"},
      {"global @a: i8 = 1\nglobal @b: i16 = @a", "the global is declared i16, but is i8"},
      {"global @a: seq(i16) = \"ab\"", "bytes need a sequence of i8"},
      {"stage laid_out\nglobal @a: ref = seq.of 1, 2, 3 element_fields 2", "whole number"},
      {"stage laid_out\nglobal @a: ref = seq.of 1, 2.0 element_fields 1", "differ in their types"},
  };
  ExpectRefused("", kRows);
}

// A valid module, for tests to break in ways that no reader lets through.
struct Victim {
  Module module = MustRead(R"(
    foreign @c(i64)
    global @g: i64 = 1
    func @f(%x: i64) {
      %sum = add %x, @g
      jump next(%sum)
    next(%y: i64):
      switch %y { 1: done, default: done }
    done:
      return
    })");
  Foreign& foreign = module.foreigns.front();
  Global& global = module.globals.front();
  Function& function = module.functions.front();
  Instruction& add = function.blocks.front().instructions.front();
  Terminator& jump = function.blocks.front().terminator;
  Terminator& choice = function.blocks[BlockNamed(function, "next")].terminator;

  void AddType(const Type& type) { module.types.Intern(type); }
  void AddNamed(const Type& type) { module.types.Define(module.types.Declare("T"), type); }
};

TEST(Verifier, TrustsNothing) {
  using enum TypeKind;
#define BREAK(...) [](Victim& v) { __VA_ARGS__; }
  const std::pair<void (*)(Victim&), const char*> rows[] = {
      {BREAK(v.AddType({.kind = TypeKind::kI8, .tag = 1})), "a primitive type cannot be declared"},
      {BREAK(v.AddType({.fields = {{TypeId(99)}}})), "type 99 is not defined before this one"},
      {BREAK(v.AddNamed({}), v.AddNamed({})), "type T is defined twice"},
      {BREAK(v.AddType({.kind = kStack, .tag = 1})), "can have a tag"},
      {BREAK(v.AddType({.tag = 1U << 31})), "a tag must be below 2^31"},
      {BREAK(v.AddType({.variants = {{"A"}}})), "parts that its kind does not take"},
      {BREAK(v.AddType({.kind = kSum})), "sums and captures must be named"},
      {BREAK(v.AddType({.kind = kWeak})), "one immutable target"},
      {BREAK(v.AddType({.fields = std::vector<Field>(8001, {ir::kI8})})), "more than 8000 fields"},
      {BREAK(v.AddNamed({.kind = kSum, .variants = {{""}}})), "a variant needs a name"},
      {BREAK(v.AddNamed({.kind = kSum, .variants = {{"A"}, {"A"}}})), "variant A is defined twice"},
      {BREAK(v.AddNamed({.kind = kSum, .variants = {{"A"}, {"B", {}, 1}}})), "or none has"},
      {BREAK(v.AddNamed({.kind = kSum, .variants = {{"A", {}, 1}, {"B", {}, 1}}})), "of its own"},
      {BREAK(v.AddNamed({.kind = kSum, .variants = {{"A", {}, 1 << 30}}})), "below 1073741824"},
      {BREAK(v.foreign.name = ""), "a name is missing"},
      {BREAK(v.foreign.name.push_back('\0')), "cannot hold a zero byte"},
      {BREAK(v.foreign.params.resize(4001)), "too many parameters"},
      {BREAK(v.foreign.fixed_params = 2), "too many fixed parameters"},
      {BREAK(v.foreign.params[0].type = TypeId(99)), "type 99 does not exist"},
      {BREAK(v.global.name = "f"), "f is defined twice"},
      {BREAK(v.global.args[0] = {}), "a global is made of constants and globals"},
      {BREAK(v.global.args[0].type = ir::kAny), "a constant must be a scalar"},
      {BREAK(v.global.args[0] = {ir::kI8, Value::Kind::kConstant, 256}), "exceeds its type"},
      {BREAK(v.global.args[0] = Value::OfGlobal(ir::kI64, GlobalId(9))), "global 9 does not exist"},
      {BREAK(v.global.args[0] = Value::OfGlobal(ir::kI8, GlobalId(0))), "g has another type"},
      {BREAK(v.global.bytes = "x"), "parts that its kind does not take"},
      {BREAK(v.global.linkage = Linkage::kImported), "an imported global has no initializer"},
      {BREAK(v.module.entry = FunctionId(9)), "the entry function does not exist"},
      {BREAK(v.function.signature.results.resize(4001)), "more than 4000 parameters"},
      {BREAK(v.function.signature = {.results = {ir::kI8}, .returns = false}), "has no results"},
      {BREAK(v.function.signature.raised = {ir::kI8}), "has no raised values"},
      {BREAK(v.function.signature.returns = false), "is in a function that never returns"},
      {BREAK(v.function.signature.params.clear()), "parameters must be the function's"},
      {BREAK(v.function.linkage = Linkage::kImported), "an imported function has no body"},
      {BREAK(v.function.blocks.clear()), "the function has no blocks"},
      {BREAK(v.add.position = {.file = 9, .line = 1}), "source file 9 does not exist"},
      {BREAK(v.add.op = static_cast<Op>(255)), "unknown operation"},
      {BREAK(v.add.op = Op::kJump), "`jump` must end its block"},
      {BREAK(v.add.op = Op::kLocalGet), "names local 0, which does not exist"},
      {BREAK(v.add.op = Op::kKeepAlive, v.add.args.pop_back()), "`keep_alive` has no result"},
      {BREAK(v.add.set_field(1)), "takes no immediate at index 1"},
      {BREAK(v.add.result = ValueId(99)), "value 99 does not exist"},
      {BREAK(v.add.result = v.add.args[0]), "%x is defined twice"},
      {BREAK(v.add.result = v.add.args[1]), "a constant or a global cannot be defined"},
      {BREAK(v.add.result = {}), "`add` gives i64, but its result has no type"},
      {BREAK(v.add.args[0] = ValueId(99)), "value 99 does not exist"},
      {BREAK(v.add.args[0] = v.function.NewVariable(ir::kI64)), "is not defined"},
      {BREAK(v.add.args[0] = v.add.result), "%sum is not defined on every path"},
      {BREAK(v.jump.op = Op::kAdd), "`add` cannot end a block"},
      {BREAK(v.jump.result = v.add.result), "a terminator has no result"},
      {BREAK(v.jump.cases = {1}), "only a switch has cases"},
      {BREAK(v.jump.edges.clear()), "`jump` takes 1 edges here, but has 0"},
      {BREAK(v.jump.edges[0].target = BlockId(9)), "block 9 does not exist"},
      {BREAK(v.jump.edges[0].target = kEntryBlock), "no edge may lead to the first block"},
      {BREAK(v.choice.edges.clear()), "the switch needs one edge for each case"},
      {BREAK(v.choice.args[0] = v.function.Constant(ir::kI8, 0), v.choice.cases = {256}),
       "case 256 is no i8"},
  };
#undef BREAK
  for (const auto& [spoil, message] : rows) {
    Victim victim;
    spoil(victim);
    const absl::Status verdict = Verify(victim.module);
    EXPECT_EQ(verdict.code(), absl::StatusCode::kInvalidArgument) << message;
    EXPECT_THAT(verdict.message(), HasSubstr(message));
  }
}

TEST(Verifier, SaysWhere) {
  Victim victim;
  const auto place = [&] { return DescribePlace(victim.module, PlaceOf(Verify(victim.module))); };
  // Each fault is one that is found before those above it.
  victim.choice.edges.clear();
  EXPECT_EQ(place(), "function f, block 1 (next), instruction 0");
  victim.module.entry = FunctionId(9);
  EXPECT_EQ(place(), "module");
  victim.global.args.clear();
  EXPECT_EQ(place(), "global g");
  victim.function.linkage = Linkage::kImported;
  EXPECT_EQ(place(), "function f");
  victim.foreign.symbol = "";
  EXPECT_EQ(place(), "foreign c");
  victim.AddType({.kind = TypeKind::kWeak});
  EXPECT_EQ(place(), "type 11 (weak())");
}

TEST(Verifier, FindsNothingOnceCancelled) {
  struct Cancelling : Executor {
    void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) override {
      SerialExecutor().ParallelFor(count, body);
    }
    bool Cancelled() const override { return true; }
  } executor;
  Victim victim;
  victim.jump.edges.clear();
  EXPECT_EQ(VerifyBodies(victim.module, executor), absl::OkStatus());
}

}  // namespace
}  // namespace ingot::ir
