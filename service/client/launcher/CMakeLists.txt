ingot_library(ingot_launcher
  SOURCES checkout.cc child.cc command_line.cc observer.cc remote_compile.cc source_cache.cc
  DEPS ingot_command_line ingot_launcher_proto absl::node_hash_map)
set_source_files_properties(command_line.cc PROPERTIES
                            COMPILE_DEFINITIONS INGOT_CLANG_PROGRAM="${INGOT_LLVM_PREFIX}/bin/clang")

add_executable(ingot-thinlto thin_lto_main.cc)
target_compile_definitions(ingot-thinlto PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
target_compile_options(ingot-thinlto PRIVATE -O1)
target_link_libraries(ingot-thinlto PRIVATE ingot_clang ingot_launcher)
target_link_options(ingot-thinlto PRIVATE -Wl,--gc-sections)
add_dependencies(ingot-thinlto ingot-worker ingot-clang-worker)
