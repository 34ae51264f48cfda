// AArch64, with the AAPCS64 ABI.
#include <elf.h>

#include <algorithm>

#include "codegen/target/target.h"

namespace ingot::codegen {
namespace {

constexpr uint32_t kAttributesSection = SHT_LOPROC + 3;  // SHT_AARCH64_ATTRIBUTES

// Up to four floats of one type go in float registers.
Passing TakeStruct(const ir::CStruct& shape, bool /*is_variadic*/, Registers& free) {
  const ir::TypeId type = shape.fields[0].type;
  const uint32_t alike = std::ranges::count(shape.fields, type, &ir::CStruct::Member::type);
  if (!ir::IsFloat(type) || alike < shape.fields.size() || alike > 4) {
    return TakeAsWords(shape, free);
  }
  // On the stack, narrow floats too start at a whole word.
  const uint32_t alignment = type == ir::kF32 ? kWordBytes : 0;
  return {.pieces = {{.type = type, .array_length = alike, .stack_alignment = alignment}}};
}

constexpr absl::string_view kDirectCpus[] = {"generic"};

}  // namespace

extern constexpr TargetInfo aarch64_linux_gnu = {
    .triple = "aarch64-linux-gnu",
    .default_cpu = "generic",
    .wasm_cpu = "generic",
    .base_features = "+neon",
    .direct_cpus = kDirectCpus,
    .c_compiler_package = "gcc-aarch64-linux-gnu",
    .rust_triple = "aarch64-unknown-linux-gnu",
    .elf = {.machine = EM_AARCH64,
            .code_padding = '\0',
            .attributes_section = kAttributesSection,
            .distance_relocation = R_AARCH64_PREL32},
    .llvm = {.back_end = "AArch64",
             .abi_name = "",
             .required_feature = "",
             .loop_alignment = 0,
             // Its FastISel passes the arguments of a `preserve_none` call in C's registers.
             .has_fast_selector = false},
    .convention = {.calls = Convention::kPreserveNone,
                   .slow_paths = Convention::kPreserveMost,
                   .arguments = {.integers = 12, .floats = 6},
                   .results = {.integers = 4, .floats = 2}},
    .c = {.arguments = {.integers = 8, .floats = 8},
          .results = {.integers = 2, .floats = 4},
          .floats_use_integer_registers = false,
          .sign_extends_i32 = false,
          .take_struct = TakeStruct},
};

}  // namespace ingot::codegen
