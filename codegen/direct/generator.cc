#include "codegen/direct/generator.h"

#include <algorithm>
#include <optional>

#include "codegen/direct/allocate/cleanup.h"
#include "codegen/direct/emit/static_data.h"
#include "codegen/direct/emit/tables.h"
#include "codegen/direct/select/c_calls.h"
#include "codegen/direct/select/functions.h"
#include "pipeline/ir/c_struct.h"
#include "pipeline/support/check.h"

namespace ingot::codegen::direct {
namespace {

const Machine& MachineOf(const Target& target) {
  const uint16_t machine = target.info().elf.machine;
  INGOT_CHECK(machine == EM_X86_64 || machine == EM_AARCH64, "the target has a direct generator");
  return machine == EM_X86_64 ? X86Machine(target) : Arm64Machine(target);
}

class Generator {
 public:
  explicit Generator(const UnitContents& unit)
      : unit_(unit),
        module_(unit.module),
        machine_(MachineOf(unit.options.target)),
        object_(unit.options.target.info(), machine_),
        symbols_(module_, object_) {}

  absl::StatusOr<std::string> Run() && {
    for (const ir::FunctionId id : module_.functions.ids()) {
      if (!module_.functions[id].blocks.empty()) DefineFunction(id);
    }
    DefineGlobals();
    DefineEntryPoints();
    if (!status_.ok()) return status_;
    const absl::string_view marker = machine_.facts().code_marker;
    if (!marker.empty()) object_.Define(object_.NewLocal(marker), STT_NOTYPE, Section::kText, 0, 0);
    return std::move(object_).Finish();
  }

 private:
  Emitted Compile(Function& function, uint32_t symbol) {
    const RegisterFile& registers = machine_.registers();
    CleanUp(function);
    const Layout layout(function);
    const Allocation allocation = Allocate(function, layout, registers);
    if (unit_.options.verify) status_.Update(CheckAllocation(function, allocation, registers));
    Emitted code = Emit(function, layout, allocation, machine_, object_);
    object_.Define(symbol, STT_FUNC, Section::kText, code.start, code.end - code.start);
    if (unit_.options.debug_info || module_.keeps_frames) WriteUnwinding(code, registers, object_);
    return code;
  }

  void DefineFunction(ir::FunctionId id) {
    std::optional<SourceScopes> scopes;
    if (!unit_.debug_names.empty()) scopes.emplace(unit_, id);
    Function function;
    Builder builder(function, machine_, object_);
    BuildFunction(builder, unit_, symbols_, id, scopes ? &*scopes : nullptr);
    const Emitted code = Compile(function, symbols_.Of(id));
    if (module_.keeps_frames) WriteTrace(code, object_);
    if (scopes) WriteDebugInfo(code, function.locations, *scopes, module_, object_);
  }

  void DefineForC(uint32_t symbol, absl::FunctionRef<void(Builder&)> build) {
    Function function;
    Builder builder(function, machine_, object_);
    build(builder);
    Compile(function, symbol);
  }

  void CallAtStart(absl::string_view name, const Operand& address) {
    const uint32_t constructor = object_.NewLocal("ingot-register");
    DefineForC(constructor, [&](Builder& builder) { BuildConstructor(builder, name, address); });
    object_.Align(Section::kConstructors, kWordBytes);
    object_.PutAddress(Section::kConstructors, Operand::Symbol(constructor));
  }

  void DefineGlobals() {
    if (const std::optional<Operand> roots = WriteGlobals(module_, symbols_, object_)) {
      CallAtStart("ingot_register_static_roots", *roots);
    }
    const auto register_table = [&](ir::GlobalId table, absl::string_view name) {
      if (!table.valid()) return;
      CallAtStart(name, Operand::Symbol(symbols_.Of(table), kHeaderBytes + INGOT_ELEMENTS_OFFSET));
    };
    register_table(unit_.profile_table, "ingot_profile_register");
    register_table(unit_.edge_table, "ingot_profile_register_edges_v2");
    register_table(unit_.fixup_table, "ingot_register_fixups_v2");
  }

  void DefineEntryPoint(ir::FunctionId id, const ir::Foreign& prototype) {
    DefineForC(object_.Foreign(prototype.symbol, /*is_weak=*/false), [&](Builder& builder) {
      BuildEntryPoint(builder, prototype, module_.types, symbols_.Of(id),
                      module_.functions[id].signature);
    });
  }

  void DefineEntryPoints() {
    if (std::ranges::count(module_.foreigns, kCoroutineEntry, &ir::Foreign::symbol) > 0) {
      const uint32_t symbol = object_.Foreign(kCoroutineEntry, /*is_weak=*/false);
      object_.MakeLocal(symbol);
      DefineForC(symbol, BuildCoroutineEntry);
    }
    if (module_.entry.valid()) {
      DefineEntryPoint(module_.entry, {.symbol = "ingot_main", .result = {{ir::kI32}}});
    }
    const auto is_for_c = [](const ir::Function& function) { return !function.c_name.empty(); };
    if (std::ranges::none_of(module_.functions, is_for_c)) return;
    const auto prototypes = ir::CPrototypes(module_);
    for (const ir::FunctionId id : module_.functions.ids()) {
      if (!is_for_c(module_.functions[id])) continue;
      DefineEntryPoint(id, ir::AsSeenFromC(module_, id, prototypes[id]));
    }
  }

  const UnitContents& unit_;
  const ir::Module& module_;
  const Machine& machine_;
  ObjectWriter object_;
  const UnitSymbols symbols_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::string> Generate(const UnitContents& unit) { return Generator(unit).Run(); }

}  // namespace ingot::codegen::direct
