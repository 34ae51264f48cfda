ingot_library(ingot_ssa2
  SOURCES basis_symbols.cc c_calls.cc declarations.cc functions.cc fuse_overflow_checks.cc
          parser.cc primitives.cc reader.cc scanner.cc
  DEPS ingot_ir absl::flat_hash_map absl::flat_hash_set absl::statusor absl::strings)
