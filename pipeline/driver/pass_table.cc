#include "pipeline/driver/pass_table.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "pipeline/passes/passes.h"

namespace ingot::driver {
namespace {

using enum ir::Stage;

// A row of the table, with a method for each column that most rows leave alone.
struct Row : PassInfo {
  Row(absl::string_view name, passes::FunctionPass* pass, absl::string_view summary)
      : PassInfo{.name = name, .summary = summary, .function_pass = pass} {}
  Row(absl::string_view name, passes::ModulePass* pass, absl::string_view summary)
      : PassInfo{.name = name, .summary = summary, .module_pass = pass} {}

  Row& Takes(ir::Stage first, ir::Stage last) {
    return first_stage = first, last_stage = last, *this;
  }
  Row& Lowers(ir::Stage from, ir::Stage to) { return gives = to, Takes(from, from).Required(); }
  Row& Required() { return is_lowering = true, *this; }
  Row& KeepsControlFlow() { return keeps_control_flow = true, *this; }
  Row& After(absl::string_view passes) { return prerequisites = passes, *this; }
  Row& Flag(absl::string_view option, bool value, absl::string_view meaning) {
    options.push_back({option, meaning, true, value});
    return *this;
  }
  Row& Number(absl::string_view option, uint64_t value, uint64_t least, uint64_t most,
              absl::string_view meaning) {
    options.push_back({option, meaning, false, value, least, most});
    return *this;
  }
};

// clang-format off
std::vector<PassInfo> MakeTable() {
  return {
    // Optimizations.

    // Lowering, in its order.
    Row("convert-closures", passes::ConvertClosures, "Lowers closures to records and code pointers.")
        .Lowers(kSource, kFirstOrder),
  };
}

constexpr Level kLevels[] = {
  {"O0", "", ""},
  {"O1", "", ""},
  {"O2", "", ""},
};
// clang-format on

}  // namespace

std::string OptionInfo::Text(uint64_t value) const {
  if (is_flag) return value != 0 ? "true" : "false";
  return absl::StrCat(value);
}

std::string PassInfo::TakesText() const {
  if (first_stage == last_stage) return std::string(ir::StageName(first_stage));
  return absl::StrCat(ir::StageName(first_stage), " to ", ir::StageName(last_stage));
}

std::string PassInfo::GivesText() const {
  return gives ? std::string(ir::StageName(*gives)) : "same";
}

absl::Span<const PassInfo> AllPasses() {
  static const std::vector<PassInfo> kTable = MakeTable();
  return kTable;
}

const PassInfo* FindPass(absl::string_view name) {
  for (const PassInfo& pass : AllPasses()) {
    if (pass.name == name) return &pass;
  }
  return nullptr;
}

absl::Span<const Level> AllLevels() { return kLevels; }

}  // namespace ingot::driver
