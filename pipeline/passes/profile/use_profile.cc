#include "pipeline/passes/profile/use_profile.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "pipeline/analysis/run_counts.h"
#include "pipeline/passes/profile/edge_sites.h"

namespace ingot::passes {
namespace {

constexpr size_t kNoPartner = SIZE_MAX;

// For each of `ours`, the index of its partner in `theirs`. The n-th with some hash goes with the
// n-th, if both sides have equally many: otherwise nothing tells which one is new.
std::vector<size_t> Pair(const auto& ours, const auto& theirs) {
  struct Group {
    std::vector<size_t> ours, theirs;
  };
  absl::flat_hash_map<uint64_t, Group> groups;
  for (size_t index = 0; index < ours.size(); ++index) {
    groups[ours[index].hash].ours.push_back(index);
  }
  for (size_t index = 0; index < theirs.size(); ++index) {
    groups[theirs[index].hash].theirs.push_back(index);
  }
  std::vector<size_t> partners(ours.size(), kNoPartner);
  for (const auto& [hash, group] : groups) {
    if (group.ours.size() != group.theirs.size()) continue;
    for (size_t nth = 0; nth < group.ours.size(); ++nth) {
      partners[group.ours[nth]] = group.theirs[nth];
    }
  }
  return partners;
}

// The number of low bits to drop from every count, so that sums of a few fit a weight.
int BitsToDrop(const EdgeProfile& profile) {
  constexpr int kBitsOfACount = 30;
  uint64_t all_bits = 0;
  for (const FunctionCounts& function : profile.functions()) {
    all_bits |= function.runs;
    for (const BranchCounts& branch : function.branches) {
      for (const uint64_t count : branch.edges) all_bits |= count;
    }
  }
  return std::max<int>(std::bit_width(all_bits) - kBitsOfACount, 0);
}

class Matcher {
 public:
  Matcher(Module& module, const EdgeProfile& profile)
      : profile_(profile), bits_to_drop_(BitsToDrop(profile)) {
    for (Function& function : module.functions) {
      if (function.blocks.empty()) continue;
      function.runs.reset();
      functions_.push_back(&function);
      sites_.emplace_back(function);
    }
  }

  ProfileMatch Run() {
    MatchFunctions();
    MatchBranchesOfTheRest();
    match_.unknown_functions = functions_.size() - match_.same_functions - match_.changed_functions;
    return match_;
  }

 private:
  struct LooseBranch {
    uint64_t hash;
    Function* function;
    BlockId block;
  };

  // What ran at all stays above 0.
  uint64_t Scaled(uint64_t count) const {
    return count == 0 ? 0 : std::max<uint64_t>(count >> bits_to_drop_, 1);
  }

  // A branch that never ran gets the weights of one.
  void Weigh(Terminator& branch, const BranchCounts* counts) const {
    const bool fits = counts != nullptr && counts->edges.size() == branch.edges.size();
    for (size_t edge = 0; edge < branch.edges.size(); ++edge) {
      branch.edges[edge].weight = analysis::WeightOfCount(fits ? Scaled(counts->edges[edge]) : 0);
    }
  }

  void MatchFunctions() {
    const std::vector<size_t> partners = Pair(sites_, profile_.functions());
    for (size_t index = 0; index < functions_.size(); ++index) {
      if (partners[index] == kNoPartner) continue;
      const FunctionCounts& counts = profile_.functions()[partners[index]];
      is_taken_[partners[index]] = true;
      ++match_.same_functions;
      functions_[index]->runs = Scaled(counts.runs);
      const std::vector<EdgeSites::Branch>& branches = sites_[index].branches;
      for (size_t nth = 0; nth < branches.size(); ++nth) {
        Weigh(functions_[index]->blocks[branches[nth].block].terminator,
              nth < counts.branches.size() ? &counts.branches[nth] : nullptr);
      }
    }
  }

  // An edit leaves most branches of a large function as they were.
  void MatchBranchesOfTheRest() {
    std::vector<LooseBranch> ours;
    for (size_t index = 0; index < functions_.size(); ++index) {
      if (functions_[index]->runs) continue;
      for (const auto& [block, hash] : sites_[index].branches) {
        ours.push_back({hash, functions_[index], block});
      }
    }
    std::vector<BranchCounts> theirs;
    std::vector<uint64_t> runs_of_owner;
    for (size_t index = 0; index < is_taken_.size(); ++index) {
      if (is_taken_[index]) continue;
      const FunctionCounts& counts = profile_.functions()[index];
      theirs.insert(theirs.end(), counts.branches.begin(), counts.branches.end());
      runs_of_owner.resize(theirs.size(), counts.runs);
    }
    const std::vector<size_t> partners = Pair(ours, theirs);
    for (size_t index = 0; index < ours.size(); ++index) {
      if (partners[index] == kNoPartner) continue;
      Function& function = *ours[index].function;
      Weigh(function.blocks[ours[index].block].terminator, &theirs[partners[index]]);
      if (function.runs) continue;
      function.runs = Scaled(runs_of_owner[partners[index]]);
      ++match_.changed_functions;
    }
  }

  const EdgeProfile& profile_;
  const int bits_to_drop_;
  std::vector<Function*> functions_;  // Those with a body.
  std::vector<EdgeSites> sites_;      // Of each of them.
  std::vector<bool> is_taken_ = std::vector<bool>(profile_.functions().size(), false);
  ProfileMatch match_;
};

}  // namespace

ProfileMatch UseProfile(Module& module, const EdgeProfile& profile) {
  return Matcher(module, profile).Run();
}

}  // namespace ingot::passes
