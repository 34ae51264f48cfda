// One row for each pass, in the order in which `ingot info` and docs/passes.md list them.
#include "pipeline/driver/pass_table.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace ingot::passes {
namespace {

// A row of the table, with a method for each column that most rows leave alone.
struct Row : driver::PassInfo {
  Row(absl::string_view name, Entry entry, absl::string_view summary)
      : PassInfo{std::move(entry), name, summary} {}

  Row& Takes(ir::Stage first, ir::Stage last) {
    first_stage = first;
    last_stage = last;
    return *this;
  }
  Row& Lowers(ir::Stage from, ir::Stage to) { return Set(gives, to).Takes(from, from).Required(); }
  Row& Required() { return Set(is_lowering, true); }
  Row& After(absl::string_view passes) { return Set(prerequisites, passes); }

  Row& Set(auto& column, auto value) {
    column = value;
    return *this;
  }
};

}  // namespace

// Declares and calls what INGOT_EXPORT_PASS defines, so that a pass needs no header.
#define ENTRY(function)                         \
  [] {                                          \
    extern const EntryMaker kEntryOf##function; \
    return kEntryOf##function();                \
  }()

// clang-format off
static std::vector<driver::PassInfo> MakeTable() {
  using enum ir::Stage;
  return {
    // Optimizations.
    Row("shrink", ENTRY(Shrink), "Folds, threads jumps, merges blocks and deletes what is unused."),
    Row("inline", ENTRY(Inline), "Inlines small and once-called functions, and turns self tail calls into loops."),
    Row("unbox", ENTRY(Unbox), "Passes objects that are only taken apart as their fields.")
        .Takes(kSource, kFirstOrder),
    Row("flatten", ENTRY(Flatten), "Stores a small record inside the variant that holds it.")
        .Takes(kSource, kFirstOrder),
    Row("direct-calls", ENTRY(MakeCallsDirect), "Makes calls of known closures direct, through parameters and captures too.")
        .Takes(kSource, kSource),
    Row("unbox-free-vars", ENTRY(UnboxFreeVariables), "Captures what closures take out of a variable, in place of the variable.")
        .Takes(kSource, kSource),
    Row("devirtualize", ENTRY(Devirtualize), "Follows objects through a sealed module, to make calls direct and to decide casts and null tests.")
        .Takes(kSource, kFirstOrder),
    Row("dissolve-objects", ENTRY(DissolveObjects), "Replaces an object that stays in its function with values for its fields.")
        .Takes(kSource, kFirstOrder),
    Row("sccp", ENTRY(PropagateConstants), "Propagates constants along the edges that can be taken."),
    Row("gvn", ENTRY(NumberValues), "Finds values that are equal, also around loops, and keeps one."),
    Row("remove-checks", ENTRY(RemoveChecks), "Removes the bounds and overflow checks that cannot fail."),
    Row("dce", ENTRY(EliminateDeadCode), "Deletes what no effect needs, with dead cycles and parameters."),
    Row("gcm", ENTRY(MoveCode), "Moves each instruction without effects to the least frequent block."),
    Row("peel-loops", ENTRY(PeelLoops), "Gives the cycles of a small loop that call nothing a loop of their own, and peels its first turn.")
        .Takes(kSource, kFirstOrder),
    Row("tail-mod-cons", ENTRY(TailModCons), "Turns a self call whose result only fills a field of the returned object into a loop.")
        .Takes(kLaidOut, kLaidOut).After("layout"),
    Row("split-functions", ENTRY(SplitFunctions), "Cuts huge functions into pieces, which compile faster and are cached apart.")
        .Takes(kLaidOut, kLaidOut).After("layout"),
    Row("chain-branches", ENTRY(ChainBranches), "Sends a branch to a branch straight to the final target."),
    Row("insert-preheaders", ENTRY(InsertPreheaders), "Gives each loop one entry block."),
    Row("split-critical-edges", ENTRY(SplitCriticalEdges), "Puts a block on each critical edge."),
    Row("predict-branches", ENTRY(PredictBranches), "Gives edges static weights, which reach LLVM.")
        .Takes(kSource, kRooted),
    Row("reshape-branches", ENTRY(ReshapeBranches), "Inverts branches and orders blocks so that the likely path falls through.")
        .Takes(kSource, kRooted),

    // Lowering, in its order.
    Row("convert-closures", ENTRY(ConvertClosures), "Lowers closures to records and code pointers.")
        .Lowers(kSource, kFirstOrder),
    Row("build-ssa", ENTRY(BuildSsa), "Turns mutable locals into values and block parameters.")
        .Required(),
    Row("layout", ENTRY(Layout), "Chooses each type's representation, and lowers values to scalars and references.")
        .Lowers(kFirstOrder, kLaidOut).After("convert-closures,build-ssa"),
    Row("insert-heap-checks", ENTRY(InsertHeapChecks), "Places few tests of the heap's limit, each for many allocations.")
        .Lowers(kLaidOut, kChecked),
    Row("instrument-profile", ENTRY(InstrumentProfile), "Turns profile markers into measurements. `--profile` adds it.")
        .Takes(kChecked, kChecked).Required(),
    Row("gc-roots", ENTRY(GcRoots), "Saves the references that live across each call and check.")
        .Lowers(kChecked, kRooted),
    Row("check-gc-invariants", ENTRY(CheckGcInvariants), "Proves that no derived or unrecorded pointer lives across a safepoint.")
        .Takes(kRooted, kRooted).Required(),
  };
}

}  // namespace ingot::passes

namespace ingot::driver {

constexpr Level kLevels[] = {
  {"O0", "", ""},
  {"O1", "build-ssa,shrink,direct-calls,inline(small=20,early-exits=0),shrink,unbox,shrink,remove-checks", "shrink,tail-mod-cons,split-functions"},
  {"O2", "build-ssa,shrink,devirtualize,direct-calls,inline,shrink,devirtualize,dissolve-objects,flatten,unbox,shrink,peel-loops,gvn,remove-checks,dce,shrink,direct-calls,unbox-free-vars", "shrink,tail-mod-cons,split-functions"},
};
// clang-format on

std::string PassInfo::TakesText() const {
  if (first_stage == last_stage) return std::string(ir::StageName(first_stage));
  return absl::StrCat(ir::StageName(first_stage), " to ", ir::StageName(last_stage));
}

std::string PassInfo::GivesText() const {
  return gives ? std::string(ir::StageName(*gives)) : "same";
}

absl::Span<const PassInfo> AllPasses() {
  static const std::vector<PassInfo> kTable = passes::MakeTable();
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
