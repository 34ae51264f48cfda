#include "pipeline/driver/pipeline.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pipeline/support/nearest_name.h"
#include "pipeline/support/status_macros.h"

namespace ingot::driver {
namespace {

constexpr size_t kMaxQuotedBytes = 80;

std::string Quoted(absl::string_view text) {
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, kMaxQuotedBytes)),
                      text.size() > kMaxQuotedBytes ? "...\"" : "\"");
}

template <typename Rows>
std::vector<absl::string_view> NamesOf(const Rows& rows) {
  std::vector<absl::string_view> names;
  for (const auto& row : rows) names.push_back(row.name);
  return names;
}

absl::StatusOr<uint64_t> ParseValue(const PassInfo& pass, const OptionInfo& option,
                                    absl::string_view text) {
  const std::string subject = absl::StrCat("option ", option.name, " of pass ", pass.name);
  if (option.is_flag) {
    if (text == "true" || text == "false") return text == "true";
    return Refuse(subject, " is true or false, not ", Quoted(text));
  }
  uint64_t value = 0;
  if (absl::SimpleAtoi(text, &value) && option.least <= value && value <= option.most) return value;
  return Refuse(subject, " is a number from ", option.least, " to ", option.most, ", not ",
                Quoted(text));
}

absl::Status ParseOptions(absl::string_view text, Step& step) {
  const PassInfo& pass = *step.pass;
  if (absl::StripAsciiWhitespace(text).empty()) return absl::OkStatus();
  if (pass.options.empty()) return Refuse("pass ", pass.name, " has no options: ", Quoted(text));
  const std::vector<absl::string_view> names = NamesOf(pass.options);
  std::vector<bool> given(names.size());
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    const size_t equals = item.find('=');
    const absl::string_view name = absl::StripAsciiWhitespace(item.substr(0, equals));
    const size_t index = std::find(names.begin(), names.end(), name) - names.begin();
    if (index == names.size()) return UnknownName(absl::StrCat(pass.name, " option"), name, names);
    if (given[index]) return Refuse("option ", name, " of pass ", pass.name, " is given twice");
    given[index] = true;
    const OptionInfo& option = pass.options[index];
    absl::string_view value = option.is_flag ? "true" : "";
    if (equals != item.npos) value = absl::StripAsciiWhitespace(item.substr(equals + 1));
    INGOT_ASSIGN_OR_RETURN(step.values[index], ParseValue(pass, option, value));
  }
  return absl::OkStatus();
}

// Takes one pass with its options from the front of `text`.
absl::StatusOr<Step> ParseStep(absl::string_view& text) {
  const size_t length = std::min(text.find_first_of(",("), text.size());
  const absl::string_view name = absl::StripAsciiWhitespace(text.substr(0, length));
  if (name.empty()) return Refuse("the list of passes has an empty name");
  text.remove_prefix(length);
  Step step;
  INGOT_ASSIGN_OR_RETURN(step.pass, PassNamed(name));
  for (const OptionInfo& option : step.pass->options) step.values.push_back(option.default_value);
  if (absl::ConsumePrefix(&text, "(")) {
    const size_t close = text.find(')');
    if (close == text.npos) return Refuse("the options of pass ", name, " lack their \")\"");
    INGOT_RETURN_IF_ERROR(ParseOptions(text.substr(0, close), step));
    text = absl::StripLeadingAsciiWhitespace(text.substr(close + 1));
  }
  return step;
}

absl::Status WrongStage(const PassInfo& pass, ir::Stage stage) {
  const bool too_early = stage < pass.first_stage;
  const auto border =
      too_early ? pass.first_stage : static_cast<ir::Stage>(static_cast<int>(pass.last_stage) + 1);
  std::string hint;
  for (const PassInfo& other : AllPasses()) {
    if (other.gives != border || other.first_stage == border) continue;
    hint = &other == &pass
               ? "; it can run only once"
               : absl::StrCat("; it must come ", too_early ? "after " : "before ", other.name);
  }
  return Refuse("pass ", pass.name, " takes IR at stage ", pass.TakesText(),
                ", but would get stage ", ir::StageName(stage), hint);
}

}  // namespace

absl::Status UnknownName(absl::string_view what, absl::string_view name,
                         absl::Span<const absl::string_view> known) {
  NearestName search(name);
  for (const absl::string_view candidate : known) search.Consider(candidate);
  const std::string hint =
      search.nearest() ? absl::StrCat("; did you mean ", Quoted(*search.nearest()), "?") : "";
  return Refuse("unknown ", what, " ", Quoted(name), hint);
}

