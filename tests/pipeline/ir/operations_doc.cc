// Prints the table of operations as the Markdown in docs/ir.md.
#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "pipeline/ir/ops.h"

namespace ingot::ir {
namespace {

// By Immediate, and by the bits of Effect.
constexpr const char* kImmediateNames[] = {
    "", "variant", "field", "type", "function", "foreign", "local", "source_function", "number"};
constexpr const char* kEffectNames[] = {"reads",   "writes",    "allocates", "fresh",
                                        "guarded", "safepoint", "rounds"};

std::string Row(const OpInfo& info) {
  std::vector<std::string> immediates, effects;
  for (const Immediate kind : info.immediates) {
    if (kind != Immediate::kNone) immediates.push_back(kImmediateNames[static_cast<size_t>(kind)]);
  }
  for (size_t bit = 0; bit < std::size(kEffectNames); ++bit) {
    if ((info.effects >> bit & 1) != 0) effects.push_back(kEffectNames[bit]);
  }
  std::string stages;
  if (info.first_stage != Stage::kSource)
    stages = absl::StrCat(" From `", StageName(info.first_stage), "` on.");
  if (info.last_stage != Stage::kRooted)
    absl::StrAppend(&stages, " Up to `", StageName(info.last_stage), "`.");
  return absl::StrCat(
      "| `", info.name, immediates.empty() ? "" : "[" + absl::StrJoin(immediates, ", ") + "]",
      "` | `", absl::StripPrefix(info.signature, "* "), "`", info.states_type ? ", stated" : "",
      " | ", absl::StrJoin(effects, ", "), " | ", info.summary, stages, " |");
}

}  // namespace
}  // namespace ingot::ir

int main() {
  std::puts("| Operation | Operands and result | Effects | Meaning |\n|---|---|---|---|");
  for (const auto& info : ingot::ir::AllOps()) std::puts(ingot::ir::Row(info).c_str());
}
