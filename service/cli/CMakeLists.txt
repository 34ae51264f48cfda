# ingot: its commands, and the front ends and linker that they run.
ingot_library(ingot_cli FOLDERS commands DEPS ingot_cc ingot_command ingot_interpreter ingot_mlton)

add_executable(ingot main.cc)
ingot_version_in(main.cc)
target_link_libraries(ingot PRIVATE ingot_cli)
# Start-up bounds a cache hit, so there is as little to load and relocate as possible.
target_link_options(ingot PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections
                    -Wl,-z,pack-relative-relocs)
add_dependencies(ingot ingot-worker ingot-clang-worker ingot-front-end ingot-agent ingot-prof
                 ingot_main ingot_runtime ingot_sml_interpreted ingot_sml ingot_wasm_interpreted)

# The C files of `ingot build` find <ingot/runtime.h> in the same place as when it is installed.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/runtime/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

add_subdirectory(mlton)