absl::StatusOr<const PassInfo*> PassNamed(absl::string_view name) {
  if (const PassInfo* pass = FindPass(name)) return pass;
  return UnknownName("pass", name, NamesOf(AllPasses()));
}

absl::Status Pipeline::Append(absl::string_view text, bool implied, bool for_goal) {
  if (absl::StripAsciiWhitespace(text).empty()) return absl::OkStatus();
  do {
    INGOT_ASSIGN_OR_RETURN(Step step, ParseStep(text));
    const bool has_run = std::ranges::count(steps_, step.pass, &Step::pass) > 0;
    if (implied && step.pass->is_lowering && has_run) continue;
    if (!implied && steps_.size() >= kMaxSteps) {
      return Refuse("a pipeline has at most ", kMaxSteps, " passes");
    }
    INGOT_RETURN_IF_ERROR(Append(step.pass->prerequisites, /*implied=*/true, for_goal));
    step.implied = implied;
    step.for_goal = for_goal;
    steps_.push_back(std::move(step));
  } while (absl::ConsumePrefix(&text, ","));
  if (!text.empty()) return Refuse("the list of passes lacks a comma before ", Quoted(text));
  return absl::OkStatus();
}

absl::Status Pipeline::AppendLowering(absl::string_view after_layout) {
  for (const absl::string_view text : {kLoweringToLayout, after_layout, kLoweringFromLayout}) {
    INGOT_RETURN_IF_ERROR(Append(text, /*implied=*/true, /*for_goal=*/true));
  }
  return absl::OkStatus();
}

absl::StatusOr<Pipeline> Pipeline::Parse(absl::string_view text, Goal goal) {
  Pipeline pipeline;
  INGOT_RETURN_IF_ERROR(pipeline.Append(text, /*implied=*/false, /*for_goal=*/false));
  if (goal == Goal::kMachineCode) INGOT_RETURN_IF_ERROR(pipeline.AppendLowering(""));
  // The input is not known yet, so any stage that works will do. Otherwise the most telling error
  // is that for the earliest stage that the first pass takes.
  for (int stage = 0; stage <= static_cast<int>(ir::Stage::kRooted); ++stage) {
    if (pipeline.Plan(static_cast<ir::Stage>(stage)).ok()) return pipeline;
  }
  return pipeline.Plan(pipeline.steps_.front().pass->first_stage).status();
}

absl::StatusOr<Pipeline> Pipeline::ForLevel(int level, Goal goal) {
  if (level < 0 || static_cast<size_t>(level) >= AllLevels().size()) {
    return Refuse("there is no optimization level ", level);
  }
  Pipeline pipeline;
  const Level& row = AllLevels()[level];
  INGOT_RETURN_IF_ERROR(pipeline.Append(row.passes, /*implied=*/true, /*for_goal=*/false));
  if (goal == Goal::kMachineCode) INGOT_RETURN_IF_ERROR(pipeline.AppendLowering(row.after_layout));
  return pipeline;
}

absl::StatusOr<Pipeline> Pipeline::WithStepBefore(absl::string_view next,
                                                  absl::string_view text) const {
  INGOT_ASSIGN_OR_RETURN(Step step, ParseStep(text));
  step.for_goal = true;
  Pipeline pipeline = *this;
  pipeline.steps_.insert(std::ranges::find(pipeline.steps_, FindPass(next), &Step::pass),
                         std::move(step));
  return pipeline;
}

std::string Pipeline::Canonical() const {
  std::string text;
  for (const Step& step : steps_) {
    absl::StrAppend(&text, text.empty() ? "" : ",", step.pass->name);
    for (size_t index = 0; index < step.values.size(); ++index) {
      const OptionInfo& option = step.pass->options[index];
      absl::StrAppend(&text, index == 0 ? "(" : ",", option.name, "=",
                      option.Text(step.values[index]));
    }
    absl::StrAppend(&text, step.values.empty() ? "" : ")", step.implied ? "?" : "",
                    step.for_goal ? "?" : "");
  }
  return text;
}

absl::StatusOr<std::vector<Step>> Pipeline::Plan(ir::Stage stage) const {
  std::vector<Step> plan;
  for (const Step& step : steps_) {
    if (stage < step.pass->first_stage || stage > step.pass->last_stage) {
      if (step.implied) continue;
      return WrongStage(*step.pass, stage);
    }
    plan.push_back(step);
    stage = step.pass->gives.value_or(stage);
  }
  return plan;
}

}  // namespace ingot::driver
