// Types, the table of operations, what they mean, and where fields lie.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pipeline/ir/c_struct.h"
#include "pipeline/ir/object_shape.h"
#include "pipeline/ir/semantics.h"
#include "pipeline/ir/source_stacks.h"
#include "pipeline/ir/typing.h"
#include "tests/pipeline/ir/read.h"

namespace ingot::ir {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(TypeTable, InternsUnnamedTypesAndKeepsNamedOnesApart) {
  TypeTable types;
  const TypeId pair = types.Record({{kI64}, {kF64}});
  EXPECT_EQ(types.Record({{kI64}, {kF64}}), pair);
  EXPECT_NE(types.Record({{kI64}, {kF64, true}}), pair);
  EXPECT_NE(types.Sequence({{kI64}, {kF64}}), pair);
  const TypeId named = types.Declare("Pair");
  types.Define(named, types[pair]);
  EXPECT_NE(named, pair);
  EXPECT_EQ(types.Describe(named), "Pair");
  EXPECT_EQ(types.Fields(named), types.Fields(pair));
}

TEST(TypeTable, GivesIdentityToWhatIsMutableOrTagged) {
  TypeTable types;
  EXPECT_FALSE(types.HasIdentity(types.Record({{kI64}})));
  EXPECT_TRUE(types.HasIdentity(types.Record({{kI64, true}})));
  EXPECT_TRUE(types.HasIdentity(types.Intern({.tag = 0})));
  EXPECT_FALSE(types.HasIdentity(types.Intern({.kind = TypeKind::kClosure, .tag = 1})));
  const TypeId sum = types.Declare("Sum");
  types.Define(sum, {.kind = TypeKind::kSum, .variants = {{"A"}, {"B", {{sum, true}}}}});
  EXPECT_FALSE(types.HasIdentity(sum, 0));
  EXPECT_TRUE(types.HasIdentity(sum, 1));
}

TEST(TypeTable, DescribesTypesAsTheTextDoes) {
  for (const char* text :
       {"bool", "any", "stack", "record(i8, mut f32)", "tagged 3 seq(mut ptr)", "weak(record())",
        "code(i16) -> (i32, i64) raises (f64)", "closure() -> never"}) {
    const Module module = MustRead(absl::StrCat("import global @g: ", text));
    EXPECT_EQ(module.types.Describe(module.globals.front().type), text);
  }
}

TEST(TypeTable, CutsShortADescriptionOfExponentialSize) {
  TypeTable types;
  TypeId type = kI8;
  for (int depth = 0; depth < 100; ++depth) type = types.Record({{type}, {type}});
  EXPECT_THAT(types.Describe(type), testing::AllOf(testing::SizeIs(163), testing::EndsWith("...")));
  EXPECT_EQ(types.Describe(TypeId()), "no type");
}

TEST(OpTable, HasConsistentRows) {
  for (const OpInfo& info : AllOps()) {
    SCOPED_TRACE(info.name);
    EXPECT_EQ(&InfoOf(info.op), &info);
    EXPECT_EQ(FindOp(info.name), info.op);
    EXPECT_TRUE(absl::EndsWith(info.summary, "."));
    EXPECT_LE(info.first_stage, info.last_stage);
    const Family family = FamilyOf(info.op);
    const bool is_arithmetic = family == Family::kInteger || family == Family::kComparison ||
                               family == Family::kFloat || family == Family::kConversion;
    EXPECT_TRUE(info.evaluate != nullptr || !(is_arithmetic || info.is_checked));
    EXPECT_TRUE(IsTerminator(info.op) || (info.edge_count == 0 && !info.is_call));
    EXPECT_EQ(info.is_profile_marker, family == Family::kMarker);
  }
  EXPECT_EQ(FindOp("no.such"), std::nullopt);
}

// A signature that is not understood, or a `*` without a rule, stops the program here.
TEST(OpTable, HasATypingRuleForEveryRow) {
  const Module module = MustRead("source s\nforeign @c()\nfunc @f() {\nlocal $x: i8\nreturn\n}");
  for (const OpInfo& info : AllOps()) {
    const auto type = ResultType(module, module.functions.front(), {.op = info.op}, kI64);
    if (!type.ok()) EXPECT_TRUE(absl::StrContains(type.status().message(), info.name));
  }
}

TEST(OpTable, StatesTraits) {
  const auto names = [](bool (*has)(Op)) {
    std::vector<absl::string_view> found;
    for (const OpInfo& info : AllOps()) {
      if (has(info.op)) found.push_back(info.name);
    }
    return found;
  };
  EXPECT_THAT(names(IsScopeMarker), ElementsAre("enter", "leave"));
  EXPECT_THAT(names(IsProfileMarker), ElementsAre("enter", "leave", "count"));
  EXPECT_THAT(names(IsTailCall), ElementsAre("tail_call", "tail_call_indirect"));
  EXPECT_THAT(names(IsDirectCall), ElementsAre("call", "tail_call"));
  EXPECT_THAT(names([](Op op) { return IsTest(op) && !IsChecked(op); }),
              ElementsAre("any.cast", "heap.check"));
  EXPECT_EQ(As<WeakOp>(Op::kWeakGet), WeakOp::kWeakGet);
}

TEST(Stages, AreFoundByName) {
  EXPECT_EQ(FindStage(StageName(Stage::kLaidOut)), Stage::kLaidOut);
  EXPECT_EQ(FindStage("cooked"), std::nullopt);
}

TEST(Immediates, AreReadUnderTheNamesThatBuiltThem) {
  const Instruction load{.immediates =
                             ObjAccess{.offset = 8, .alias_class = 2, .element_bytes = 4}};
  EXPECT_THAT(load.immediates, ElementsAre(8, 2, 4));
  EXPECT_THAT(load.obj_access(), testing::FieldsAre(8, 2, 4));
  EXPECT_THAT(load.obj_sequence(), testing::FieldsAre(8, 2, 4));
  EXPECT_THAT(load.obj_copy(), testing::FieldsAre(8, 2));
  const Instruction object{.immediates = ObjNew{.tag = 5, .has_identity = true}};
  EXPECT_THAT(object.obj_new(), testing::FieldsAre(5, true, 0));
  Instruction get{.immediates = Member{.variant = 1, .field = 3}};
  get.set_field(4);
  EXPECT_THAT(get.member(), testing::FieldsAre(1, 4));
}

std::optional<uint64_t> Folded(Op op, TypeId operand, TypeId result,
                               std::initializer_list<uint64_t> operands) {
  static const Module kModule;
  std::vector<Value> constants;
  for (const uint64_t bits : operands) constants.push_back(Value::Constant(operand, bits));
  return Fold(kModule, op, result, constants);
}

RC_GTEST_PROP(Fold, AgreesWithCOnIntegers, (int16_t a, int16_t b)) {
  const uint16_t ua = a, ub = b;
  const auto fold = [&](Op op) { return Folded(op, kI16, kI16, {ua, ub}); };
  const auto wrapped = [](int64_t exact) { return std::optional(Truncate(exact, kI16)); };
  const std::pair<Op, int64_t> expected[] = {{Op::kAdd, a + b},
                                             {Op::kSub, a - b},
                                             {Op::kMul, a * b},
                                             {Op::kSDiv, b == 0 ? 0 : a / b},
                                             {Op::kSRem, b == 0 ? a : a % b},
                                             {Op::kUDiv, b == 0 ? 0 : ua / ub},
                                             {Op::kURem, b == 0 ? a : ua % ub},
                                             {Op::kAnd, a & b},
                                             {Op::kOr, a | b},
                                             {Op::kXor, a ^ b},
                                             {Op::kNot, ~a},
                                             {Op::kNeg, -a},
                                             {Op::kShl, ua << ub % 16},
                                             {Op::kLShr, ua >> ub % 16},
                                             {Op::kAShr, a >> ub % 16},
                                             {Op::kRotl, std::rotl(ua, ub)},
                                             {Op::kRotr, std::rotr(ua, ub)},
                                             {Op::kClz, std::countl_zero(ua)},
                                             {Op::kCtz, std::countr_zero(ua)},
                                             {Op::kPopCount, std::popcount(ua)},
                                             {Op::kEq, a == b},
                                             {Op::kNe, a != b},
                                             {Op::kSLt, a < b},
                                             {Op::kSLe, a <= b},
                                             {Op::kULt, ua < ub},
                                             {Op::kULe, ua <= ub}};
  for (const auto& [op, exact] : expected) RC_ASSERT(fold(op) == wrapped(exact));

  const std::pair<Op, int64_t> checked_signed[] = {{Op::kSAddChecked, a + b},
                                                   {Op::kSSubChecked, a - b},
                                                   {Op::kSMulChecked, a * b},
                                                   {Op::kSDivChecked, b == 0 ? INT64_MAX : a / b}};
  for (const auto& [op, exact] : checked_signed) {
    RC_ASSERT(fold(op) == (std::in_range<int16_t>(exact) ? wrapped(exact) : std::nullopt));
  }
  const std::pair<Op, int64_t> checked_unsigned[] = {{Op::kUAddChecked, ua + ub},
                                                     {Op::kUSubChecked, ua - ub},
                                                     {Op::kUMulChecked, int64_t{ua} * ub}};
  for (const auto& [op, exact] : checked_unsigned) {
    RC_ASSERT(fold(op) == (std::in_range<uint16_t>(exact) ? wrapped(exact) : std::nullopt));
  }
}

RC_GTEST_PROP(Fold, IgnoresTheOrderOfWhatCommutes, (uint32_t a, uint32_t b)) {
  for (const OpInfo& info : AllOps()) {
    if (!info.commutative || FamilyOf(info.op) == Family::kFloat) continue;
    RC_ASSERT(Folded(info.op, kI32, kI32, {a, b}) == Folded(info.op, kI32, kI32, {b, a}));
  }
}

uint64_t Bits(double value) { return std::bit_cast<uint64_t>(value); }
uint64_t Bits(float value) { return std::bit_cast<uint32_t>(value); }

TEST(Fold, DefinesTheCornersThatCLeavesOpen) {
  constexpr uint64_t kLeast = uint64_t{1} << 63;
  const uint64_t nan = Bits(std::numeric_limits<double>::quiet_NaN());
  EXPECT_EQ(Folded(Op::kSDiv, kI64, kI64, {kLeast, UINT64_MAX}), kLeast);
  EXPECT_EQ(Folded(Op::kSRem, kI64, kI64, {kLeast, UINT64_MAX}), 0);
  EXPECT_EQ(Folded(Op::kSDivChecked, kI64, kI64, {kLeast, UINT64_MAX}), std::nullopt);
  EXPECT_EQ(Folded(Op::kFToS, kF64, kI8, {Bits(1e300)}), 127);
  EXPECT_EQ(Folded(Op::kFToS, kF64, kI8, {Bits(-1e300)}), 128);
  EXPECT_EQ(Folded(Op::kFToU, kF32, kI8, {Bits(-3.5F)}), 0);
  EXPECT_EQ(Folded(Op::kFToU, kF64, kI64, {nan}), 0);
  EXPECT_EQ(Folded(Op::kClz, kI32, kI32, {0}), 32);
  EXPECT_EQ(Folded(Op::kCtz, kI8, kI8, {0}), 8);
  EXPECT_EQ(Folded(Op::kFMin, kF64, kF64, {Bits(0.0), Bits(-0.0)}), Bits(-0.0));
  EXPECT_EQ(Folded(Op::kFMax, kF64, kF64, {Bits(-0.0), Bits(0.0)}), Bits(0.0));
  EXPECT_TRUE(std::isnan(std::bit_cast<double>(*Folded(Op::kFMin, kF64, kF64, {Bits(1.0), nan}))));
  EXPECT_EQ(Folded(Op::kFCeil, kF32, kF32, {Bits(-0.5F)}), Bits(-0.0F));
  EXPECT_EQ(Folded(Op::kFEq, kF64, kBool, {nan, nan}), 0);
  EXPECT_EQ(Folded(Op::kFEq, kF64, kBool, {Bits(0.0), Bits(-0.0)}), 1);
}

TEST(Fold, ComputesFloatsAndConversions) {
  EXPECT_EQ(Folded(Op::kFAdd, kF32, kF32, {Bits(1.5F), Bits(2.0F)}), Bits(3.5F));
  EXPECT_EQ(Folded(Op::kFDiv, kF64, kF64, {Bits(1.0), Bits(8.0)}), Bits(0.125));
  EXPECT_EQ(Folded(Op::kFNeg, kF32, kF32, {Bits(0.0F)}), Bits(-0.0F));
  EXPECT_EQ(Folded(Op::kFAbs, kF64, kF64, {Bits(-2.0)}), Bits(2.0));
  EXPECT_EQ(Folded(Op::kFSqrt, kF64, kF64, {Bits(2.25)}), Bits(1.5));
  EXPECT_EQ(Folded(Op::kFRound, kF64, kF64, {Bits(2.5)}), Bits(2.0));
  EXPECT_EQ(Folded(Op::kFma, kF64, kF64, {Bits(0.1), Bits(10.0), Bits(-1.0)}), Bits(0x1p-54));
  EXPECT_EQ(Folded(Op::kSExt, kI8, kI32, {0x80}), 0xffffff80);
  EXPECT_EQ(Folded(Op::kTrunc, kI32, kI8, {0x1234}), 0x34);
  EXPECT_EQ(Folded(Op::kSToF, kI8, kF32, {0xff}), Bits(-1.0F));
  EXPECT_EQ(Folded(Op::kUToF, kI8, kF64, {0xff}), Bits(255.0));
  EXPECT_EQ(Folded(Op::kFConvert, kF32, kF64, {Bits(0.5F)}), Bits(0.5));
  EXPECT_EQ(Folded(Op::kCopy, kI8, kI8, {1}), std::nullopt);
}

TEST(Fold, LeavesAloneWhatDependsOnAChangingRoundingMode) {
  const Module module{.dynamic_rounding = true};
  const Value one = Value::Constant(kF64, Bits(1.0));
  EXPECT_EQ(Fold(module, Op::kFAdd, kF64, {one, one}), std::nullopt);
  EXPECT_EQ(Fold(module, Op::kFNeg, kF64, {one}), Bits(-1.0));
}

TEST(EffectsOf, IsExact) {
  const std::tuple<const char*, const char*, Effects> rows[] = {
      {"", "get[0] %cell", kGuarded},
      {"", "get[1] %cell", kReads | kGuarded},
      {"", "%n: i8 = seq.load \"a\", 0", kGuarded},
      {"", "%n: record(i8) = new 1", kAllocates},
      {"", "%n: record() = new", 0},
      {"", "%n: record(mut i8) = new 1", kAllocates | kFresh},
      {"", "fadd 1.0, 2.0", 0},
      {"dynamic_rounding", "fadd 1.0, 2.0", kReads},
      {"foreign @c() pure", "ccall @c()", 0},
      {"foreign @c()", "ccall @c()", kReads | kWrites | kGuarded},
      {"foreign @c() collects", "ccall @c()", InfoOf(Op::kForeignCall).effects},
      {"stage laid_out", "%n: i8 = obj.load[0, 0] %cell", kGuarded},
      {"stage laid_out", "%n: i8 = obj.load[0, 1] %cell", kReads | kGuarded},
      {"stage laid_out", "obj.new[0, 0] %cell", kAllocates},
      {"stage laid_out", "obj.new[0, 1] %cell", kAllocates | kFresh},
      {"stage laid_out\nforeign @c() -> by_value record(i8) pure", "ccall @c()",
       kReads | kWrites | kGuarded},
  };
  for (const auto& [declarations, line, effects] : rows) {
    const char* cell = absl::StartsWith(declarations, "stage") ? "ref" : "record(i8, mut i8)";
    const Module module = MustRead(
        absl::StrCat(declarations, "\nfunc @f(%cell: ", cell, ") {\n", line, "\nreturn\n}"));
    const Function& function = module.functions.front();
    const Instruction& instruction = function.blocks.front().instructions.front();
    EXPECT_EQ(EffectsOf(module, function, instruction), effects) << line;
    EXPECT_EQ(IsSafepoint(module, function, instruction), (effects & kSafepoint) != 0) << line;
  }
}

TEST(Terminators, ProduceValuesOnTheirEdges) {
  const Module module = MustRead(R"(
    func @f(%code: code() -> i8 raises f32, %any: any) {
      call_indirect %code() to called catch caught
    called(%small: i8):
      sadd_checked %small, 1 to summed else done
    summed(%sum: i8):
      any.cast[i64] %any to cast else done
    cast(%number: i64):
      switch %number { 1: done, 7: done, default: done }
    caught(%raised: f32):
      jump done
    done:
      return
    })");
  const Function& function = module.functions.front();
  const auto produced = [&](BlockId block, size_t edge) {
    return ProducedTypes(module, function, function.blocks[block].terminator, edge);
  };
  EXPECT_THAT(produced(kEntryBlock, 0), ElementsAre(kI8));
  EXPECT_THAT(produced(kEntryBlock, 1), ElementsAre(kF32));
  EXPECT_THAT(produced(BlockNamed(function, "called"), 0), ElementsAre(kI8));
  EXPECT_THAT(produced(BlockNamed(function, "called"), 1), IsEmpty());
  EXPECT_THAT(produced(BlockNamed(function, "summed"), 0), ElementsAre(kI64));
  const Terminator& choice = function.blocks[BlockNamed(function, "cast")].terminator;
  EXPECT_EQ(SwitchEdge(choice, 1), 0);
  EXPECT_EQ(SwitchEdge(choice, 7), 1);
  EXPECT_EQ(SwitchEdge(choice, 0), 2);
}

TEST(Declarations, AreOrderedAndKnownToEscape) {
  const Module module = MustRead(R"(
    entry @main
    global @outer: record(code()) = new @inner
    global @inner: code() = code @in_global
    func @main() {
      %code: code() = code @in_body
      tail_call @called()
    }
    func @called() { return }
    func @in_body() { return }
    func @in_global() { return }
    export func @exported() { return })");
  EXPECT_THAT(GlobalsInDependencyOrder(module), ElementsAre(GlobalId(1), GlobalId(0)));
  EXPECT_THAT(EscapingFunctions(module), ElementsAre(true, false, true, true, true));
}

TEST(SourceStacks, FollowMarkersAcrossBlocks) {
  const Module module = MustRead(R"(
    source outer
    source inner
    func @f() {
      enter[outer]
      enter[inner]
      jump next
    next:
      leave[inner]
      leave[outer]
      return
    })");
  const Function& function = module.functions.front();
  SourceStacks stacks(function);
  const BlockId next = BlockNamed(function, "next");
  EXPECT_EQ(stacks.AtStart(kEntryBlock), SourceStacks::kEmpty);
  EXPECT_EQ(stacks.Top(stacks.AtStart(next)), 1);
  EXPECT_EQ(stacks.After(stacks.AtStart(next), function.blocks[next].instructions[0]),
            stacks.Push(SourceStacks::kEmpty, 0));
}

TEST(CStruct, PutsFieldsWhereCDoes) {
  struct Native {
    int8_t a;
    double b;
    int16_t c;
    float d;
    bool e;
  };
  const CStruct layout(Type{.fields = {{kI8}, {kF64}, {kI16}, {kF32}, {kBool}}});
  std::vector<size_t> offsets;
  for (const CStruct::Member& field : layout.fields) offsets.push_back(field.offset);
  EXPECT_THAT(offsets, ElementsAre(offsetof(Native, a), offsetof(Native, b), offsetof(Native, c),
                                   offsetof(Native, d), offsetof(Native, e)));
  EXPECT_EQ(layout.bytes, sizeof(Native));
}

TEST(CPrototypes, SayHowCSeesAFunction) {
  const Module module = MustRead(R"(
    foreign @takes_struct(i8, by_value record(i32, f32))
    foreign @gives_unsigned() -> i8
    func @a(%x: i8, %s: record(i32, f32)) c_name "takes_struct" { return }
    func @b() -> i8 c_name "gives_unsigned" { return 1 }
    func @c(%x: f64) -> i8 c_name "undescribed" { return 1 })");
  EXPECT_THAT(FlatParams(module.types, module.foreigns.front()), ElementsAre(kI8, kI32, kF32));
  EXPECT_THAT(StructPrototypes(module), ElementsAre(ForeignId(0), ForeignId(), ForeignId()));
  const auto prototypes = CPrototypes(module);
  EXPECT_THAT(prototypes, ElementsAre(ForeignId(0), ForeignId(1), ForeignId()));
  const auto seen = [&](size_t index) {
    return AsSeenFromC(module, FunctionId(index), prototypes[FunctionId(index)]);
  };
  EXPECT_TRUE(PassesStructs(seen(0)));
  EXPECT_EQ(seen(1).result, (Foreign::Param{.type = kI8, .is_signed = false}));
  EXPECT_EQ(seen(2).result, (Foreign::Param{.type = kI8, .is_signed = true}));
}

TEST(ObjectShape, AlignsReferencesAndPadsElements) {
  const ObjectShape mixed({kI32, kI8, kRef, kRef});
  EXPECT_THAT(mixed.offsets, ElementsAre(0, 4, 8, 16));
  EXPECT_EQ(mixed.refs, 2);
  EXPECT_EQ(mixed.allocated_words(), 4);
  EXPECT_THAT(mixed.bitmap, IsEmpty());
  const ObjectShape listed({kI16, kI8, kI16, kI8}, /*element_fields=*/2);
  EXPECT_EQ(listed.element_bytes, 4);
  EXPECT_THAT(listed.offsets, ElementsAre(8, 10, 12, 14));
  EXPECT_EQ(ObjectShape(absl::Span<const TypeId>()).words, 1);
}

TEST(ObjectShape, MapsTheReferencesOfAMixedRecord) {
  const ObjectShape small({kRef, kI32, kRef});
  EXPECT_THAT(small.bitmap, ElementsAre(0b101));
  EXPECT_FALSE(small.ends_with_bitmap());
  std::vector<TypeId> fields(70, kI64);
  fields[0] = fields[65] = kRef;
  const ObjectShape large(fields);
  EXPECT_THAT(large.bitmap, ElementsAre(1, 0b10));
  EXPECT_EQ(large.words, 72);
}

}  // namespace
}  // namespace ingot::ir
