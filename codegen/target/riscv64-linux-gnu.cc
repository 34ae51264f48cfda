// 64-bit RISC-V, with the LP64D ABI.
#include <elf.h>

#include <algorithm>

#include "codegen/target/target.h"

namespace ingot::codegen {
namespace {

// One float, two, or one and an integer go as themselves, while there are registers.
Passing TakeStruct(const ir::CStruct& shape, bool is_variadic, Registers& free) {
  constexpr auto kType = &ir::CStruct::Member::type;
  const int fields = static_cast<int>(shape.fields.size());
  const int floats = static_cast<int>(std::ranges::count_if(shape.fields, ir::IsFloat, kType));
  const bool has_pointer = std::ranges::count(shape.fields, ir::kPtr, kType) > 0;
  if (is_variadic || fields > 2 || floats == 0 || has_pointer ||
      !free.Reserve({.integers = fields - floats, .floats = floats})) {
    return TakeAsWords(shape, free);
  }
  Passing passing;
  for (const auto& [type, offset] : shape.fields) passing.pieces.push_back({type, offset});
  return passing;
}

}  // namespace

extern constexpr TargetInfo riscv64_linux_gnu = {
    .triple = "riscv64-linux-gnu",
    .default_cpu = "generic-rv64",
    // Otherwise an access goes byte by byte, and one that traps has written some of them.
    .wasm_cpu = "generic-rv64,+unaligned-scalar-mem",
    .base_features = "+m,+a,+f,+d,+c",
    .direct_cpus = {},
    .c_compiler_package = "gcc-riscv64-linux-gnu",
    .rust_triple = "riscv64gc-unknown-linux-gnu",
    .elf = {.machine = EM_RISCV,
            .code_padding = '\0',
            .attributes_section = SHT_RISCV_ATTRIBUTES,
            .distance_relocation = R_RISCV_32_PCREL},
    .llvm = {.back_end = "RISCV",
             .abi_name = "lp64d",
             .required_feature = "+64bit",
             .loop_alignment = 0,
             .has_fast_selector = true},
    .convention = {.calls = Convention::kFast,
                   .slow_paths = Convention::kC,
                   .arguments = {.integers = 8, .floats = 6},
                   .results = {.integers = 1, .floats = 0}},
    .c = {.arguments = {.integers = 8, .floats = 8},
          .results = {.integers = 2, .floats = 2},
          .floats_use_integer_registers = true,
          .sign_extends_i32 = true,
          .take_struct = TakeStruct},
};

}  // namespace ingot::codegen
