// x86-64, with the System V ABI.
#include <elf.h>

#include "codegen/target/target.h"

namespace ingot::codegen {
namespace {

// A word goes in a vector register if it holds only floats. All go in registers, or none.
Passing TakeStruct(const ir::CStruct& shape, bool /*is_variadic*/, Registers& free) {
  if (shape.bytes > 2 * kWordBytes) return {.kind = Passing::kOnStack};
  bool has_integer[2] = {};
  for (const auto& [type, offset] : shape.fields) {
    has_integer[offset / kWordBytes] |= !ir::IsFloat(type);
  }
  Passing passing;
  Registers wanted = {};
  for (uint32_t offset = 0; offset < shape.bytes; offset += kWordBytes) {
    const bool is_integer = has_integer[offset / kWordBytes];
    passing.pieces.push_back({is_integer ? ir::kI64 : ir::kF64, offset});
    ++(is_integer ? wanted.integers : wanted.floats);
  }
  return free.Reserve(wanted) ? passing : Passing{.kind = Passing::kOnStack};
}

constexpr absl::string_view kDirectCpus[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

}  // namespace

extern constexpr TargetInfo x86_64_linux_gnu = {
    .triple = "x86_64-linux-gnu",
    .default_cpu = "x86-64",
    .wasm_cpu = "x86-64-v2",
    .base_features = "",
    .direct_cpus = kDirectCpus,
    .c_compiler_package = "gcc-x86-64-linux-gnu",
    .rust_triple = "x86_64-unknown-linux-gnu",
    // Zeros would derail a disassembler, so the padding is `int3`.
    .elf = {.machine = EM_X86_64,
            .code_padding = '\xCC',
            .attributes_section = SHT_NULL,
            .distance_relocation = R_X86_64_PC32},
    .llvm = {.back_end = "X86",
             .abi_name = "",
             .required_feature = "+64bit",
             // A short loop that straddles two fetch blocks can take twice the time.
             .loop_alignment = 32,
             .has_fast_selector = true},
    .convention = {.calls = Convention::kPreserveNone,
                   .slow_paths = Convention::kPreserveMost,
                   .arguments = {.integers = 8, .floats = 6},
                   .results = {.integers = 2, .floats = 2}},
    .c = {.arguments = {.integers = 6, .floats = 8},
          .results = {.integers = 2, .floats = 2},
          .floats_use_integer_registers = false,
          .sign_extends_i32 = false,
          .take_struct = TakeStruct},
};

}  // namespace ingot::codegen
