#include "codegen/direct/allocate/allocation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "codegen/direct/allocate/cleanup.h"
#include "codegen/direct/select/c_calls.h"
#include "codegen/direct/select/calls.h"

namespace ingot::codegen::direct {
namespace {

class AllocationTest : public testing::TestWithParam<const char*> {
 protected:
  AllocationTest() {
    builder_.Start(builder_.NewBlock());
    first_ = ReceiveParams(builder_, heap_, builder_.NewVar(Kind::kInteger), {ir::kI64})[0];
  }

  std::vector<Operand> Loads(size_t count, Kind kind = Kind::kInteger) {
    std::vector<Operand> values;
    while (values.size() < count) values.push_back(builder_.Load(kind, 8, builder_.At(first_)));
    return values;
  }
  void Use(const std::vector<Operand>& values) {
    for (const Operand& value : values) builder_.Store(ir::kI64, builder_.At(first_), value);
  }
  // Counts up to the first parameter. Gives the header.
  BlockId Loop(absl::FunctionRef<void()> body) {
    const BlockId header = builder_.NewBlock(10), after = builder_.NewBlock();
    function_.blocks[header].loop = 0;
    function_.loops.push_back({.header = header, .end = 1});
    const Operand count = builder_.AddParam(header, Kind::kInteger);
    builder_.Jump({header, 1, {Operand::Number(0)}});
    builder_.Start(header);
    body();
    const Operand next = builder_.Binary(Op::kAdd, 8, count, 1);
    builder_.Branch(builder_.Compare(Condition::kULt, 8, next, first_), {header, 9, {next}},
                    {after});
    builder_.Start(after);
    return header;
  }

  void Finish() {
    Return(builder_, heap_, {}, {});
    CleanUp(function_);
    allocation_ = Allocate(function_, Layout(function_), machine_.registers());
    ASSERT_EQ(Check(), absl::OkStatus());
  }
  absl::Status Check() { return CheckAllocation(function_, allocation_, machine_.registers()); }

  // Of slots, in a block and on its edges.
  size_t AccessesIn(BlockId id) {
    const Block& block = function_.blocks[id];
    size_t count = 0;
    const auto add = [&](Range moves) {
      count += std::ranges::count_if(Slice(allocation_.moves, moves), [](const Move& move) {
        return move.to.form == Place::kSlot || move.from.form == Place::kSlot;
      });
    };
    std::ranges::for_each(Slice(allocation_.before, block.instructions), add);
    std::ranges::for_each(Slice(allocation_.along, block.edges), add);
    return count;
  }

  const Target target_ = ResolveTarget(GetParam(), "").value();
  const Machine& machine_ =
      target_.info().elf.machine == EM_X86_64 ? X86Machine(target_) : Arm64Machine(target_);
  ObjectWriter object_{target_.info(), machine_};
  Function function_;
  Builder builder_{function_, machine_, object_};
  const Operand heap_ = builder_.NewVar(Kind::kInteger, /*is_mutable=*/true);
  Operand first_;
  Allocation allocation_;
};

TEST_P(AllocationTest, ALoopKeepsWhatItUsesInRegistersAndTheRestWaitsOutside) {
  const std::vector<Operand> used = Loads(6), idle = Loads(40);
  const BlockId header = Loop([&] { Use(used); });
  Use(idle);
  Finish();
  EXPECT_EQ(AccessesIn(header), 0);
  EXPECT_GT(AccessesIn(0), 0);
}

TEST_P(AllocationTest, ARareCallBearsItsOwnSpills) {
  const std::vector<Operand> floats = Loads(4, Kind::kFloat);
  const BlockId rare = builder_.NewBlock(kRarely), done = builder_.NewBlock();
  builder_.Branch(builder_.IsTrue(first_), {rare, kRarely}, {done});
  builder_.Start(rare);
  CallHelper(builder_, "rare", {});
  builder_.Jump({done});
  builder_.Start(done);
  Use(floats);
  Finish();
  EXPECT_EQ(AccessesIn(0) + AccessesIn(done), 0);
  EXPECT_GE(AccessesIn(rare), 2 * floats.size());
}

TEST_P(AllocationTest, WhatALoopOfCallsKeepsIsStoredOnceBeforeIt) {
  const std::vector<Operand> floats = Loads(4, Kind::kFloat);
  const BlockId header = Loop([&] {
    Use(floats);
    CallHelper(builder_, "often", {});
  });
  Finish();
  EXPECT_EQ(AccessesIn(header), floats.size());
}

TEST_P(AllocationTest, VariablesThatAreNeverLiveTogetherShareSlots) {
  for (int round = 0; round < 10; ++round) {
    const std::vector<Operand> floats = Loads(3, Kind::kFloat);
    CallHelper(builder_, "between", {});
    Use(floats);
  }
  Finish();
  EXPECT_EQ(allocation_.slot_offsets.size(), 3);
}

TEST_P(AllocationTest, PastTheBudgetOfLiveSetsVariablesAreHomed) {
  const std::vector<Operand> values = Loads(700);
  const Operand changing = builder_.NewVar(Kind::kInteger, /*is_mutable=*/true);
  for (const Operand& value : values) {
    builder_.Assign(changing, first_);
    builder_.Assign(changing, value);
    const BlockId next = builder_.NewBlock();
    const Operand param = builder_.AddParam(next, Kind::kInteger);
    builder_.Branch(builder_.IsTrue(first_), {next, 1, {value}}, {next, 1, {changing}});
    builder_.Start(next);
    Use({param, changing});
  }
  Finish();
  EXPECT_FALSE(function_.variables[first_.id].is_homed);
  EXPECT_TRUE(function_.variables[changing.id].is_homed);
}

TEST_P(AllocationTest, TheCheckerMissesNoLostOrMisdirectedMove) {
  const std::vector<Operand> values = Loads(40);
  Loop([&] { Use(values); });
  Finish();
  size_t stores = 0;
  for (Move& move : allocation_.moves) {
    if (move.to.form != Place::kSlot) continue;
    ++stores;
    const Move right = move;
    move.to = move.from;
    EXPECT_THAT(Check().ToString(), testing::HasSubstr("may read another value"));
    move = right;
    move.from.index ^= 1;
    EXPECT_FALSE(Check().ok());
    move = right;
  }
  EXPECT_GT(stores, 10);
}

TEST_P(AllocationTest, ParallelMovesGiveEachPlaceTheOldValueOfItsSource) {
  std::vector<Place> places;
  for (uint32_t index = 0; index < 4; ++index) {
    places.insert(places.end(), {{Place::kRegister, index}, {Place::kSlot, index}});
  }
  MoveSequencer sequencer(machine_.registers(), 4);
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<Place> sources = places;
    std::ranges::shuffle(sources, random);
    sources[random() % sources.size()] = sources[0];
    sources[random() % sources.size()] = {Place::kConstant, 7};
    std::vector<Move> parallel, sequence;
    std::map<Place, Place> holds = {{{Place::kConstant, 7}, {Place::kConstant, 7}}};
    for (size_t index = 0; index < places.size(); ++index) {
      parallel.push_back({places[index], sources[index], Kind::kInteger});
      holds[places[index]] = places[index];
    }
    sequencer.Sequence(parallel, sequence);
    for (const Move& move : sequence) holds[move.to] = holds[move.from];
    for (const Move& move : parallel) ASSERT_EQ(holds[move.to], move.from);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, AllocationTest,
                         testing::Values("x86_64-linux-gnu", "aarch64-linux-gnu"));

}  // namespace
}  // namespace ingot::codegen::direct
