#include "codegen/units/unit.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "codegen/units/generator_choice.h"
#include "codegen/units/import_fixups.h"
#include "codegen/units/tangles.h"
#include "codegen/units/unit_format.h"
#include "ingot/profile_abi.h"
#include "pipeline/analysis/run_counts.h"
#include "pipeline/ir/c_struct.h"
#include "pipeline/ir/edit.h"
#include "pipeline/ir/semantics.h"

namespace ingot::codegen {
namespace {

using ir::FunctionId;
using ir::GlobalId;

// Its symbol follows those of the functions and the globals.
constexpr char kFixupTableName[] = "ingot-fixup-table";

// What other modules see of an export. No C identifier has a dot.
std::string LinkName(const std::string& name) { return "ingot." + name; }

// By global: what it stands for. A cell of this module holds a value that is known.
using GlobalValues = ir::IdVector<GlobalId, ir::Value>;

GlobalValues ValuesOfGlobals(const ir::Module& module) {
  GlobalValues values(module.globals.size());
  for (const GlobalId id : ir::GlobalsInDependencyOrder(module)) {
    const ir::Global& global = module.globals[id];
    if (global.kind != ir::Global::Kind::kValue || global.args.size() != 1) {
      values[id] = ir::Value::OfGlobal(global.type, id);
    } else {
      values[id] = global.args[0].is_global() ? values[global.args[0].global()] : global.args[0];
    }
  }
  return values;
}

// Whether a global is the profiler's table of that name, with a whole head.
bool IsTable(const ir::Global& global, absl::string_view name, size_t head_bytes) {
  return global.name == name && global.kind == ir::Global::Kind::kBytes && global.is_mutable &&
         global.bytes.size() >= head_bytes;
}

// The functions that have a body. By a profile, those that did most work for their size come first,
// so that they share pages and cache lines.
std::vector<FunctionId> BodiesByHeat(const ir::Module& module) {
  std::vector<FunctionId> bodies;
  ir::IdVector<FunctionId, double> heat(module.functions.size(), 0.0);
  for (const FunctionId id : module.functions.ids()) {
    const ir::Function& function = module.functions[id];
    if (function.blocks.empty()) continue;
    bodies.push_back(id);
    heat[id] = analysis::RunCounts(function).work() / function.blocks.size();
  }
  std::ranges::sort(bodies, {}, [&](FunctionId id) { return std::pair(-heat[id], id); });
  return bodies;
}

// Copies definitions into a unit's module, and declares what they name as it is met.
class UnitBuilder {
 public:
  UnitBuilder(const ir::Module& module, const GlobalValues& values, const Options& options,
              Generator generator)
      : source_(module), global_values_(values), contents_{options}, target_(contents_.module) {
    contents_.options.generator = generator;
    contents_.options.level = std::min(options.level, 2u);
  }

  void DefineFunction(FunctionId id) {
    const FunctionId own = Declare(id);
    const ir::Function& source = source_.functions[id];
    if (contents_.options.generator == Generator::kLlvm) LimitEffort(source);
    ir::Function body;
    body.blocks = source.blocks;
    body.values = source.values;
    ir::Compact(body);
    for (ir::Value& value : body.values) Translate(value);
    // Only the merger can put the names beside the code.
    target_.keeps_frames = source_.keeps_frames && contents_.options.emit == Emit::kObject;
    const std::string& name = source.traced_as.empty() ? source.name : source.traced_as;
    if (target_.keeps_frames) frame_names_ = (source.is_stub ? "" : name + "\n") + '\0';
    const bool is_described = contents_.options.debug_info;
    if (is_described) {
      target_.functions[own].position = Translated(source.position);
      contents_.debug_names.resize(target_.functions.size());
      contents_.debug_names[own.index] = source.name;
    }
    for (ir::Block& block : body.blocks) {
      ir::ForEachInstruction(block, [&](ir::Instruction& instruction) { Translate(instruction); });
      if (is_described) continue;
      std::erase_if(block.instructions, [](const ir::Instruction& instruction) {
        return instruction.Names(ir::Immediate::kSourceFunction);
      });
    }
    ir::Function& function = target_.functions[own];
    function.linkage = ir::Linkage::kExported;
    function.blocks = std::move(body.blocks);
    function.values = std::move(body.values);
  }

