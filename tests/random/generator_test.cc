// What the random programs and pipelines reach. The tests walk the tables of operations and of
// passes, so a new row fails them until it is generated.
#include "tests/random/generator.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "pipeline/driver/driver.h"
#include "pipeline/ir/c_struct.h"
#include "tests/random/pipelines.h"

namespace ingot::random {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using Ops = absl::flat_hash_set<ir::Op>;
using Names = std::set<std::string>;

constexpr size_t kLoweredPrograms = 1200;

// Spread over several libraries of C functions.
std::vector<uint64_t> Seeds() {
  std::vector<uint64_t> seeds;
  for (uint64_t seed = 0; seed < 10'000; seed += 5) seeds.push_back(seed);
  return seeds;
}

void AddOperations(const ir::Module& module, Ops& found) {
  for (const ir::Function& function : module.functions) {
    for (const ir::Block& block : function.blocks) {
      ir::ForEachInstruction(block, [&](const ir::Instruction& each) { found.insert(each.op); });
    }
  }
}

driver::Pipeline Parse(const std::string& passes) {
  return driver::Pipeline::Parse(passes, driver::Goal::kIr).value();
}

TEST(Generator, ReachesEveryOperation) {
  Ops written, lowered;
  SerialExecutor executor;
  const std::vector<uint64_t> seeds = Seeds();
  for (const uint64_t seed : seeds) AddOperations(Generate(seed, {}), written);
  // Lowering takes far longer than writing, and needs fewer programs to reach its operations.
  for (const uint64_t seed : absl::MakeConstSpan(seeds).first(kLoweredPrograms)) {
    ir::Module module = Generate(seed, {});
    Dice dice(~seed);
    for (const std::string& pass : SomePipeline(dice)) {
      ASSERT_TRUE(driver::Run(Parse(pass), {}, module, executor).ok()) << seed << " " << pass;
      AddOperations(module, lowered);
    }
  }
  for (const ir::OpInfo& info : ir::AllOps()) {
    const Ops& found = info.first_stage == ir::Stage::kSource ? written : lowered;
    EXPECT_TRUE(found.contains(info.op)) << "no program has " << info.name;
  }
}

std::string KindOf(const ir::Module& module, const ir::Foreign::Param& param) {
  const ir::Type& type = module.types[param.type];
  if (param.by_value) {
    const size_t floats = std::ranges::count_if(type.fields, ir::IsFloat, &ir::Field::type);
    const char* content = floats == 0 ? "integer" : floats < type.fields.size() ? "mixed" : "float";
    return absl::StrCat(ir::CStruct(type).bytes > 16 ? "large " : "small ", content, " struct");
  }
  if (!ir::IsScalar(param.type)) return type.kind == ir::TypeKind::kSequence ? "sequence" : "cell";
  if (ir::IsFloat(param.type)) return absl::StrCat("f", ir::BitWidth(param.type));
  return absl::StrCat(param.is_signed ? "signed " : "", "i", ir::BitWidth(param.type));
}

TEST(Generator, PassesEveryKindOfValueToAndFromC) {
  Names to_c, variadic, from_c, to_callback, from_callback;
  for (const uint64_t seed : Seeds()) {
    const ir::Module module = Generate(seed, {});
    for (const ir::Foreign& foreign : module.foreigns) {
      const bool is_callback = foreign.symbol.starts_with(kCallbackPrefix);
      for (size_t index = 0; index < foreign.params.size(); ++index) {
        const bool is_fixed = index < foreign.fixed_params.value_or(ir::kMaxParams);
        Names& kinds = is_callback ? to_callback : is_fixed ? to_c : variadic;
        kinds.insert(KindOf(module, foreign.params[index]));
      }
      if (!foreign.result) continue;
      (is_callback ? from_callback : from_c).insert(KindOf(module, *foreign.result));
    }
  }
  Names values = {"i1", "i8", "signed i8", "i16", "signed i16", "i32", "i64", "f32", "f64"};
  for (const char* content : {"integer", "mixed", "float"}) {
    for (const char* size : {"small ", "large "}) {
      values.insert(absl::StrCat(size, content, " struct"));
    }
  }
  for (const Names& kinds : {to_c, variadic, from_c, to_callback, from_callback}) {
    EXPECT_THAT(kinds, IsSupersetOf(values));
  }
  EXPECT_THAT(to_c, IsSupersetOf({"sequence", "cell"}));
}

// As "pass option=value".
void AddSettings(const std::vector<std::string>& passes, Names& settings) {
  const driver::Pipeline pipeline = Parse(absl::StrJoin(passes, ","));
  for (const driver::Step& step : pipeline.steps()) {
    for (size_t index = 0; index < step.values.size(); ++index) {
      const absl::string_view option = step.pass->options[index].name;
      settings.insert(absl::StrCat(step.pass->name, " ", option, "=", step.values[index]));
    }
  }
}

void ExpectLeastAndDefault(const driver::PassInfo& pass, const Names& settings) {
  for (const driver::OptionInfo& option : pass.options) {
    for (const uint64_t value : {option.least, option.default_value}) {
      EXPECT_THAT(settings, Contains(absl::StrCat(pass.name, " ", option.name, "=", value)));
    }
  }
}

TEST(Pipelines, DrawEveryOptionDownToItsLeast) {
  Names settings;
  Dice dice(1);
  for (int count = 0; count < 1000; ++count) AddSettings(SomePipeline(dice), settings);
  for (const driver::PassInfo& pass : driver::AllPasses()) {
    if (pass.name != "instrument-profile") ExpectLeastAndDefault(pass, settings);
  }
}

TEST(Pipelines, DrawTheOptionsOfEachLevelAndOfItsLowering) {
  for (int level = 0; level < std::ssize(driver::AllLevels()); ++level) {
    Names settings;
    Dice dice(level);
    for (int count = 0; count < 300; ++count) {
      AddSettings(LevelWithSomeOptions(level, dice), settings);
    }
    const auto pipeline = driver::Pipeline::ForLevel(level, driver::Goal::kMachineCode);
    for (const driver::Step& step : pipeline->steps()) ExpectLeastAndDefault(*step.pass, settings);
  }
}

}  // namespace
}  // namespace ingot::random
