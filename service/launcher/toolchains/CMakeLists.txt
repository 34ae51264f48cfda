# What the launcher knows of GCC, Clang and rustc.
ingot_library(ingot_toolchains DEPS ingot_watch)
set_source_files_properties(compiler.cc PROPERTIES
                            COMPILE_DEFINITIONS INGOT_CLANG_PROGRAM="${INGOT_LLVM_PREFIX}/bin/clang")