  void DefineGlobals() {
    std::vector<Fixup> fixups;
    for (const GlobalId id : source_.globals.ids()) {
      ir::Global global = source_.globals[id];
      if (global.linkage == ir::Linkage::kImported || global.kind == ir::Global::Kind::kCode) {
        continue;
      }
      const GlobalId own = Declare(id);
      if (IsTable(global, INGOT_PROFILE_TABLE_NAME, sizeof(IngotProfileTable))) {
        contents_.profile_table = own;
      }
      if (IsTable(global, INGOT_EDGE_TABLE_NAME, sizeof(IngotEdgeTable)))
        contents_.edge_table = own;
      for (ir::Value& arg : global.args) {
        if (arg.is_global()) arg = global_values_[arg.global()];
      }
      TakeFixups(source_, id, global, fixups);
      for (ir::Value& arg : global.args) Translate(arg);
      global.name = target_.globals[own].name;
      global.linkage = ir::Linkage::kExported;
      target_.globals[own] = std::move(global);
    }
    if (!fixups.empty()) DefineFixupTable(std::move(fixups));
  }

  void DefineEntryPoints() {
    for (const ir::ForeignId prototype : ir::CPrototypes(source_)) {
      if (prototype.valid()) Declare(prototype);
    }
    if (source_.entry.valid()) target_.entry = Declare(source_.entry);
    for (const FunctionId id : source_.functions.ids()) {
      const std::string& c_name = source_.functions[id].c_name;
      if (c_name.empty()) continue;
      const FunctionId own = Declare(id);
      target_.functions[own].c_name = c_name;
    }
  }

  Unit Finish(bool is_function) && {
    Unit unit{EncodeUnit(contents_), std::move(symbols_), is_function,
              contents_.options.generator == Generator::kDirect};
    if (!is_function) return unit;
    unit.frame_names = std::move(frame_names_);
    for (const ir::Block& block : target_.functions.front().blocks) {
      unit.instructions += block.instructions.size() + 1;
    }
    unit.fingerprint = FingerprintOf(target_);
    return unit;
  }

 private:
  void DefineFixupTable(std::vector<Fixup> fixups) {
    for (Fixup& fixup : fixups) {
      fixup.place = Declare(fixup.place);
      fixup.source = Declare(fixup.source);
    }
    ir::Global table = MakeFixupTable(fixups);
    table.name = NameSymbol(source_.functions.size() + source_.globals.size(), kFixupTableName);
    table.linkage = ir::Linkage::kExported;
    contents_.fixup_table = target_.globals.Add(std::move(table));
  }

  void LimitEffort(const ir::Function& source) {
    uint32_t& level = contents_.options.level;
    if (IsTangled(source)) level = 0;
    // What a profile never saw run is not worth LLVM's optimizer. Text has one level for all.
    if (source.runs == 0 && contents_.options.emit == Emit::kObject) level = std::min(level, 1u);
  }

  std::string NameSymbol(uint32_t symbol, const std::string& name) {
    symbols_.push_back(symbol);
    if (contents_.options.emit != Emit::kObject) return LinkName(name);
    return absl::StrCat(kUnitSymbolPrefix, symbols_.size() - 1);
  }

  FunctionId Declare(FunctionId id) {
    const auto [entry, is_new] = functions_.try_emplace(id, target_.functions.size());
    if (is_new) {
      ir::Function& function = target_.functions.emplace_back();
      function.name = NameSymbol(id.index, source_.functions[id].name);
      function.signature = source_.functions[id].signature;
      function.linkage = ir::Linkage::kImported;
    }
    return entry->second;
  }

  GlobalId Declare(GlobalId id) {
    using Kind = ir::Global::Kind;
    const auto [entry, is_new] = globals_.try_emplace(id, target_.globals.size());
    if (is_new) {
      const ir::Global& source = source_.globals[id];
      const bool is_object = source.kind != Kind::kValue && source.kind != Kind::kCode;
      ir::Global& global =
          target_.globals.emplace_back(ir::Global{.type = source.type,
                                                  .kind = is_object ? Kind::kObject : source.kind,
                                                  .linkage = ir::Linkage::kImported});
      if (source.kind == Kind::kCode) {
        global.function = Declare(source.function);
      } else {
        global.name = NameSymbol(source_.functions.size() + id.index, source.name);
      }
    }
    return entry->second;
  }

  ir::ForeignId Declare(ir::ForeignId id) {
    const auto [entry, is_new] = foreigns_.try_emplace(id, target_.foreigns.size());
    if (is_new) {
      ir::Foreign& foreign = target_.foreigns.emplace_back(source_.foreigns[id]);
      const auto translate = [&](ir::Foreign::Param& param) {
        if (param.by_value) param.type = target_.types.Record(source_.types[param.type].fields);
      };
      std::ranges::for_each(foreign.params, translate);
      if (foreign.result) translate(*foreign.result);
    }
    return entry->second;
  }

