// The machines that Ingot generates code for. Each has a file here, named for its triple, that
// defines its TargetInfo. No other code tests which target it is working for.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "codegen/target/c_abi.h"

namespace ingot::codegen {

// How Ingot's functions call each other. All have one LLVM prototype, as `musttail` demands:
//
//   {heap pointer, integers..., floats...} (heap pointer, shadow pointer, integers..., floats...)
//
// Values take the registers of their class in order, an f32 counting as an integer. The rest, and
// all vectors and raised values, go through the context. A null heap pointer in the result means
// "raised".
struct Convention {
  enum Kind : uint8_t { kC, kFast, kPreserveMost, kPreserveNone };  // As LLVM names them.
  Kind calls;
  // For the functions that ingot/abi.h marks INGOT_SLOW_PATH. kC is always right. kPreserveMost is
  // faster, but right only if Clang has that attribute on the target.
  Kind slow_paths;
  // Besides the heap pointer and the shadow pointer. No value may reach the stack, and a register
  // must be left over for the callee of an indirect tail call.
  Registers arguments;
  Registers results;
};

// No field has a default, so that the compiler names each one that a target leaves out.
struct TargetInfo {
  absl::string_view triple;
  absl::string_view default_cpu;
  absl::string_view wasm_cpu;       // The default for WebAssembly, whose instructions assume more.
  absl::string_view base_features;  // What the target's Linux ABI takes for granted.
  // The CPUs that the direct generator knows by name. None if it does not serve the target.
  absl::Span<const absl::string_view> direct_cpus;
  absl::string_view c_compiler_package;  // In Debian, for linking on another machine.
  absl::string_view rust_triple;
  // Objects must be little-endian ELF64, with explicit addends.
  struct {
    uint16_t machine;
    char code_padding;             // Between the code of two units.
    uint32_t attributes_section;   // The type of one that describes the whole object, or SHT_NULL.
    uint32_t distance_relocation;  // Gives 32 bits of the way from itself to a symbol.
  } elf;
  struct {
    absl::string_view back_end;          // As in llvm/Config/Targets.def.
    absl::string_view abi_name;          // Empty if the triple says it all.
    absl::string_view required_feature;  // Empty if every CPU of the back end can run the ABI.
    uint32_t loop_alignment;             // In bytes, at level 2. 0 leaves it to LLVM.
    bool has_fast_selector;              // Whether FastISel gets the convention right.
  } llvm;
  Convention convention;
  CAbi c;
};

// In the order of their ELF machines.
absl::Span<const TargetInfo> AllTargets();

// These give null if there is none.
const TargetInfo* FindTarget(absl::string_view triple);
const TargetInfo* FindTargetOfElf(uint16_t machine);

// The triple of the machine that this program was built for.
absl::string_view HostTriple();

struct Target {
  std::string triple;
  std::string cpu;
  std::string features;  // As LLVM spells them, such as "+avx2,-sse4a".

  // Only for a triple that ResolveTarget() has given.
  const TargetInfo& info() const;
};

// `cpu` is empty for the default, or "NAME[,+feature][,-feature]...". An unknown triple is refused
// with the valid ones, and so is "native", which only the client can resolve. The CPU's name is
// checked by the worker, which has LLVM's list.
absl::StatusOr<Target> ResolveTarget(absl::string_view triple, absl::string_view cpu);

}  // namespace ingot::codegen
