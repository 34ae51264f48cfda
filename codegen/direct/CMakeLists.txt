# Compiles a unit to an ELF object without LLVM.
find_package(asmjit REQUIRED)
ingot_library(ingot_direct FOLDERS select allocate emit x86_64 aarch64
              DEPS asmjit::asmjit ingot_units)