  uint32_t DeclareSourceFunction(uint32_t index) {
    const auto& [name, position] = source_.source_functions[index];
    const auto [entry, is_new] = sources_.try_emplace(index, target_.source_functions.size());
    if (is_new) target_.source_functions.push_back({name, Translated(position)});
    return entry->second;
  }

  // Gives the number of the list among the unit's, where the function's own name is the first.
  uint32_t DeclareFrames(uint32_t inlined) {
    const auto [entry, is_new] =
        frames_.try_emplace(source_.inlined_frames[inlined], frames_.size() + 1);
    if (is_new) frame_names_ += source_.inlined_frames[inlined] + '\0';
    return entry->second;
  }

  void Translate(ir::Value& value) {
    if (value.is_global()) value = global_values_[value.global()];
    if (value.is_global()) value.bits = Declare(value.global()).index;
  }

  ir::Position Translated(ir::Position position) {
    if (!contents_.options.debug_info || position.line == 0) return {};
    const auto [entry, is_new] = files_.try_emplace(position.file, target_.source_files.size());
    if (is_new) target_.source_files.push_back(source_.source_files[position.file]);
    return {entry->second, position.line, position.column};
  }

  void Translate(ir::Instruction& instruction) {
    const uint32_t inlined = MayBeInTrace(instruction.op) ? instruction.position.inlined : 0;
    instruction.position = Translated(instruction.position);
    if (target_.keeps_frames && inlined != 0) instruction.position.inlined = DeclareFrames(inlined);
    // The nursery's slack makes the code of a check the same for any number of words.
    if (instruction.op == ir::Op::kHeapCheck || instruction.op == ir::Op::kHeapCollect) {
      instruction.immediates = {};
    }
    // Only code that rounds depends on whether the rest of the program changes the mode.
    if (source_.dynamic_rounding && Rounds(instruction)) target_.dynamic_rounding = true;
    if (instruction.Names(ir::Immediate::kFunction)) {
      instruction.set_function(Declare(instruction.function()));
    } else if (instruction.Names(ir::Immediate::kSourceFunction) && contents_.options.debug_info) {
      instruction.set_source_function(DeclareSourceFunction(instruction.source_function()));
    } else if (ir::IsCall(instruction.op)) {
      instruction.set_type(target_.types.Code(source_.types[instruction.type()].signature));
    } else if (instruction.Names(ir::Immediate::kForeign)) {
      instruction.set_foreign(Declare(instruction.foreign()));
    }
  }

  bool Rounds(const ir::Instruction& instruction) const {
    if (instruction.op == ir::Op::kForeignCall) {
      return source_.foreigns[instruction.foreign()].kind == ir::Foreign::Kind::kPure;
    }
    return (ir::InfoOf(instruction.op).effects & ir::kRounds) != 0;
  }

  const ir::Module& source_;
  const GlobalValues& global_values_;
  UnitContents contents_;
  ir::Module& target_;
  std::vector<uint32_t> symbols_;
  absl::flat_hash_map<FunctionId, FunctionId> functions_;
  absl::flat_hash_map<GlobalId, GlobalId> globals_;
  absl::flat_hash_map<ir::ForeignId, ir::ForeignId> foreigns_;
  absl::flat_hash_map<uint32_t, uint32_t> files_, sources_;
  absl::flat_hash_map<absl::string_view, uint32_t> frames_;
  std::string frame_names_;
};

}  // namespace

Units MakeUnits(const ir::Module& module, const Options& options, Executor& executor) {
  Units result;
  const auto add_symbol = [&](const auto& declaration) {
    const bool is_local = declaration.linkage == ir::Linkage::kLocal;
    result.symbols.push_back({is_local ? declaration.name : LinkName(declaration.name), is_local});
  };
  std::ranges::for_each(module.functions, add_symbol);
  std::ranges::for_each(module.globals, add_symbol);
  result.symbols.push_back({kFixupTableName});
  const std::vector<FunctionId> bodies = BodiesByHeat(module);

  const GlobalValues global_values = ValuesOfGlobals(module);
  UnitBuilder rest(module, global_values, options, GeneratorOfData(options));
  if (options.emit == Emit::kObject) {
    result.units.resize(bodies.size());
    executor.ParallelFor(bodies.size(), [&](size_t index) {
      UnitBuilder builder(module, global_values, options,
                          GeneratorOfFunction(module.functions[bodies[index]], options));
      builder.DefineFunction(bodies[index]);
      result.units[index] = std::move(builder).Finish(true);
    });
  } else {
    for (const FunctionId id : bodies) rest.DefineFunction(id);
  }
  rest.DefineGlobals();
  rest.DefineEntryPoints();
  result.units.push_back(std::move(rest).Finish(false));
  return result;
}

}  // namespace ingot::codegen
