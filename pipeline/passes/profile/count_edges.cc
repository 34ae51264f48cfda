#include "pipeline/passes/profile/count_edges.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "absl/strings/str_cat.h"
#include "ingot/profile_abi.h"
#include "pipeline/ir/builder.h"
#include "pipeline/ir/edit.h"
#include "pipeline/passes/profile/edge_sites.h"

namespace ingot::passes {
namespace {

class EdgeCounter {
 public:
  EdgeCounter(Module& module, GlobalId table) : module_(module), table_(table) {}

  void Instrument(Function& function) {
    const EdgeSites sites(function);
    CountAt(function, ir::kEntryBlock, AddRow({sites.hash, /*is_function=*/1, /*counts=*/1}));
    for (const auto& [block, hash] : sites.branches) {
      const uint32_t edges = function.blocks[block].terminator.edges.size();
      const size_t first = AddRow({hash, /*is_function=*/0, edges});
      for (size_t edge = 0; edge < edges; ++edge) {
        CountAt(function, ir::SplitEdge(function, block, edge), first + edge * sizeof(uint64_t));
      }
    }
  }

  std::string Finish() && {
    const IngotEdgeTable head{.bytes = bytes_.size()};
    std::memcpy(bytes_.data(), &head, sizeof head);
    return std::move(bytes_);
  }

 private:
  // Gives the offset of its first count.
  size_t AddRow(IngotEdgeRow row) {
    bytes_.append(reinterpret_cast<const char*>(&row), sizeof row);
    const size_t first = bytes_.size();
    bytes_.append(row.counts * sizeof(uint64_t), '\0');
    return first;
  }

  // The count comes first in the block, which may go on to a call that never returns.
  void CountAt(Function& function, BlockId block, size_t offset) {
    std::vector<Instruction>& code = function.blocks[block].instructions;
    const size_t old_length = code.size();
    ir::Builder builder(module_, function);
    builder.SetBlock(block);
    const ValueId table = builder.GlobalValue(table_);
    const ValueId at = builder.Constant(ir::kI64, offset);
    const ValueId count = builder.Emit(Op::kSeqLoad, ir::kI64, {table, at});
    const ValueId more = builder.Emit(Op::kAdd, ir::kI64, {count, builder.Constant(ir::kI64, 1)});
    builder.Emit(Op::kSeqStore, TypeId(), {table, at, more});
    std::rotate(code.begin(), code.begin() + old_length, code.end());
  }

  const Module& module_;
  const GlobalId table_;
  std::string bytes_ = std::string(sizeof(IngotEdgeTable), '\0');
};

}  // namespace

absl::Status CountEdges(Module& module) {
  if (module.stage >= ir::Stage::kLaidOut) {
    return absl::UnimplementedError(absl::StrCat(
        "--profile edges takes IR from before layout, not at stage ", ir::StageName(module.stage)));
  }
  if (ir::FreshNames(module).Take(INGOT_EDGE_TABLE_NAME) != INGOT_EDGE_TABLE_NAME) {
    return absl::InvalidArgumentError("the module has been instrumented already");
  }
  const GlobalId table =
      module.globals.Add({.name = INGOT_EDGE_TABLE_NAME,
                          .type = module.types.Sequence({{.type = ir::kI8, .is_mutable = true}}),
                          .kind = Global::Kind::kBytes});
  EdgeCounter counter(module, table);
  for (Function& function : module.functions) {
    if (!function.blocks.empty()) counter.Instrument(function);
  }
  module.globals[table].bytes = std::move(counter).Finish();
  return absl::OkStatus();
}

}  // namespace ingot::passes
